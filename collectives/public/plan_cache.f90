!> The plans of gyrobench_alltoall. They hang on the caller's communicator as an attribute, and go when it does.
module gb_public_plan_cache
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc, c_null_ptr
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_Comm, MPI_Comm_create_keyval, MPI_Comm_delete_attr, MPI_Comm_get_attr, &
                      MPI_COMM_NULL_COPY_FN, MPI_COMM_SELF, MPI_Comm_set_attr, MPI_KEYVAL_INVALID, MPI_SUCCESS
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
   public :: plan_cache, cached_plan, cache_of

   !> A code that sends ever new sizes must not fill the memory with plans.
   integer, parameter :: most_plans = 16

   type :: cached_plan
      !> What each rank sends to each. The plan depends on nothing else, since ranks may differ in their datatypes.
      integer(i8) :: block_bytes = -1, last_use = 0
      type(transposer) :: planned
      !> For sending and receiving, once a call has needed a packed copy of its buffer.
      type(memory_block) :: staging(2)
   end type cached_plan

   type :: plan_cache
      type(MPI_Comm) :: comm
      type(rank_group) :: group
      character(:), allocatable :: exchange
      type(tuning_options) :: tuning
      integer(i8) :: uses = 0
      type(cached_plan) :: plans(most_plans)
      type(plan_cache), pointer :: older => null()
   contains
      procedure :: find, clear
   end type plan_cache

   ! MPI's keys belong to the process. So does the list of caches, which MPI_Finalize empties.
   integer :: key = MPI_KEYVAL_INVALID
   type(plan_cache), pointer :: newest => null()

contains

   !> Collective on the first call for a communicator.
   function cache_of(comm) result(cache)
      type(MPI_Comm), intent(in) :: comm
      type(plan_cache), pointer :: cache
      integer(MPI_ADDRESS_KIND) :: attribute
      integer :: last_key
      logical :: found

      if (key == MPI_KEYVAL_INVALID) then
         call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_cache, key, 0_MPI_ADDRESS_KIND)
         ! MPI_Finalize deletes this attribute first, while windows and communicators can still be freed.
         call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_cache, last_key, 0_MPI_ADDRESS_KIND)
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

   !> Collective. All ranks make the same calls, so all keep the same plans, and all drop the same one.
   subroutine find(self, block_bytes, plan, error)
      class(plan_cache), intent(inout), target :: self
      integer(i8), intent(in) :: block_bytes
      type(cached_plan), pointer, intent(out) :: plan
      type(error_type), allocatable, intent(out) :: error
      integer(i8), parameter :: element_sizes(*) = [16, 8, 4, 1]
      integer(i8) :: bytes
      integer :: i

      self%uses = self%uses + 1
      do i = 1, most_plans
         plan => self%plans(i)
         if (plan%block_bytes /= block_bytes) cycle
         plan%last_use = self%uses
         return
      end do
      plan => self%plans(minloc(self%plans%last_use, dim=1))
      call drop(plan)
      call self%group%require_alike("blocks of "//str(block_bytes)//" bytes", error)
      if (allocated(error)) return
      bytes = maxval(element_sizes, mod(block_bytes, element_sizes) == 0)
      call new_transposer(plan%planned, self%exchange, equal_blocks(self%group%size, block_bytes/bytes), self%group, &
                          .false., error, array_kind(bytes, own=.true.), self%tuning)
      plan%block_bytes = block_bytes
      plan%last_use = self%uses
      if (allocated(error)) call drop(plan)
   end subroutine find

   subroutine drop(plan)
      type(cached_plan), intent(inout) :: plan

      call plan%planned%free()
      call plan%staging(1)%free()
      call plan%staging(2)%free()
      plan%block_bytes = -1
      plan%last_use = 0
   end subroutine drop

   !> Collective.
   subroutine clear(self)
      class(plan_cache), intent(inout) :: self
      integer :: i

      do i = 1, most_plans
         call drop(self%plans(i))
      end do
   end subroutine clear

   !> MPI calls it when a communicator is freed, and with the attribute 0 when it ends. Ranks made their caches in one
   !> order, so they can free them in the reverse. MPI's interface for it has no intents.
   ! allow(missing-intent)
   recursive subroutine delete_cache(comm, keyval, attribute, extra_state, ierror)
      type(MPI_Comm) :: comm
      integer :: keyval, ierror
      integer(MPI_ADDRESS_KIND) :: attribute, extra_state
      type(plan_cache), pointer :: cache, newer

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
end module gb_public_plan_cache
