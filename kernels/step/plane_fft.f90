!> The de-aliased bracket on one plane, in cache, by one-dimensional FFTs that skip the padding.
!>
!> The two derivatives of a real function travel as one complex one, w = d/dx + i d/dy, so that every FFT is complex:
!> FFTW vectorises those, and not its real ones. Row ky of w is (i kx - ky) h, and row -ky is the conjugate of
!> (i kx + ky) h after its FFT in x. In y, a narrow strip of x at a time goes to real space and back.
module gb_step_plane_fft
   use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int, c_loc, c_null_ptr, c_ptr
   use gb_blocks, only: round_up
   use gb_fft_planner, only: effort_flag
   use gb_fftw, only: FFTW_BACKWARD, fftw_destroy_plan, fftw_execute_dft, FFTW_FORWARD, fftw_plan_many_dft, &
                      FFTW_PRESERVE_INPUT
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_pool, only: buffer_pool
   use gb_prefetch, only: prefetch
   use gb_step_problem, only: problem_type
   implicit none (type, external)
   private
   public :: plane_fft, new_plane_fft, strip

   !> Points in x that are transformed in y together.
   integer, parameter :: strip = 8

   !> One thread's work space. Copies made by `new_plane_fft` share their plans.
   type :: plane_fft
      integer :: nx = 0, ny = 0, nkx = 0, nky = 0
      !> From one row to the next in `rows`.
      integer :: pitch = 0
      !> (x, the two rows of w, ky), flat.
      complex(dp), pointer, contiguous :: rows(:) => null()
      ! The zeros in `padded_x` and `padded_y` are never overwritten.
      complex(dp), pointer, contiguous, private :: padded_x(:) => null(), spectrum_x(:) => null()
      complex(dp), pointer, contiguous, private :: padded_y(:) => null(), w(:) => null()
      complex(dp), pointer, contiguous, private :: paired(:) => null(), spectrum_y(:) => null()
      type(c_ptr), private :: backward_x = c_null_ptr, forward_x = c_null_ptr
      type(c_ptr), private :: backward_y = c_null_ptr, forward_y = c_null_ptr
   contains
      procedure :: derive, gradient, bracket, truncate, destroy_plans
   end type plane_fft

contains

   !> One for each thread. `rows` is the most ky that are transformed in x at once.
   subroutine new_plane_fft(each, problem, rows, pool)
      type(plane_fft), intent(out) :: each(:)
      type(problem_type), intent(in) :: problem
      integer, intent(in) :: rows
      type(buffer_pool), intent(inout) :: pool
      integer :: thread

      do thread = 1, size(each)
         if (thread > 1) each(thread) = each(1)
         call set_up(each(thread))
      end do
   contains
      ! Not an associate block, through whose name gfortran 16 cannot see that a pointer is contiguous.
      subroutine set_up(self)
         type(plane_fft), intent(inout) :: self

         self%nx = int(problem%grid(1))
         self%ny = int(problem%grid(2))
         self%nkx = int(problem%modes(1))
         self%nky = int(problem%modes(2))
         ! Not a power of two, or a strip's rows would compete for a few cache sets.
         self%pitch = int(round_up(problem%grid(1), int(strip, i8))) + 4
         call pool%take(self%rows, 2*self%pitch*round_up(rows + 1_i8, 2_i8))
         call pool%take(self%padded_x, 2_i8*self%pitch)
         call pool%take(self%spectrum_x, 2_i8*self%pitch)
         call pool%take(self%padded_y, int(strip, i8)*self%ny)
         call pool%take(self%w, int(strip, i8)*self%ny)
         call pool%take(self%paired, int(strip/2, i8)*self%ny)
         call pool%take(self%spectrum_y, int(strip/2, i8)*self%ny)
         if (thread == 1 .and. .not. pool%failed()) call make_plans(self, effort_flag(trim(problem%fftw_effort)))
      end subroutine set_up
   end subroutine new_plane_fft

   subroutine make_plans(self, effort)
      type(plane_fft), intent(inout) :: self
      integer(c_int), intent(in) :: effort
      integer(c_int) :: flags

      flags = ior(effort, FFTW_PRESERVE_INPUT)
      associate (x => [self%nx], y => [self%ny], pitch => self%pitch)
         self%backward_x = fftw_plan_many_dft(1, x, 2, self%padded_x, x, 1, pitch, self%rows, x, 1, pitch, &
                                              FFTW_BACKWARD, flags)
         self%forward_x = fftw_plan_many_dft(1, x, 2, self%rows, x, 1, 2*pitch, self%spectrum_x, x, 1, pitch, &
                                             FFTW_FORWARD, flags)
         self%backward_y = fftw_plan_many_dft(1, y, strip, self%padded_y, y, strip, 1, self%w, y, strip, 1, &
                                              FFTW_BACKWARD, flags)
         self%forward_y = fftw_plan_many_dft(1, y, strip/2, self%paired, y, strip/2, 1, self%spectrum_y, y, &
                                             strip/2, 1, FFTW_FORWARD, flags)
      end associate
      self%rows = 0
      self%padded_x = 0
      self%padded_y = 0
   end subroutine make_plans

   !> Differentiates and transforms in x, into `rows`. The spectrum's row for ky = first_ky + j - 1 follows at(j).
   subroutine derive(self, spectrum, at, first_ky, kx_step, ky_step)
      class(plane_fft), intent(in) :: self
      complex(dp), intent(in), contiguous :: spectrum(:)
      integer(i8), intent(in) :: at(:)
      integer, intent(in) :: first_ky
      real(dp), intent(in) :: kx_step, ky_step
      real(dp) :: ky
      integer :: j, half

      half = self%nkx/2
      associate (padded => self%padded_x, nx => self%nx, pitch => self%pitch)
         do j = 1, size(at)
            ky = (first_ky + j - 1)*ky_step
            call differentiate(half + 1, 0, kx_step, ky, spectrum(at(j) + half + 1:), padded, padded(pitch + 1:))
            call differentiate(half, -half, kx_step, ky, spectrum(at(j) + 1:), padded(nx - half + 1:), &
                               padded(pitch + nx - half + 1:))
            call fftw_execute_dft(self%backward_x, padded, self%rows(2_i8*pitch*(j - 1) + 1:))
         end do
      end associate
   end subroutine derive

   pure subroutine differentiate(n, first_kx, kx_step, ky, h, upper, lower)
      integer, intent(in) :: n, first_kx
      real(dp), intent(in) :: kx_step, ky
      complex(dp), intent(in) :: h(n)
      complex(dp), intent(out) :: upper(n), lower(n)
      real(dp) :: kx
      integer :: i

      ! Rows are short, and wider vectors would leave much of each to a scalar remainder.
      !$omp simd simdlen(4) private(kx)
      do i = 1, n
         kx = (first_kx + i - 1)*kx_step
         upper(i) = cmplx(-kx*h(i)%im - ky*h(i)%re, kx*h(i)%re - ky*h(i)%im, dp)
         lower(i) = cmplx(-kx*h(i)%im + ky*h(i)%re, kx*h(i)%re + ky*h(i)%im, dp)
      end do
   end subroutine differentiate

   !> Finishes the transform of a field, into slopes(x in the strip and y, strip). For each ky, `width` points of w's
   !> first row follow at(ky), and those of its second lie `apart` further on. Gives the largest |d/dx| and |d/dy|.
   subroutine gradient(self, rows, at, apart, width, slopes, steepest)
      class(plane_fft), intent(in) :: self
      complex(dp), intent(in), contiguous :: rows(:)
      integer(i8), intent(in) :: at(:), apart
      integer, intent(in) :: width
      complex(dp), intent(out), contiguous :: slopes(:, :)
      real(dp), intent(inout) :: steepest(2)
      integer :: x

      do x = 0, width - 1, strip
         call gather(min(strip, width - x), self%nky, self%ny, rows(x + 1:), at, apart, self%padded_y)
         call fftw_execute_dft(self%backward_y, self%padded_y, slopes(:, x/strip + 1))
         call raise_to_largest(strip*self%ny, slopes(:, x/strip + 1), steepest)
      end do
   end subroutine gradient

   pure subroutine raise_to_largest(n, slopes, steepest)
      integer, intent(in) :: n
      complex(dp), intent(in) :: slopes(n)
      real(dp), intent(inout) :: steepest(2)
      real(dp) :: in_x, in_y
      integer :: i

      in_x = steepest(1)
      in_y = steepest(2)
      !$omp simd reduction(max:in_x, in_y)
      do i = 1, n
         in_x = max(in_x, abs(slopes(i)%re))
         in_y = max(in_y, abs(slopes(i)%im))
      end do
      steepest = [in_x, in_y]
   end subroutine raise_to_largest

   !> Finishes the transform of h, multiplies, and transforms back in y. `rows` is as for `gradient`, and the result
   !> replaces each first row. `slopes` has the fields as its last index. The FFTs leave memory idle, so meanwhile
   !> the planes that the caller needs next are fetched.
   subroutine bracket(self, rows, at, apart, width, slopes, coupling, next_read, next_written)
      class(plane_fft), intent(in) :: self
      complex(dp), intent(inout), contiguous :: rows(:)
      integer(i8), intent(in) :: at(:), apart
      integer, intent(in) :: width
      complex(dp), intent(in), contiguous :: slopes(:, :, :)
      real(dp), intent(in) :: coupling
      complex(dp), intent(in), contiguous, optional :: next_read(:), next_written(:)
      real(dp), pointer, contiguous :: real_space(:)
      integer :: x, n

      n = strip*self%ny
      ! Neighbours in x share a complex FFT.
      call c_f_pointer(c_loc(self%paired), real_space, [n])
      do x = 0, width - 1, strip
         call gather(min(strip, width - x), self%nky, self%ny, rows(x + 1:), at, apart, self%padded_y)
         if (present(next_read)) call fetch_share(next_read)
         call fftw_execute_dft(self%backward_y, self%padded_y, self%w)
         if (size(slopes, 3) == 1) then
            call cross(n, slopes(:, x/strip + 1, 1), self%w, real_space)
         else
            call cross_two(n, slopes(:, x/strip + 1, 1), slopes(:, x/strip + 1, 2), coupling, self%w, real_space)
         end if
         if (present(next_written)) call fetch_share(next_written)
         call fftw_execute_dft(self%forward_y, self%paired, self%spectrum_y)
         call separate(min(strip, width - x), self%nky, self%ny, self%spectrum_y, at, rows(x + 1:))
      end do

   contains

      subroutine fetch_share(plane)
         complex(dp), intent(in), contiguous, target :: plane(:)
         integer(i8) :: first, last

         first = size(plane, kind=i8)*x/width
         last = size(plane, kind=i8)*min(width, x + strip)/width
         if (first < last) call prefetch(c_loc(plane), first*complex_bytes, (last - first)*complex_bytes)
      end subroutine fetch_share
   end subroutine bracket

   pure subroutine gather(n, nky, ny, rows, at, apart, padded)
      integer, intent(in) :: n, nky, ny
      complex(dp), intent(in), contiguous :: rows(:)
      integer(i8), intent(in) :: at(0:nky - 1), apart
      complex(dp), intent(inout) :: padded(strip, 0:ny - 1)
      integer :: ky

      if (n < strip) padded(n + 1:, :) = 0
      padded(:n, 0) = real(rows(at(0) + 1:at(0) + n), dp)
      do ky = 1, nky - 1
         ! With a constant length, the usual case becomes a few vector moves.
         if (n == strip) then
            call mirror(strip, rows(at(ky) + 1:), rows(at(ky) + apart + 1:), padded(:, ky), padded(:, ny - ky))
         else
            call mirror(n, rows(at(ky) + 1:), rows(at(ky) + apart + 1:), padded(:, ky), padded(:, ny - ky))
         end if
      end do
   end subroutine gather

   pure subroutine mirror(n, upper, lower, positive, negative)
      integer, value :: n
      complex(dp), intent(in) :: upper(n), lower(n)
      complex(dp), intent(out) :: positive(n), negative(n)

      positive = upper
      negative = conjg(lower)
   end subroutine mirror

   pure subroutine cross(n, chi, h, bracket)
      integer, intent(in) :: n
      complex(dp), intent(in) :: chi(n), h(n)
      real(dp), intent(out) :: bracket(n)

      bracket = real(chi, dp)*aimag(h) - aimag(chi)*real(h, dp)
   end subroutine cross

   pure subroutine cross_two(n, first, second, coupling, h, bracket)
      integer, intent(in) :: n
      complex(dp), intent(in) :: first(n), second(n), h(n)
      real(dp), intent(in) :: coupling
      real(dp), intent(out) :: bracket(n)

      bracket = (real(first, dp) + coupling*real(second, dp))*aimag(h) &
                - (aimag(first) + coupling*aimag(second))*real(h, dp)
   end subroutine cross_two

   !> Twice the spectra of the two real columns in each complex one.
   pure subroutine separate(n, nky, ny, spectrum, at, rows)
      integer, intent(in) :: n, nky, ny
      complex(dp), intent(in) :: spectrum(strip/2, 0:ny - 1)
      integer(i8), intent(in) :: at(0:nky - 1)
      complex(dp), intent(inout), contiguous :: rows(:)
      complex(dp) :: whole(strip)
      integer :: ky

      do ky = 0, nky - 1
         if (n == strip) then
            call unpair(spectrum(:, ky), spectrum(:, merge(0, ny - ky, ky == 0)), rows(at(ky) + 1:at(ky) + strip))
         else
            call unpair(spectrum(:, ky), spectrum(:, merge(0, ny - ky, ky == 0)), whole)
            rows(at(ky) + 1:at(ky) + n) = whole(:n)
         end if
      end do
   end subroutine separate

   pure subroutine unpair(positive, negative, columns)
      complex(dp), intent(in) :: positive(strip/2), negative(strip/2)
      complex(dp), intent(out) :: columns(2, strip/2)
      integer :: i

      !$omp simd simdlen(4)
      do i = 1, strip/2
         columns(1, i) = cmplx(positive(i)%re + negative(i)%re, positive(i)%im - negative(i)%im, dp)
         columns(2, i) = cmplx(positive(i)%im + negative(i)%im, negative(i)%re - positive(i)%re, dp)
      end do
   end subroutine unpair

   !> Transforms the first rows of `rows` back in x, and puts minus the bracket's kept modes after each at(j),
   !> or adds it there.
   subroutine truncate(self, spectrum, at, adds)
      class(plane_fft), intent(in) :: self
      complex(dp), intent(inout), contiguous :: spectrum(:)
      integer(i8), intent(in) :: at(:)
      logical, intent(in) :: adds
      real(dp) :: factor
      integer :: j, half, row

      half = self%nkx/2
      factor = -0.5_dp/self%nx/self%ny
      do j = 1, size(at)
         row = mod(j - 1, 2)*self%pitch
         if (row == 0) call fftw_execute_dft(self%forward_x, self%rows(2_i8*self%pitch*(j - 1) + 1:), self%spectrum_x)
         call store(half, factor, self%spectrum_x(row + self%nx - half + 1:), adds, spectrum(at(j) + 1:))
         call store(half + 1, factor, self%spectrum_x(row + 1:), adds, spectrum(at(j) + half + 1:))
      end do
   end subroutine truncate

   pure subroutine store(n, factor, from, adds, to)
      integer, intent(in) :: n
      real(dp), intent(in) :: factor
      complex(dp), intent(in) :: from(n)
      logical, intent(in) :: adds
      complex(dp), intent(inout) :: to(n)

      if (adds) then
         to = to + cmplx(factor*real(from, dp), factor*aimag(from), dp)
      else
         to = cmplx(factor*real(from, dp), factor*aimag(from), dp)
      end if
   end subroutine store

   !> For one of the copies.
   subroutine destroy_plans(self)
      class(plane_fft), intent(inout) :: self

      if (.not. c_associated(self%backward_x)) return
      call fftw_destroy_plan(self%backward_x)
      call fftw_destroy_plan(self%forward_x)
      call fftw_destroy_plan(self%backward_y)
      call fftw_destroy_plan(self%forward_y)
      self%backward_x = c_null_ptr
   end subroutine destroy_plans
end module gb_step_plane_fft
