!> What a step must give, from global indices alone. It shares only the model's coefficients with the timed code.
!>
!> The input is a wave times a population, and each linear operator acts on one of the two. So before the bracket,
!> f is a sum of five such products and g of two, and ten brackets of waves serve all velocities.
module gb_gyro_reference
   use gb_audit, only: checksum_weight, deviation
   use gb_gyro_domain, only: gyro_domain
   use gb_gyro_model, only: band, energy_rate, faces, gyro_stencil, orbit_band, orbit_stencil, pitch_rate, population, &
                            radial_stencil, shielding, time_step, velocity_at, velocity_point, wave
   use gb_kinds, only: dp, i8
   implicit none (type, external)
   private
   public :: compare_with_reference

   !> The terms of f. Those of g are the last two.
   integer, parameter :: unchanged = 1, drifted = 2, streamed = 3, field = 4, curvature = 5, terms = 5

   !> By radius and mode, from -M to M.
   type :: spectrum
      complex(dp), allocatable :: values(:, :), differences(:, :)
   end type spectrum

contains

   !> The largest deviation of this rank's f, the largest expected value, and this rank's share of the checksum.
   subroutine compare_with_reference(domain, salt, f, worst, largest, checksum)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: salt
      complex(dp), intent(in) :: f(0:domain%ni - 1, 0:domain%nj - 1, 0:domain%velocities() - 1, 0:domain%ns - 1, &
                                   0:domain%own_modes() - 1)
      real(dp), intent(out) :: worst, largest, checksum
      type(velocity_point), allocatable :: points(:, :, :)
      real(dp), allocatable :: initial(:, :, :)
      real(dp) :: density
      integer(i8) :: j, k, e, s

      allocate (points(0:domain%nk - 1, 0:domain%ne - 1, 0:domain%ns - 1))
      allocate (initial(0:domain%nk - 1, 0:domain%ne - 1, 0:domain%ns - 1))
      do concurrent(k=0:domain%nk - 1, e=0:domain%ne - 1, s=0:domain%ns - 1)
         points(k, e, s) = velocity_at(domain, k, e, s)
         initial(k, e, s) = population(domain, k, e, s, salt)
      end do
      density = sum(points%weight*initial)
      worst = 0
      largest = 0
      checksum = 0
      !$omp parallel do reduction(max:worst, largest) reduction(+:checksum)
      do j = 0, domain%nj - 1
         call compare_orbit_point(j, worst, largest, checksum)
      end do
   contains
      subroutine compare_orbit_point(j, worst, largest, checksum)
         integer(i8), intent(in) :: j
         real(dp), intent(inout) :: worst, largest, checksum
         complex(dp), allocatable :: waves(:, :, :), with_field(:, :), with_curvature(:, :), expected(:)
         real(dp), allocatable :: populations(:, :, :, :)
         type(spectrum) :: spectra(terms)
         integer(i8) :: i, p, s, own, n, k, e, first
         integer :: term

         call find_waves(domain, j, density, salt, waves)
         do term = 1, terms
            call new_spectrum(spectra(term), waves(:, :, term))
         end do
         call find_populations(domain, j, points, initial, populations)
         allocate (with_field(domain%ni, terms), with_curvature(domain%ni, terms), expected(domain%ni))
         do own = 0, domain%own_modes() - 1
            n = domain%first_mode() + own
            do term = 1, terms
               with_field(:, term) = waves(:, n, term) + time_step*bracket(spectra(term), spectra(field), n)
               with_curvature(:, term) = time_step*bracket(spectra(term), spectra(curvature), n)
            end do
            do s = 0, domain%ns - 1
               do p = 0, domain%velocities() - 1
                  k = mod(domain%stacked(p), domain%nk)
                  e = domain%stacked(p)/domain%nk
                  expected(:) = 0
                  do term = 1, terms
                     expected(:) = expected + populations(k, e, s, term) &
                                   *(with_field(:, term) + points(k, e, s)%larmor*with_curvature(:, term))
                  end do
                  first = domain%ni*(j + domain%nj*(n + domain%nn*(k + domain%nk*(e + domain%ne*s))))
                  do i = 0, domain%ni - 1
                     associate (found => f(i, j, p, s, own))
                        worst = max(worst, deviation(found, expected(i + 1)))
                        largest = max(largest, abs(expected(i + 1)%re), abs(expected(i + 1)%im))
                        checksum = checksum + checksum_weight(first + i)*(found%re + 2*found%im)
                     end associate
                  end do
               end do
            end do
         end do
      end subroutine compare_orbit_point
   end subroutine compare_with_reference

   !> By radius, mode and term.
   pure subroutine find_waves(domain, j, density, salt, waves)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: j, salt
      real(dp), intent(in) :: density
      complex(dp), allocatable, intent(out) :: waves(:, :, :)
      integer(i8), allocatable :: radii(:)
      integer(i8) :: i, n
      integer :: shift

      allocate (waves(domain%ni, 0:domain%nn - 1, terms), source=(0.0_dp, 0.0_dp))
      allocate (radii, source=[(i, i=0, domain%ni - 1)])
      do n = 0, domain%nn - 1
         waves(:, n, unchanged) = wave(domain, radii, j, n, salt)
         waves(:, n, field) = waves(:, n, unchanged)*density*shielding(domain, n)
         do shift = -band, band
            waves(:, n, drifted) = waves(:, n, drifted) + radial_stencil(shift)*cshift(waves(:, n, unchanged), shift)
            waves(:, n, curvature) = waves(:, n, curvature) + gyro_stencil(shift)*cshift(waves(:, n, field), shift)
         end do
         do shift = -orbit_band, orbit_band
            waves(:, n, streamed) = waves(:, n, streamed) &
                                    + orbit_stencil(shift)*wave(domain, radii, modulo(j + shift, domain%nj), n, salt)
         end do
      end do
   end subroutine find_waves

   !> By pitch angle, energy, species and term, after both collision stages.
   pure subroutine find_populations(domain, j, points, initial, populations)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: j
      type(velocity_point), intent(in) :: points(:, :, :)
      real(dp), intent(in) :: initial(:, :, :)
      real(dp), allocatable, intent(out) :: populations(:, :, :, :)
      integer(i8) :: k, e, s

      allocate (populations(0:domain%nk - 1, 0:domain%ne - 1, 0:domain%ns - 1, terms))
      populations(:, :, :, unchanged) = initial
      populations(:, :, :, drifted) = -time_step*points%drift*initial
      populations(:, :, :, streamed) = -time_step*points%streaming*initial
      populations(:, :, :, field) = time_step*points%drive
      populations(:, :, :, curvature) = time_step*points%drive*points%larmor
      do s = 0, domain%ns - 1
         do e = 0, domain%ne - 1
            call relax(populations(:, e, s, :), pitch_rate(domain, j, e, s)*faces(domain%nk))
         end do
         do k = 0, domain%nk - 1
            call relax(populations(k, :, s, :), energy_rate(domain, k, s)*faces(domain%ne))
         end do
      end do
   end subroutine find_populations

   !> A Crank-Nicolson step along the first axis, by Jacobi's iteration, which cuts the error to a third each time.
   pure subroutine relax(values, diffusivity)
      real(dp), intent(inout) :: values(:, :)
      real(dp), intent(in) :: diffusivity(0:)
      integer, parameter :: iterations = 34
      real(dp), allocatable :: x(:), known(:)
      integer :: n, term, iteration

      n = size(values, 1)
      allocate (x(0:n + 1), known(n), source=0.0_dp)
      associate (below => diffusivity(:n - 1)/2, above => diffusivity(1:)/2)
         do term = 1, size(values, 2)
            x(1:n) = values(:, term)
            known(:) = x(1:n) + below*(x(:n - 1) - x(1:n)) + above*(x(2:) - x(1:n))
            do iteration = 1, iterations
               values(:, term) = (known + below*x(:n - 1) + above*x(2:))/(1 + below + above)
               x(1:n) = values(:, term)
            end do
         end do
      end associate
   end subroutine relax

   !> Mode n of {f,g}, term by term as it is defined.
   pure function bracket(f, g, n)
      type(spectrum), intent(in) :: f, g
      integer(i8), intent(in) :: n
      complex(dp), allocatable :: bracket(:), inside_d(:)
      integer(i8) :: m, l

      allocate (bracket(size(f%values, 1)), inside_d(size(f%values, 1)), source=(0.0_dp, 0.0_dp))
      do m = n - ubound(f%values, 2, i8), ubound(f%values, 2, i8)
         l = n - m
         associate (a => f%values(:, m), da => f%differences(:, m), b => g%values(:, l), db => g%differences(:, l))
            bracket(:) = bracket + p(n)*(a*db - b*da) + (p(m)*a*db - da*p(l)*b)
            inside_d(:) = inside_d + (b*p(m)*a - a*p(l)*b)
         end associate
      end do
      bracket(:) = (bracket + difference(inside_d))/3
   end function bracket

   pure subroutine new_spectrum(self, modes)
      type(spectrum), intent(out) :: self
      complex(dp), intent(in) :: modes(:, 0:)
      integer :: m

      allocate (self%values(size(modes, 1), -ubound(modes, 2):ubound(modes, 2)))
      allocate (self%differences, mold=self%values)
      do m = -ubound(modes, 2), ubound(modes, 2)
         self%values(:, m) = merge(modes(:, abs(m)), conjg(modes(:, abs(m))), m >= 0)
         self%differences(:, m) = difference(self%values(:, m))
      end do
   end subroutine new_spectrum

   pure complex(dp) function p(mode)
      integer(i8), intent(in) :: mode

      p = cmplx(0, -mode, dp)
   end function p

   pure function difference(line)
      complex(dp), intent(in) :: line(:)
      complex(dp) :: difference(size(line))

      difference = (cshift(line, 1) - cshift(line, -1))/2
   end function difference
end module gb_gyro_reference
