!> What a program gives the measuring loop. See docs/architecture.md for the order of the calls.
module gb_benchmark
   use gb_audit, only: audit_type
   use gb_group, only: rank_group
   use gb_json, only: json_object
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_phases, only: phase_timer
   use gb_plan, only: launch_shape, plan_type
   use gb_text, only: string
   use gb_workload, only: median, time_step, workload
   implicit none (type, external)
   private
   public :: benchmark, variant_entry, add_variant, add_auto, timing
   public :: role_variant, role_peer, role_limit, role_tuner

   !> Ours or a paper's; another library; a limit that is never ranked; the fastest role_variant, found by timing.
   integer, parameter :: role_variant = 1, role_peer = 2, role_limit = 3, role_tuner = 4

   type :: variant_entry
      character(:), allocatable :: name, description
      integer :: role = role_variant
   end type variant_entry

   type :: timing
      !> The slowest rank's seconds for each timed step.
      real(dp), allocatable :: steps(:)
      real(dp) :: mpi_init = 0, planning = 0, first_step = 0
      !> Only a launch's first variant pays for opening connections. A set_up that runs trial steps clears this.
      logical :: opens_launch = .false.
   end type timing

   type, abstract, extends(workload) :: benchmark
      ! Set before `configure`. A program may change the default steps and variant before it calls run_benchmark.
      type(launch_shape) :: launch
      integer :: steps = 10, warmup = 2, variants_asked = 1
      integer(i8) :: seed = 1
      character(32) :: default_variant = "all"
      !> Variants that a role_tuner does not try. `configure` may fill it.
      type(string), allocatable :: untried(:)
      !> Under --only, one of these is false.
      logical :: computes = .true., communicates = .true.

      ! Set before `set_up`.
      type(rank_group) :: world
      !> Whether this is only a trial by a role_tuner, which passes over a variant that `set_up` declines.
      logical :: on_trial = .false.
      ! Set before `check`.
      type(timing) :: measured

      ! For the program to fill.
      type(phase_timer) :: phases
      !> Rank 0's goes into the record.
      type(json_object) :: results
      !> Beyond those that the loop finds itself.
      type(string), allocatable :: conditions(:)
      !> Set alike on all ranks to end the run before `steps`.
      logical :: finished = .false.
      !> The names of the limits to time after the check. Their medians go into results.limits.
      type(string), allocatable :: limits(:)
      !> While `time_apart` times a limit or a part of the step, this is its name, and `step` does only that work.
      character(32) :: limit = ""
   contains
      procedure(list_variants), deferred, nopass :: variants
      procedure(read_options), deferred :: configure
      procedure(describe_step), deferred :: describe
      procedure(check_answer), deferred :: check
      procedure, non_overridable :: plan => plan_run, time_apart
   end type benchmark

   abstract interface
      subroutine list_variants(variants)
         import :: variant_entry
         implicit none (type, external)
         type(variant_entry), allocatable, intent(out) :: variants(:)
      end subroutine list_variants

      !> Reads the program's own options. Calls no MPI and allocates nothing large.
      subroutine read_options(self, options)
         import :: benchmark, option_set
         implicit none (type, external)
         class(benchmark), intent(inout) :: self
         type(option_set), intent(inout) :: options
      end subroutine read_options

      !> What a whole step would send and hold on `launch`. Calls no MPI. Never asked of a role_tuner.
      subroutine describe_step(self, variant, plan)
         import :: benchmark, plan_type
         implicit none (type, external)
         class(benchmark), intent(in) :: self
         character(*), intent(in) :: variant
         type(plan_type), intent(out) :: plan
      end subroutine describe_step

      !> Collective, after the last timed step: checks its output and adds to `results`. Not called under --only.
      subroutine check_answer(self, audit)
         import :: benchmark, audit_type
         implicit none (type, external)
         class(benchmark), intent(inout) :: self
         type(audit_type), intent(inout) :: audit
      end subroutine check_answer
   end interface

contains

   pure subroutine add_variant(variants, name, description, role)
      type(variant_entry), allocatable, intent(inout) :: variants(:)
      character(*), intent(in) :: name, description
      integer, intent(in), optional :: role
      type(variant_entry), allocatable :: longer(:)
      integer :: last

      if (.not. allocated(variants)) allocate (variants(0))
      last = size(variants) + 1
      allocate (longer(last))
      longer(:size(variants)) = variants
      longer(last)%name = name
      longer(last)%description = description
      if (present(role)) longer(last)%role = role
      call move_alloc(longer, variants)
   end subroutine add_variant

   !> The variant that times the others. It follows them in the list.
   pure subroutine add_auto(variants)
      type(variant_entry), allocatable, intent(inout) :: variants(:)

      call add_variant(variants, "auto", "Ours: times all of the above and picks the fastest.", role_tuner)
   end subroutine add_auto

   !> The plan of the run that was asked for, which under --only compute sends nothing.
   subroutine plan_run(self, variant, plan)
      class(benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan

      call self%describe(variant, plan)
      if (.not. self%communicates) call plan%send_nothing()
   end subroutine plan_run

   !> Collective, after the timed steps. The median seconds of `step` while `limit` holds this name.
   real(dp) function time_apart(self, name) result(seconds)
      class(benchmark), intent(inout) :: self
      character(*), intent(in) :: name
      integer, parameter :: most_steps = 50
      type(rank_group) :: world
      real(dp) :: samples(0:min(most_steps, size(self%measured%steps)))
      integer :: step

      world = self%world
      self%limit = name
      do step = 0, ubound(samples, 1)
         call self%prepare(step)
         samples(step) = time_step(self, world, marked=.false.)
      end do
      self%limit = ""
      seconds = median(samples(1:))
   end function time_apart
end module gb_benchmark
