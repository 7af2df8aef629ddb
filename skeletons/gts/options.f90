!> The options of gyrobench-gts.
module gb_gts_options
   use gb_gts_load, only: particle_load
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_shift_options, only: read_decomposition, read_particles, read_transfers
   use gb_shifter_route, only: shifter_settings, torus_for
   use gb_shifter_store, only: most_reals
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: read_gts_options

   integer, parameter :: most_reach = 128
   !> On a rank, as in the paper's largest runs.
   integer(i8), parameter :: usual_particles = 1500000

contains

   subroutine read_gts_options(options, ranks, load, settings)
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks
      type(particle_load), intent(inout) :: load
      type(shifter_settings), intent(inout) :: settings

      call read_decomposition(options, ranks, huge(ranks), settings)
      call options%get("reals", load%reals, "Reals in a particle: 14 in GTS, 12 in GTC.", least=2, most=most_reals)
      call read_particles(options, ranks, load%reals, usual_particles, load%particles)
      call options%get("near", load%near, "The share that moves to each neighbour.", least=0.0_dp, most=0.5_dp)
      call options%get("far", load%far, "The share that moves --reach domains, both ways together.", &
                       least=0.0_dp, most=1.0_dp)
      if (2*load%near + load%far > 1 + epsilon(1.0_dp)) then
         call options%reject("far", "with --near "//str(load%near)//" each way, more than all would move", "0")
      end if
      call options%get("reach", load%reach, "How many domains the far movers cross, and the shifters reach.", &
                       least=1, most=most_reach)
      settings%reach = load%reach
      call options%get("imbalance", load%imbalance, "The fullest domain holds 1 + X times the mean.", &
                       least=0.0_dp, most=1.0_dp)

      call read_transfers(options, settings)
      load%torus = torus_for(settings, ranks)
      call load%lay_out()
   end subroutine read_gts_options
end module gb_gts_options
