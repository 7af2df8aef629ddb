!> What the Fortran test programs share. A failed expectation ends the launch with a message.
module gb_test_checks
   use gb_hash, only: hash
   use gb_kinds, only: i8
   implicit none (type, external)
   private
   public :: expect, dice, argument

   !> Seeded random whole numbers, alike on every rank.
   type :: dice
      integer(i8) :: seed = 1, thrown = 0
   contains
      procedure :: throw
   end type dice

contains

   subroutine expect(condition, what)
      logical, intent(in) :: condition
      character(*), intent(in) :: what

      if (.not. condition) error stop "expected "//what
   end subroutine expect

   integer(i8) function throw(self, least, most)
      class(dice), intent(inout) :: self
      integer, intent(in) :: least, most

      self%thrown = self%thrown + 1
      throw = least + mod(hash(self%thrown, self%seed), int(most, i8) - least + 1)
   end function throw

   function argument(position) result(text)
      integer, intent(in) :: position
      character(:), allocatable :: text
      integer :: length

      call get_command_argument(position, length=length)
      allocate (character(length) :: text)
      call get_command_argument(position, text)
   end function argument
end module gb_test_checks
