!> One end of a lane that carries pieces through a few slots, used in turn. Within a node both ends see the same
!> slots, and empty messages say that one is full or free again. Between nodes the piece itself is the message.
!> Either way, a slot is this end's to use when its request has completed.
module gb_shifter_transports_stream
   use mpi_f08, only: MPI_Comm, MPI_DOUBLE_PRECISION, MPI_Irecv, MPI_Isend, MPI_Request, MPI_Send
   use gb_kinds, only: dp, i8, kib, real_bytes
   implicit none (type, external)
   private
   public :: stream_end, slots, piece_particles

   integer, parameter :: slots = 8
   integer, parameter :: piece_tag = 1, free_tag = 2

   type :: stream_end
      type(MPI_Comm) :: comm
      integer :: peer = 0, reals = 0
      logical :: shared = .false.
      !> One slot a column.
      real(dp), pointer, contiguous :: buffer(:, :) => null()
      !> Particles in a full piece; in this round; and dealt with so far.
      integer(i8) :: piece = 0, total = 0, done = 0
      !> Recent seconds for packing a full piece, without streaming stores and with them.
      real(dp) :: plain_cost = huge(1.0_dp)/2, streaming_cost = huge(1.0_dp)/2
   contains
      procedure :: unfinished, next_slot, next_count, next_records
      procedure :: wants_streaming, note_packing, send_next, await_first, release_next
   end type stream_end

contains

   !> Within a node, so few that slots and holes stay in each thread's cache; between nodes, enough for a network's
   !> full bandwidth.
   elemental integer(i8) function piece_particles(reals, threads, queue, shared)
      integer, intent(in) :: reals, threads
      integer(i8), intent(in) :: queue
      logical, intent(in) :: shared

      piece_particles = min(queue, max(128*kib*threads, merge(0_i8, 512*kib, shared))/(reals*real_bytes))
   end function piece_particles

   elemental logical function unfinished(self)
      class(stream_end), intent(in) :: self

      unfinished = self%done < self%total
   end function unfinished

   elemental integer function next_slot(self)
      class(stream_end), intent(in) :: self

      next_slot = 1 + int(mod(self%done/self%piece, int(slots, i8)))
   end function next_slot

   elemental integer(i8) function next_count(self)
      class(stream_end), intent(in) :: self

      next_count = min(self%piece, self%total - self%done)
   end function next_count

   function next_records(self) result(records)
      class(stream_end), intent(in) :: self
      real(dp), pointer, contiguous :: records(:)

      records => self%buffer(:self%next_count()*self%reals, self%next_slot())
   end function next_records

   !> Ordinary stores win if the peer shares this core's last cache. If not, each must first fetch its line from the
   !> peer's, and streaming wins. Only timing tells, so now and then a piece is packed the other way.
   logical function wants_streaming(self)
      class(stream_end), intent(in) :: self
      !> Streaming also costs the reader something.
      real(dp), parameter :: worth_it = 0.85_dp
      integer(i8), parameter :: trial_interval = 16

      wants_streaming = self%streaming_cost < worth_it*self%plain_cost
      if (mod(self%done/self%piece + 1, trial_interval) == 0) wants_streaming = .not. wants_streaming
      wants_streaming = wants_streaming .and. self%shared
   end function wants_streaming

   !> A cost rises only slowly, so that one interrupted piece decides nothing.
   subroutine note_packing(self, streamed, seconds)
      class(stream_end), intent(inout) :: self
      logical, intent(in) :: streamed
      real(dp), intent(in) :: seconds
      real(dp), parameter :: slow_rise = 1.1_dp

      if (self%next_count() < self%piece) return
      if (streamed) then
         self%streaming_cost = min(seconds, slow_rise*self%streaming_cost)
      else
         self%plain_cost = min(seconds, slow_rise*self%plain_cost)
      end if
   end subroutine note_packing

   !> The sender has filled the next slot.
   subroutine send_next(self, requests)
      class(stream_end), intent(inout) :: self
      type(MPI_Request), intent(inout) :: requests(slots)

      associate (slot => self%next_slot())
         if (self%shared) then
            call MPI_Irecv(self%buffer, 0, MPI_DOUBLE_PRECISION, self%peer, free_tag, self%comm, requests(slot))
            call notify(self, piece_tag)
         else
            call MPI_Isend(self%buffer(:, slot), int(self%next_count())*self%reals, MPI_DOUBLE_PRECISION, self%peer, &
                           piece_tag, self%comm, requests(slot))
         end if
      end associate
      self%done = self%done + self%next_count()
   end subroutine send_next

   !> The receiver begins a round.
   subroutine await_first(self, requests)
      class(stream_end), intent(in) :: self
      type(MPI_Request), intent(inout) :: requests(slots)
      integer :: slot

      do slot = 1, slots
         if ((slot - 1)*self%piece < self%total) call await(self, slot, requests(slot))
      end do
   end subroutine await_first

   !> The receiver has emptied the next slot.
   subroutine release_next(self, requests)
      class(stream_end), intent(inout) :: self
      type(MPI_Request), intent(inout) :: requests(slots)

      if (self%done + slots*self%piece < self%total) call await(self, self%next_slot(), requests(self%next_slot()))
      if (self%shared) call notify(self, free_tag)
      self%done = self%done + self%next_count()
   end subroutine release_next

   subroutine await(self, slot, request)
      class(stream_end), intent(in) :: self
      integer, intent(in) :: slot
      type(MPI_Request), intent(out) :: request

      call MPI_Irecv(self%buffer(:, slot), merge(0, size(self%buffer, 1), self%shared), MPI_DOUBLE_PRECISION, &
                     self%peer, piece_tag, self%comm, request)
   end subroutine await

   !> The peer posts the receive without waiting for this rank, so this cannot deadlock.
   subroutine notify(self, tag)
      class(stream_end), intent(in) :: self
      integer, intent(in) :: tag

      call MPI_Send(self%buffer, 0, MPI_DOUBLE_PRECISION, self%peer, tag, self%comm)
   end subroutine notify
end module gb_shifter_transports_stream
