!> What a step would send and hold.
module gb_gyro_plan
   use gb_gyro_brackets_direct, only: direct_work_elements
   use gb_gyro_brackets_fft, only: fft_work_elements
   use gb_gyro_domain, only: gyro_domain
   use gb_gyro_scheme, only: scheme_type
   use gb_kinds, only: complex_bytes, i8
   use gb_plan, only: launch_shape, plan_type
   use gb_reduction, only: planned_sum
   use gb_text, only: append
   implicit none (type, external)
   private
   public :: plan_step

contains

   !> Rank 0, whose domain the scheme has, is the fullest in every stage.
   subroutine plan_step(plan, scheme, bracket, launch)
      type(plan_type), intent(out) :: plan
      class(scheme_type), intent(in) :: scheme
      character(*), intent(in) :: bracket
      type(launch_shape), intent(in) :: launch
      integer(i8) :: work

      associate (domain => scheme%domain)
         call append(plan%axis_names, "modes")
         call append(plan%axis_names, "velocity")
         plan%axis_sizes = [domain%mode_ranks, domain%velocity_ranks]
         associate (slices => domain%nj*domain%ns)
            plan%most_busy_ranks = min(domain%nn*domain%fewest_stacked(), slices*domain%ne*domain%nk)
            plan%idle_ranks = domain%velocity_ranks > domain%fewest_stacked() .or. &
                              domain%mode_ranks > min(domain%nn, slices*(domain%ne*domain%nk/domain%velocity_ranks))
         end associate
         call plan%note_operation("column-transpose", domain%mode_ranks)
         call plan%note_operation("row-transpose", domain%velocity_ranks)
         call plan%note_operation("field-sum", domain%velocity_ranks)
         plan%work = domain%own_elements()
         work = merge(fft_work_elements(domain%ni, domain%nn), direct_work_elements(domain%ni, domain%nn), &
                      bracket == "fft")
         plan%memory_bytes = complex_bytes*(sum(scheme%lengths()) + 2*domain%field_elements() + launch%threads*work)
         if (domain%velocity_ranks > 1) call plan_field_sum(plan, domain, launch)
      end associate
      call scheme%plan(launch, plan)
   end subroutine plan_step

   !> As in sum_over, each rank's terms count as sent to the next rank of its row.
   subroutine plan_field_sum(plan, domain, launch)
      type(plan_type), intent(inout) :: plan
      type(gyro_domain), intent(in) :: domain
      type(launch_shape), intent(in) :: launch
      type(gyro_domain) :: own
      integer :: rank

      do rank = 0, launch%ranks - 1
         own = domain%at_rank(rank)
         call plan%add_payload(launch, rank, mod(rank + domain%mode_ranks, launch%ranks), &
                               complex_bytes*own%field_elements())
      end do
      call plan%add_message(planned_sum("field sum", "velocity", 2*domain%field_elements(), launch%message_limit, 1))
   end subroutine plan_field_sum
end module gb_gyro_plan
