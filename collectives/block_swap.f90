!> An all-to-all between buffers that are already in message order, for a transpose whose kernels read and write
!> those buffers themselves. It changes which of two axes is dealt to the ranks.
module gb_block_swap
   use mpi_f08, only: MPI_Alltoall, MPI_Alltoallv, MPI_DOUBLE_COMPLEX, MPI_Ialltoall, MPI_Ialltoallv
   use gb_blocks, only: block_size, block_start
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_transfer, only: message_parts, transfer_type
   implicit none (type, external)
   private
   public :: swap_shape, block_swap, new_block_swap

   !> Rank p sends rank q `unit` elements for each pair of one of p's `before` and one of q's `after`.
   !> In both buffers the blocks follow each other in rank order.
   type :: swap_shape
      integer :: ranks = 1
      integer(i8) :: before = 0, after = 0, unit = 0
   contains
      procedure :: elements, sent_by, received_by, is_even, reversed
   end type swap_shape

   type, extends(transfer_type) :: block_swap
      complex(dp), pointer, contiguous :: outgoing(:) => null(), incoming(:) => null()
      !> By peer from 0, and by round: blocks past the message limit take several.
      integer, allocatable :: send_counts(:, :), send_at(:, :), receive_counts(:, :), receive_at(:, :)
      logical :: blocking = .true., even = .true.
   contains
      procedure :: start
   end type block_swap

contains

   elemental integer(i8) function elements(self, from, to)
      class(swap_shape), intent(in) :: self
      integer, intent(in) :: from, to

      elements = block_size(self%before, self%ranks, from)*block_size(self%after, self%ranks, to)*self%unit
   end function elements

   !> The length of a rank's outgoing buffer, its own block included.
   elemental integer(i8) function sent_by(self, rank)
      class(swap_shape), intent(in) :: self
      integer, intent(in) :: rank

      sent_by = block_size(self%before, self%ranks, rank)*self%after*self%unit
   end function sent_by

   elemental integer(i8) function received_by(self, rank)
      class(swap_shape), intent(in) :: self
      integer, intent(in) :: rank

      received_by = self%before*block_size(self%after, self%ranks, rank)*self%unit
   end function received_by

   !> Whether one MPI_Alltoall can do it. Otherwise it takes MPI_Alltoallv.
   pure logical function is_even(self, message_limit)
      class(swap_shape), intent(in) :: self
      integer(i8), intent(in) :: message_limit

      is_even = self%elements(0, 0) == self%elements(self%ranks - 1, self%ranks - 1) &
                .and. message_parts(self%elements(0, 0), message_limit) <= 1
   end function is_even

   pure type(swap_shape) function reversed(self)
      class(swap_shape), intent(in) :: self

      reversed = swap_shape(self%ranks, self%after, self%before, self%unit)
   end function reversed

   !> MPI's displacements have 32 bits, so each buffer must hold fewer than 2**31 elements.
   subroutine new_block_swap(self, group, swap, outgoing, incoming, blocking)
      type(block_swap), intent(out) :: self
      type(rank_group), intent(in) :: group
      type(swap_shape), intent(in) :: swap
      complex(dp), pointer, contiguous, intent(in) :: outgoing(:), incoming(:)
      logical, intent(in) :: blocking
      integer :: peers(group%size), peer, rounds

      self%group = group
      self%outgoing => outgoing
      self%incoming => incoming
      self%blocking = blocking
      self%even = swap%is_even(group%message_limit)
      rounds = message_parts(swap%elements(0, 0), group%message_limit)
      allocate (self%requests(rounds))
      peers = [(peer, peer=0, group%size - 1)]
      call cut(swap%elements(group%rank, peers), block_start(swap%after, group%size, peers) &
               *block_size(swap%before, group%size, group%rank)*swap%unit, self%send_counts, self%send_at)
      call cut(swap%elements(peers, group%rank), block_start(swap%before, group%size, peers) &
               *block_size(swap%after, group%size, group%rank)*swap%unit, self%receive_counts, self%receive_at)

   contains

      pure subroutine cut(lengths, starts, counts, at)
         integer(i8), intent(in) :: lengths(:), starts(:)
         integer, allocatable, intent(out) :: counts(:, :), at(:, :)
         integer(i8) :: most
         integer :: round

         most = group%message_limit/complex_bytes
         allocate (counts(0:group%size - 1, rounds), at(0:group%size - 1, rounds))
         do round = 1, rounds
            at(:, round) = int(starts + min(lengths, (round - 1)*most))
            counts(:, round) = int(min(lengths, round*most) - min(lengths, (round - 1)*most))
         end do
      end subroutine cut
   end subroutine new_block_swap

   subroutine start(self)
      class(block_swap), intent(inout), asynchronous :: self
      integer :: round, peer, each

      do round = 1, size(self%requests)
         each = self%send_counts(0, round)
         if (self%even .and. self%blocking) then
            call MPI_Alltoall(self%outgoing, each, MPI_DOUBLE_COMPLEX, self%incoming, each, MPI_DOUBLE_COMPLEX, &
                              self%group%comm)
         else if (self%even) then
            call MPI_Ialltoall(self%outgoing, each, MPI_DOUBLE_COMPLEX, self%incoming, each, MPI_DOUBLE_COMPLEX, &
                               self%group%comm, self%requests(round))
         else if (self%blocking) then
            call MPI_Alltoallv(self%outgoing, self%send_counts(:, round), self%send_at(:, round), MPI_DOUBLE_COMPLEX, &
                               self%incoming, self%receive_counts(:, round), self%receive_at(:, round), &
                               MPI_DOUBLE_COMPLEX, self%group%comm)
         else
            call MPI_Ialltoallv(self%outgoing, self%send_counts(:, round), self%send_at(:, round), MPI_DOUBLE_COMPLEX, &
                                self%incoming, self%receive_counts(:, round), self%receive_at(:, round), &
                                MPI_DOUBLE_COMPLEX, self%group%comm, self%requests(round))
         end if
         do peer = 0, self%group%size - 1
            call self%group%count_sent(peer, self%send_counts(peer, round)*complex_bytes)
         end do
      end do
      if (.not. self%blocking) self%posted = size(self%requests)
   end subroutine start
end module gb_block_swap
