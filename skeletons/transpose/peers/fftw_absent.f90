!> Linked where FFTW-MPI is missing.
submodule (gb_transpose_method) gb_transpose_peers_fftw_absent
   use gb_errors, only: decline
   implicit none (type, external)

contains

   module procedure new_fftw_method
      call decline(error, "this program was built without FFTW-MPI")
   end procedure new_fftw_method
end submodule gb_transpose_peers_fftw_absent
