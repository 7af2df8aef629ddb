!> Every exchange, by name.
module gb_exchanges_factory
   use gb_errors, only: decline, error_type, fail
   use gb_exchange, only: array_kind, exchange_type
   use gb_exchange_facts, only: all_at_once, by_digits, by_nodes, exchange_facts, in_pieces, in_rounds
   use gb_exchanges_alltoall, only: alltoall_exchange
   use gb_exchanges_alltoall_datatype, only: alltoall_datatype_exchange
   use gb_exchanges_bruck, only: bruck_exchange
   use gb_exchanges_direct, only: direct_exchange
   use gb_exchanges_gather, only: gather_exchange
   use gb_exchanges_leaders, only: leader_exchange
   use gb_exchanges_node_aware, only: node_aware_exchange
   use gb_exchanges_persistent, only: persistent_exchange
   use gb_exchanges_pipelined, only: pipelined_exchange
   use gb_exchanges_shared, only: shared_exchange
   use gb_exchanges_two_level, only: two_level_exchange
   use gb_exchanges_xor, only: xor_exchange
   use gb_exchanges_xor_datatype, only: xor_datatype_exchange
   use gb_group, only: rank_group
   use gb_layout, only: layout_type
   use gb_pool, only: buffer_pool
   use gb_simulation, only: simulated
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: list_exchanges, exchange_named, new_exchange, free_exchange

contains

   !> The one list of exchanges. It gives the facts of all, and allocates the one that is `wanted`.
   subroutine catalogue(known, wanted, made)
      type(exchange_facts), allocatable, intent(out) :: known(:)
      character(*), intent(in) :: wanted
      class(exchange_type), allocatable, intent(out) :: made

      allocate (known(0))
      if (offer(exchange_facts("alltoall", "Pack, MPI_Alltoall, unpack.", "MPI_Alltoall", &
                               cut=in_rounds, overlaps=.true.))) allocate (alltoall_exchange :: made)
      ! It can be started, but blocks there for as long as Open MPI's MPI_Ialltoallw is unusable.
      if (offer(exchange_facts("alltoall-datatype", "MPI_Alltoallw on derived datatypes.", "MPI_Alltoallw", &
                               cut=in_rounds, packs=.false.))) allocate (alltoall_datatype_exchange :: made)
      if (offer(exchange_facts("xor", "Packed MPI_Sendrecv between XOR pairs: NEMORB's method.", "MPI_Sendrecv", &
                               pairs_ranks=.true.))) allocate (xor_exchange :: made)
      if (offer(exchange_facts("xor-datatype", "XOR pairs on derived datatypes.", "MPI_Sendrecv", &
                               packs=.false., pairs_ranks=.true.))) allocate (xor_datatype_exchange :: made)
      ! A step takes longer with every rank, in the end minutes.
      if (offer(exchange_facts("gather", "One MPI_Gather for each rank in turn.", "MPI_Gather", &
                               cut=in_rounds, most_tuned_ranks=16))) allocate (gather_exchange :: made)
      if (offer(over("xor", "shared", "shared", &
                     "Arrays in shared windows; one rank a node runs xor."))) allocate (shared_exchange :: made)
      if (offer(over("xor", "two-level", "two-level", &
                     "Gather to a node's leader, xor, scatter."))) allocate (two_level_exchange :: made)
      if (offer(over("alltoall", "shared", "shared-alltoall", &
                     "As shared, over alltoall."))) allocate (shared_exchange :: made)
      if (offer(over("alltoall", "two-level", "two-level-alltoall", &
                     "As two-level, over alltoall."))) allocate (two_level_exchange :: made)
      if (offer(exchange_facts("persistent", "Ours: requests that are made once and restarted.", "MPI_Send_init", &
                               cut=all_at_once, overlaps=.true.))) allocate (persistent_exchange :: made)
      if (offer(exchange_facts("bruck", "Ours: a logarithmic number of rounds, for small blocks.", "MPI_Isend", &
                               cut=by_digits, overlaps=.true.))) allocate (bruck_exchange :: made)
      if (offer(exchange_facts("pipelined", "Ours: non-blocking pairwise messages in cache-sized pieces.", &
                               "MPI_Isend", cut=in_pieces, pairs_ranks=.true., &
                               overlaps=.true.))) allocate (pipelined_exchange :: made)
      ! SimGrid cannot simulate a shared window.
      if (offer(exchange_facts("node-aware", "Ours: as direct within a node, one message for each pair of nodes.", &
                               "MPI_Isend", cut=by_nodes, overlaps=.true., scheme="direct", &
                               by_messages=simulated))) allocate (direct_exchange :: made)
      if (offer(over("pipelined", "direct", "direct", &
                     "Ours: memory within a node, pipelined between nodes."))) allocate (direct_exchange :: made)

   contains

      logical function offer(facts) result(is_wanted)
         type(exchange_facts), intent(in) :: facts

         known = [known, facts]
         is_wanted = facts%name == wanted
      end function offer

      !> A node-aware scheme, whose blocks travel between nodes by an exchange that was offered before it.
      pure type(exchange_facts) function over(carrier, scheme, name, description) result(facts)
         character(*), intent(in) :: carrier, scheme, name, description

         facts = among(known, carrier)
         facts%name = name
         facts%description = description
         facts%carrier = carrier
         facts%scheme = scheme
         if (facts%has_leaders()) facts%overlaps = .false.
      end function over
   end subroutine catalogue

   subroutine list_exchanges(known)
      type(exchange_facts), allocatable, intent(out) :: known(:)
      class(exchange_type), allocatable :: none

      call catalogue(known, "", none)
   end subroutine list_exchanges

   !> An unknown name, or a setting that the exchange does not have, gives facts with a blank name.
   type(exchange_facts) function exchange_named(name) result(facts)
      character(*), intent(in) :: name
      type(exchange_facts), allocatable :: known(:)
      integer :: colon

      call list_exchanges(known)
      colon = index(name//":", ":")
      facts = among(known, name(:colon - 1))
      if (colon > len(name)) return
      associate (setting => name(colon + 1:len_trim(name)))
         if (facts%cut == by_nodes .and. setting == "messages") then
            facts%by_messages = .true.
            return
         else if (facts%scheme == "direct" .and. setting == "streamed") then
            facts%streams_ring = .true.
            return
         end if
         if (len(setting) > 0 .and. len(setting) < 7 .and. verify(setting, "0123456789") == 0) then
            read (setting, *) facts%setting
         end if
      end associate
      if (facts%cut == by_digits .and. facts%setting > 1 .or. facts%cut == in_pieces .and. facts%setting > 0) return
      facts = exchange_facts()
   end function exchange_named

   pure type(exchange_facts) function among(known, name) result(found)
      type(exchange_facts), intent(in) :: known(:)
      character(*), intent(in) :: name
      integer :: i

      found = exchange_facts()
      do i = 1, size(known)
         if (known(i)%name == name) found = known(i)
      end do
   end function among

   !> Collective. After an error, nothing is left to free.
   subroutine new_exchange(exchange, name, layout, group, error, pool, arrays)
      class(exchange_type), allocatable, intent(out) :: exchange
      character(*), intent(in) :: name
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      type(buffer_pool), intent(inout), target, optional :: pool
      type(array_kind), intent(in), optional :: arrays
      type(exchange_facts) :: facts

      facts = exchange_named(name)
      call allocate_exchange(exchange, facts)
      if (.not. allocated(exchange)) then
         call fail(error, "no exchange is called '"//name//"'; try pipelined")
         return
      end if
      if (present(arrays)) exchange%arrays = arrays
      if (exchange%arrays%own .and. facts%shares_output()) then
         call decline(error, "exchange '"//name//"' works only on the arrays that it lends; try direct")
      else if (layout%ranks /= group%size) then
         call fail(error, "the layout is for "//str(layout%ranks)//" ranks, but the group has "//str(group%size))
      else
         call exchange%make(layout, group, error, pool)
      end if
      if (allocated(error)) call free_exchange(exchange)
   end subroutine new_exchange

   subroutine allocate_exchange(exchange, facts)
      class(exchange_type), allocatable, intent(out) :: exchange
      type(exchange_facts), intent(in) :: facts
      type(exchange_facts), allocatable :: known(:)

      call catalogue(known, facts%name, exchange)
      if (.not. allocated(exchange)) return
      exchange%setting = facts%setting
      exchange%by_messages = facts%by_messages
      exchange%streams_ring = facts%streams_ring
      select type (exchange)
      class is (direct_exchange)
         if (facts%cut == by_nodes) allocate (node_aware_exchange :: exchange%far)
         if (facts%cut /= by_nodes) call catalogue(known, facts%carrier, exchange%far)
      class is (leader_exchange)
         call catalogue(known, facts%carrier, exchange%between_nodes)
      end select
   end subroutine allocate_exchange

   !> Collective. Harmless on an exchange that was never made.
   subroutine free_exchange(exchange)
      class(exchange_type), allocatable, intent(inout) :: exchange

      if (.not. allocated(exchange)) return
      call exchange%free()
      deallocate (exchange)
   end subroutine free_exchange
end module gb_exchanges_factory
