!> Checks a rank's particles against their histories, which are worked out again from their numbers alone.
module gb_gts_check
   use gb_audit, only: audit_type, checksum_weight, deviation
   use gb_group, only: rank_group
   use gb_gts_load, only: particle_load
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8
   use gb_shifter_store, only: particle_store
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: check_particles

contains

   !> Collective. `turns` pushes have each negated the values, and been followed by a shift.
   subroutine check_particles(audit, store, load, turns, world)
      type(audit_type), intent(inout) :: audit
      type(particle_store), intent(in) :: store
      type(particle_load), intent(in) :: load
      integer, intent(in) :: turns
      type(rank_group), intent(in) :: world
      integer(i8), allocatable :: salts(:)
      integer(i8) :: number, strays, surplus, fingerprint, i
      real(dp) :: values(load%reals - 1), angle, altered, misplaced, checksum
      integer :: home, ring, domain, turn

      home = load%torus%domain_of(world%rank)
      ring = load%torus%ring_of(world%rank)
      allocate (salts, source=load%salt([(turn, turn=1, turns)]))
      strays = 0
      fingerprint = 0
      altered = 0
      misplaced = 0
      checksum = 0
      !$omp parallel do private(number, domain, turn, angle, values) reduction(+:strays, fingerprint, checksum) &
      !$omp reduction(max:altered, misplaced)
      do i = 1, store%count
         number = -1
         if (abs(store%values(1, i)) < real(load%particles, dp)) number = int(store%values(1, i), i8)
         call load%attribute(number, values)
         if (mod(turns, 2) == 1) values(2:) = -values(2:)
         altered = max(altered, maxval(deviation(store%values(:, i), values)))
         domain = load%birth_domain(number, ring)
         angle = 0
         do turn = 1, merge(turns, 0, domain >= 0)
            call load%push(number, salts(turn), domain, angle)
         end do
         if (domain /= home) strays = strays + 1
         misplaced = max(misplaced, deviation(store%angle(i), angle))
         fingerprint = fingerprint + mark(number)
         checksum = checksum + checksum_weight(number)*(store%angle(i) + sum(store%values(2:, i)))
      end do
      ! A loss and a duplicate leave the count as it was, but not the sum of the numbers' hashes.
      do number = load%first_number(home, ring), load%first_number(home, ring + 1) - 1
         fingerprint = fingerprint - mark(number)
      end do
      fingerprint = world%total(modulo(fingerprint, 2_i8**32))
      surplus = world%total(store%count) - load%particles

      audit%checksum = checksum
      call audit%require(surplus == 0, "the number of particles has changed by "//str(surplus))
      call audit%require_within("a particle's value", altered, 0.0_dp)
      call audit%require(strays == 0, str(strays)//" particle(s) belong to another rank")
      call audit%require_within("a particle's angle", misplaced, 0.0_dp)
      call audit%require(modulo(fingerprint, 2_i8**32) == 0, "some particles are lost and as many duplicated")
   end subroutine check_particles

   !> Signed, so that the sum over any number of particles stays small.
   elemental integer(i8) function mark(number)
      integer(i8), intent(in) :: number

      mark = hash(number, -1_i8) - 2_i8**31
   end function mark
end module gb_gts_check
