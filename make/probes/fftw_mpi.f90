program probe
   ! allow(use-all)
   use, intrinsic :: iso_c_binding
   implicit none (type, external)
   include "fftw3-mpi.f03"
   if (fftw_init_threads() /= 0) call fftw_mpi_init()
end program probe
