!> Three phases of the step, measured as steps and limits are: the median over steps of the slowest rank's time.
!> The record's phases are means, which one disturbed step can move.
module gb_gyro_stage_times
   use gb_group, only: rank_group
   use gb_json, only: json_object
   use gb_kinds, only: dp
   use gb_phases, only: phase_timer
   use gb_workload, only: median
   implicit none (type, external)
   private
   public :: stage_times

   character(*), parameter :: phase_names(*) = [character(16) :: "row transpose", "column transpose", "bracket"]
   character(*), parameter :: keys(*) = [character(22) :: "row_in_step_seconds", "column_in_step_seconds", &
                                         "bracket_seconds"]
   !> Only this many of the last steps count.
   integer, parameter :: most_steps = 1000

   type :: stage_times
      real(dp), private :: samples(most_steps, size(keys)) = 0, so_far(size(keys)) = 0
      integer, private :: steps = 0
   contains
      procedure :: note, report
   end type stage_times

contains

   !> After each step. Timed steps count from 1, where the timer starts again from zero.
   pure subroutine note(self, phases, step)
      class(stage_times), intent(inout) :: self
      type(phase_timer), intent(in) :: phases
      integer, intent(in) :: step
      real(dp) :: totals(size(keys))
      integer :: i

      if (step < 1) return
      totals = [(phases%seconds(trim(phase_names(i))), i=1, size(keys))]
      self%samples(mod(step - 1, most_steps) + 1, :) = totals - self%so_far
      self%so_far = totals
      self%steps = min(step, most_steps)
   end subroutine note

   !> Collective.
   subroutine report(self, group, results)
      class(stage_times), intent(in) :: self
      type(rank_group), intent(in) :: group
      type(json_object), intent(inout) :: results
      real(dp) :: slowest(self%steps)
      integer :: i, step

      do i = 1, size(keys)
         do step = 1, self%steps
            slowest(step) = group%largest(self%samples(step, i))
         end do
         call results%set(trim(keys(i)), median(slowest))
      end do
   end subroutine report
end module gb_gyro_stage_times
