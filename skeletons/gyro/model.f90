!> The input and the coefficients, as functions of global indices. They have the form of GYRO's, but not its physics:
!> each is of order one on any grid, so that every stage leaves a clear mark on the answer.
module gb_gyro_model
   use gb_gyro_domain, only: gyro_domain
   use gb_hash, only: uniform
   use gb_kinds, only: dp, i8
   implicit none (type, external)
   private
   public :: velocity_point, velocity_at, wave, population, shielding, pitch_rate, energy_rate, faces
   public :: band, orbit_band, radial_stencil, gyro_stencil, orbit_stencil, time_step

   real(dp), parameter :: time_step = 0.25_dp
   integer, parameter :: band = 3, orbit_band = 2
   !> Upwind derivatives, of fifth order in radius and third along the orbit. Both directions are periodic.
   real(dp), parameter :: radial_stencil(-band:band) = [-2, 15, -60, 20, 30, -3, 0]/60.0_dp
   real(dp), parameter :: orbit_stencil(-orbit_band:orbit_band) = [1, -6, 3, 2, 0]/6.0_dp
   !> A second derivative: the leading term of a gyro-average.
   real(dp), parameter :: gyro_stencil(-band:band) = [2, -27, 270, -490, 270, -27, 2]/180.0_dp

   type :: velocity_point
      !> In the field sum.
      real(dp) :: weight
      !> Speeds across the radius and along the orbit.
      real(dp) :: drift, streaming
      !> What multiplies gyro_stencil in the averaged field, and the averaged field in the equation.
      real(dp) :: larmor, drive
   end type velocity_point

contains

   pure type(velocity_point) function velocity_at(domain, k, e, s) result(point)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: k, e, s
      real(dp) :: pitch, energy, mass

      pitch = centre(k, domain%nk)
      energy = centre(e, domain%ne)
      mass = 1/real(1 + s, dp)
      point%weight = mass*exp(-energy)/real(domain%nk*domain%ne, dp)
      point%drift = energy*(1 + pitch**2)/2
      point%streaming = pitch*sqrt(energy)*(2 - mass)
      point%larmor = mass*energy*(1 - pitch**2)/4
      point%drive = 1.5_dp - energy*mass
   end function velocity_at

   !> In (0, 1).
   pure real(dp) function centre(cell, cells)
      integer(i8), intent(in) :: cell, cells

      centre = (real(cell, dp) + 0.5_dp)/real(cells, dp)
   end function centre

   !> The input is wave(i, j, n) times population(k, e, s). Mode 0 is real, as for any real field.
   elemental complex(dp) function wave(domain, i, j, n, salt)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: i, j, n, salt
      integer(i8) :: key

      key = i + domain%ni*(j + domain%nj*n)
      wave = cmplx(2*uniform(key, salt) - 1, merge(0.0_dp, 2*uniform(key, salt + 1) - 1, n == 0), dp)
      wave = wave/sqrt(real(1 + n, dp))
   end function wave

   elemental real(dp) function population(domain, k, e, s, salt)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: k, e, s, salt

      population = 0.5_dp + uniform(k + domain%nk*(e + domain%ne*s), salt + 2)
   end function population

   !> The field is the weighted sum over velocities and species, times this.
   elemental real(dp) function shielding(domain, n)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: n

      shielding = 1/(1 + centre(n, domain%nn)**2)
   end function shielding

   !> Diffusion in a step, in units of the grid's spacing squared. Both rates are below 1/2.
   elemental real(dp) function pitch_rate(domain, j, e, s)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: j, e, s

      pitch_rate = (1 + centre(j, domain%nj))*(2 - centre(e, domain%ne))/real(8 + s, dp)
   end function pitch_rate

   elemental real(dp) function energy_rate(domain, k, s)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: k, s

      energy_rate = (1 + centre(k, domain%nk))/real(4 + s, dp)
   end function energy_rate

   !> The diffusivity below each cell and above the last. It vanishes at both ends, so particles are conserved.
   pure function faces(cells)
      integer(i8), intent(in) :: cells
      real(dp) :: faces(0:cells)
      integer(i8) :: face

      faces = [(1 - (real(2*face, dp)/real(cells, dp) - 1)**2, face=0, cells)]
   end function faces
end module gb_gyro_model
