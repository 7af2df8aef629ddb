!> Pack, MPI_Alltoall, unpack. Uneven blocks go by MPI_Alltoallv.
module gb_exchanges_alltoall
   use mpi_f08, only: MPI_Alltoall, MPI_Alltoallv, MPI_DOUBLE_COMPLEX, MPI_Ialltoall, MPI_Ialltoallv
   use gb_array, only: distributed_array
   use gb_copy, only: pack_parcel, unpack_parcel
   use gb_errors, only: error_type
   use gb_exchange, only: receiving, sending
   use gb_exchanges_rounds, only: displacements, round_exchange
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   implicit none (type, external)
   private
   public :: alltoall_exchange

   type, extends(round_exchange) :: alltoall_exchange
      type(distributed_array) :: packed, arrived
      !> This round's displacements, by peer from 0.
      integer, allocatable :: send_at(:), receive_at(:)
      !> By round: whether every pair of the group has the same count.
      logical, allocatable :: even(:)
   contains
      procedure :: set_up, send_round, round_arrived
      procedure :: free => free_buffers
   end type alltoall_exchange

contains

   subroutine set_up(self, layout, error)
      class(alltoall_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer :: round

      call self%plan_rounds(layout)
      allocate (self%send_at(0:self%group%size - 1), self%receive_at(0:self%group%size - 1), self%even(self%rounds))
      do round = 1, self%rounds
         associate (counts => [self%send_counts(:, round), self%receive_counts(:, round)])
            self%even(round) = .not. self%group%any(any(counts /= counts(1)))
         end associate
      end do
      call self%take_buffer(self%packed, sending, int(maxval([0, sum(self%send_counts, dim=1)]), i8), error)
      if (allocated(error)) return
      call self%take_buffer(self%arrived, receiving, int(maxval([0, sum(self%receive_counts, dim=1)]), i8), error)
   end subroutine set_up

   subroutine send_round(self, blocking)
      class(alltoall_exchange), intent(inout), asynchronous :: self
      logical, intent(in) :: blocking
      integer :: round, peer, each

      round = self%round
      self%send_at(:) = displacements(self%send_counts(:, round))
      self%receive_at(:) = displacements(self%receive_counts(:, round))
      do peer = 0, self%group%size - 1
         if (self%send_counts(peer, round) == 0) cycle
         call pack_parcel(self%outgoing(peer)%parcels(round), self%input%values, &
                          self%packed%values(self%send_at(peer) + 1:), &
                          self%streams_to(size(self%packed%values, kind=i8)))
      end do

      each = self%send_counts(0, round)
      if (self%even(round) .and. blocking) then
         call MPI_Alltoall(self%packed%values, each, MPI_DOUBLE_COMPLEX, self%arrived%values, each, &
                           MPI_DOUBLE_COMPLEX, &
                           self%group%comm)
      else if (self%even(round)) then
         call MPI_Ialltoall(self%packed%values, each, MPI_DOUBLE_COMPLEX, self%arrived%values, each, &
                            MPI_DOUBLE_COMPLEX, self%group%comm, self%request)
      else if (blocking) then
         call MPI_Alltoallv(self%packed%values, self%send_counts(:, round), self%send_at, MPI_DOUBLE_COMPLEX, &
                            self%arrived%values, self%receive_counts(:, round), self%receive_at, MPI_DOUBLE_COMPLEX, &
                            self%group%comm)
      else
         call MPI_Ialltoallv(self%packed%values, self%send_counts(:, round), self%send_at, MPI_DOUBLE_COMPLEX, &
                             self%arrived%values, self%receive_counts(:, round), self%receive_at, MPI_DOUBLE_COMPLEX, &
                             self%group%comm, self%request)
      end if
   end subroutine send_round

   subroutine round_arrived(self)
      class(alltoall_exchange), intent(inout), asynchronous :: self
      integer :: peer

      do peer = 0, self%group%size - 1
         if (self%receive_counts(peer, self%round) == 0) cycle
         call unpack_parcel(self%incoming(peer)%parcels(self%round), self%arrived%values(self%receive_at(peer) + 1:), &
                            self%output%values, self%stream)
      end do
   end subroutine round_arrived

   subroutine free_buffers(self)
      class(alltoall_exchange), intent(inout), asynchronous :: self

      call self%packed%free()
      call self%arrived%free()
   end subroutine free_buffers
end module gb_exchanges_alltoall
