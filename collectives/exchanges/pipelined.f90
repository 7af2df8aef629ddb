!> Non-blocking pairwise messages in chunks that stay in cache. Packing, sending and unpacking overlap, and the
!> buffers are a few chunks whatever the array.
module gb_exchanges_pipelined
   use mpi_f08, only: MPI_DOUBLE_COMPLEX, MPI_Irecv, MPI_Isend, MPI_Request, MPI_REQUEST_NULL, MPI_STATUSES_IGNORE, &
                      MPI_Testsome, MPI_Waitsome
   use gb_array, only: distributed_array
   use gb_blocks, only: round_up
   use gb_copy, only: copy_patches, free_threads, pack_parcel, unpack_parcel
   use gb_errors, only: error_type
   use gb_exchange, only: cut_blocks, exchange_type, peer_block, receiving, sending
   use gb_kinds, only: complex_bytes, i8, kib
   use gb_layout, only: layout_type
   use gb_pairing, only: partner
   use gb_patch, only: parcel, patch_type
   implicit none (type, external)
   private
   public :: pipelined_exchange, chunk_elements, most_buffered_chunks

   integer(i8), parameter :: chunk_bytes_per_thread = 256*kib
   !> Chunks in flight each way. Short messages get more slots in the same memory, to cover their latency.
   integer, parameter :: depth = 2, most_slots = 32, most_buffered_chunks = 2*depth

   !> The parcels that go one way, in the order of the pairing, so that both ends of a pair reach them together.
   type :: lane
      type(parcel), allocatable :: parcels(:)
      integer, allocatable :: peers(:)
      integer :: posted = 0, slots = 0
      integer(i8) :: slot_length = 0
      type(distributed_array) :: buffer
   end type lane

   type, extends(exchange_type) :: pipelined_exchange
      !> Leave this node's blocks to someone else.
      logical :: off_node_only = .false.
      type(lane) :: sends, receives
      type(patch_type), allocatable :: own(:)
      !> The receiving slots, then the sending ones; and the parcel that each receiving slot awaits, or 0.
      type(MPI_Request), allocatable :: requests(:)
      integer, allocatable :: holds(:)
      integer :: tag = 0
   contains
      procedure :: set_up, begin, progress, finish
      procedure :: free => free_buffers
      procedure, private :: post, complete
   end type pipelined_exchange

contains

   pure integer(i8) function chunk_elements(threads)
      integer, intent(in) :: threads

      chunk_elements = threads*chunk_bytes_per_thread/complex_bytes
   end function chunk_elements

   subroutine set_up(self, layout, error)
      class(pipelined_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      type(peer_block), allocatable :: outgoing(:), incoming(:)
      integer, allocatable :: peers(:)
      integer(i8) :: chunk
      integer :: step

      associate (group => self%group)
         self%tag = group%take_tags(1)
         chunk = group%largest(chunk_elements(free_threads()))
         call cut_blocks(layout, group, outgoing, incoming, chunk)
         allocate (peers(group%size))
         peers(:) = partner(group%rank, [(step, step=0, group%size - 1)], group%size)
         if (self%off_node_only) then
            peers = pack(peers, .not. group%same_node(peers))
            allocate (self%own(0))
         else
            peers = pack(peers, peers /= group%rank)
            self%own = layout%block(group%rank, group%rank)
         end if
      end associate
      call new_lane(self%sends, outgoing, peers, chunk)
      call new_lane(self%receives, incoming, peers, chunk)
      call self%take_buffer(self%sends%buffer, sending, self%sends%slots*self%sends%slot_length, error)
      if (allocated(error)) return
      call self%take_buffer(self%receives%buffer, receiving, self%receives%slots*self%receives%slot_length, error)
      allocate (self%requests(self%receives%slots + self%sends%slots), source=MPI_REQUEST_NULL)
      allocate (self%holds(self%receives%slots), source=0)
   end subroutine set_up

   subroutine new_lane(self, blocks, peers, chunk)
      type(lane), intent(out) :: self
      type(peer_block), intent(in) :: blocks(0:)
      integer, intent(in) :: peers(:)
      integer(i8), intent(in) :: chunk
      integer :: total, filled, i

      total = sum([(size(blocks(peers(i))%parcels), i=1, size(peers))])
      allocate (self%parcels(total), self%peers(total))
      filled = 0
      do i = 1, size(peers)
         associate (parcels => blocks(peers(i))%parcels)
            self%parcels(filled + 1:filled + size(parcels)) = parcels
            self%peers(filled + 1:filled + size(parcels)) = peers(i)
            filled = filled + size(parcels)
         end associate
      end do
      self%slot_length = round_up(maxval([1_i8, self%parcels%elements]), 8_i8)
      self%slots = min(total, int(min(int(most_slots, i8), depth*chunk/self%slot_length)))
   end subroutine new_lane

   subroutine begin(self)
      class(pipelined_exchange), intent(inout), asynchronous :: self

      self%sends%posted = 0
      self%receives%posted = 0
      call self%post()
      ! While the first chunks travel.
      call copy_patches(self%own, self%input%values, self%output%values, self%stream)
   end subroutine begin

   subroutine progress(self)
      class(pipelined_exchange), intent(inout), asynchronous :: self

      call self%complete(waiting=.false.)
   end subroutine progress

   subroutine finish(self)
      class(pipelined_exchange), intent(inout), asynchronous :: self

      do while (.not. self%done)
         call self%complete(waiting=.true.)
      end do
   end subroutine finish

   !> Fills every free slot.
   subroutine post(self)
      class(pipelined_exchange), intent(inout), asynchronous :: self
      integer(i8) :: first, length
      integer :: slot, request, next

      do slot = 1, self%receives%slots
         next = self%receives%posted + 1
         if (next > size(self%receives%parcels) .or. self%requests(slot)%MPI_VAL /= MPI_REQUEST_NULL%MPI_VAL) cycle
         first = (slot - 1)*self%receives%slot_length + 1
         length = self%receives%parcels(next)%elements
         call MPI_Irecv(self%receives%buffer%values(first), int(length), MPI_DOUBLE_COMPLEX, &
                        self%receives%peers(next), &
                        self%tag, self%group%comm, self%requests(slot))
         self%holds(slot) = next
         self%receives%posted = next
      end do
      do slot = 1, self%sends%slots
         request = self%receives%slots + slot
         next = self%sends%posted + 1
         if (next > size(self%sends%parcels) .or. self%requests(request)%MPI_VAL /= MPI_REQUEST_NULL%MPI_VAL) cycle
         first = (slot - 1)*self%sends%slot_length + 1
         length = self%sends%parcels(next)%elements
         call pack_parcel(self%sends%parcels(next), self%input%values, self%sends%buffer%values(first:), stream=.false.)
         call MPI_Isend(self%sends%buffer%values(first), int(length), MPI_DOUBLE_COMPLEX, self%sends%peers(next), &
                        self%tag, self%group%comm, self%requests(request))
         call self%group%count_sent(self%sends%peers(next), length*complex_bytes)
         self%sends%posted = next
      end do
      self%done = .true.
      do request = 1, size(self%requests)
         if (self%requests(request)%MPI_VAL /= MPI_REQUEST_NULL%MPI_VAL) self%done = .false.
      end do
   end subroutine post

   subroutine complete(self, waiting)
      class(pipelined_exchange), intent(inout), asynchronous :: self
      logical, intent(in) :: waiting
      integer :: finished(2*most_slots), count, slot

      if (self%done) return
      if (waiting) then
         call MPI_Waitsome(size(self%requests), self%requests, count, finished, MPI_STATUSES_IGNORE)
      else
         call MPI_Testsome(size(self%requests), self%requests, count, finished, MPI_STATUSES_IGNORE)
      end if
      if (count == 0) return
      do slot = 1, self%receives%slots
         if (self%holds(slot) == 0 .or. self%requests(slot)%MPI_VAL /= MPI_REQUEST_NULL%MPI_VAL) cycle
         call unpack_parcel(self%receives%parcels(self%holds(slot)), &
                            self%receives%buffer%values((slot - 1)*self%receives%slot_length + 1:), &
                            self%output%values, self%stream)
         self%holds(slot) = 0
      end do
      call self%post()
   end subroutine complete

   subroutine free_buffers(self)
      class(pipelined_exchange), intent(inout), asynchronous :: self

      call self%sends%buffer%free()
      call self%receives%buffer%free()
   end subroutine free_buffers
end module gb_exchanges_pipelined
