!> The conservative Poisson bracket of two real fields, each given by its modes 0 to M on periodic radii:
!>
!>     {f,g} = [ P(f Dg - g Df) + D(g Pf - f Pg) + (Pf Dg - Df Pg) ] / 3
!>
!> P multiplies mode n by -i n, D is a centred difference at unit spacing, and products are truncated at mode M.
module gb_gyro_bracket
   use gb_kinds, only: dp, i8
!$ use omp_lib, only: omp_get_thread_num
   implicit none (type, external)
   private
   public :: bracket_type

   type, abstract :: bracket_type
      integer(i8) :: ni = 1, nn = 1
   contains
      procedure, non_overridable :: apply
      procedure(bracket_of_slice), deferred :: evaluate
      procedure(release), deferred :: free
   end type bracket_type

   abstract interface
      !> Replaces f by {f,g}, in the work space of this thread, counted from 1.
      subroutine bracket_of_slice(self, f, g, thread)
         import :: bracket_type, dp
         implicit none (type, external)
         class(bracket_type), intent(in) :: self
         complex(dp), intent(inout) :: f(self%ni, 0:self%nn - 1)
         complex(dp), intent(in) :: g(self%ni, 0:self%nn - 1)
         integer, intent(in) :: thread
      end subroutine bracket_of_slice

      subroutine release(self)
         import :: bracket_type
         implicit none (type, external)
         class(bracket_type), intent(inout) :: self
      end subroutine release
   end interface

contains

   !> Replaces f by {f,g} in `slices` slices after the first `skipped`, on all threads.
   subroutine apply(self, f, g, skipped, slices)
      class(bracket_type), intent(in) :: self
      integer(i8), intent(in) :: skipped, slices
      complex(dp), intent(inout) :: f(self%ni*self%nn, skipped + slices)
      complex(dp), intent(in) :: g(self%ni*self%nn, skipped + slices)
      integer(i8) :: slice
      integer :: thread

      thread = 1
      !$omp parallel do firstprivate(thread)
      do slice = skipped + 1, skipped + slices
!$       thread = omp_get_thread_num() + 1
         call self%evaluate(f(:, slice), g(:, slice), thread)
      end do
   end subroutine apply
end module gb_gyro_bracket
