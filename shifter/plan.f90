!> What a shifter would send and hold for a given load, without MPI. Movers come at random, so these are means.
module gb_shifter_plan
   use gb_blocks, only: ceiling_ratio
   use gb_kinds, only: dp, i8, real_bytes
   use gb_plan, only: launch_shape, message_kind, plan_type
   use gb_shifter_factory, only: shifter_named
   use gb_shifter_facts, only: batches, pieces, shifter_facts, whole_lanes
   use gb_shifter_route, only: shifter_settings, torus_for, usable_queue
   use gb_shifter_torus, only: torus_type
   use gb_shifter_transports_stream, only: piece_particles, slots
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: shift_load, plan_shift, fitting_queue, with_margin

   type :: shift_load
      integer :: reals = 0
      !> movers(i, d) particles leave each rank of domain d, from 0, for the domain offsets(i) away.
      integer, allocatable :: offsets(:)
      real(dp), allocatable :: movers(:, :)
   end type shift_load

contains

   !> A count that a random one of this mean all but never exceeds.
   elemental integer(i8) function with_margin(mean)
      real(dp), intent(in) :: mean

      with_margin = ceiling(1.02_dp*mean + 8*sqrt(mean), i8) + 16
   end function with_margin

   !> The queue with which this load takes no more rounds than its distances need.
   integer(i8) function fitting_queue(variant, reach, torus, load)
      character(*), intent(in) :: variant
      integer, intent(in) :: reach
      type(torus_type), intent(in) :: torus
      type(shift_load), intent(in) :: load
      type(shifter_facts) :: facts
      real(dp), allocatable :: heaviest(:, :)

      facts = shifter_named(variant)
      call load_lanes(facts%span(reach, torus%domains), torus, load, heaviest)
      fitting_queue = with_margin(max(0.0_dp, maxval(heaviest)))
   end function fitting_queue

   !> heaviest(hop, round): at most how many particles a rank sends that far in that round.
   pure subroutine load_lanes(span, torus, load, heaviest)
      integer, intent(in) :: span
      type(torus_type), intent(in) :: torus
      type(shift_load), intent(in) :: load
      real(dp), allocatable, intent(out) :: heaviest(:, :)
      integer :: left(size(load%offsets)), rounds, round, hop, i
      real(dp) :: most(size(load%offsets))

      most = maxval(load%movers, dim=2)
      left = merge(torus%shortest(load%offsets), 0, most > 0)
      rounds = max(1, (maxval(abs(left)) + span - 1)/span)
      allocate (heaviest(-span:span, rounds), source=0.0_dp)
      do round = 1, rounds
         do i = 1, size(left)
            hop = torus%hop(left(i), span)
            if (hop /= 0) heaviest(hop, round) = heaviest(hop, round) + most(i)
            left(i) = left(i) - hop
         end do
      end do
   end subroutine load_lanes

   !> Adds `calls` shifts a step, and the shifter's own memory, to a plan. The queue in `settings` is not 0,
   !> and its reach is declared and covers the load.
   subroutine plan_shift(plan, variant, launch, settings, load, calls, communicates)
      type(plan_type), intent(inout) :: plan
      character(*), intent(in) :: variant
      type(launch_shape), intent(in) :: launch
      type(shifter_settings), intent(in) :: settings
      type(shift_load), intent(in) :: load
      integer, intent(in) :: calls
      logical, intent(in) :: communicates
      type(shifter_facts) :: facts
      type(torus_type) :: torus
      integer(i8) :: queue, buffered, lanes
      integer :: span
      logical :: one_node

      facts = shifter_named(variant)
      torus = torus_for(settings, launch%ranks)
      queue = usable_queue(settings%queue, load%reals, launch%message_limit)
      span = facts%span(settings%reach, torus%domains)
      lanes = size(torus%lanes(span))
      one_node = launch%ranks_per_node >= launch%ranks
      buffered = 2*lanes*queue
      if (facts%cut == batches) buffered = buffered + 2*launch%threads*min(queue, int(settings%batch, i8))
      if (facts%cut == pieces) then
         buffered = merge(1, 2, one_node)*slots*lanes*piece_particles(load%reals, launch%threads, queue, one_node)
      end if
      ! The lists of movers take up to five words for each.
      plan%memory_bytes = plan%memory_bytes + real_bytes*(buffered*load%reals + 5*lanes*queue)
      call plan%note_operation("shift", torus%domains)
      if (.not. communicates .or. lanes == 0) return
      call add_bytes(plan, span, launch, torus, load, calls)
      call add_messages(plan, facts, span, launch, torus, load, calls, queue, int(settings%batch, i8))
   end subroutine plan_shift

   pure subroutine add_bytes(plan, span, launch, torus, load, calls)
      type(plan_type), intent(inout) :: plan
      integer, intent(in) :: span, calls
      type(launch_shape), intent(in) :: launch
      type(torus_type), intent(in) :: torus
      type(shift_load), intent(in) :: load
      real(dp) :: sent, off_node
      integer :: rank, from, to, left, hop, i

      sent = 0
      off_node = 0
      do rank = 0, launch%ranks - 1
         do i = 1, size(load%offsets)
            from = rank
            left = torus%shortest(load%offsets(i))
            do while (left /= 0)
               hop = torus%hop(left, span)
               to = torus%rank_at(torus%domain_of(from) + hop, torus%ring_of(rank))
               associate (movers => load%movers(i, torus%domain_of(rank)))
                  sent = sent + movers
                  if (launch%node_of(from) /= launch%node_of(to)) off_node = off_node + movers
               end associate
               from = to
               left = left - hop
            end do
         end do
      end do
      plan%bytes_sent = plan%bytes_sent + nint(sent, i8)*calls*load%reals*real_bytes
      plan%bytes_off_node = plan%bytes_off_node + nint(off_node, i8)*calls*load%reals*real_bytes
   end subroutine add_bytes

   !> One entry for each distance, and another for each later stage. An element is a particle.
   pure subroutine add_messages(plan, facts, span, launch, torus, load, calls, queue, batch)
      type(plan_type), intent(inout) :: plan
      type(shifter_facts), intent(in) :: facts
      type(launch_shape), intent(in) :: launch
      type(torus_type), intent(in) :: torus
      type(shift_load), intent(in) :: load
      integer, intent(in) :: span, calls
      integer(i8), intent(in) :: queue, batch
      real(dp), allocatable :: heaviest(:, :)
      type(message_kind) :: message, agreement
      integer(i8) :: longest, movers, rounds
      integer :: round, distance

      message%operation = trim(facts%operation)
      message%pattern = "shift"
      message%axes = "toroidal"
      message%element_bytes = load%reals*real_bytes
      longest = queue
      if (facts%cut == batches) longest = min(queue, batch)
      if (facts%cut == pieces) then
         longest = piece_particles(load%reals, launch%threads, queue, launch%ranks_per_node >= launch%ranks)
         if (launch%ranks_per_node >= launch%ranks) message%operation = "window copy"
      end if

      call load_lanes(span, torus, load, heaviest)
      rounds = 0
      do round = 1, size(heaviest, 2)
         rounds = rounds + max(1_i8, ceiling_ratio(nint(maxval(heaviest(:, round)), i8), queue))
         do distance = 1, min(span, torus%domains/2)
            movers = nint(max(heaviest(distance, round), heaviest(-distance, round)), i8)
            ! A message that is awaited is sent even if it carries only its count.
            if (movers == 0 .and. facts%cut /= whole_lanes) cycle
            message%name = trim(merge("particles", "forwarded", round == 1))//"-"//str(distance)
            message%offsets = pack([distance, -distance], [.true., 2*distance < torus%domains])
            message%count = min(longest, movers)
            message%calls_per_step = calls*size(message%offsets)*max(1_i8, ceiling_ratio(movers, longest))
            call plan%add_message(message)
         end do
      end do

      if (.not. facts%multi_stage) return
      agreement%name = "another-round"
      agreement%operation = "MPI_Allreduce"
      agreement%pattern = "reduction"
      agreement%axes = "toroidal"
      agreement%count = 2
      agreement%element_bytes = storage_size(round)/8
      agreement%calls_per_step = calls*rounds
      call plan%add_message(agreement)
   end subroutine add_messages
end module gb_shifter_plan
