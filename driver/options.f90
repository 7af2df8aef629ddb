!> The command line. Asking for an option declares it: the one call parses and checks it, adds it to --help,
!> and notes its value for the record. The variable passed in holds the default.
!> The first mistake is kept and the variable left alone, so a program asks for everything and checks once.
module gb_options
   use gb_errors, only: error_type, fail
   use gb_json, only: json_object
   use gb_kinds, only: dp, i8
   use gb_text, only: append, join, nearest_word, parse_integer, parse_real, position_in, split_at, starts_with, str, &
                      string
   implicit none (type, external)
   private
   public :: option_set, new_options, command_arguments

   type :: option_set
      !> The effective values of the options that shape the work, under their names in snake case.
      type(json_object) :: parameters
      !> While false, options are left out of `parameters`.
      logical :: shapes_work = .true.
      !> A choice may be a list. `cases` counts the combinations, and `label` names this one.
      integer :: cases = 1
      character(:), allocatable :: label
      type(string), allocatable :: help(:)
      integer, private :: case_number = 1
      type(string), allocatable, private :: names(:), values(:), declared(:)
      type(error_type), allocatable, private :: error
   contains
      generic :: get => get_integer, get_long, get_real, get_longs, get_reals
      procedure :: text, choice, added_choice, flag, given, reject, refuse, failed, finish
      procedure, private :: get_integer, get_long, get_real, get_longs, get_reals, declare, read_longs, read_reals
   end type option_set

   character(*), parameter :: no_value = achar(0)

contains

   subroutine command_arguments(arguments)
      type(string), allocatable, intent(out) :: arguments(:)
      integer :: i, length

      allocate (arguments(command_argument_count()))
      do i = 1, size(arguments)
         call get_command_argument(i, length=length)
         allocate (character(length) :: arguments(i)%text)
         if (length > 0) call get_command_argument(i, arguments(i)%text)
      end do
   end subroutine command_arguments

   !> If an option is repeated, the last one counts.
   pure subroutine new_options(self, arguments, case_number)
      type(option_set), intent(out) :: self
      type(string), intent(in) :: arguments(:)
      integer, intent(in) :: case_number
      integer :: i, equals, latest

      allocate (self%names(0), self%values(0), self%declared(0), self%help(0))
      self%case_number = case_number
      self%label = ""
      latest = 0
      do i = 1, size(arguments)
         associate (word => arguments(i)%text)
            if (starts_with(word, "--")) then
               equals = index(word//"=", "=")
               if (.not. self%given(word(3:equals - 1))) then
                  call append(self%names, word(3:equals - 1))
                  call append(self%values, no_value)
               end if
               latest = position_in(self%names, word(3:equals - 1))
               self%values(latest)%text = no_value
               if (equals > len(word)) cycle
               self%values(latest)%text = word(equals + 1:)
            else if (latest > 0) then
               self%values(latest)%text = word
            else if (.not. self%failed()) then
               call fail(self%error, "unexpected '"//word//"': options look like --steps 10; see --help")
            end if
            latest = 0
         end associate
      end do
   end subroutine new_options

   pure logical function given(self, name)
      class(option_set), intent(in) :: self
      character(*), intent(in) :: name

      given = position_in(self%names, name) > 0
   end function given

   pure logical function failed(self)
      class(option_set), intent(in) :: self

      failed = allocated(self%error)
   end function failed

   !> Refuses an option, with the reason and a value that would work.
   pure subroutine reject(self, name, reason, example)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, reason, example
      character(:), allocatable :: typed

      if (self%failed()) return
      typed = "--"//name
      if (self%given(name)) then
         associate (value => self%values(position_in(self%names, name))%text)
            if (value /= no_value) typed = typed//" '"//value//"'"
         end associate
      end if
      call fail(self%error, typed//": "//reason//"; try "//trim("--"//name//" "//example))
   end subroutine reject

   !> For a value that is too long to quote, so the message is the caller's.
   pure subroutine refuse(self, message)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: message

      if (.not. self%failed()) call fail(self%error, message)
   end subroutine refuse

   !> After the last option was asked for. An unknown one comes first: it often explains the other mistakes.
   pure subroutine finish(self, error)
      class(option_set), intent(in) :: self
      type(error_type), allocatable, intent(out) :: error
      integer :: i

      do i = 1, size(self%names)
         associate (name => self%names(i)%text)
            if (position_in(self%declared, name) > 0) cycle
            call fail(error, "unknown option --"//name//"; the nearest is --"//nearest_word(name, self%declared))
            return
         end associate
      end do
      if (self%failed()) call fail(error, self%error%message)
   end subroutine finish

   !> Leaves `typed` unallocated unless the option was given properly. A flag has no `form`.
   pure subroutine declare(self, name, form, help, default, typed)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, form, help, default
      character(:), allocatable, intent(out) :: typed
      character(:), allocatable :: line

      call append(self%declared, name)
      line = "  --"//name//" "//form
      if (len(line) > 28) line = line//new_line(line)//repeat(" ", 29)
      line = line//repeat(" ", max(1, 30 - len(line)))//help
      if (len(default) > 0) line = line//" ["//default//"]"
      call append(self%help, line)

      if (.not. self%given(name)) return
      typed = self%values(position_in(self%names, name))%text
      if (len(form) == 0 .and. typed /= no_value) then
         call self%reject(name, "takes no value", "")
      else if (len(form) > 0 .and. (typed == no_value .or. len(typed) == 0)) then
         if (len(default) > 0) call self%reject(name, "needs a value", default)
         call self%reject(name, "needs a value", form)
      else
         return
      end if
      deallocate (typed)
   end subroutine declare

   pure subroutine flag(self, name, value, help)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, help
      logical, intent(out) :: value
      character(:), allocatable :: typed

      call self%declare(name, "", help, "", typed)
      value = allocated(typed)
      if (self%shapes_work) call self%parameters%set(key(name), value)
   end subroutine flag

   !> Free text, such as a path. An unallocated value defaults to empty. Never a parameter of the work.
   pure subroutine text(self, name, value, form, help)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, form, help
      character(:), allocatable, intent(inout) :: value
      character(:), allocatable :: typed

      if (.not. allocated(value)) value = ""
      call self%declare(name, form, help, value, typed)
      if (allocated(typed)) value = typed
   end subroutine text

   !> One of `choices`, which are separated by "|". A list, or "all", makes a case of each.
   pure subroutine choice(self, name, value, choices, help)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, choices, help
      ! allow(assumed-size-character-intent)
      character(*), intent(inout) :: value
      character(:), allocatable :: typed
      type(string), allocatable :: valid(:), wanted(:)
      integer :: i

      call self%declare(name, choices, help, trim(value), typed)
      if (allocated(typed)) then
         call split_at(choices, "|", valid)
         call split_at(typed, ",", wanted)
         if (typed == "all") wanted = valid
         do i = 1, size(wanted)
            if (position_in(valid, wanted(i)%text) > 0) cycle
            call self%reject(name, "must be one of "//join(valid, ", "), nearest_word(wanted(i)%text, valid))
            return
         end do
         value = wanted(1 + mod((self%case_number - 1)/self%cases, size(wanted)))%text
         self%cases = self%cases*size(wanted)
         if (size(wanted) > 1) self%label = self%label//" "//trim(value)
      end if
      if (self%shapes_work) call self%parameters%set(key(name), trim(value))
   end subroutine choice

   !> A choice that is among the parameters only if given, so that stored records without it are of the same point.
   pure subroutine added_choice(self, name, value, choices, help)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, choices, help
      ! allow(assumed-size-character-intent)
      character(*), intent(inout) :: value

      self%shapes_work = self%given(name)
      call self%choice(name, value, choices, help)
      self%shapes_work = .true.
   end subroutine added_choice

   pure subroutine get_integer(self, name, value, help, least, most)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, help
      integer, intent(inout) :: value
      integer, intent(in) :: least
      integer, intent(in), optional :: most
      integer(i8) :: wide, highest

      wide = value
      highest = huge(value)
      if (present(most)) highest = most
      call self%get_long(name, wide, help, int(least, i8), highest)
      value = int(wide)
   end subroutine get_integer

   pure subroutine get_long(self, name, value, help, least, most)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, help
      integer(i8), intent(inout) :: value
      integer(i8), intent(in) :: least, most
      integer(i8) :: values(1)

      values = value
      call self%read_longs(name, values, "N", help, least, most)
      value = values(1)
      if (self%shapes_work) call self%parameters%set(key(name), value)
   end subroutine get_long

   !> Extents and the like: as many as `values` holds, each from `least` to the largest default integer.
   pure subroutine get_longs(self, name, values, form, help, least)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, form, help
      integer(i8), intent(inout) :: values(:)
      integer, intent(in) :: least

      call self%read_longs(name, values, form, help, int(least, i8), int(huge(least), i8))
      if (self%shapes_work) call self%parameters%set(key(name), values)
   end subroutine get_longs

   pure subroutine get_real(self, name, value, help, least, most)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, help
      real(dp), intent(inout) :: value
      real(dp), intent(in) :: least, most
      real(dp) :: values(1)

      values = value
      call self%read_reals(name, values, "X", help, least, most)
      value = values(1)
      if (self%shapes_work) call self%parameters%set(key(name), value)
   end subroutine get_real

   pure subroutine get_reals(self, name, values, form, help, least, most)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, form, help
      real(dp), intent(inout) :: values(:)
      real(dp), intent(in) :: least, most

      call self%read_reals(name, values, form, help, least, most)
      if (self%shapes_work) call self%parameters%set(key(name), values)
   end subroutine get_reals

   pure subroutine read_longs(self, name, values, form, help, least, most)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, form, help
      integer(i8), intent(inout) :: values(:)
      integer(i8), intent(in) :: least, most
      character(:), allocatable :: typed, default
      type(string), allocatable :: fields(:)
      integer(i8) :: parsed(size(values))
      logical :: ok(size(values))
      integer :: i

      ! A default outside the range stands for "not set".
      default = ""
      if (all(values >= least)) default = str(values)
      call self%declare(name, form, help, default, typed)
      if (.not. allocated(typed)) return
      call split_at(typed, ",", fields)
      ok = .false.
      do i = 1, merge(size(values), 0, size(fields) == size(values))
         call parse_integer(trim(adjustl(fields(i)%text)), parsed(i), ok(i))
         ok(i) = ok(i) .and. parsed(i) >= least .and. parsed(i) <= most
      end do
      if (all(ok)) then
         values = parsed
      else
         call self%reject(name, needs(size(values), "whole number", form, str(least), str(most)), &
                          str(min(most, max(least, values))))
      end if
   end subroutine read_longs

   pure subroutine read_reals(self, name, values, form, help, least, most)
      class(option_set), intent(inout) :: self
      character(*), intent(in) :: name, form, help
      real(dp), intent(inout) :: values(:)
      real(dp), intent(in) :: least, most
      character(:), allocatable :: typed, default
      type(string), allocatable :: fields(:)
      real(dp) :: parsed(size(values))
      logical :: ok(size(values))
      integer :: i

      default = ""
      if (all(values >= least)) default = str(values)
      call self%declare(name, form, help, default, typed)
      if (.not. allocated(typed)) return
      call split_at(typed, ",", fields)
      ok = .false.
      do i = 1, merge(size(values), 0, size(fields) == size(values))
         call parse_real(trim(adjustl(fields(i)%text)), parsed(i), ok(i))
         ok(i) = ok(i) .and. parsed(i) >= least .and. parsed(i) <= most
      end do
      if (all(ok)) then
         values = parsed
      else
         call self%reject(name, needs(size(values), "number", form, str(least), str(most)), &
                          str(min(most, max(least, values))))
      end if
   end subroutine read_reals

   pure function needs(count, noun, form, least, most) result(reason)
      integer, intent(in) :: count
      character(*), intent(in) :: noun, form, least, most
      character(:), allocatable :: reason

      reason = "needs one "//noun
      if (count > 1) reason = "needs "//str(count)//" "//noun//"s ("//form//"), each"
      reason = reason//" from "//least//" to "//most
   end function needs

   pure function key(name)
      character(*), intent(in) :: name
      character(len(name)) :: key
      integer :: i

      do i = 1, len(name)
         key(i:i) = merge("_", name(i:i), name(i:i) == "-")
      end do
   end function key
end module gb_options
