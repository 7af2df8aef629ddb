!> A run: its state, its time steps, and the samples and files that it leaves on the way.
module gb_fluxtube_simulation
   use mpi_f08, only: MPI_Wtime
   use, intrinsic :: iso_fortran_env, only: output_unit
   use gb_draft, only: check_checkpoint
   use gb_errors, only: error_type
   use gb_fluxtube_budget, only: add_up, budget_type, measure_budget
   use gb_fluxtube_checkpoint, only: check_restart_path, load_checkpoint, progress_type, save_checkpoint, signature
   use gb_fluxtube_history, only: energy_column, frequency_column, growth_column, ion_flux_column, step_column
   use gb_fluxtube_kernels, only: all_terms, gyrokinetic_kernels, new_kernels, only_sinks
   use gb_fluxtube_output, only: begin_history, check_snapshot_path, extend_history, write_snapshot
   use gb_fluxtube_pace, only: advection_frequency, linear_frequency, time_step
   use gb_fluxtube_settings, only: settings_type
   use gb_fluxtube_start, only: perturb
   use gb_group, only: rank_group, traffic_count
   use gb_kinds, only: dp, i8
   use gb_phases, only: phase_timer
   use gb_step_stepper, only: stepper_type
   implicit none (type, external)
   private
   public :: simulation_type

   real(dp), parameter :: seconds_between_reports = 10
   !> A linear mode is left before it overflows.
   real(dp), parameter :: most_energy = 1.0e200_dp

   type :: simulation_type
      type(settings_type) :: settings
      type(stepper_type) :: stepper
      type(gyrokinetic_kernels) :: kernels
      type(progress_type) :: progress
      !> Of the latest sample.
      type(budget_type) :: budget
      real(dp) :: dt = 0
      !> The first failure to write a file. The run goes on, since a later checkpoint may still succeed.
      type(error_type), allocatable :: lost_file
      type(rank_group), private :: world
      !> If false, steps can be timed but their results mean nothing.
      logical, private :: communicates = .true.
      !> Whether the run has converged or blown up.
      logical, private :: spent = .false.
      real(dp), private :: linear_frequency = 0, last_report = 0, last_checkpoint = 0
      !> A single mode's potential, a step ago.
      complex(dp), allocatable, private :: earlier(:, :)
   contains
      procedure :: set_up, advance, observe, conclude, is_over, has_converged, evaluate
      procedure :: free => free_simulation
   end type simulation_type

contains

   !> Collective, once `settings` are there. Call `free` even after an error.
   subroutine set_up(self, variant, world, threads, seed, communicates, error)
      class(simulation_type), intent(inout) :: self
      character(*), intent(in) :: variant
      type(rank_group), intent(in) :: world
      integer, intent(in) :: threads
      integer(i8), intent(in) :: seed
      logical, intent(in) :: communicates
      type(error_type), allocatable, intent(out) :: error

      self%world = world
      self%communicates = communicates
      if (len(self%settings%restart) > 0) call check_restart_path(self%settings%restart, world, error)
      if (allocated(error)) return
      associate (settings => self%settings, state => self%stepper%state)
         self%linear_frequency = linear_frequency(settings%tube)
         call self%stepper%set_up(settings%problem, variant, world, threads, .true., communicates, error)
         if (allocated(error)) return
         call new_kernels(self%kernels, settings%tube, state%domain, world, communicates)
         if (len(settings%restart) > 0) then
            call load_checkpoint(settings%restart, settings%description(), self%progress, self%kernels%tables, &
                                 state%h%values, world, error)
         else
            call perturb(self%kernels%tables, trim(settings%case), settings%amplitude, seed, state%h%values)
         end if
         if (.not. allocated(error) .and. communicates .and. len(settings%checkpoint) > 0) then
            call check_checkpoint(settings%checkpoint, signature, world, error)
         end if
         if (.not. allocated(error) .and. communicates .and. world%rank == 0) call begin_files(self, error)
         call world%agree(error)
         if (allocated(error)) return

         call self%stepper%refresh(self%kernels)
         if (.not. settings%problem%nonlinear) self%earlier = state%fields(:, :, 1)
         if (self%progress%steps == 0 .and. communicates) then
            call sample(self)
            call gauge_advection(self)
         end if
      end associate
      self%last_report = MPI_Wtime()
      self%last_checkpoint = self%last_report
   end subroutine set_up

   subroutine begin_files(self, error)
      type(simulation_type), intent(in) :: self
      type(error_type), allocatable, intent(out) :: error

      associate (settings => self%settings)
         if (len(settings%snapshot) > 0) call check_snapshot_path(settings%snapshot, error)
         if (len(settings%history) == 0 .or. allocated(error)) return
         call begin_history(settings%history, self%progress%history, error)
      end associate
   end subroutine begin_files

   !> Collective. One time step.
   subroutine advance(self, phases)
      class(simulation_type), intent(inout) :: self
      type(phase_timer), intent(inout) :: phases

      if (allocated(self%earlier)) self%earlier = self%stepper%state%fields(:, :, 1)
      self%dt = time_step(self%settings%courant, self%linear_frequency + self%progress%advection)
      call self%stepper%step(self%kernels, self%dt, phases)
      self%progress%time = self%progress%time + self%dt
      self%progress%steps = self%progress%steps + 1
      if (.not. self%settings%problem%nonlinear) return
      call phases%enter("time-step")
      call gauge_advection(self)
      call phases%leave()
   end subroutine advance

   subroutine gauge_advection(self)
      type(simulation_type), intent(inout) :: self

      if (.not. self%settings%problem%nonlinear) return
      self%progress%advection = advection_frequency(self%kernels%tables, self%stepper%steepest(), self%world, &
                                                    self%communicates)
   end subroutine gauge_advection

   !> Alike on all ranks.
   logical function is_over(self)
      class(simulation_type), intent(in) :: self

      is_over = self%spent
      if (self%settings%end_time >= 0) is_over = is_over .or. self%progress%time >= self%settings%end_time
   end function is_over

   pure logical function has_converged(self)
      class(simulation_type), intent(in) :: self

      has_converged = self%settings%case == "linear"
      if (has_converged) has_converged = self%progress%history%unsteadiness() < self%settings%tolerance
   end function has_converged

   !> Collective, between steps: takes a sample, reports and saves, as each falls due.
   subroutine observe(self)
      class(simulation_type), intent(inout) :: self
      real(dp) :: now

      if (.not. sample_is_due(self)) return
      call sample(self)
      now = MPI_Wtime()
      if (now - self%last_report > seconds_between_reports .and. self%world%rank == 0) call report(self)
      if (len(self%settings%checkpoint) == 0) return
      if (self%world%any(now - self%last_checkpoint >= self%settings%checkpoint_seconds)) call save(self)
   end subroutine observe

   !> Collective, after the last step. The checkpoint holds only samples that a longer run would have taken too.
   subroutine conclude(self)
      class(simulation_type), intent(inout) :: self
      type(error_type), allocatable :: error

      if (sample_is_due(self)) call sample(self)
      if (len(self%settings%checkpoint) > 0) call save(self)
      if (.not. is_sampled(self)) call sample(self)
      if (len(self%settings%snapshot) == 0) return
      call write_snapshot(self%settings%snapshot, self%kernels%tables, self%stepper%state%fields(:, :, 1), &
                          self%world, error)
      call note(self, error)
   end subroutine conclude

   pure logical function sample_is_due(self)
      type(simulation_type), intent(in) :: self

      sample_is_due = mod(self%progress%steps, int(self%settings%sample_every, i8)) == 0 .and. .not. is_sampled(self)
   end function sample_is_due

   pure logical function is_bounded(self)
      type(simulation_type), intent(in) :: self

      is_bounded = self%progress%history%latest(energy_column) < most_energy
   end function is_bounded

   pure logical function is_sampled(self)
      type(simulation_type), intent(in) :: self

      is_sampled = nint(self%progress%history%latest(step_column), i8) == self%progress%steps
   end function is_sampled

   !> Collective. Leaves the bracket and some of the linear terms in the state's rate. Its messages are not a step's.
   subroutine evaluate(self, terms)
      class(simulation_type), intent(inout) :: self
      integer, intent(in) :: terms
      type(traffic_count) :: before

      before = self%world%traffic
      self%kernels%terms = terms
      call self%stepper%evaluate(self%kernels)
      self%kernels%terms = all_terms
      self%world%traffic = before
   end subroutine evaluate

   subroutine sample(self)
      type(simulation_type), intent(inout) :: self
      type(error_type), allocatable :: error

      call self%evaluate(only_sinks)
      self%budget = measure_budget(self%kernels, self%stepper%state, self%world)
      associate (history => self%progress%history)
         call history%add(real(self%progress%steps, dp), self%progress%time, self%budget, complex_frequency(self))
         self%spent = .not. is_bounded(self) .or. self%has_converged()
         if (len(self%settings%history) == 0 .or. self%world%rank /= 0) return
         call extend_history(self%settings%history, history, error)
      end associate
      call note(self, error)
   end subroutine sample

   !> Collective. Of a linear mode, from how its potential changed in the latest step.
   complex(dp) function complex_frequency(self) result(frequency)
      type(simulation_type), intent(in) :: self
      complex(dp) :: overlap
      real(dp) :: sums(3)

      frequency = 0
      if (self%settings%case /= "linear" .or. .not. self%dt > 0) return
      overlap = sum(conjg(self%earlier)*self%stepper%state%fields(:, :, 1))
      sums = [overlap%re, overlap%im, sum(abs(self%earlier)**2)]
      call add_up(self%world, sums)
      frequency = (0.0_dp, 1.0_dp)*log(cmplx(sums(1), sums(2), dp)/sums(3))/self%dt
   end function complex_frequency

   !> A state that has blown up never replaces a sound one.
   subroutine save(self)
      type(simulation_type), intent(inout) :: self
      type(error_type), allocatable :: error

      associate (state => self%stepper%state)
         if (self%world%any(.not. all(abs(state%fields) < most_energy)) .or. .not. is_bounded(self)) return
         call save_checkpoint(self%settings%checkpoint, self%settings%description(), self%progress, &
                              self%kernels%tables, state%h%values, self%world, error)
      end associate
      call note(self, error)
      self%last_checkpoint = MPI_Wtime()
   end subroutine save

   subroutine note(self, error)
      type(simulation_type), intent(inout) :: self
      type(error_type), allocatable, intent(inout) :: error

      if (allocated(error) .and. .not. allocated(self%lost_file)) call move_alloc(error, self%lost_file)
   end subroutine note

   subroutine report(self)
      type(simulation_type), intent(inout) :: self
      character(*), parameter :: opening = "('  step', i8, '   time', f10.3, '   dt', es10.3, 2(3x, a, es11.3))"

      associate (history => self%progress%history, progress => self%progress)
         if (self%settings%case == "linear") then
            print opening, progress%steps, progress%time, self%dt, "growth rate", history%latest(growth_column), &
               "frequency", history%latest(frequency_column)
         else
            print opening, progress%steps, progress%time, self%dt, "free energy", history%latest(energy_column), &
               "ion heat flux", history%latest(ion_flux_column)
         end if
      end associate
      flush (output_unit)
      self%last_report = MPI_Wtime()
   end subroutine report

   !> Collective.
   subroutine free_simulation(self)
      class(simulation_type), intent(inout) :: self

      call self%kernels%solver%free()
      call self%stepper%free()
   end subroutine free_simulation
end module gb_fluxtube_simulation
