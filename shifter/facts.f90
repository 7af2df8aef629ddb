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
      !> Empty if nothing is sent.
      character(16) :: operation = ""
      integer :: cut = whole_lanes
      !> Only over an extension of buffered_transport.
      logical :: multi_stage = .false.
   contains
      procedure :: reach
   end type shifter_facts

contains

   !> The most domains that one hop spans.
   pure integer function reach(self)
      class(shifter_facts), intent(in) :: self

      reach = merge(1, 3, self%multi_stage)
   end function reach
end module gb_shifter_facts
