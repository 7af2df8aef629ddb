!> Which neighbours a rank talks to in a round. A shift begins with all of them. Two ranks go on to another round
!> if either told the other that it has more to come, so both decide alike, and nobody else need know.
!>
!> Ranks that talk are thus always in the same round of the same shift, and a rank waits for none that is further
!> on. That rules out deadlock, however far apart the others are.
module gb_shifter_round
   use gb_kinds, only: i8
   use gb_shifter_route, only: route_type
   implicit none (type, external)
   private
   public :: round_type, first_round

   !> Every array is by lane.
   type :: round_type
      !> Whether the lane's destination takes part, and whether its source does.
      logical, allocatable :: sends(:), receives(:)
      !> Whether this rank has more for the destination, and whether the source has more for this rank.
      logical, allocatable :: more_out(:), more_in(:)
      !> The lane by which the destination answers.
      integer, allocatable :: back(:)
      integer(i8), private :: queue = 0
   contains
      procedure :: restart, goes_on, advance, stated, hear
   end type round_type

contains

   pure type(round_type) function first_round(route) result(round)
      type(route_type), intent(in) :: route
      integer :: lane

      round%queue = route%queue
      allocate (round%back, source=[(findloc(route%from, route%to(lane), dim=1), lane=1, route%lanes)])
      allocate (round%sends(route%lanes), round%receives(route%lanes))
      allocate (round%more_out(route%lanes), round%more_in(route%lanes))
      call round%restart()
   end function first_round

   pure subroutine restart(self)
      class(round_type), intent(inout) :: self

      self%sends = .true.
      self%receives = .true.
      self%more_out = .false.
      self%more_in = .false.
   end subroutine restart

   !> Once the sources have been heard: whether each destination takes part in the next round.
   pure function goes_on(self)
      class(round_type), intent(in) :: self
      logical :: goes_on(size(self%sends))

      goes_on = self%sends .and. (self%more_out .or. self%more_in(self%back))
   end function goes_on

   pure subroutine advance(self)
      class(round_type), intent(inout) :: self

      self%sends = self%goes_on()
      self%receives = self%sends(self%back)
   end subroutine advance

   !> The counts as they are sent. Only a full queue can have more to come, and its count is then one too many.
   pure function stated(self, counts)
      class(round_type), intent(in) :: self
      integer(i8), intent(in) :: counts(:)
      integer(i8) :: stated(size(counts))

      stated = counts + merge(1, 0, self%more_out)
   end function stated

   !> Takes the count that a lane's source stated, and gives the particles that come with it.
   pure subroutine hear(self, lane, stated, particles)
      class(round_type), intent(inout) :: self
      integer, intent(in) :: lane
      integer(i8), intent(in) :: stated
      integer(i8), intent(out) :: particles

      self%more_in(lane) = stated > self%queue
      particles = min(stated, self%queue)
   end subroutine hear
end module gb_shifter_round
