!> Any schedule under the measuring loop. The messages of every step are checked, before the next is prepared.
module gb_replay_benchmark
   use gb_audit, only: audit_type, step_salt
   use gb_benchmark, only: add_variant, benchmark, variant_entry
   use gb_errors, only: error_type
   use gb_exchange_options, only: add_exchange_variants
   use gb_json, only: json_object
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_plan, only: plan_type
   use gb_replay_gpu, only: take_gpu
   use gb_replay_plan, only: plan_replay
   use gb_replay_player, only: player_type
   use gb_replay_reader, only: read_schedule
   use gb_replay_schedule, only: original, schedule_type
   use gb_simulation, only: memory_is_folded, simulated
   use gb_text, only: parse_integer
   use gb_workload, only: median
   implicit none (type, external)
   private
   public :: replay_benchmark

   type, extends(benchmark) :: replay_benchmark
      type(schedule_type) :: schedule
      character(6) :: memory = "host"
      type(player_type) :: player
      logical :: has_stepped = .false.
      !> What was first found wrong, in any step; empty if nothing was.
      character(:), allocatable :: fault
   contains
      procedure, nopass :: variants => list_variants
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
      procedure, private :: check_latest_step, record_copies
   end type replay_benchmark

contains

   subroutine list_variants(variants)
      type(variant_entry), allocatable, intent(out) :: variants(:)

      call add_variant(variants, original, "The code's own MPI calls.")
      call add_exchange_variants(variants, shared_output=.false.)  ! A code's own buffers are private.
   end subroutine list_variants

   subroutine configure(self, options)
      class(replay_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options
      character(:), allocatable :: text
      type(error_type), allocatable :: error

      call options%choice("memory", self%memory, "host|device|staged", "Where the messages lie. See docs/gpus.md.")
      if (simulated .and. self%memory /= "host") call options%reject("memory", "a simulated node has no GPU", "host")
      call options%text("schedule", text, "TEXT", "The step's operations. docs/decks.md gives the format.")
      if (len(text) == 0) then
         call options%reject("schedule", "is needed; 'gyrobench run DECK --dry-run' makes one", "TEXT")
         return
      end if
      call read_schedule(self%schedule, text, self%launch%ranks, error)
      if (allocated(error)) then
         call options%refuse("--schedule: "//error%message)
      else
         call add_notes(options%parameters, self%schedule)
      end if
   end subroutine configure

   subroutine add_notes(parameters, schedule)
      type(json_object), intent(inout) :: parameters
      type(schedule_type), intent(in) :: schedule
      integer(i8) :: number
      logical :: is_number
      integer :: i

      call parameters%set("procs", schedule%axis_sizes)
      do i = 1, size(schedule%note_keys)
         call parse_integer(schedule%note_values(i)%text, number, is_number)
         if (is_number) then
            call parameters%set(schedule%note_keys(i)%text, number)
         else
            call parameters%set(schedule%note_keys(i)%text, schedule%note_values(i)%text)
         end if
      end do
   end subroutine add_notes

   subroutine describe(self, variant, plan)
      class(replay_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan

      call plan_replay(self%schedule, variant, self%memory, self%launch, plan)
   end subroutine describe

   subroutine set_up(self, variant, error)
      class(replay_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      if (self%memory /= "host") call take_gpu(self%memory, variant, self%world, self%results, self%conditions, error)
      if (allocated(error)) return
      call self%player%set_up(self%schedule, variant, self%memory, self%world, self%computes, self%communicates, error)
      self%fault = ""
      call self%results%set("computation", "none")
      if (self%computes .and. self%schedule%work_seconds() > 0) call self%results%set("computation", "timed")
   end subroutine set_up

   subroutine prepare(self, step)
      class(replay_benchmark), intent(inout) :: self
      integer, intent(in) :: step

      if (memory_is_folded()) return
      if (step == 1 .and. self%memory == "staged") self%player%copy_seconds = 0
      call self%check_latest_step()
      call self%player%messages%prepare(step_salt(step, self%seed))
   end subroutine prepare

   subroutine step(self)
      class(replay_benchmark), intent(inout) :: self

      call self%player%play(self%phases)
      self%has_stepped = .true.
   end subroutine step

   subroutine check_latest_step(self)
      class(replay_benchmark), intent(inout) :: self

      if (.not. (self%has_stepped .and. self%computes .and. self%communicates)) return
      if (len(self%fault) == 0) self%fault = self%player%messages%first_fault()
   end subroutine check_latest_step

   subroutine check(self, audit)
      class(replay_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit
      real(dp) :: whole, exposed

      call self%check_latest_step()
      call audit%require(len(self%fault) == 0, self%fault)
      if (self%schedule%work_seconds() > 0) then
         whole = median(self%measured%steps)
         exposed = max(0.0_dp, whole - self%schedule%work_seconds())
         call self%results%set("work_seconds", self%schedule%work_seconds())
         call self%results%set("exposed_seconds", exposed)
         call self%results%set("exposed_share", exposed/whole)
      end if
      if (len(self%schedule%remark) > 0) call self%results%set("remark", self%schedule%remark)
      if (self%memory == "staged") call self%record_copies()
   end subroutine check

   !> For each timer, the seconds a step of the rank whose copies took longest.
   subroutine record_copies(self)
      class(replay_benchmark), intent(inout) :: self
      type(json_object) :: timers
      real(dp) :: seconds
      integer :: i

      do i = 1, size(self%schedule%timers)
         seconds = self%world%largest(self%player%copy_seconds(i))
         call timers%set(self%schedule%timers(i)%text, seconds/size(self%measured%steps))
      end do
      call self%results%set("copy_seconds", timers)
   end subroutine record_copies

   subroutine tear_down(self)
      class(replay_benchmark), intent(inout) :: self

      call self%player%free()
   end subroutine tear_down
end module gb_replay_benchmark
