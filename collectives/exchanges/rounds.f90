!> What the exchanges over MPI's collectives share. A call carries one parcel per pair, so blocks past the message
!> limit take several rounds.
module gb_exchanges_rounds
   use mpi_f08, only: MPI_Request, MPI_REQUEST_NULL, MPI_STATUS_IGNORE, MPI_Test, MPI_Wait
   use gb_exchange, only: cut_blocks, exchange_type, parcel_size, peer_block
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   implicit none (type, external)
   private
   public :: round_exchange, round_limit, displacements

   type, abstract, extends(exchange_type) :: round_exchange
      type(peer_block), allocatable :: outgoing(:), incoming(:)
      integer :: rounds = 0, round = 0
      !> Elements, by peer from 0 and round.
      integer, allocatable :: send_counts(:, :), receive_counts(:, :)
      type(MPI_Request) :: request = MPI_REQUEST_NULL
   contains
      procedure :: plan_rounds, begin, progress, finish, run
      !> Sends this round: by the blocking call, or by the non-blocking one on `request`.
      procedure(send), deferred :: send_round
      procedure :: round_arrived
      procedure, private :: next_round
   end type round_exchange

   abstract interface
      subroutine send(self, blocking)
         import :: round_exchange
         implicit none (type, external)
         class(round_exchange), intent(inout), asynchronous :: self
         logical, intent(in) :: blocking
      end subroutine send
   end interface

contains

   !> The elements per peer that keep a round's displacements within MPI's 32 bits.
   pure integer(i8) function round_limit(ranks)
      integer, intent(in) :: ranks

      round_limit = huge(ranks)/ranks
   end function round_limit

   pure function displacements(counts)
      integer, intent(in) :: counts(:)
      integer :: displacements(size(counts))
      integer :: i

      displacements(1) = 0
      do i = 2, size(counts)
         displacements(i) = displacements(i - 1) + counts(i - 1)
      end do
   end function displacements

   subroutine plan_rounds(self, layout)
      class(round_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      integer :: peer, round

      associate (group => self%group, last => self%group%size - 1)
         call cut_blocks(layout, group, self%outgoing, self%incoming, round_limit(group%size))
         self%rounds = int(group%largest(maxval([(size(self%outgoing(peer)%parcels, kind=i8), peer=0, last)])))
         allocate (self%send_counts(0:last, self%rounds), self%receive_counts(0:last, self%rounds))
      end associate
      do round = 1, self%rounds
         self%send_counts(:, round) = parcel_size(self%outgoing, round)
         self%receive_counts(:, round) = parcel_size(self%incoming, round)
      end do
   end subroutine plan_rounds

   subroutine run(self)
      class(round_exchange), intent(inout), asynchronous :: self

      self%round = 0
      do while (self%round < self%rounds)
         call self%next_round(blocking=.true.)
         call self%round_arrived()
      end do
   end subroutine run

   !> Only the last round is left in flight: rounds begun from `progress` could meet another exchange's in any order.
   subroutine begin(self)
      class(round_exchange), intent(inout), asynchronous :: self

      self%round = 0
      self%done = self%rounds == 0
      do while (self%round < self%rounds)
         call self%next_round(blocking=self%round + 1 < self%rounds)
         if (self%round < self%rounds) call self%round_arrived()
      end do
   end subroutine begin

   subroutine progress(self)
      class(round_exchange), intent(inout), asynchronous :: self
      logical :: arrived

      if (self%done) return
      call MPI_Test(self%request, arrived, MPI_STATUS_IGNORE)
      if (arrived) call self%finish()
   end subroutine progress

   subroutine finish(self)
      class(round_exchange), intent(inout), asynchronous :: self

      if (self%done) return
      call MPI_Wait(self%request, MPI_STATUS_IGNORE)
      call self%round_arrived()
      self%done = .true.
   end subroutine finish

   subroutine next_round(self, blocking)
      class(round_exchange), intent(inout), asynchronous :: self
      logical, value :: blocking
      integer :: peer

      self%round = self%round + 1
      call self%send_round(blocking)
      do peer = 0, self%group%size - 1
         call self%group%count_sent(peer, self%send_counts(peer, self%round)*complex_bytes)
      end do
   end subroutine next_round

   !> Where a buffered exchange unpacks.
   subroutine round_arrived(self)
      class(round_exchange), intent(inout), asynchronous :: self

      self%request = MPI_REQUEST_NULL
   end subroutine round_arrived
end module gb_exchanges_rounds
