!> A delta-f gyrokinetic particle code in a periodic slab. A step is one of GTS's shifts and one of NEMORB's filters,
!> with the physics between them.
module gb_pic_benchmark
   use gb_audit, only: audit_type
   use gb_benchmark, only: benchmark
   use gb_draft, only: check_checkpoint
   use gb_errors, only: error_type
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_pic_check, only: check_coupling, check_field, check_markers
   use gb_pic_checkpoint, only: read_checkpoint, signature, write_checkpoint
   use gb_pic_field, only: field_solver, new_field_solver
   use gb_pic_history, only: check_history_file, history_type, sample_type, take_sample
   use gb_pic_kernels, only: marker_kernels, new_marker_kernels
   use gb_pic_markers, only: load_markers, marker_reals
   use gb_pic_plan, only: plan_step, shift_settings, store_capacity
   use gb_pic_settings, only: pic_settings, read_pic_settings
   use gb_pic_slab, only: share_type
   use gb_plan, only: plan_type
   use gb_shift_options, only: list_shifters
   use gb_shifter_engine, only: shift_engine
   use gb_shifter_factory, only: new_engine
   use gb_shifter_store, only: new_particle_store, particle_store, particles_of
   use gb_text, only: append
   use gb_workload, only: median
   implicit none (type, external)
   private
   public :: pic_benchmark

   !> A linear wave grows for ever. The run ends while its squares are still finite.
   real(dp), parameter :: most_energy = 1e200_dp

   type, extends(benchmark) :: pic_benchmark
      private
      type(pic_settings) :: settings
      type(share_type) :: share
      type(particle_store) :: store
      type(marker_kernels) :: kernels
      type(shift_engine) :: engine
      type(field_solver) :: field
      !> Rank 0's alone.
      type(history_type) :: history
      !> Time steps since the markers were loaded, those before a restart included.
      integer(i8) :: done = 0
      !> The first error that a shift returned.
      type(error_type), allocatable :: failure
   contains
      procedure, nopass :: variants => list_shifters
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
   end type pic_benchmark

contains

   subroutine step(self)
      class(pic_benchmark), intent(inout) :: self
      type(error_type), allocatable :: error

      call self%phases%enter("push")
      call self%kernels%push(self%store, self%field%potential, self%done)
      self%done = self%done + 1
      call meet(self)
      call self%engine%shift(self%store, self%phases, error)
      if (allocated(error) .and. .not. allocated(self%failure)) call move_alloc(error, self%failure)
      call update_field(self)
   end subroutine step

   subroutine update_field(self)
      class(pic_benchmark), intent(inout) :: self

      call self%phases%enter("deposit")
      call self%kernels%deposit(self%store, self%field%charge)
      call meet(self)
      call self%field%solve(self%phases, self%settings%barriers)
   end subroutine update_field

   subroutine meet(self)
      class(pic_benchmark), intent(inout) :: self

      if (.not. self%settings%barriers) return
      call self%phases%enter("imbalance")
      call self%world%barrier()
   end subroutine meet

   subroutine configure(self, options)
      class(pic_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options

      self%settings%slab%seed = self%seed
      call read_pic_settings(self%settings, options, self%launch%ranks)
   end subroutine configure

   subroutine describe(self, variant, plan)
      class(pic_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan

      call plan_step(plan, self%settings, variant, self%launch)
   end subroutine describe

   subroutine set_up(self, variant, error)
      class(pic_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      associate (settings => self%settings, slab => self%settings%slab, world => self%world)
         self%share = slab%share_of(settings%torus, world%rank)
         if (len(settings%checkpoint) > 0) call check_checkpoint(settings%checkpoint, signature, world, error)
         if (allocated(error)) return
         if (world%rank == 0 .and. len(settings%history) > 0) call check_history_file(settings%history, error)
         if (.not. allocated(error)) then
            call new_particle_store(self%store, marker_reals, store_capacity(settings, self%share), error)
         end if
         call world%agree(error)
         if (allocated(error)) return
         call new_engine(self%engine, variant, world, particles_of(self%store), shift_settings(settings, variant), &
                         error)
         if (allocated(error)) return
         if (self%engine%carrier%emulated_atomics) call append(self%conditions, "emulated-atomics")

         if (len(settings%restart) > 0) then
            call read_checkpoint(settings%restart, self%store, slab, self%share, self%done, error)
            call world%agree(error)
            if (allocated(error)) return
         else
            call load_markers(self%store, slab, self%share)
         end if
         call new_marker_kernels(self%kernels, slab, self%share, settings%torus%domains)
         call new_field_solver(self%field, settings, self%share%planes, world, self%launch%threads, error)
      end associate
      if (allocated(error)) return
      call update_field(self)
      ! That solve has opened the connections that the first step otherwise would.
      self%measured%opens_launch = .false.
   end subroutine set_up

   !> The diagnostics, which are not timed.
   subroutine prepare(self, step)
      class(pic_benchmark), intent(inout) :: self
      integer, intent(in) :: step
      type(sample_type) :: sample

      sample = take_sample(self%settings%slab, self%share, self%field, self%done, self%world)
      if (self%world%rank == 0) call self%history%add(sample)
      self%finished = step >= 1 .and. .not. abs(sample%energy) < most_energy
   end subroutine prepare

   subroutine check(self, audit)
      class(pic_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit
      type(error_type), allocatable :: error
      logical :: wrong

      call self%prepare(0)
      associate (settings => self%settings, slab => self%settings%slab, world => self%world)
         if (allocated(self%failure)) call audit%require(.false., self%failure%message)
         call check_markers(audit, self%store, slab, self%share, self%done, world)
         call check_coupling(audit, self%store, self%kernels, self%field)
         call check_field(audit, slab, self%share, self%field, world)
         call self%results%set("particles_per_second", real(slab%particles, dp)/median(self%measured%steps))
         if (world%rank == 0) call self%history%report(self%results, linear=.not. slab%nonlinear)

         ! A wrong state must not replace a good checkpoint.
         wrong = world%any(allocated(audit%wrong))
         if (len(settings%checkpoint) > 0 .and. .not. wrong) then
            call write_checkpoint(settings%checkpoint, self%store, slab, settings%torus, self%done, world, &
                                  audit%lost_file)
         end if
         if (world%rank == 0 .and. len(settings%history) > 0) call self%history%save(settings%history, error)
      end associate
      if (.not. allocated(audit%lost_file)) call move_alloc(error, audit%lost_file)
   end subroutine check

   subroutine tear_down(self)
      class(pic_benchmark), intent(inout) :: self

      call self%engine%free()
      call self%field%free()
      call self%store%free()
   end subroutine tear_down
end module gb_pic_benchmark
