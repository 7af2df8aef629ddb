program probe
   ! allow(use-all)
   use, intrinsic :: iso_c_binding
   implicit none (type, external)
   include "fftw3.f03"
   call fftw_cleanup()
end program probe
