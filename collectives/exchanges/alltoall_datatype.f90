!> MPI_Alltoallw on derived datatypes: no buffers of ours.
module gb_exchanges_alltoall_datatype
   use mpi_f08, only: MPI_Alltoallw, MPI_Datatype, MPI_REQUEST_NULL
   use gb_datatypes, only: free_datatypes, parcel_datatype
   use gb_errors, only: error_type
   use gb_exchanges_rounds, only: round_exchange
   use gb_layout, only: layout_type
   implicit none (type, external)
   private
   public :: alltoall_datatype_exchange

   type, extends(round_exchange) :: alltoall_datatype_exchange
      !> By peer from 0 and round.
      type(MPI_Datatype), allocatable :: send_types(:, :), receive_types(:, :)
      !> This round's counts and displacements. The datatypes hold the offsets, in 64 bits.
      integer, allocatable :: sends(:), receives(:), zeros(:)
   contains
      procedure :: set_up, send_round
      procedure :: free => free_types
   end type alltoall_datatype_exchange

contains

   subroutine set_up(self, layout, error)
      class(alltoall_datatype_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer :: round, peer

      call self%plan_rounds(layout)
      associate (last => self%group%size - 1)
         allocate (self%sends(0:last), self%receives(0:last), self%zeros(0:last), source=0)
         allocate (self%send_types(0:last, self%rounds), self%receive_types(0:last, self%rounds))
         do round = 1, self%rounds
            do peer = 0, last
               self%send_types(peer, round) = parcel_datatype(self%outgoing(peer), round, in_source=.true.)
               self%receive_types(peer, round) = parcel_datatype(self%incoming(peer), round, in_source=.false.)
            end do
         end do
      end associate
   end subroutine set_up

   subroutine send_round(self, blocking)
      class(alltoall_datatype_exchange), intent(inout), asynchronous :: self
      logical, intent(in) :: blocking

      self%sends(:) = min(1, self%send_counts(:, self%round))
      self%receives(:) = min(1, self%receive_counts(:, self%round))
      call MPI_Alltoallw(self%input%values, self%sends, self%zeros, self%send_types(:, self%round), &
                         self%output%values, self%receives, self%zeros, self%receive_types(:, self%round), &
                         self%group%comm)
      ! Open MPI 4's Fortran MPI_Ialltoallw crashes, so this method always blocks. A null request completes at once.
      if (.not. blocking) self%request = MPI_REQUEST_NULL
   end subroutine send_round

   subroutine free_types(self)
      class(alltoall_datatype_exchange), intent(inout), asynchronous :: self

      if (.not. allocated(self%send_types)) return
      call free_datatypes(self%send_types)
      call free_datatypes(self%receive_types)
      deallocate (self%send_types, self%receive_types)
   end subroutine free_types
end module gb_exchanges_alltoall_datatype
