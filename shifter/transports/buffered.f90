!> Transports that pack a whole lane and then send it at once. The count is the first real of the message.
!> By itself this one sends nothing and hands each rank its own movers back, for timing the rest.
module gb_shifter_transports_buffered
   use, intrinsic :: iso_c_binding, only: c_f_pointer
   use gb_errors, only: error_type
   use gb_kinds, only: dp, i8, mib, real_bytes
   use gb_memory, only: memory_block, new_private_memory
   use gb_shifter_movers, only: mover_list
   use gb_shifter_route, only: route_type
   use gb_shifter_store, only: particle_store
   use gb_shifter_transports_two_pass, only: two_pass_transport
   implicit none (type, external)
   private
   public :: buffered_transport, new_boxes, message_length

   type, extends(two_pass_transport) :: buffered_transport
      !> One message a column.
      real(dp), pointer, contiguous :: outbox(:, :) => null()
      type(memory_block), private :: memory
   contains
      procedure :: open => open_outbox
      procedure :: close => close_outbox
      !> Sends what has been packed.
      procedure :: dispatch
      procedure :: send, receive, spawn_packing, next_lane
   end type buffered_transport

contains

   !> In reals.
   elemental integer function message_length(route, particles)
      type(route_type), intent(in) :: route
      integer(i8), intent(in) :: particles

      message_length = int(1 + particles*route%reals)
   end function message_length

   pure logical function outgrows_cache(route)
      type(route_type), intent(in) :: route

      outgrows_cache = route%queue*route%reals*real_bytes > 4*mib
   end function outgrows_cache

   subroutine new_boxes(boxes, memory, route, error)
      real(dp), pointer, contiguous, intent(out) :: boxes(:, :)
      type(memory_block), intent(out) :: memory
      type(route_type), intent(in) :: route
      type(error_type), allocatable, intent(out) :: error

      call new_private_memory(memory, real_bytes*message_length(route, route%queue)*route%lanes, error)
      if (allocated(error)) return
      call c_f_pointer(memory%address, boxes, [message_length(route, route%queue), route%lanes])
   end subroutine new_boxes

   subroutine open_outbox(self, error)
      class(buffered_transport), intent(inout) :: self
      type(error_type), allocatable, intent(out) :: error

      call new_boxes(self%outbox, self%memory, self%route, error)
   end subroutine open_outbox

   subroutine close_outbox(self)
      class(buffered_transport), intent(inout) :: self

      call self%memory%free()
   end subroutine close_outbox

   subroutine send(self, movers, store)
      class(buffered_transport), intent(inout) :: self
      type(mover_list), intent(in) :: movers
      type(particle_store), intent(in) :: store
      integer :: lane

      do lane = 1, self%route%lanes
         call movers%pack_with_threads(store, lane, 0_i8, movers%counts(lane), self%outbox(2:, lane), &
                                       outgrows_cache(self%route))
      end do
      call self%dispatch(movers%counts)
   end subroutine send

   !> Inside a parallel region: leaves the packing to the team as tasks, so that this thread can go on.
   subroutine spawn_packing(self, movers, store)
      class(buffered_transport), intent(in) :: self
      type(mover_list), intent(in) :: movers
      type(particle_store), intent(in) :: store
      !> Several for each thread, so that the master finds some left when it comes back.
      integer(i8), parameter :: tasks_per_thread = 4
      real(dp), pointer, contiguous :: records(:)
      integer(i8) :: chunk, start
      integer :: lane
      logical :: streaming

      streaming = outgrows_cache(self%route)
      chunk = 1 + sum(movers%counts)/(tasks_per_thread*movers%threads)
      do lane = 1, self%route%lanes
         do start = 0, movers%counts(lane) - 1, chunk
            records => self%outbox(2 + start*self%route%reals:, lane)
            !$omp task shared(movers, store) firstprivate(lane, start, chunk, records, streaming)
            call movers%pack_range(store, lane, start, min(chunk, movers%counts(lane) - start), records, streaming)
            !$omp end task
         end do
      end do
   end subroutine spawn_packing

   subroutine dispatch(self, counts)
      class(buffered_transport), intent(inout) :: self
      integer(i8), intent(in) :: counts(:)

      self%outbox(1, :) = real(self%round%stated(counts), dp)
   end subroutine dispatch

   subroutine receive(self, records)
      class(buffered_transport), intent(inout) :: self
      real(dp), pointer, contiguous, intent(out) :: records(:)

      call self%next_lane(self%outbox, records)
   end subroutine receive

   !> The records of the next message in `boxes`, or null after the last.
   subroutine next_lane(self, boxes, records)
      class(buffered_transport), intent(inout) :: self
      real(dp), pointer, contiguous, intent(in) :: boxes(:, :)
      real(dp), pointer, contiguous, intent(out) :: records(:)
      integer(i8) :: count

      records => null()
      self%received = self%received + 1
      if (self%received > self%route%lanes) return
      count = 0
      associate (lane => self%received, stated => boxes(1, self%received))
         ! A count that was damaged on its way must not lead outside the buffer.
         if (self%round%receives(lane) .and. stated >= 0 .and. stated <= real(self%route%queue + 1, dp)) then
            call self%round%hear(lane, int(stated, i8), count)
         end if
      end associate
      records => boxes(2:message_length(self%route, count), self%received)
   end subroutine next_lane
end module gb_shifter_transports_buffered
