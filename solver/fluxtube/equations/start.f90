!> The initial perturbation of each case.
module gb_fluxtube_start
   use gb_fluxtube_tables, only: table_set
   use gb_hash, only: uniform
   use gb_kinds, only: dp, i8, pi
   implicit none (type, external)
   private
   public :: perturb

contains

   subroutine perturb(t, case, amplitude, seed, h)
      type(table_set), intent(in) :: t
      character(*), intent(in) :: case
      real(dp), intent(in) :: amplitude
      integer(i8), intent(in) :: seed
      complex(dp), intent(out), contiguous :: h(:, :, :, :, :)
      complex(dp) :: noise(t%domain%nk, 3)
      real(dp) :: angle, maxwellian
      integer :: moment, v, z, mu, s

      do moment = 1, size(noise, 2)
         noise(:, moment) = random_mode(t, t%mode, moment, seed)
      end do
      !$omp parallel do collapse(3) private(angle, maxwellian)
      do s = 1, t%domain%ns
         do mu = 1, t%domain%nmu
            do z = 1, t%domain%nz
               angle = t%tube%z(t%domain%first_z + z - 1)
               do v = 1, t%domain%nv
                  maxwellian = amplitude*t%gaussian(v)*t%boltzmann(z, mu)
                  if (case == "nonlinear") then
                     h(:, v, z, mu, s) = maxwellian*cos(angle/(2*t%tube%turns))**2 &
                                         *(noise(:, 1) + t%v(v)/t%speed(s)*noise(:, 2) &
                                           + (t%perpendicular(z, mu) - 1)*noise(:, 3))
                  else if (t%charge(s) < 0) then
                     h(:, v, z, mu, s) = 0
                  else if (case == "linear") then
                     ! Of no parity, so that it holds some of every mode.
                     h(:, v, z, mu, s) = maxwellian*(1 + t%v(v) + angle)**2*exp(-min(100.0_dp, (angle/(0.2_dp*pi))**2))
                  else
                     h(:, v, z, mu, s) = maxwellian
                  end if
               end do
            end do
         end do
      end do
   end subroutine perturb

   !> Of a real function. Zonal modes are scaled down, since their potential is the density over k^2.
   elemental complex(dp) function random_mode(t, mode, moment, seed) result(value)
      type(table_set), intent(in) :: t
      integer, intent(in) :: mode, moment
      integer(i8), intent(in) :: seed
      integer :: twin

      twin = mode
      if (mode < t%tube%nkx) twin = max(mode, t%tube%nkx - 1 - mode)
      value = exp(cmplx(0, 2*pi*uniform(4_i8*twin + moment, seed), dp))/(1 + t%tube%kx(mode)**2 + t%tube%ky(mode)**2)**2
      if (twin /= mode) value = conjg(value)
      if (mode < t%tube%nkx) value = value*t%tube%kx(mode)**2
   end function random_mode
end module gb_fluxtube_start
