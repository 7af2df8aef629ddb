!> The FFT kernels that every spectrum shares. They are unnormalised. Each takes a line through the calling thread's
!> scratch: FFTW strides over its data, which costs more on a line that is not in cache than copying it does.
module gb_filter_lines
   use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int, c_loc, c_null_ptr, c_ptr
   use gb_array, only: distributed_array, new_buffer
   use gb_blocks, only: round_up
   use gb_errors, only: error_type
   use gb_fftw, only: FFTW_BACKWARD, fftw_destroy_plan, fftw_execute_dft, fftw_execute_dft_c2r, fftw_execute_dft_r2c, &
                      FFTW_FORWARD, fftw_plan_dft_1d, fftw_plan_dft_c2r_1d, fftw_plan_dft_r2c_1d
   use gb_filter_low_modes, only: fold, low_mode_weights, unfold
   use gb_filter_response, only: mode_response
   use gb_kinds, only: complex_bytes, dp, i8, real_bytes
   use gb_machine, only: free_threads
   use gb_prefetch, only: prefetch
!$ use omp_lib, only: omp_get_thread_num
   implicit none (type, external)
   private
   public :: line_transforms, new_line_transforms, scratch_bytes

   integer, parameter :: real_forward = 1, real_backward = 2, complex_forward = 3, complex_backward = 4, &
                         toroidal_forward = 5, toroidal_backward = 6, half_forward = 7, half_backward = 8

   !> One thread's. `reals` shares the memory of `values`.
   type :: scratch
      real(dp), pointer, contiguous :: reals(:) => null()
      complex(dp), pointer, contiguous :: values(:) => null(), spectrum(:) => null()
   end type scratch

   type :: line_transforms
      private
      integer(c_int) :: nchi = 0, nphi = 0
      type(c_ptr) :: plans(8) = c_null_ptr
      complex(dp), allocatable :: low_weights(:)
      type(distributed_array) :: memory
      type(scratch), allocatable :: scratches(:)
   contains
      procedure :: to_modes, from_modes, there_and_back, to_full_spectrum, from_full_spectrum
      procedure :: filter_toroidal, transform_toroidal
      procedure :: free => free_transforms
   end type line_transforms

   !> As dummy arguments the two cannot overlap, which spares the compiler a temporary.
   interface copy
      module procedure copy_reals, copy_complexes
   end interface copy

   !> A caller's next line follows this one in memory, and arrives during this one's FFT.
   interface fetch_next
      module procedure fetch_reals, fetch_complexes
   end interface fetch_next

contains

   pure integer(i8) function scratch_bytes(nchi, nphi, threads)
      integer(i8), intent(in) :: nchi, nphi
      integer, intent(in) :: threads

      scratch_bytes = 2*threads*scratch_length(nchi, nphi)*complex_bytes
   end function scratch_bytes

   pure integer(i8) function scratch_length(nchi, nphi)
      integer(i8), intent(in) :: nchi, nphi

      scratch_length = round_up(max(nchi, nphi), 8_i8) + 8
   end function scratch_length

   !> Not collective. `effort` is an FFTW planner flag.
   subroutine new_line_transforms(self, nchi, nphi, effort, error)
      type(line_transforms), intent(out) :: self
      integer(i8), intent(in) :: nchi, nphi
      integer(c_int), intent(in) :: effort
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: length
      integer :: t

      self%nchi = int(nchi)
      self%nphi = int(nphi)
      self%low_weights = low_mode_weights(self%nchi)
      call new_buffer(self%memory, scratch_bytes(nchi, nphi, free_threads())/complex_bytes, error)
      if (allocated(error)) return
      length = scratch_length(nchi, nphi)
      allocate (self%scratches(0:free_threads() - 1))
      do t = 0, ubound(self%scratches, 1)
         associate (own => self%scratches(t))
            own%values => self%memory%values(2*t*length + 1:(2*t + 1)*length)
            own%spectrum => self%memory%values((2*t + 1)*length + 1:(2*t + 2)*length)
            call c_f_pointer(c_loc(own%values), own%reals, [nchi])
         end associate
      end do

      associate (own => self%scratches(0), plans => self%plans)
         plans(real_forward) = fftw_plan_dft_r2c_1d(self%nchi, own%reals, own%spectrum, effort)
         plans(real_backward) = fftw_plan_dft_c2r_1d(self%nchi, own%spectrum, own%reals, effort)
         plans(complex_forward) = fftw_plan_dft_1d(self%nchi, own%values, own%spectrum, FFTW_FORWARD, effort)
         plans(complex_backward) = fftw_plan_dft_1d(self%nchi, own%spectrum, own%values, FFTW_BACKWARD, effort)
         plans(toroidal_forward) = fftw_plan_dft_1d(self%nphi, own%values, own%spectrum, FFTW_FORWARD, effort)
         plans(toroidal_backward) = fftw_plan_dft_1d(self%nphi, own%spectrum, own%values, FFTW_BACKWARD, effort)
         if (size(self%low_weights) == 0) return
         plans(half_forward) = fftw_plan_dft_1d(self%nchi/2, own%values, own%spectrum, FFTW_FORWARD, effort)
         plans(half_backward) = fftw_plan_dft_1d(self%nchi/2, own%spectrum, own%values, FFTW_BACKWARD, effort)
      end associate
   end subroutine new_line_transforms

   integer function thread()
      thread = 0
!$    thread = omp_get_thread_num()
   end function thread

   !> The lowest poloidal modes of a real line. With `nyquist`, that mode is packed into the zero mode's imaginary part.
   subroutine to_modes(self, line, modes, nyquist)
      class(line_transforms), intent(in) :: self
      real(dp), intent(in), contiguous :: line(:)
      complex(dp), intent(out), contiguous :: modes(:)
      logical, intent(in) :: nyquist
      type(scratch) :: own

      own = self%scratches(thread())
      call copy(line, own%reals)
      call fetch_next(line)
      if (are_low(self, modes, nyquist)) then
         call fftw_execute_dft(self%plans(half_forward), own%values, own%spectrum)
         call unfold(self%nchi/2, size(modes), self%low_weights, own%spectrum, own%values, modes)
      else
         call fftw_execute_dft_r2c(self%plans(real_forward), own%reals, own%spectrum)
         call copy(own%spectrum(:size(modes)), modes)
         if (nyquist) modes(1)%im = own%spectrum(self%nchi/2 + 1)%re
      end if
   end subroutine to_modes

   !> The modes that are not given are zero.
   subroutine from_modes(self, modes, line, nyquist)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(in), contiguous :: modes(:)
      real(dp), intent(out), contiguous :: line(:)
      logical, intent(in) :: nyquist
      type(scratch) :: own

      own = self%scratches(thread())
      if (are_low(self, modes, nyquist)) then
         call fold(self%nchi/2, size(modes), self%low_weights, modes, own%values, own%spectrum)
         call fetch_next(modes)
         call fftw_execute_dft(self%plans(half_backward), own%spectrum, own%values)
      else
         call copy(modes, own%spectrum(:size(modes)))
         call fetch_next(modes)
         own%spectrum(size(modes) + 1:self%nchi/2 + 1) = 0
         if (nyquist) own%spectrum(self%nchi/2 + 1) = modes(1)%im
         own%spectrum(1) = modes(1)%re
         call fftw_execute_dft_c2r(self%plans(real_backward), own%spectrum, own%reals)
      end if
      call copy(own%reals, line)
   end subroutine from_modes

   pure logical function are_low(self, modes, nyquist)
      type(line_transforms), intent(in) :: self
      complex(dp), intent(in) :: modes(:)
      logical, intent(in) :: nyquist

      are_low = size(modes) <= size(self%low_weights) .and. .not. nyquist
   end function are_low

   !> FFTW's two real transforms and nothing else: the limit for a filter.
   subroutine there_and_back(self, line, result)
      class(line_transforms), intent(in) :: self
      real(dp), intent(in), contiguous :: line(:)
      real(dp), intent(out), contiguous :: result(:)
      type(scratch) :: own

      own = self%scratches(thread())
      call copy(line, own%reals)
      call fetch_next(line)
      call fftw_execute_dft_r2c(self%plans(real_forward), own%reals, own%spectrum)
      call fftw_execute_dft_c2r(self%plans(real_backward), own%spectrum, own%reals)
      call copy(own%reals, result)
   end subroutine there_and_back

   subroutine to_full_spectrum(self, line, modes)
      class(line_transforms), intent(in) :: self
      real(dp), intent(in), contiguous :: line(:)
      complex(dp), intent(out), contiguous :: modes(:)
      type(scratch) :: own

      own = self%scratches(thread())
      own%values(:self%nchi) = line
      call fetch_next(line)
      call fftw_execute_dft(self%plans(complex_forward), own%values, own%spectrum)
      call copy(own%spectrum(:self%nchi), modes)
   end subroutine to_full_spectrum

   subroutine from_full_spectrum(self, modes, line)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(in), contiguous :: modes(:)
      real(dp), intent(out), contiguous :: line(:)
      type(scratch) :: own

      own = self%scratches(thread())
      call copy(modes, own%spectrum(:self%nchi))
      call fetch_next(modes)
      call fftw_execute_dft(self%plans(complex_backward), own%spectrum, own%values)
      line = real(own%values(:self%nchi), dp)
   end subroutine from_full_spectrum

   !> In place.
   subroutine transform_toroidal(self, line, forward)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(inout), contiguous :: line(:)
      logical, intent(in) :: forward
      type(scratch) :: own

      own = self%scratches(thread())
      call copy(line, own%values(:self%nphi))
      call fetch_next(line)
      call fftw_execute_dft(self%plans(merge(toroidal_forward, toroidal_backward, forward)), own%values, own%spectrum)
      call copy(own%spectrum(:self%nphi), line)
   end subroutine transform_toroidal

   !> Transform, filter, normalise and transform back, in one visit. The line is aligned, and already in cache.
   subroutine filter_toroidal(self, line, response, surface, m)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(inout), contiguous :: line(:)
      class(mode_response), intent(in) :: response
      integer(i8), intent(in) :: surface, m
      type(scratch) :: own

      own = self%scratches(thread())
      call fftw_execute_dft(self%plans(toroidal_forward), line, own%spectrum)
      call response%apply(own%spectrum(:self%nphi), surface, m, 1/(real(self%nchi, dp)*self%nphi))
      call fftw_execute_dft(self%plans(toroidal_backward), own%spectrum, line)
   end subroutine filter_toroidal

   pure subroutine copy_reals(from, to)
      real(dp), intent(in), contiguous :: from(:)
      real(dp), intent(out), contiguous :: to(:)

      to = from
   end subroutine copy_reals

   pure subroutine copy_complexes(from, to)
      complex(dp), intent(in), contiguous :: from(:)
      complex(dp), intent(out), contiguous :: to(:)

      to = from
   end subroutine copy_complexes

   subroutine fetch_reals(line)
      real(dp), intent(in), contiguous, target :: line(:)

      call prefetch(c_loc(line), size(line, kind=i8)*real_bytes, size(line, kind=i8)*real_bytes)
   end subroutine fetch_reals

   subroutine fetch_complexes(line)
      complex(dp), intent(in), contiguous, target :: line(:)

      call prefetch(c_loc(line), size(line, kind=i8)*complex_bytes, size(line, kind=i8)*complex_bytes)
   end subroutine fetch_complexes

   subroutine free_transforms(self)
      class(line_transforms), intent(inout) :: self
      integer :: i

      do i = 1, size(self%plans)
         if (c_associated(self%plans(i))) call fftw_destroy_plan(self%plans(i))
      end do
      self%plans = c_null_ptr
      call self%memory%free()
   end subroutine free_transforms
end module gb_filter_lines
