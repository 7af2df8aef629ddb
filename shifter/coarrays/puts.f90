!> One coarray put a lane, in place of a message. Only for the multi-stage algorithm, whose reduction between any
!> two stages keeps a neighbour from overwriting what has not been read.
module gb_shifter_coarrays_puts
   use gb_errors, only: error_type
   use gb_kinds, only: dp, i8
   use gb_shifter_coarrays_images, only: neighbourhood
   use gb_shifter_coarrays_runtime, only: fence, meet, put
   use gb_shifter_movers, only: mover_list
   use gb_shifter_transports_buffered, only: buffered_transport, message_length
   implicit none (type, external)
   private
   public :: put_transport

   type, extends(buffered_transport) :: put_transport
      type(neighbourhood), private :: neighbours
   contains
      procedure :: open => open_puts
      procedure :: close => close_puts
      procedure :: dispatch, receive
   end type put_transport

contains

   subroutine open_puts(self, error)
      class(put_transport), intent(inout) :: self
      type(error_type), allocatable, intent(out) :: error

      call self%buffered_transport%open(error)
      call self%route%world%agree(error)
      if (.not. allocated(error)) call self%neighbours%open(self%route, size(self%outbox, kind=i8), error)
   end subroutine open_puts

   subroutine close_puts(self)
      class(put_transport), intent(inout) :: self

      call self%neighbours%close()
      call self%buffered_transport%close()
   end subroutine close_puts

   subroutine dispatch(self, counts)
      class(put_transport), intent(inout) :: self
      integer(i8), intent(in) :: counts(:)
      integer :: lane

      call self%buffered_transport%dispatch(counts)
      ! The reduction is MPI's, so the coarray runtime must be told that a new segment begins.
      call fence()
      do lane = 1, self%route%lanes
         call put(self%neighbours%at(:, lane), (lane - 1)*size(self%outbox, 1, i8), &
                  int(message_length(self%route, counts(lane)), i8), self%outbox(:, lane))
         call self%route%count_sent(lane, counts(lane))
      end do
   end subroutine dispatch

   logical function receive(self, movers) result(over)
      class(put_transport), intent(inout) :: self
      type(mover_list), intent(inout) :: movers
      real(dp), pointer, contiguous :: inbox(:, :)

      call meet(self%neighbours%images)
      inbox(1:size(self%outbox, 1), 1:self%route%lanes) => self%neighbours%queue
      call self%refill(movers, inbox)
      call fence()
      over = .true.
   end function receive
end module gb_shifter_coarrays_puts
