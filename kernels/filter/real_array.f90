!> The real arrays that a filter reads and writes.
module gb_filter_real_array
   use, intrinsic :: iso_c_binding, only: c_f_pointer
   use gb_errors, only: error_type
   use gb_kinds, only: dp, i8, real_bytes
   use gb_memory, only: memory_block, new_private_memory
   implicit none (type, external)
   private
   public :: real_array, new_real_array

   type :: real_array
      type(memory_block) :: memory
      !> Two views of the same numbers.
      real(dp), pointer, contiguous :: values(:, :, :) => null(), flat(:) => null()
   end type real_array

contains

   !> Not collective. Does nothing after an earlier error, so that a caller can make several and check once.
   subroutine new_real_array(array, extents, error)
      type(real_array), intent(out) :: array
      integer(i8), intent(in) :: extents(3)
      type(error_type), allocatable, intent(inout) :: error

      if (.not. allocated(error)) call new_private_memory(array%memory, product(extents)*real_bytes, error)
      if (allocated(error)) return
      call c_f_pointer(array%memory%address, array%values, extents)
      call c_f_pointer(array%memory%address, array%flat, [product(extents)])
   end subroutine new_real_array
end module gb_filter_real_array
