!> The plasma, the s-alpha flux tube and its grid, as functions of global indices, which count from 0.
!> Species 0 is the ions and species 1 the electrons; both have the same density and temperature.
!> docs/fluxtube.md has the units and the equations.
module gb_fluxtube_tube
   use gb_kinds, only: dp, pi
   implicit none (type, external)
   private
   public :: tube_type

   !> The defaults are the Cyclone base case.
   type :: tube_type
      real(dp) :: q = 1.4_dp, shear = 0.8_dp, eps = 0.18_dp, rlt = 6.92_dp, rln = 2.22_dp
      real(dp) :: beta = 0, mass_ratio = 1836, collisions = 0, dissipation = 0.1_dp, vmax = 4
      !> B = 1/(1 + eps cos z) in place of 1 - eps cos z.
      logical :: reciprocal_field = .false.
      !> Where a field line leaves the box, outgoing particles see extrapolated ghosts in place of zeros.
      logical :: outflow = .false.
      integer :: nkx = 1, nky = 1, nz = 1, nv = 1, nmu = 1, ns = 1, turns = 1
      !> The central kx and the first ky are 0, except when a single mode is followed.
      real(dp) :: kx_step = 0, ky_step = 0, central_kx = 0
      integer :: lowest_ky = 0
      !> Twist and shift: across the ends of z, the first non-zero ky moves by this many kx.
      integer :: twist = 0
   contains
      procedure :: kx, ky, z, v, mu, dz, dv, dw, field, field_slope, curvature, k_squared
      procedure :: charge, thermal_speed, gaussian, boltzmann, gyro_factor, polarisation, larmor_squared
      procedure :: velocity_weight, volume_share, mode_weight
   end type tube_type

contains

   !> Modes count with kx fastest.
   elemental real(dp) function kx(self, mode)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode

      kx = self%central_kx + (mod(mode, self%nkx) - self%nkx/2)*self%kx_step
   end function kx

   elemental real(dp) function ky(self, mode)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode

      ky = (self%lowest_ky + mode/self%nkx)*self%ky_step
   end function ky

   !> A mode with ky > 0 also stands for its complex conjugate.
   elemental real(dp) function mode_weight(self, mode)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode

      mode_weight = merge(2, 1, self%ky(mode) > 0)
   end function mode_weight

   pure real(dp) function dz(self)
      class(tube_type), intent(in) :: self

      dz = 2*pi*self%turns/self%nz
   end function dz

   pure real(dp) function dv(self)
      class(tube_type), intent(in) :: self

      dv = 2*self%vmax/(self%nv - 1)
   end function dv

   !> The grid is even in sqrt(2 mu).
   pure real(dp) function dw(self)
      class(tube_type), intent(in) :: self

      dw = self%vmax/(self%nmu - 1)
   end function dw

   elemental real(dp) function z(self, iz)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: iz

      z = (iz - self%nz/2.0_dp)*self%dz()
   end function z

   elemental real(dp) function v(self, iv)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: iv

      v = (iv - (self%nv - 1)/2.0_dp)*self%dv()
   end function v

   elemental real(dp) function mu(self, imu)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: imu

      mu = (imu*self%dw())**2/2
   end function mu

   elemental real(dp) function field(self, iz)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: iz

      field = 1 - self%eps*cos(self%z(iz))
      if (self%reciprocal_field) field = 1/(2 - field)
   end function field

   elemental real(dp) function field_slope(self, iz)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: iz

      field_slope = self%eps*sin(self%z(iz))
      if (self%reciprocal_field) field_slope = field_slope*self%field(iz)**2
   end function field_slope

   elemental real(dp) function radial_wavenumber(self, mode, iz)
      type(tube_type), intent(in) :: self
      integer, intent(in) :: mode, iz

      radial_wavenumber = self%kx(mode) + self%shear*self%z(iz)*self%ky(mode)
   end function radial_wavenumber

   !> The magnetic drift's frequency is -(v^2 + mu B)/charge times this.
   elemental real(dp) function curvature(self, mode, iz)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode, iz

      curvature = self%ky(mode)*cos(self%z(iz)) + radial_wavenumber(self, mode, iz)*sin(self%z(iz))
   end function curvature

   elemental real(dp) function k_squared(self, mode, iz)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode, iz

      k_squared = radial_wavenumber(self, mode, iz)**2 + self%ky(mode)**2
   end function k_squared

   elemental real(dp) function charge(self, species)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: species

      charge = merge(-1, 1, species > 0 .and. self%ns > 1)
   end function charge

   elemental real(dp) function thermal_speed(self, species)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: species

      thermal_speed = merge(sqrt(self%mass_ratio), 1.0_dp, species > 0)
   end function thermal_speed

   !> The Maxwellian is this times `boltzmann`. Like every distribution, it is zero beyond the grid in v.
   elemental real(dp) function gaussian(self, iv)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: iv

      gaussian = 0
      if (iv >= 0 .and. iv < self%nv) gaussian = exp(-self%v(iv)**2/2)/(2*pi)**1.5_dp
   end function gaussian

   elemental real(dp) function boltzmann(self, iz, imu)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: iz, imu

      boltzmann = exp(-self%mu(imu)*self%field(iz))
   end function boltzmann

   !> (k rho)^2, for the thermal Larmor radius in the local field.
   elemental real(dp) function larmor_squared(self, mode, iz, species)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode, iz, species

      larmor_squared = self%k_squared(mode, iz)/(self%thermal_speed(species)*self%field(iz))**2
   end function larmor_squared

   elemental real(dp) function gyro_factor(self, mode, iz, imu, species)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode, iz, imu, species

      gyro_factor = bessel_j0(sqrt(2*self%mu(imu)*self%field(iz)*self%larmor_squared(mode, iz, species)))
   end function gyro_factor

   !> 1 - exp(-b) I0(b), as a mean over the gyro-angle: I0 itself overflows for ions at electron scales.
   elemental real(dp) function polarisation(self, mode, iz, species)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: mode, iz, species
      real(dp) :: b, half
      integer :: points, i

      b = self%larmor_squared(mode, iz, species)
      if (b > 1.0e5_dp) then
         polarisation = 1 - (1 + 1/(8*b))/sqrt(2*pi*b)
         return
      end if
      points = 12 + int(5*sqrt(b))
      polarisation = 0
      do i = 1, points
         ! 1 - exp(-2x) = 2 tanh(x)/(1 + tanh(x)), which loses no digits at small b.
         half = tanh(b*sin((i - 0.5_dp)*pi/(2*points))**2)
         polarisation = polarisation + 2*half/(1 + half)/points
      end do
   end function polarisation

   !> Of one point in a velocity integral: the trapezoid rule, with an end correction at mu = 0.
   elemental real(dp) function velocity_weight(self, iz, imu)
      class(tube_type), intent(in) :: self
      integer, intent(in) :: iz, imu

      velocity_weight = 2*pi*self%dv()*self%field(iz)*self%dw()**2*imu
      if (imu == 1) velocity_weight = velocity_weight*(1 + 1/12.0_dp + 11/360.0_dp)
      if (imu == 2) velocity_weight = velocity_weight*(1 - 11/720.0_dp)
   end function velocity_weight

   !> For every z: its weight in an average over the tube.
   pure function volume_share(self) result(share)
      class(tube_type), intent(in) :: self
      real(dp) :: share(0:self%nz - 1)
      integer :: iz

      share = 1/self%field([(iz, iz=0, self%nz - 1)])
      share = share/sum(share)
   end function volume_share
end module gb_fluxtube_tube
