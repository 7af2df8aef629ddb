!> The linear stage, with all i and j on a rank. Its coefficients are real, so it sees a complex line as twice as
!> many reals.
module gb_gyro_linear
   use gb_gyro_domain, only: gyro_domain
   use gb_gyro_model, only: band, gyro_stencil, orbit_band, orbit_stencil, population, radial_stencil, shielding, &
                            time_step, velocity_at, velocity_point, wave
   use gb_kinds, only: dp, i8
   implicit none (type, external)
   private
   public :: linear_stage, new_linear_stage

   type :: linear_stage
      type(gyro_domain) :: domain
      !> By own {e,k} and species, as one index.
      type(velocity_point), allocatable :: points(:)
   contains
      procedure :: fill, sum_velocities, advance
   end type linear_stage

contains

   pure subroutine new_linear_stage(self, domain)
      type(linear_stage), intent(out) :: self
      type(gyro_domain), intent(in) :: domain
      integer(i8) :: p, s

      self%domain = domain
      self%points = [((velocity_at(domain, mod(domain%stacked(p), domain%nk), domain%stacked(p)/domain%nk, s), &
                       p=0, domain%velocities() - 1), s=0, domain%ns - 1)]
   end subroutine new_linear_stage

   subroutine fill(self, f, salt)
      class(linear_stage), intent(in) :: self
      complex(dp), intent(out) :: f(self%domain%ni*self%domain%nj, 0:self%domain%velocities() - 1, &
                                    0:self%domain%ns - 1, 0:self%domain%own_modes() - 1)
      integer(i8), intent(in) :: salt
      complex(dp), allocatable :: plane(:)
      integer(i8) :: i, j, p, s, n

      associate (domain => self%domain)
         do n = 0, domain%own_modes() - 1
            plane = [((wave(domain, i, j, domain%first_mode() + n, salt), i=0, domain%ni - 1), j=0, domain%nj - 1)]
            !$omp parallel do collapse(2)
            do s = 0, ubound(f, 3, i8)
               do p = 0, size(f, 2, i8) - 1
                  f(:, p, s, n) = plane*population(self%domain, mod(self%domain%stacked(p), self%domain%nk), &
                                                   self%domain%stacked(p)/self%domain%nk, s, salt)
               end do
            end do
         end do
      end associate
   end subroutine fill

   !> This rank's terms of the field.
   subroutine sum_velocities(self, f, field)
      class(linear_stage), intent(in) :: self
      real(dp), intent(in) :: f(2*self%domain%ni*self%domain%nj, size(self%points), self%domain%own_modes())
      real(dp), intent(out) :: field(2*self%domain%ni*self%domain%nj, self%domain%own_modes())
      !> A share of the field that stays in the first cache.
      integer(i8), parameter :: stretch = 1024
      integer(i8) :: first, last, v, n
      real(dp) :: factor

      !$omp parallel do collapse(2) private(last, v, factor)
      do n = 1, size(f, 3, i8)
         do first = 1, size(f, 1, i8), stretch
            last = min(first + stretch - 1, size(f, 1, i8))
            factor = shielding(self%domain, self%domain%first_mode() + n - 1)
            field(first:last, n) = 0
            do v = 1, size(f, 2, i8)
               field(first:last, n) = field(first:last, n) + factor*self%points(v)%weight*f(first:last, v, n)
            end do
         end do
      end do
   end subroutine sum_velocities

   !> Gyro-averages the field into g, and advances f by its radial and orbit derivatives and by the drive.
   subroutine advance(self, field, f, g)
      class(linear_stage), intent(in) :: self
      real(dp), intent(in) :: field(2*self%domain%ni, self%domain%nj, self%domain%own_modes())
      real(dp), intent(inout) :: f(2*self%domain%ni, self%domain%nj, size(self%points), self%domain%own_modes())
      real(dp), intent(out) :: g(2*self%domain%ni, self%domain%nj, size(self%points), self%domain%own_modes())
      real(dp), allocatable :: wide_f(:, :), wide_field(:, :)
      integer(i8) :: v, n, widened

      !$omp parallel private(wide_f, wide_field, widened)
      allocate (wide_f(1 - 2*band:size(f, 1, i8) + 2*band, 1 - orbit_band:size(f, 2, i8) + orbit_band))
      allocate (wide_field, mold=wide_f)
      widened = 0
      !$omp do collapse(2)
      do n = 1, size(f, 4, i8)
         do v = 1, size(f, 3, i8)
            if (n /= widened) call widen(field(:, :, n), wide_field)
            widened = n
            call widen(f(:, :, v, n), wide_f)
            call advance_plane(self%points(v), wide_f, wide_field, f(:, :, v, n), g(:, :, v, n))
         end do
      end do
      !$omp end parallel
   end subroutine advance

   !> Adds periodic ghosts, which may wrap more than once.
   pure subroutine widen(plane, wide)
      real(dp), intent(in), contiguous :: plane(:, :)
      real(dp), intent(out), contiguous :: wide(1 - 2*band:, 1 - orbit_band:)
      integer(i8) :: i, j, length

      length = size(plane, 1, i8)
      do j = 1 - orbit_band, ubound(wide, 2, i8)
         wide(1:length, j) = plane(:, modulo(j - 1, size(plane, 2, i8)) + 1)
         do i = 1, 2*band
            wide(length + i, j) = wide(i, j)
            wide(1 - i, j) = wide(length + 1 - i, j)
         end do
      end do
   end subroutine widen

   pure subroutine advance_plane(point, old, field, f, g)
      type(velocity_point), intent(in) :: point
      real(dp), intent(in), contiguous :: old(1 - 2*band:, 1 - orbit_band:), field(1 - 2*band:, 1 - orbit_band:)
      real(dp), intent(out), contiguous :: f(:, :), g(:, :)
      integer(i8) :: i, j
      real(dp) :: across, along

      do j = 1, size(f, 2, i8)
         do i = 1, size(f, 1, i8)
            g(i, j) = field(i, j) + point%larmor*sum(gyro_stencil*field(i - 2*band:i + 2*band:2, j))
            across = sum(radial_stencil*old(i - 2*band:i + 2*band:2, j))
            along = sum(orbit_stencil*old(i, j - orbit_band:j + orbit_band))
            f(i, j) = old(i, j) + time_step*(point%drive*g(i, j) - point%drift*across - point%streaming*along)
         end do
      end do
   end subroutine advance_plane
end module gb_gyro_linear
