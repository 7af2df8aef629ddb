!> The solver's options. Each case has its own defaults.
module gb_fluxtube_settings
   use gb_files, only: same_file
   use gb_fluxtube_checkpoint, only: recall_defaults
   use gb_fluxtube_tube, only: tube_type
   use gb_kinds, only: dp, i8, pi
   use gb_options, only: option_set
   use gb_step_options, only: read_step_options
   use gb_step_problem, only: problem_type
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: settings_type, read_settings

   type :: settings_type
      character(9) :: case = "nonlinear"
      type(tube_type) :: tube
      type(problem_type) :: problem
      !> Negative if only the number of steps ends the run.
      real(dp) :: end_time = -1
      real(dp) :: courant = 1, amplitude = 0.01_dp, tolerance = 1.0e-3_dp
      integer :: sample_every = 10
      real(dp) :: checkpoint_seconds = 600
      !> Paths; empty if not wanted.
      character(:), allocatable :: history, snapshot, checkpoint, restart
   contains
      procedure :: description
   end type settings_type

contains

   subroutine read_settings(self, options, ranks)
      type(settings_type), intent(out) :: self
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks

      call options%choice("case", self%case, "linear|zonal|nonlinear", &
                          "One unstable mode, the decay of a zonal flow, or turbulence. Each has its own defaults.")
      call choose_defaults(self, options%given("steps"))
      call read_files(self, options)
      if (len(self%restart) > 0) then
         call recall_defaults(self%restart, trim(self%case), self%problem%grid, self%problem%modes, &
                              self%tube%dissipation)
      end if
      call read_plasma(self%tube, options)
      self%problem%nonlinear = self%case == "nonlinear"
      self%problem%fields = merge(2, 1, self%tube%beta > 0)
      self%problem%mu_halo = self%tube%collisions > 0
      call read_step_options(self%problem, options, ranks, with_terms=.false.)
      call options%parameters%set("fields", self%problem%fields)
      call options%parameters%set("mu_halo", trim(merge("on ", "off", self%problem%mu_halo)))
      call take_grid(self, options)
      call read_box(self, options)
      call read_course(self, options)
   end subroutine read_settings

   pure subroutine choose_defaults(self, steps_given)
      type(settings_type), intent(inout) :: self
      logical, intent(in) :: steps_given

      select case (self%case)
      case ("linear")
         self%problem%grid = [1, 1, 48, 24, 12, 1]
         self%tube = tube_type(turns=3, ky_step=0.3_dp, lowest_ky=1, outflow=.true.)
         if (.not. steps_given) self%end_time = 400
      case ("zonal")
         self%problem%grid = [1, 1, 24, 128, 16, 1]
         self%tube = tube_type(q=1.3_dp, eps=0.05_dp, dissipation=0, central_kx=0.02_dp)
         self%sample_every = 2
         if (.not. steps_given) self%end_time = 100
      case default
         ! With fewer points in v, or less dissipation, turbulence misses the free-energy balance by over 1%.
         self%problem%grid = [24, 16, 12, 32, 6, 1]
         self%tube = tube_type(ky_step=0.1_dp, kx_step=0.125_dp, dissipation=0.5_dp)
      end select
   end subroutine choose_defaults

   pure subroutine read_plasma(tube, options)
      type(tube_type), intent(inout) :: tube
      type(option_set), intent(inout) :: options
      character(3) :: form

      call options%get("q", tube%q, "The safety factor.", 0.1_dp, 100.0_dp)
      call options%get("shear", tube%shear, "The magnetic shear.", -10.0_dp, 10.0_dp)
      call options%get("eps", tube%eps, "The inverse aspect ratio, r/R.", 0.0_dp, 0.8_dp)
      form = "gkv"
      call options%choice("field-form", form, "gkv|gx", "B = 1 - eps cos z, or 1/(1 + eps cos z).")
      tube%reciprocal_field = form == "gx"
      call options%get("rlt", tube%rlt, "The temperature gradient R/LT of every species.", -1000.0_dp, 1000.0_dp)
      call options%get("rln", tube%rln, "The density gradient R/Ln.", -1000.0_dp, 1000.0_dp)
      call options%get("beta", tube%beta, "mu0 n T/B^2. Above 0, the vector potential is solved too.", 0.0_dp, 1.0_dp)
      call options%get("mass-ratio", tube%mass_ratio, "Ion mass over electron mass, if ns = 2.", 1.0_dp, 1.0e6_dp)
      call options%get("collisions", tube%collisions, "The collision frequency. Above 0, mu has a halo.", &
                       0.0_dp, 100.0_dp)
      call options%get("dissipation", tube%dissipation, "The rate of fourth-order dissipation in z.", 0.0_dp, 100.0_dp)
   end subroutine read_plasma

   pure subroutine take_grid(self, options)
      type(settings_type), intent(inout) :: self
      type(option_set), intent(inout) :: options
      integer(i8) :: sound(6)

      associate (grid => self%problem%grid, modes => self%problem%modes, tube => self%tube)
         sound = max(grid, [integer(i8) :: 4, 4, 4, 4, 3, 1])
         sound(4) = sound(4) + mod(sound(4), 2_i8)
         sound(6) = min(sound(6), 2_i8)
         if (self%case /= "nonlinear") sound(:2) = 1
         if (any(grid(:2) /= sound(:2)) .and. self%case /= "nonlinear") then
            call options%reject("grid", "this --case follows one mode, so nx and ny are 1", str(sound))
         else if (any(grid(:2) /= sound(:2))) then
            call options%reject("grid", "turbulence needs nx and ny of 4 or more; --case linear takes 1,1", str(sound))
         else if (any(grid /= sound)) then
            call options%reject("grid", "needs nz from 4, an even nv from 4, nmu from 3, and ns of 1 or 2", str(sound))
         else if (self%case == "nonlinear" .and. any(modes < [3, 2])) then
            call options%reject("modes", "turbulence needs at least 3 kx and 2 ky", "3,2")
         else if (tube%beta > 0 .and. grid(6) == 1) then
            call options%reject("beta", "the vector potential needs kinetic electrons, which are ns = 2 in --grid", "0")
         end if
         tube%nkx = int(modes(1))
         tube%nky = int(modes(2))
         tube%nz = int(sound(3))
         tube%nv = int(sound(4))
         tube%nmu = int(sound(5))
         tube%ns = int(sound(6))
      end associate
   end subroutine take_grid

   pure subroutine read_box(self, options)
      type(settings_type), intent(inout) :: self
      type(option_set), intent(inout) :: options
      real(dp), parameter :: least_k = 1.0e-4_dp, most_k = 1000
      character(7) :: ends
      real(dp) :: kx, shift

      associate (tube => self%tube)
         kx = tube%kx_step + tube%central_kx
         call options%get("kx", kx, "The mode's kx; in turbulence, the step in kx, rounded to fit the shear.", &
                          merge(-most_k, least_k, self%case == "linear"), most_k)
         call options%get("ky", tube%ky_step, "The mode's ky; in turbulence, the step in ky.", &
                          merge(0.0_dp, least_k, self%case == "zonal"), most_k)
         if (self%case == "zonal" .and. tube%ky_step > 0) call options%reject("ky", "a zonal flow has no ky", "0")
         call options%get("turns", tube%turns, "Poloidal turns of the tube.", least=1, most=1000)
         call options%get("vmax", tube%vmax, "The velocity grid's extent, in thermal speeds.", 1.0_dp, 10.0_dp)
         ends = merge("outflow", "zero   ", tube%outflow)
         call options%choice("ends", ends, "outflow|zero", "The ghosts in z where a field line leaves the box.")
         tube%outflow = ends == "outflow"

         shift = 2*pi*tube%shear*tube%ky_step
         if (self%case /= "nonlinear") then
            tube%central_kx = kx
            if (abs(shift) > 0) tube%twist = 1
         else if (abs(shift) > 0) then
            tube%twist = nint(sign(max(1.0_dp, min(abs(shift)/kx, 1.0e6_dp)), shift))
            tube%kx_step = shift/tube%twist
            tube%twist = tube%twist*tube%turns
            if (tube%kx_step < least_k) call options%reject("shear", "so little makes the step in kx too small", "0")
         else
            tube%kx_step = kx
         end if
      end associate
   end subroutine read_box

   pure subroutine read_course(self, options)
      type(settings_type), intent(inout) :: self
      type(option_set), intent(inout) :: options

      call options%get("time", self%end_time, "Stop at this time, or after --steps if that is given.", 0.0_dp, 1.0e6_dp)
      if (self%end_time < 0) call options%parameters%set_null("time")
      call options%get("tolerance", self%tolerance, "A linear run stops once its rates are this steady; 0 for never.", &
                       0.0_dp, 0.1_dp)
      call options%get("courant", self%courant, "Scales the automatic time step.", 1.0e-3_dp, 10.0_dp)
      call options%get("amplitude", self%amplitude, "The size of the initial perturbation.", 1.0e-30_dp, 1000.0_dp)
      call options%get("sample-every", self%sample_every, "Steps between rows of the history.", least=1)
   end subroutine read_course

   subroutine read_files(self, options)
      type(settings_type), intent(inout) :: self
      type(option_set), intent(inout) :: options

      call options%text("history", self%history, "FILE", "Write energies and fluxes against time, as CSV.")
      call options%text("snapshot", self%snapshot, "FILE", "Write the final potential, as CSV.")
      call options%text("checkpoint", self%checkpoint, "FILE", "Save the state now and then, and at the end.")
      call options%text("restart", self%restart, "FILE", "Continue from a checkpoint, on any ranks.")
      options%shapes_work = .false.
      call options%get("checkpoint-every", self%checkpoint_seconds, "Seconds between checkpoints.", 0.0_dp, 1.0e9_dp)
      options%shapes_work = .true.
      call options%parameters%set("restarted", len(self%restart) > 0)

      if (any([same_file(self%history, self%snapshot), same_file(self%history, self%checkpoint), &
               same_file(self%history, self%restart)])) then
         call options%reject("history", "another option names the same file", "history.csv")
      else if (any([same_file(self%snapshot, self%checkpoint), same_file(self%snapshot, self%restart)])) then
         call options%reject("snapshot", "another option names the same file", "snapshot.csv")
      end if
   end subroutine read_files

   !> The options that a restart must repeat. The gradients and the dissipation may change on the way.
   pure function description(self) result(text)
      class(settings_type), intent(in) :: self
      character(:), allocatable :: text

      associate (tube => self%tube)
         text = "--case "//trim(self%case)//" --grid "//str(self%problem%grid)//" --modes "//str(self%problem%modes) &
                //" --kx "//str(tube%kx_step + tube%central_kx)//" --ky "//str(tube%ky_step) &
                //" --turns "//str(tube%turns)//" --vmax "//str(tube%vmax)//" --q "//str(tube%q) &
                //" --shear "//str(tube%shear)//" --eps "//str(tube%eps) &
                //" --field-form "//trim(merge("gx ", "gkv", tube%reciprocal_field)) &
                //" --beta "//str(tube%beta)//" --mass-ratio "//str(tube%mass_ratio)
      end associate
   end function description
end module gb_fluxtube_settings
