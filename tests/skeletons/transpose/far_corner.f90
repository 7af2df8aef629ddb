!> The checker, on corners of a matrix far too large to hold, where single precision or 32 bits would blur indices.
program far_corner
   use gb_audit, only: audit_type
   use gb_kinds, only: dp, i8
   use gb_poison, only: poison
   use gb_test_checks, only: expect
   use gb_transpose_pattern, only: matrix_pattern, step_offset
   implicit none (type, external)
   integer(i8), parameter :: corners(*) = [2_i8**24 + 1, 2_i8**31 - 5]
   type(matrix_pattern) :: pattern, stale
   type(audit_type) :: here, wrapped
   complex(dp) :: part(4, 3), right(3, 4), changed(3, 4)
   integer :: i

   pattern = matrix_pattern(2_i8**31 - 1, step_offset(2, 1_i8))
   stale = matrix_pattern(2_i8**31 - 1, step_offset(1, 1_i8))
   do i = 1, size(corners)
      call pattern%fill(part, corners(i), corners(i))
      right = transpose(part)
      call expect(passes(right), "the transpose to pass")
      changed = right
      changed(3, 4)%re = nearest(changed(3, 4)%re, 1.0_dp)
      call expect(.not. passes(changed), "a flipped last bit to fail")
      changed(3, 4) = poison()
      call expect(.not. passes(changed), "a NaN to fail")
      call expect(.not. passes(right(:, [1, 2, 4, 3])), "swapped rows to fail")
      call expect(.not. passes(right([1, 3, 2], :)), "swapped columns to fail")
      call stale%fill(part, corners(i), corners(i))
      call expect(.not. passes(transpose(part)), "the last step's answer to fail")
   end do

   pattern%rows = 2_i8**30
   call pattern%check(right, 0_i8, 0_i8, .true., here)
   call pattern%check(right, 0_i8, 4_i8, .true., wrapped)
   call expect(abs(here%checksum - wrapped%checksum) > 1, "indices 2**32 apart to weigh differently")

contains

   logical function passes(values)
      complex(dp), intent(in) :: values(:, :)
      type(audit_type) :: audit

      call pattern%check(values, corners(i), corners(i), .true., audit)
      passes = audit%checked .and. .not. allocated(audit%wrong)
   end function passes
end program far_corner
