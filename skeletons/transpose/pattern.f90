!> The matrix, in closed form: element (row, column) is row + i column, plus an offset that changes with each step.
!> Every value is exact and unique, so a misplaced or stale element cannot pass.
module gb_transpose_pattern
   use gb_audit, only: audit_type, checksum_weight, deviation
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8
   implicit none (type, external)
   private
   public :: matrix_pattern, step_offset

   type :: matrix_pattern
      integer(i8) :: rows = 0
      real(dp) :: offset = 0
   contains
      procedure :: fill, check
   end type matrix_pattern

contains

   !> In [1, 2), with 20 bits, which leaves 32 for an index. Neighbouring steps never share one.
   pure real(dp) function step_offset(step, seed)
      integer, intent(in) :: step
      integer(i8), intent(in) :: seed

      step_offset = 1 + real(modulo(hash(seed, 0_i8) + 648055_i8*step, 2_i8**20), dp)/2**20
   end function step_offset

   !> values(rows, columns), from the given corner of the matrix.
   subroutine fill(self, values, first_row, first_column)
      class(matrix_pattern), intent(in) :: self
      complex(dp), intent(out), contiguous :: values(0:, 0:)
      integer(i8), intent(in) :: first_row, first_column
      integer(i8) :: i, j

      !$omp parallel do private(i)
      do j = 0, size(values, 2, i8) - 1
         do i = 0, size(values, 1, i8) - 1
            values(i, j) = element(self, first_row + i, first_column + j)
         end do
      end do
   end subroutine fill

   !> values(columns, rows) if `transposed`, else values(rows, columns).
   subroutine check(self, values, first_row, first_column, transposed, audit)
      class(matrix_pattern), intent(in) :: self
      complex(dp), intent(in), contiguous :: values(0:, 0:)
      integer(i8), intent(in) :: first_row, first_column
      logical, intent(in) :: transposed
      type(audit_type), intent(inout) :: audit
      real(dp) :: worst, checksum, line_sum
      integer(i8) :: i, j, row, column

      worst = 0
      checksum = 0
      !$omp parallel do private(i, row, column, line_sum) reduction(max:worst) reduction(+:checksum)
      do j = 0, size(values, 2, i8) - 1
         line_sum = 0
         do i = 0, size(values, 1, i8) - 1
            row = first_row + merge(j, i, transposed)
            column = first_column + merge(i, j, transposed)
            worst = max(worst, deviation(values(i, j), element(self, row, column)))
            line_sum = line_sum + checksum_weight(row + self%rows*column)*(values(i, j)%re + 2*values(i, j)%im)
         end do
         checksum = checksum + line_sum
      end do
      audit%checksum = audit%checksum + checksum
      call audit%require_within("an element of the result", worst, 0.0_dp)
   end subroutine check

   pure complex(dp) function element(pattern, row, column)
      type(matrix_pattern), intent(in) :: pattern
      integer(i8), intent(in) :: row, column

      element = cmplx(real(row, dp) + pattern%offset, real(column, dp) + pattern%offset, dp)
   end function element
end module gb_transpose_pattern
