!> The automatic time step, from a bound on the fastest frequency of each term.
module gb_fluxtube_pace
   use mpi_f08, only: MPI_Allreduce, MPI_DOUBLE_PRECISION, MPI_IN_PLACE, MPI_MAX
   use gb_fluxtube_tables, only: table_set
   use gb_fluxtube_tube, only: tube_type
   use gb_group, only: rank_group
   use gb_kinds, only: dp, real_bytes
   implicit none (type, external)
   private
   public :: linear_frequency, advection_frequency, time_step, slopes_shared

   !> Fourth-order Runge-Kutta methods are stable within this radius, in the left half-plane.
   real(dp), parameter :: stable_radius = 2.5_dp
   !> The largest eigenvalues of the first, second and fourth differences.
   real(dp), parameter :: first = 1.372_dp, second = 16/3.0_dp, fourth = 16
   !> Ranks share the largest derivatives of each of two fields in x and in y.
   integer, parameter :: slopes_shared = 4

contains

   pure real(dp) function time_step(courant, frequency)
      real(dp), intent(in) :: courant, frequency

      time_step = courant*stable_radius/frequency
   end function time_step

   pure real(dp) function linear_frequency(tube) result(frequency)
      type(tube_type), intent(in) :: tube
      real(dp) :: drift, streaming, alfven, mirror, collisions, most_mu, speed, least_k
      integer :: zs(tube%nz), corners(4), i

      zs = [(i, i=0, tube%nz - 1)]
      corners = [0, tube%nkx - 1, tube%nkx*(tube%nky - 1), tube%nkx*tube%nky - 1]
      most_mu = tube%mu(tube%nmu - 1)
      speed = tube%thermal_speed(tube%ns - 1)
      drift = 0
      collisions = 0
      do i = 1, size(corners)
         drift = max(drift, maxval((tube%vmax**2 + most_mu*tube%field(zs))*abs(tube%curvature(corners(i), zs))))
         collisions = max(collisions, maxval(tube%larmor_squared(corners(i), zs, 0)))
      end do
      collisions = collisions + second*(1/tube%dv()**2 + 2/(tube%dw()**2*minval(tube%field(zs)))) &
                   + first*tube%vmax*(1/tube%dv() + 1/tube%dw())
      streaming = first*speed*tube%vmax/(tube%q*tube%dz())
      mirror = first*speed*most_mu*maxval(tube%field_slope(zs))/(tube%q*tube%dv())

      alfven = 0
      if (tube%ns > 1) then
         least_k = min(tube%kx_step, tube%ky_step)
         if (tube%nkx == 1) least_k = sqrt(minval(tube%k_squared(0, zs)))
         alfven = first/(tube%q*tube%dz())/sqrt(tube%beta + (least_k/maxval(tube%field(zs)))**2/tube%mass_ratio)
      end if
      frequency = drift + hypot(streaming, alfven) + mirror + fourth*tube%dissipation + tube%collisions*collisions
   end function linear_frequency

   !> Collective if `shared`. `steepest` holds this rank's largest derivatives of psi, by (x or y, field, species).
   real(dp) function advection_frequency(t, steepest, world, shared) result(frequency)
      type(table_set), intent(in) :: t
      real(dp), intent(in) :: steepest(:, :, :)
      type(rank_group), intent(in) :: world
      logical, intent(in) :: shared
      real(dp) :: slopes(2, slopes_shared/2)
      integer :: s

      slopes = 0
      do s = 1, size(steepest, 3)
         slopes(:, 1) = max(slopes(:, 1), steepest(:, 1, s))
         if (size(steepest, 2) > 1) slopes(:, 2) = max(slopes(:, 2), t%speed(s)*t%tube%vmax*steepest(:, 2, s))
      end do
      if (shared .and. world%size > 1) then
         call MPI_Allreduce(MPI_IN_PLACE, slopes, slopes_shared, MPI_DOUBLE_PRECISION, MPI_MAX, world%comm)
         call world%count_sent(mod(world%rank + 1, world%size), slopes_shared*real_bytes)
      end if
      associate (last => t%tube%nkx*t%tube%nky - 1)
         frequency = t%tube%kx(last)*sum(slopes(2, :)) + t%tube%ky(last)*sum(slopes(1, :))
      end associate
   end function advection_frequency
end module gb_fluxtube_pace
