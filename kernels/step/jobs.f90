!> The compute jobs of a timetable, cut into tasks that threads can take in any order.
module gb_step_jobs
   use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
   use gb_blocks, only: block_size, block_start
   use gb_kinds, only: dp, i8
   use gb_pool, only: buffer_pool
   use gb_step_domain, only: domain_type, piece_of, slab_range
   use gb_step_ghosted, only: tile
   use gb_step_gill, only: advance
   use gb_step_kernels, only: kernel_set
   use gb_step_problem, only: problem_type
   use gb_step_spectral, only: new_spectral_part, spectral_part
   use gb_step_state, only: new_state, state_type
   use gb_step_timetable, only: add_terms, collect, derive_f, derive_fields, gyroaverage, take_bracket, &
                                take_gradients, timetable_entry, update, whole
   use gb_step_variants, only: step_style
   implicit none (type, external)
   private
   public :: job_set, new_job_set

   !> Small planes are taken several at a time, up to this many elements.
   integer, parameter :: tile_elements = 1024
   integer, parameter :: updates_per_thread = 4

   type :: job_set
      type(state_type) :: state
      type(spectral_part) :: spectral
      integer :: pieces = 1, fields = 1
      !> The Runge-Kutta stage. At 0, `update` leaves h as it is.
      integer :: stage = 0
      real(dp) :: dt = 0
      integer, private :: tile_planes = 1, tiles_per_line = 1, cuts_of_k = 1
   contains
      procedure :: slabs_of, tasks, run_task
   end type job_set

contains

   !> With `threads` = 0, only what messages touch is made.
   subroutine new_job_set(self, problem, domain, style, threads, pool)
      type(job_set), intent(out) :: self
      type(problem_type), intent(in) :: problem
      type(domain_type), intent(in) :: domain
      type(step_style), intent(in) :: style
      integer, intent(in) :: threads
      type(buffer_pool), intent(inout) :: pool

      call new_state(self%state, problem, domain, pool)
      call new_spectral_part(self%spectral, problem, domain, style, threads, pool)
      self%pieces = style%pieces(problem, domain)
      self%fields = problem%fields
      self%tile_planes = max(1, min(domain%nv, tile_elements/max(1, domain%nk)))
      self%tiles_per_line = (domain%nv - 1)/self%tile_planes + 1
      ! An update task owns its moments, so their sum has one order whatever the threads.
      if (threads > 1) self%cuts_of_k = (updates_per_thread*threads - 1)/domain%nz + 1
      self%cuts_of_k = min(self%cuts_of_k, domain%nk)
   end subroutine new_job_set

   pure type(slab_range) function slabs_of(self, piece)
      class(job_set), intent(in) :: self
      integer, intent(in) :: piece

      slabs_of = slab_range(0, self%state%domain%slabs)
      if (piece /= whole) slabs_of = piece_of(self%state%domain, self%pieces, piece)
   end function slabs_of

   pure integer function tasks(self, what)
      class(job_set), intent(in) :: self
      type(timetable_entry), intent(in) :: what
      type(slab_range) :: range
      integer :: lines

      range = self%slabs_of(what%piece)
      lines = range%count*self%state%domain%nz
      if (self%state%domain%nk == 0) lines = 0
      select case (what%job)
      case (derive_fields)
         tasks = lines*self%fields
      case (take_gradients)
         tasks = self%spectral%own_lines(what%piece)*self%fields
      case (derive_f, collect)
         tasks = lines*self%state%domain%nv
      case (take_bracket)
         tasks = self%spectral%own_lines(what%piece)*self%state%domain%nv
      case (add_terms)
         tasks = lines*self%tiles_per_line
      case (update)
         tasks = self%state%domain%nz*self%cuts_of_k
      case default
         tasks = lines
      end select
   end function tasks

   !> Tasks count from 0 and threads from 1.
   subroutine run_task(self, kernels, what, task, thread)
      class(job_set), intent(inout) :: self
      class(kernel_set), intent(in) :: kernels
      type(timetable_entry), intent(in) :: what
      integer, intent(in) :: task, thread

      select case (what%job)
      case (derive_fields)
         call self%spectral%derive_field(self%state, kernels, what%piece, task, thread)
      case (take_gradients)
         call self%spectral%take_gradient(self%state, kernels, what%piece, task, thread)
      case (derive_f)
         call self%spectral%derive_f(self%state, kernels, what%piece, task, thread)
      case (take_bracket)
         call self%spectral%take_bracket(self%state, kernels, what%piece, task, thread, what%adds)
      case (collect)
         call self%spectral%collect(self%state, what%piece, task, thread, what%adds)
      case (add_terms)
         call add_linear_terms(self, kernels, what, task)
      case (update)
         call update_and_integrate(self, kernels, self%slabs_of(what%piece), task)
      case (gyroaverage)
         call average_fields(self, kernels, task)
      case default
         error stop "gyrobench: this job has no tasks"
      end select
   end subroutine run_task

   !> All of one line, counted from 0 within a range of slabs.
   pure type(tile) function whole_line(domain, range, line) result(at)
      type(domain_type), intent(in) :: domain
      type(slab_range), intent(in) :: range
      integer, intent(in) :: line
      integer :: slab

      slab = range%first + line/domain%nz
      at = tile(1, domain%nk, 1, domain%nv, mod(line, domain%nz) + 1, mod(slab, domain%nmu) + 1, slab/domain%nmu + 1)
   end function whole_line

   subroutine add_linear_terms(self, kernels, what, task)
      type(job_set), intent(in) :: self
      class(kernel_set), intent(in) :: kernels
      type(timetable_entry), intent(in) :: what
      integer, intent(in) :: task
      complex(dp), pointer, contiguous :: rate(:, :)
      type(tile) :: at

      at = whole_line(self%state%domain, self%slabs_of(what%piece), task/self%tiles_per_line)
      at%first_v = mod(task, self%tiles_per_line)*self%tile_planes + 1
      at%last_v = min(at%last_v, at%first_v + self%tile_planes - 1)
      rate => self%state%rate(:, :, at%z, at%mu, at%s)
      if (.not. what%adds) rate(:, at%first_v:at%last_v) = 0
      if (what%local_terms) call kernels%local_terms(self%state, at, rate)
      if (what%mu_terms) call kernels%mu_terms(self%state, at, rate)
      if (what%zv_terms) call kernels%zv_terms(self%state, at, rate)
   end subroutine add_linear_terms

   !> One pass over the new h also fills the halos' faces and adds up the velocity integrals.
   subroutine update_and_integrate(self, kernels, range, task)
      type(job_set), intent(inout) :: self
      class(kernel_set), intent(in) :: kernels
      type(slab_range), intent(in) :: range
      integer, intent(in) :: task
      complex(dp), pointer, contiguous :: h(:, :)
      type(tile) :: at
      integer :: z, first_k, last_k, planes, slab, v

      associate (state => self%state, domain => self%state%domain, cut => mod(task, self%cuts_of_k))
         z = task/self%cuts_of_k
         first_k = int(block_start(int(domain%nk, i8), self%cuts_of_k, cut)) + 1
         last_k = first_k + int(block_size(int(domain%nk, i8), self%cuts_of_k, cut)) - 1
         planes = self%tile_planes
         if (range%first == 0) state%own_moments(first_k:last_k, z + 1, :) = 0
         do slab = 0, range%count - 1
            at = whole_line(domain, range, z + slab*domain%nz)
            at%first_k = first_k
            at%last_k = last_k
            h => self%state%h%values(:, :, at%z, at%mu, at%s)
            do v = 1, domain%nv, planes
               at%first_v = v
               at%last_v = min(domain%nv, v + planes - 1)
               if (self%stage > 0) call advance_tile(self, at)
               call state%h%publish(at)
               call kernels%add_moments(at, h, state%own_moments)
            end do
         end do
      end associate
   end subroutine update_and_integrate

   subroutine advance_tile(self, at)
      type(job_set), intent(in) :: self
      type(tile), intent(in) :: at
      real(dp), pointer, contiguous :: rate(:), memory(:), h(:)
      integer :: together, n, v

      ! Whole planes follow each other in memory.
      together = merge(at%last_v - at%first_v + 1, 1, self%cuts_of_k == 1)
      n = 2*(at%last_k - at%first_k + 1)*together
      do v = at%first_v, at%last_v, together
         call c_f_pointer(c_loc(self%state%rate(at%first_k, v, at%z, at%mu, at%s)), rate, [n])
         call c_f_pointer(c_loc(self%state%memory(at%first_k, v, at%z, at%mu, at%s)), memory, [n])
         call c_f_pointer(c_loc(self%state%h%values(at%first_k, v, at%z, at%mu, at%s)), h, [n])
         call advance(self%stage, self%dt, n, rate, memory, h)
      end do
   end subroutine advance_tile

   subroutine average_fields(self, kernels, line)
      type(job_set), intent(in) :: self
      class(kernel_set), intent(in) :: kernels
      integer, intent(in) :: line
      complex(dp), pointer, contiguous :: psi(:, :)
      type(tile) :: at

      at = whole_line(self%state%domain, self%slabs_of(whole), line)
      at%last_v = self%fields
      psi => self%state%psi%line(at%z, at%mu, at%s)
      call kernels%gyroaverage(at, self%state%fields, psi)
      call self%state%psi%publish(at)
   end subroutine average_fields
end module gb_step_jobs
