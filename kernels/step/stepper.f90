!> A Runge-Kutta-Gill step of a flux-tube problem, in any variant, with the caller's kernels.
!>
!>    call stepper%set_up(problem, variant, world, threads, computes, communicates, error)
!>    stepper%state%h%values = ...
!>    call stepper%refresh(kernels)
!>    call stepper%step(kernels, dt, phases)
module gb_step_stepper
   use gb_errors, only: decline, error_type
   use gb_exchange_facts, only: exchange_facts
   use gb_exchanges_factory, only: exchange_named
   use gb_fft_planner, only: load_wisdom, save_wisdom
   use gb_group, only: rank_group
   use gb_kinds, only: dp
   use gb_phases, only: phase_timer
   use gb_poison, only: poison_array
   use gb_pool, only: buffer_pool
   use gb_progress, only: any_cpu, progress_engine
   use gb_progress_cpus, only: assistant_crowds_cores
   use gb_step_clock, only: awaiting, in_flight, new_stage_clock, stage_clock, step_report
   use gb_step_domain, only: domain_type, new_domain
   use gb_step_gill, only: stages
   use gb_step_jobs, only: job_set, new_job_set
   use gb_step_kernels, only: kernel_set
   use gb_step_messages, only: message_set, new_message_set
   use gb_step_problem, only: problem_type
   use gb_step_state, only: state_type
   use gb_step_timetable, only: is_message, make_timetable, solve_fields, timetable_entry, update
   use gb_step_variants, only: by_assistant, by_master, by_polling, step_style, style_named
   use gb_text, only: append, string
!$ use omp_lib, only: omp_get_thread_num, omp_sched_dynamic, omp_sched_static, omp_set_schedule
   implicit none (type, external)
   private
   public :: stepper_type

   !> Entries of the timetable.
   type :: beat
      integer, allocatable :: sends(:), work(:), arrivals(:)
   end type beat

   type :: stepper_type
      !> After a step, the fields are those of the new h.
      type(state_type) :: state
      type(job_set), private :: jobs
      type(step_style), private :: style
      type(timetable_entry), allocatable, private :: table(:)
      type(message_set), private :: messages
      !> A whole stage, and the part of it that derives the fields from h.
      type(beat), allocatable, private :: stage(:), field_part(:)
      type(buffer_pool), private :: pool
      type(stage_clock), private :: clock
      type(progress_engine), pointer, private :: engine => null()
      integer, private :: threads = 1, chunk = 0
      logical, private :: traced = .false., crowded = .false.
   contains
      procedure :: set_up, refresh, evaluate, step, steepest, poison_buffers, report, add_conditions, require_own_cores
      procedure :: free => free_stepper
   end type stepper_type

contains

   !> Collective. Call `free` even after an error. Without `computes` no kernel is called and no array is touched.
   subroutine set_up(self, problem, variant, world, threads, computes, communicates, error)
      class(stepper_type), intent(out) :: self
      type(problem_type), intent(in) :: problem
      character(*), intent(in) :: variant
      type(rank_group), intent(in) :: world
      integer, intent(in) :: threads
      logical, intent(in) :: computes, communicates
      type(error_type), allocatable, intent(out) :: error
      type(domain_type) :: domain
      type(exchange_facts) :: exchange

      self%style = style_named(variant, between_nodes=world%nodes > 1)
      self%threads = threads
      self%chunk = merge(max(1, problem%chunk), problem%chunk, self%style%dynamic)
      self%traced = problem%trace
      domain = new_domain(problem, world%rank)
      call load_wisdom(problem%wisdom, world, error)
      if (allocated(error)) return
      call new_job_set(self%jobs, problem, domain, self%style, merge(threads, 0, computes), self%pool)
      call save_wisdom(problem%wisdom, world, error)
      self%state = self%jobs%state
      if (allocated(self%pool%error)) error = self%pool%error
      exchange = exchange_named(self%style%exchange(problem))
      if (problem%transposes() .and. .not. (self%style%blocks() .or. exchange%overlaps)) then
         call decline(error, "--transpose "//trim(exchange%name)//" blocks, so nothing could overlap it; try pipelined")
      end if
      if (problem%progress .and. communicates .and. self%style%mover == by_assistant) then
         self%crowded = assistant_crowds_cores(assistant_cpu(problem, world), threads, world)
      end if
      if (.not. allocated(error)) call start_engine(self, problem, world, communicates, error)
      call world%agree(error)
      if (allocated(error)) return

      call make_timetable(self%table, problem, self%style, self%jobs%pieces)
      self%table = pack(self%table, merge(communicates, computes, is_message(self%table%job)))
      self%stage = beats_of(self%table, spread(.true., 1, size(self%table)))
      self%field_part = beats_of(self%table, self%table%job >= update)
      call new_stage_clock(self%clock, self%table, threads, threads == 1 .and. self%style%mover /= by_assistant, &
                           problem%trace)
      call new_message_set(self%messages, self%table, self%jobs, problem, self%style, world, error)
   end subroutine set_up

   subroutine start_engine(self, problem, world, communicates, error)
      type(stepper_type), intent(inout) :: self
      type(problem_type), intent(in) :: problem
      type(rank_group), intent(in) :: world
      logical, intent(in) :: communicates
      type(error_type), allocatable, intent(out) :: error

      allocate (self%engine)
      if (.not. problem%progress) return
      if (self%style%mover == by_polling .and. communicates) call self%engine%use_polling(self%threads, error)
      if (self%style%mover == by_assistant) then
         call self%engine%use_thread(assistant_cpu(problem, world), error, has_core=.not. self%crowded)
      end if
   end subroutine start_engine

   pure integer function assistant_cpu(problem, world) result(cpu)
      type(problem_type), intent(in) :: problem
      type(rank_group), intent(in) :: world

      cpu = any_cpu
      associate (cpus => problem%assistant_cpus)
         if (size(cpus) > 0) cpu = cpus(mod(world%node_rank, size(cpus)) + 1)
      end associate
   end function assistant_cpu

   !> Leaves out the beats in which none of the chosen entries does anything.
   pure function beats_of(table, chosen) result(beats)
      type(timetable_entry), intent(in) :: table(:)
      logical, intent(in) :: chosen(:)
      type(beat), allocatable :: beats(:)
      integer :: entries(size(table)), i, made
      logical :: travels(size(table))

      entries = [(i, i=1, size(table))]
      travels = is_message(table%job)
      allocate (beats(count([(any(chosen .and. (table%beat == i .or. table%due == i)), i=0, maxval([0, table%due]))])))
      made = 0
      do i = 0, maxval([0, table%due])
         if (.not. any(chosen .and. (table%beat == i .or. table%due == i))) cycle
         made = made + 1
         beats(made)%sends = pack(entries, chosen .and. travels .and. table%beat == i)
         beats(made)%work = pack(entries, chosen .and. .not. travels .and. table%beat == i)
         beats(made)%arrivals = pack(entries, chosen .and. travels .and. table%due == i)
      end do
   end function beats_of

   !> Collective. After the caller has changed h: solves the fields and fills the halos' faces.
   subroutine refresh(self, kernels)
      class(stepper_type), intent(inout) :: self
      class(kernel_set), intent(inout) :: kernels

      call run_stage(self, kernels, 0, self%field_part)
   end subroutine refresh

   !> Collective. Leaves h as it is, its time derivative in state%rate, and `steepest` up to date.
   subroutine evaluate(self, kernels)
      class(stepper_type), intent(inout) :: self
      class(kernel_set), intent(inout) :: kernels

      self%jobs%spectral%steepest = 0
      call run_stage(self, kernels, 0, self%stage)
   end subroutine evaluate

   !> Collective. Adds the master thread's seconds to `phases`.
   subroutine step(self, kernels, dt, phases)
      class(stepper_type), intent(inout) :: self
      class(kernel_set), intent(inout) :: kernels
      real(dp), intent(in) :: dt
      type(phase_timer), intent(inout) :: phases
      integer :: stage

      call self%clock%restart()
      self%jobs%dt = dt
      self%jobs%spectral%steepest = 0
      do stage = 1, stages
         call run_stage(self, kernels, stage, self%stage)
      end do
      call self%clock%hand_over(phases)
   end subroutine step

   subroutine run_stage(self, kernels, stage, beats)
      type(stepper_type), intent(inout) :: self
      class(kernel_set), intent(inout) :: kernels
      integer, intent(in) :: stage
      type(beat), intent(in) :: beats(:)
      integer :: i

      self%jobs%stage = stage
      do i = 1, size(beats)
         call run_beat(self, kernels, beats(i))
      end do
   end subroutine run_stage

   subroutine run_beat(self, kernels, now)
      type(stepper_type), intent(inout) :: self
      class(kernel_set), intent(inout) :: kernels
      type(beat), intent(in) :: now
      logical :: master_sends
      integer :: thread

      master_sends = self%style%mover == by_master .and. size(now%work) > 0
      if (.not. master_sends) call send(self, now%sends)
      if (any(self%table(now%work)%job == solve_fields)) then
         call self%clock%begins(now%work(1), 1)
         call kernels%solve_fields(self%state%moments, self%state%fields)
         call self%clock%ends(now%work(1), 1)
      else if (size(now%work) > 0) then
         !$omp parallel num_threads(self%threads) private(thread)
         thread = 1
!$       thread = omp_get_thread_num() + 1
         if (master_sends .and. thread == 1) call send(self, now%sends)
         call work(self, kernels, now%work, thread)
         !$omp end parallel
      end if
      if (size(now%work) > 0) call self%clock%charge(self%table(now%work(size(now%work)))%job)
      if (.not. self%style%blocks()) call await(self, now%arrivals)
   end subroutine run_beat

   subroutine send(self, entries)
      type(stepper_type), intent(inout) :: self
      integer, intent(in) :: entries(:)
      integer :: i

      do i = 1, size(entries)
         call self%clock%begins(entries(i), 1)
         call self%clock%begins(entries(i), in_flight)
         if (self%style%blocks()) call self%messages%run(entries(i))
         if (.not. self%style%blocks()) call self%messages%start(entries(i), self%engine)
         call self%clock%ends(entries(i), 1)
         call self%clock%charge(self%table(entries(i))%job)
      end do
   end subroutine send

   !> For every thread of the team.
   subroutine work(self, kernels, entries, thread)
      type(stepper_type), intent(inout) :: self
      class(kernel_set), intent(in) :: kernels
      integer, intent(in) :: entries(:), thread
      integer :: i, task

!$    call omp_set_schedule(merge(omp_sched_dynamic, omp_sched_static, self%style%dynamic), self%chunk)
      do i = 1, size(entries)
         call self%clock%begins(entries(i), thread)
         !$omp do schedule(runtime)
         do task = 0, self%jobs%tasks(self%table(entries(i))) - 1
            call self%jobs%run_task(kernels, self%table(entries(i)), task, thread)
            if (.not. self%engine%poll_is_due()) cycle
            if (thread == 1) call self%clock%charge(self%table(entries(i))%job)
            call self%engine%poll()
            if (thread == 1) call self%clock%charge_poll()
         end do
         !$omp end do nowait
         call self%clock%ends(entries(i), thread)
         if (thread == 1) call self%clock%charge(self%table(entries(i))%job)
      end do
   end subroutine work

   subroutine await(self, entries)
      type(stepper_type), intent(inout) :: self
      integer, intent(in) :: entries(:)
      integer :: i

      do i = 1, size(entries)
         call self%clock%begins(entries(i), awaiting)
         call self%messages%wait(entries(i), self%engine)
         call self%clock%ends(entries(i), awaiting)
         call self%clock%ends(entries(i), in_flight)
         call self%clock%charge(self%table(entries(i))%job)
      end do
   end subroutine await

   !> (x or y, field, local species): the largest derivatives of psi in real space that this rank met in the latest
   !> step. The choice of a time step needs their maximum over all ranks.
   pure function steepest(self)
      class(stepper_type), intent(in) :: self
      real(dp), allocatable :: steepest(:, :, :)

      steepest = maxval(self%jobs%spectral%steepest, dim=4)
   end function steepest

   !> Between steps: spoils all that a message should fill, so that one which is skipped shows.
   subroutine poison_buffers(self)
      class(stepper_type), intent(in) :: self
      complex(dp), pointer, contiguous :: moments(:)

      call self%state%h%poison_ghosts()
      call self%state%psi%poison_ghosts()
      call self%jobs%spectral%poison_buffers()
      moments(1:size(self%state%moments)) => self%state%moments
      call poison_array(moments)
   end subroutine poison_buffers

   pure type(step_report) function report(self)
      class(stepper_type), intent(in) :: self

      report%pipeline_length = self%jobs%pieces
      if (self%traced .and. self%jobs%stage > 0) report%trace = self%clock%trace(self%table)
   end function report

   !> What the record should say of how this stepper runs.
   subroutine add_conditions(self, conditions)
      class(stepper_type), intent(in) :: self
      type(string), allocatable, intent(inout) :: conditions(:)

      if (self%crowded) call append(conditions, "threads-share-core")
   end subroutine add_conditions

   !> For a tuner, which must not rank a progress thread that takes its time from the computation.
   subroutine require_own_cores(self, error)
      class(stepper_type), intent(in) :: self
      type(error_type), allocatable, intent(inout) :: error

      if (self%crowded .and. .not. allocated(error)) call decline(error, "its progress thread has no core of its own")
   end subroutine require_own_cores

   !> Collective.
   subroutine free_stepper(self)
      class(stepper_type), intent(inout) :: self

      if (associated(self%engine)) then
         call self%engine%free()
         deallocate (self%engine)
      end if
      call self%messages%free()
      call self%jobs%spectral%free()
      call self%pool%free()
   end subroutine free_stepper
end module gb_step_stepper
