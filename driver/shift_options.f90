!> What the GTS skeleton shares with the particle solver: the variants, the process grid and the options of a shift.
module gb_shift_options
   use gb_benchmark, only: add_auto, add_variant, variant_entry
   use gb_kinds, only: i8
   use gb_options, only: option_set
   use gb_plan, only: plan_type
   use gb_process_grid, only: read_process_grid
   use gb_shifter_factory, only: list_shifter_names, shifter_named
   use gb_shifter_facts, only: shifter_facts
   use gb_shifter_route, only: shifter_settings
   use gb_shifter_torus, only: torus_type
   use gb_text, only: append, str, string
   implicit none (type, external)
   private
   public :: list_shifters, read_decomposition, read_particles, read_transfers, name_axes

   !> The paper's runs have 64 domains. Physics allows about 128.
   integer, parameter :: usual_domains = 64
   !> With these, a step's bytes fit 64 bits whatever the other options are.
   integer(i8), parameter :: most_reals_in_all = 2_i8**52, most_particles = 2_i8**46

contains

   subroutine list_shifters(variants)
      type(variant_entry), allocatable, intent(out) :: variants(:)
      type(string), allocatable :: names(:)
      type(shifter_facts) :: facts
      integer :: i

      call list_shifter_names(names)
      do i = 1, size(names)
         facts = shifter_named(names(i)%text)
         call add_variant(variants, names(i)%text, trim(facts%description))
      end do
      call add_auto(variants)
   end subroutine list_shifters

   !> `most_domains` applies only to the default process grid.
   subroutine read_decomposition(options, ranks, most_domains, settings)
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks
      integer, intent(in) :: most_domains
      type(shifter_settings), intent(inout) :: settings
      character(10) :: order
      integer :: procs(2), domains

      call read_process_grid(options, "toroidal,poloidal", "Toroidal domains, and ranks in each.", ranks, procs)
      if (any(procs == 0)) then
         do domains = min(ranks, usual_domains, most_domains), 1, -1
            if (mod(ranks, domains) == 0) exit
         end do
         ! A prime number of ranks would otherwise make one domain, and nothing to measure.
         if (domains == 1 .and. ranks <= most_domains) domains = ranks
         procs = [domains, ranks/domains]
         call options%parameters%set("procs", procs)
      end if
      settings%poloidal = procs(2)

      order = "paper"
      call options%choice("rank-order", order, "paper|transposed", &
                          "Whether consecutive ranks share a domain (paper), or lie round the torus.")
      settings%toroidal_first = order == "transposed"
   end subroutine read_decomposition

   !> `particles` is the total, and `usual` the default on a rank.
   subroutine read_particles(options, ranks, reals, usual, particles)
      type(option_set), intent(inout) :: options
      integer, intent(in) :: ranks, reals
      integer(i8), intent(in) :: usual
      integer(i8), intent(out) :: particles
      integer(i8) :: per_rank, most

      most = min(most_particles, most_reals_in_all/reals)
      per_rank = min(usual, most/ranks)
      options%shapes_work = .false.
      call options%get("particles-per-rank", per_rank, "The mean number of particles on a rank.", &
                       least=1_i8, most=most/ranks)
      particles = 0
      call options%get("particles", particles, "Or their number on all ranks together.", least=1_i8, most=most)
      options%shapes_work = .true.
      if (options%given("particles") .and. options%given("particles-per-rank")) then
         call options%reject("particles", "cannot go with --particles-per-rank", str(per_rank*ranks)//" alone")
      end if
      if (particles == 0) particles = per_rank*ranks
      call options%parameters%set("particles", particles)
   end subroutine read_particles

   subroutine read_transfers(options, settings)
      type(option_set), intent(inout) :: options
      type(shifter_settings), intent(inout) :: settings

      call options%get("batch", settings%batch, "Particles in one put.", least=1)
      call options%get("queue", settings%queue, &
                       "The most particles sent to one rank in a round; 0 sizes it for the load.", &
                       least=0_i8, most=most_particles)
      call options%flag("threaded-puts", settings%threaded_puts, "Every thread makes coarray puts, as in the paper.")
   end subroutine read_transfers

   pure subroutine name_axes(plan, torus)
      type(plan_type), intent(inout) :: plan
      type(torus_type), intent(in) :: torus

      if (.not. torus%toroidal_first) call append(plan%axis_names, "poloidal")
      call append(plan%axis_names, "toroidal")
      if (torus%toroidal_first) call append(plan%axis_names, "poloidal")
      plan%axis_sizes = merge([torus%domains, torus%rings], [torus%rings, torus%domains], torus%toroidal_first)
   end subroutine name_axes
end module gb_shift_options
