!> A way to transpose the benchmark's matrix: our library, another one, or the limit.
module gb_transpose_method
   use gb_blocks, only: ceiling_ratio
   use gb_errors, only: error_type
   use gb_exchange, only: array_kind
   use gb_group, only: rank_group, traffic_count
   use gb_kinds, only: i8
   use gb_layouts_matrix, only: matrix_layout
   use gb_memory, only: memory_block, new_memory
   implicit none (type, external)
   private
   public :: transpose_method, peer_layout, new_fftw_method, new_single_fftw_method, new_scalapack_method

   type, abstract :: transpose_method
      type(rank_group) :: group
      class(matrix_layout), allocatable :: layout
      type(memory_block) :: input, output
      !> What must leave this rank in a run, at the least.
      type(traffic_count) :: payload
   contains
      procedure(act), deferred :: run
      procedure :: free => free_arrays
      procedure, non_overridable :: new_arrays, free_arrays, count_payload
   end type transpose_method

   !> FFTW and ScaLAPACK deal out equal blocks, rounded up, until nothing is left.
   type, extends(matrix_layout) :: peer_layout
   contains
      procedure :: own_rows, own_columns, first_row, first_column
   end type peer_layout

   abstract interface
      subroutine act(self)
         import :: transpose_method
         implicit none (type, external)
         class(transpose_method), intent(inout) :: self
      end subroutine act
   end interface

   ! In peers/, where the build picks the real file or the one that declines.
   interface
      module subroutine new_fftw_method(method, layout, group, arrays, effort, wisdom, error)
         implicit none (type, external)
         class(transpose_method), allocatable, intent(out) :: method
         type(peer_layout), intent(in) :: layout
         type(rank_group), intent(in) :: group
         type(array_kind), intent(in) :: arrays
         character(*), intent(in) :: effort, wisdom
         type(error_type), allocatable, intent(out) :: error
      end subroutine new_fftw_method

      !> `reals` is the room that FFTW asks for.
      module subroutine new_single_fftw_method(method, layout, group, arrays, reals, effort, error)
         implicit none (type, external)
         class(transpose_method), allocatable, intent(out) :: method
         type(peer_layout), intent(in) :: layout
         type(rank_group), intent(in) :: group
         type(array_kind), intent(in) :: arrays
         integer(i8), intent(in) :: reals
         character(*), intent(in) :: effort
         type(error_type), allocatable, intent(out) :: error
      end subroutine new_single_fftw_method

      module subroutine new_scalapack_method(method, layout, group, arrays, error)
         implicit none (type, external)
         class(transpose_method), allocatable, intent(out) :: method
         type(peer_layout), intent(in) :: layout
         type(rank_group), intent(in) :: group
         type(array_kind), intent(in) :: arrays
         type(error_type), allocatable, intent(out) :: error
      end subroutine new_scalapack_method
   end interface

contains

   !> On the same kind of private memory as our exchanges get, and at least `length` elements long.
   subroutine new_arrays(self, layout, group, arrays, length, error)
      class(transpose_method), intent(inout) :: self
      class(matrix_layout), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(array_kind), intent(in) :: arrays
      integer(i8), intent(in) :: length
      type(error_type), allocatable, intent(out) :: error
      integer :: peer

      self%group = group
      allocate (self%layout, source=layout)
      do peer = 0, group%size - 1
         associate (bytes => layout%block_elements(group%rank, peer)*arrays%element_bytes)
            if (peer /= group%rank) self%payload%sent = self%payload%sent + bytes
            if (.not. group%same_node(peer)) self%payload%off_node = self%payload%off_node + bytes
         end associate
      end do
      call new_memory(self%input, max(length, layout%input_size(group%rank))*arrays%element_bytes, group, &
                      .false., error, ordinary=arrays%own)
      if (allocated(error)) return
      call new_memory(self%output, max(length, layout%output_size(group%rank))*arrays%element_bytes, group, &
                      .false., error, ordinary=arrays%own)
   end subroutine new_arrays

   subroutine free_arrays(self)
      class(transpose_method), intent(inout) :: self

      call self%input%free()
      call self%output%free()
   end subroutine free_arrays

   !> For another library, whose messages we cannot see. It is timed with that library, so it must cost nothing.
   subroutine count_payload(self)
      class(transpose_method), intent(in) :: self

      self%group%traffic%sent = self%group%traffic%sent + self%payload%sent
      self%group%traffic%off_node = self%group%traffic%off_node + self%payload%off_node
   end subroutine count_payload

   pure integer(i8) function own_rows(self, rank)
      class(peer_layout), intent(in) :: self
      integer, intent(in) :: rank

      own_rows = self%first_row(rank + 1) - self%first_row(rank)
   end function own_rows

   pure integer(i8) function own_columns(self, rank)
      class(peer_layout), intent(in) :: self
      integer, intent(in) :: rank

      own_columns = self%first_column(rank + 1) - self%first_column(rank)
   end function own_columns

   pure integer(i8) function first_row(self, rank)
      class(peer_layout), intent(in) :: self
      integer, intent(in) :: rank

      first_row = min(self%rows, rank*ceiling_ratio(self%rows, int(self%ranks, i8)))
   end function first_row

   pure integer(i8) function first_column(self, rank)
      class(peer_layout), intent(in) :: self
      integer, intent(in) :: rank

      first_column = min(self%columns, rank*ceiling_ratio(self%columns, int(self%ranks, i8)))
   end function first_column
end module gb_transpose_method
