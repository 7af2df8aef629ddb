!> The flux-tube solver under the common measuring loop. Only the time steps are timed, not the samples between them.
module gb_fluxtube_benchmark
   use gb_audit, only: audit_type
   use gb_benchmark, only: benchmark
   use gb_errors, only: error_type
   use gb_files, only: same_file
   use gb_fluxtube_bare_ffts, only: bare_ffts_type, new_bare_ffts
   use gb_fluxtube_checkpoint, only: checksum
   use gb_fluxtube_fields, only: has_zonal_term
   use gb_fluxtube_history, only: electron_flux_column, energy_column, frequency_column, growth_column, &
                                  ion_flux_column, potential_column
   use gb_fluxtube_invariants, only: check_bracket, check_field_equations
   use gb_fluxtube_kernels, only: no_terms
   use gb_fluxtube_pace, only: slopes_shared
   use gb_fluxtube_settings, only: read_settings
   use gb_fluxtube_simulation, only: simulation_type
   use gb_json, only: json_object
   use gb_kinds, only: complex_bytes, dp, i8, real_bytes
   use gb_options, only: option_set
   use gb_plan, only: plan_type
   use gb_reduction, only: planned_sum
   use gb_step_domain, only: domain_type, new_domain
   use gb_step_gill, only: stages
   use gb_step_options, only: add_step_report, list_step_variants
   use gb_step_plan, only: plan_step
   use gb_step_problem, only: axis_xy, axis_z
   use gb_text, only: append, str
   implicit none (type, external)
   private
   public :: fluxtube_benchmark

   !> For a run that --time ends.
   integer, parameter :: most_steps = 10**7
   !> The balance has a truncation error. Beyond this, the grid does not resolve the run.
   real(dp), parameter :: most_imbalance = 0.1_dp

   type, extends(benchmark) :: fluxtube_benchmark
      type(simulation_type) :: run
      type(bare_ffts_type) :: bare_ffts
      !> Whether it is left to the run to decide when its rates are steady.
      logical :: open_ended = .false.
   contains
      procedure, nopass :: variants => list_step_variants
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
   end type fluxtube_benchmark

contains

   subroutine configure(self, options)
      class(fluxtube_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options

      call read_settings(self%run%settings, options, self%launch%ranks)
      self%open_ended = self%run%settings%tolerance > 0 .and. .not. any([options%given("time"), options%given("steps")])
      if (same_file(self%run%settings%checkpoint, self%run%settings%restart)) then
         if (self%variants_asked > 1) then
            call options%reject("variant", "with one file for --restart and --checkpoint, each variant would " &
                                //"continue the one before", "polled")
         else if (options%cases > 1) then
            call options%reject("checkpoint", "is also the --restart file, so each choice of a list would continue " &
                                //"the one before", "another.checkpoint")
         end if
      end if
      if (.not. self%computes) then
         call options%reject("only", "only gyrobench-gkv can send its messages without computing", "compute")
      else if (self%run%settings%end_time >= 0 .and. .not. self%communicates) then
         call options%reject("steps", "--only does not advance in time, so it needs a count and no --time", "10")
      else if (self%run%settings%end_time >= 0 .and. .not. options%given("steps")) then
         self%steps = most_steps
         call options%parameters%set_null("steps")
      end if
   end subroutine configure

   subroutine describe(self, variant, plan)
      class(fluxtube_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan
      type(domain_type) :: first

      associate (problem => self%run%settings%problem, tube => self%run%settings%tube)
         call plan_step(plan, problem, variant, self%launch, computes=.true.)
         first = new_domain(problem, 0)
         plan%memory_bytes = plan%memory_bytes + real_bytes*first%nk*first%nz &
                             *(1 + problem%fields + first%slabs + merge(first%slabs + first%ns, 0, problem%mu_halo))
         if (has_zonal_term(tube) .and. problem%procs(axis_z) > 1) call plan_zonal_average(self, plan)
         if (problem%nonlinear .and. self%launch%ranks > 1) call plan_time_step(self, plan)
      end associate
   end subroutine describe

   subroutine plan_zonal_average(self, plan)
      type(fluxtube_benchmark), intent(in) :: self
      type(plan_type), intent(inout) :: plan
      type(domain_type) :: domain
      integer :: rank

      associate (problem => self%run%settings%problem, reals => 2*self%run%settings%problem%modes(1))
         call plan%add_message(planned_sum("zonal-average", "z", reals, self%launch%message_limit, sums=stages))
         do rank = 0, self%launch%ranks - 1, problem%procs(axis_xy)
            domain = new_domain(problem, rank)
            call plan%add_payload(self%launch, rank, domain%neighbour(axis_z, 1), stages*problem%modes(1)*complex_bytes)
         end do
      end associate
   end subroutine plan_zonal_average

   subroutine plan_time_step(self, plan)
      type(fluxtube_benchmark), intent(in) :: self
      type(plan_type), intent(inout) :: plan
      integer :: rank

      ! It is never split.
      call plan%add_message(planned_sum("time-step", "xy,z,v,mu,s", int(slopes_shared, i8), huge(0_i8), sums=1))
      do rank = 0, self%launch%ranks - 1
         call plan%add_payload(self%launch, rank, mod(rank + 1, self%launch%ranks), slopes_shared*real_bytes)
      end do
   end subroutine plan_time_step

   subroutine set_up(self, variant, error)
      class(fluxtube_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      ! A trial must not advance the checkpoint that the run itself will start from.
      if (self%on_trial) self%run%settings%checkpoint = ""
      call self%run%set_up(variant, self%world, self%launch%threads, self%seed, self%communicates, error)
      if (self%on_trial) call self%run%stepper%require_own_cores(error)
      call self%run%stepper%add_conditions(self%conditions)
      ! The first sample has opened the connections.
      self%measured%opens_launch = .false.
   end subroutine set_up

   subroutine prepare(self, step)
      class(fluxtube_benchmark), intent(inout) :: self
      integer, intent(in) :: step

      if (self%limit /= "" .or. .not. self%communicates) return
      if (step > 1 - self%warmup) call self%run%observe()
      call self%run%stepper%poison_buffers()
   end subroutine prepare

   subroutine step(self)
      class(fluxtube_benchmark), intent(inout) :: self

      if (self%limit == "bare_ffts") then
         call self%bare_ffts%run()
      else
         call self%run%advance(self%phases)
         self%finished = self%run%is_over()
      end if
   end subroutine step

   subroutine check(self, audit)
      class(fluxtube_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit
      type(json_object) :: invariants
      real(dp) :: sums(2)

      associate (run => self%run, state => self%run%stepper%state, history => self%run%progress%history)
         call add_step_report(self%results, run%stepper%report())
         call run%conclude()
         call add_findings(self%results, run, self%open_ended)
         sums = checksum(run%kernels%tables, state%h%values)
         audit%checksum = sums(1)

         call audit%require(run%budget%free_energy() < huge(1.0_dp), "the solution is not finite at step " &
                            //str(run%progress%steps)//": a message was lost, or it needs a smaller --courant")
         call check_field_equations(run%budget, audit, invariants)
         if (run%settings%problem%nonlinear) then
            call run%evaluate(no_terms)
            call check_bracket(run%kernels, state, self%world, audit, invariants)
            call new_bare_ffts(self%bare_ffts, run%settings%problem, state%domain, self%launch%threads)
            if (.not. self%world%any(.not. self%bare_ffts%is_ready())) call append(self%limits, "bare_ffts")
         end if
         call self%results%set("invariants", invariants)
         call audit%require(abs(history%imbalance()) <= most_imbalance, "the free-energy balance is off by " &
                            //str(history%imbalance())//"; try a finer grid in z and v, or a smaller --courant " &
                            //"or --sample-every")
         if (allocated(run%lost_file)) call move_alloc(run%lost_file, audit%lost_file)
      end associate
   end subroutine check

   subroutine add_findings(results, run, open_ended)
      type(json_object), intent(inout) :: results
      type(simulation_type), intent(in) :: run
      logical, intent(in) :: open_ended
      real(dp) :: level, frequency

      associate (history => run%progress%history)
         select case (run%settings%case)
         case ("linear")
            ! With no mode that dominates, as below the threshold, the latest rates only show a beat.
            if (open_ended .and. .not. run%has_converged()) then
               call results%set_null("growth_rate")
               call results%set_null("frequency")
            else
               call results%set("growth_rate", history%latest(growth_column))
               call results%set("frequency", history%latest(frequency_column))
            end if
            call results%set("converged", run%has_converged())
         case ("zonal")
            level = history%late_mean(potential_column)
            frequency = history%oscillation(potential_column, level)
            call results%set("residual", level/history%table(potential_column, 1))
            call results%set_null("frequency")
            if (frequency > 0) call results%set("frequency", frequency)
         case default
            call results%set("ion_heat_flux", history%late_mean(ion_flux_column))
            if (run%settings%tube%ns > 1) then
               call results%set("electron_heat_flux", history%late_mean(electron_flux_column))
            end if
            call results%set("kx_step", run%settings%tube%kx_step)
         end select
         call results%set("time", run%progress%time)
         call results%set("time_steps", run%progress%steps)
         call results%set("dt", run%dt)
         call results%set("free_energy", history%latest(energy_column))
         call results%set("imbalance", history%imbalance())
      end associate
   end subroutine add_findings

   subroutine tear_down(self)
      class(fluxtube_benchmark), intent(inout) :: self

      call self%bare_ffts%free()
      call self%run%free()
   end subroutine tear_down
end module gb_fluxtube_benchmark
