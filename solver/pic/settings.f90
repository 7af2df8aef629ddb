!> The options of gyrobench-pic.
module gb_pic_settings
   use gb_exchange_options, only: exchange_choices
   use gb_fft_options, only: read_fft_options
   use gb_files, only: same_file
   use gb_filter_factory, only: spectra
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_pic_checkpoint, only: recall_markers
   use gb_pic_markers, only: marker_reals
   use gb_pic_slab, only: slab_type
   use gb_shift_options, only: read_decomposition, read_particles, read_transfers
   use gb_shifter_route, only: shifter_settings, torus_for
   use gb_shifter_torus, only: torus_type
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: pic_settings, read_pic_settings

   !> Keep every byte count within 64 bits, and a plan quick.
   integer(i8), parameter :: most_points = 2**14
   real(dp), parameter :: most_planes_a_step = 16, most_points_in_all = 2.0_dp**56
   !> On one rank, 300 markers for each harmonic of the default field. With half as many, noise spoils the rates.
   integer(i8), parameter :: usual_markers = 40000

   type :: pic_settings
      type(slab_type) :: slab
      type(torus_type) :: torus
      type(shifter_settings) :: shift
      character(18) :: transpose = "xor"
      !> A measured plan may differ between launches, and with it the last bits of the answer.
      character(8) :: spectrum = "partial", fftw_effort = "estimate"
      !> Whether ranks meet before the shift and the field solve, so that neither is charged for a late arrival.
      logical :: barriers = .false.
      character(:), allocatable :: wisdom, history, checkpoint, restart
   end type pic_settings

contains

   !> The slab's seed is already set.
   subroutine read_pic_settings(settings, options, ranks)
      type(pic_settings), intent(inout) :: settings
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks

      call read_files(settings, options)
      call read_grid(settings%slab, options)
      call read_ranks(settings, options, ranks)
      call read_markers(settings, options, ranks)
      call read_physics(settings%slab, options)
      call read_methods(settings, options)
      if (options%given("only")) then
         call options%reject("only", "a solver cannot leave out half of its step", "compute with gyrobench-gts")
      end if
   end subroutine read_pic_settings

   subroutine read_files(settings, options)
      type(pic_settings), intent(inout) :: settings
      type(option_set), intent(inout) :: options

      call options%text("history", settings%history, "FILE", "Write the mode's amplitude and the energy, as CSV.")
      call options%text("checkpoint", settings%checkpoint, "FILE", "Save the markers after the last step.")
      call options%text("restart", settings%restart, "FILE", "Continue from a checkpoint, on any ranks.")
      if (same_file(settings%restart, settings%checkpoint)) then
         call options%reject("checkpoint", "would replace the file that each variant starts from", "another.chk")
      else if (same_file(settings%history, settings%checkpoint)) then
         call options%reject("history", "--checkpoint names the same file", "history.csv")
      end if
   end subroutine read_files

   !> A restart has the checkpoint's markers and orbits, unless options ask for others.
   subroutine read_markers(settings, options, ranks)
      type(pic_settings), intent(inout) :: settings
      type(option_set), intent(inout) :: options
      integer, intent(in) :: ranks
      integer(i8) :: saved

      associate (slab => settings%slab)
         call read_particles(options, ranks, marker_reals, usual_markers, slab%particles)
         saved = slab%particles
         if (len(settings%restart) > 0) call recall_markers(settings%restart, saved, slab%ring_points)
         if (options%given("particles-per-rank") .and. saved /= slab%particles) then
            call options%reject("particles", "--restart has "//str(saved)//" markers, and --particles-per-rank gives " &
                                //str(slab%particles), str(saved)//" in its place")
         else if (.not. options%given("particles")) then
            slab%particles = saved
            call options%parameters%set("particles", saved)
         end if
      end associate
   end subroutine read_markers

   subroutine read_grid(slab, options)
      type(slab_type), intent(inout) :: slab
      type(option_set), intent(inout) :: options
      character(*), parameter :: letters = "lmn"
      integer :: axis

      call options%get("grid", slab%grid, "ns,nchi,nphi", "Points in x, in y, and along the field.", least=1)
      if (any(slab%grid > most_points)) then
         call options%reject("grid", "has more than "//str(most_points)//" points along an axis", "512,2048,1024")
         slab%grid = min(slab%grid, most_points)
      end if
      slab%highest = max(slab%grid/4, min(1_i8, (slab%grid - 1)/2))
      do axis = 1, 3
         call options%get(letters(axis:axis)//"-max", slab%highest(axis), &
                          "Keep harmonics in "//"xyz"(axis:axis)//" up to this; by default a quarter of the points.", &
                          least=0_i8, most=(slab%grid(axis) - 1)/2)
      end do
      slab%mode = min(slab%mode, slab%highest)
      call options%get("mode", slab%mode, "l,m,n", "The harmonics of the wave that is seeded and followed.", least=0)
      if (all(slab%highest == 0)) then
         call options%reject("grid", "with these highest harmonics, it holds no wave", "4,8,16")
      else if (any(slab%mode > slab%highest) .or. all(slab%mode == 0)) then
         call options%reject("mode", "must be a wave that the field keeps, up to "//str(slab%highest), &
                             str(min(1_i8, slab%highest)))
      end if
   end subroutine read_grid

   subroutine read_ranks(settings, options, ranks)
      type(pic_settings), intent(inout) :: settings
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks

      call read_decomposition(options, ranks, int(settings%slab%grid(3)), settings%shift)
      ! A marker's angle only names its domain, so that domains may differ in length as the filter's blocks do.
      settings%shift%period = ranks/settings%shift%poloidal
      settings%torus = torus_for(settings%shift, ranks)
      if (settings%torus%domains > settings%slab%grid(3)) then
         call options%reject("procs", "each domain needs a plane, and --grid has "//str(settings%slab%grid(3)), "1,0")
      else if (product(real(settings%slab%grid, dp))*settings%torus%rings > most_points_in_all) then
         call options%reject("procs", "the clones hold more than 2^56 points", "64,1024")
      end if
   end subroutine read_ranks

   subroutine read_physics(slab, options)
      type(slab_type), intent(inout) :: slab
      type(option_set), intent(inout) :: options
      character(9) :: kind
      real(dp) :: scales(3)
      integer :: axis

      kind = "linear"
      call options%choice("case", kind, "linear|nonlinear", "Whether the E x B drift moves the markers.")
      slab%nonlinear = kind == "nonlinear"
      do axis = 1, 3
         call options%get("k"//"xyz"(axis:axis), slab%k(axis), "The lowest wavenumber in "//"xyz"(axis:axis)//".", &
                          least=1e-4_dp, most=merge(1e3_dp, 10.0_dp, axis == 3))
      end do
      call options%get("rlt", slab%rlt, "The ion temperature gradient, R/LT.", least=-1e3_dp, most=1e3_dp)
      call options%get("rln", slab%rln, "The density gradient, R/Ln.", least=-1e3_dp, most=1e3_dp)
      call options%get("tau", slab%tau, "The temperature ratio, Ti/Te.", least=1e-3_dp, most=1e3_dp)
      call options%get("amplitude", slab%amplitude, "The size of the seeded wave.", least=1e-30_dp, most=1e3_dp)
      call options%get("dt", slab%dt, "The time step.", least=1e-9_dp, most=1e3_dp)
      scales = slab%cells_per_length()
      if (slab%dt*scales(3) > most_planes_a_step) then
         call options%reject("dt", "a thermal ion would cross more than "//str(nint(most_planes_a_step))// &
                             " planes a step", str(10.0_dp**floor(log10(1/scales(3)))))
      end if
      call options%get("ring-points", slab%ring_points, "Points on a gyro-orbit: a multiple of 4.", least=4, most=64)
      if (mod(slab%ring_points, 4) /= 0) call options%reject("ring-points", "must be a multiple of 4", "8")
   end subroutine read_physics

   subroutine read_methods(settings, options)
      type(pic_settings), intent(inout) :: settings
      type(option_set), intent(inout) :: options

      call read_transfers(options, settings%shift)
      call options%choice("transpose", settings%transpose, exchange_choices(shared_output=.true.), &
                          "The filter's exchange.")
      call options%choice("spectrum", settings%spectrum, spectra, "Which poloidal modes are transposed.")
      call read_fft_options(options, settings%fftw_effort, settings%wisdom)
      call options%flag("barriers", settings%barriers, "Time the wait for late ranks as a phase of its own.")
   end subroutine read_methods
end module gb_pic_settings
