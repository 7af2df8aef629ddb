!> The batched algorithm on MPI-3 one-sided calls, in one passive epoch that lasts as long as the shifter.
module gb_shifter_transports_window
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_Comm, MPI_Comm_free, MPI_DOUBLE_PRECISION, MPI_Fetch_and_op, &
                      MPI_INFO_NULL, MPI_INTEGER, MPI_INTEGER8, MPI_Irecv, MPI_Isend, MPI_MODE_NOCHECK, MPI_Op, &
                      MPI_Put, MPI_Query_thread, MPI_REPLACE, MPI_REQUEST_NULL, MPI_SUCCESS, MPI_SUM, &
                      MPI_THREAD_SERIALIZED, MPI_Win, MPI_Win_allocate, MPI_Win_flush, MPI_Win_flush_all, &
                      MPI_Win_flush_local, MPI_Win_free, MPI_Win_lock_all, MPI_Win_sync, MPI_Win_unlock_all
   use gb_errors, only: decline, error_type
   use gb_group, only: forgiving_copy, rank_group
   use gb_kinds, only: dp, i8, real_bytes
   use gb_memory, only: check_window_room
   use gb_shifter_transports_batched, only: batched_transport
   implicit none (type, external)
   private
   public :: window_transport, no_window, check_queue_room

   character(*), parameter :: no_window = "MPI cannot make a one-sided window here; with Open MPI 4, " &
                              //"try mpirun --mca osc sm,pt2pt"
   !> The window holds the lengths of both queues, and then the queues.
   integer(i8), parameter :: lengths = 2

   type, extends(batched_transport) :: window_transport
      private
      type(MPI_Win) :: window
      real(dp), pointer, contiguous :: contents(:) => null()
      !> By lane: 1 if there is more to come.
      integer, allocatable :: told(:), heard(:)
   contains
      procedure :: open => open_window
      procedure :: close => close_window
      procedure :: deliver, announce, collect, meet
   end type window_transport

contains

   !> Collective.
   subroutine check_queue_room(bytes, world, error)
      integer(i8), intent(in) :: bytes
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error

      call check_window_room(bytes, world, "the queues need", "; try a shorter queue", error)
   end subroutine check_queue_room

   subroutine open_window(self, error)
      class(window_transport), intent(inout) :: self
      type(error_type), allocatable, intent(out) :: error
      type(MPI_Comm) :: forgiving
      type(c_ptr) :: address
      integer(i8) :: reals
      integer :: status, level

      reals = lengths + 2*self%queue_reals()
      call check_queue_room(reals*real_bytes, self%route%world, error)
      if (allocated(error)) return
      forgiving = forgiving_copy(self%route%world%comm)
      call MPI_Win_allocate(int(reals*real_bytes, MPI_ADDRESS_KIND), int(real_bytes), MPI_INFO_NULL, forgiving, &
                            address, self%window, status)
      call MPI_Comm_free(forgiving)
      if (self%route%world%any(status /= MPI_SUCCESS)) then
         call decline(error, no_window)
         return
      end if

      allocate (self%meeting(2*self%route%lanes), source=MPI_REQUEST_NULL)
      allocate (self%told(self%route%lanes), self%heard(self%route%lanes))
      call MPI_Query_thread(level)
      self%any_thread = level >= MPI_THREAD_SERIALIZED
      call c_f_pointer(address, self%contents, [reals])
      call MPI_Win_lock_all(MPI_MODE_NOCHECK, self%window)
      self%contents = 0
      call MPI_Win_sync(self%window)
      call self%route%world%barrier()
   end subroutine open_window

   subroutine close_window(self)
      class(window_transport), intent(inout) :: self

      if (.not. associated(self%contents)) return
      call MPI_Win_unlock_all(self%window)
      call MPI_Win_free(self%window)
      nullify (self%contents)
   end subroutine close_window

   subroutine deliver(self, lane, records)
      class(window_transport), intent(inout) :: self
      integer, intent(in) :: lane
      real(dp), intent(in), contiguous :: records(:)
      integer(i8) :: slot

      associate (peer => self%route%world_to(lane))
         slot = queue_start(self) + update_length(self, peer, MPI_SUM, size(records, kind=i8))
         call MPI_Put(records, size(records), MPI_DOUBLE_PRECISION, peer, int(slot, MPI_ADDRESS_KIND), size(records), &
                      MPI_DOUBLE_PRECISION, self%window)
         call MPI_Win_flush_local(peer, self%window)
      end associate
   end subroutine deliver

   subroutine announce(self)
      class(window_transport), intent(inout) :: self

      call MPI_Win_flush_all(self%window)
      call self%meet(self%round%sends)
   end subroutine announce

   subroutine collect(self, records)
      class(window_transport), intent(inout) :: self
      real(dp), pointer, contiguous, intent(out) :: records(:)
      integer(i8) :: length

      self%round%more_in = self%heard == 1
      length = update_length(self, self%route%world%rank, MPI_REPLACE, 0_i8)
      call MPI_Win_sync(self%window)
      records => self%contents(queue_start(self) + 1:queue_start(self) + length)
   end subroutine collect

   !> The message that says "I am here" also says whether there is more to come.
   subroutine meet(self, lanes)
      class(window_transport), intent(inout) :: self
      logical, intent(in) :: lanes(:)
      integer :: lane

      self%told(:) = merge(1, 0, self%round%more_out)
      self%heard = 0
      associate (peers => self%route%to, comm => self%route%ring%comm, back => self%round%back)
         do lane = 1, size(lanes)
            if (.not. lanes(lane)) cycle
            call MPI_Irecv(self%heard(back(lane)), 1, MPI_INTEGER, peers(lane), 0, comm, self%meeting(2*lane - 1))
            call MPI_Isend(self%told(lane), 1, MPI_INTEGER, peers(lane), 0, comm, self%meeting(2*lane))
         end do
      end associate
   end subroutine meet

   pure integer(i8) function queue_start(self)
      class(window_transport), intent(in) :: self

      queue_start = lengths + self%side*self%queue_reals()
   end function queue_start

   !> Changes the length of a rank's current queue atomically, and gives the old one. In reals.
   integer(i8) function update_length(self, rank, operation, amount)
      class(window_transport), intent(in) :: self
      integer, intent(in) :: rank
      type(MPI_Op), intent(in) :: operation
      integer(i8), intent(in) :: amount
      integer(i8), volatile :: operand, old

      operand = amount
      call MPI_Fetch_and_op(operand, old, MPI_INTEGER8, rank, int(self%side, MPI_ADDRESS_KIND), operation, self%window)
      call MPI_Win_flush(rank, self%window)
      update_length = old
   end function update_length
end module gb_shifter_transports_window
