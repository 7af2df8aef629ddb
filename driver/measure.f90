!> The one measuring loop: set-up, warm-up, timed steps, check and limits, for one variant.
module gb_measure
   use mpi_f08, only: MPI_Wtime
   use gb_audit, only: audit_type
   use gb_benchmark, only: benchmark, role_tuner, role_variant, timing, variant_entry
   use gb_errors, only: error_type
   use gb_group, only: rank_group, traffic_count
   use gb_json, only: json_object
   use gb_kinds, only: dp, i8
   use gb_phases, only: phase_timer
   use gb_plan, only: plan_type
   use gb_process, only: held_memory
   use gb_session, only: session_type
   use gb_site, only: site_type
   use gb_text, only: append, position_in, string
   use gb_tuner, only: pick_fastest
   use gb_workload, only: time_step
   implicit none (type, external)
   private
   public :: measurement, measure, list_contenders

   !> Alike on all ranks.
   type :: measurement
      !> If allocated, the variant did not run and the rest is empty.
      type(error_type), allocatable :: error
      type(timing) :: seconds
      type(audit_type) :: audit
      type(json_object) :: phases, results
      type(string), allocatable :: conditions(:)
      !> Per step, summed over ranks.
      type(traffic_count) :: traffic
      !> Means over ranks.
      integer(i8) :: program_bytes = 0, mpi_bytes = 0
      !> From the plan.
      integer(i8) :: work = 0, bytes_direct = 0
      !> All of the variant's turn but its timed steps, by this rank's clock.
      real(dp) :: untimed_seconds = 0
      !> What a tuner chose.
      character(:), allocatable :: chosen
   end type measurement

contains

   !> Collective. `model` is configured but not set up.
   subroutine measure(outcome, model, variant, session, site, opens_launch)
      type(measurement), intent(out) :: outcome
      class(benchmark), intent(in) :: model
      type(variant_entry), intent(in) :: variant
      type(session_type), intent(in) :: session
      type(site_type), intent(in) :: site
      logical, intent(in) :: opens_launch
      class(benchmark), allocatable :: bench
      character(:), allocatable :: name
      type(plan_type) :: plan
      integer(i8) :: bytes_before, bytes_set_up
      real(dp) :: turn_began, started
      integer :: i

      turn_began = MPI_Wtime()
      allocate (outcome%conditions, source=site%conditions)
      allocate (bench, source=model)
      bench%world = session%world
      call bench%phases%reset()
      allocate (bench%conditions(0), bench%limits(0))

      associate (world => session%world)
         started = MPI_Wtime()
         name = variant%name
         bench%on_trial = variant%role == role_tuner
         if (bench%on_trial) call tune(bench, site, name, outcome%error)
         bench%on_trial = .false.
         if (allocated(outcome%error)) return
         bench%measured%planning = MPI_Wtime() - started
         call bench%plan(name, plan)
         call site%check_memory(plan, world, outcome%error)
         if (allocated(outcome%error)) return

         bench%measured%opens_launch = opens_launch .and. variant%role /= role_tuner
         bytes_before = held_memory()
         call world%barrier()
         started = MPI_Wtime()
         call bench%set_up(name, outcome%error)
         call world%agree(outcome%error)
         if (allocated(outcome%error)) then
            call bench%tear_down()
            return
         end if
         bench%measured%planning = world%largest(bench%measured%planning + (MPI_Wtime() - started))
         bench%measured%mpi_init = session%init_seconds

         ! Once its arrays are filled the program is at full size. What the steps add is MPI's.
         call bench%prepare(1 - bench%warmup)
         call world%barrier()
         bytes_set_up = held_memory()
         call run_steps(bench, outcome%traffic)
         outcome%program_bytes = world%total(bytes_set_up - bytes_before)/world%size
         outcome%mpi_bytes = world%total(session%init_bytes + held_memory() - bytes_set_up)/world%size
         outcome%seconds = bench%measured
         call summarise_phases(outcome%phases, bench%phases, size(bench%measured%steps), world, site%host)

         if (bench%computes .and. bench%communicates) then
            call bench%check(outcome%audit)
            call outcome%audit%combine(world)
            call time_limits(bench)
         else
            call append(outcome%conditions, "partial-step")
         end if
      end associate

      call add_planned_conditions(outcome%conditions, plan)
      do i = 1, size(bench%conditions)
         if (position_in(outcome%conditions, bench%conditions(i)%text) > 0) cycle
         call append(outcome%conditions, bench%conditions(i)%text)
      end do
      if (site%fits_in_cache(plan, session%world)) call append(outcome%conditions, "fits-in-cache")
      outcome%work = plan%work
      outcome%bytes_direct = plan%bytes_sent - plan%bytes_detoured
      outcome%results = bench%results
      if (variant%role == role_tuner) outcome%chosen = name
      call bench%tear_down()
      outcome%untimed_seconds = max(0.0_dp, MPI_Wtime() - turn_began - sum(outcome%seconds%steps))
   end subroutine measure

   subroutine add_planned_conditions(conditions, plan)
      type(string), allocatable, intent(inout) :: conditions(:)
      type(plan_type), intent(in) :: plan
      integer :: i

      if (plan%idle_ranks) call append(conditions, "idle-ranks")
      if (.not. allocated(plan%lacks)) return
      do i = 1, size(plan%lacks)
         call append(conditions, "no-"//plan%lacks(i)%text)
      end do
   end subroutine add_planned_conditions

   !> The first step is already prepared.
   subroutine run_steps(bench, traffic)
      class(benchmark), intent(inout) :: bench
      type(traffic_count), intent(out) :: traffic
      type(rank_group) :: world
      type(traffic_count) :: before
      real(dp), allocatable :: samples(:)
      real(dp) :: seconds
      integer :: step, done

      world = bench%world
      allocate (samples(bench%steps))
      done = 0
      do step = 1 - bench%warmup, bench%steps
         if (step > 1 - bench%warmup) call bench%prepare(step)
         if (step == 1) call bench%phases%reset()
         if (step == 1) world%traffic%routes = ""
         before = world%traffic
         seconds = time_step(bench, world, marked=step >= 1)
         if (step == 1 - bench%warmup) bench%measured%first_step = seconds
         if (step < 1) cycle
         ! Step by step, since `prepare` may send too.
         traffic%sent = traffic%sent + (world%traffic%sent - before%sent)
         traffic%off_node = traffic%off_node + (world%traffic%off_node - before%off_node)
         done = step
         samples(done) = seconds
         if (bench%finished) exit
      end do
      bench%measured%steps = samples(:done)
      traffic%routes = world%traffic%routes
      traffic%sent = world%total(traffic%sent)/done
      traffic%off_node = world%total(traffic%off_node)/done
   end subroutine run_steps

   subroutine time_limits(bench)
      class(benchmark), intent(inout) :: bench
      type(json_object) :: limits
      character(:), allocatable :: name
      integer :: i

      do i = 1, size(bench%limits)
         name = bench%limits(i)%text
         call limits%set(name//"_seconds", bench%time_apart(name))
         call bench%results%set("limits", limits)
      end do
   end subroutine time_limits

   !> The variants between which a role_tuner chooses.
   subroutine list_contenders(bench, names)
      class(benchmark), intent(in) :: bench
      type(string), allocatable, intent(out) :: names(:)
      type(variant_entry), allocatable :: variants(:)
      integer :: i

      allocate (names(0))
      call bench%variants(variants)
      do i = 1, size(variants)
         if (allocated(bench%untried)) then
            if (position_in(bench%untried, variants(i)%name) > 0) cycle
         end if
         if (variants(i)%role == role_variant) call append(names, variants(i)%name)
      end do
   end subroutine list_contenders

   subroutine tune(bench, site, winner, error)
      class(benchmark), intent(in) :: bench
      type(site_type), intent(in) :: site
      character(:), allocatable, intent(out) :: winner
      type(error_type), allocatable, intent(out) :: error
      type(string), allocatable :: contenders(:), fitting(:)
      type(plan_type) :: plan
      integer :: i

      call list_contenders(bench, contenders)
      do i = 1, size(contenders)
         call bench%plan(contenders(i)%text, plan)
         call site%check_memory(plan, bench%world, error)
         if (.not. allocated(error)) call append(fitting, contenders(i)%text)
      end do
      if (allocated(fitting)) call pick_fastest(bench, fitting, bench%world, winner, error)
   end subroutine tune

   !> Ranks may have met different phases, so each new name comes from the lowest rank that has one left.
   subroutine summarise_phases(summary, timer, steps, world, host)
      type(json_object), intent(out) :: summary
      type(phase_timer), intent(in) :: timer
      integer, intent(in) :: steps
      type(rank_group), intent(in) :: world
      character(*), intent(in) :: host
      type(string), allocatable :: done(:)
      character(:), allocatable :: name, slowest_host
      type(json_object) :: phase
      real(dp) :: seconds, longest
      integer :: root, next, i

      allocate (done(0))
      do
         next = findloc([(position_in(done, timer%names(i)%text), i=1, size(timer%names))], 0, dim=1)
         root = world%first_with(next > 0)
         if (root == world%size) exit
         if (next > 0) name = timer%names(next)%text
         call world%broadcast(name, root)
         call append(done, name)

         seconds = timer%seconds(name)/steps
         longest = world%largest(seconds)
         slowest_host = host
         call world%broadcast(slowest_host, world%first_with(seconds >= longest))
         call phase%set("min", world%smallest(seconds))
         call phase%set("mean", world%total(seconds)/world%size)
         call phase%set("max", longest)
         call phase%set("slowest_host", slowest_host)
         call summary%set(name, phase)
      end do
   end subroutine summarise_phases
end module gb_measure
