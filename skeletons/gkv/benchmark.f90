!> A Runge-Kutta-Gill step of GKV, after Maeyama et al. and Nakata et al.
module gb_gkv_benchmark
   use gb_audit, only: audit_type, checksum_weight, deviation, step_salt
   use gb_benchmark, only: benchmark
   use gb_errors, only: error_type
   use gb_gkv_kernels, only: new_skeleton_kernels, skeleton_kernels
   use gb_gkv_model, only: model_type, new_model, time_step
   use gb_gkv_reference, only: reference_step
   use gb_kinds, only: complex_bytes, dp, i8, real_bytes
   use gb_options, only: option_set
   use gb_plan, only: plan_type
   use gb_pool, only: buffer_pool
   use gb_step_domain, only: domain_type, new_domain
   use gb_step_options, only: add_step_report, list_step_variants, read_step_options
   use gb_step_plan, only: plan_step
   use gb_step_problem, only: problem_type
   use gb_step_stepper, only: stepper_type
   implicit none (type, external)
   private
   public :: gkv_benchmark

   !> Relative to the largest value.
   real(dp), parameter :: tolerance = 1.0e-12_dp

   type, extends(benchmark) :: gkv_benchmark
      type(problem_type) :: problem
      type(model_type) :: model
      type(stepper_type) :: stepper
      type(skeleton_kernels) :: kernels
      !> Chooses the latest step's input.
      integer(i8) :: salt = 0
   contains
      procedure, nopass :: variants => list_step_variants
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
   end type gkv_benchmark

contains

   subroutine configure(self, options)
      class(gkv_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options

      call read_step_options(self%problem, options, self%launch%ranks, with_terms=.true.)
      self%model = new_model(self%problem)
   end subroutine configure

   subroutine describe(self, variant, plan)
      class(gkv_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan
      type(domain_type) :: first

      call plan_step(plan, self%problem, variant, self%launch, self%computes)
      first = new_domain(self%problem, 0)
      if (self%computes) then
         plan%memory_bytes = plan%memory_bytes + real_bytes*first%nk*first%nz*(first%slabs + 1 + self%problem%fields)
      end if
      ! The check's own copy of h, and its work space.
      if (self%computes .and. self%communicates) then
         plan%memory_bytes = plan%memory_bytes + 2*complex_bytes*first%nk*first%planes()
      end if
   end subroutine describe

   subroutine set_up(self, variant, error)
      class(gkv_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      call self%stepper%set_up(self%problem, variant, self%world, self%launch%threads, self%computes, &
                                self%communicates, error)
      if (self%on_trial) call self%stepper%require_own_cores(error)
      call add_step_report(self%results, self%stepper%report())
      call self%stepper%add_conditions(self%conditions)
      if (allocated(error) .or. .not. self%computes) return
      call new_skeleton_kernels(self%kernels, self%model, self%stepper%state%domain, self%problem%fields)
   end subroutine set_up

   subroutine prepare(self, step)
      class(gkv_benchmark), intent(inout) :: self
      integer, intent(in) :: step

      if (.not. self%computes) return
      self%salt = step_salt(step, self%seed)
      call fill(self, self%stepper%state%h%values)
      call self%stepper%refresh(self%kernels)
      if (self%communicates) call self%stepper%poison_buffers()
   end subroutine prepare

   subroutine fill(self, h)
      class(gkv_benchmark), intent(in) :: self
      complex(dp), intent(out), contiguous :: h(:, :, :, :, :)
      type(domain_type) :: d
      integer :: ky, v, z, mu, s

      d = self%stepper%state%domain
      !$omp parallel do collapse(4)
      do s = 1, d%ns
         do mu = 1, d%nmu
            do z = 1, d%nz
               do v = 1, d%nv
                  do ky = 0, d%nky - 1
                     call self%model%initial(self%salt, d%first_ky + ky, d%first_v + v - 1, d%first_z + z - 1, &
                                             d%first_mu + mu - 1, d%first_s + s - 1, h(ky*d%nkx + 1:, v, z, mu, s))
                  end do
               end do
            end do
         end do
      end do
   end subroutine fill

   subroutine step(self)
      class(gkv_benchmark), intent(inout) :: self

      call self%stepper%step(self%kernels, time_step, self%phases)
   end subroutine step

   !> Repeats the last step from its global indices, the plain way, and compares every element.
   subroutine check(self, audit)
      class(gkv_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit
      complex(dp), pointer, contiguous :: first(:), second(:), expected(:, :, :, :, :), spare(:, :, :, :, :)
      complex(dp), allocatable :: fields(:, :, :)
      type(buffer_pool) :: pool
      real(dp) :: largest

      call add_step_report(self%results, self%stepper%report())
      associate (state => self%stepper%state, d => self%stepper%state%domain, world => self%world)
         call pool%take(first, d%nk*d%planes())
         call pool%take(second, d%nk*d%planes())
         call world%agree(pool%error)
         if (allocated(pool%error)) then
            call audit%require(.false., "the check "//pool%error%message)
         else
            expected(1:d%nk, 1:d%nv, 1:d%nz, 1:d%nmu, 1:d%ns) => first
            spare(1:d%nk, 1:d%nv, 1:d%nz, 1:d%nmu, 1:d%ns) => second
            allocate (fields, mold=state%fields)
            call fill(self, expected)
            call reference_step(self%problem, self%model, d, world, expected, fields, state%rate, state%memory, spare)
            largest = world%largest(max(1.0_dp, maxval(deviation(first, (0.0_dp, 0.0_dp)))))
            call audit%require_within("the distribution", max(0.0_dp, maxval(deviation(state%h%flat, first))) &
                                      /largest, tolerance)
            ! A field is a sum of terms of either sign, so its error scales with them and not with itself.
            call audit%require_within("a field", max(0.0_dp, maxval(deviation(state%fields, fields))) &
                                      /largest, tolerance)
            audit%checksum = checksum(self%model, d, state%h%values)
         end if
      end associate
      call pool%free()
   end subroutine check

   pure real(dp) function checksum(model, d, h)
      type(model_type), intent(in) :: model
      type(domain_type), intent(in) :: d
      complex(dp), intent(in) :: h(:, :, :, :, :)
      integer(i8) :: first
      real(dp) :: part
      integer :: k, v, z, mu, s

      checksum = 0
      do s = 1, d%ns
         do mu = 1, d%nmu
            do z = 1, d%nz
               do v = 1, d%nv
                  first = model%global_index(0, d%first_ky, d%first_v + v - 1, d%first_z + z - 1, d%first_mu + mu - 1, &
                                             d%first_s + s - 1)
                  part = 0
                  do k = 1, d%nk
                     part = part + h(k, v, z, mu, s)%re*checksum_weight(2*(first + k - 1)) &
                            + h(k, v, z, mu, s)%im*checksum_weight(2*(first + k - 1) + 1)
                  end do
                  checksum = checksum + part
               end do
            end do
         end do
      end do
   end function checksum

   subroutine tear_down(self)
      class(gkv_benchmark), intent(inout) :: self

      call self%stepper%free()
   end subroutine tear_down
end module gb_gkv_benchmark
