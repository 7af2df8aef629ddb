!> The step done the plain way, for the check: whole-array expressions, with coefficients from global indices.
!> It shares no kernel, buffer, halo or transpose with the stepper, and it is spread over the ranks in the same way,
!> so it works at any size.
module gb_gkv_reference
   use mpi_f08, only: MPI_Allreduce, MPI_DOUBLE_PRECISION, MPI_DOUBLE_COMPLEX, MPI_IN_PLACE, MPI_PROC_NULL, &
                      MPI_Sendrecv_replace, MPI_STATUS_IGNORE, MPI_SUM
   use gb_gkv_model, only: collision_rate, model_type, time_step
   use gb_gkv_reference_bracket, only: subtract_brackets
   use gb_group, only: rank_group
   use gb_kinds, only: dp
   use gb_step_domain, only: domain_type
   use gb_step_problem, only: axis_mu, axis_v, axis_z, problem_type
   implicit none (type, external)
   private
   public :: reference_step

   type :: reference_run
      type(problem_type) :: problem
      type(model_type) :: model
      type(domain_type) :: domain
      type(rank_group) :: world, xy, velocity
      real(dp), allocatable :: kx(:), ky(:)
   end type reference_run

   !> Weights of the points at -2 to 2.
   real(dp), parameter :: first_difference(-2:2) = [1, -8, 0, 8, -1]/12.0_dp
   real(dp), parameter :: second_difference(-2:2) = [-1, 16, -30, 16, -1]/12.0_dp

contains

   !> Collective. Advances h, and gives its new fields. The last three arrays are work space, shaped like h.
   subroutine reference_step(problem, model, domain, world, h, fields, rate, memory, spare)
      type(problem_type), intent(in) :: problem
      type(model_type), intent(in) :: model
      type(domain_type), intent(in) :: domain
      type(rank_group), intent(in) :: world
      complex(dp), intent(inout), contiguous :: h(:, :, :, :, :)
      complex(dp), intent(out), contiguous :: fields(:, :, :)
      complex(dp), intent(out), contiguous :: rate(:, :, :, :, :), memory(:, :, :, :, :), spare(:, :, :, :, :)
      ! Gill's own form of his method.
      real(dp), parameter :: a(4) = [0.5_dp, 1 - sqrt(0.5_dp), 1 + sqrt(0.5_dp), 1/6.0_dp], b(4) = [2, 1, 1, 2]
      real(dp), parameter :: c(4) = [a(:3), 0.5_dp]
      type(reference_run) :: run
      integer :: stage, k

      run%problem = problem
      run%model = model
      run%domain = domain
      run%world = world
      run%kx = model%kx([(mod(k, domain%nkx), k=0, domain%nk - 1)])
      run%ky = model%ky([(domain%first_ky + k/domain%nkx, k=0, domain%nk - 1)])
      call world%split(world%rank/problem%procs(1), world%rank, run%xy)
      call world%split(mod(world%rank, product(problem%procs(:2))), world%rank, run%velocity)

      memory = 0
      call solve(run, h, fields)
      do stage = 1, 4
         call evaluate(run, h, fields, rate, spare)
         spare = a(stage)*(time_step*rate - b(stage)*memory)
         h = h + spare
         memory = memory + 3*spare - c(stage)*time_step*rate
         call solve(run, h, fields)
      end do
      call run%xy%free()
      call run%velocity%free()
   end subroutine reference_step

   subroutine solve(run, h, fields)
      type(reference_run), intent(in) :: run
      complex(dp), intent(in), contiguous :: h(:, :, :, :, :)
      complex(dp), intent(out), contiguous :: fields(:, :, :)
      real(dp) :: factor(size(h, 1))
      integer :: v, z, mu, s, field

      fields = 0
      associate (d => run%domain, k_squared => run%kx**2 + run%ky**2)
         do s = 1, d%ns
            do mu = 1, d%nmu
               do z = 1, d%nz
                  factor = gyro_factor(run, z, mu, s)*run%model%weight/(1 + k_squared)
                  do field = 1, size(fields, 3)
                     do v = 1, d%nv
                        fields(:, z, field) = fields(:, z, field) &
                                              + speed(run, v, s)**(field - 1)*factor*h(:, v, z, mu, s)
                     end do
                  end do
               end do
            end do
         end do
         do field = 1, size(fields, 3)
            do z = 1, d%nz
               call MPI_Allreduce(MPI_IN_PLACE, fields(:, z, field), 2*d%nk, MPI_DOUBLE_PRECISION, MPI_SUM, &
                                  run%velocity%comm)
            end do
         end do
      end associate
   end subroutine solve

   subroutine evaluate(run, h, fields, rate, spare)
      type(reference_run), intent(in) :: run
      complex(dp), intent(in), contiguous, target :: h(:, :, :, :, :)
      complex(dp), intent(in) :: fields(:, :, :)
      complex(dp), intent(out), contiguous, target :: rate(:, :, :, :, :), spare(:, :, :, :, :)
      complex(dp), pointer, contiguous :: chi_planes(:, :), h_planes(:, :), rate_planes(:, :)
      real(dp), allocatable :: streaming(:, :, :, :), mirror(:, :, :, :), diffusion(:, :, :, :), maxwellian(:, :, :, :)
      real(dp) :: factor(size(h, 1)), angle, energy
      integer :: v, z, mu, s, direction

      associate (d => run%domain, model => run%model)
         allocate (streaming(d%nv, d%nz, d%nmu, d%ns))
         allocate (mirror, diffusion, maxwellian, mold=streaming)
         do s = 1, d%ns
            do mu = 1, d%nmu
               do z = 1, d%nz
                  angle = model%z(d%first_z + z - 1)
                  factor = gyro_factor(run, z, mu, s)
                  streaming(:, z, mu, s) = -speed(run, [(v, v=1, d%nv)], s)
                  mirror(:, z, mu, s) = model%mu(d%first_mu + mu - 1)*sin(angle)
                  diffusion(:, z, mu, s) = collision_rate*model%mu(d%first_mu + mu - 1)
                  do v = 1, d%nv
                     maxwellian(v, z, mu, s) = model%maxwellian(d%first_v + v - 1, d%first_mu + mu - 1)
                     energy = model%v(d%first_v + v - 1)**2 + model%mu(d%first_mu + mu - 1)
                     spare(:, v, z, mu, s) = chi(v, z, s)
                     rate(:, v, z, mu, s) = (0, 1)*(run%ky*maxwellian(v, z, mu, s)*spare(:, v, z, mu, s) &
                                                    - energy*(run%kx*sin(angle) + run%ky*cos(angle))*h(:, v, z, mu, s))
                  end do
               end do
            end do
         end do

         chi_planes(1:d%nk, 1:d%planes()) => spare
         h_planes(1:d%nk, 1:d%planes()) => h
         rate_planes(1:d%nk, 1:d%planes()) => rate
         call subtract_brackets(model, int(run%problem%grid(1)), int(run%problem%grid(2)), run%xy, chi_planes, &
                                h_planes, rate_planes)

         do direction = -1, 1, 2
            do s = 1, d%ns
               do mu = 1, d%nmu
                  do z = 1, d%nz
                     factor = gyro_factor(run, z, mu, s)
                     do v = 1, d%nv
                        spare(:, v, z, mu, s) = h(:, v, z, mu, s) + maxwellian(v, z, mu, s)*chi(v, z, s)
                     end do
                  end do
               end do
            end do
            call add_side(run, axis_z, direction, first_difference, streaming, spare, rate)
            spare = h
            call add_side(run, axis_v, direction, first_difference, mirror, spare, rate)
            if (.not. run%problem%mu_halo) cycle
            spare = h
            call add_side(run, axis_mu, direction, second_difference, diffusion, spare, rate)
         end do
      end associate

   contains

      pure function chi(v, z, s)
         integer, intent(in) :: v, z, s
         complex(dp) :: chi(size(h, 1))

         chi = factor*fields(:, z, 1)
         if (size(fields, 3) > 1) chi = chi - speed(run, v, s)*factor*fields(:, z, 2)
      end function chi
   end subroutine evaluate

   !> Adds one side of a difference, and half of its centre, by shifting the whole of `values` twice.
   subroutine add_side(run, axis, direction, weights, coefficient, values, rate)
      type(reference_run), intent(in) :: run
      integer, intent(in) :: axis, direction
      real(dp), intent(in) :: weights(-2:2), coefficient(:, :, :, :)
      complex(dp), intent(inout), contiguous :: values(:, :, :, :, :), rate(:, :, :, :, :)
      integer, parameter :: dimension_of(axis_z:axis_mu) = [3, 2, 4]
      integer :: n(5), distance, v, z, mu, s

      n = shape(values)
      do distance = 0, 2
         associate (along => dimension_of(axis))
            if (distance > 0) call shift(run, axis, direction, n(1), product(n(2:along - 1)), n(along), &
                                         product(n(along + 1:)), values)
         end associate
         do concurrent(s=1:n(5), mu=1:n(4), z=1:n(3), v=1:n(2))
            rate(:, v, z, mu, s) = rate(:, v, z, mu, s) + weights(direction*distance)/merge(2, 1, distance == 0) &
                                   *coefficient(v, z, mu, s)*values(:, v, z, mu, s)
         end do
      end do
   end subroutine add_side

   !> Like cshift in z and eoshift in v and mu, by one point, across the ranks.
   subroutine shift(run, axis, direction, nk, inner, length, outer, values)
      type(reference_run), intent(in) :: run
      integer, intent(in) :: axis, direction, nk, inner, length, outer
      complex(dp), intent(inout) :: values(nk, inner, length, outer)
      complex(dp), allocatable :: layer(:, :)
      integer :: from, to, leaving, entering, i, j

      from = rank_at(direction)
      to = rank_at(-direction)
      leaving = merge(1, length, direction > 0)
      entering = length + 1 - leaving
      allocate (layer(nk, inner))
      do j = 1, merge(outer, 0, length > 0)
         layer(:, :) = values(:, :, leaving, j)
         do i = 1, inner
            call MPI_Sendrecv_replace(layer(:, i), nk, MPI_DOUBLE_COMPLEX, to, 0, from, 0, run%world%comm, &
                                      MPI_STATUS_IGNORE)
         end do
         if (from == MPI_PROC_NULL) layer = 0
         do i = leaving, entering - direction, direction
            values(:, :, i, j) = values(:, :, i + direction, j)
         end do
         values(:, :, entering, j) = layer
      end do

   contains

      integer function rank_at(step)
         integer, intent(in) :: step
         integer :: place

         associate (procs => run%problem%procs, stride => product(run%problem%procs(:axis - 1)))
            place = mod(run%world%rank/stride, procs(axis))
            rank_at = run%world%rank + stride*(modulo(place + step, procs(axis)) - place)
            if (axis /= axis_z .and. (place + step < 0 .or. place + step >= procs(axis))) rank_at = MPI_PROC_NULL
         end associate
      end function rank_at
   end subroutine shift

   pure function gyro_factor(run, z, mu, s)
      type(reference_run), intent(in) :: run
      integer, intent(in) :: z, mu, s
      real(dp) :: gyro_factor(size(run%kx))

      associate (d => run%domain)
         gyro_factor = run%model%gyro_factor(run%kx**2 + run%ky**2, d%first_z + z - 1, d%first_mu + mu - 1, &
                                             d%first_s + s - 1)
      end associate
   end function gyro_factor

   elemental real(dp) function speed(run, v, s)
      type(reference_run), intent(in) :: run
      integer, intent(in) :: v, s

      speed = run%model%speed(run%domain%first_v + v - 1, run%domain%first_s + s - 1)
   end function speed
end module gb_gkv_reference
