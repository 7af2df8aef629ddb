!> What a marker holds, and the quiet start: each marker follows from its number, whatever the decomposition.
!> Markers are Maxwellian, so a weight is delta-f over F. Places are in cells.
module gb_pic_markers
   use gb_hash, only: uniform
   use gb_kinds, only: dp, i8, pi
   use gb_pic_slab, only: share_type, slab_type
   use gb_shifter_store, only: particle_store
   implicit none (type, external)
   private
   public :: marker_reals, number, x, y, z, weight, speed, moment, last_rates, older_rates
   public :: new_marker, first_number, count_markers, load_markers

   !> With the shifter's angle, as many as in GTS.
   integer, parameter :: marker_reals = 14
   !> The three that Adams-Bashforth advances come first, then their rates at the last two steps.
   !> The constants come last.
   integer, parameter :: x = 1, y = 2, weight = 3, last_rates = 4, older_rates = 7
   integer, parameter :: z = 10, speed = 11, moment = 12, number = 13

   integer(i8), parameter :: half_word = 2_i8**26, word = half_word**2
   !> A Kronecker sequence fills the other four dimensions evenly, at any length.
   integer(i8), parameter :: strides(4) = int(modulo(sqrt([2.0_dp, 3.0_dp, 5.0_dp, 7.0_dp]), 1.0_dp)*2.0_dp**52, i8)

contains

   pure function new_marker(slab, n) result(marker)
      type(slab_type), intent(in) :: slab
      integer(i8), intent(in) :: n
      real(dp) :: marker(marker_reals - 1), draws(4)
      integer(i8) :: i

      draws = fraction_of(n, strides, int(uniform([(i, i=1, 4)], slab%seed)*2.0_dp**52, i8))
      marker = 0
      marker(number) = real(n, dp)
      marker(x) = draws(4)*real(slab%grid(1), dp)
      marker(y) = draws(1)*real(slab%grid(2), dp)
      marker(z) = birthplace(slab, n)
      marker(speed) = normal_quantile(draws(3))
      marker(moment) = -log(draws(2))
      marker(weight) = slab%amplitude*cos(2*pi*sum(real(slab%mode, dp)*marker([x, y, z])/real(slab%grid, dp)))
   end function new_marker

   !> Of (n*stride + shift)/word, strictly between 0 and 1. By halves, so that nothing overflows.
   elemental real(dp) function fraction_of(n, stride, shift)
      integer(i8), intent(in) :: n, stride, shift
      integer(i8) :: cross

      cross = mod((n/half_word)*mod(stride, half_word) + mod(n, half_word)*(stride/half_word), half_word)
      fraction_of = (real(mod(cross*half_word + mod(n, half_word)*mod(stride, half_word) + shift, word), dp) + 0.5_dp) &
                    /real(word, dp)
   end function fraction_of

   !> Newton's method on the logarithm of the tail, which is concave, from a start beyond the root.
   elemental real(dp) function normal_quantile(probability) result(v)
      real(dp), intent(in) :: probability
      real(dp) :: wanted, tail
      integer :: turn

      wanted = log(min(probability, 1 - probability))
      v = sqrt(-2*wanted)
      do turn = 1, 5
         tail = erfc_scaled(v/sqrt(2.0_dp))/2
         v = v + (log(tail) - v**2/2 - wanted)*tail*sqrt(2*pi)
      end do
      v = sign(v, probability - 0.5_dp)
   end function normal_quantile

   elemental real(dp) function birthplace(slab, n)
      type(slab_type), intent(in) :: slab
      integer(i8), intent(in) :: n

      birthplace = (real(n, dp) + 0.5_dp)*real(slab%grid(3), dp)/real(slab%particles, dp)
   end function birthplace

   !> The lowest number that begins at or beyond a plane, of those that belong to a share's clone.
   pure integer(i8) function first_number(slab, share, plane) result(n)
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      integer(i8), intent(in) :: plane

      n = max(0_i8, slab%particles*plane/slab%grid(3) - 2)
      do while (birthplace(slab, n) < real(plane, dp))
         n = n + 1
      end do
      n = n + modulo(share%clone - n, int(share%clones, i8))
   end function first_number

   !> How many markers begin in a share.
   pure integer(i8) function count_markers(slab, share)
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share

      count_markers = (first_number(slab, share, share%first + share%planes) - first_number(slab, share, share%first)) &
                      /share%clones
   end function count_markers

   !> In random order, as in a code that has run for a while. In order of z, all movers would lie at the ends.
   subroutine load_markers(store, slab, share)
      type(particle_store), intent(inout) :: store
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      integer(i8) :: first, other, i

      store%count = count_markers(slab, share)
      first = first_number(slab, share, share%first)
      do i = 1, store%count
         other = 1 + int(uniform(first + i, slab%seed)*real(i, dp), i8)
         store%angle(i) = store%angle(other)
         store%angle(other) = real(first + (i - 1)*share%clones, dp)
      end do
      !$omp parallel do
      do i = 1, store%count
         store%values(:, i) = new_marker(slab, int(store%angle(i), i8))
      end do
   end subroutine load_markers
end module gb_pic_markers
