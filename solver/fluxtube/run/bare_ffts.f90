!> The solver's limit: the bracket's FFTs as bare FFTW would do them. For each plane and stage, two real 2-D transforms
!> go to real space and one comes back. Each thread repeats them on one plane, so all is in cache.
module gb_fluxtube_bare_ffts
   use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int, c_loc, c_null_ptr, c_ptr
   use gb_blocks, only: block_size, round_up
   use gb_fft_planner, only: effort_flag
   use gb_fftw, only: fftw_destroy_plan, fftw_execute_dft_c2r, fftw_execute_dft_r2c, fftw_plan_dft_c2r_2d, &
                      fftw_plan_dft_r2c_2d
   use gb_kinds, only: dp, i8
   use gb_pool, only: buffer_pool
   use gb_step_domain, only: domain_type
   use gb_step_gill, only: stages
   use gb_step_problem, only: axis_xy, problem_type
   implicit none (type, external)
   private
   public :: bare_ffts_type, new_bare_ffts

   type :: bare_ffts_type
      private
      type(buffer_pool) :: pool
      !> By (element, spectrum or real space, thread).
      complex(dp), pointer, contiguous :: planes(:, :, :) => null()
      type(c_ptr) :: backward = c_null_ptr, forward = c_null_ptr
      integer(i8) :: repeats = 0
   contains
      procedure :: is_ready, run
      procedure :: free => free_bare_ffts
   end type bare_ffts_type

contains

   subroutine new_bare_ffts(self, problem, domain, threads)
      type(bare_ffts_type), intent(out) :: self
      type(problem_type), intent(in) :: problem
      type(domain_type), intent(in) :: domain
      integer, intent(in) :: threads
      complex(dp), pointer, contiguous :: flat(:)
      real(dp), pointer, contiguous :: real_space(:)
      integer(i8) :: length
      integer(c_int) :: effort

      ! A guessed plan would be a slow limit, and a measured one would leak into the next variant's plans.
      if (problem%fftw_effort == "estimate") return
      self%repeats = stages*block_size(domain%planes(), domain%procs(axis_xy), domain%place(axis_xy))
      length = round_up(problem%grid(1)*(problem%grid(2)/2 + 1), 4_i8)
      call self%pool%take(flat, 2*length*threads)
      if (self%pool%failed()) return
      self%planes(1:length, 1:2, 1:threads) => flat
      call c_f_pointer(c_loc(self%planes(1, 2, 1)), real_space, [2*length])
      ! A limit should be FFTW at its best, and on small planes patience costs under a second.
      effort = effort_flag(trim(problem%fftw_effort))
      if (problem%fftw_effort == "measure" .and. product(problem%grid(:2)) <= 128**2) effort = effort_flag("patient")
      associate (nx => int(problem%grid(1), c_int), ny => int(problem%grid(2), c_int))
         self%backward = fftw_plan_dft_c2r_2d(nx, ny, self%planes(:, 1, 1), real_space, effort)
         self%forward = fftw_plan_dft_r2c_2d(nx, ny, real_space, self%planes(:, 1, 1), effort)
      end associate
      ! Zeros take as long as any numbers, and cannot overflow.
      flat = 0
   end subroutine new_bare_ffts

   logical function is_ready(self)
      class(bare_ffts_type), intent(in) :: self

      is_ready = c_associated(self%forward)
   end function is_ready

   subroutine run(self)
      class(bare_ffts_type), intent(in) :: self
      real(dp), pointer, contiguous :: real_space(:)
      integer(i8) :: i
      integer :: thread

      !$omp parallel do private(real_space)
      do thread = 1, size(self%planes, 3)
         call c_f_pointer(c_loc(self%planes(1, 2, thread)), real_space, [2*size(self%planes, 1)])
         do i = 1, block_size(self%repeats, size(self%planes, 3), thread - 1)
            call fftw_execute_dft_c2r(self%backward, self%planes(:, 1, thread), real_space)
            call fftw_execute_dft_c2r(self%backward, self%planes(:, 1, thread), real_space)
            call fftw_execute_dft_r2c(self%forward, real_space, self%planes(:, 1, thread))
         end do
      end do
   end subroutine run

   subroutine free_bare_ffts(self)
      class(bare_ffts_type), intent(inout) :: self

      if (self%is_ready()) then
         call fftw_destroy_plan(self%backward)
         call fftw_destroy_plan(self%forward)
      end if
      call self%pool%free()
   end subroutine free_bare_ffts
end module gb_fluxtube_bare_ffts
