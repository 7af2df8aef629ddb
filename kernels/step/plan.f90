!> What a step would send and hold, from the general formulas, in time linear in the ranks.
module gb_step_plan
   use gb_exchange, only: array_kind
   use gb_exchange_facts, only: exchange_facts
   use gb_exchange_plan, only: largest_arrays, plan_exchange
   use gb_exchanges_factory, only: exchange_named
   use gb_halo, only: nobody
   use gb_kinds, only: complex_bytes, i8
   use gb_layouts_messages, only: message_layout
   use gb_messages, only: message_parts
   use gb_plan, only: launch_shape, message_kind, plan_type
   use gb_pool, only: buffer_pool
   use gb_step_domain, only: domain_type, new_domain, piece_of, slab_range
   use gb_step_gill, only: stages
   use gb_step_jobs, only: job_set, new_job_set
   use gb_step_problem, only: axis_mu, axis_names, axis_s, axis_v, axis_xy, axis_z, ghost_width, problem_type
   use gb_step_transposes, only: layout_of_f, layout_of_fields, parts_of_f, parts_of_fields
   use gb_step_variants, only: step_style, style_named
   use gb_text, only: append
   implicit none (type, external)
   private
   public :: plan_step

contains

   !> Counts and calls are those of the first ranks, which hold the most. Without `computes`, the memory is what
   !> a run of the messages alone holds.
   subroutine plan_step(plan, problem, variant, launch, computes)
      type(plan_type), intent(out) :: plan
      type(problem_type), intent(in) :: problem
      character(*), intent(in) :: variant
      type(launch_shape), intent(in) :: launch
      logical, intent(in) :: computes
      type(step_style) :: style
      type(domain_type) :: first
      type(buffer_pool) :: pool
      type(job_set) :: jobs
      integer(i8) :: most(5)
      integer :: axis, rank

      style = style_named(variant, between_nodes=launch%ranks > launch%ranks_per_node)
      first = new_domain(problem, 0)
      do axis = 1, size(axis_names)
         call append(plan%axis_names, trim(axis_names(axis)))
      end do
      plan%axis_sizes = problem%procs
      plan%work = first%nk*first%planes()
      most = problem%extents()
      plan%idle_ranks = any(most < problem%procs)
      most(axis_z:axis_v) = max(1_i8, most(axis_z:axis_v)/ghost_width)
      if (problem%mu_halo) most(axis_mu) = max(1_i8, most(axis_mu)/ghost_width)
      plan%most_busy_ranks = product(most)
      if (problem%nonlinear) call plan%note_operation("transpose", problem%procs(axis_xy))
      call plan%note_operation("z-halo", problem%procs(axis_z))
      call plan%note_operation("v-halo", problem%procs(axis_v))
      if (problem%mu_halo) call plan%note_operation("mu-halo", problem%procs(axis_mu))
      call plan%note_operation("field-sum", product(problem%procs(axis_v:)))

      pool%only_counts = .true.
      call new_job_set(jobs, problem, first, style, merge(launch%threads, 0, computes), pool)
      plan%memory_bytes = pool%bytes

      if (problem%transposes()) call plan_transposes(plan, problem, style, launch)
      call list_halos(plan, problem, style, first, launch%message_limit)
      if (product(problem%procs(axis_v:)) > 1) call list_reduction(plan, problem, style, first, launch%message_limit)
      do rank = 0, product(problem%procs) - 1
         call add_traffic(plan, problem, launch, rank)
      end do
   end subroutine plan_step

   !> Lines along xy that hold equally many z, v and slabs are planned together.
   subroutine plan_transposes(plan, problem, style, launch)
      type(plan_type), intent(inout) :: plan
      type(problem_type), intent(in) :: problem
      type(step_style), intent(in) :: style
      type(launch_shape), intent(in) :: launch
      type(domain_type) :: domain
      type(message_layout) :: f
      integer, allocatable :: left(:), lines(:)
      integer :: rank, pieces, slabs, calls, i

      allocate (left, source=[(rank, rank=0, product(problem%procs) - 1, problem%procs(axis_xy))])
      do while (size(left) > 0)
         domain = new_domain(problem, left(1))
         associate (alike => [(is_alike(new_domain(problem, left(i))), i=1, size(left))])
            lines = pack(left, alike)
            left = pack(left, .not. alike)
         end associate
         pieces = style%pieces(problem, domain)
         do slabs = domain%slabs/pieces + 1, domain%slabs/pieces, -1
            calls = mod(domain%slabs, pieces)
            if (slabs == domain%slabs/pieces) calls = pieces - calls
            if (calls == 0) cycle
            f = layout_of_f(problem, domain, slabs)
            plan%idle_ranks = plan%idle_ranks .or. f%after < f%ranks
            call add("transpose-f", f, parts_of_f(problem))
            call add("transpose-f", f%reversed(), 1)
            call add("transpose-fields", layout_of_fields(problem, domain, slabs), parts_of_fields(problem))
         end do
      end do

   contains

      pure logical function is_alike(other)
         type(domain_type), intent(in) :: other

         is_alike = other%nz == domain%nz .and. other%nv == domain%nv .and. other%slabs == domain%slabs
      end function is_alike

      subroutine add(what, layout, parts)
         character(*), intent(in) :: what
         type(message_layout), intent(in) :: layout
         integer, intent(in) :: parts
         type(exchange_facts) :: kind
         type(plan_type) :: one
         integer :: m

         kind = exchange_named(style%exchange(problem))
         one%axis_names = plan%axis_names
         one%axis_sizes = plan%axis_sizes
         allocate (one%messages(0))
         call plan_exchange(one, what, kind%name, layout, launch, axis_xy, stages*parts*calls, lines, &
                            array_kind(own=.not. kind%shares_output()))
         if (kind%shares_output() .and. lines(1) == 0) one%memory_bytes = one%memory_bytes + largest_arrays(layout)
         plan%memory_bytes = plan%memory_bytes + min(style%lanes(parts), parts*calls)*one%memory_bytes
         plan%leader_bytes = plan%leader_bytes + one%leader_bytes
         plan%leaders_per_node = max(plan%leaders_per_node, one%leaders_per_node)
         plan%bytes_sent = plan%bytes_sent + one%bytes_sent
         plan%bytes_off_node = plan%bytes_off_node + one%bytes_off_node
         plan%bytes_detoured = plan%bytes_detoured + one%bytes_detoured
         do m = 1, size(one%messages)
            if (kind%name == "alltoall") then ! The papers tell these calls apart.
               if (.not. style%blocks()) one%messages(m)%operation = "MPI_Ialltoall"
               if (layout%block_elements(0, 0) > layout%block_elements(layout%ranks - 1, layout%ranks - 1)) then
                  one%messages(m)%operation = one%messages(m)%operation//"v"
               end if
            end if
            call plan%add_message(one%messages(m))
         end do
      end subroutine add
   end subroutine plan_transposes

   pure subroutine list_halos(plan, problem, style, domain, message_limit)
      type(plan_type), intent(inout) :: plan
      type(problem_type), intent(in) :: problem
      type(step_style), intent(in) :: style
      type(domain_type), intent(in) :: domain
      integer(i8), intent(in) :: message_limit
      type(slab_range) :: range
      integer :: pieces, piece

      pieces = style%halo_pieces(problem, domain)
      do piece = 0, pieces - 1
         range = piece_of(domain, pieces, piece)
         call add("halo-z", axis_z, int(domain%nv, i8)*range%count, plan)
         call add("halo-v", axis_v, int(domain%nz, i8)*range%count, plan)
         if (piece == 0) call add("halo-mu", axis_mu, int(domain%nv, i8)*domain%nz*domain%ns, plan)
         call add("halo-z-fields", axis_z, int(problem%fields, i8)*range%count, plan)
      end do

   contains

      pure subroutine add(name, axis, planes_per_layer, plan)
         character(*), intent(in) :: name
         integer, intent(in) :: axis
         integer(i8), intent(in) :: planes_per_layer
         type(plan_type), intent(inout) :: plan
         type(message_kind) :: message
         integer(i8) :: face

         if (.not. problem%has_halo(axis)) return
         face = domain%nk*planes_per_layer*ghost_width
         message%name = name
         message%operation = trim(merge("MPI_Isend   ", "MPI_Sendrecv", style%halos_at_once))
         message%pattern = "shift"
         message%axes = trim(axis_names(axis))
         message%offsets = [-1, 1]
         message%periodic = axis == axis_z
         message%count = min(message_limit/complex_bytes, face)
         message%calls_per_step = 2_i8*stages*message_parts(face, message_limit)
         call plan%add_message(message)
      end subroutine add
   end subroutine list_halos

   pure subroutine list_reduction(plan, problem, style, domain, message_limit)
      type(plan_type), intent(inout) :: plan
      type(problem_type), intent(in) :: problem
      type(step_style), intent(in) :: style
      type(domain_type), intent(in) :: domain
      integer(i8), intent(in) :: message_limit
      type(message_kind) :: message
      integer(i8) :: elements

      elements = int(domain%nk, i8)*domain%nz
      message%name = "reduction"
      message%operation = trim(merge("MPI_Allreduce ", "MPI_Iallreduce", style%sum_blocks()))
      message%pattern = "reduction"
      message%axes = "v,mu,s"
      message%count = min(message_limit/complex_bytes, elements)
      message%calls_per_step = int(stages*problem%fields, i8)*message_parts(elements, message_limit)
      call plan%add_message(message)
   end subroutine list_reduction

   !> What one rank sends in a step's halos and sums.
   subroutine add_traffic(plan, problem, launch, rank)
      type(plan_type), intent(inout) :: plan
      type(problem_type), intent(in) :: problem
      type(launch_shape), intent(in) :: launch
      integer, intent(in) :: rank
      type(domain_type) :: domain
      integer(i8) :: layer(axis_z:axis_mu)
      integer :: axis, step

      domain = new_domain(problem, rank)
      layer = [int(domain%nv + problem%fields, i8)*domain%slabs, int(domain%nz, i8)*domain%slabs, &
               int(domain%nv, i8)*domain%nz*domain%ns]*domain%nk
      do axis = axis_z, axis_mu
         do step = -1, 1, 2
            if (problem%has_halo(axis)) call send_to(domain%neighbour(axis, step), ghost_width*layer(axis))
         end do
      end do
      ! As gb_reduction counts it: once, to the next rank of the group.
      call send_to(mod(rank + product(problem%procs(:axis_z)), product(problem%procs(:axis_s))), &
                   int(domain%nk, i8)*domain%nz*problem%fields)

   contains

      subroutine send_to(peer, elements)
         integer, intent(in) :: peer
         integer(i8), intent(in) :: elements

         if (peer /= nobody) call plan%add_payload(launch, rank, peer, stages*elements*complex_bytes)
      end subroutine send_to
   end subroutine add_traffic
end module gb_step_plan
