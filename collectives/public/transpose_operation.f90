!> A transpose as both languages' interfaces see it.
module gb_public_transpose_operation
   use mpi_f08, only: MPI_Comm
   use gb_errors, only: error_type, fail
   use gb_exchange, only: array_kind
   use gb_kinds, only: dp, i8
   use gb_layout, only: layout_type
   use gb_layouts_column, only: column_layout
   use gb_layouts_matrix, only: matrix_layout
   use gb_layouts_row, only: row_layout
   use gb_memory, only: memory_block
   use gb_public_operation, only: operation
   use gb_request, only: request_type
   use gb_text, only: str
   use gb_transposer, only: tuning_options, new_transposer, transposer
   implicit none (type, external)
   private
   public :: transpose_operation, tuning_options, matrix_form, row_form, column_form

   !> gyrobench.h repeats these.
   integer, parameter :: matrix_form = 1, row_form = 2, column_form = 3
   character(*), parameter :: form_names(*) = [character(6) :: "matrix", "row", "column"]

   type, extends(operation) :: transpose_operation
      !> A pointer, since the progress engine holds on to its exchanges.
      type(transposer), pointer :: transpose => null()
   contains
      procedure :: make, request_on, release
   end type transpose_operation

contains

   !> Collective. Set `lends` first. The extents are in the order of the public calls.
   subroutine make(self, comm, form, extents, exchange, element_bytes, error, tuning)
      class(transpose_operation), intent(inout) :: self
      type(MPI_Comm), intent(in) :: comm
      integer, intent(in) :: form
      integer(i8), intent(in) :: extents(:), element_bytes
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      type(tuning_options), intent(in), optional :: tuning
      class(layout_type), allocatable :: layout

      allocate (self%transpose)
      call self%begin_making(comm, "a "//trim(form_names(form))//" transpose of "//str(extents)//" by "//exchange &
                           //" on "//trim(merge("lent", "own ", self%lends))//" arrays", element_bytes, error)
      if (.not. allocated(error) .and. (any(extents < 0) .or. product(real(extents, dp)) > 2.0_dp**52)) then
         call fail(error, "extents "//str(extents)//" are negative, or make more than 2^52 elements")
      end if
      if (.not. allocated(error)) then
         associate (ranks => self%group%size, e => extents)
            if (form == matrix_form) allocate (layout, source=matrix_layout(ranks, e(1), e(2)))
            if (form == row_form) allocate (layout, source=row_layout(ranks, e(2), e(3), e(4), e(1), e(5)))
            if (form == column_form) allocate (layout, source=column_layout(ranks, e(1), e(2), e(3)))
         end associate
         self%sizes = [layout%input_size(self%group%rank), layout%output_size(self%group%rank)]
         call new_transposer(self%transpose, exchange, layout, self%group, .true., error, &
                             array_kind(element_bytes, own=.not. self%lends), tuning)
      end if
      call self%end_making(error)
   end subroutine make

   function request_on(self, backward, arrays) result(request)
      class(transpose_operation), intent(inout) :: self
      logical, intent(in) :: backward
      type(memory_block), intent(in) :: arrays(2)
      class(request_type), pointer :: request

      if (backward) then
         if (.not. self%lends) call self%transpose%back%attach(arrays(2), arrays(1))
         request => self%transpose%back
      else
         if (.not. self%lends) call self%transpose%there%attach(arrays(1), arrays(2))
         request => self%transpose%there
      end if
   end function request_on

   subroutine release(self)
      class(transpose_operation), intent(inout) :: self

      call self%transpose%free()
      deallocate (self%transpose)
   end subroutine release
end module gb_public_transpose_operation
