!> Within a node, movers are packed straight into the neighbour's shared window; between nodes they go as a stream of
!> messages. Packing and refilling alternate, piece by piece, so an arrival takes a hole that is still in the cache.
!> That halves the cache misses, which are most of a shift's cost.
module gb_shifter_transports_direct
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
   use mpi_f08, only: MPI_INTEGER8, MPI_Irecv, MPI_Isend, MPI_Request, MPI_REQUEST_NULL, MPI_STATUS_IGNORE, &
                      MPI_STATUSES_IGNORE, MPI_Test, MPI_Waitall, MPI_Waitany, MPI_Wtime
   use gb_errors, only: error_type
   use gb_kinds, only: dp, i8, real_bytes
   use gb_memory, only: memory_block, new_private_memory, new_shared_memory
   use gb_phases, only: phase_timer
   use gb_shifter_movers, only: mover_list
   use gb_shifter_store, only: particle_store
   use gb_shifter_transport, only: transport
   use gb_shifter_transports_stream, only: piece_particles, slots, stream_end
   implicit none (type, external)
   private
   public :: direct_transport

   integer, parameter :: count_tag = 0
   integer, parameter :: outgoing = 1, incoming = 2

   type, extends(transport) :: direct_transport
      private
      !> Slots for arrivals from this node, and for all that crosses the network.
      type(memory_block) :: window, buffers
      !> By lane and direction.
      type(stream_end), allocatable :: ends(:, :)
      integer(i8), allocatable :: stated(:, :)
      type(MPI_Request), allocatable :: announcements(:)
      !> Within a node, packing and refilling are the transfer. A round without particles copies this instead.
      real(dp), allocatable :: stand_in(:)
   contains
      procedure :: open => open_direct
      procedure :: close => close_direct
      procedure :: expect, exchange
   end type direct_transport

contains

   subroutine open_direct(self, error)
      class(direct_transport), intent(inout) :: self
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: near, far
      integer :: lane, way, holder

      associate (route => self%route, ring => self%route%ring)
         allocate (self%ends(route%lanes, 2), self%stated(route%lanes, 2))
         allocate (self%announcements(2*route%lanes), source=MPI_REQUEST_NULL)
         self%ends%comm = ring%comm
         self%ends%reals = route%reals
         self%ends%peer = reshape([route%to, route%from], shape(self%ends))
         self%ends%shared = ring%same_node(self%ends%peer)
         self%ends%piece = piece_particles(route%reals, route%threads, route%queue, self%ends%shared)

         near = route%reals*piece_particles(route%reals, route%threads, route%queue, .true.)
         far = route%reals*piece_particles(route%reals, route%threads, route%queue, .false.)
         allocate (self%stand_in(near), source=0.0_dp)
         if (ring%nodes < ring%size) call new_shared_memory(self%window, real_bytes*near*slots*route%lanes, ring, error)
         if (allocated(error)) return
         call new_private_memory(self%buffers, real_bytes*far*slots*count(.not. self%ends%shared), error)
         if (allocated(error)) return

         do way = outgoing, incoming
            do lane = 1, route%lanes
               associate (one => self%ends(lane, way))
                  if (one%shared) then
                     holder = merge(one%peer, ring%rank, way == outgoing)
                     holder = count(ring%node_of(:holder - 1) == ring%node_of(holder))
                     one%buffer => slots_at(self%window%address_of(holder), near, lane)
                  else
                     one%buffer => slots_at(self%buffers%address, far, count(.not. self%ends(:, :way - 1)%shared) &
                                            + count(.not. self%ends(:lane, way)%shared))
                  end if
               end associate
            end do
         end do
      end associate
   end subroutine open_direct

   !> The slots of the stream at `position` in a block.
   function slots_at(address, length, position) result(buffer)
      type(c_ptr), intent(in) :: address
      integer(i8), intent(in) :: length
      integer, intent(in) :: position
      real(dp), pointer, contiguous :: buffer(:, :), streams(:, :, :)

      call c_f_pointer(address, streams, [length, int(slots, i8), int(position, i8)])
      buffer => streams(:, :, position)
   end function slots_at

   subroutine close_direct(self)
      class(direct_transport), intent(inout) :: self

      call self%buffers%free()
      call self%window%free()
   end subroutine close_direct

   subroutine expect(self)
      class(direct_transport), intent(inout) :: self
      integer :: lane

      do lane = 1, self%route%lanes
         if (.not. self%round%receives(lane)) cycle
         call MPI_Irecv(self%stated(lane, incoming), 1, MPI_INTEGER8, self%route%from(lane), count_tag, &
                        self%route%ring%comm, self%announcements(lane))
      end do
   end subroutine expect

   !> A rank that cannot pack takes in whatever has come, holes or not, so no two ranks wait for each other.
   subroutine exchange(self, movers, store, phases, error)
      class(direct_transport), intent(inout) :: self
      type(mover_list), intent(inout) :: movers
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      type(error_type), allocatable, intent(inout) :: error
      type(MPI_Request), target :: requests(slots*size(self%ends))
      type(MPI_Request), pointer, contiguous :: of(:, :, :)
      logical :: ready(self%route%lanes, 2), idle
      integer :: packing, lane, completed

      call phases%enter("exchange")
      requests = MPI_REQUEST_NULL
      of(1:slots, 1:self%route%lanes, 1:2) => requests
      call announce(self, movers%counts)
      do lane = 1, self%route%lanes
         call self%ends(lane, incoming)%await_first(of(:, lane, incoming))
      end do

      do while (any(self%ends%unfinished()))
         call look(self, of, ready)
         packing = movers%lane_behind(self%ends(:, outgoing)%done, ready(:, outgoing))
         idle = packing == 0
         if (packing > 0) then
            call phases%enter("pack")
            call pack_next(self%ends(packing, outgoing), packing, movers, store)
            if (allocated(movers%pretended)) call copy_slot(self%ends(packing, outgoing), self%stand_in, outgoing)
            call phases%enter("exchange")
            call self%window%synchronise()
            call self%ends(packing, outgoing)%send_next(of(:, packing, outgoing))
         end if
         do lane = 1, self%route%lanes
            associate (one => self%ends(lane, incoming))
               if (.not. ready(lane, incoming) .or. (packing > 0 .and. one%next_count() > movers%free_holes())) cycle
               idle = .false.
               call phases%enter("refill")
               call movers%fill(store, one%next_records(), error)
               if (allocated(movers%pretended)) call copy_slot(one, self%stand_in, incoming)
               call phases%enter("exchange")
               call self%window%synchronise()
               call one%release_next(of(:, lane, incoming))
            end associate
         end do
         if (idle) call MPI_Waitany(size(requests), requests, completed, MPI_STATUS_IGNORE)
      end do
      call MPI_Waitall(size(requests), requests, MPI_STATUSES_IGNORE)
   end subroutine exchange

   subroutine pack_next(one, lane, movers, store)
      type(stream_end), intent(inout) :: one
      integer, intent(in) :: lane
      type(mover_list), intent(inout) :: movers
      type(particle_store), intent(in) :: store
      real(dp) :: started
      logical :: streaming

      streaming = one%wants_streaming()
      started = MPI_Wtime()
      call movers%pack_with_threads(store, lane, one%done, one%next_count(), one%next_records(), streaming)
      call one%note_packing(streaming, MPI_Wtime() - started)
      call movers%vacate(lane, one%done, one%next_count())
   end subroutine pack_next

   subroutine copy_slot(one, stand_in, way)
      type(stream_end), intent(in) :: one
      real(dp), intent(inout), contiguous :: stand_in(:)
      integer, intent(in) :: way
      real(dp), pointer, contiguous :: records(:)

      if (.not. one%shared) return
      records => one%next_records()
      if (way == outgoing) then
         records = stand_in(:size(records))
      else
         stand_in(:size(records)) = records
      end if
   end subroutine copy_slot

   !> Tells each lane's far end how many will come, and hears the same.
   subroutine announce(self, counts)
      class(direct_transport), intent(inout) :: self
      integer(i8), intent(in) :: counts(:)
      integer :: lane

      self%ends%total = 0
      self%ends%done = 0
      self%stated(:, outgoing) = self%round%stated(counts)
      do lane = 1, self%route%lanes
         if (.not. self%round%sends(lane)) cycle
         self%ends(lane, outgoing)%total = counts(lane)
         call MPI_Isend(self%stated(lane, outgoing), 1, MPI_INTEGER8, self%route%to(lane), count_tag, &
                        self%route%ring%comm, self%announcements(self%route%lanes + lane))
         call self%route%count_sent(lane, counts(lane))
      end do
      call MPI_Waitall(size(self%announcements), self%announcements, MPI_STATUSES_IGNORE)
      do lane = 1, self%route%lanes
         if (.not. self%round%receives(lane)) cycle
         call self%round%hear(lane, self%stated(lane, incoming), self%ends(lane, incoming)%total)
      end do
   end subroutine announce

   !> Which ends can use their next slot. Asking also moves long messages along.
   subroutine look(self, requests, ready)
      class(direct_transport), intent(in) :: self
      type(MPI_Request), intent(inout) :: requests(:, :, :)
      logical, intent(out) :: ready(:, :)
      integer :: lane, way

      ready = self%ends%unfinished()
      do way = outgoing, incoming
         do lane = 1, self%route%lanes
            if (.not. ready(lane, way)) cycle
            call MPI_Test(requests(self%ends(lane, way)%next_slot(), lane, way), ready(lane, way), MPI_STATUS_IGNORE)
         end do
      end do
      call self%window%synchronise()
   end subroutine look
end module gb_shifter_transports_direct
