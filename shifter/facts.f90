!> What the engine and the plans need to know of a shifter. The factory states them.
module gb_shifter_facts
   implicit none (type, external)
   private
   public :: shifter_facts, whole_lanes, batches, pieces

   !> How a lane's movers are cut into transfers.
   integer, parameter :: whole_lanes = 1, batches = 2, pieces = 3

   type :: shifter_facts
      character(16) :: name = ""
      character(96) :: description = ""
      !> What carries the particles. Empty for a limit, which sends nothing.
      character(16) :: operation = ""
      integer :: cut = whole_lanes
      !> Whether particles hop from neighbour to neighbour. That needs an extension of buffered_transport.
      logical :: multi_stage = .false.
      !> Whether it cannot look for arrivals without waiting for them. Its `start` is then the whole shift.
      logical :: blocks = .false.
   contains
      procedure :: span
   end type shifter_facts

contains

   !> The most domains that one hop crosses, on a ring of `domains` and with a declared `reach`, or 0 for none.
   pure integer function span(self, reach, domains)
      class(shifter_facts), intent(in) :: self
      integer, intent(in) :: reach, domains
      integer, parameter :: in_the_paper = 3

      if (self%multi_stage) then
         span = 1
      else if (reach == 0) then
         span = in_the_paper
      else
         span = min(reach, max(1, domains/2))
      end if
   end function span
end module gb_shifter_facts
