!> Differences in velocity: the mirror force on f, and the model collision operator on g = h + charge F chi,
!>
!>    C = nu (g_vv + v g_v + g_ww + (1/w + w) g_w + 3 g - b g),   w = sqrt(2 mu B).
!>
!> Only h has ghosts in v and mu. The fields' part of each difference is worked out from the Maxwellian.
module gb_fluxtube_velocity
   use gb_fluxtube_loops, only: add_diagonal, add_outer, add_stencil
   use gb_fluxtube_tables, only: first_difference, second_difference, table_set
   use gb_fluxtube_tube, only: tube_type
   use gb_gkv_schedule_ghosted, only: tile
   use gb_gkv_schedule_state, only: state_type
   use gb_kinds, only: dp
   implicit none (type, external)
   private
   public :: collision_tables, new_collision_tables, add_v_terms, add_mu_terms

   type :: collision_tables
      !> The stencil in mu, by (offset, z, mu).
      real(dp), allocatable :: weights(:, :, :)
      !> nu b, by (k, z, species).
      real(dp), allocatable :: damping(:, :, :)
      !> Both applied to exp(-mu B) J0, by (k, z, mu, species).
      real(dp), allocatable :: on_fields(:, :, :, :)
   end type collision_tables

contains

   subroutine new_collision_tables(self, t)
      type(collision_tables), intent(out) :: self
      type(table_set), intent(in) :: t
      integer :: z, mu, s, j, iz, imu, species

      allocate (self%weights(-2:2, t%domain%nz, t%domain%nmu), self%damping(t%domain%nk, t%domain%nz, t%domain%ns))
      allocate (self%on_fields, mold=t%gyro_factor)
      !$omp parallel do private(iz, imu, species)
      do z = 1, t%domain%nz
         iz = t%domain%first_z + z - 1
         do s = 1, t%domain%ns
            species = t%domain%first_s + s - 1
            self%damping(:, z, s) = t%tube%collisions*t%tube%larmor_squared(t%mode, iz, species)
            do mu = 1, t%domain%nmu
               imu = t%domain%first_mu + mu - 1
               self%weights(:, z, mu) = mu_weights(t%tube, iz, imu)
               self%on_fields(:, z, mu, s) = -self%damping(:, z, s)*t%boltzmann(z, mu)*t%gyro_factor(:, z, mu, s)
               do j = max(-2, -imu), min(2, t%tube%nmu - 1 - imu)
                  self%on_fields(:, z, mu, s) = self%on_fields(:, z, mu, s) &
                                                + self%weights(j, z, mu)*t%tube%boltzmann(iz, imu + j) &
                                                *t%tube%gyro_factor(t%mode, iz, imu + j, species)
               end do
            end do
         end do
      end do
   end subroutine new_collision_tables

   !> g is even in w, so points below w = 0 fold back, and there g_w/w is g_ww.
   pure function mu_weights(tube, iz, imu) result(weights)
      type(tube_type), intent(in) :: tube
      integer, intent(in) :: iz, imu
      real(dp) :: weights(-2:2), dw
      integer :: j

      dw = tube%dw()*sqrt(tube%field(iz))
      weights = 2*second_difference/dw**2
      if (imu > 0) weights = weights/2 + (1/(imu*dw) + imu*dw)*first_difference/dw
      do j = -2, -imu - 1
         weights(-2*imu - j) = weights(-2*imu - j) + weights(j)
         weights(j) = 0
      end do
      weights = tube%collisions*weights
   end function mu_weights

   !> `motion` scales the mirror force.
   subroutine add_v_terms(t, state, at, motion, rate)
      type(table_set), intent(in) :: t
      type(state_type), intent(in) :: state
      type(tile), intent(in) :: at
      real(dp), intent(in) :: motion
      complex(dp), intent(inout) :: rate(t%domain%nk, at%first_v:at%last_v)
      real(dp) :: w(at%first_v:at%last_v, -2:2), mirror(-2:2), per_dv
      integer :: j

      per_dv = 1/t%tube%dv()
      mirror = motion*t%speed(at%s)*t%mirror(at%z, at%mu)*per_dv*first_difference
      associate (nu => t%tube%collisions, v => t%v(at%first_v:at%last_v))
         do j = -2, 2
            w(:, j) = (mirror(j) + nu*(second_difference(j)*per_dv**2 + merge(3, 0, j == 0))) &
                      + (nu*first_difference(j)*per_dv)*v
         end do
      end associate
      call add_v_stencil(state, at, w, rate)
      if (t%tube%collisions > 0) call add_field(1, mirror)
      if (t%tube%beta > 0) call add_field(2, 0*mirror)

   contains

      !> f holds X but not Psi, so the mirror force is `left_out` for that.
      subroutine add_field(field, left_out)
         integer, intent(in) :: field
         real(dp), intent(in) :: left_out(-2:2)
         real(dp) :: along_v(at%first_v:at%last_v), profile(-2:2)
         integer :: v

         do v = at%first_v, at%last_v
            profile = t%gaussian(v - 2:v + 2)
            if (field == 2) profile = -t%speed(at%s)*t%v(v - 2:v + 2)*profile
            along_v(v) = t%charge(at%s)*t%boltzmann(at%z, at%mu)*sum((w(v, :) - left_out)*profile)
         end do
         call add_outer(size(rate, 1), size(rate, 2), state%psi%values(:, field, at%z, at%mu, at%s), along_v, rate)
      end subroutine add_field
   end subroutine add_v_terms

   subroutine add_v_stencil(state, at, w, rate)
      type(state_type), intent(in) :: state
      type(tile), intent(in) :: at
      real(dp), intent(in) :: w(at%first_v:at%last_v, -2:2)
      complex(dp), intent(inout) :: rate(state%domain%nk, at%first_v:at%last_v)
      complex(dp), pointer, contiguous :: a(:), b(:), c(:), d(:), e(:)
      complex(dp), allocatable :: padded(:)
      real(dp) :: weights(5)
      integer :: v

      if (state%domain%nk > 1) then
         do v = at%first_v, at%last_v
            call point_at(a, v - 2)
            call point_at(b, v - 1)
            call point_at(c, v)
            call point_at(d, v + 1)
            call point_at(e, v + 2)
            weights = w(v, :)
            call add_stencil(size(rate, 1), 1, weights, a, b, c, d, e, rate(:, v))
         end do
         return
      end if

      ! With a single mode, it is quicker to copy the line between its ghosts.
      allocate (padded(at%first_v - 2:at%last_v + 2))
      padded(at%first_v:at%last_v) = state%h%values(1, at%first_v:at%last_v, at%z, at%mu, at%s)
      do v = 1, 2
         call point_at(a, at%first_v - v)
         call point_at(e, at%last_v + v)
         padded(at%first_v - v) = a(1)
         padded(at%last_v + v) = e(1)
      end do
      v = at%first_v
      call add_stencil(1, size(rate), w, padded(v - 2:), padded(v - 1:), padded(v:), padded(v + 1:), &
                       padded(v + 2:), rate)

   contains

      subroutine point_at(plane, v)
         complex(dp), pointer, contiguous, intent(out) :: plane(:)
         integer, intent(in) :: v

         if (v >= 1 .and. v <= state%domain%nv) then
            plane => state%h%values(:, v, at%z, at%mu, at%s)
         else
            plane => state%h%plane(v, at%z, at%mu, at%s)
         end if
      end subroutine point_at
   end subroutine add_v_stencil

   subroutine add_mu_terms(t, collisions, state, at, rate)
      type(table_set), intent(in) :: t
      type(collision_tables), intent(in) :: collisions
      type(state_type), intent(in) :: state
      type(tile), intent(in) :: at
      complex(dp), intent(inout) :: rate(t%domain%nk, at%first_v:at%last_v)
      complex(dp), pointer, contiguous :: a(:, :), b(:, :), c(:, :), d(:, :), e(:, :)
      real(dp) :: w(at%first_v:at%last_v, -2:2), response
      integer :: j, v

      do j = -2, 2
         w(:, j) = collisions%weights(j, at%z, at%mu)
      end do
      a => state%h%line(at%z, at%mu - 2, at%s)
      b => state%h%line(at%z, at%mu - 1, at%s)
      c => state%h%line(at%z, at%mu, at%s)
      d => state%h%line(at%z, at%mu + 1, at%s)
      e => state%h%line(at%z, at%mu + 2, at%s)
      v = at%first_v
      call add_stencil(size(rate, 1), size(rate, 2), w, a(:, v:), b(:, v:), c(:, v:), d(:, v:), e(:, v:), rate)
      associate (last => size(state%fields, 3))
         do v = at%first_v, at%last_v
            response = t%charge(at%s)*t%gaussian(v)
            call add_diagonal(size(rate, 1), collisions%damping(:, at%z, at%s), c(:, v), &
                              collisions%on_fields(:, at%z, at%mu, at%s), response, state%fields(:, at%z, 1), &
                              (1 - last)*t%speed(at%s)*t%v(v)*response, state%fields(:, at%z, last), rate(:, v))
         end do
      end associate
   end subroutine add_mu_terms
end module gb_fluxtube_velocity
