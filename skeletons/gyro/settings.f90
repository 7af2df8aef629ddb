!> The options of gyrobench-gyro.
module gb_gyro_settings
   use gb_blocks, only: ceiling_ratio
   use gb_exchange_options, only: exchange_choices
   use gb_fft_options, only: read_fft_options
   use gb_gyro_domain, only: gyro_domain
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_process_grid, only: read_process_grid
   implicit none (type, external)
   private
   public :: gyro_settings, read_settings

   type :: gyro_settings
      !> Rank 0's.
      type(gyro_domain) :: domain
      character(18) :: bracket = "direct", transpose = "direct"
      character(8) :: fftw_effort = "measure"
      character(7) :: progress = "polling"
      integer :: parts = 4
      character(:), allocatable :: wisdom
   end type gyro_settings

contains

   !> `ranks` is 0 under a --plan that leaves the rank count to --procs.
   subroutine read_settings(self, options, ranks)
      type(gyro_settings), intent(inout) :: self
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks
      character(*), parameter :: standard_grid = "128,20,16,8,8"
      integer(i8) :: grid(5)
      integer :: species, procs(2)

      grid = [128, 20, 16, 8, 8]
      species = 2
      call options%get("grid", grid, "ni,nj,nn,nk,ne", "Radii, orbit points, toroidal modes, pitch angles and " &
                       //"energies. The default is GYRO's standard case.", least=1)
      call options%get("species", species, "Kinetic species.", least=1, most=1024)
      if (any(grid > 2**20)) then
         call options%reject("grid", "has an extent over 2^20", standard_grid)
      else if (grid(1)*grid(4)*grid(5) > 2**30) then
         call options%reject("grid", "has ni nk ne over 2^30", standard_grid)
      else if (product(real(grid, dp))*species > 2.0_dp**44) then
         call options%reject("grid", "has more than 2^44 elements", standard_grid)
      end if
      if (.not. options%failed()) self%domain = gyro_domain(grid(1), grid(2), grid(3), grid(4), grid(5), species)

      call read_process_grid(options, "modes,velocity", "Ranks in a column and in a row.", ranks, procs)
      if (all(procs == 0)) procs = best_procs(self%domain, ranks)
      call options%parameters%set("procs", procs)
      self%domain%mode_ranks = procs(1)
      self%domain%velocity_ranks = procs(2)
      ! The most that padded blocks can add up to, which a plan must count in bytes.
      if (fullest(self%domain, procs)*ranks*maxval(procs) > 2.0_dp**55) then
         call options%reject("procs", "has a line of ranks too long for this grid's bytes to be counted", "16,64")
      end if

      call options%choice("bracket", self%bracket, "direct|fft", "How the Poisson bracket is evaluated.")
      ! One array leaves a row's exchange and enters a column's, so it cannot be shared along both.
      call options%choice("transpose", self%transpose, exchange_choices(shared_output=.false.), &
                          "The exchange under fused and overlapped. direct needs shared windows.")
      call options%get("parts", self%parts, "The parts into which overlapped cuts the column transpose.", &
                       least=2, most=64)
      call options%added_choice("progress", self%progress, "polling|thread", "What moves overlapped's messages.")
      call read_fft_options(options, self%fftw_effort, self%wisdom)
   end subroutine read_settings

   !> Both transposes, if no rank need idle for it; then the least on the fullest rank. Among equals, the longest
   !> column, as in the paper, up to one j a rank.
   pure function best_procs(domain, ranks) result(procs)
      type(gyro_domain), intent(in) :: domain
      integer, intent(in) :: ranks
      integer :: procs(2), other(2), modes
      real(dp) :: gain

      procs = [1, ranks]
      do modes = 2, ranks
         if (mod(ranks, modes) /= 0) cycle
         other = [modes, ranks/modes]
         gain = fullest(domain, procs) - fullest(domain, other)
         if (has_both_transposes(domain, other) .neqv. has_both_transposes(domain, procs)) then
            if (has_both_transposes(domain, other)) procs = other
         else if (gain > 0 .or. (gain >= 0 .and. modes <= min(domain%nn, domain%nj))) then
            procs = other
         end if
      end do
   end function best_procs

   pure logical function has_both_transposes(domain, procs)
      type(gyro_domain), intent(in) :: domain
      integer, intent(in) :: procs(2)

      has_both_transposes = all(procs > 1 .and. procs <= [min(domain%nn, domain%nj), domain%fewest_stacked()])
   end function has_both_transposes

   !> The elements of the largest array of the first three stages.
   pure real(dp) function fullest(domain, procs)
      type(gyro_domain), intent(in) :: domain
      integer, intent(in) :: procs(2)
      integer(i8) :: whole(3)

      whole = [domain%ni, domain%nk, domain%ne]
      fullest = real(maxval(whole*ceiling_ratio(product(whole)/whole, int(procs(2), i8))), dp) &
                *real(domain%nj*domain%ns*ceiling_ratio(domain%nn, int(procs(1), i8)), dp)
   end function fullest
end module gb_gyro_settings
