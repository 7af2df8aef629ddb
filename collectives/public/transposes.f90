!> The Fortran face of the transposes. Its procedures only declare what a caller may pass.
module gb_public_transposes
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_null_ptr, c_ptr
   use, intrinsic :: iso_fortran_env, only: real32, real64
   use mpi_f08, only: MPI_Comm
   use gb_errors, only: error_type
   use gb_integers, only: as_long, as_longs
   use gb_kinds, only: complex_bytes, i8
   use gb_public_operation, only: backwards, begun, bytes_of, forwards, views_of, whole
   use gb_public_transpose_operation, only: tuning_options, column_form, matrix_form, row_form, transpose_operation
   implicit none (type, external)
   private
   public :: distributed_transpose, new_matrix_transpose, new_row_transpose, new_column_transpose

   !> The arrays keep their places in a call: going backward, it reads `output` and writes `input`.
   type :: distributed_transpose
      !> The lent arrays, in Fortran order, if they hold complex doubles. Give them a shape by pointer remapping.
      complex(real64), pointer, contiguous :: input(:) => null(), output(:) => null()
      !> The same for any element, for c_f_pointer.
      type(c_ptr) :: input_address = c_null_ptr, output_address = c_null_ptr
      type(transpose_operation), private :: it
   contains
      !> These name each type, since only then will a compiler copy a section that is not contiguous.
      generic :: forward => forward_lent, forward_real32, forward_real64, forward_complex32, forward_complex64
      generic :: backward => backward_lent, backward_real32, backward_real64, backward_complex32, backward_complex64
      generic :: start => start_lent, start_own
      generic :: start_backward => start_backward_lent, start_backward_own
      procedure :: test, wait, exchange, input_size, output_size
      procedure :: free => free_transpose
      procedure, private :: forward_lent, forward_real32, forward_real64, forward_complex32, forward_complex64
      procedure, private :: backward_lent, backward_real32, backward_real64, backward_complex32, backward_complex64
      procedure, private :: start_lent, start_own, start_backward_lent, start_backward_own
   end type distributed_transpose

   interface new_matrix_transpose
      module procedure new_matrix, new_matrix_by_handle
   end interface new_matrix_transpose

   interface new_row_transpose
      module procedure new_row, new_row_by_handle
   end interface new_row_transpose

   interface new_column_transpose
      module procedure new_column, new_column_by_handle
   end interface new_column_transpose

contains

   !> input(rows, own columns) becomes output(columns, own rows), both dealt out by block_size and block_start.
   subroutine new_matrix(self, comm, rows, columns, exchange, error, own_arrays, mold, tuning)
      type(distributed_transpose), intent(out) :: self
      type(MPI_Comm), intent(in) :: comm
      class(*), intent(in) :: rows, columns
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: own_arrays
      class(*), intent(in), optional :: mold
      type(tuning_options), intent(in), optional :: tuning

      call make(self, comm, matrix_form, [as_long(rows), as_long(columns)], exchange, error, own_arrays, mold, tuning)
   end subroutine new_matrix

   subroutine new_matrix_by_handle(self, comm, rows, columns, exchange, error, own_arrays, mold, tuning)
      type(distributed_transpose), intent(out) :: self
      integer, intent(in) :: comm
      class(*), intent(in) :: rows, columns
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: own_arrays
      class(*), intent(in), optional :: mold
      type(tuning_options), intent(in), optional :: tuning

      call new_matrix(self, MPI_Comm(comm), rows, columns, exchange, error, own_arrays, mold, tuning)
   end subroutine new_matrix_by_handle

   !> input(inner, c, own {a,b}, outer) becomes output(inner, b, own {c,a}, outer), where `extents` are those of a, b
   !> and c. The stacked index {a,b} = b + Nb a, from 0, belongs to rank mod({a,b}, ranks).
   subroutine new_row(self, comm, inner, extents, outer, exchange, error, own_arrays, mold, tuning)
      type(distributed_transpose), intent(out) :: self
      type(MPI_Comm), intent(in) :: comm
      class(*), intent(in) :: inner, extents(3), outer
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: own_arrays
      class(*), intent(in), optional :: mold
      type(tuning_options), intent(in), optional :: tuning

      call make(self, comm, row_form, [as_long(inner), as_longs(extents), as_long(outer)], &
                exchange, error, own_arrays, mold, tuning)
   end subroutine new_row

   subroutine new_row_by_handle(self, comm, inner, extents, outer, exchange, error, own_arrays, mold, tuning)
      type(distributed_transpose), intent(out) :: self
      integer, intent(in) :: comm
      class(*), intent(in) :: inner, extents(3), outer
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: own_arrays
      class(*), intent(in), optional :: mold
      type(tuning_options), intent(in), optional :: tuning

      call new_row(self, MPI_Comm(comm), inner, extents, outer, exchange, error, own_arrays, mold, tuning)
   end subroutine new_row_by_handle

   !> input(inner, slices, own modes) becomes output(inner, modes, own slices). Modes are dealt out by block_size and
   !> block_start. Slice j, from 0, belongs to rank mod(j, ranks).
   subroutine new_column(self, comm, inner, slices, modes, exchange, error, own_arrays, mold, tuning)
      type(distributed_transpose), intent(out) :: self
      type(MPI_Comm), intent(in) :: comm
      class(*), intent(in) :: inner, slices, modes
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: own_arrays
      class(*), intent(in), optional :: mold
      type(tuning_options), intent(in), optional :: tuning

      call make(self, comm, column_form, [as_long(inner), as_long(slices), as_long(modes)], &
                exchange, error, own_arrays, mold, tuning)
   end subroutine new_column

   subroutine new_column_by_handle(self, comm, inner, slices, modes, exchange, error, own_arrays, mold, tuning)
      type(distributed_transpose), intent(out) :: self
      integer, intent(in) :: comm
      class(*), intent(in) :: inner, slices, modes
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: own_arrays
      class(*), intent(in), optional :: mold
      type(tuning_options), intent(in), optional :: tuning

      call new_column(self, MPI_Comm(comm), inner, slices, modes, exchange, error, own_arrays, mold, tuning)
   end subroutine new_column_by_handle

   subroutine make(self, comm, form, extents, exchange, error, own_arrays, mold, tuning)
      type(distributed_transpose), intent(inout) :: self
      type(MPI_Comm), intent(in) :: comm
      integer, intent(in) :: form
      integer(i8), intent(in) :: extents(:)
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: own_arrays
      class(*), intent(in), optional :: mold
      type(tuning_options), intent(in), optional :: tuning

      self%it%lends = .true.
      if (present(own_arrays)) self%it%lends = .not. own_arrays
      call self%it%make(comm, form, extents, trim(exchange), bytes_of(mold), error, tuning)
      if (allocated(error) .or. .not. self%it%lends) return
      self%input_address = self%it%transpose%input%address
      self%output_address = self%it%transpose%output%address
      if (self%it%element_bytes /= complex_bytes) return
      call c_f_pointer(self%input_address, self%input, [self%input_size()])
      call c_f_pointer(self%output_address, self%output, [self%output_size()])
   end subroutine make

   subroutine forward_lent(self, error)
      class(distributed_transpose), intent(inout) :: self
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, whole, error)
   end subroutine forward_lent

   subroutine forward_real32(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      real(real32), intent(in), contiguous, target :: input(..)
      real(real32), intent(inout), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine forward_real32

   subroutine forward_real64(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      real(real64), intent(in), contiguous, target :: input(..)
      real(real64), intent(inout), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine forward_real64

   subroutine forward_complex32(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      complex(real32), intent(in), contiguous, target :: input(..)
      complex(real32), intent(inout), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine forward_complex32

   subroutine forward_complex64(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      complex(real64), intent(in), contiguous, target :: input(..)
      complex(real64), intent(inout), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine forward_complex64

   subroutine backward_lent(self, error)
      class(distributed_transpose), intent(inout) :: self
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(backwards, whole, error)
   end subroutine backward_lent

   subroutine backward_real32(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      real(real32), intent(inout), contiguous, target :: input(..)
      real(real32), intent(in), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(backwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine backward_real32

   subroutine backward_real64(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      real(real64), intent(inout), contiguous, target :: input(..)
      real(real64), intent(in), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(backwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine backward_real64

   subroutine backward_complex32(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      complex(real32), intent(inout), contiguous, target :: input(..)
      complex(real32), intent(in), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(backwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine backward_complex32

   subroutine backward_complex64(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      complex(real64), intent(inout), contiguous, target :: input(..)
      complex(real64), intent(in), contiguous, target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(backwards, whole, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine backward_complex64

   subroutine start_lent(self, error)
      class(distributed_transpose), intent(inout) :: self
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, begun, error)
   end subroutine start_lent

   subroutine start_own(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      class(*), intent(in), target :: input(..)
      class(*), intent(inout), target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, begun, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine start_own

   subroutine start_backward_lent(self, error)
      class(distributed_transpose), intent(inout) :: self
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(backwards, begun, error)
   end subroutine start_backward_lent

   subroutine start_backward_own(self, input, output, error)
      class(distributed_transpose), intent(inout) :: self
      class(*), intent(inout), target :: input(..)
      class(*), intent(in), target :: output(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(backwards, begun, error, views_of(input, output, storage_size(input), storage_size(output)))
   end subroutine start_backward_own

   !> Moves it along without waiting. Once it is `done`, it needs no `wait`.
   subroutine test(self, done)
      class(distributed_transpose), intent(inout) :: self
      logical, intent(out) :: done

      call self%it%test(done)
   end subroutine test

   subroutine wait(self)
      class(distributed_transpose), intent(inout) :: self

      call self%it%wait()
   end subroutine wait

   !> The exchange in use: under "auto", the one that was picked.
   pure function exchange(self) result(name)
      class(distributed_transpose), intent(in) :: self
      character(:), allocatable :: name

      name = ""
      if (self%it%made) name = self%it%transpose%name
   end function exchange

   !> This rank's elements.
   pure integer(i8) function input_size(self)
      class(distributed_transpose), intent(in) :: self

      input_size = self%it%sizes(1)
   end function input_size

   pure integer(i8) function output_size(self)
      class(distributed_transpose), intent(in) :: self

      output_size = self%it%sizes(2)
   end function output_size

   subroutine free_transpose(self)
      class(distributed_transpose), intent(inout) :: self

      call self%it%free()
      nullify (self%input, self%output)
      self%input_address = c_null_ptr
      self%output_address = c_null_ptr
   end subroutine free_transpose
end module gb_public_transposes
