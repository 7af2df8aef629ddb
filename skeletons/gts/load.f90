!> The artificial particles, and how they move. All of it follows from a particle's number and the step, so every
!> variant gets the same load whatever order it keeps, and a check can work out where each particle must be.
module gb_gts_load
   use gb_blocks, only: block_start
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8, pi
   use gb_shifter_plan, only: shift_load
   use gb_shifter_torus, only: torus_type
   implicit none (type, external)
   private
   public :: particle_load

   real(dp), parameter :: per_draw = 2.0_dp**(-32)

   type :: particle_load
      integer(i8) :: particles = 0, seed = 1
      integer :: reals = 14
      !> The share bound for each neighbour; and that bound `reach` domains away, both ways together.
      real(dp) :: near = 0.05_dp, far = 0.01_dp
      integer :: reach = 2
      !> Domain d holds 1 + imbalance*cos(2 pi d/domains) times the mean.
      real(dp) :: imbalance = 0
      type(torus_type) :: torus
      !> Domain d begins with the particles numbered from starts(d), dealt to its ranks in blocks.
      integer(i8), allocatable, private :: starts(:)
      !> For each domain, the draws below which a particle takes the first 1, 2, 3 or 4 offsets.
      integer(i8), allocatable, private :: thresholds(:, :)
   contains
      procedure :: lay_out, offsets, first_number, count_on, birth_domain, attribute, salt, push, mean_traffic
   end type particle_load

contains

   !> After the public components are set.
   pure subroutine lay_out(self)
      class(particle_load), intent(inout) :: self
      real(dp) :: weight(0:self%torus%domains - 1), share(4), passed, total
      integer :: domain, i

      associate (domains => self%torus%domains)
         weight = [(1 + self%imbalance*cos(2*pi*domain/domains), domain=0, domains - 1)]
         allocate (self%starts(0:domains), self%thresholds(4, 0:domains - 1))
         passed = 0
         total = sum(weight)
         do domain = 0, domains - 1
            self%starts(domain) = block_start(self%particles, domains, domain)
            if (self%imbalance > 0) self%starts(domain) = min(self%particles, nint(self%particles*(passed/total), i8))
            passed = passed + weight(domain)

            ! Fewer leave for an emptier domain, so that as many come back and the imbalance lasts.
            share = weight(modulo(domain + self%offsets(), domains))/max(weight(domain), epsilon(total))
            share = min(1.0_dp, share)*[self%near, self%near, self%far/2, self%far/2]
            self%thresholds(:, domain) = [(nint(sum(share(:i))/per_draw, i8), i=1, 4)]
         end do
         self%starts(domains) = self%particles
      end associate
   end subroutine lay_out

   pure function offsets(self)
      class(particle_load), intent(in) :: self
      integer :: offsets(4)

      offsets = [1, -1, self%reach, -self%reach]
   end function offsets

   !> Of the particles that begin on a rank.
   elemental integer(i8) function first_number(self, domain, ring)
      class(particle_load), intent(in) :: self
      integer, intent(in) :: domain, ring

      first_number = self%starts(domain) &
                     + block_start(self%starts(domain + 1) - self%starts(domain), self%torus%rings, ring)
   end function first_number

   elemental integer(i8) function count_on(self, domain, ring)
      class(particle_load), intent(in) :: self
      integer, intent(in) :: domain, ring

      count_on = self%first_number(domain, ring + 1) - self%first_number(domain, ring)
   end function count_on

   !> The domain in which a particle of this ring began, or -1 if none has that number.
   pure integer function birth_domain(self, number, ring) result(domain)
      class(particle_load), intent(in) :: self
      integer(i8), intent(in) :: number
      integer, intent(in) :: ring
      integer :: above, middle

      domain = 0
      above = self%torus%domains
      do while (above - domain > 1)
         middle = (domain + above)/2
         if (self%starts(middle) <= number) then
            domain = middle
         else
            above = middle
         end if
      end do
      if (number < self%first_number(domain, ring) .or. number >= self%first_number(domain, ring + 1)) domain = -1
   end function birth_domain

   !> A particle's values: its number, then reals that differ by particle and by position. All are exact.
   pure subroutine attribute(self, number, values)
      class(particle_load), intent(in) :: self
      integer(i8), intent(in) :: number
      real(dp), intent(out) :: values(:)
      real(dp) :: fraction
      integer :: i

      fraction = real(hash(number, self%seed), dp)*per_draw
      values(1) = real(number, dp)
      do i = 2, size(values)
         values(i) = i + fraction
      end do
   end subroutine attribute

   elemental integer(i8) function salt(self, turn)
      class(particle_load), intent(in) :: self
      integer, intent(in) :: turn

      salt = ior(shiftl(hash(int(turn, i8), self%seed), 30), int(turn, i8))
   end function salt

   !> Stands in for the push: a new angle for a particle in `domain`, and the domain that owns it.
   pure subroutine push(self, number, salt, domain, angle)
      class(particle_load), intent(in) :: self
      integer(i8), intent(in) :: number, salt
      integer, intent(inout) :: domain
      real(dp), intent(out) :: angle
      integer(i8), parameter :: places = 2**16
      integer(i8) :: draw
      integer :: choices(5)

      draw = hash(number, salt)
      choices = [1, -1, self%reach, -self%reach, 0]
      domain = domain + choices(1 + count(draw >= self%thresholds(:, domain)))
      if (domain < 0 .or. domain >= self%torus%domains) domain = modulo(domain, self%torus%domains)
      angle = (domain + (real(iand(draw, places - 1), dp) + 0.5_dp)/places)*(self%torus%period/self%torus%domains)
   end subroutine push

   pure type(shift_load) function mean_traffic(self) result(traffic)
      class(particle_load), intent(in) :: self
      integer :: domain

      traffic%reals = self%reals
      allocate (traffic%offsets, source=self%offsets())
      allocate (traffic%movers(4, 0:self%torus%domains - 1))
      do domain = 0, self%torus%domains - 1
         associate (below => self%thresholds(:, domain), held => self%starts(domain + 1) - self%starts(domain))
            traffic%movers(:, domain) = real(below - eoshift(below, -1), dp)*per_draw*held/self%torus%rings
         end associate
      end do
   end function mean_traffic
end module gb_gts_load
