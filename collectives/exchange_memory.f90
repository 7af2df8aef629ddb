!> What an exchange would hold on a rank beside the arrays, in bytes. For plans and the tuner.
module gb_exchange_memory
   use gb_block_table, only: table_bytes_per_peer
   use gb_exchange, only: array_kind
   use gb_exchange_facts, only: all_at_once, by_digits, by_nodes, exchange_facts, in_pieces, in_rounds
   use gb_exchanges_direct, only: route_within_node
   use gb_exchanges_pipelined, only: piece_bytes, slot_count, slot_length
   use gb_exchanges_rounds, only: round_limit
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_layouts_messages, only: in_message_order
   use gb_on_node_ring, only: new_ring_shape
   use gb_patch, only: elements, from_packed, patch_type, to_packed
   use gb_plan, only: launch_shape
   implicit none (type, external)
   private
   public :: parcel_limit, carrier_buffers, carrier_tables, near_bytes

   !> What MPI keeps for a patch's datatype, for each of its strided axes, and for a persistent request, as measured
   !> with Open MPI 4.
   integer(i8), parameter :: datatype_bytes = 1170, axis_bytes = 640, request_bytes = 800

contains

   !> The most elements in one message.
   pure integer(i8) function parcel_limit(facts, layout, launch, element_bytes) result(limit)
      type(exchange_facts), intent(in) :: facts
      class(layout_type), intent(in) :: layout
      type(launch_shape), intent(in) :: launch
      integer(i8), intent(in) :: element_bytes

      limit = launch%message_limit/element_bytes
      if (any(facts%cut == [in_rounds, all_at_once])) then
         limit = round_limit(layout%ranks, launch%message_limit, element_bytes)
      end if
      if (facts%cut == in_pieces .and. .not. in_message_order(layout)) then
         limit = min(limit, piece_bytes(launch%threads, facts%setting)/element_bytes)
      end if
   end function parcel_limit

   !> For `peers` blocks each way, the largest of which takes so many `parcels` of up to `longest` elements.
   pure integer(i8) function carrier_buffers(facts, layout, peers, parcels, longest, launch, element_bytes) &
      result(bytes)
      type(exchange_facts), intent(in) :: facts
      class(layout_type), intent(in) :: layout
      integer, intent(in) :: peers
      integer(i8), intent(in) :: parcels, longest, element_bytes
      type(launch_shape), intent(in) :: launch
      integer(i8) :: length, moved

      ! With the rank's own block, and with those within its node, whose share is taken off where they stay out.
      moved = layout%elements_from(0) + layout%elements_to(0)
      select case (facts%cut)
      case (in_rounds)
         length = min(moved, 2*merge(peers, layout%ranks, facts%scheme == "shared")*longest)
         if (in_message_order(layout) .and. parcels <= 1) length = 0
      case (in_pieces)
         length = slot_length(longest, element_bytes)
         length = 2*length*slot_count(peers*parcels, length, piece_bytes(launch%threads, facts%setting)/element_bytes)
         if (in_message_order(layout)) length = 0
      case (all_at_once, by_nodes)
         associate (kept => [0, layout%ranks - peers - 1])
            length = moved - layout%elements_between([0, 0], kept) - layout%elements_between(kept, [0, 0])
         end associate
         if (facts%by_messages) length = 3*length
      case (by_digits)
         length = merge((3*peers + 1)*longest, 0_i8, peers > 0)
      case default
         length = merge(2*longest, 0_i8, peers > 0 .and. .not. in_message_order(layout))
      end select
      bytes = merge(length*element_bytes, 0_i8, facts%packs)
   end function carrier_buffers

   !> What grows with the peers, however small their blocks.
   pure integer(i8) function carrier_tables(facts, layout, peers, parcels, node_size) result(bytes)
      type(exchange_facts), intent(in) :: facts
      class(layout_type), intent(in) :: layout
      integer, intent(in) :: peers, node_size
      integer(i8), intent(in) :: parcels
      integer :: peer

      bytes = table_bytes_per_peer
      if (facts%cut == in_rounds) bytes = bytes + 8
      if (facts%cut == by_nodes) bytes = bytes + 4 + (8 + 12/node_size)/node_size
      if (.not. facts%packs) bytes = bytes + 4*parcels
      bytes = 2*peers*bytes
      if (facts%packs .and. facts%cut /= all_at_once) return

      do peer = 1, peers
         bytes = bytes + parcels*(held_by_mpi(to_packed(layout%block(0, peer), 0_i8)) &
                                  + held_by_mpi(from_packed(layout%block(peer, 0), 0_i8)))
      end do

   contains

      pure integer(i8) function held_by_mpi(boxes) result(held)
         type(patch_type), intent(in) :: boxes(:)
         integer :: i

         held = merge(request_bytes, 0_i8, any(elements(boxes) > 0))
         if (facts%packs .or. held == 0) return
         held = sum([(datatype_bytes + axis_bytes*count(max(boxes(i)%source_stride, boxes(i)%target_stride) > 1), &
                      i=1, size(boxes))])
      end function held_by_mpi
   end function carrier_tables

   !> For the blocks within a node. The stage of process_vm_readv is smaller than the ring that may take its place.
   pure integer(i8) function near_bytes(facts, layout, largest, node_size, launch, arrays) result(bytes)
      type(exchange_facts), intent(in) :: facts
      class(layout_type), intent(in) :: layout
      type(patch_type), intent(in) :: largest(:)
      integer, intent(in) :: node_size
      type(launch_shape), intent(in) :: launch
      type(array_kind), intent(in) :: arrays

      bytes = 0
      if (facts%by_messages) then
         if (.not. in_message_order(layout)) bytes = 4*piece_bytes(launch%threads, 0)
         bytes = min(bytes, 2*(node_size - 1)*sum(elements(largest))*arrays%element_bytes)
      else if (facts%scheme == "direct" .and. &
               (route_within_node(largest, arrays) /= "window" .or. facts%streams_ring)) then
         associate (ring => new_ring_shape(sum(elements(largest)), arrays%element_bytes, node_size, launch%threads))
            bytes = ring%slots*ring%slot_bytes
         end associate
      end if
   end function near_bytes
end module gb_exchange_memory
