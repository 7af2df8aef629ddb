!> The physical problem and its grid. The axes are x (radial), y (poloidal) and z (toroidal, along the field).
!> Lengths are in ion gyroradii across the field and in R along it; times are in R over the ion thermal speed.
module gb_pic_slab
   use gb_blocks, only: block_owner, block_size, block_start
   use gb_kinds, only: dp, i8, pi
   use gb_shifter_torus, only: torus_type
   implicit none (type, external)
   private
   public :: slab_type, share_type

   type :: slab_type
      integer(i8) :: grid(3) = [4, 8, 16], particles = 0, seed = 1
      !> The wavenumbers of the longest waves.
      real(dp) :: k(3) = [0.5_dp, 0.5_dp, 1.0_dp]
      !> In harmonics of those: the highest that the field keeps, and the wave that is seeded and followed.
      integer(i8) :: highest(3) = 0, mode(3) = [0, 1, 1]
      real(dp) :: rlt = 20, rln = 2, tau = 1, dt = 0.05_dp, amplitude = 1e-3_dp
      logical :: nonlinear = .false.
      !> Points on a gyro-orbit: a multiple of 4.
      integer :: ring_points = 8
   contains
      procedure :: cells_per_length, smoothing, response, share_of, domain_of
   end type slab_type

   !> What one rank has: some planes, from 0, with the cell that follows each; and every `clones`-th marker in them.
   type :: share_type
      integer(i8) :: first = 0, planes = 0
      integer :: clone = 0, clones = 1
   contains
      procedure :: owns
   end type share_type

contains

   pure function cells_per_length(self)
      class(slab_type), intent(in) :: self
      real(dp) :: cells_per_length(3)

      cells_per_length = real(self%grid, dp)*self%k/(2*pi)
   end function cells_per_length

   !> What linear interpolation along one axis leaves of a harmonic.
   elemental real(dp) function smoothing(self, axis, harmonic)
      class(slab_type), intent(in) :: self
      integer, intent(in) :: axis
      integer(i8), intent(in) :: harmonic
      real(dp) :: angle

      angle = pi*real(harmonic, dp)/real(self%grid(axis), dp)
      smoothing = 1
      if (harmonic /= 0) smoothing = (sin(angle)/angle)**2
   end function smoothing

   !> From the weights on the grid to the potential on it: quasineutrality, with the smoothing of the deposit and
   !> of the gather undone. Electrons are adiabatic, except to a potential that is constant on a surface.
   pure real(dp) function response(self, harmonics)
      class(slab_type), intent(in) :: self
      integer(i8), intent(in) :: harmonics(3)
      real(dp) :: screening

      response = 0
      if (any(abs(harmonics) > self%highest) .or. all(harmonics == 0)) return
      screening = polarisation(sum((real(harmonics(:2), dp)*self%k(:2))**2))
      if (any(harmonics(2:) /= 0)) screening = screening + self%tau
      response = product(real(self%grid, dp))/real(self%particles, dp) &
                 /(screening*product(self%smoothing([1, 2, 3], harmonics))**2)
   end function response

   !> 1 - exp(-b) I0(b), by the midpoint rule on its integral form, which converges exponentially.
   pure real(dp) function polarisation(b)
      real(dp), intent(in) :: b
      integer :: points, i

      points = 16 + ceiling(4*sqrt(b))
      polarisation = 1 - sum([(exp(b*(cos(pi*(i - 0.5_dp)/points) - 1)), i=1, points)])/points
   end function polarisation

   !> Planes are dealt in blocks, as the filter has them.
   pure type(share_type) function share_of(self, torus, rank) result(share)
      class(slab_type), intent(in) :: self
      type(torus_type), intent(in) :: torus
      integer, intent(in) :: rank

      share%first = block_start(self%grid(3), torus%domains, torus%domain_of(rank))
      share%planes = block_size(self%grid(3), torus%domains, torus%domain_of(rank))
      share%clone = torus%ring_of(rank)
      share%clones = torus%rings
   end function share_of

   !> The plane wraps round.
   elemental integer function domain_of(self, plane, domains)
      class(slab_type), intent(in) :: self
      integer(i8), intent(in) :: plane
      integer, intent(in) :: domains

      domain_of = block_owner(self%grid(3), domains, modulo(plane, self%grid(3)))
   end function domain_of

   !> `place` is along z, in cells.
   elemental logical function owns(self, number, place)
      class(share_type), intent(in) :: self
      integer(i8), intent(in) :: number
      real(dp), intent(in) :: place

      owns = place >= real(self%first, dp) .and. place < real(self%first + self%planes, dp) &
             .and. modulo(number, int(self%clones, i8)) == self%clone
   end function owns
end module gb_pic_slab
