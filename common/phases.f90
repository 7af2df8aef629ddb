!> Divides a step's time between named phases. For the master thread only.
module gb_phases
   use mpi_f08, only: MPI_Wtime
   use gb_kinds, only: dp
   use gb_text, only: append, position_in, string
   implicit none (type, external)
   private
   public :: phase_timer

   type :: phase_timer
      type(string), allocatable :: names(:)
      real(dp), allocatable, private :: totals(:)
      integer, private :: current = 0
      real(dp), private :: since = 0
   contains
      procedure :: enter, leave, add, seconds, reset
   end type phase_timer

contains

   !> Ends the current phase, if any, and begins this one.
   subroutine enter(self, name)
      class(phase_timer), intent(inout) :: self
      character(*), intent(in) :: name

      call self%leave()
      call self%add(name, 0.0_dp)
      self%current = position_in(self%names, name)
   end subroutine enter

   !> A step ends with this.
   subroutine leave(self)
      class(phase_timer), intent(inout) :: self
      real(dp) :: now

      now = MPI_Wtime()
      if (self%current > 0) self%totals(self%current) = self%totals(self%current) + (now - self%since)
      self%current = 0
      self%since = now
   end subroutine leave

   !> For time that was measured elsewhere, such as the mean over threads.
   subroutine add(self, name, seconds)
      class(phase_timer), intent(inout) :: self
      character(*), intent(in) :: name
      real(dp), intent(in) :: seconds
      integer :: position

      if (.not. allocated(self%names)) allocate (self%names(0), self%totals(0))
      position = position_in(self%names, name)
      if (position > 0) then
         self%totals(position) = self%totals(position) + seconds
      else
         call append(self%names, name)
         self%totals = [self%totals, seconds]
      end if
   end subroutine add

   pure real(dp) function seconds(self, name)
      class(phase_timer), intent(in) :: self
      character(*), intent(in) :: name
      integer :: position

      seconds = 0
      position = position_in(self%names, name)
      if (position > 0) seconds = self%totals(position)
   end function seconds

   subroutine reset(self)
      class(phase_timer), intent(out) :: self

      allocate (self%names(0), self%totals(0))
   end subroutine reset
end module gb_phases
