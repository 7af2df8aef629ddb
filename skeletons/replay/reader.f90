!> Reads a schedule's text, which docs/decks.md gives: statements between slashes, each of words between commas.
module gb_replay_reader
   use gb_errors, only: error_type, fail
   use gb_kinds, only: dp, i8
   use gb_process_grid, only: most_ranks
   use gb_replay_schedule, only: allreduce_max, call_type, call_words, communicator_type, do_call, do_wait, do_work, &
                                 element_words, halo, ialltoall, reals_in, schedule_type, statement_type
   use gb_text, only: append, join, parse_integer, parse_real, position_in, split_at, starts_with, str, string
   implicit none (type, external)
   private
   public :: read_schedule

   integer, parameter :: version = 1, most_operations = 10**6
   real(dp), parameter :: longest_work = 1.0e5_dp

   type :: reader_type
      type(schedule_type) :: schedule
      !> Of the statement that is being read.
      type(string), allocatable :: words(:)
      type(string), allocatable :: communicator_names(:), call_names(:), call_texts(:)
      !> For each repeat that has not ended: its times, and how long the step was when it began.
      integer, allocatable :: times(:), began(:)
      !> The first mistake.
      character(:), allocatable :: fault
   contains
      procedure :: read_statement, read_axis, read_communicator, read_call, read_qualifier, end_repeat
      procedure :: refuse, word, whole, known, timer
   end type reader_type

contains

   !> With 0 `ranks`, the process grid gives their number.
   subroutine read_schedule(schedule, text, ranks, error)
      type(schedule_type), intent(out) :: schedule
      character(*), intent(in) :: text
      integer, intent(inout) :: ranks
      type(error_type), allocatable, intent(out) :: error
      type(reader_type) :: reader
      type(string), allocatable :: statements(:)
      integer :: i

      if (.not. starts_with(text, "schedule,"//str(version)//"/")) then
         call fail(error, "it does not begin with 'schedule,"//str(version)//"/', the version that this program reads")
         return
      end if
      associate (s => reader%schedule)
         allocate (s%axis_names(0), s%axis_sizes(0), s%periodic(0), s%timers(0), s%note_keys(0), s%note_values(0))
         allocate (s%communicators(0), s%calls(0), s%step(0))
         s%remark = ""
      end associate
      allocate (reader%communicator_names(0), reader%call_names(0), reader%call_texts(0))
      allocate (reader%times(0), reader%began(0))

      call split_at(text, "/", statements)
      do i = 2, size(statements)
         call split_at(statements(i)%text, ",", reader%words)
         call reader%read_statement()
         if (allocated(reader%fault)) then
            call fail(error, "in '"//statements(i)%text//"', "//reader%fault)
            return
         end if
      end do
      schedule = reader%schedule
      if (size(reader%times) > 0) call fail(error, "a repeat has no end")
      if (.not. allocated(error)) call count_calls(schedule, error)
      if (.not. allocated(error)) call fit_grid(schedule%axis_sizes, ranks, error)
   end subroutine read_schedule

   subroutine read_statement(self)
      class(reader_type), intent(inout) :: self
      type(statement_type) :: statement
      logical :: ok

      select case (self%word(1))
      case ("note")
         call append(self%schedule%note_keys, self%word(2))
         call append(self%schedule%note_values, self%word(3))
      case ("remark")
         self%schedule%remark = join(self%words(2:), " ")
      case ("axis")
         call self%read_axis()
      case ("communicator")
         call self%read_communicator()
      case ("repeat")
         self%times = [self%times, self%whole(2, least=1)]
         self%began = [self%began, size(self%schedule%step)]
      case ("end")
         call self%end_repeat()
      case ("wait")
         statement%action = do_wait
         statement%number = self%known(self%word(2), self%call_names, "call")
         statement%timer = self%timer(3)
      case ("work")
         statement%action = do_work
         statement%timer = self%timer(2)
         call parse_real(self%word(3), statement%seconds, ok)
         if (ok) ok = statement%seconds >= 0 .and. statement%seconds <= longest_work
         if (.not. ok) call self%refuse("the seconds must be from 0 to "//str(longest_work))
         statement%number = self%whole(4, least=0)
      case default
         call self%read_call(statement)
      end select
      if (statement%action > 0) self%schedule%step = [self%schedule%step, statement]
   end subroutine read_statement

   subroutine read_axis(self)
      class(reader_type), intent(inout) :: self

      if (size(self%communicator_names) > 0) call self%refuse("axes come before communicators")
      if (self%word(4) /= "periodic" .and. self%word(4) /= "open") call self%refuse("an axis is periodic or open")
      call append(self%schedule%axis_names, self%word(2))
      self%schedule%axis_sizes = [self%schedule%axis_sizes, self%whole(3, least=0)]
      self%schedule%periodic = [self%schedule%periodic, self%word(4) == "periodic"]
   end subroutine read_axis

   subroutine read_communicator(self)
      class(reader_type), intent(inout) :: self
      type(communicator_type) :: communicator
      integer :: axis, i

      allocate (communicator%spans(size(self%schedule%axis_names)), source=.false.)
      do i = 3, size(self%words)
         axis = self%known(self%word(i), self%schedule%axis_names, "axis")
         if (axis > 0) communicator%spans(axis) = .true.
      end do
      call append(self%communicator_names, self%word(2))
      self%schedule%communicators = [self%schedule%communicators, communicator]
   end subroutine read_communicator

   subroutine read_call(self, statement)
      class(reader_type), intent(inout) :: self
      type(statement_type), intent(out) :: statement
      type(call_type) :: made
      integer :: i

      made%kind = findloc(call_words == self%word(1), .true., dim=1)
      if (made%kind == 0) call self%refuse("'"//self%word(1)//"' is no kind of statement")
      made%name = self%word(2)
      statement%timer = self%timer(3)
      made%communicator = self%known(self%word(4), self%communicator_names, "communicator")
      made%count = self%whole(5, least=0)
      made%element = findloc(element_words == self%word(6), .true., dim=1)
      if (made%element == 0) call self%refuse("the element must be real, double, complex or double-complex")
      if (allocated(self%fault)) return
      do i = 7, size(self%words)
         call self%read_qualifier(self%word(i), made)
      end do
      if (made%kind == halo .neqv. made%along > 0) call self%refuse("a halo, and nothing else, has along=AXIS")
      if (made%with_next .and. made%kind /= halo) call self%refuse("only a halo has with-next")
      if (made%kind == allreduce_max .and. reals_in(made%element) > 1) call self%refuse("a maximum is of reals")
      associate (spans => self%schedule%communicators(made%communicator)%spans)
         if (made%is_all_to_all() .and. count(spans .and. .not. eoshift(spans, 1)) /= 1) then
            call self%refuse("the axes of an all-to-all must follow each other")
         end if
      end associate

      if (position_in(self%call_names, made%name) == 0) then
         call append(self%call_names, made%name)
         call append(self%call_texts, join(self%words, ","))
         self%schedule%calls = [self%schedule%calls, made]
      end if
      statement%action = do_call
      statement%number = position_in(self%call_names, made%name)
      if (self%call_texts(statement%number)%text /= join(self%words, ",")) call self%refuse("the name is taken")
   end subroutine read_call

   subroutine read_qualifier(self, qualifier, made)
      class(reader_type), intent(inout) :: self
      character(*), intent(in) :: qualifier
      type(call_type), intent(inout) :: made
      integer :: equals, axis

      if (qualifier == "with-next") then
         made%with_next = .true.
         return
      end if
      equals = index(qualifier, "=")
      axis = self%known(qualifier(equals + 1:), self%schedule%axis_names, "axis")
      if (axis == 0) return
      select case (qualifier(:equals))
      case ("only=")
         made%only = axis
      case ("without=")
         made%without = axis
      case ("along=")
         made%along = axis
      case default
         call self%refuse("'"//qualifier//"' is none of only=, without=, along= and with-next")
      end select
      if (self%schedule%communicators(made%communicator)%spans(axis) .neqv. qualifier(:equals) == "along=") then
         call self%refuse("along= takes an axis of the communicator, and only= and without= take another")
      end if
   end subroutine read_qualifier

   subroutine end_repeat(self)
      class(reader_type), intent(inout) :: self
      type(statement_type), allocatable :: body(:)
      integer :: last

      last = size(self%times)
      if (last == 0) then
         call self%refuse("no repeat has begun")
         return
      end if
      associate (began => self%began(last), times => self%times(last))
         if (began + int(size(self%schedule%step) - began, i8)*times > most_operations) then
            call self%refuse("the step grows beyond "//str(most_operations)//" operations")
         else if (size(self%schedule%step) > began) then
            body = self%schedule%step(began + 1:) ! Not by an implied loop, which ifx 2026 miscompiles.
            self%schedule%step = [self%schedule%step(:began), reshape(body, [times*size(body)], pad=body)]
         end if
      end associate
      self%times = self%times(:last - 1)
      self%began = self%began(:last - 1)
   end subroutine end_repeat

   !> Also refuses an order that would lose a request, or leave ranks waiting for each other.
   pure subroutine count_calls(schedule, error)
      type(schedule_type), intent(inout) :: schedule
      type(error_type), allocatable, intent(out) :: error
      logical :: pending(size(schedule%calls)), joined
      integer :: i

      pending = .false.
      do i = 1, size(schedule%step)
         if (schedule%step(i)%action == do_work) cycle
         associate (action => schedule%step(i)%action, number => schedule%step(i)%number)
            associate (made => schedule%calls(number))
               if (pending(number) .neqv. action == do_wait) then
                  call fail(error, "the posts of '"//made%name//"' and the waits for it do not alternate")
                  return
               end if
               pending(number) = action == do_call .and. made%kind == ialltoall
               if (action == do_call) made%times = made%times + 1
               if (.not. made%with_next) cycle
               joined = i < size(schedule%step)
               if (joined) joined = schedule%step(i + 1)%action == do_call
               if (joined) joined = goes_with(made, schedule%calls(schedule%step(i + 1)%number))
               if (.not. joined) then
                  call fail(error, "no halo of the same ranks follows '"//made%name//"'")
                  return
               end if
            end associate
         end associate
      end do
      if (any(pending)) then
         call fail(error, "nothing waits for '"//schedule%calls(findloc(pending, .true., dim=1))%name//"'")
      else if (size(schedule%calls) == 0) then
         call fail(error, "it makes no call")
      end if
   end subroutine count_calls

   pure logical function goes_with(first, second)
      type(call_type), intent(in) :: first, second

      goes_with = second%kind == halo .and. second%only == first%only .and. second%without == first%without
   end function goes_with

   pure subroutine fit_grid(sizes, ranks, error)
      integer, intent(inout) :: sizes(:), ranks
      type(error_type), allocatable, intent(out) :: error
      integer :: fixed

      if (product(real(max(1, sizes), dp)) > most_ranks .or. count(sizes == 0) > 1) then
         call fail(error, "its process grid may have one axis of size 0, and "//str(most_ranks)//" ranks at most")
         return
      end if
      fixed = product(max(1, sizes))
      if (ranks == 0) ranks = fixed
      if (ranks /= fixed .and. (all(sizes > 0) .or. mod(ranks, fixed) /= 0)) then
         call fail(error, "its process grid, "//str(sizes)//", does not make "//str(ranks)//" ranks")
      else
         where (sizes == 0) sizes = ranks/fixed
      end if
   end subroutine fit_grid

   pure subroutine refuse(self, reason)
      class(reader_type), intent(inout) :: self
      character(*), intent(in) :: reason

      if (.not. allocated(self%fault)) self%fault = reason
   end subroutine refuse

   !> Empty past the statement's end.
   pure function word(self, position)
      class(reader_type), intent(in) :: self
      integer, intent(in) :: position
      character(:), allocatable :: word

      word = ""
      if (position <= size(self%words)) word = self%words(position)%text
   end function word

   integer function whole(self, position, least)
      class(reader_type), intent(inout) :: self
      integer, intent(in) :: position, least
      integer(i8) :: value
      logical :: ok

      whole = least
      call parse_integer(self%word(position), value, ok)
      if (ok) ok = value >= least .and. value <= huge(whole)
      if (ok) whole = int(value)
      if (.not. ok) call self%refuse("'"//self%word(position)//"' is no whole number from "//str(least)//" to " &
                                     //str(huge(whole)))
   end function whole

   integer function known(self, name, names, noun)
      class(reader_type), intent(inout) :: self
      character(*), intent(in) :: name, noun
      type(string), intent(in) :: names(:)

      known = position_in(names, name)
      if (known == 0) call self%refuse("'"//name//"' is no earlier "//noun)
   end function known

   integer function timer(self, position)
      class(reader_type), intent(inout) :: self
      integer, intent(in) :: position
      character(:), allocatable :: name

      name = self%word(position)
      if (len(name) == 0) call self%refuse("the timer is missing")
      if (position_in(self%schedule%timers, name) == 0) call append(self%schedule%timers, name)
      timer = position_in(self%schedule%timers, name)
   end function timer
end module gb_replay_reader
