!> An error is an allocatable object, allocated on failure. Libraries return it; only programs stop.
module gb_errors
   implicit none (type, external)
   private
   public :: error_type, fail, decline

   type :: error_type
      character(:), allocatable :: message
      !> The request is sound, but this build or machine cannot serve it.
      logical :: unavailable = .false.
   end type error_type

contains

   !> The request itself is wrong.
   pure subroutine fail(error, message)
      type(error_type), allocatable, intent(out) :: error
      character(*), intent(in) :: message

      allocate (error)
      error%message = message
   end subroutine fail

   !> The request would work elsewhere: with more memory, another library, another thread level.
   pure subroutine decline(error, message)
      type(error_type), allocatable, intent(out) :: error
      character(*), intent(in) :: message

      call fail(error, message)
      error%unavailable = .true.
   end subroutine decline
end module gb_errors
