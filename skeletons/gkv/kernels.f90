!> The skeleton's linear terms and field solve, as kernels for the schedules.
module gb_gkv_kernels
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
   use gb_gkv_model, only: collision_rate, model_type
   use gb_gkv_schedule_domain, only: domain_type
   use gb_gkv_schedule_ghosted, only: ghosted_array, tile
   use gb_gkv_schedule_kernels, only: kernel_set
   use gb_gkv_schedule_state, only: state_type
   use gb_kinds, only: dp
   implicit none (type, external)
   private
   public :: skeleton_kernels, new_skeleton_kernels

   !> Tables by local indices, as the real code keeps them.
   type, extends(kernel_set) :: skeleton_kernels
      integer :: fields = 1
      real(dp) :: weight = 1
      real(dp), allocatable :: ky(:), response(:), v(:), mu(:), sin_z(:)
      !> (k, z), (v, mu) and (k, z, mu, species).
      real(dp), allocatable :: drift(:, :), maxwellian(:, :), gyro_factor(:, :, :, :)
   contains
      procedure :: local_terms, mu_terms, zv_terms, add_moments, solve_fields, gyroaverage
   end type skeleton_kernels

contains

   pure subroutine new_skeleton_kernels(self, model, domain, fields)
      type(skeleton_kernels), intent(out) :: self
      type(model_type), intent(in) :: model
      type(domain_type), intent(in) :: domain
      integer, intent(in) :: fields
      real(dp) :: kx(domain%nk)
      integer :: zs(domain%nz), vs(domain%nv), i, z, mu, s

      self%fields = fields
      self%weight = model%weight
      self%kx_step = model%kx_step
      self%ky_step = model%ky_step
      zs = [(domain%first_z + i, i=0, domain%nz - 1)]
      vs = [(domain%first_v + i, i=0, domain%nv - 1)]
      kx = model%kx([(mod(i, domain%nkx), i=0, domain%nk - 1)])
      self%ky = model%ky([(domain%first_ky + i/domain%nkx, i=0, domain%nk - 1)])
      self%response = 1/(1 + kx**2 + self%ky**2)
      self%v = model%v(vs)
      self%mu = model%mu([(domain%first_mu + i, i=0, domain%nmu - 1)])
      self%sin_z = sin(model%z(zs))

      allocate (self%drift(domain%nk, domain%nz), self%maxwellian(domain%nv, domain%nmu))
      allocate (self%coupling(domain%nv, domain%ns), self%gyro_factor(domain%nk, domain%nz, domain%nmu, domain%ns))
      do z = 1, domain%nz
         self%drift(:, z) = kx*self%sin_z(z) + self%ky*cos(model%z(zs(z)))
      end do
      do mu = 1, domain%nmu
         self%maxwellian(:, mu) = model%maxwellian(vs, domain%first_mu + mu - 1)
      end do
      do s = 1, domain%ns
         self%coupling(:, s) = -model%speed(vs, domain%first_s + s - 1)
         do concurrent(z=1:domain%nz, mu=1:domain%nmu)
            self%gyro_factor(:, z, mu, s) = model%gyro_factor(kx**2 + self%ky**2, zs(z), domain%first_mu + mu - 1, &
                                                              domain%first_s + s - 1)
         end do
      end do
   end subroutine new_skeleton_kernels

   !> Differences have real coefficients, and as loops over reals they vectorise with no shuffles.
   function reals(values)
      complex(dp), intent(in), target, contiguous :: values(:)
      real(dp), pointer, contiguous :: reals(:)

      call c_f_pointer(c_loc(values), reals, [2*size(values)])
   end function reals

   !> The magnetic drift and the diamagnetic drive.
   subroutine local_terms(self, state, at, rate)
      class(skeleton_kernels), intent(in) :: self
      type(state_type), intent(in) :: state
      type(tile), intent(in) :: at
      complex(dp), intent(inout), contiguous :: rate(:, :)
      complex(dp), pointer, contiguous :: psi(:, :)
      integer :: v

      psi => state%psi%line(at%z, at%mu, at%s)
      do v = at%first_v, at%last_v
         associate (maxwellian => self%maxwellian(v, at%mu))
            call drift_and_drive(size(rate, 1), self%v(v)**2 + self%mu(at%mu), self%drift(:, at%z), &
                                 state%h%values(:, v, at%z, at%mu, at%s), self%ky, maxwellian, psi(:, 1), &
                                 (self%fields - 1)*self%coupling(v, at%s)*maxwellian, psi(:, self%fields), rate(:, v))
         end associate
      end do
   end subroutine local_terms

   pure subroutine drift_and_drive(n, energy, drift, h, ky, on_first, first, on_second, second, rate)
      integer, intent(in) :: n
      real(dp), intent(in) :: energy, drift(n), ky(n), on_first, on_second
      complex(dp), intent(in) :: h(n), first(n), second(n)
      complex(dp), intent(inout) :: rate(n)
      real(dp) :: re, im
      integer :: k

      do k = 1, n
         re = ky(k)*(on_first*first(k)%re + on_second*second(k)%re) - energy*drift(k)*h(k)%re
         im = ky(k)*(on_first*first(k)%im + on_second*second(k)%im) - energy*drift(k)*h(k)%im
         rate(k) = rate(k) + cmplx(-im, re, dp)
      end do
   end subroutine drift_and_drive

   !> Diffusion in mu, for collisions.
   subroutine mu_terms(self, state, at, rate)
      class(skeleton_kernels), intent(in) :: self
      type(state_type), intent(in) :: state
      type(tile), intent(in) :: at
      complex(dp), intent(inout), contiguous :: rate(:, :)
      real(dp), pointer, contiguous :: sum(:)
      integer :: v

      do v = at%first_v, at%last_v
         sum => reals(rate(:, v))
         call add_second_difference(size(sum), collision_rate*self%mu(at%mu), h(-2), h(-1), h(0), h(1), h(2), sum)
      end do

   contains

      function h(step)
         integer, intent(in) :: step
         real(dp), pointer, contiguous :: h(:)

         h => plane_of(state%h, v, at%z, at%mu + step, at%s)
      end function h
   end subroutine mu_terms

   !> Streaming along z, and the mirror force.
   subroutine zv_terms(self, state, at, rate)
      class(skeleton_kernels), intent(in) :: self
      type(state_type), intent(in) :: state
      type(tile), intent(in) :: at
      complex(dp), intent(inout), contiguous :: rate(:, :)
      real(dp), pointer, contiguous :: sum(:)
      integer :: v, field

      do v = at%first_v, at%last_v
         sum => reals(rate(:, v))
         associate (streaming => self%coupling(v, at%s))
            call add_along(state%h, v, 0, 1, streaming)
            call add_along(state%h, v, 1, 0, self%mu(at%mu)*self%sin_z(at%z))
            do field = 1, self%fields
               call add_along(state%psi, field, 0, 1, streaming**field*self%maxwellian(v, at%mu))
            end do
         end associate
      end do

   contains

      subroutine add_along(array, v, in_v, in_z, factor)
         type(ghosted_array), intent(in) :: array
         integer, intent(in) :: v, in_v, in_z
         real(dp), intent(in) :: factor
         real(dp), pointer, contiguous :: a(:), b(:), d(:), e(:)

         a => plane_of(array, v - 2*in_v, at%z - 2*in_z, at%mu, at%s)
         b => plane_of(array, v - in_v, at%z - in_z, at%mu, at%s)
         d => plane_of(array, v + in_v, at%z + in_z, at%mu, at%s)
         e => plane_of(array, v + 2*in_v, at%z + 2*in_z, at%mu, at%s)
         call add_first_difference(size(sum), factor, a, b, d, e, sum)
      end subroutine add_along
   end subroutine zv_terms

   function plane_of(array, v, z, mu, s) result(values)
      type(ghosted_array), intent(in) :: array
      integer, intent(in) :: v, z, mu, s
      real(dp), pointer, contiguous :: values(:)
      complex(dp), pointer, contiguous :: plane(:)

      plane => array%plane(v, z, mu, s)
      values => reals(plane)
   end function plane_of

   pure subroutine add_first_difference(n, factor, a, b, d, e, sum)
      integer, intent(in) :: n
      real(dp), intent(in) :: factor, a(n), b(n), d(n), e(n)
      real(dp), intent(inout) :: sum(n)

      sum = sum + (factor/12)*(a - e + 8*(d - b))
   end subroutine add_first_difference

   pure subroutine add_second_difference(n, factor, a, b, c, d, e, sum)
      integer, intent(in) :: n
      real(dp), intent(in) :: factor, a(n), b(n), c(n), d(n), e(n)
      real(dp), intent(inout) :: sum(n)

      sum = sum + (factor/12)*(16*(b + d) - (a + e) - 30*c)
   end subroutine add_second_difference

   !> The density, and the parallel current.
   subroutine add_moments(self, at, h, moments)
      class(skeleton_kernels), intent(in) :: self
      type(tile), intent(in) :: at
      complex(dp), intent(in), contiguous :: h(:, :)
      complex(dp), intent(inout), contiguous :: moments(:, :, :)
      integer :: v, field

      associate (first => at%first_k, last => at%last_k)
         do v = at%first_v, at%last_v
            do field = 1, self%fields
               call add_weighted(last - first + 1, self%weight*merge(1.0_dp, -self%coupling(v, at%s), field == 1), &
                                 self%gyro_factor(first:last, at%z, at%mu, at%s), h(first:last, v), &
                                 moments(first:last, at%z, field))
            end do
         end do
      end associate
   end subroutine add_moments

   pure subroutine add_weighted(n, weight, factor, h, sum)
      integer, intent(in) :: n
      real(dp), intent(in) :: weight, factor(n)
      complex(dp), intent(in) :: h(n)
      complex(dp), intent(inout) :: sum(n)

      sum = sum + cmplx(weight*factor*real(h, dp), weight*factor*aimag(h), dp)
   end subroutine add_weighted

   subroutine solve_fields(self, moments, fields)
      class(skeleton_kernels), intent(inout) :: self
      complex(dp), intent(in), contiguous :: moments(:, :, :)
      complex(dp), intent(out), contiguous :: fields(:, :, :)
      integer :: z, field

      !$omp parallel do collapse(2)
      do field = 1, size(fields, 3)
         do z = 1, size(fields, 2)
            fields(:, z, field) = self%response*moments(:, z, field)
         end do
      end do
   end subroutine solve_fields

   subroutine gyroaverage(self, at, fields, psi)
      class(skeleton_kernels), intent(in) :: self
      type(tile), intent(in) :: at
      complex(dp), intent(in), contiguous :: fields(:, :, :)
      complex(dp), intent(out), contiguous :: psi(:, :)
      integer :: field

      do field = 1, self%fields
         psi(:, field) = self%gyro_factor(:, at%z, at%mu, at%s)*fields(:, at%z, field)
      end do
   end subroutine gyroaverage
end module gb_gkv_kernels
