!> What a rank found when it checked its part of the answer. The measuring loop combines the ranks' audits.
module gb_audit
   use gb_errors, only: error_type, fail
   use gb_group, only: rank_group
   use gb_hash, only: hash, uniform
   use gb_kinds, only: dp, i8
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: audit_type, deviation, checksum_weight, step_salt

   type :: audit_type
      !> This rank's share of the sum of the answer's values, each times checksum_weight of its global index.
      real(dp) :: checksum = 0
      !> The largest deviation seen.
      real(dp) :: error_norm = 0
      !> A run that was never checked is not verified.
      logical :: checked = .false.
      type(error_type), allocatable :: wrong
      !> The first file that could not be written. It fails the launch, but says nothing against the answer.
      type(error_type), allocatable :: lost_file
   contains
      procedure :: require, require_within, combine
   end type audit_type

   !> The distance between two values, or huge() if it is not finite, so that max() cannot drop a NaN.
   interface deviation
      module procedure real_deviation, complex_deviation
   end interface deviation

contains

   pure subroutine require(self, condition, otherwise)
      class(audit_type), intent(inout) :: self
      logical, intent(in) :: condition
      character(*), intent(in) :: otherwise

      self%checked = .true.
      if (.not. condition .and. .not. allocated(self%wrong)) call fail(self%wrong, otherwise)
   end subroutine require

   pure subroutine require_within(self, what, found, tolerance)
      class(audit_type), intent(inout) :: self
      character(*), intent(in) :: what
      real(dp), intent(in) :: found, tolerance

      self%error_norm = max(self%error_norm, deviation(found, 0.0_dp))
      if (abs(found) < huge(found)) then
         call self%require(abs(found) <= tolerance, &
                           what//" is off by "//str(found)//"; the tolerance is "//str(tolerance))
      else
         call self%require(.false., what//" is not finite")
      end if
   end subroutine require_within

   !> Collective.
   subroutine combine(self, group)
      class(audit_type), intent(inout) :: self
      type(rank_group), intent(in) :: group

      if (allocated(self%wrong)) self%wrong%message = "on rank "//str(group%rank)//", "//self%wrong%message
      call group%agree(self%wrong)
      call group%agree(self%lost_file)
      self%checksum = group%total(self%checksum)
      self%error_norm = group%largest(self%error_norm)
      self%checked = group%any(self%checked)
   end subroutine combine

   elemental real(dp) function real_deviation(found, expected) result(distance)
      real(dp), intent(in) :: found, expected

      distance = abs(found - expected)
      if (.not. distance <= huge(distance)) distance = huge(distance)
   end function real_deviation

   elemental real(dp) function complex_deviation(found, expected) result(distance)
      complex(dp), intent(in) :: found, expected

      distance = max(real_deviation(found%re, expected%re), real_deviation(found%im, expected%im))
   end function complex_deviation

   !> In [0.5, 1.5): never zero, so that every element counts.
   elemental real(dp) function checksum_weight(global_index)
      integer(i8), intent(in) :: global_index

      checksum_weight = 0.5_dp + uniform(global_index, 0_i8)
   end function checksum_weight

   !> Chooses a step's input, so that no step can pass with the answer of another.
   elemental integer(i8) function step_salt(step, seed)
      integer, intent(in) :: step
      integer(i8), intent(in) :: seed

      step_salt = hash(int(step, i8), seed)
   end function step_salt
end module gb_audit
