!> A rank's part of a distributed array of complex doubles: what an exchange reads from and writes to.
module gb_array
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_intptr_t
   use gb_errors, only: error_type
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_memory, only: memory_block, new_private_memory, new_shared_memory
   implicit none (type, external)
   private
   public :: distributed_array, new_array, new_buffer, borrowed

   !> A handle: copies share the values, and one of them is freed.
   type :: distributed_array
      complex(dp), pointer, contiguous :: values(:) => null()
      type(memory_block) :: memory
   contains
      procedure :: on_node, lies_at
      procedure :: free => free_array
   end type distributed_array

contains

   !> Collective. If `shared`, the group's other ranks on this node can reach it.
   subroutine new_array(array, length, group, shared, error)
      type(distributed_array), intent(out) :: array
      integer(i8), intent(in) :: length
      type(rank_group), intent(in) :: group
      logical, intent(in) :: shared
      type(error_type), allocatable, intent(out) :: error

      ! With a rank a node there is nobody to share with, and private memory can have huge pages.
      if (shared .and. group%nodes < group%size) then
         call new_shared_memory(array%memory, length*complex_bytes, group, error)
         if (.not. allocated(error)) call c_f_pointer(array%memory%address, array%values, [length])
      else
         call new_buffer(array, length, error)
         call group%agree(error)
      end if
   end subroutine new_array

   !> Private, and not collective: the caller agrees on the error.
   subroutine new_buffer(array, length, error)
      type(distributed_array), intent(out) :: array
      integer(i8), intent(in) :: length
      type(error_type), allocatable, intent(out) :: error

      call new_private_memory(array%memory, length*complex_bytes, error)
      if (.not. allocated(error)) call c_f_pointer(array%memory%address, array%values, [length])
   end subroutine new_buffer

   !> The caller's own memory, for an exchange that needs no shared arrays. It is never freed here.
   function borrowed(values) result(array)
      complex(dp), pointer, contiguous, intent(in) :: values(:)
      type(distributed_array) :: array

      array%values => values
   end function borrowed

   !> `length` elements from where the part of this node's rank `node_rank` begins.
   function on_node(self, node_rank, length) result(values)
      class(distributed_array), intent(in) :: self
      integer, intent(in) :: node_rank
      integer(i8), intent(in) :: length
      complex(dp), pointer, contiguous :: values(:)

      if (self%memory%is_shared()) then
         call c_f_pointer(self%memory%address_of(node_rank), values, [length])
      else if (node_rank == 0 .and. length <= size(self%values, kind=i8)) then
         values => self%values
      else
         error stop "gyrobench: this exchange needs arrays that were allocated as shared"
      end if
   end function on_node

   !> Whether the parts of this node's ranks begin this many elements after the first.
   logical function lies_at(self, offsets)
      class(distributed_array), intent(in) :: self
      integer(i8), intent(in) :: offsets(:)

      lies_at = size(offsets) == 1
      if (.not. self%memory%is_shared()) return
      associate (places => transfer(self%memory%address_of, [0_c_intptr_t]))
         lies_at = all(places - places(1) == offsets*complex_bytes)
      end associate
   end function lies_at

   !> Collective over the node if shared. Harmless on an array that was never allocated.
   subroutine free_array(self)
      class(distributed_array), intent(inout) :: self

      call self%memory%free()
      nullify (self%values)
   end subroutine free_array
end module gb_array
