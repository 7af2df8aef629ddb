!> The limit for all shifters: packs a piece and refills from it at once, as `direct` would if talking cost nothing.
module gb_shifter_transports_loopback
   use gb_errors, only: error_type
   use gb_kinds, only: i8
   use gb_shifter_movers, only: mover_list
   use gb_shifter_transports_buffered, only: buffered_transport
   use gb_shifter_transports_stream, only: piece_particles
   implicit none (type, external)
   private
   public :: loopback_transport

   type, extends(buffered_transport) :: loopback_transport
   contains
      procedure :: open => open_loopback
      procedure :: send
   end type loopback_transport

contains

   !> Its queue is one piece. No message is ever put in the outbox, so there is nothing to receive.
   subroutine open_loopback(self, error)
      class(loopback_transport), intent(inout) :: self
      type(error_type), allocatable, intent(out) :: error

      self%route%queue = piece_particles(self%route%reals, self%route%threads, self%route%queue, .true.)
      call self%buffered_transport%open(error)
   end subroutine open_loopback

   subroutine send(self, movers)
      class(loopback_transport), intent(inout) :: self
      type(mover_list), intent(inout) :: movers
      integer(i8) :: packed(self%route%lanes), count
      integer :: lane

      packed = 0
      do
         lane = movers%lane_behind(packed, packed < movers%counts)
         if (lane == 0) exit
         count = min(self%route%queue, movers%counts(lane) - packed(lane))
         call self%enter("pack")
         call movers%pack_with_threads(lane, packed(lane), count, self%outbox(2:, 1), streaming=.false.)
         call movers%vacate(lane, packed(lane), count)
         packed(lane) = packed(lane) + count
         call self%enter("refill")
         call movers%fill(self%outbox(2:1 + count*self%route%reals, 1))
      end do
   end subroutine send
end module gb_shifter_transports_loopback
