!> The limit: the same bytes through memcpy, with no reordering and no communication.
module gb_transpose_copy
   use gb_copy, only: plain_copy
   use gb_errors, only: error_type
   use gb_exchange, only: array_kind
   use gb_group, only: rank_group
   use gb_kinds, only: i8
   use gb_layouts_matrix, only: matrix_layout
   use gb_transpose_method, only: transpose_method
   implicit none (type, external)
   private
   public :: new_copy_method

   type, extends(transpose_method) :: copy_method
   contains
      procedure :: run
   end type copy_method

contains

   subroutine new_copy_method(method, layout, group, arrays, error)
      class(transpose_method), allocatable, intent(out) :: method
      type(matrix_layout), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(array_kind), intent(in) :: arrays
      type(error_type), allocatable, intent(out) :: error

      allocate (copy_method :: method)
      call method%new_arrays(layout, group, arrays, layout%input_size(group%rank), error)
   end subroutine new_copy_method

   subroutine run(self)
      class(copy_method), intent(inout) :: self

      call plain_copy(self%input%bytes, self%output%bytes, size(self%input%bytes, kind=i8))
   end subroutine run
end module gb_transpose_copy
