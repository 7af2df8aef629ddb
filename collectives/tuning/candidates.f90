!> The exchanges that "auto" times for one layout on one group.
module gb_candidates
   use gb_exchange, only: array_kind
   use gb_exchange_facts, only: by_digits, by_nodes, exchange_facts, in_pieces
   use gb_exchange_plan, only: largest_arrays, plan_exchange
   use gb_exchanges_bruck, only: bruck_radix
   use gb_exchanges_factory, only: list_exchanges
   use gb_group, only: rank_group
   use gb_kinds, only: dp, i8, kib
   use gb_layout, only: layout_type
   use gb_layouts_messages, only: in_message_order
   use gb_machine, only: available_memory, free_threads
   use gb_patch, only: elements, patch_type
   use gb_plan, only: launch_shape, plan_type
   use gb_text, only: append, str, string
   implicit none (type, external)
   private
   public :: list_candidates

   !> Bruck's algorithm sends each byte several times, which saves nothing on larger blocks than this.
   integer(i8), parameter :: largest_bruck_block = 16*kib
   !> Pieces to try beside the default, in KiB a thread.
   integer, parameter :: other_pieces(2) = [64, 1024]

contains

   !> Collective. The likely winners come first, so that the others can be dropped after a step, or left out when time
   !> runs short. `shape` names all that the winner depends on, apart from the machine.
   subroutine list_candidates(layout, group, arrays, both_ways, candidates, shape)
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(array_kind), intent(in) :: arrays
      logical, intent(in) :: both_ways
      type(string), allocatable, intent(out) :: candidates(:)
      character(:), allocatable, intent(out) :: shape
      type(exchange_facts), allocatable :: exchanges(:)
      type(patch_type), allocatable :: largest(:)
      type(launch_shape) :: launch
      integer(i8) :: block_bytes, room
      integer :: radix, i, j

      launch = launch_shape(group%size, int(group%largest(int(free_threads(), i8))), &
                            int(group%largest(int(group%node_size, i8))), group%message_limit)
      room = group%smallest(available_memory("")/group%memory_sharers) - largest_arrays(layout, arrays%element_bytes)
      allocate (largest, source=layout%largest_block())
      block_bytes = sum(elements(largest))*arrays%element_bytes
      call list_exchanges(exchanges)
      allocate (candidates(0))
      do i = size(exchanges), 1, -1
         if (may_win(exchanges(i))) call consider(trim(exchanges(i)%name))
         ! Some processors pass data between cores faster through memory than from cache to cache.
         if (exchanges(i)%name == "direct" .and. arrays%own .and. group%nodes < group%size &
             .and. block_bytes > minval(other_pieces)*kib) call consider("direct:streamed")
      end do
      do i = size(exchanges), 1, -1
         associate (facts => exchanges(i), name => trim(exchanges(i)%name)//":")
            if (.not. may_win(facts)) cycle
            if (facts%cut == by_digits) then
               ! Powers of two, up to that which needs only two rounds.
               do j = 1, ceiling(log(real(group%size, dp))/log(4.0_dp))
                  radix = 2**j
                  if (radix /= bruck_radix(0, group%size)) call consider(name//str(radix))
               end do
            else if (facts%cut == in_pieces .and. .not. in_message_order(layout)) then
               if (facts%scheme == "direct" .and. group%nodes == 1) cycle
               do j = 1, size(other_pieces)
                  if (block_bytes > minval(other_pieces)*kib*launch%threads) call consider(name//str(other_pieces(j)))
               end do
            end if
         end associate
      end do

      shape = "ranks="//str(group%size)//" nodes="//str(group%nodes)//" per-node="//str(launch%ranks_per_node) &
              //" threads="//str(launch%threads)//" element="//str(arrays%element_bytes) &
              //" arrays="//trim(merge("own ", "lent", arrays%own))//" ways="//merge("2", "1", both_ways) &
              //" sizes="//str([layout%input_size(0), layout%output_size(0), block_bytes])
      if (size(largest) > 0) shape = shape//" block="//str([largest(1)%extent, largest(1)%source_stride])

   contains

      logical function may_win(facts)
         type(exchange_facts), intent(in) :: facts

         may_win = group%size <= facts%most_tuned_ranks .and. .not. (arrays%own .and. facts%shares_output())
         if (facts%cut == by_digits) may_win = group%size > 3 .and. block_bytes <= largest_bruck_block
         if (facts%cut == by_nodes) may_win = group%nodes > 1 .and. group%nodes < group%size
      end function may_win

      !> Adds it if there is memory for it. The leanest is added anyway, so that it can say what is lacking.
      subroutine consider(name)
         character(*), intent(in) :: name
         type(plan_type) :: plan

         call append(plan%axis_names, "ranks")
         plan%axis_sizes = [group%size]
         call plan_exchange(plan, "trial", name, layout, launch, 1, 1, arrays=arrays)
         if (name == "pipelined" .or. merge(2, 1, both_ways)*plan%node_bytes(launch%ranks_per_node, 1) &
             /launch%ranks_per_node < room) call append(candidates, name)
      end subroutine consider
   end subroutine list_candidates
end module gb_candidates
