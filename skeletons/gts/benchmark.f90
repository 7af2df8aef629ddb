!> The GTS skeleton: an untimed push scatters the particles, and the timed step shifts them home.
module gb_gts_benchmark
   use gb_audit, only: audit_type
   use gb_benchmark, only: benchmark
   use gb_errors, only: error_type
   use gb_gts_check, only: check_particles
   use gb_gts_load, only: particle_load
   use gb_gts_options, only: read_gts_options
   use gb_kinds, only: dp, i8, real_bytes
   use gb_options, only: option_set
   use gb_plan, only: plan_type
   use gb_shift_options, only: list_shifters, name_axes
   use gb_shifter_engine, only: shift_engine
   use gb_shifter_factory, only: floor_name, new_engine, shifter_named, two_pass_floor_name
   use gb_shifter_facts, only: pieces, shifter_facts
   use gb_shifter_plan, only: fitting_queue, plan_shift, shift_load, with_margin
   use gb_shifter_route, only: shifter_settings
   use gb_shifter_store, only: new_particle_store, particle_store, particles_of
   use gb_text, only: append
   use gb_workload, only: median
   implicit none (type, external)
   private
   public :: gts_benchmark

   type, extends(benchmark) :: gts_benchmark
      private
      type(particle_load) :: load
      type(shifter_settings) :: settings
      type(particle_store) :: store
      type(shift_engine) :: engine
      !> Pushes so far, and this rank's particles that the timed ones sent to another rank.
      integer :: turns = 0
      integer(i8) :: moved = 0
      integer :: most_rounds = 0
      !> The first error that a shift returned.
      type(error_type), allocatable :: failure
   contains
      procedure, nopass :: variants => list_shifters
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
   end type gts_benchmark

contains

   subroutine configure(self, options)
      class(gts_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options

      self%load%seed = self%seed
      call read_gts_options(options, self%launch%ranks, self%load, self%settings)
   end subroutine configure

   !> Under --only compute, the limit that packs and refills as the variant does.
   function shifter_for(self, variant) result(name)
      class(gts_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      character(:), allocatable :: name
      type(shifter_facts) :: facts

      name = variant
      if (self%communicates) return
      facts = shifter_named(variant)
      name = two_pass_floor_name
      if (facts%cut == pieces) name = floor_name
   end function shifter_for

   type(shifter_settings) function settings_for(self, shifter) result(settings)
      class(gts_benchmark), intent(in) :: self
      character(*), intent(in) :: shifter

      settings = self%settings
      if (settings%queue == 0 .or. shifter == floor_name .or. .not. self%communicates) then
         settings%queue = fitting_queue(shifter, settings%reach, self%load%torus, self%load%mean_traffic())
      end if
   end function settings_for

   !> Under --only communication, no particle is made.
   pure integer(i8) function capacity(self, domain)
      class(gts_benchmark), intent(in) :: self
      integer, intent(in) :: domain

      capacity = merge(with_margin(real(self%load%count_on(domain, 0), dp)), 0_i8, self%computes)
   end function capacity

   subroutine describe(self, variant, plan)
      class(gts_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan
      integer :: domain

      associate (torus => self%load%torus)
         call name_axes(plan, torus)
         plan%idle_ranks = any(self%load%count_on([(domain, domain=0, torus%domains - 1)], torus%rings - 1) == 0)
      end associate
      plan%most_busy_ranks = self%load%particles
      plan%work = self%load%count_on(0, 0)
      plan%memory_bytes = capacity(self, 0)*self%load%reals*real_bytes
      call plan_shift(plan, shifter_for(self, variant), self%launch, settings_for(self, shifter_for(self, variant)), &
                      self%load%mean_traffic(), calls=1, communicates=self%communicates)
   end subroutine describe

   subroutine set_up(self, variant, error)
      class(gts_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: first, i
      integer :: domain, ring

      domain = self%load%torus%domain_of(self%world%rank)
      ring = self%load%torus%ring_of(self%world%rank)
      call new_particle_store(self%store, self%load%reals, capacity(self, domain), error)
      call self%world%agree(error)
      if (.not. allocated(error)) call start_engine(self, shifter_for(self, variant), error)
      if (allocated(error)) return
      if (self%engine%carrier%emulated_atomics) call append(self%conditions, "emulated-atomics")
      if (.not. self%computes) return

      call append(self%limits, floor_name)
      first = self%load%first_number(domain, ring)
      self%store%count = self%load%count_on(domain, ring)
      !$omp parallel do
      do i = 1, self%store%count
         call self%load%attribute(first + i - 1, self%store%values(:, i))
      end do
   end subroutine set_up

   subroutine start_engine(self, shifter, error)
      class(gts_benchmark), intent(inout) :: self
      character(*), intent(in) :: shifter
      type(error_type), allocatable, intent(out) :: error

      call self%engine%free()
      call new_engine(self%engine, shifter, self%world, particles_of(self%store), settings_for(self, shifter), error)
   end subroutine start_engine

   subroutine prepare(self, step)
      class(gts_benchmark), intent(inout) :: self
      integer, intent(in) :: step
      type(shift_load) :: traffic
      integer(i8) :: salt, moved, i
      integer :: home, domain

      if (self%limit /= "" .and. self%engine%variant%name /= self%limit) then
         call start_engine(self, trim(self%limit), self%failure)
         if (allocated(self%failure)) error stop "gyrobench-gts: no memory is left for the limit"
      end if
      home = self%engine%route%ring%rank
      if (.not. self%computes) then
         traffic = self%load%mean_traffic()
         call self%engine%pretend(traffic%offsets, nint(traffic%movers(:, home), i8))
         return
      end if

      self%turns = self%turns + 1
      salt = self%load%salt(self%turns)
      moved = 0
      !$omp parallel do private(domain) reduction(+:moved)
      do i = 1, self%store%count
         domain = home
         call self%load%push(int(self%store%values(1, i), i8), salt, domain, self%store%angle(i))
         ! A real push rewrites every particle, so the shift finds a cache full of lines that must be written back.
         self%store%values(2:, i) = -self%store%values(2:, i)
         moved = moved + merge(1, 0, domain /= home)
      end do
      if (step >= 1) self%moved = self%moved + moved
   end subroutine prepare

   subroutine step(self)
      class(gts_benchmark), intent(inout) :: self
      type(error_type), allocatable :: error

      call self%engine%shift(self%store, self%phases, error)
      self%most_rounds = max(self%most_rounds, self%engine%rounds)
      if (allocated(error) .and. .not. allocated(self%failure)) call move_alloc(error, self%failure)
   end subroutine step

   subroutine check(self, audit)
      class(gts_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit
      real(dp) :: moved_per_step

      if (allocated(self%failure)) call audit%require(.false., self%failure%message)
      call check_particles(audit, self%store, self%load, self%turns, self%world)
      moved_per_step = real(self%world%total(self%moved), dp)/size(self%measured%steps)
      associate (particles => real(self%load%particles, dp), seconds => median(self%measured%steps))
         call self%results%set("particles_per_second", particles/seconds)
         call self%results%set("moved_share", moved_per_step/particles)
      end associate
      call self%results%set("rounds", self%world%largest(int(self%most_rounds, i8)))
      call self%results%set("queue", self%engine%route%queue)
   end subroutine check

   subroutine tear_down(self)
      class(gts_benchmark), intent(inout) :: self

      call self%engine%free()
      call self%store%free()
   end subroutine tear_down
end module gb_gts_benchmark
