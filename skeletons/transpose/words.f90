!> The matrix in closed form, for elements of one or two 32-bit words. As reals, all are finite. An element differs
!> from its value in the step before, and from every other within 2^30 places.
module gb_transpose_words
   use, intrinsic :: iso_fortran_env, only: int32
   use gb_audit, only: audit_type, checksum_weight
   use gb_kinds, only: dp, i8
   implicit none (type, external)
   private
   public :: word_pattern

   type :: word_pattern
      integer(i8) :: rows = 0, salt = 0
   contains
      procedure :: fill, check
   end type word_pattern

contains

   !> words(word, row, column), from the given column of the matrix on.
   subroutine fill(self, words, first_column)
      class(word_pattern), intent(in) :: self
      integer(int32), intent(out), contiguous :: words(:, 0:, 0:)
      integer(i8), intent(in) :: first_column
      integer(i8) :: i, j
      integer :: k

      !$omp parallel do private(i, k)
      do j = 0, size(words, 3, i8) - 1
         do k = 1, size(words, 1)
            do i = 0, size(words, 2, i8) - 1
               words(k, i, j) = word(self, i + self%rows*(first_column + j), k)
            end do
         end do
      end do
   end subroutine fill

   !> words(word, column, row) if `transposed`, else words(word, row, column). The last index begins at `first`.
   subroutine check(self, words, first, transposed, audit)
      class(word_pattern), intent(in) :: self
      integer(int32), intent(in), contiguous :: words(:, 0:, 0:)
      integer(i8), intent(in) :: first
      logical, intent(in) :: transposed
      type(audit_type), intent(inout) :: audit
      real(dp) :: checksum
      integer(i8) :: i, j, place, wrong
      integer :: k

      wrong = 0
      checksum = 0
      !$omp parallel do private(i, k, place) reduction(+:wrong, checksum)
      do j = 0, size(words, 3, i8) - 1
         do i = 0, size(words, 2, i8) - 1
            place = merge(first + j + self%rows*i, i + self%rows*(first + j), transposed)
            do k = 1, size(words, 1)
               if (words(k, i, j) /= word(self, place, k)) wrong = wrong + 1
            end do
            checksum = checksum + checksum_weight(place)*words(1, i, j)
         end do
      end do
      audit%checksum = audit%checksum + checksum
      call audit%require_within("the count of wrong words in the result", real(wrong, dp), 0.0_dp)
   end subroutine check

   pure integer(int32) function word(pattern, place, k)
      type(word_pattern), intent(in) :: pattern
      integer(i8), intent(in) :: place
      integer, intent(in) :: k

      word = int(ibits((2*k - 1)*(place + pattern%salt), 0, 30), int32)
   end function word
end module gb_transpose_words
