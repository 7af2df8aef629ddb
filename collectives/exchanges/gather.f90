!> One blocking gather for each rank in turn. The paper shows it as the way not to scale.
module gb_exchanges_gather
   use mpi_f08, only: MPI_DOUBLE_COMPLEX, MPI_Gather, MPI_Gatherv, MPI_REQUEST_NULL
   use gb_copy, only: pack_parcel
   use gb_exchanges_alltoall, only: alltoall_exchange
   use gb_exchanges_rounds, only: displacements
   use gb_kinds, only: i8
   implicit none (type, external)
   private
   public :: gather_exchange

   type, extends(alltoall_exchange) :: gather_exchange
   contains
      procedure :: send_round
   end type gather_exchange

contains

   subroutine send_round(self, blocking)
      class(gather_exchange), intent(inout), asynchronous :: self
      logical, intent(in) :: blocking
      integer :: round, root, count

      ! The method is blocking either way; a null request completes at once.
      if (.not. blocking) self%request = MPI_REQUEST_NULL
      round = self%round
      self%receive_at(:) = displacements(self%receive_counts(:, round))
      do root = 0, self%group%size - 1
         count = self%send_counts(root, round)
         if (count > 0) then
            call pack_parcel(self%outgoing(root)%parcels(round), self%input%values, self%packed%values, &
                             self%streams_to(int(count, i8)))
         end if
         if (self%even(round)) then
            call MPI_Gather(self%packed%values, count, MPI_DOUBLE_COMPLEX, self%arrived%values, count, &
                            MPI_DOUBLE_COMPLEX, root, self%group%comm)
         else
            call MPI_Gatherv(self%packed%values, count, MPI_DOUBLE_COMPLEX, self%arrived%values, &
                             self%receive_counts(:, round), self%receive_at, MPI_DOUBLE_COMPLEX, root, self%group%comm)
         end if
      end do
   end subroutine send_round
end module gb_exchanges_gather
