!> MPI_Alltoallw on derived datatypes: no buffers of ours.
module gb_exchanges_alltoall_datatype
   use mpi_f08, only: MPI_Alltoallw, MPI_Datatype, MPI_REQUEST_NULL
   use gb_datatypes, only: free_datatypes, new_datatypes
   use gb_errors, only: error_type
   use gb_exchanges_rounds, only: round_exchange
   use gb_layout, only: layout_type
   use gb_messages, only: receiving, sending
   implicit none (type, external)
   private
   public :: alltoall_datatype_exchange

   type, extends(round_exchange) :: alltoall_datatype_exchange
      type(MPI_Datatype), allocatable :: datatypes(:, :, :)
   contains
      procedure :: set_up, send_round
      procedure :: free => free_types
   end type alltoall_datatype_exchange

contains

   subroutine set_up(self, layout, error)
      class(alltoall_datatype_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      type(MPI_Datatype), allocatable :: datatypes(:, :, :)

      call self%set_up_rounds(layout)
      call new_datatypes(datatypes, self, self%rounds)
      call move_alloc(datatypes, self%datatypes)
   end subroutine set_up

   !> The datatypes hold the displacements, in 64 bits.
   subroutine send_round(self, blocking)
      class(alltoall_datatype_exchange), intent(inout), asynchronous :: self
      logical, intent(in) :: blocking

      associate (sends => min(1, self%send_counts), receives => min(1, self%receive_counts), zeros => 0*self%send_at)
         call MPI_Alltoallw(self%input%bytes, sends, zeros, self%datatypes(:, self%round, sending), self%output%bytes, &
                            receives, zeros, self%datatypes(:, self%round, receiving), self%group%comm)
      end associate
      ! Open MPI 4's Fortran MPI_Ialltoallw crashes, so this method always blocks. A null request completes at once.
      if (.not. blocking) self%request = MPI_REQUEST_NULL
   end subroutine send_round

   subroutine free_types(self)
      class(alltoall_datatype_exchange), intent(inout) :: self

      call free_datatypes(self%datatypes)
   end subroutine free_types
end module gb_exchanges_alltoall_datatype
