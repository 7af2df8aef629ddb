!> The exchanges of gyrobench_alltoall, one for each block size. They hang on the caller's communicator as an
!> attribute, and go when it does.
module gb_public_alltoall_cache
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc, c_null_ptr
   use mpi, only: MPI_COMM_NULL_COPY_FN
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_Comm, MPI_Comm_delete_attr, MPI_Comm_get_attr, MPI_COMM_SELF, &
                      MPI_Comm_set_attr, MPI_KEYVAL_INVALID, MPI_SUCCESS
   use gb_errors, only: error_type
   use gb_exchange, only: array_kind
   use gb_group, only: new_group, rank_group
   use gb_kinds, only: i8
   use gb_layouts_messages, only: equal_blocks
   use gb_memory, only: memory_block
   use gb_public_progress, only: progress
   use gb_text, only: str
   use gb_transposer, only: tuning_options, new_transposer, transposer
   implicit none (type, external)
   private
   public :: alltoall_cache, cache_entry, cache_of

   !> A code that sends ever new sizes must not fill the memory with exchanges.
   integer, parameter :: most_entries = 16

   type :: cache_entry
      !> What each rank sends to each. The exchange depends on nothing else, since ranks may differ in their datatypes.
      integer(i8) :: block_bytes = -1, last_use = 0
      type(transposer) :: transpose
      !> For sending and receiving, once a call has needed a packed copy of its buffer.
      type(memory_block) :: staging(2)
   end type cache_entry

   type :: alltoall_cache
      type(MPI_Comm) :: comm
      type(rank_group) :: group
      character(:), allocatable :: exchange
      type(tuning_options) :: tuning
      integer(i8) :: uses = 0
      type(cache_entry) :: entries(most_entries)
      type(alltoall_cache), pointer :: older => null()
   contains
      procedure :: find, clear
   end type alltoall_cache

   ! MPI's keys belong to the process. So does the list of caches, which MPI_Finalize empties.
   integer :: key = MPI_KEYVAL_INVALID
   type(alltoall_cache), pointer :: newest => null()

contains

   !> Collective on the first call for a communicator.
   function cache_of(comm) result(cache)
      type(MPI_Comm), intent(in) :: comm
      type(alltoall_cache), pointer :: cache
      integer(MPI_ADDRESS_KIND) :: attribute
      integer :: last_key, ierror
      logical :: found
      ! The older binding: Intel's mpi_f08 takes only a callback that is bind(c), and the others only one that is not.
      ! allow(external-procedure)
      external :: MPI_Comm_create_keyval

      if (key == MPI_KEYVAL_INVALID) then
         call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_cache, key, 0_MPI_ADDRESS_KIND, ierror)
         ! MPI_Finalize deletes this attribute first, while windows and communicators can still be freed.
         call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_cache, last_key, 0_MPI_ADDRESS_KIND, ierror)
         call MPI_Comm_set_attr(MPI_COMM_SELF, last_key, 0_MPI_ADDRESS_KIND)
      end if
      call MPI_Comm_get_attr(comm, key, attribute, found)
      if (found) then
         call c_f_pointer(transfer(attribute, c_null_ptr), cache)
         return
      end if
      allocate (cache)
      cache%comm = comm
      cache%exchange = "direct"
      call new_group(cache%group, comm)
      cache%older => newest
      newest => cache
      call MPI_Comm_set_attr(comm, key, transfer(c_loc(cache), attribute))
   end function cache_of

   !> Collective. All ranks make the same calls, so all keep the same entries, and all drop the same one.
   subroutine find(self, block_bytes, cached, error)
      class(alltoall_cache), intent(inout), target :: self
      integer(i8), intent(in) :: block_bytes
      type(cache_entry), pointer, intent(out) :: cached
      type(error_type), allocatable, intent(out) :: error
      integer(i8), parameter :: element_sizes(*) = [16, 8, 4, 1]
      integer(i8) :: bytes
      integer :: i

      self%uses = self%uses + 1
      do i = 1, most_entries
         cached => self%entries(i)
         if (cached%block_bytes /= block_bytes) cycle
         cached%last_use = self%uses
         return
      end do
      cached => self%entries(minloc(self%entries%last_use, dim=1))
      call drop(cached)
      call self%group%require_alike("blocks of "//str(block_bytes)//" bytes", error)
      if (allocated(error)) return
      bytes = maxval(element_sizes, mod(block_bytes, element_sizes) == 0)
      call new_transposer(cached%transpose, self%exchange, equal_blocks(self%group%size, block_bytes/bytes), &
                          self%group, .false., error, array_kind(bytes, own=.true.), self%tuning)
      cached%block_bytes = block_bytes
      cached%last_use = self%uses
      if (allocated(error)) call drop(cached)
   end subroutine find

   subroutine drop(cached)
      type(cache_entry), intent(inout) :: cached

      call cached%transpose%free()
      call cached%staging(1)%free()
      call cached%staging(2)%free()
      cached%block_bytes = -1
      cached%last_use = 0
   end subroutine drop

   !> Collective.
   subroutine clear(self)
      class(alltoall_cache), intent(inout) :: self
      integer :: i

      do i = 1, most_entries
         call drop(self%entries(i))
      end do
   end subroutine clear

   !> MPI calls it when a communicator is freed, and with the attribute 0 when it ends. Ranks made their caches in one
   !> order, so they can free them in the reverse. MPI's interface for it has no intents.
   ! allow(missing-intent)
   recursive subroutine delete_cache(comm, keyval, attribute, extra_state, ierror)
      integer :: comm, keyval, ierror
      integer(MPI_ADDRESS_KIND) :: attribute, extra_state
      type(alltoall_cache), pointer :: cache, newer

      ierror = MPI_SUCCESS
      if (keyval /= key) then
         do while (associated(newest))
            call MPI_Comm_delete_attr((newest%comm), key)
         end do
         return
      end if
      call c_f_pointer(transfer(attribute, c_null_ptr), cache)
      if (associated(newest, cache)) then
         newest => cache%older
      else
         newer => newest
         do while (.not. associated(newer%older, cache))
            newer => newer%older
         end do
         newer%older => cache%older
      end if
      call progress%pause()
      call cache%clear()
      call cache%group%free()
      call progress%resume()
      deallocate (cache)
   end subroutine delete_cache
end module gb_public_alltoall_cache
