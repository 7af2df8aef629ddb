!> The paper's shared-memory scheme. A node's arrays lie in shared windows, and its leader alone talks to other nodes.
!> Each rank fetches its own blocks from within the node.
module gb_exchanges_shared
   use mpi_f08, only: MPI_Barrier
   use gb_array, only: borrowed
   use gb_errors, only: error_type
   use gb_exchanges_leaders, only: leader_exchange
   use gb_exchanges_window, only: window_exchange
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   implicit none (type, external)
   private
   public :: shared_exchange

   type, extends(leader_exchange) :: shared_exchange
      type(window_exchange) :: near
      !> The leader's rank, and how much it takes from and puts into this rank's arrays.
      integer :: leader = 0
      integer(i8) :: through_leader = 0
   contains
      procedure :: set_up, begin
      procedure :: free => free_parts
      procedure, private :: meet_node
   end type shared_exchange

contains

   subroutine set_up(self, layout, error)
      class(shared_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer :: peer

      call self%near%plan(layout, self%group, error)
      if (.not. allocated(error)) call self%plan_leaders(layout, .false., error)
      if (allocated(error)) return
      self%leader = minval(self%nodes%ranks_on(self%node))
      do peer = 0, self%group%size - 1
         if (self%group%same_node(peer)) cycle
         self%through_leader = self%through_leader + layout%block_elements(self%group%rank, peer) &
                               + layout%block_elements(peer, self%group%rank)
      end do
   end subroutine set_up

   subroutine begin(self)
      class(shared_exchange), intent(inout), asynchronous :: self

      self%near%stream = self%stream
      if (self%group%nodes > 1) call self%meet_node()
      call self%near%execute(self%input, self%output)
      if (self%group%nodes == 1) return
      if (self%leads) call lead(self)
      call self%group%count_sent(self%leader, self%through_leader*complex_bytes)
      call self%meet_node()
   end subroutine begin

   !> Apart from `begin`, where ifx 2026 would free the borrowed arrays' handles even on ranks that never made them.
   subroutine lead(self)
      class(shared_exchange), intent(inout), asynchronous :: self

      associate (members => self%nodes%ranks_on(self%node))
         if (.not. all([self%input%lies_at(self%nodes%input_offset(members)), &
                        self%output%lies_at(self%nodes%output_offset(members))])) then
            error stop "gyrobench: this exchange needs shared arrays of just the layout's input_room and output_room"
         end if
      end associate
      call self%between_nodes%execute(borrowed(self%input%on_node(0, self%nodes%input_size(self%node))), &
                                      borrowed(self%output%on_node(0, self%nodes%output_size(self%node))))
   end subroutine lead

   subroutine meet_node(self)
      class(shared_exchange), intent(inout) :: self

      call self%input%memory%synchronise()
      call self%output%memory%synchronise()
      call MPI_Barrier(self%group%node_comm)
      call self%input%memory%synchronise()
      call self%output%memory%synchronise()
   end subroutine meet_node

   subroutine free_parts(self)
      class(shared_exchange), intent(inout), asynchronous :: self

      call self%near%free()
      call self%free_leaders()
   end subroutine free_parts
end module gb_exchanges_shared
