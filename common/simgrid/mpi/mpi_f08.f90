!> As much of mpi_f08 as this project uses, over SimGrid's SMPI, which lacks it. Internal.
!> To add a call, give its C interface in the module of its kind, and make it public there.
! allow(use-all)
module mpi_f08
   use gb_smpi_collectives
   use gb_smpi_datatypes
   use gb_smpi_handles
   use gb_smpi_messages
   use gb_smpi_requests
   use gb_smpi_windows
   use gb_smpi_world
   implicit none (type, external)
   public
end module mpi_f08
