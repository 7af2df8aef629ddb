!> What the particle solver would send and hold. The shifter and the filter describe their own parts.
module gb_pic_plan
   use gb_blocks, only: ceiling_ratio
   use gb_filter, only: fourier_filter
   use gb_filter_lines, only: scratch_bytes
   use gb_kinds, only: dp, i8, pi, real_bytes
   use gb_pic_field, only: choose_filter
   use gb_pic_markers, only: marker_reals
   use gb_pic_response, only: new_field_response
   use gb_pic_settings, only: pic_settings
   use gb_pic_slab, only: share_type
   use gb_plan, only: launch_shape, message_kind, plan_type
   use gb_reduction, only: planned_sum
   use gb_shift_options, only: name_axes
   use gb_shifter_plan, only: fitting_queue, plan_shift, shift_load, with_margin
   use gb_shifter_route, only: shifter_settings
   implicit none (type, external)
   private
   public :: plan_step, shift_settings, store_capacity

   !> In thermal speeds. The quiet start loads nothing faster.
   real(dp), parameter :: fastest = 8.5_dp

contains

   subroutine plan_step(plan, settings, shifter, launch)
      type(plan_type), intent(out) :: plan
      type(pic_settings), intent(in) :: settings
      character(*), intent(in) :: shifter
      type(launch_shape), intent(in) :: launch
      class(fourier_filter), allocatable :: filter
      type(share_type) :: fullest

      associate (slab => settings%slab, torus => settings%torus, plane => product(settings%slab%grid(:2)))
         call name_axes(plan, torus)
         call plan%note_operation("transpose", torus%domains)
         fullest = slab%share_of(torus, 0)
         plan%most_busy_ranks = slab%particles
         plan%work = nint(markers_a_plane(settings)*real(fullest%planes, dp), i8)
         plan%idle_ranks = slab%particles*(slab%grid(3)/torus%domains) < slab%grid(3)*torus%rings
         ! The last four planes are for the field's response and its check.
         plan%memory_bytes = store_capacity(settings, fullest)*marker_reals*real_bytes &
                             + scratch_bytes(slab%grid(2), slab%grid(3), launch%threads) &
                             + plane*real_bytes*(launch%threads*(fullest%planes + 2) + fullest%planes + 1 &
                                                 + merge(3, 2, torus%rings > 1)*fullest%planes + 4)
         call plan_shift(plan, shifter, launch, shift_settings(settings, shifter), mean_traffic(settings), calls=1, &
                         communicates=.true.)
         call add_grid_messages(plan, settings, launch)
         call choose_filter(filter, settings, new_field_response(slab), launch%threads)
         call filter%describe(plan, trim(settings%transpose), launch, merge(1, 2, torus%toroidal_first))
      end associate
   end subroutine plan_step

   pure integer(i8) function store_capacity(settings, share)
      type(pic_settings), intent(in) :: settings
      type(share_type), intent(in) :: share

      store_capacity = with_margin(markers_a_plane(settings)*real(share%planes, dp))
   end function store_capacity

   !> In one clone.
   pure real(dp) function markers_a_plane(settings)
      type(pic_settings), intent(in) :: settings

      markers_a_plane = real(settings%slab%particles, dp)/real(settings%slab%grid(3)*settings%torus%rings, dp)
   end function markers_a_plane

   type(shifter_settings) function shift_settings(settings, shifter) result(shift)
      type(pic_settings), intent(in) :: settings
      character(*), intent(in) :: shifter

      shift = settings%shift
      associate (shortest_domain => settings%slab%grid(3)/settings%torus%domains)
         shift%reach = int(ceiling_ratio(int(most_planes_crossed(settings), i8), shortest_domain))
      end associate
      if (shift%queue == 0) shift%queue = fitting_queue(shifter, shift%reach, settings%torus, mean_traffic(settings))
   end function shift_settings

   !> In one step. A marker's speed along the field never changes.
   pure integer function most_planes_crossed(settings)
      type(pic_settings), intent(in) :: settings
      real(dp) :: scales(3)

      scales = settings%slab%cells_per_length()
      most_planes_crossed = ceiling(fastest*settings%slab%dt*scales(3))
   end function most_planes_crossed

   pure subroutine add_grid_messages(plan, settings, launch)
      type(plan_type), intent(inout) :: plan
      type(pic_settings), intent(in) :: settings
      type(launch_shape), intent(in) :: launch
      type(share_type) :: share
      integer :: rank

      associate (torus => settings%torus, plane => product(settings%slab%grid(:2)))
         share = settings%slab%share_of(torus, 0)
         if (torus%domains > 1) then
            call plan%add_message(in_parts(message_kind("ghost charge", "MPI_Sendrecv", "shift", "toroidal", &
                                                        plane, offsets=[1]), launch))
            call plan%add_message(in_parts(message_kind("ghost potential", "MPI_Sendrecv", "shift", "toroidal", &
                                                        plane, offsets=[-1]), launch))
         end if
         if (torus%rings > 1) then
            call plan%add_message(planned_sum("clone sum", "poloidal", plane*share%planes, launch%message_limit, 1))
         end if
         do rank = 0, launch%ranks - 1
            share = settings%slab%share_of(torus, rank)
            associate (domain => torus%domain_of(rank), clone => share%clone, bytes => plane*real_bytes, &
                       next_clone => mod(share%clone + 1, torus%rings))
               call plan%add_payload(launch, rank, torus%rank_at(domain + 1, clone), bytes)
               call plan%add_payload(launch, rank, torus%rank_at(domain - 1, clone), bytes)
               call plan%add_payload(launch, rank, torus%rank_at(domain, next_clone), bytes*share%planes)
            end associate
         end do
      end associate
   end subroutine add_grid_messages

   !> A message of reals, split at --message-limit.
   pure type(message_kind) function in_parts(whole, launch) result(message)
      type(message_kind), intent(in) :: whole
      type(launch_shape), intent(in) :: launch

      message = whole
      message%element_bytes = real_bytes
      message%count = min(whole%count, launch%message_limit/real_bytes)
      message%calls_per_step = ceiling_ratio(whole%count, message%count)
   end function in_parts

   !> Markers are even along the field and Maxwellian, and both stay so.
   pure type(shift_load) function mean_traffic(settings) result(traffic)
      type(pic_settings), intent(in) :: settings
      real(dp), allocatable :: movers(:, :)
      real(dp) :: scales(3), spread, share
      integer(i8) :: plane
      integer :: reach, hop, from, offset

      associate (slab => settings%slab, torus => settings%torus)
         scales = slab%cells_per_length()
         spread = slab%dt*scales(3)
         reach = most_planes_crossed(settings)
         allocate (movers(-reach:reach, 0:torus%domains - 1), source=0.0_dp)
         do hop = -reach, reach
            if (hop == 0) cycle
            share = overshoot(abs(hop) - 1) - 2*overshoot(abs(hop)) + overshoot(abs(hop) + 1)
            do plane = 0, slab%grid(3) - 1
               from = slab%domain_of(plane, torus%domains)
               offset = torus%shortest(slab%domain_of(plane + hop, torus%domains) - from)
               if (offset /= 0) movers(offset, from) = movers(offset, from) + share*markers_a_plane(settings)
            end do
         end do
         ! A distance that no marker is likely to go would add rounds to the plan.
         where (movers*torus%domains*torus%rings < 0.5_dp) movers = 0
      end associate
      traffic%reals = marker_reals
      allocate (traffic%offsets, source=[(hop, hop=-reach, reach)])
      allocate (traffic%movers(size(movers, 1), 0:ubound(movers, 2)))
      traffic%movers(:, :) = movers

   contains

      !> The mean of a step's length beyond `planes`. Its second difference is the share that lands that far away.
      pure real(dp) function overshoot(planes)
         integer, intent(in) :: planes

         associate (v => planes/spread)
            overshoot = spread*exp(-v**2/2)/sqrt(2*pi) - planes*erfc(v/sqrt(2.0_dp))/2
         end associate
      end function overshoot
   end function mean_traffic
end module gb_pic_plan
