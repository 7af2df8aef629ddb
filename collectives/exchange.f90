!> An exchange carries out a layout: it moves a block of any size, zero included, to each peer.
module gb_exchange
   use gb_array, only: borrowed, distributed_array, new_buffer
   use gb_copy, only: cached_elements
   use gb_errors, only: error_type
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_layout, only: layout_type
   use gb_patch, only: cut, parcel
   implicit none (type, external)
   private
   public :: exchange_type, buffer_pool, sending, receiving, peer_block, cut_blocks, parcel_size

   integer, parameter :: sending = 1, receiving = 2

   !> Lets exchanges that never run at the same time share their buffers. Plan the largest first, and free them
   !> together.
   type :: buffer_pool
      type(distributed_array), private :: latest(sending:receiving)
   end type buffer_pool

   !> An exchange runs once at a time. Several may be under way on one group, if all ranks plan, start and finish
   !> them in one order, or poll them all. From `start` to `finish` the caller leaves both arrays alone.
   type, abstract :: exchange_type
      type(rank_group) :: group
      type(distributed_array) :: input, output
      !> Whether results are stored past the cache.
      logical :: stream = .false.
      integer(i8), private :: cache_share = 0
      !> Only while it is planned, and only if it has one.
      type(buffer_pool), pointer :: pool => null()
      !> Whether the latest run is complete on this rank.
      logical :: done = .true.
   contains
      procedure, non_overridable :: plan, start, execute, take_buffer, streams_to
      procedure(prepare_blocks), deferred :: set_up
      procedure(act), deferred :: free
      !> A blocking algorithm does all of its work here.
      procedure(act), deferred :: begin
      !> Does what can be done without waiting, then updates `done`.
      procedure :: progress => nothing_pending
      procedure :: finish => poll_until_done
      procedure :: run => begin_and_finish
   end type exchange_type

   !> What goes to, or comes from, one peer.
   type :: peer_block
      type(parcel), allocatable :: parcels(:)
   end type peer_block

   abstract interface
      !> Collective. Moves no payload.
      subroutine prepare_blocks(self, layout, error)
         import :: error_type, exchange_type, layout_type
         implicit none (type, external)
         class(exchange_type), intent(inout) :: self
         class(layout_type), intent(in) :: layout
         type(error_type), allocatable, intent(out) :: error
      end subroutine prepare_blocks

      subroutine act(self)
         import :: exchange_type
         implicit none (type, external)
         class(exchange_type), intent(inout), asynchronous :: self
      end subroutine act
   end interface

contains

   !> Collective. The group must outlive the exchange. Call `free` even after an error.
   recursive subroutine plan(self, layout, group, error, pool)
      class(exchange_type), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      type(buffer_pool), intent(inout), target, optional :: pool

      self%group = group
      self%cache_share = cached_elements()
      self%stream = layout%input_size(group%rank) + layout%output_size(group%rank) >= self%cache_share
      if (present(pool)) self%pool => pool
      call self%set_up(layout, error)
      nullify (self%pool)
      call group%agree(error)
   end subroutine plan

   !> For set_up. Not collective. The exchange frees it, which does nothing if it is borrowed.
   subroutine take_buffer(self, buffer, way, length, error)
      class(exchange_type), intent(in) :: self
      type(distributed_array), intent(out) :: buffer
      integer, intent(in) :: way
      integer(i8), intent(in) :: length
      type(error_type), allocatable, intent(out) :: error
      complex(dp), pointer, contiguous :: latest(:)

      if (associated(self%pool)) then
         latest => self%pool%latest(way)%values
         if (associated(latest)) then
            if (size(latest, kind=i8) >= length) buffer = borrowed(latest)
         end if
      end if
      if (associated(buffer%values)) return
      call new_buffer(buffer, length, error)
      if (associated(self%pool)) self%pool%latest(way) = buffer
   end subroutine take_buffer

   !> Whether to pack this many elements past the cache: with their source, they would not stay in it anyway.
   pure logical function streams_to(self, packed)
      class(exchange_type), intent(in) :: self
      integer(i8), intent(in) :: packed

      streams_to = 2*packed >= self%cache_share
   end function streams_to

   recursive subroutine start(self, input, output)
      class(exchange_type), intent(inout), asynchronous :: self
      type(distributed_array), intent(in) :: input, output

      self%input = input
      self%output = output
      call self%begin()
   end subroutine start

   !> Start and finish in one, with MPI's blocking calls where the algorithm has both kinds.
   recursive subroutine execute(self, input, output)
      class(exchange_type), intent(inout), asynchronous :: self
      type(distributed_array), intent(in) :: input, output

      self%input = input
      self%output = output
      call self%run()
   end subroutine execute

   recursive subroutine begin_and_finish(self)
      class(exchange_type), intent(inout), asynchronous :: self

      call self%begin()
      call self%finish()
   end subroutine begin_and_finish

   recursive subroutine poll_until_done(self)
      class(exchange_type), intent(inout), asynchronous :: self

      do while (.not. self%done)
         call self%progress()
      end do
   end subroutine poll_until_done

   subroutine nothing_pending(self)
      class(exchange_type), intent(inout), asynchronous :: self

      self%done = .true.
   end subroutine nothing_pending

   !> This rank's blocks, by peer from 0, in parcels of at most `limit` elements and within the group's message limit.
   subroutine cut_blocks(layout, group, outgoing, incoming, limit)
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(peer_block), allocatable, intent(out) :: outgoing(:), incoming(:)
      integer(i8), intent(in), optional :: limit
      integer(i8) :: most
      integer :: peer

      most = group%message_limit/complex_bytes
      if (present(limit)) most = min(most, limit)
      allocate (outgoing(0:group%size - 1), incoming(0:group%size - 1))
      do peer = 0, group%size - 1
         call cut(layout%block(group%rank, peer), most, outgoing(peer)%parcels)
         call cut(layout%block(peer, group%rank), most, incoming(peer)%parcels)
      end do
   end subroutine cut_blocks

   !> Zero past the last parcel.
   elemental integer function parcel_size(whole, number)
      type(peer_block), intent(in) :: whole
      integer, intent(in) :: number

      parcel_size = 0
      if (number <= size(whole%parcels)) parcel_size = int(whole%parcels(number)%elements)
   end function parcel_size
end module gb_exchange
