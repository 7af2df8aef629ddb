!> The particle kernels against plain Fortran, on seeded random cases. Needs no MPI.
program kernels
   use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
   use gb_kinds, only: dp, i8
   use gb_shifter_kernels, only: find_outside, move_particles, pack_particles, unpack_particles
   use gb_test_checks, only: dice, expect
   implicit none (type, external)
   type(dice) :: random
   integer :: trial

   do trial = 1, 300
      call strangers_are_found()
      ! The widest records are too wide to be streamed.
      call particles_move_whole(random%throw(1, merge(140, 12, mod(trial, 5) == 0)), random%throw(0, 70))
   end do

contains

   !> In quarters of a domain, so that many angles lie exactly on a border.
   subroutine strangers_are_found()
      integer(i8), parameter :: particles = 100, home = 2
      integer(i8) :: quarters(particles), found(particles), first, last, listed, i
      real(dp) :: angle(particles)
      logical :: outside(particles)

      do i = 1, particles
         quarters(i) = random%throw(-1, 16)
      end do
      angle = merge(real(quarters, dp)/8, ieee_value(0.0_dp, ieee_quiet_nan), quarters >= 0)
      first = random%throw(1, 20)
      last = random%throw(int(first) - 1, int(particles))
      outside = .false.
      outside(first:last) = quarters(first:last)/4 /= home
      listed = find_outside(angle, first, last, 2.0_dp, real(home, dp), found)
      call expect(listed == count(outside), "as many strangers as there are")
      call expect(all(found(:listed) == pack([(i, i=1, particles)], outside)), "the strangers, in order")
   end subroutine strangers_are_found

   subroutine particles_move_whole(width, movers)
      integer(i8), intent(in) :: width, movers
      integer(i8), parameter :: particles = 150
      integer(i8) :: order(particles), from(movers), to(movers), other, i
      real(dp) :: before(0:width, particles), after(0:width, particles), records(0:width, movers + 1)
      real(dp) :: angle(particles), values(width, particles)

      order = [(i, i=1, particles)]
      do i = 2, particles
         other = random%throw(1, int(i) - 1)
         order([i, other]) = order([other, i])
      end do
      from = order(:movers)
      to = order(movers + 1:2*movers)
      before = reshape([(real(i, dp), i=1, size(before, kind=i8))], shape(before))
      after = before
      after(:, to) = before(:, from)

      angle = before(0, :)
      values = before(1:, :)
      records = 0
      call pack_particles(angle, values, width, from, movers, records, int(random%throw(0, 1)))
      call expect(all(nint(records(:, :movers) - before(:, from)) == 0), "a record for each mover")
      call expect(all(nint(records(:, movers + 1)) == 0), "nothing after the last record")
      call unpack_particles(angle, values, width, to, movers, records)
      call expect(all(nint(angle - after(0, :)) == 0) .and. all(nint(values - after(1:, :)) == 0), "records unpacked")

      angle = before(0, :)
      values = before(1:, :)
      call move_particles(angle, values, width, to, movers, from)
      call expect(all(nint(angle - after(0, :)) == 0) .and. all(nint(values - after(1:, :)) == 0), "particles moved")
   end subroutine particles_move_whole
end program kernels
