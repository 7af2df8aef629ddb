!> The decomposition, as pure arithmetic. The torus is cut into domains; ranks of one poloidal index form a ring
!> with one rank in each domain, and a particle never leaves its ring. Domains, rings and ranks count from 0.
module gb_shifter_torus
   use gb_kinds, only: dp, i8, pi
   implicit none (type, external)
   private
   public :: torus_type, no_owner

   integer, parameter :: no_owner = -1

   type :: torus_type
      integer :: domains = 1, rings = 1
      !> In GTS the ranks of a domain are consecutive. With this, those of a ring are.
      logical :: toroidal_first = .false.
      real(dp) :: period = 2*pi
   contains
      procedure :: domain_of, ring_of, rank_at, domains_per_angle, owner, shortest, hop, lanes
   end type torus_type

contains

   elemental integer function domain_of(self, rank)
      class(torus_type), intent(in) :: self
      integer, intent(in) :: rank

      domain_of = merge(mod(rank, self%domains), rank/self%rings, self%toroidal_first)
   end function domain_of

   elemental integer function ring_of(self, rank)
      class(torus_type), intent(in) :: self
      integer, intent(in) :: rank

      ring_of = merge(rank/self%domains, mod(rank, self%rings), self%toroidal_first)
   end function ring_of

   !> The domain wraps round.
   elemental integer function rank_at(self, domain, ring)
      class(torus_type), intent(in) :: self
      integer, intent(in) :: domain, ring

      if (self%toroidal_first) then
         rank_at = modulo(domain, self%domains) + ring*self%domains
      else
         rank_at = modulo(domain, self%domains)*self%rings + ring
      end if
   end function rank_at

   pure real(dp) function domains_per_angle(self)
      class(torus_type), intent(in) :: self

      domains_per_angle = self%domains/self%period
   end function domains_per_angle

   !> One rounded product decides, here and in the scan, so no two ranks can disagree about a boundary.
   elemental integer function owner(self, angle)
      class(torus_type), intent(in) :: self
      real(dp), intent(in) :: angle
      real(dp) :: position

      position = angle*self%domains_per_angle()
      owner = no_owner
      if (abs(position) < 2.0_dp**62) owner = int(modulo(floor(position, i8), int(self%domains, i8)))
   end function owner

   !> The same offset by the shorter way round; forwards, if both are as long.
   elemental integer function shortest(self, offset)
      class(torus_type), intent(in) :: self
      integer, intent(in) :: offset

      shortest = modulo(offset, self%domains)
      if (shortest > self%domains/2) shortest = shortest - self%domains
   end function shortest

   !> The first hop of a particle bound `offset` domains away, if one hop crosses `span` domains at most.
   elemental integer function hop(self, offset, span)
      class(torus_type), intent(in) :: self
      integer, intent(in) :: offset, span

      hop = max(-span, min(span, self%shortest(offset)))
   end function hop

   !> Every hop that can occur. Each leads to a different rank, so small rings have fewer than 2*span.
   pure function lanes(self, span) result(offsets)
      class(torus_type), intent(in) :: self
      integer, intent(in) :: span
      integer :: offsets(min(2*span, self%domains - 1))
      integer :: lane

      offsets = [(merge((lane + 1)/2, -(lane/2), mod(lane, 2) == 1), lane=1, size(offsets))]
   end function lanes
end module gb_shifter_torus
