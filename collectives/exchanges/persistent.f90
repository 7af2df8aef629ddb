!> Requests that are made once and restarted: MPI 4's persistent all-to-all where the library has it, else a
!> persistent message for each parcel. They are bound to their addresses, so blocks always pass through the buffers.
module gb_exchanges_persistent
   use mpi_f08, only: MPI_Recv_init, MPI_Request, MPI_Request_free, MPI_Send_init, MPI_Startall, MPI_STATUS_IGNORE, &
                      MPI_STATUSES_IGNORE, MPI_Test, MPI_Testall, MPI_Waitall
   use gb_block_table, only: block_table
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_exchanges_rounds, only: round_limit
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_machine, only: outgrows_cache
   use gb_messages, only: element_datatype, receiving, sending
   use gb_mpi4, only: alltoallv_init, has_persistent_collectives
   implicit none (type, external)
   private
   public :: persistent_exchange, persistent_operation

   type, extends(exchange_type) :: persistent_exchange
      type(MPI_Request), allocatable :: requests(:)
      !> For the collective: counts and displacements, by rank and way.
      integer, allocatable :: counts(:, :), places(:, :)
      logical :: packs_past_cache = .false.
   contains
      procedure :: set_up, start, test, wait
      procedure :: free => free_requests
      procedure, private :: init_collective, init_messages, unpack_all
   end type persistent_exchange

contains

   !> The collective cannot carry a block that must be split.
   pure function persistent_operation(most_parcels) result(operation)
      integer(i8), intent(in) :: most_parcels
      character(:), allocatable :: operation

      operation = "MPI_Send_init"
      if (has_persistent_collectives .and. most_parcels <= 1) operation = "MPI_Alltoallv_init"
   end function persistent_operation

   subroutine set_up(self, layout, error)
      class(persistent_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer :: distance

      associate (rank => self%group%rank, ranks => self%group%size, bytes => self%arrays%element_bytes)
         call self%list_blocks(layout, [(modulo(rank + distance, ranks), distance=1, ranks - 1)], &
                               [(modulo(rank - distance, ranks), distance=1, ranks - 1)], &
                               round_limit(ranks, self%group%message_limit, bytes))
         self%packs_past_cache = outgrows_cache(2*self%outgoing%total*bytes)
      end associate
      call self%take_buffers(max(1_i8, [self%outgoing%total, self%incoming%total]), error)
      call self%group%agree(error)
      if (allocated(error)) return
      if (persistent_operation(self%group%largest(int(self%outgoing%most_parcels, i8))) == "MPI_Send_init") then
         call self%init_messages(self%group%take_tags(1))
      else
         call self%init_collective()
      end if
   end subroutine set_up

   subroutine init_collective(self)
      class(persistent_exchange), intent(inout), asynchronous :: self

      allocate (self%counts(0:self%group%size - 1, sending:receiving), source=0)
      allocate (self%places, source=self%counts)
      allocate (self%requests(1))
      call count_blocks(self%outgoing, sending)
      call count_blocks(self%incoming, receiving)
      ! Open MPI 5.0 corrupts the heap of a rank with nothing to move, so that rank copies a spare element.
      if (all(self%counts == 0)) self%counts(self%group%rank, :) = 1
      call alltoallv_init(self%buffers, self%counts, self%places, element_datatype(self%arrays%element_bytes), &
                          self%group%comm, self%requests(1))

   contains

      subroutine count_blocks(table, way)
         type(block_table), intent(inout) :: table
         integer, intent(in) :: way
         integer :: block, packed

         packed = 0
         do block = 1, size(table%peers)
            self%places(table%peers(block), way) = packed
            self%counts(table%peers(block), way) = int(table%length(block, 1))
            packed = packed + self%counts(table%peers(block), way)
         end do
      end subroutine count_blocks
   end subroutine init_collective

   subroutine init_messages(self, tag)
      class(persistent_exchange), intent(inout), asynchronous :: self
      integer, intent(in) :: tag
      integer :: made

      allocate (self%requests(self%incoming%parcel_count + self%outgoing%parcel_count))
      made = 0
      call init_each(self%incoming, receiving)
      call init_each(self%outgoing, sending)

   contains

      subroutine init_each(table, way)
         type(block_table), intent(inout) :: table
         integer, intent(in) :: way
         integer(i8) :: at
         integer :: length

         at = 1
         call table%rewind()
         do while (table%left > 0)
            made = made + 1
            length = int(table%length((table%block), (table%number)))
            associate (element => element_datatype(self%arrays%element_bytes), peer => table%peers(table%block), &
                       comm => self%group%comm, request => self%requests(made))
               if (way == sending) then
                  call MPI_Send_init(self%buffers(way)%bytes(at), length, element, peer, tag, comm, request)
               else
                  call MPI_Recv_init(self%buffers(way)%bytes(at), length, element, peer, tag, comm, request)
               end if
            end associate
            at = at + length*self%arrays%element_bytes
            call table%walk_on()
         end do
      end subroutine init_each
   end subroutine init_messages

   subroutine start(self)
      class(persistent_exchange), intent(inout), asynchronous :: self
      integer(i8) :: at, length
      integer :: i

      at = 0
      call self%outgoing%rewind()
      do while (self%outgoing%left > 0)
         associate (block => (self%outgoing%block), number => (self%outgoing%number))
            call self%outgoing%copy(block, number, self%input, self%buffers(sending), at, self%packs_past_cache)
            length = self%outgoing%length(block, number)
            call self%group%count_sent(self%outgoing%peers(block), length*self%arrays%element_bytes)
         end associate
         at = at + length
         call self%outgoing%walk_on()
      end do
      if (max(self%outgoing%most_parcels, self%incoming%most_parcels) <= 1) then
         call MPI_Startall(size(self%requests), self%requests)
      else
         ! MPI_Startall may take any order, and the parcels of a block must keep theirs.
         do i = 1, size(self%requests)
            call MPI_Startall(1, self%requests(i:i))
         end do
      end if
      if (allocated(self%counts)) call self%group%note_route("MPI_Alltoallv_init")
      if (.not. allocated(self%counts)) call self%group%note_route("MPI_Send_init")
      call self%copy_own_block()
      self%done = .false.
      self%left_to_mpi = .true.
   end subroutine start

   subroutine test(self)
      class(persistent_exchange), intent(inout), asynchronous :: self

      if (self%done) return
      if (allocated(self%counts)) then
         ! MPICH 5's MPI_Testall aborts on a persistent collective.
         call MPI_Test(self%requests(1), self%done, MPI_STATUS_IGNORE)
      else
         call MPI_Testall(size(self%requests), self%requests, self%done, MPI_STATUSES_IGNORE)
      end if
      if (self%done) call self%unpack_all()
   end subroutine test

   subroutine wait(self)
      class(persistent_exchange), intent(inout), asynchronous :: self

      if (self%done) return
      call MPI_Waitall(size(self%requests), self%requests, MPI_STATUSES_IGNORE)
      call self%unpack_all()
      self%done = .true.
   end subroutine wait

   subroutine unpack_all(self)
      class(persistent_exchange), intent(inout), asynchronous :: self
      integer(i8) :: at

      at = 0
      call self%incoming%rewind()
      do while (self%incoming%left > 0)
         associate (block => (self%incoming%block), number => (self%incoming%number))
            call self%incoming%copy(block, number, self%output, self%buffers(receiving), at, self%stream)
            at = at + self%incoming%length(block, number)
         end associate
         call self%incoming%walk_on()
      end do
   end subroutine unpack_all

   subroutine free_requests(self)
      class(persistent_exchange), intent(inout) :: self
      integer :: i

      if (allocated(self%requests)) then
         do i = 1, size(self%requests)
            call MPI_Request_free(self%requests(i))
         end do
         deallocate (self%requests)
      end if
      call self%free_buffers()
   end subroutine free_requests
end module gb_exchanges_persistent
