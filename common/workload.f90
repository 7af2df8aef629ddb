!> Something that can be timed, and the one way in which a step is timed.
module gb_workload
   use mpi_f08, only: MPI_Pcontrol, MPI_Wtime
   use gb_errors, only: error_type
   use gb_group, only: rank_group
   use gb_kinds, only: dp
   implicit none (type, external)
   private
   public :: workload, time_step, median

   !> Every step is collective. An object is set up once: another variant gets a fresh copy.
   type, abstract :: workload
   contains
      procedure(set_up_variant), deferred :: set_up
      !> Untimed. Changes the input and poisons outputs and ghosts, unless the work advances in time.
      procedure(prepare_step), deferred :: prepare
      procedure(act), deferred :: step
      !> Also called after a failed set_up.
      procedure(act), deferred :: tear_down
   end type workload

   abstract interface
      subroutine set_up_variant(self, variant, error)
         import :: error_type, workload
         implicit none (type, external)
         class(workload), intent(inout) :: self
         character(*), intent(in) :: variant
         type(error_type), allocatable, intent(out) :: error
      end subroutine set_up_variant

      !> Timed steps count from 1; warm-up steps end at 0.
      subroutine prepare_step(self, step)
         import :: workload
         implicit none (type, external)
         class(workload), intent(inout) :: self
         integer, intent(in) :: step
      end subroutine prepare_step

      subroutine act(self)
         import :: workload
         implicit none (type, external)
         class(workload), intent(inout) :: self
      end subroutine act
   end interface

contains

   !> The slowest rank's seconds for one step, which the caller has prepared.
   !> With `marked`, MPI_Pcontrol brackets the step, so that a profiler can leave out everything else.
   real(dp) function time_step(work, group, marked) result(seconds)
      class(workload), intent(inout) :: work
      type(rank_group), intent(in) :: group
      logical, intent(in) :: marked
      real(dp) :: started

      call group%barrier()
      if (marked) call MPI_Pcontrol(1)
      started = MPI_Wtime()
      call work%step()
      seconds = MPI_Wtime() - started
      if (marked) call MPI_Pcontrol(0)
      seconds = group%largest(seconds)
   end function time_step

   pure real(dp) function median(values)
      real(dp), intent(in) :: values(:)

      median = (kth_smallest(values, (size(values) + 1)/2) + kth_smallest(values, size(values)/2 + 1))/2
   end function median

   pure recursive real(dp) function kth_smallest(values, k) result(found)
      real(dp), intent(in) :: values(:)
      integer, intent(in) :: k
      integer :: not_above

      found = values((size(values) + 1)/2)
      not_above = size(values) - count(values > found)
      if (k <= count(values < found)) then
         found = kth_smallest(pack(values, values < found), k)
      else if (k > not_above) then
         found = kth_smallest(pack(values, values > found), k - not_above)
      end if
   end function kth_smallest
end module gb_workload
