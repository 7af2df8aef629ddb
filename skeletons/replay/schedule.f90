!> A step's operations in order, on a process grid, and the arithmetic of who takes part in each.
module gb_replay_schedule
   use gb_kinds, only: dp, i8
   use gb_text, only: string
   implicit none (type, external)
   private
   public :: schedule_type, call_type, communicator_type, statement_type, no_rank
   public :: alltoall, ialltoall, allgather, allreduce, allreduce_max, bcast, barrier, pingpong, halo, call_words
   public :: do_call, do_wait, do_work, element_words, real_bytes_in, reals_in, original

   !> The variant that makes the code's own calls.
   character(*), parameter :: original = "original"
   integer, parameter :: no_rank = -1

   integer, parameter :: alltoall = 1, ialltoall = 2, allgather = 3, allreduce = 4, allreduce_max = 5, bcast = 6, &
                         barrier = 7, pingpong = 8, halo = 9
   character(*), parameter :: call_words(*) = [character(13) :: "alltoall", "ialltoall", "allgather", "allreduce", &
                                               "allreduce-max", "bcast", "barrier", "pingpong", "halo"]

   character(*), parameter :: element_words(*) = [character(14) :: "real", "double", "complex", "double-complex"]
   integer(i8), parameter :: real_bytes_in(*) = [4_i8, 8_i8, 4_i8, 8_i8], reals_in(*) = [1_i8, 1_i8, 2_i8, 2_i8]

   integer, parameter :: do_call = 1, do_wait = 2, do_work = 3

   type :: communicator_type
      !> For each axis, whether the members differ along it.
      logical, allocatable :: spans(:)
   end type communicator_type

   type :: call_type
      character(:), allocatable :: name
      integer :: kind = 0, communicator = 0, element = 0
      !> Elements: for each peer in an all-to-all, each way in a halo, and otherwise a rank's own.
      integer(i8) :: count = 0
      !> Axes, or 0. The ranks at the start of `only` make the call, and those at the start of `without` do not.
      integer :: only = 0, without = 0
      !> A halo's axis, and whether it is posted and waited for with the next.
      integer :: along = 0
      logical :: with_next = .false.
      !> How often a step makes it.
      integer(i8) :: times = 0
   contains
      procedure :: element_bytes, block_bytes, is_all_to_all
   end type call_type

   type :: statement_type
      integer :: action = 0
      !> The call that is made or waited for, or the polls during work.
      integer :: number = 0
      integer :: timer = 0
      real(dp) :: seconds = 0
   end type statement_type

   type :: schedule_type
      type(string), allocatable :: axis_names(:), timers(:), note_keys(:), note_values(:)
      character(:), allocatable :: remark
      !> Ranks count along the first axis fastest.
      integer, allocatable :: axis_sizes(:)
      logical, allocatable :: periodic(:)
      type(communicator_type), allocatable :: communicators(:)
      type(call_type), allocatable :: calls(:)
      !> With every repeat written out, so that only calls, waits and work remain.
      type(statement_type), allocatable :: step(:)
   contains
      procedure :: work_seconds, size_of, coordinate, first_member, place_in, member, neighbour, makes
      procedure :: sent_blocks, received_blocks
   end type schedule_type

contains

   elemental integer(i8) function element_bytes(self)
      class(call_type), intent(in) :: self

      element_bytes = real_bytes_in(self%element)*reals_in(self%element)
   end function element_bytes

   elemental integer(i8) function block_bytes(self)
      class(call_type), intent(in) :: self

      block_bytes = self%count*self%element_bytes()
   end function block_bytes

   elemental logical function is_all_to_all(self)
      class(call_type), intent(in) :: self

      is_all_to_all = self%kind == alltoall .or. self%kind == ialltoall
   end function is_all_to_all

   pure real(dp) function work_seconds(self)
      class(schedule_type), intent(in) :: self

      work_seconds = sum(self%step%seconds)
   end function work_seconds

   pure integer function size_of(self, communicator)
      class(schedule_type), intent(in) :: self
      integer, intent(in) :: communicator

      size_of = product(self%axis_sizes, mask=self%communicators(communicator)%spans)
   end function size_of

   pure integer function coordinate(self, rank, axis)
      class(schedule_type), intent(in) :: self
      integer, intent(in) :: rank, axis

      coordinate = mod(rank/product(self%axis_sizes(:axis - 1)), self%axis_sizes(axis))
   end function coordinate

   !> The lowest rank of the communicator that holds this one.
   pure integer function first_member(self, communicator, rank)
      class(schedule_type), intent(in) :: self
      integer, intent(in) :: communicator, rank

      first_member = self%member(communicator, rank, 0)
   end function first_member

   !> A rank's own number in a communicator, whose members are in the order of their ranks.
   pure integer function place_in(self, communicator, rank) result(place)
      class(schedule_type), intent(in) :: self
      integer, intent(in) :: communicator, rank
      integer :: axis

      place = 0
      do axis = size(self%axis_sizes), 1, -1
         if (.not. self%communicators(communicator)%spans(axis)) cycle
         place = place*self%axis_sizes(axis) + self%coordinate(rank, axis)
      end do
   end function place_in

   !> The rank at a place in the communicator that holds `rank`.
   pure integer function member(self, communicator, rank, place)
      class(schedule_type), intent(in) :: self
      integer, intent(in) :: communicator, rank, place
      integer :: axis, stride, rest

      member = rank
      stride = 1
      rest = place
      do axis = 1, size(self%axis_sizes)
         associate (length => self%axis_sizes(axis))
            if (self%communicators(communicator)%spans(axis)) then
               member = member + stride*(mod(rest, length) - mod(rank/stride, length))
               rest = rest/length
            end if
            stride = stride*length
         end associate
      end do
   end function member

   !> The rank one step (-1 or 1) along an axis, or no_rank past the end of an open one.
   pure integer function neighbour(self, rank, axis, step)
      class(schedule_type), intent(in) :: self
      integer, intent(in) :: rank, axis, step
      integer :: here, there

      here = self%coordinate(rank, axis)
      there = modulo(here + step, self%axis_sizes(axis))
      neighbour = rank + (there - here)*product(self%axis_sizes(:axis - 1))
      if (there /= here + step .and. .not. self%periodic(axis)) neighbour = no_rank
   end function neighbour

   pure logical function makes(self, rank, made)
      class(schedule_type), intent(in) :: self
      integer, intent(in) :: rank
      type(call_type), intent(in) :: made
      integer :: last

      makes = .true.
      if (made%only > 0) makes = self%coordinate(rank, made%only) == 0
      if (made%without > 0) makes = makes .and. self%coordinate(rank, made%without) > 0
      if (made%kind == pingpong) then
         last = self%size_of(made%communicator) - 1
         makes = makes .and. last > 0 .and. any(self%place_in(made%communicator, rank) == [0, last])
      end if
   end function makes

   !> The blocks of `count` elements in a call's send buffer.
   pure integer function sent_blocks(self, made) result(blocks)
      class(schedule_type), intent(in) :: self
      type(call_type), intent(in) :: made

      blocks = self%received_blocks(made)
      if (made%kind == allgather) blocks = 1
   end function sent_blocks

   pure integer function received_blocks(self, made) result(blocks)
      class(schedule_type), intent(in) :: self
      type(call_type), intent(in) :: made

      select case (made%kind)
      case (alltoall, ialltoall, allgather)
         blocks = self%size_of(made%communicator)
      case (halo)
         blocks = 2
      case (barrier)
         blocks = 0
      case default
         blocks = 1
      end select
   end function received_blocks
end module gb_replay_schedule
