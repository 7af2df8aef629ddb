!> What the exchanges over MPI's collectives share. A call carries one parcel per pair, so blocks past the message
!> limit take several rounds.
module gb_exchanges_rounds
   use mpi_f08, only: MPI_Request, MPI_REQUEST_NULL, MPI_STATUS_IGNORE, MPI_Test, MPI_Wait
   use gb_exchange, only: exchange_type
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   implicit none (type, external)
   private
   public :: round_exchange, round_limit

   !> A peer's block is its rank plus one.
   type, abstract, extends(exchange_type) :: round_exchange
      integer :: rounds = 0, round = 0
      !> This round's elements, by block, and where they lie once packed.
      integer, allocatable :: send_counts(:), receive_counts(:), send_at(:), receive_at(:)
      type(MPI_Request) :: request = MPI_REQUEST_NULL
   contains
      procedure :: set_up_rounds, enter_round, start, test, wait, run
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

   !> The elements per peer that keep a round within the message limit, and its displacements within MPI's 32 bits.
   pure integer(i8) function round_limit(ranks, message_limit, element_bytes)
      integer, intent(in) :: ranks
      integer(i8), intent(in) :: message_limit, element_bytes

      round_limit = min(message_limit/element_bytes, int(huge(ranks)/ranks, i8))
   end function round_limit

   subroutine set_up_rounds(self, layout)
      class(round_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      integer :: peer

      associate (group => self%group, peers => [(peer, peer=0, self%group%size - 1)])
         call self%list_blocks(layout, peers, peers, &
                               round_limit(group%size, group%message_limit, self%arrays%element_bytes))
         self%rounds = int(group%largest(int(self%outgoing%most_parcels, i8)))
         allocate (self%send_counts(group%size), self%receive_counts(group%size))
         allocate (self%send_at(group%size), self%receive_at(group%size), source=0)
      end associate
   end subroutine set_up_rounds

   !> With only one round, the counts are worked out once.
   subroutine enter_round(self, round)
      class(round_exchange), intent(inout) :: self
      integer, intent(in) :: round
      integer :: block

      if (round == self%round) return
      self%round = round
      do block = 1, self%group%size
         self%send_counts(block) = int(self%outgoing%length(block, round))
         self%receive_counts(block) = int(self%incoming%length(block, round))
      end do
      do block = 2, self%group%size
         self%send_at(block) = self%send_at(block - 1) + self%send_counts(block - 1)
         self%receive_at(block) = self%receive_at(block - 1) + self%receive_counts(block - 1)
      end do
   end subroutine enter_round

   subroutine run(self)
      class(round_exchange), intent(inout), asynchronous :: self
      integer :: round

      do round = 1, self%rounds
         call self%next_round(round, blocking=.true.)
      end do
   end subroutine run

   !> Only the last round is left in flight: rounds begun from `test` could meet another exchange's in any order.
   subroutine start(self)
      class(round_exchange), intent(inout), asynchronous :: self
      integer :: round

      self%done = self%rounds == 0
      self%left_to_mpi = .true.
      do round = 1, self%rounds
         call self%next_round(round, blocking=round < self%rounds)
      end do
   end subroutine start

   subroutine test(self)
      class(round_exchange), intent(inout), asynchronous :: self

      if (self%done) return
      call MPI_Test(self%request, self%done, MPI_STATUS_IGNORE)
      if (self%done) call self%round_arrived()
   end subroutine test

   subroutine wait(self)
      class(round_exchange), intent(inout), asynchronous :: self

      if (self%done) return
      call MPI_Wait(self%request, MPI_STATUS_IGNORE)
      call self%round_arrived()
      self%done = .true.
   end subroutine wait

   subroutine next_round(self, round, blocking)
      class(round_exchange), intent(inout), asynchronous :: self
      integer, intent(in) :: round
      logical, intent(in) :: blocking
      integer :: block

      call self%enter_round(round)
      call self%send_round(blocking)
      do block = 1, self%group%size
         call self%group%count_sent(block - 1, self%send_counts(block)*self%arrays%element_bytes)
      end do
      if (blocking) call self%round_arrived()
   end subroutine next_round

   !> Where a buffered exchange unpacks.
   subroutine round_arrived(self)
      class(round_exchange), intent(inout), asynchronous :: self

      self%request = MPI_REQUEST_NULL
   end subroutine round_arrived
end module gb_exchanges_rounds
