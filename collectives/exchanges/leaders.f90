!> What the paper's node-aware schemes share: one rank a node runs another exchange on the whole node's arrays.
module gb_exchanges_leaders
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_group, only: rank_group
   use gb_layout, only: layout_type
   use gb_layouts_nodes, only: new_node_layout, node_layout
   implicit none (type, external)
   private
   public :: leader_exchange

   type, abstract, extends(exchange_type) :: leader_exchange
      !> The factory allocates it.
      class(exchange_type), allocatable :: between_nodes
      type(node_layout) :: nodes
      type(rank_group) :: leaders
      integer :: node = 0
      logical :: leads = .false.
   contains
      procedure :: plan_leaders, free_leaders
   end type leader_exchange

contains

   subroutine plan_leaders(self, layout, with_own, error)
      class(leader_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      logical, intent(in) :: with_own
      type(error_type), allocatable, intent(out) :: error

      self%node = self%group%node_of(self%group%rank)
      self%leads = self%group%node_rank == 0
      call new_node_layout(self%nodes, layout, self%group%node_of, with_own)
      call self%group%split(merge(0, 1, self%leads), self%group%rank, self%leaders)
      if (self%leads) call self%between_nodes%plan(self%nodes, self%leaders, error, self%pool)
      call self%group%agree(error)
   end subroutine plan_leaders

   subroutine free_leaders(self)
      class(leader_exchange), intent(inout) :: self

      call self%between_nodes%free()
      call self%leaders%free()
   end subroutine free_leaders
end module gb_exchanges_leaders
