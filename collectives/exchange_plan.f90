!> What an exchange would send and hold, worked out without MPI in time linear in the ranks.
module gb_exchange_plan
   use gb_blocks, only: ceiling_ratio
   use gb_exchange, only: array_kind
   use gb_exchange_facts, only: all_at_once, by_digits, by_nodes, exchange_facts
   use gb_exchange_memory, only: carrier_buffers, carrier_tables, near_bytes, parcel_limit
   use gb_exchanges_bruck, only: blocks_with_digit, bruck_radix
   use gb_exchanges_factory, only: exchange_named
   use gb_exchanges_persistent, only: persistent_operation
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   use gb_layouts_nodes, only: new_node_layout, node_layout
   use gb_patch, only: elements, parcel_count, patch_type, run_of, tile_shape
   use gb_plan, only: launch_shape, message_kind, plan_type
   implicit none (type, external)
   private
   public :: plan_exchange, largest_arrays

   !> Elements, summed over the ranks of one group.
   type :: flows
      !> What has to move, and what the exchange moves for that, in all and between nodes.
      integer(i8) :: needed = 0, sent = 0, off_node = 0
   end type flows

   !> One message of every rank in Bruck's algorithm.
   type :: hop
      integer :: distance
      integer(i8) :: elements
   end type hop

contains

   !> Adds `calls` runs a step of one exchange object, with its buffers but not its arrays, under the name `what`.
   !> The layout runs along `axis` of plan%axis_sizes, in every line of the process grid at once.
   !> Where layouts differ between lines, `lines` gives the first ranks of those that have this one. Such a call adds
   !> bytes alone, unless rank 0 is among them: its line stands for all in messages and memory.
   !> A `pooled` exchange borrows the buffers of another.
   subroutine plan_exchange(plan, what, name, layout, launch, axis, calls, lines, arrays, pooled)
      type(plan_type), intent(inout) :: plan
      character(*), intent(in) :: what, name
      class(layout_type), intent(in) :: layout
      type(launch_shape), intent(in) :: launch
      integer, intent(in) :: axis, calls
      integer, intent(in), optional :: lines(:)
      type(array_kind), intent(in), optional :: arrays
      logical, intent(in), optional :: pooled
      type(exchange_facts) :: facts
      type(array_kind) :: held
      type(message_kind) :: blank
      type(flows) :: line
      integer, allocatable :: firsts(:), node_of(:), previous(:)
      integer :: stride, number, i
      logical :: has_buffers

      facts = exchange_named(name)
      if (present(arrays)) held = arrays
      has_buffers = .true.
      if (present(pooled)) has_buffers = .not. pooled
      blank%name = what
      blank%axes = plan%axis_names(axis)%text
      blank%pattern = "all-to-all"
      blank%element_bytes = held%element_bytes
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
         if (any(node_of /= previous)) line = count_flows(facts, layout, node_of)
         previous(:) = node_of
         if (firsts(number) == 0) call describe(plan, blank, facts, layout, node_of, launch, held, calls, has_buffers)
         plan%bytes_sent = plan%bytes_sent + calls*line%sent*held%element_bytes
         plan%bytes_detoured = plan%bytes_detoured + calls*(line%sent - line%needed)*held%element_bytes
         plan%bytes_off_node = plan%bytes_off_node + calls*line%off_node*held%element_bytes
      end do
   end subroutine plan_exchange

   !> The bytes of a layout's input and output on the fullest rank. Elements are complex doubles unless given.
   pure integer(i8) function largest_arrays(layout, element_bytes) result(bytes)
      class(layout_type), intent(in) :: layout
      integer(i8), intent(in), optional :: element_bytes
      integer :: rank

      bytes = complex_bytes
      if (present(element_bytes)) bytes = element_bytes
      bytes = bytes*maxval([(layout%input_size(rank) + layout%output_size(rank), rank=0, layout%ranks - 1)])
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

   type(flows) function count_flows(facts, layout, node_of) result(line)
      type(exchange_facts), intent(in) :: facts
      class(layout_type), intent(in) :: layout
      integer, intent(in) :: node_of(0:)
      type(hop), allocatable :: hops(:)
      integer(i8) :: arrays_via_leader, blocks_via_leader
      integer :: leader, rank, i

      arrays_via_leader = 0
      blocks_via_leader = 0
      leader = 0
      do rank = 0, layout%ranks - 1
         line%needed = line%needed + layout%elements_from(rank) - layout%block_elements(rank, rank)
         line%off_node = line%off_node + layout%elements_from(rank)
         if (rank > leader) arrays_via_leader = arrays_via_leader + layout%input_size(rank) + layout%output_size(rank)
         if (rank < layout%ranks - 1) then
            if (node_of(rank + 1) == node_of(rank)) cycle
         end if
         associate (node => [leader, rank], alone => [leader, leader])
            line%off_node = line%off_node - layout%elements_between(node, node)
            ! What the leader sends and gets off the node for itself makes no detour.
            if (facts%scheme == "shared") then
               blocks_via_leader = blocks_via_leader - layout%elements_from(leader) - layout%elements_to(leader) &
                                   + layout%elements_between(alone, node) + layout%elements_between(node, alone)
            end if
         end associate
         leader = rank + 1
      end do

      line%sent = line%needed
      if (facts%scheme == "shared") line%sent = line%needed + blocks_via_leader + 2*line%off_node
      if (facts%scheme == "two-level") line%sent = line%off_node + arrays_via_leader
      if (facts%cut /= by_digits) return
      hops = bruck_hops(facts, layout)
      line%sent = layout%ranks*sum(hops%elements)
      line%off_node = sum([(hops(i)%elements*count(node_of /= cshift(node_of, hops(i)%distance)), i=1, size(hops))])
   end function count_flows

   pure function bruck_hops(facts, layout) result(hops)
      type(exchange_facts), intent(in) :: facts
      class(layout_type), intent(in) :: layout
      type(hop), allocatable :: hops(:)
      integer(i8) :: weight, slot
      integer :: radix, digit

      radix = bruck_radix(facts%setting, layout%ranks)
      slot = sum(elements(layout%largest_block()))
      allocate (hops(0))
      weight = 1
      do while (weight < layout%ranks)
         hops = [hops, (hop(digit*int(weight), slot*blocks_with_digit(digit, weight, radix, layout%ranks)), &
                        digit=1, int(min(radix - 1_i8, (layout%ranks - 1)/weight)))]
         weight = weight*radix
      end do
   end function bruck_hops

   subroutine describe(plan, blank, facts, layout, node_of, launch, arrays, calls, has_buffers)
      type(plan_type), intent(inout) :: plan
      type(message_kind), intent(in) :: blank
      type(exchange_facts), intent(in) :: facts
      class(layout_type), intent(in) :: layout
      integer, intent(in) :: node_of(0:), calls
      type(launch_shape), intent(in) :: launch
      type(array_kind), intent(in) :: arrays
      logical, intent(in) :: has_buffers
      type(node_layout) :: nodes
      type(patch_type), allocatable :: largest(:)
      integer :: node_size, node_count
      integer(i8) :: most

      node_size = count(node_of == 0)
      node_count = node_of(layout%ranks - 1) + 1
      most = launch%message_limit/arrays%element_bytes
      allocate (largest, source=layout%largest_block())
      if (node_size > 1 .and. facts%scheme == "two-level") then
         associate (length => min(most, max(layout%input_size(0), layout%output_size(0))))
            call add("MPI_Isend", "on-node", length, 2*((layout%input_size(0) - 1)/max(1_i8, length) + 1), &
                     "gather-scatter")
         end associate
      else if (node_size > 1 .and. facts%scheme /= "flat") then
         call add(merge("MPI_Isend  ", "window copy", facts%by_messages), "on-node", sum(elements(largest)), 1_i8)
         plan%memory_bytes = plan%memory_bytes + near_bytes(facts, layout, largest, node_size, launch, arrays)
      end if

      if (facts%has_leaders()) then
         plan%leaders_per_node = max(plan%leaders_per_node, (launch%ranks_per_node - 1)/node_size + 1)
         call new_node_layout(nodes, layout, node_of, facts%scheme == "two-level", arrays%element_bytes)
         if (node_size > 1 .and. facts%scheme == "two-level") then
            plan%leader_bytes = plan%leader_bytes + largest_arrays(nodes, arrays%element_bytes)
         end if
         ! With one node there is nothing to send, and listing its patches would take long.
         if (node_count > 1) largest = nodes%largest_block()
         if (node_count == 1) largest = [run_of(nodes%input_size(0), 0_i8, 0_i8)]
         if (node_count > 1 .or. facts%scheme == "two-level") call add_carrier(nodes, "leaders", node_count - 1)
      else if (facts%scheme == "flat") then
         call add_carrier(layout, "ranks", layout%ranks - 1)
      else if (node_count > 1) then
         call add_carrier(layout, merge("leaders ", "off-node", facts%cut == by_nodes), layout%ranks - node_size)
      end if

   contains

      !> A call is one parcel to every peer.
      subroutine add_carrier(carried, between, peers)
         class(layout_type), intent(in) :: carried
         character(*), intent(in) :: between
         integer, intent(in) :: peers
         type(hop), allocatable :: hops(:)
         integer(i8) :: limit, parcels, longest, bytes

         limit = parcel_limit(facts, carried, launch, arrays%element_bytes)
         if (any(facts%cut == [by_digits, by_nodes])) limit = huge(limit)
         parcels = parcel_count(largest, limit)
         longest = min(limit, sum(elements(largest)))
         if (size(largest) == 1 .and. parcels > 1) longest = product(tile_shape(largest(1), limit))
         bytes = carrier_tables(facts, carried, peers, parcels, node_size)
         if (has_buffers .or. facts%cut == by_nodes) then
            bytes = bytes + carrier_buffers(facts, carried, peers, parcels, longest, launch, arrays%element_bytes)
         end if
         if (facts%has_leaders()) plan%leader_bytes = plan%leader_bytes + bytes
         if (.not. facts%has_leaders()) plan%memory_bytes = plan%memory_bytes + bytes
         if (peers == 0) return

         select case (facts%cut)
         case (by_digits)
            hops = bruck_hops(facts, carried)
            call add(facts%operation, between, min(most, maxval(hops%elements)), &
                     sum(ceiling_ratio(hops%elements, most)), "shift", hops%distance)
         case (by_nodes)
            associate (first => [0, node_size - 1], second => [node_size, node_size + count(node_of == 1) - 1])
               longest = max(carried%elements_between(first, second), carried%elements_between(second, first))
            end associate
            call add(facts%operation, between, min(most, longest), ceiling_ratio(longest, most))
         case (all_at_once)
            call add(persistent_operation(parcels), between, longest, parcels)
         case default
            call add(facts%operation, between, longest, parcels)
         end select
      end subroutine add_carrier

      subroutine add(operation, between, count, parcels, pattern, offsets)
         character(*), intent(in) :: operation, between
         integer(i8), intent(in) :: count, parcels
         character(*), intent(in), optional :: pattern
         integer, intent(in), optional :: offsets(:)
         type(message_kind) :: message

         message = blank
         message%operation = trim(operation)
         message%between = between
         message%count = count
         message%calls_per_step = calls*parcels
         if (present(pattern)) message%pattern = pattern
         if (present(offsets)) message%offsets = offsets
         call plan%add_message(message)
      end subroutine add
   end subroutine describe
end module gb_exchange_plan
