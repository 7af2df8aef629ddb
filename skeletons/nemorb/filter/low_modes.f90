!> The low modes of a real line, from the complex FFT of half its length that takes neighbouring points as one.
!> FFTW's real transforms work out every mode, which a filter that drops the upper half has no use for.
!>
!> With Z that FFT, h its length and w = exp(-2 pi i m / 2h), mode m is Z(m) (1 - i w)/2 + conjg(Z(h - m)) (1 + i w)/2.
module gb_nemorb_low_modes
   use gb_kinds, only: dp
   implicit none (type, external)
   private
   public :: low_mode_weights, most_low_modes, unfold, fold

contains

   !> Up to a quarter of the length, from mode 0. An odd length has no half.
   pure integer function most_low_modes(length)
      integer, intent(in) :: length

      most_low_modes = merge(length/4 + 1, 0, mod(length, 2) == 0)
   end function most_low_modes

   !> (1 - i w)/2 for each mode. The other weight is 1 less that.
   pure function low_mode_weights(length) result(weights)
      integer, intent(in) :: length
      complex(dp) :: weights(most_low_modes(length))
      real(dp) :: angle
      integer :: m

      do m = 0, size(weights) - 1
         angle = 2*acos(-1.0_dp)*m/length
         weights(m + 1) = cmplx(1 - sin(angle), -cos(angle), dp)/2
      end do
   end function low_mode_weights

   pure subroutine unfold(half, kept, weights, z, modes)
      integer, intent(in) :: half, kept
      complex(dp), intent(in) :: weights(0:kept - 1), z(0:half - 1)
      complex(dp), intent(out) :: modes(0:kept - 1)
      integer :: m

      modes(0) = z(0)%re + z(0)%im
      !$omp simd simdlen(4)
      do m = 1, kept - 1
         modes(m) = conjg(z(half - m)) + weights(m)*(z(m) - conjg(z(half - m)))
      end do
   end subroutine unfold

   !> The reverse, with the other modes zero. It doubles, as the longer FFT would.
   pure subroutine fold(half, kept, weights, modes, z)
      integer, intent(in) :: half, kept
      complex(dp), intent(in) :: weights(0:kept - 1), modes(0:kept - 1)
      complex(dp), intent(out) :: z(0:half - 1)
      complex(dp) :: part
      integer :: apart, m

      apart = min(kept - 1, (half - 1)/2)
      z(0) = cmplx(modes(0)%re, modes(0)%re, dp)
      !$omp simd simdlen(4) private(part)
      do m = 1, apart
         part = conjg(weights(m))*modes(m)
         z(m) = part + part
         part = conjg(modes(m) - part)
         z(half - m) = part + part
      end do
      z(apart + 1:half - apart - 1) = 0
      ! The middle mode is its own mirror image.
      if (apart < kept - 1) z(kept - 1) = 2*conjg(modes(kept - 1))
   end subroutine fold
end module gb_nemorb_low_modes
