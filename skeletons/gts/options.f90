!> The options of gyrobench-gts.
module gb_gts_options
   use gb_gts_load, only: particle_load
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_process_grid, only: read_process_grid
   use gb_shifter_route, only: shifter_settings, torus_for
   use gb_shifter_store, only: most_reals
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: read_gts_options

   !> The paper's runs have 64 domains. Physics allows about 128.
   integer, parameter :: usual_domains = 64, most_reach = 128
   !> With these, a step's bytes fit 64 bits whatever the other options are.
   integer(i8), parameter :: most_reals_in_all = 2_i8**52, most_particles = 2_i8**46

contains

   subroutine read_gts_options(options, ranks, load, settings)
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks
      type(particle_load), intent(inout) :: load
      type(shifter_settings), intent(inout) :: settings

      call read_decomposition(options, ranks, settings)
      call read_size(options, ranks, load)
      call options%get("near", load%near, "The share that moves to each neighbour.", least=0.0_dp, most=0.5_dp)
      call options%get("far", load%far, "The share that moves --reach domains, both ways together.", &
                       least=0.0_dp, most=1.0_dp)
      if (2*load%near + load%far > 1 + epsilon(1.0_dp)) then
         call options%reject("far", "with --near "//str(load%near)//" each way, more than all would move", "0")
      end if
      call options%get("reach", load%reach, "How many domains the far movers cross.", least=1, most=most_reach)
      call options%get("imbalance", load%imbalance, "The fullest domain holds 1 + X times the mean.", &
                       least=0.0_dp, most=1.0_dp)

      call options%get("batch", settings%batch, "Particles in one put.", least=1)
      call options%get("queue", settings%queue, "The most sent to one rank in a round; 0 fits the load.", &
                       least=0_i8, most=most_particles)
      call options%flag("threaded-puts", settings%threaded_puts, "Every thread makes coarray puts, as in the paper.")
      load%torus = torus_for(settings, ranks)
      call load%lay_out()
   end subroutine read_gts_options

   subroutine read_decomposition(options, ranks, settings)
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks
      type(shifter_settings), intent(inout) :: settings
      character(10) :: order
      integer :: procs(2), domains

      call read_process_grid(options, "toroidal,poloidal", "Domains, and ranks in each.", ranks, procs)
      if (any(procs == 0)) then
         do domains = min(ranks, usual_domains), 1, -1
            if (mod(ranks, domains) == 0) exit
         end do
         ! A prime number of ranks would otherwise make one domain, and nothing to measure.
         if (domains == 1) domains = ranks
         procs = [domains, ranks/domains]
         call options%parameters%set("procs", procs)
      end if
      settings%poloidal = procs(2)

      order = "paper"
      call options%choice("rank-order", order, "paper|transposed", "Consecutive ranks share a domain, or a ring.")
      settings%toroidal_first = order == "transposed"
   end subroutine read_decomposition

   subroutine read_size(options, ranks, load)
      type(option_set), intent(inout) :: options
      integer, intent(in) :: ranks
      type(particle_load), intent(inout) :: load
      integer(i8) :: per_rank, most

      call options%get("reals", load%reals, "Reals in a particle: 14 in GTS, 12 in GTC.", least=2, most=most_reals)
      most = min(most_particles, most_reals_in_all/load%reals)
      per_rank = min(100000_i8, most/ranks)
      options%shapes_work = .false.
      call options%get("particles-per-rank", per_rank, "The mean on a rank.", least=1_i8, most=most/ranks)
      load%particles = 0
      call options%get("particles", load%particles, "Or the number on all ranks together.", least=1_i8, most=most)
      options%shapes_work = .true.
      if (options%given("particles") .and. options%given("particles-per-rank")) then
         call options%reject("particles", "cannot go with --particles-per-rank", str(per_rank*ranks)//" alone")
      end if
      if (load%particles == 0) load%particles = per_rank*ranks
      call options%parameters%set("particles", load%particles)
   end subroutine read_size
end module gb_gts_options
