!> What the paper's node-aware schemes share: one rank a node runs another exchange on the whole node's arrays.
module gb_exchanges_leaders
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_layouts_nodes, only: new_node_layout, node_layout
   implicit none (type, external)
   private
   public :: leader_exchange

   type, abstract, extends(exchange_type) :: leader_exchange
      !> The factory allocates it.
      class(exchange_type), allocatable :: between_nodes
      logical :: leads = .false.
      !> This node's ranks, the leader first.
      integer, allocatable :: members(:)
      !> By member, and input or output: its array's elements, and where they begin in the node's.
      integer(i8), allocatable :: lengths(:, :), offsets(:, :)
      !> Of the node's input and output.
      integer(i8) :: node_lengths(2) = 0
   contains
      procedure :: set_up_leaders
   end type leader_exchange

contains

   subroutine set_up_leaders(self, layout, with_own, error)
      class(leader_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      logical, intent(in) :: with_own
      type(error_type), allocatable, intent(out) :: error
      type(node_layout) :: nodes
      integer :: i

      self%leads = self%group%node_rank == 0
      call new_node_layout(nodes, layout, self%group%node_of, with_own, self%arrays%element_bytes)
      associate (node => self%group%node_of(self%group%rank), n => self%group%node_size)
         self%members = nodes%ranks_on(node)
         self%lengths = reshape([(layout%input_size(self%members(i)), i=1, n), &
                                (layout%output_size(self%members(i)), i=1, n)], [n, 2])
         self%offsets = reshape([nodes%input_offset(self%members), nodes%output_offset(self%members)], [n, 2])
         self%node_lengths = [nodes%input_size(node), nodes%output_size(node)]
      end associate
      ! A block between two nodes takes a question for each pair of their ranks.
      self%between_nodes%keeps_blocks = .true.
      associate (leaders => self%group%leaders())
         if (self%leads) call self%make_part(self%between_nodes, nodes, leaders, error)
      end associate
      call self%group%agree(error)
   end subroutine set_up_leaders
end module gb_exchanges_leaders
