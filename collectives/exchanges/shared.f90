!> The paper's shared-memory scheme. A node's arrays lie in shared windows, and its leader alone talks to other nodes.
!> Each rank fetches its own blocks from within the node.
module gb_exchanges_shared
   use mpi_f08, only: MPI_Barrier
   use gb_errors, only: error_type
   use gb_exchanges_leaders, only: leader_exchange
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_on_node_window, only: window_exchange
   implicit none (type, external)
   private
   public :: shared_exchange

   type, extends(leader_exchange) :: shared_exchange
      type(window_exchange) :: near
      !> How much the leader takes from and puts into this rank's arrays.
      integer(i8) :: through_leader = 0
   contains
      procedure :: set_up, start
      procedure :: free => free_parts
      procedure, private :: meet_node
   end type shared_exchange

contains

   subroutine set_up(self, layout, error)
      class(shared_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer :: i

      call self%make_part(self%near, layout, self%group, error)
      if (.not. allocated(error)) call self%set_up_leaders(layout, .false., error)
      if (allocated(error)) return
      associate (rank => self%group%rank, members => self%members)
         self%through_leader = layout%elements_from(rank) + layout%elements_to(rank) &
                               - sum([(layout%block_elements(rank, members(i)) &
                                       + layout%block_elements(members(i), rank), i=1, size(members))])
      end associate
   end subroutine set_up

   subroutine start(self)
      class(shared_exchange), intent(inout), asynchronous :: self

      self%near%stream = self%stream
      if (self%group%nodes > 1) call self%meet_node()
      call self%near%execute(self%input, self%output)
      if (self%group%nodes == 1) return
      associate (bytes => self%arrays%element_bytes)
         if (self%leads) then
            if (.not. all([self%input%lies_at(self%offsets(:, 1)*bytes), &
                           self%output%lies_at(self%offsets(:, 2)*bytes)])) then
               error stop "gyrobench: this exchange needs shared arrays of just the layout's input_room and output_room"
            end if
            call self%between_nodes%execute(self%input%on_node(0, self%node_lengths(1)*bytes), &
                                            self%output%on_node(0, self%node_lengths(2)*bytes))
         end if
         call self%group%count_sent(self%members(1), self%through_leader*bytes)
      end associate
      call self%meet_node()
   end subroutine start

   subroutine meet_node(self)
      class(shared_exchange), intent(inout) :: self

      call self%input%synchronise()
      call self%output%synchronise()
      call MPI_Barrier(self%group%node_comm)
      call self%input%synchronise()
      call self%output%synchronise()
   end subroutine meet_node

   subroutine free_parts(self)
      class(shared_exchange), intent(inout) :: self

      call self%between_nodes%free()
   end subroutine free_parts
end module gb_exchanges_shared
