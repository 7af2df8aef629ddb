!> An extent dealt to parts one item at a time: item q is the q/parts-th of part mod(q, parts). All count from 0.
module gb_layouts_cyclic
   use gb_kinds, only: i8
   implicit none (type, external)
   private
   public :: lattice_points, common_divisor, modular_inverse

contains

   !> How many of first, first + step, ... lie below the extent.
   elemental integer(i8) function lattice_points(first, step, extent)
      integer(i8), intent(in) :: first, step, extent

      lattice_points = max(0_i8, (extent - first + step - 1)/step)
   end function lattice_points

   pure integer(i8) function common_divisor(a, b) result(divisor)
      integer(i8), intent(in) :: a, b
      integer(i8) :: rest, next

      divisor = a
      rest = b
      do while (rest /= 0)
         next = mod(divisor, rest)
         divisor = rest
         rest = next
      end do
   end function common_divisor

   !> The x below `modulus` for which a x leaves a remainder of 1. The two must be coprime.
   pure recursive integer(i8) function modular_inverse(a, modulus) result(inverse)
      integer(i8), intent(in) :: a, modulus
      integer(i8) :: reduced

      reduced = mod(a, modulus)
      inverse = reduced
      if (reduced > 1) inverse = modulus - modulus*modular_inverse(modulus, reduced)/reduced
   end function modular_inverse
end module gb_layouts_cyclic
