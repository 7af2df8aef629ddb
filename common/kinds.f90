!> Kinds, and the sizes that go with them.
module gb_kinds
   use, intrinsic :: iso_fortran_env, only: int64, real64
   implicit none (type, external)
   private

   integer, parameter, public :: dp = real64
   integer, parameter, public :: i8 = int64

   integer(i8), parameter, public :: real_bytes = 8, complex_bytes = 16
   integer(i8), parameter, public :: kib = 1024, mib = 1024*kib, gib = 1024*mib
   real(dp), parameter, public :: pi = acos(-1.0_dp)
end module gb_kinds
