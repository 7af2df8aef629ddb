!> Aligned memory, either private or in a window that the ranks of a node can all read and write.
module gb_memory
   use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int8_t, c_intptr_t, c_null_ptr, c_ptr
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_Allreduce, MPI_Comm, MPI_Comm_dup, MPI_Comm_free, MPI_Comm_set_errhandler, &
                      MPI_ERRORS_RETURN, MPI_INFO_NULL, MPI_INTEGER8, MPI_MODE_NOCHECK, MPI_SUCCESS, MPI_SUM, &
                      MPI_Win, MPI_Win_allocate_shared, MPI_Win_free, MPI_Win_lock_all, MPI_WIN_NULL, &
                      MPI_Win_shared_query, MPI_Win_sync, MPI_Win_unlock_all
   use gb_blocks, only: round_up
   use gb_errors, only: decline, error_type
   use gb_group, only: rank_group
   use gb_kinds, only: i8, kib, mib
   use gb_simulation, only: memory_is_folded, simulated
   use gb_system, only: allocate_aligned, free_aligned, free_disk_bytes
   use gb_text, only: bytes_text
   implicit none (type, external)
   private
   public :: memory_block, new_private_memory, new_shared_memory, shared_stride, check_window_room

   !> In bytes. Two cache lines, since CPUs fetch them in pairs.
   integer(i8), parameter :: alignment = 128

   !> A handle: copies share the memory, and one of them is freed. New memory is zero, and already paged in.
   type :: memory_block
      type(c_ptr) :: address = c_null_ptr
      !> Only if shared: the address of each node rank's block, from 0. They follow each other at shared_stride.
      type(c_ptr), allocatable :: address_of(:)
      type(MPI_Win), private :: window = MPI_WIN_NULL
   contains
      procedure :: is_shared, synchronise
      procedure :: free => free_memory
   end type memory_block

contains

   !> Not collective: the caller agrees on the error.
   subroutine new_private_memory(memory, bytes, error)
      type(memory_block), intent(out) :: memory
      integer(i8), intent(in) :: bytes
      type(error_type), allocatable, intent(out) :: error

      memory%address = allocate_aligned(bytes)
      if (c_associated(memory%address)) then
         if (.not. memory_is_folded()) call touch(memory%address, bytes)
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
      call touch(memory%address, bytes)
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

      call MPI_Comm_dup(group%node_comm, forgiving)
      call MPI_Comm_set_errhandler(forgiving, MPI_ERRORS_RETURN)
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
   subroutine touch(address, bytes)
      type(c_ptr), intent(in) :: address
      integer(i8), intent(in) :: bytes
      integer(i8), parameter :: stretch = 64*kib
      integer(c_int8_t), pointer, contiguous :: contents(:)
      integer(i8) :: first

      call c_f_pointer(address, contents, [bytes])
      !$omp parallel do if (bytes > mib)
      do first = 1, bytes, stretch
         contents(first:min(bytes, first + stretch - 1)) = 0
      end do
   end subroutine touch

   pure logical function is_shared(self)
      class(memory_block), intent(in) :: self

      is_shared = allocated(self%address_of)
   end function is_shared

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
      else
         call free_aligned(self%address)
      end if
      self%address = c_null_ptr
   end subroutine free_memory
end module gb_memory
