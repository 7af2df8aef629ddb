!> Within a node, blocks go through memory. Meanwhile another exchange carries those between nodes.
module gb_exchanges_direct
   use gb_errors, only: error_type
   use gb_exchange, only: array_kind, exchange_type
   use gb_exchanges_pipelined, only: pipelined_exchange
   use gb_kinds, only: i8, kib
   use gb_layout, only: layout_type
   use gb_on_node_peer_memory, only: has_long_runs, peer_memory_exchange
   use gb_on_node_ring, only: ring_exchange
   use gb_on_node_window, only: window_exchange
   use gb_patch, only: elements, patch_type
   use gb_simulation, only: simulated
   implicit none (type, external)
   private
   public :: direct_exchange, route_within_node

   !> Up to here, a second copy costs less than waiting for a peer twice.
   integer(i8), parameter :: small_block = 8*kib

   type, extends(exchange_type) :: direct_exchange
      !> The factory allocates `far`. It is dropped if there is only one node.
      class(exchange_type), allocatable :: near, far
   contains
      procedure :: set_up, start, test, wait
      procedure :: free => free_parts
   end type direct_exchange

contains

   !> The best way for a layout whose largest block this is: "ring", "window" or "process_vm_readv".
   pure function route_within_node(largest, arrays) result(route)
      type(patch_type), intent(in) :: largest(:)
      type(array_kind), intent(in) :: arrays
      character(:), allocatable :: route

      route = "ring"
      if (sum(elements(largest))*arrays%element_bytes <= small_block) return
      if (.not. arrays%own) then
         route = "window"
      else if (has_long_runs(largest, arrays%element_bytes) .and. .not. simulated) then
         ! Simulated ranks could read each other's memory, but it would take no time.
         route = "process_vm_readv"
      end if
   end function route_within_node

   subroutine set_up(self, layout, error)
      class(direct_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: route

      route = "window"
      if (self%group%nodes < self%group%size) route = route_within_node(layout%largest_block(), self%arrays)
      if (self%streams_ring .and. self%group%nodes < self%group%size) route = "ring"
      if (self%by_messages) route = "messages"
      call make_near(route)
      if (allocated(error) .and. route == "process_vm_readv") call make_near("ring")
      if (self%group%nodes == 1) deallocate (self%far)
      if (allocated(error) .or. self%group%nodes == 1) return
      self%far%off_node_only = .true.
      call self%make_part(self%far, layout, self%group, error)

   contains

      subroutine make_near(way)
         character(*), intent(in) :: way
         class(exchange_type), allocatable :: near

         if (allocated(self%near)) call self%near%free()
         if (way == "ring") allocate (ring_exchange :: near)
         if (way == "window") allocate (window_exchange :: near)
         if (way == "process_vm_readv") allocate (peer_memory_exchange :: near)
         if (way == "messages") allocate (pipelined_exchange :: near)
         near%on_node_only = .true.
         ! Not from the pool, since both parts run at once.
         near%arrays = self%arrays
         near%streams_ring = self%streams_ring
         call near%make(layout, self%group, error)
         call move_alloc(near, self%near)
      end subroutine make_near
   end subroutine set_up

   subroutine start(self)
      class(direct_exchange), intent(inout), asynchronous :: self

      if (allocated(self%far)) then
         self%far%stream = self%stream
         call self%far%start_on(self%input, self%output)
      end if
      self%near%stream = self%stream
      call self%near%start_on(self%input, self%output)
      call take_stock(self)
   end subroutine start

   subroutine test(self)
      class(direct_exchange), intent(inout), asynchronous :: self

      if (allocated(self%far)) call self%far%test()
      call self%near%test()
      call take_stock(self)
   end subroutine test

   subroutine wait(self)
      class(direct_exchange), intent(inout), asynchronous :: self

      do while (.not. self%near%done)
         call self%test()
      end do
      if (allocated(self%far)) call self%far%wait()
      self%done = .true.
   end subroutine wait

   subroutine take_stock(self)
      class(direct_exchange), intent(inout) :: self

      self%done = self%near%done
      if (.not. allocated(self%far)) return
      self%done = self%near%done .and. self%far%done
      self%left_to_mpi = self%near%done .and. self%far%left_to_mpi
   end subroutine take_stock

   subroutine free_parts(self)
      class(direct_exchange), intent(inout) :: self

      if (allocated(self%near)) call self%near%free()
      if (allocated(self%far)) call self%far%free()
   end subroutine free_parts
end module gb_exchanges_direct
