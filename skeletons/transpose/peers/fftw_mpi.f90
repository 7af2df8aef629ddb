!> FFTW-MPI's own Fortran interface, as a module.
module gb_transpose_peers_fftw_mpi
   ! allow(use-all)
   use, intrinsic :: iso_c_binding
   implicit none (type, external)
   public

   include "fftw3-mpi.f03"
end module gb_transpose_peers_fftw_mpi
