!> One Runge-Kutta stage as data: which job is done on which piece in which beat.
!> The jobs of a beat are independent, so its messages may travel while its tasks run. A barrier ends each beat.
module gb_step_timetable
   use gb_kinds, only: i8
   use gb_step_problem, only: axis_mu, axis_v, axis_z, ghost_width, problem_type
   use gb_step_variants, only: both_pipelined, one_pipeline, step_style
   implicit none (type, external)
   private
   public :: timetable_entry, make_timetable, job_names, job_phases, phase_names, is_message, whole

   integer, parameter, public :: send_fields = 1, send_f = 2, return_bracket = 3, send_mu = 4, send_zv = 5, &
                                 derive_fields = 6, take_gradients = 7, derive_f = 8, take_bracket = 9, collect = 10, &
                                 add_terms = 11, update = 12, sum_moments = 13, solve_fields = 14, gyroaverage = 15
   character(*), parameter :: job_names(*) = [character(17) :: &
      "transpose-fields", "transpose-f", "transpose-bracket", "halo-mu", "halo-zv", "fields-fft-x", "fields-fft-y", &
      "f-fft-x", "bracket", "bracket-fft-x", "stencil", "update", "reduction", "solve", "gyroaverage"]
   character(*), parameter :: phase_names(*) = [character(9) :: &
      "spectral", "transpose", "stencil", "halo", "update", "reduction", "field"]
   !> For each job, its place in phase_names.
   integer, parameter :: job_phases(*) = [2, 2, 2, 4, 4, 1, 1, 1, 1, 1, 3, 5, 6, 7, 7]
   !> In place of a piece: all slabs.
   integer, parameter :: whole = -1

   type :: timetable_entry
      integer :: job = 0, piece = whole, beat = 0
      !> For a message: the beat at whose end it has arrived.
      integer :: due = 0
      !> For a job that writes the rate: whether another has done so before.
      logical :: adds = .true.
      !> For add_terms: which kernels.
      logical :: local_terms = .false., mu_terms = .false., zv_terms = .false.
   end type timetable_entry

   !> Beats from the start of a piece's spectral part until its bracket is in the rate.
   integer, parameter :: depth_with_transposes = 5, depth_without = 1

contains

   elemental logical function is_message(job)
      integer, intent(in) :: job

      is_message = job <= send_zv .or. job == sum_moments
   end function is_message

   !> In order of beats. Some beats may be empty.
   pure subroutine make_timetable(table, problem, style, pieces)
      type(timetable_entry), allocatable, intent(out) :: table(:)
      type(problem_type), intent(in) :: problem
      type(step_style), intent(in) :: style
      integer, intent(in) :: pieces
      integer :: beat

      allocate (table(0))
      if (style%pipelining == one_pipeline) then
         call add_single_pipeline(table, problem, pieces, style%allows_for_network)
      else
         if (problem%nonlinear) call add_spectral(table, problem, pieces, adds=.false.)
         if (style%pipelining == both_pipelined) then
            call add_pipelined_stencils(table, problem, pieces, next_beat(table))
         else
            call add_plain_stencils(table, problem, next_beat(table))
         end if
         call add(table, timetable_entry(update), next_beat(table))
      end if
      if (product(problem%procs(axis_v:)) > 1) call add(table, timetable_entry(sum_moments), next_beat(table))
      call add(table, timetable_entry(solve_fields), next_beat(table))
      call add(table, timetable_entry(gyroaverage), next_beat(table))
      table = [(pack(table, table%beat == beat), beat=0, next_beat(table) - 1)]
   end subroutine make_timetable

   !> The upper row of the paper's Fig. 3, with the fields a beat ahead of the distribution.
   pure subroutine add_spectral(table, problem, pieces, adds)
      type(timetable_entry), allocatable, intent(inout) :: table(:)
      type(problem_type), intent(in) :: problem
      integer, intent(in) :: pieces
      logical, intent(in) :: adds

      if (.not. problem%transposes()) then
         call add(table, timetable_entry(take_gradients), 0, pieces)
         call add(table, timetable_entry(take_bracket, adds=adds), depth_without, pieces)
         return
      end if
      if (problem%scheme == "paper") call add(table, timetable_entry(derive_fields), 0, pieces)
      call add(table, timetable_entry(send_fields), 1, pieces)
      call add(table, timetable_entry(take_gradients), 2, pieces)
      if (problem%scheme == "paper") call add(table, timetable_entry(derive_f), 1, pieces)
      call add(table, timetable_entry(send_f), 2, pieces)
      call add(table, timetable_entry(take_bracket), 3, pieces)
      call add(table, timetable_entry(return_bracket), 4, pieces)
      call add(table, timetable_entry(collect, adds=adds), depth_with_transposes, pieces)
   end subroutine add_spectral

   pure subroutine add_plain_stencils(table, problem, first)
      type(timetable_entry), allocatable, intent(inout) :: table(:)
      type(problem_type), intent(in) :: problem
      integer, value :: first

      if (problem%has_halo(axis_mu)) call add(table, timetable_entry(send_mu), first)
      if (has_zv_halo(problem)) call add(table, timetable_entry(send_zv), first)
      call add(table, terms(.true., problem%mu_halo, .true., problem%nonlinear), first + 1)
   end subroutine add_plain_stencils

   !> As in the paper's Appendix A. The halo in mu hides behind the xy-space terms. A piece's halos in z and v hide
   !> behind its own mu-space terms and the zv-space terms of the piece before. Terms are only parted where there is a
   !> message to hide.
   pure subroutine add_pipelined_stencils(table, problem, pieces, first)
      type(timetable_entry), allocatable, intent(inout) :: table(:)
      type(problem_type), intent(in) :: problem
      integer, intent(in) :: pieces
      integer, value :: first
      logical :: local_left, adds

      local_left = .not. problem%has_halo(axis_mu)
      if (.not. local_left) then
         call add(table, timetable_entry(send_mu), first)
         call add(table, terms(.true., .false., .false., problem%nonlinear), first)
      end if
      adds = problem%nonlinear .or. .not. local_left
      if (has_zv_halo(problem)) then
         call add(table, timetable_entry(send_zv), first + 1, pieces)
         call add(table, terms(local_left, problem%mu_halo, .false., adds), first + 1, pieces)
         call add(table, terms(.false., .false., .true., .true.), first + 2, pieces)
      else
         call add(table, terms(local_left, problem%mu_halo, .true., adds), first + 1)
      end if
   end subroutine add_pipelined_stencils

   !> Ours. Every beat holds a share of all the stage's work, so any message can hide behind any of it, and a piece is
   !> still in cache when its next job comes. Between nodes the stencils trail further, to give messages more time.
   pure subroutine add_single_pipeline(table, problem, pieces, between_nodes)
      type(timetable_entry), allocatable, intent(inout) :: table(:)
      type(problem_type), intent(in) :: problem
      integer, intent(in) :: pieces
      logical, intent(in) :: between_nodes
      integer :: bracket_at, terms_at, reach

      bracket_at = -1
      if (problem%nonlinear) bracket_at = merge(depth_with_transposes, depth_without, problem%transposes())
      if (between_nodes .and. problem%transposes()) bracket_at = bracket_at + 1
      terms_at = 2
      ! The halo in mu is one message, as large as all pieces' halos in z, so it needs a longer start.
      if (problem%has_halo(axis_mu) .or. (between_nodes .and. has_zv_halo(problem))) terms_at = terms_at + pieces/2
      if (between_nodes .and. problem%transposes()) terms_at = max(terms_at, bracket_at + drain_cover(problem, pieces))
      if (terms_at == bracket_at) terms_at = terms_at + 1
      reach = merge(ghost_width, 0, problem%mu_halo)

      if (problem%nonlinear) call add_spectral(table, problem, pieces, adds=terms_at < bracket_at)
      if (problem%has_halo(axis_mu)) call add(table, timetable_entry(send_mu, due=terms_at - 1), 0)
      if (has_zv_halo(problem)) call add(table, timetable_entry(send_zv, due=terms_at - 1), 0, pieces)
      ! With the link to themselves, the halos run ahead, so that the last has FFTs left to hide behind.
      if (between_nodes .and. .not. problem%transposes()) where (table%job == send_zv) table%beat = table%beat/2
      call add(table, terms(.true., problem%mu_halo, .true., problem%nonlinear .and. bracket_at < terms_at), &
               terms_at, pieces)
      ! A piece may change once its rate is complete and no stencil in mu has still to read it.
      call add(table, timetable_entry(update), max(bracket_at, terms_at + reach) + 1, pieces)
      if (between_nodes .and. problem%transposes()) then
         call postpone_returns(table, last=pieces - 1, needed_at=terms_at + pieces - 1)
         call shorten_fill(table)
      end if
   end subroutine add_single_pipeline

   !> How many pieces' stencils outlast the return of one bracket, if the link keeps up with the FFTs. It is one of a
   !> beat's three messages, and a stencil costs about as much for each mode as the FFTs do for each point.
   pure integer function drain_cover(problem, pieces)
      type(problem_type), intent(in) :: problem
      integer, intent(in) :: pieces

      drain_cover = 1 + int(min(int(pieces, i8), product(problem%grid(:2))/(3*product(problem%modes))))
   end function drain_cover

   !> A bracket gets two beats to return, so that a rank which is a little late holds nobody up. No FFT is left to
   !> hide the last one, so it travels behind the other pieces' stencils.
   pure subroutine postpone_returns(table, last, needed_at)
      type(timetable_entry), intent(inout) :: table(:)
      integer, intent(in) :: last, needed_at

      where (table%job == return_bracket) table%due = merge(needed_at - 2, table%due + 1, table%piece == last)
      where (table%job == collect) table%beat = merge(needed_at - 1, table%beat + 1, table%piece == last)
   end subroutine postpone_returns

   !> The first gradients are too short to hide two messages. So the second gradients get a beat of their own, in
   !> which the first piece of f may still arrive.
   pure subroutine shorten_fill(table)
      type(timetable_entry), intent(inout) :: table(:)
      integer, parameter :: split = 3
      logical :: stays(size(table))

      stays = table%beat == split .and. (is_message(table%job) .or. table%job == take_gradients)
      where (table%beat >= split .and. .not. stays) table%beat = table%beat + 1
      where (table%due >= split .or. (table%job == send_f .and. table%piece == 0)) table%due = table%due + 1
      where (.not. is_message(table%job)) table%due = table%beat
   end subroutine shorten_fill

   pure logical function has_zv_halo(problem)
      type(problem_type), intent(in) :: problem

      has_zv_halo = any(problem%has_halo([axis_z, axis_v]))
   end function has_zv_halo

   pure type(timetable_entry) function terms(local, mu, zv, adds)
      logical, intent(in) :: local, mu, zv, adds

      terms = timetable_entry(add_terms, adds=adds, local_terms=local, mu_terms=mu, zv_terms=zv)
   end function terms

   !> Once for all slabs, or for each of `pieces` in successive beats. The model's `due` counts from its own beat.
   pure subroutine add(table, model, beat, pieces)
      type(timetable_entry), allocatable, intent(inout) :: table(:)
      type(timetable_entry), intent(in) :: model
      integer, value :: beat
      integer, intent(in), optional :: pieces
      type(timetable_entry), allocatable :: added(:)
      integer :: i

      if (present(pieces)) then
         allocate (added(pieces), source=model)
         added%piece = [(i, i=0, pieces - 1)]
      else
         allocate (added(1), source=model)
      end if
      added%beat = beat + max(0, added%piece)
      added%due = added%beat + model%due
      table = [table, added]
   end subroutine add

   pure integer function next_beat(table)
      type(timetable_entry), intent(in) :: table(:)

      next_beat = maxval([-1, table%due]) + 1
   end function next_beat
end module gb_step_timetable
