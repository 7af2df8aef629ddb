!> Pitch-angle scattering and energy diffusion, each a Crank-Nicolson step along the index that a rank holds whole.
!> They see the orbit's complex values as twice as many reals, and solve those systems side by side.
module gb_gyro_collisions
   use gb_gyro_domain, only: gyro_domain
   use gb_gyro_model, only: energy_rate, faces, pitch_rate
   use gb_kinds, only: dp, i8
   implicit none (type, external)
   private
   public :: scatter_pitch_angles, diffuse_energies

contains

   subroutine scatter_pitch_angles(domain, f)
      type(gyro_domain), intent(in) :: domain
      real(dp), intent(inout) :: f(2*domain%nj, domain%nk, 0:domain%own_stacked(domain%ni*domain%ne) - 1, &
                                   0:domain%ns*domain%own_modes() - 1)
      real(dp), allocatable :: rates(:, :, :), diffusivity(:), work(:, :, :)
      integer(i8) :: j, e, s, p, plane

      allocate (rates(2*domain%nj, 0:domain%ne - 1, 0:domain%ns - 1))
      do concurrent(j=0:domain%nj - 1, e=0:domain%ne - 1, s=0:domain%ns - 1)
         rates(2*j + 1:2*j + 2, e, s) = pitch_rate(domain, j, e, s)
      end do
      allocate (diffusivity, source=faces(domain%nk))
      !$omp parallel private(work)
      allocate (work(2*domain%nj, 0:domain%nk, 2))
      !$omp do collapse(2)
      do plane = 0, size(f, 4, i8) - 1
         do p = 0, size(f, 3, i8) - 1
            call diffuse(f(:, :, p, plane), rates(:, mod(domain%stacked(p), domain%ne), mod(plane, domain%ns)), &
                         diffusivity, work(:, :, 1), work(:, :, 2))
         end do
      end do
      !$omp end parallel
   end subroutine scatter_pitch_angles

   subroutine diffuse_energies(domain, f)
      type(gyro_domain), intent(in) :: domain
      real(dp), intent(inout) :: f(2*domain%nj, domain%ne, 0:domain%own_stacked(domain%nk*domain%ni) - 1, &
                                   0:domain%ns*domain%own_modes() - 1)
      real(dp), allocatable :: rates(:), diffusivity(:), work(:, :, :)
      integer(i8) :: p, plane

      allocate (diffusivity, source=faces(domain%ne))
      !$omp parallel private(rates, work)
      allocate (rates(2*domain%nj), work(2*domain%nj, 0:domain%ne, 2))
      !$omp do collapse(2)
      do plane = 0, size(f, 4, i8) - 1
         do p = 0, size(f, 3, i8) - 1
            rates(:) = energy_rate(domain, domain%stacked(p)/domain%ni, mod(plane, domain%ns))
            call diffuse(f(:, :, p, plane), rates, diffusivity, work(:, :, 1), work(:, :, 2))
         end do
      end do
      !$omp end parallel
   end subroutine diffuse_energies

   !> With L the diffusion operator, solves (1 - L/2) mean = f by elimination. The new f is 2 mean - f.
   pure subroutine diffuse(f, rates, diffusivity, ratio, mean)
      real(dp), intent(inout), contiguous :: f(:, :)
      real(dp), intent(in), contiguous :: rates(:), diffusivity(0:)
      real(dp), intent(out), contiguous :: ratio(:, 0:), mean(:, 0:)
      real(dp) :: below, above, pivot
      integer(i8) :: cell, cells
      ! flang 22 takes no 64-bit index under `omp simd`.
      integer :: j

      cells = size(f, 2, i8)
      ratio(:, 0) = 0
      mean(:, 0) = 0
      do cell = 1, cells
         !$omp simd private(below, above, pivot)
         do j = 1, size(f, 1)
            below = rates(j)*diffusivity(cell - 1)/2
            above = rates(j)*diffusivity(cell)/2
            pivot = 1/(1 + above + below*(1 - ratio(j, cell - 1)))
            ratio(j, cell) = above*pivot
            mean(j, cell) = (f(j, cell) + below*mean(j, cell - 1))*pivot
         end do
      end do
      f(:, cells) = 2*mean(:, cells) - f(:, cells)
      do cell = cells - 1, 1, -1
         !$omp simd
         do j = 1, size(f, 1)
            mean(j, cell) = mean(j, cell) + ratio(j, cell)*mean(j, cell + 1)
            f(j, cell) = 2*mean(j, cell) - f(j, cell)
         end do
      end do
   end subroutine diffuse
end module gb_gyro_collisions
