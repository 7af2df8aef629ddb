!> The input field, and the filtered field worked out on its own.
!>
!> On each surface the field is g(chi) h(phi), with random g and h, so it fills every mode and its spectrum is
!> G(m) H(n). Any rank can then sum the retained modes at its own angles, with no transpose and no toroidal FFT of data.
module gb_nemorb_field
   use, intrinsic :: iso_c_binding, only: c_int, c_ptr
   use gb_audit, only: audit_type, checksum_weight, deviation
   use gb_fftw, only: fftw_destroy_plan, FFTW_ESTIMATE, fftw_execute_dft_c2r, fftw_execute_dft_r2c, &
                      fftw_plan_dft_c2r_1d, fftw_plan_dft_r2c_1d, FFTW_UNALIGNED
   use gb_filter_response, only: band_response
   use gb_hash, only: uniform
   use gb_kinds, only: dp, i8, pi
   implicit none (type, external)
   private
   public :: fill_field, check_filtered

   !> The field is at most 1, and the transforms leave errors near 1e-16.
   real(dp), parameter :: tolerance = 1e-13_dp

   type :: kept_mode
      integer(i8) :: m, n
      complex(dp) :: amplitude
   end type kept_mode

contains

   !> In [-1, 1), at `count` points from `first`. Factor 0 is g, and factor 1 is h.
   pure function profile(factor, surface, first, count, salt) result(values)
      integer, intent(in) :: factor
      integer(i8), intent(in) :: surface, first, count, salt
      real(dp) :: values(count)
      integer(i8) :: i

      do i = 1, count
         values(i) = 2*uniform(shiftl(surface, 32) + first + i - 1, 2*salt + factor) - 1
      end do
   end function profile

   !> This clone's `share` of the field.
   subroutine fill_field(field, first_phi, share, salt)
      real(dp), intent(out), contiguous :: field(:, :, 0:)
      integer(i8), intent(in) :: first_phi, salt
      real(dp), intent(in) :: share
      real(dp), allocatable :: g(:), h(:)
      integer(i8) :: s, k

      !$omp parallel private(g, h, k)
      allocate (g(size(field, 1, i8)), h(size(field, 2, i8)))
      !$omp do
      do s = 0, size(field, 3, i8) - 1
         g(:) = profile(0, s, 0_i8, size(g, kind=i8), salt)
         h(:) = share*profile(1, s, first_phi, size(h, kind=i8), salt)
         do k = 1, size(h, kind=i8)
            field(:, k, s) = g*h(k)
         end do
      end do
      deallocate (g, h)
      !$omp end parallel
   end subroutine fill_field

   !> Every point of this rank's part. The checksum is scaled by `share`, so that clones count once between them.
   subroutine check_filtered(filtered, first_phi, response, share, salt, audit)
      real(dp), intent(in), contiguous :: filtered(0:, 0:, 0:)
      integer(i8), intent(in) :: first_phi, salt
      type(band_response), intent(in) :: response
      real(dp), intent(in) :: share
      type(audit_type), intent(inout) :: audit
      integer(c_int), parameter :: flags = ior(FFTW_ESTIMATE, FFTW_UNALIGNED)
      real(dp), allocatable :: line(:)
      complex(dp), allocatable :: g(:), h(:), turns(:), modes(:)
      type(kept_mode), allocatable :: kept(:)
      type(c_ptr) :: analyse_g, analyse_h, synthesise
      real(dp) :: worst, checksum
      integer(i8) :: s, k, j, i, phi

      associate (nchi => response%nchi, nphi => response%nphi)
         allocate (line(0:max(nchi, nphi) - 1), g(0:nchi/2), h(0:nphi/2), modes(0:nchi/2), turns(0:nphi - 1))
         analyse_g = fftw_plan_dft_r2c_1d(int(nchi, c_int), line, g, flags)
         analyse_h = fftw_plan_dft_r2c_1d(int(nphi, c_int), line, h, flags)
         synthesise = fftw_plan_dft_c2r_1d(int(nchi, c_int), modes, line, flags)
         turns(:) = [(exp(cmplx(0, 2*pi*real(k, dp)/real(nphi, dp), dp)), k=0, nphi - 1)]

         worst = 0
         checksum = 0
         do s = 0, merge(response%ns - 1, -1_i8, size(filtered, 2) > 0)
            line(:nchi - 1) = profile(0, s, 0_i8, nchi, salt)
            call fftw_execute_dft_r2c(analyse_g, line, g)
            line(:nphi - 1) = profile(1, s, 0_i8, nphi, salt)
            call fftw_execute_dft_r2c(analyse_h, line, h)
            allocate (kept, source=kept_modes(response, s, g, h))

            do k = 0, size(filtered, 2, i8) - 1
               phi = first_phi + k
               modes = 0
               do i = 1, size(kept, kind=i8)
                  modes(kept(i)%m) = modes(kept(i)%m) + kept(i)%amplitude*turns(modulo(kept(i)%n*phi, nphi))
               end do
               call fftw_execute_dft_c2r(synthesise, modes, line)
               worst = max(worst, maxval(deviation(filtered(:, k, s), line(:nchi - 1))))
               do j = 0, nchi - 1
                  checksum = checksum + filtered(j, k, s)*checksum_weight(j + nchi*(phi + nphi*s))
               end do
            end do
            deallocate (kept)
         end do
      end associate
      call fftw_destroy_plan(analyse_g)
      call fftw_destroy_plan(analyse_h)
      call fftw_destroy_plan(synthesise)
      audit%checksum = audit%checksum + share*checksum
      call audit%require_within("the filtered field", worst, tolerance)
   end subroutine check_filtered

   !> Every retained (m, n) with m >= 0, from the spectra of the two factors.
   pure function kept_modes(response, surface, g, h) result(kept)
      type(band_response), intent(in) :: response
      integer(i8), intent(in) :: surface
      complex(dp), intent(in) :: g(0:), h(0:)
      type(kept_mode), allocatable :: kept(:)
      integer(i8) :: m, n, found

      found = 0
      do n = -response%n_max, response%n_max
         found = found + count([(response%keeps(surface, m, n), m=0, response%m_max)])
      end do
      allocate (kept(found))
      do n = -response%n_max, response%n_max
         do m = 0, response%m_max
            if (.not. response%keeps(surface, m, n)) cycle
            kept(found) = kept_mode(m, n, g(m)*merge(h(abs(n)), conjg(h(abs(n))), n >= 0) &
                                    /real(response%nchi*response%nphi, dp))
            found = found - 1
         end do
      end do
   end function kept_modes
end module gb_nemorb_field
