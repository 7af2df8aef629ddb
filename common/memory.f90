!> Aligned memory, either private or in a window that the ranks of a node can all read and write.
module gb_memory
   use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int8_t, c_intptr_t, c_loc, c_null_ptr, c_ptr
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_Allreduce, MPI_Comm, MPI_Comm_free, MPI_INFO_NULL, MPI_INTEGER8, &
                      MPI_MODE_NOCHECK, MPI_SUCCESS, MPI_SUM, MPI_Win, MPI_Win_allocate_shared, MPI_Win_free, &
                      MPI_Win_lock_all, MPI_WIN_NULL, MPI_Win_shared_query, MPI_Win_sync, MPI_Win_unlock_all
   use gb_blocks, only: round_up
   use gb_errors, only: decline, error_type
   use gb_group, only: forgiving_copy, rank_group
   use gb_kinds, only: i8, kib, mib
   use gb_simulation, only: memory_is_folded, simulated
   use gb_system, only: allocate_aligned, allocate_ordinary, free_aligned, free_disk_bytes
   use gb_text, only: bytes_text
   implicit none (type, external)
   private
   public :: memory_block, new_memory, new_private_memory, new_shared_memory, memory_at, fill_memory
   public :: shared_stride, check_window_room

   !> In bytes. Two cache lines, since CPUs fetch them in pairs.
   integer(i8), parameter :: alignment = 128

   !> A handle: copies share the memory, and one of them is freed. New memory is zero, and already paged in.
   type :: memory_block
      type(c_ptr) :: address = c_null_ptr
      integer(c_int8_t), pointer, contiguous :: bytes(:) => null()
      !> Only if shared: the address of each node rank's block, from 0. They follow each other at shared_stride.
      type(c_ptr), pointer :: address_of(:) => null()
      type(MPI_Win), private :: window = MPI_WIN_NULL
      logical, private :: is_borrowed = .false.
   contains
      procedure :: is_shared, on_node, lies_at, synchronise
      procedure :: free => free_memory
   end type memory_block

contains

   !> Somebody else's memory, which `free` leaves alone. An empty block needs no address.
   type(memory_block) function memory_at(address, bytes) result(memory)
      type(c_ptr), intent(in) :: address
      integer(i8), intent(in) :: bytes
      integer(c_int8_t), target, save :: nothing

      memory%address = address
      if (.not. c_associated(address)) memory%address = c_loc(nothing)
      call c_f_pointer(memory%address, memory%bytes, [bytes])
      memory%is_borrowed = .true.
   end function memory_at

   !> Collective. If `shared`, the group's other ranks on this node can reach it. See below for `ordinary`.
   subroutine new_memory(memory, bytes, group, shared, error, ordinary)
      type(memory_block), intent(out) :: memory
      integer(i8), intent(in) :: bytes
      type(rank_group), intent(in) :: group
      logical, intent(in) :: shared
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: ordinary

      ! With a rank a node there is nobody to share with, and private memory can have huge pages.
      if (shared .and. group%nodes < group%size) then
         call new_shared_memory(memory, bytes, group, error)
      else
         call new_private_memory(memory, bytes, error, ordinary)
         call group%agree(error)
      end if
   end subroutine new_memory

   !> Not collective: the caller agrees on the error. `ordinary` memory stands for a code's own arrays, and so has
   !> neither our alignment nor our huge pages, on which every copy would be faster.
   subroutine new_private_memory(memory, bytes, error, ordinary)
      type(memory_block), intent(out) :: memory
      integer(i8), intent(in) :: bytes
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: ordinary
      logical :: as_a_code

      as_a_code = .false.
      if (present(ordinary)) as_a_code = ordinary
      if (memory_is_folded()) as_a_code = .false.
      if (as_a_code) memory%address = allocate_ordinary(max(1_i8, bytes))
      if (.not. as_a_code) memory%address = allocate_aligned(bytes)
      if (c_associated(memory%address)) then
         call c_f_pointer(memory%address, memory%bytes, [bytes])
         call fill_memory(memory, 0)
      else
         call decline(error, "cannot allocate "//bytes_text(bytes))
      end if
   end subroutine new_private_memory

   !> Collective over the group. Sizes may differ between ranks.
   subroutine new_shared_memory(memory, bytes, group, error)
      type(memory_block), intent(out) :: memory
      integer(i8), intent(in) :: bytes
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      integer(MPI_ADDRESS_KIND) :: padded
      integer(c_intptr_t) :: place
      integer(i8) :: own, on_node
      integer :: unit_bytes, peer

      if (simulated) then
         call decline(error, "SimGrid cannot simulate a shared window")
         return
      end if
      ! Open MPI 4 aligns a window to 8 bytes only. A window starts at the same place in a page for every rank,
      ! so all agree on how far to step.
      padded = shared_stride(bytes)
      own = padded
      call MPI_Allreduce(own, on_node, 1, MPI_INTEGER8, MPI_SUM, group%node_comm)
      call check_window_room(on_node/group%node_size, group, "a shared window needs", "", error)
      if (allocated(error)) return
      call open_shared_window(memory, padded, group, error)
      if (allocated(error)) return
      call MPI_Win_lock_all(MPI_MODE_NOCHECK, memory%window)
      allocate (memory%address_of(0:group%node_size - 1))
      do peer = 0, group%node_size - 1
         call MPI_Win_shared_query(memory%window, peer, padded, unit_bytes, memory%address)
         place = transfer(memory%address, place)
         memory%address_of(peer) = transfer(int(round_up(int(place, i8), alignment), c_intptr_t), c_null_ptr)
      end do
      memory%address = memory%address_of(group%node_rank)
      call c_f_pointer(memory%address, memory%bytes, [bytes])
      call fill_memory(memory, 0)
      call memory%synchronise()
      call group%barrier()
   end subroutine new_shared_memory

   !> Collective. Some of MPI's one-sided components have no shared windows, and sites choose them for everyone.
   subroutine open_shared_window(memory, bytes, group, error)
      type(memory_block), intent(inout) :: memory
      integer(MPI_ADDRESS_KIND), intent(in) :: bytes
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      type(MPI_Comm) :: forgiving
      integer :: status

      forgiving = forgiving_copy(group%node_comm)
      call MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, forgiving, memory%address, memory%window, status)
      call MPI_Comm_free(forgiving)
      if (.not. group%any(status /= MPI_SUCCESS)) return
      ! A window that only some ranks got is abandoned, since freeing it would wait for the others.
      memory%window = MPI_WIN_NULL
      memory%address = c_null_ptr
      call decline(error, "MPI refuses a shared window; with Open MPI, add sm to the components in OMPI_MCA_osc")
   end subroutine open_shared_window

   !> From a block of this size in a shared window to the next rank's.
   pure integer(i8) function shared_stride(bytes)
      integer(i8), intent(in) :: bytes

      shared_stride = round_up(bytes, alignment) + alignment
   end function shared_stride

   !> Collective. MPI may back any window with a file in /dev/shm, and a page that does not fit there is a bus error.
   !> A refusal begins with `what_needs`, and ends with `advice`.
   subroutine check_window_room(bytes_per_rank, group, what_needs, advice, error)
      integer(i8), intent(in) :: bytes_per_rank
      type(rank_group), intent(in) :: group
      character(*), intent(in) :: what_needs, advice
      type(error_type), allocatable, intent(out) :: error
      integer(i8), parameter :: left_for_mpi_per_rank = 4*mib
      integer(i8) :: needed, room

      ! Sibling groups and emulated nodes ask at the same time.
      needed = (bytes_per_rank + left_for_mpi_per_rank)*group%memory_sharers
      room = free_disk_bytes("/dev/shm")
      if (room >= 0 .and. needed > room) then
         call decline(error, what_needs//" "//bytes_text(needed)//" in /dev/shm, which has "//bytes_text(room) &
                      //" free"//advice)
      end if
      call group%agree(error)
   end subroutine check_window_room

   !> By the threads that will use it, so that pages land near them.
   subroutine fill_memory(memory, byte)
      class(memory_block), intent(in) :: memory
      integer, intent(in) :: byte
      integer(i8), parameter :: stretch = 64*kib
      integer(c_int8_t), pointer, contiguous :: contents(:)
      integer(i8) :: first, bytes

      if (memory_is_folded()) return
      contents => memory%bytes
      bytes = size(contents, kind=i8)
      !$omp parallel do if (bytes > mib)
      do first = 1, bytes, stretch
         contents(first:min(bytes, first + stretch - 1)) = int(byte, c_int8_t)
      end do
   end subroutine fill_memory

   pure logical function is_shared(self)
      class(memory_block), intent(in) :: self

      is_shared = associated(self%address_of)
   end function is_shared

   !> So many bytes from where the block of this node's rank `node_rank` begins.
   type(memory_block) function on_node(self, node_rank, bytes)
      class(memory_block), intent(in) :: self
      integer, intent(in) :: node_rank
      integer(i8), intent(in) :: bytes

      if (self%is_shared()) then
         on_node = memory_at(self%address_of(node_rank), bytes)
      else if (node_rank == 0 .and. bytes <= size(self%bytes, kind=i8)) then
         on_node = memory_at(self%address, bytes)
      else
         error stop "gyrobench: this exchange needs arrays that were allocated as shared"
      end if
   end function on_node

   !> Whether the blocks of this node's ranks begin this many bytes after the first.
   logical function lies_at(self, offsets)
      class(memory_block), intent(in) :: self
      integer(i8), intent(in) :: offsets(:)

      lies_at = size(offsets) == 1
      if (.not. self%is_shared()) return
      associate (places => transfer(self%address_of, [0_c_intptr_t]))
         lies_at = all(places - places(1) == offsets)
      end associate
   end function lies_at

   !> A memory fence: after writing and before telling a peer; after being told and before reading.
   subroutine synchronise(self)
      class(memory_block), intent(in) :: self

      if (self%is_shared()) call MPI_Win_sync(self%window)
   end subroutine synchronise

   !> Collective over the node if shared. Harmless on memory that was never allocated.
   subroutine free_memory(self)
      class(memory_block), intent(inout) :: self

      if (self%window%MPI_VAL /= MPI_WIN_NULL%MPI_VAL) then
         call MPI_Win_unlock_all(self%window)
         call MPI_Win_free(self%window)
         deallocate (self%address_of)
      else if (.not. self%is_borrowed) then
         call free_aligned(self%address)
      end if
      nullify (self%bytes)
      self%address = c_null_ptr
   end subroutine free_memory
end module gb_memory
