!> Between markers and the grid: deposit, gather and push. All use the same linear splines, and the force is the
!> spline's own gradient, as in NEMORB's finite elements. Grids are (x, y, own planes and one more), from 0.
module gb_pic_kernels
   use gb_kinds, only: dp, i8, pi
   use gb_pic_markers, only: last_rates, marker_reals, moment, older_rates, speed, weight, x, y, z
   use gb_pic_slab, only: share_type, slab_type
   use gb_shifter_store, only: particle_store
!$ use omp_lib, only: omp_get_num_threads, omp_get_thread_num
   implicit none (type, external)
   private
   public :: marker_kernels, new_marker_kernels

   !> Adams-Bashforth of third order, which starts itself through the first and the second.
   real(dp), parameter :: blends(3, 0:2) = reshape([12, 0, 0, 18, -6, 0, 23, -16, 5]/12.0_dp, [3, 3])

   type :: marker_kernels
      type(slab_type) :: slab
      type(share_type) :: share
      real(dp) :: points(3) = 1, cells_per_length(3) = 1
      !> A gyro-orbit's points are the corners of rectangles. These are their half sides, in cells a gyroradius.
      real(dp), allocatable :: half_sides(:, :)
      !> For each plane, the angle by which the shifter knows its domain.
      real(dp), allocatable :: address(:)
   contains
      procedure :: deposit, push, gather
   end type marker_kernels

   !> Along one axis: the nodes round two opposite points of an orbit, and their shares.
   type :: stencil
      integer :: nodes(4)
      real(dp) :: shares(4)
   end type stencil

contains

   pure subroutine new_marker_kernels(self, slab, share, domains)
      type(marker_kernels), intent(out) :: self
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      integer, intent(in) :: domains
      integer(i8) :: plane
      integer :: i

      self%slab = slab
      self%share = share
      self%points = real(slab%grid, dp)
      self%cells_per_length = slab%cells_per_length()
      allocate (self%half_sides(2, slab%ring_points/4), self%address(0:slab%grid(3) - 1))
      do i = 1, size(self%half_sides, 2)
         associate (angle => pi*(2*i - 1)/slab%ring_points)
            self%half_sides(:, i) = [cos(angle), sin(angle)]*self%cells_per_length(:2)
         end associate
      end do
      self%address(:) = slab%domain_of([(plane, plane=0, slab%grid(3) - 1)], domains) + 0.5_dp
   end subroutine new_marker_kernels

   !> charge(:, :, :, 0) gets the sum. Each other thread has the rest of the last axis to itself.
   subroutine deposit(self, store, charge)
      class(marker_kernels), intent(in) :: self
      type(particle_store), intent(in) :: store
      real(dp), intent(inout), contiguous :: charge(0:, 0:, 0:, 0:)
      integer(i8) :: i
      integer :: thread, threads, j, k

      !$omp parallel private(thread, threads)
      thread = 0
      threads = 1
!$    thread = omp_get_thread_num()
!$    threads = omp_get_num_threads()
      charge(:, :, :, thread) = 0
      !$omp do schedule(static)
      do i = 1, store%count
         call deposit_one(self, store%values(:, i), charge(:, :, :, thread))
      end do
      !$omp do collapse(2)
      do k = 0, ubound(charge, 3)
         do j = 0, ubound(charge, 2)
            do thread = 1, threads - 1
               charge(:, j, k, 0) = charge(:, j, k, 0) + charge(:, j, k, thread)
            end do
         end do
      end do
      !$omp end parallel
   end subroutine deposit

   pure subroutine deposit_one(self, marker, charge)
      type(marker_kernels), intent(in) :: self
      real(dp), intent(in) :: marker(marker_reals - 1)
      real(dp), intent(inout), contiguous :: charge(0:, 0:, 0:)
      type(stencil) :: in_x, in_y
      real(dp) :: radius, ahead, parts(2)
      integer :: plane, rectangle, i, j

      call find_plane(self, marker(z), plane, ahead)
      parts = [1 - ahead, ahead]*(marker(weight)/self%slab%ring_points)
      radius = sqrt(2*marker(moment))
      do rectangle = 1, size(self%half_sides, 2)
         in_x = stencil_at(marker(x), radius*self%half_sides(1, rectangle), self%points(1))
         in_y = stencil_at(marker(y), radius*self%half_sides(2, rectangle), self%points(2))
         do j = 1, 4
            do i = 1, 4
               associate (node => charge(in_x%nodes(i), in_y%nodes(j), plane:plane + 1))
                  node = node + in_x%shares(i)*in_y%shares(j)*parts
               end associate
            end do
         end do
      end do
   end subroutine deposit_one

   !> The gyroaveraged potential at a marker, and its gradient per cell.
   pure subroutine gather(self, marker, potential, mean, gradient)
      class(marker_kernels), intent(in) :: self
      real(dp), intent(in) :: marker(marker_reals - 1)
      real(dp), intent(in), contiguous :: potential(0:, 0:, 0:)
      real(dp), intent(out) :: mean, gradient(3)
      real(dp), parameter :: slopes(4) = [-1, 1, -1, 1]
      type(stencil) :: in_x, in_y
      real(dp) :: radius, ahead, here(4), rise(4)
      integer :: plane, rectangle, j

      call find_plane(self, marker(z), plane, ahead)
      radius = sqrt(2*marker(moment))
      mean = 0
      gradient = 0
      do rectangle = 1, size(self%half_sides, 2)
         in_x = stencil_at(marker(x), radius*self%half_sides(1, rectangle), self%points(1))
         in_y = stencil_at(marker(y), radius*self%half_sides(2, rectangle), self%points(2))
         do j = 1, 4
            here = potential(in_x%nodes, in_y%nodes(j), plane)
            rise = potential(in_x%nodes, in_y%nodes(j), plane + 1) - here
            here = here + ahead*rise
            mean = mean + in_y%shares(j)*sum(in_x%shares*here)
            gradient(1) = gradient(1) + in_y%shares(j)*sum(slopes*here)
            gradient(2) = gradient(2) + slopes(j)*sum(in_x%shares*here)
            gradient(3) = gradient(3) + in_y%shares(j)*sum(in_x%shares*rise)
         end do
      end do
      mean = mean/self%slab%ring_points
      gradient = gradient/self%slab%ring_points
   end subroutine gather

   !> One time step, after `done` others. It leaves each marker's new domain in its angle.
   subroutine push(self, store, potential, done)
      class(marker_kernels), intent(in) :: self
      type(particle_store), intent(inout) :: store
      real(dp), intent(in), contiguous :: potential(0:, 0:, 0:)
      integer(i8), intent(in) :: done
      real(dp) :: blend(3)
      integer(i8) :: i

      blend = self%slab%dt*blends(:, min(done, 2_i8))
      !$omp parallel do schedule(static)
      do i = 1, store%count
         call push_one(self, store%values(:, i), potential, blend)
         store%angle(i) = self%address(cell_of(store%values(z, i), size(self%address)))
      end do
   end subroutine push

   pure subroutine push_one(self, marker, potential, blend)
      type(marker_kernels), intent(in) :: self
      real(dp), intent(inout) :: marker(marker_reals - 1)
      real(dp), intent(in), contiguous :: potential(0:, 0:, 0:)
      real(dp), intent(in) :: blend(3)
      real(dp) :: mean, gradient(3), rates(x:weight), drive

      call gather(self, marker, potential, mean, gradient)
      gradient = gradient*self%cells_per_length
      drive = self%slab%rln + self%slab%rlt*(marker(speed)**2/2 + marker(moment) - 1.5_dp)
      rates(weight) = -drive*gradient(2) - marker(speed)*gradient(3)
      rates(x:y) = merge([-gradient(2), gradient(1)]*self%cells_per_length(:2), 0.0_dp, self%slab%nonlinear)
      associate (last => marker(last_rates:last_rates + 2), older => marker(older_rates:older_rates + 2))
         marker(x:weight) = marker(x:weight) + (blend(1)*rates + blend(2)*last + blend(3)*older)
         older = last
         last = rates
      end associate
      marker(x:y) = wrapped(marker(x:y), self%points(:2))
      marker(z) = wrapped(marker(z) + marker(speed)*(self%slab%dt*self%cells_per_length(3)), self%points(3))
   end subroutine push_one

   pure type(stencil) function stencil_at(centre, reach, points) result(found)
      real(dp), intent(in) :: centre, reach, points
      real(dp) :: places(2)
      integer :: cells(2)

      places = wrapped([centre - reach, centre + reach], points)
      cells = cell_of(places, int(points))
      found%nodes(1:3:2) = cells
      found%nodes(2:4:2) = merge(0, cells + 1, cells + 1 == int(points))
      found%shares(2:4:2) = places - cells
      found%shares(1:3:2) = 1 - found%shares(2:4:2)
   end function stencil_at

   pure subroutine find_plane(self, place, plane, ahead)
      type(marker_kernels), intent(in) :: self
      real(dp), intent(in) :: place
      integer, intent(out) :: plane
      real(dp), intent(out) :: ahead

      ahead = place - real(self%share%first, dp)
      plane = cell_of(ahead, int(self%share%planes))
      ahead = ahead - plane
   end subroutine find_plane

   !> From 0 up to, but never rounded to, `period`.
   elemental real(dp) function wrapped(place, period)
      real(dp), intent(in) :: place, period

      wrapped = place - period*real(floor(place/period, i8), dp)
      wrapped = merge(wrapped, 0.0_dp, wrapped >= 0 .and. wrapped < period)
   end function wrapped

   !> Always on the grid, so that a damaged marker fails the check instead of writing outside an array.
   elemental integer function cell_of(place, cells)
      real(dp), intent(in) :: place
      integer, intent(in) :: cells

      cell_of = max(0, min(cells - 1, int(place)))
   end function cell_of
end module gb_pic_kernels
