!> A Fourier filter on a real field(nchi, own phi, ns), whose toroidal angle is dealt out in blocks.
module gb_filter
   use gb_errors, only: error_type
   use gb_filter_lines, only: line_transforms
   use gb_filter_response, only: mode_response
   use gb_group, only: rank_group
   use gb_kinds, only: dp, i8
   use gb_phases, only: phase_timer
   use gb_plan, only: launch_shape, plan_type
   implicit none (type, external)
   private
   public :: fourier_filter

   type, abstract :: fourier_filter
      class(mode_response), allocatable :: response
      !> The ranks along the toroidal angle.
      integer :: ranks = 1
      type(rank_group) :: group
      type(line_transforms) :: lines
      !> Either half can be left out, to time the other.
      logical :: computes = .true., communicates = .true.
   contains
      procedure(add_to_plan), deferred :: describe
      !> The poloidal modes that one transpose deals out to the ranks; the most, where batches differ.
      procedure(count_rows), deferred :: most_rows
      procedure(make_transposes), deferred :: set_up
      procedure(filter_field), deferred :: apply
      procedure(release), deferred :: free
   end type fourier_filter

   abstract interface
      !> Adds the transposes and their memory, for one filtering a step along `axis` of the plan's process grid.
      subroutine add_to_plan(self, plan, exchange, launch, axis)
         import :: fourier_filter, launch_shape, plan_type
         implicit none (type, external)
         class(fourier_filter), intent(in) :: self
         type(plan_type), intent(inout) :: plan
         character(*), intent(in) :: exchange
         type(launch_shape), intent(in) :: launch
         integer, intent(in) :: axis
      end subroutine add_to_plan

      integer(i8) function count_rows(self)
         import :: fourier_filter, i8
         implicit none (type, external)
         class(fourier_filter), intent(in) :: self
      end function count_rows

      subroutine make_transposes(self, exchange, error)
         import :: error_type, fourier_filter
         implicit none (type, external)
         class(fourier_filter), intent(inout) :: self
         character(*), intent(in) :: exchange
         type(error_type), allocatable, intent(out) :: error
      end subroutine make_transposes

      !> Collective. `filtered` may not be `field`.
      subroutine filter_field(self, field, filtered, phases)
         import :: dp, fourier_filter, phase_timer
         implicit none (type, external)
         class(fourier_filter), intent(inout), asynchronous :: self
         real(dp), intent(inout), contiguous :: field(:, :, 0:), filtered(:, :, 0:)
         type(phase_timer), intent(inout) :: phases
      end subroutine filter_field

      subroutine release(self)
         import :: fourier_filter
         implicit none (type, external)
         class(fourier_filter), intent(inout) :: self
      end subroutine release
   end interface
end module gb_filter
