!> A communicator that knows which of its ranks share a node, and counts what they send each other.
module gb_group
   use mpi_f08, only: MPI_Allgather, MPI_Allreduce, MPI_Barrier, MPI_Bcast, MPI_CHARACTER, MPI_Comm, MPI_Comm_dup, &
                      MPI_Comm_free, MPI_COMM_NULL, MPI_Comm_rank, MPI_Comm_set_errhandler, MPI_Comm_size, &
                      MPI_Comm_split, MPI_Comm_split_type, MPI_COMM_TYPE_SHARED, MPI_DOUBLE_PRECISION, &
                      MPI_ERRORS_RETURN, MPI_INFO_NULL, MPI_INTEGER, MPI_INTEGER8, MPI_LOGICAL, MPI_MAX, MPI_MIN, &
                      MPI_Op, MPI_SUM
   use gb_errors, only: error_type, fail
   use gb_kinds, only: dp, gib, i8
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: rank_group, new_group, forgiving_copy, list_members, traffic_count, default_message_limit

   !> Many MPI libraries fail at 2 GiB, whatever the datatype.
   integer(i8), parameter :: default_message_limit = gib

   !> Payload bytes that this rank has moved between ranks.
   type :: traffic_count
      integer(i8) :: sent = 0, off_node = 0
      !> The ways that exchanges have taken where they had a choice, each followed by a comma.
      character(120) :: routes = ""
   end type traffic_count

   !> A handle, like the communicator in it: copies share everything, and one of them is freed.
   type :: rank_group
      type(MPI_Comm) :: comm = MPI_COMM_NULL
      integer :: rank = 0, size = 1
      !> The ranks of this group on this node. Its rank 0 is the node's leader.
      type(MPI_Comm) :: node_comm = MPI_COMM_NULL
      integer :: node_rank = 0, node_size = 1, nodes = 1
      !> For each rank from 0, its node. Nodes count from 0, in the order of their leaders.
      integer, pointer, contiguous :: node_of(:) => null()
      !> Ranks of the first ancestor that draw on this node's memory; more than node_size after any split.
      integer :: memory_sharers = 1
      !> Longer messages are split. In bytes.
      integer(i8) :: message_limit = default_message_limit
      !> Shared with every group split from this one.
      type(traffic_count), pointer :: traffic => null()
      integer, pointer, private :: tags_taken => null()
      !> Made when it is first asked for.
      type(rank_group), pointer, private :: by_role => null()
      logical, private :: owns_traffic = .false.
   contains
      procedure :: free => free_group
      procedure :: split => split_group
      procedure :: barrier, agree, require_alike, broadcast, first_with
      procedure :: same_node, neighbours, leaders, count_sent, note_route, take_tags
      generic :: total => total_long, total_real
      generic :: largest => largest_long, largest_real
      generic :: smallest => smallest_long, smallest_real
      procedure :: any => any_rank
      procedure, private :: total_long, total_real, largest_long, largest_real, smallest_long, smallest_real
   end type rank_group

contains

   !> Collective. Works on a duplicate of `comm`. `ranks_per_node` cuts each real node into emulated ones.
   subroutine new_group(group, comm, ranks_per_node, message_limit)
      type(rank_group), intent(out) :: group
      type(MPI_Comm), intent(in) :: comm
      integer, intent(in), optional :: ranks_per_node
      integer(i8), intent(in), optional :: message_limit
      type(MPI_Comm) :: real_node
      integer :: place, part

      call MPI_Comm_dup(comm, group%comm)
      call MPI_Comm_split_type(group%comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, real_node)
      call MPI_Comm_rank(real_node, place)
      call MPI_Comm_size(real_node, group%memory_sharers)
      part = 0
      if (present(ranks_per_node)) then
         if (ranks_per_node > 0) part = place/ranks_per_node
      end if
      call MPI_Comm_split(real_node, part, 0, group%node_comm)
      call MPI_Comm_free(real_node)

      if (present(message_limit)) group%message_limit = message_limit
      allocate (group%traffic)
      group%owns_traffic = .true.
      call number_nodes(group)
   end subroutine new_group

   !> Collective. A duplicate on which a failure of MPI returns, for trying to make a window. The caller frees it.
   type(MPI_Comm) function forgiving_copy(comm) result(copy)
      type(MPI_Comm), intent(in) :: comm

      call MPI_Comm_dup(comm, copy)
      call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN)
   end function forgiving_copy

   !> Collective. Ranks of one colour form a group, ordered by `key`, on the same nodes as before.
   subroutine split_group(self, colour, key, part)
      class(rank_group), intent(in) :: self
      integer, intent(in) :: colour, key
      type(rank_group), intent(out) :: part

      call MPI_Comm_split(self%comm, colour, key, part%comm)
      call MPI_Comm_split(self%node_comm, colour, key, part%node_comm)
      part%memory_sharers = self%memory_sharers
      part%message_limit = self%message_limit
      part%traffic => self%traffic
      call number_nodes(part)
   end subroutine split_group

   subroutine number_nodes(group)
      type(rank_group), intent(inout) :: group
      integer :: leader, rank

      call MPI_Comm_rank(group%comm, group%rank)
      call MPI_Comm_size(group%comm, group%size)
      call MPI_Comm_rank(group%node_comm, group%node_rank)
      call MPI_Comm_size(group%node_comm, group%node_size)
      allocate (group%node_of(0:group%size - 1))
      allocate (group%tags_taken, source=0)
      allocate (group%by_role)

      leader = group%rank
      call MPI_Bcast(leader, 1, MPI_INTEGER, 0, group%node_comm)
      call MPI_Allgather(leader, 1, MPI_INTEGER, group%node_of, 1, MPI_INTEGER, group%comm)
      group%nodes = 0
      do rank = 0, group%size - 1
         leader = group%node_of(rank)
         if (leader == rank) then
            group%node_of(rank) = group%nodes
            group%nodes = group%nodes + 1
         else
            group%node_of(rank) = group%node_of(leader)
         end if
      end do
   end subroutine number_nodes

   !> Collective. On a node's leader, the group of all leaders. It is freed with this one.
   type(rank_group) function leaders(self)
      class(rank_group), intent(in) :: self

      if (self%by_role%comm%MPI_VAL == MPI_COMM_NULL%MPI_VAL) then
         call self%split(min(1, self%node_rank), self%rank, self%by_role)
      end if
      leaders = self%by_role
      leaders%message_limit = self%message_limit
   end function leaders

   !> The other ranks of this node, from the next one round to the previous, so that no two ranks begin with the same.
   pure function neighbours(self)
      class(rank_group), intent(in) :: self
      integer :: neighbours(self%node_size - 1)
      integer :: found, step, rank

      found = 0
      do step = 1, self%size - 1
         rank = mod(self%rank + step, self%size)
         if (.not. self%same_node(rank)) cycle
         found = found + 1
         neighbours(found) = rank
      end do
   end function neighbours

   !> Node n, from 0, holds the ranks members(first(n):first(n + 1) - 1), in rising order.
   pure subroutine list_members(node_of, members, first)
      integer, intent(in) :: node_of(0:)
      integer, allocatable, intent(out) :: members(:), first(:)
      integer :: rank, node

      allocate (members(size(node_of)), first(0:maxval(node_of) + 1), source=0)
      do rank = 0, size(node_of) - 1
         first(node_of(rank)) = first(node_of(rank)) + 1
      end do
      do node = 1, size(first) - 1
         first(node) = first(node) + first(node - 1)
      end do
      ! Each entry is now where its node ends, and moves to just before it.
      do rank = size(node_of) - 1, 0, -1
         members(first(node_of(rank))) = rank
         first(node_of(rank)) = first(node_of(rank)) - 1
      end do
      first(:) = first + 1
   end subroutine list_members

   !> Collective. Harmless on a group that was never made.
   recursive subroutine free_group(self)
      class(rank_group), intent(inout) :: self

      if (self%comm%MPI_VAL /= MPI_COMM_NULL%MPI_VAL) then
         call MPI_Comm_free(self%comm)
         call MPI_Comm_free(self%node_comm)
         call self%by_role%free()
         deallocate (self%node_of, self%tags_taken, self%by_role)
         if (self%owns_traffic) deallocate (self%traffic)
      end if
   end subroutine free_group

   !> The first of a few consecutive tags that no other user of the group has, if all ranks ask in the same order.
   !> Tags below 64 are never given out: they are free for messages that nothing else overlaps.
   integer function take_tags(self, count) result(first)
      class(rank_group), intent(in) :: self
      integer, intent(in) :: count
      integer, parameter :: lowest = 64, guaranteed_by_mpi = 32767

      if (lowest + self%tags_taken + count > guaranteed_by_mpi) self%tags_taken = 0
      first = lowest + self%tags_taken
      self%tags_taken = self%tags_taken + count
   end function take_tags

   elemental logical function same_node(self, peer)
      class(rank_group), intent(in) :: self
      integer, intent(in) :: peer

      same_node = self%node_of(peer) == self%node_of(self%rank)
   end function same_node

   !> Whoever moves payload between this rank and a peer says so here, once. Thread-safe.
   subroutine count_sent(self, peer, bytes)
      class(rank_group), intent(in) :: self
      integer, intent(in) :: peer
      integer(i8), intent(in) :: bytes

      if (peer == self%rank) return
      !$omp atomic
      self%traffic%sent = self%traffic%sent + bytes
      if (self%same_node(peer)) return
      !$omp atomic
      self%traffic%off_node = self%traffic%off_node + bytes
   end subroutine count_sent

   !> For the record. Only one thread at a time works on requests, so this needs no lock.
   subroutine note_route(self, route)
      class(rank_group), intent(in) :: self
      character(*), intent(in) :: route

      if (self%traffic%routes(:len(route)) == route) return
      if (index(","//self%traffic%routes, ","//route//",") == 0) then
         self%traffic%routes = trim(self%traffic%routes)//route//","
      end if
   end subroutine note_route

   subroutine barrier(self)
      class(rank_group), intent(in) :: self

      call MPI_Barrier(self%comm)
   end subroutine barrier

   !> Collective. If any rank has an error, all leave with that of the lowest one.
   subroutine agree(self, error)
      class(rank_group), intent(in) :: self
      type(error_type), allocatable, intent(inout) :: error
      integer :: root

      root = self%first_with(allocated(error))
      if (root == self%size) return
      if (.not. allocated(error)) allocate (error)
      call self%broadcast(error%message, root)
      call MPI_Bcast(error%unavailable, 1, MPI_LOGICAL, root, self%comm)
   end subroutine agree

   !> As `agree`, and it is also an error if `wish`, which spells out what this rank asks for, is not rank 0's.
   subroutine require_alike(self, wish, error)
      class(rank_group), intent(in) :: self
      character(*), intent(in) :: wish
      type(error_type), allocatable, intent(inout) :: error
      character(:), allocatable :: first

      first = wish
      call self%broadcast(first, 0)
      if (wish /= first .and. .not. allocated(error)) then
         call fail(error, "rank 0 asks for "//first//", but rank "//str(self%rank)//" for "//wish)
      end if
      call self%agree(error)
   end subroutine require_alike

   subroutine broadcast(self, text, root)
      class(rank_group), intent(in) :: self
      character(:), allocatable, intent(inout) :: text
      integer, intent(in) :: root
      integer :: length

      if (self%rank == root) length = len(text)
      call MPI_Bcast(length, 1, MPI_INTEGER, root, self%comm)
      if (self%rank /= root) text = repeat(" ", length)
      call MPI_Bcast(text, length, MPI_CHARACTER, root, self%comm)
   end subroutine broadcast

   ! Scalar reductions, for book-keeping. Each is collective: never put one where `.and.` or `.or.` could skip it.

   logical function any_rank(self, condition)
      class(rank_group), intent(in) :: self
      logical, intent(in) :: condition

      any_rank = self%first_with(condition) < self%size
   end function any_rank

   !> The lowest rank on which the condition holds, or the group's size.
   integer function first_with(self, condition)
      class(rank_group), intent(in) :: self
      logical, intent(in) :: condition

      first_with = int(reduce_long(self, int(merge(self%rank, self%size, condition), i8), MPI_MIN))
   end function first_with

   integer(i8) function total_long(self, value)
      class(rank_group), intent(in) :: self
      integer(i8), intent(in) :: value

      total_long = reduce_long(self, value, MPI_SUM)
   end function total_long

   real(dp) function total_real(self, value)
      class(rank_group), intent(in) :: self
      real(dp), intent(in) :: value

      total_real = reduce_real(self, value, MPI_SUM)
   end function total_real

   integer(i8) function largest_long(self, value)
      class(rank_group), intent(in) :: self
      integer(i8), intent(in) :: value

      largest_long = reduce_long(self, value, MPI_MAX)
   end function largest_long

   real(dp) function largest_real(self, value)
      class(rank_group), intent(in) :: self
      real(dp), intent(in) :: value

      largest_real = reduce_real(self, value, MPI_MAX)
   end function largest_real

   integer(i8) function smallest_long(self, value)
      class(rank_group), intent(in) :: self
      integer(i8), intent(in) :: value

      smallest_long = reduce_long(self, value, MPI_MIN)
   end function smallest_long

   real(dp) function smallest_real(self, value)
      class(rank_group), intent(in) :: self
      real(dp), intent(in) :: value

      smallest_real = reduce_real(self, value, MPI_MIN)
   end function smallest_real

   integer(i8) function reduce_long(group, value, operation) result(reduced)
      type(rank_group), intent(in) :: group
      integer(i8), intent(in) :: value
      type(MPI_Op), intent(in) :: operation

      call MPI_Allreduce(value, reduced, 1, MPI_INTEGER8, operation, group%comm)
   end function reduce_long

   real(dp) function reduce_real(group, value, operation) result(reduced)
      type(rank_group), intent(in) :: group
      real(dp), intent(in) :: value
      type(MPI_Op), intent(in) :: operation

      call MPI_Allreduce(value, reduced, 1, MPI_DOUBLE_PRECISION, operation, group%comm)
   end function reduce_real
end module gb_group
