!> What an exchange would send and hold, worked out without MPI in time linear in the ranks.
module gb_exchange_plan
   use gb_exchange_facts, only: exchange_facts, in_chunks, in_rounds
   use gb_exchanges_factory, only: exchange_named
   use gb_exchanges_pipelined, only: chunk_elements, most_buffered_chunks
   use gb_exchanges_rounds, only: round_limit
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   use gb_layouts_nodes, only: new_node_layout, node_layout
   use gb_patch, only: elements, parcel_count, patch_type, tile_shape
   use gb_plan, only: launch_shape, message_kind, plan_type
   implicit none (type, external)
   private
   public :: plan_exchange, largest_arrays

   !> Elements, summed over the ranks of one group.
   type :: flows
      integer(i8) :: moved = 0, off_node = 0
      !> Between a leader and the other ranks of its node: all of their arrays, or just what leaves the node.
      integer(i8) :: arrays_via_leader = 0, blocks_via_leader = 0
   end type flows

contains

   !> Adds `calls` runs a step of one exchange object, with its buffers but not its arrays, under the name `what`.
   !> The layout runs along `axis` of plan%axis_sizes, in every line of the process grid at once.
   !> Where layouts differ between lines, `lines` gives the first ranks of those that have this one. Such a call adds
   !> bytes alone, unless rank 0 is among them: its line stands for all in messages and memory.
   subroutine plan_exchange(plan, what, name, layout, launch, axis, calls, lines)
      type(plan_type), intent(inout) :: plan
      character(*), intent(in) :: what, name
      class(layout_type), intent(in) :: layout
      type(launch_shape), intent(in) :: launch
      integer, intent(in) :: axis, calls
      integer, intent(in), optional :: lines(:)
      type(exchange_facts) :: kind
      type(node_layout) :: nodes
      type(flows) :: line
      integer, allocatable :: firsts(:), node_of(:), previous(:)
      integer :: stride, number, i
      integer(i8) :: sent

      kind = exchange_named(name)
      stride = product(plan%axis_sizes(:axis - 1))
      if (present(lines)) then
         allocate (firsts, source=lines)
      else
         allocate (firsts(launch%ranks/layout%ranks))
         firsts(:) = [(mod(i, stride) + i/stride*stride*layout%ranks, i=0, size(firsts) - 1)]
      end if
      allocate (node_of(layout%ranks), previous(layout%ranks), source=-1)
      do number = 1, size(firsts)
         node_of(:) = renumbered(launch%node_of([(firsts(number) + i*stride, i=0, layout%ranks - 1)]))
         if (any(node_of /= previous)) then
            call new_node_layout(nodes, layout, node_of, with_own=kind%scheme == "two-level")
            line = count_flows(nodes)
         end if
         previous(:) = node_of
         if (firsts(number) == 0) call describe(plan, what, kind, nodes, launch, plan%axis_names(axis)%text, calls)

         sent = line%moved
         if (kind%scheme == "shared") sent = line%moved + line%blocks_via_leader
         if (kind%scheme == "two-level") sent = line%off_node + line%arrays_via_leader
         plan%bytes_sent = plan%bytes_sent + calls*sent*complex_bytes
         plan%bytes_detoured = plan%bytes_detoured + calls*(sent - line%moved)*complex_bytes
         plan%bytes_off_node = plan%bytes_off_node + calls*line%off_node*complex_bytes
      end do
   end subroutine plan_exchange

   !> The bytes of a layout's input and output on the fullest rank.
   pure integer(i8) function largest_arrays(layout) result(bytes)
      class(layout_type), intent(in) :: layout
      integer :: rank

      bytes = 0
      do rank = 0, layout%ranks - 1
         bytes = max(bytes, complex_bytes*(layout%input_size(rank) + layout%output_size(rank)))
      end do
   end function largest_arrays

   !> From 0, without gaps. The nodes of a line never fall.
   pure function renumbered(node_of)
      integer, intent(in) :: node_of(:)
      integer :: renumbered(size(node_of))
      integer :: i

      renumbered(1) = 0
      do i = 2, size(node_of)
         renumbered(i) = renumbered(i - 1) + merge(1, 0, node_of(i) /= node_of(i - 1))
      end do
   end function renumbered

   function count_flows(nodes) result(line)
      type(node_layout), intent(in) :: nodes
      type(flows) :: line
      integer(i8) :: total, staying, on_node
      integer :: node, i, j

      associate (layout => nodes%inner)
         total = 0
         staying = 0
         on_node = 0
         do node = 0, nodes%ranks - 1
            associate (members => nodes%ranks_on(node))
               do i = 1, size(members)
                  total = total + layout%elements_from(members(i))
                  staying = staying + layout%block_elements(members(i), members(i))
                  if (i > 1) then
                     line%arrays_via_leader = line%arrays_via_leader + layout%input_size(members(i)) &
                                              + layout%output_size(members(i))
                  end if
                  if (nodes%ranks == 1) cycle
                  do j = 1, size(members)
                     on_node = on_node + layout%block_elements(members(i), members(j))
                  end do
               end do
               if (nodes%ranks == 1) cycle
               ! Take away what the leader sends and gets off the node for itself: the rest is for its members.
               line%blocks_via_leader = line%blocks_via_leader - layout%elements_from(members(1)) &
                                        - layout%elements_to(members(1))
               do j = 1, size(members)
                  line%blocks_via_leader = line%blocks_via_leader + layout%block_elements(members(1), members(j)) &
                                           + layout%block_elements(members(j), members(1))
               end do
            end associate
         end do
      end associate
      line%moved = total - staying
      if (nodes%ranks > 1) line%off_node = total - on_node
      line%blocks_via_leader = line%blocks_via_leader + 2*line%off_node
   end function count_flows

   subroutine describe(plan, what, kind, nodes, launch, axis, calls)
      type(plan_type), intent(inout) :: plan
      character(*), intent(in) :: what, axis
      type(exchange_facts), intent(in) :: kind
      type(node_layout), intent(in) :: nodes
      type(launch_shape), intent(in) :: launch
      integer, intent(in) :: calls
      type(message_kind) :: message
      integer(i8) :: buffers
      logical :: has_neighbours

      message%name = what
      message%axes = axis
      message%pattern = "all-to-all"
      has_neighbours = nodes%ranks < nodes%inner%ranks
      if (kind%has_leaders()) then
         plan%leaders_per_node = max(plan%leaders_per_node, (launch%ranks_per_node - 1)/size(nodes%ranks_on(0)) + 1)
      end if
      if (has_neighbours .and. (kind%scheme == "direct" .or. kind%scheme == "shared")) then
         message%operation = "window copy"
         message%between = "on-node"
         message%count = sum(elements(nodes%inner%largest_block()))
         message%calls_per_step = calls
         call plan%add_message(message)
      else if (has_neighbours .and. kind%scheme == "two-level") then
         message%operation = "MPI_Isend"
         message%between = "on-node"
         message%pattern = "gather-scatter"
         message%count = min(launch%message_limit/complex_bytes, &
                             max(nodes%inner%input_size(0), nodes%inner%output_size(0)))
         message%calls_per_step = calls*2*((nodes%inner%input_size(0) - 1)/max(1_i8, message%count) + 1)
         call plan%add_message(message)
         plan%leader_bytes = plan%leader_bytes + largest_arrays(nodes)
      end if

      message%pattern = "all-to-all"
      if (kind%scheme == "flat" .or. kind%scheme == "direct") then
         message%between = merge("ranks   ", "off-node", kind%scheme == "flat")
         call describe_carrier(message, buffers, kind, nodes%inner, launch)
         if (kind%scheme == "flat" .or. nodes%ranks > 1) plan%memory_bytes = plan%memory_bytes + buffers
      else if (nodes%ranks == 1) then
         ! Nothing to send, and listing the one node's patches would take long.
         if (kind%scheme == "two-level" .and. kind%cut == in_rounds .and. kind%packs) then
            plan%leader_bytes = plan%leader_bytes + 2*min(launch%message_limit, nodes%input_size(0)*complex_bytes)
         end if
         return
      else
         message%between = "leaders"
         call describe_carrier(message, buffers, kind, nodes, launch)
         plan%leader_bytes = plan%leader_bytes + buffers
      end if
      message%calls_per_step = calls*message%calls_per_step
      if (merge(nodes%inner%ranks, nodes%ranks, kind%scheme == "flat") > 1) call plan%add_message(message)
   end subroutine describe

   !> A call is one parcel to every peer.
   subroutine describe_carrier(message, buffer_bytes, kind, layout, launch)
      type(message_kind), intent(inout) :: message
      integer(i8), intent(out) :: buffer_bytes
      type(exchange_facts), intent(in) :: kind
      class(layout_type), intent(in) :: layout
      type(launch_shape), intent(in) :: launch
      type(patch_type), allocatable :: largest(:)
      integer(i8) :: limit, buffered

      limit = launch%message_limit/complex_bytes
      if (kind%cut == in_rounds) limit = min(limit, round_limit(layout%ranks))
      if (kind%cut == in_chunks) limit = min(limit, chunk_elements(launch%threads))
      allocate (largest, source=layout%largest_block())
      message%calls_per_step = parcel_count(largest, limit)
      message%count = min(limit, sum(elements(largest)))
      if (size(largest) == 1 .and. message%calls_per_step > 1) message%count = product(tile_shape(largest(1), limit))

      message%operation = trim(kind%operation)
      select case (kind%cut)
      case (in_rounds)
         buffered = 2*layout%ranks*message%count
      case (in_chunks)
         buffered = min(most_buffered_chunks*chunk_elements(launch%threads), &
                        2*(layout%ranks - 1)*sum(elements(largest)))
      case default
         buffered = merge(2*message%count, 0_i8, layout%ranks > 1)
      end select
      buffer_bytes = merge(buffered*complex_bytes, 0_i8, kind%packs)
   end subroutine describe_carrier
end module gb_exchange_plan
