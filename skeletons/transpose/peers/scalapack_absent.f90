!> Linked where ScaLAPACK is missing.
submodule (gb_transpose_method) gb_transpose_peers_scalapack_absent
   use gb_errors, only: decline
   implicit none (type, external)

contains

   module procedure new_scalapack_method
      call decline(error, "this program was built without ScaLAPACK")
   end procedure new_scalapack_method
end submodule gb_transpose_peers_scalapack_absent
