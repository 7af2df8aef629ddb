!> The FFT kernels that every spectrum shares. Each transforms one line through the calling thread's scratch,
!> which stays in the first-level cache. They are unnormalised.
module gb_nemorb_lines
   use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int, c_loc, c_null_ptr, c_ptr
   use gb_array, only: distributed_array, new_buffer
   use gb_blocks, only: round_up
   use gb_copy, only: free_threads
   use gb_errors, only: error_type
   use gb_fftw, only: FFTW_BACKWARD, fftw_destroy_plan, fftw_execute_dft, fftw_execute_dft_c2r, fftw_execute_dft_r2c, &
                      FFTW_FORWARD, fftw_plan_dft_1d, fftw_plan_dft_c2r_1d, fftw_plan_dft_r2c_1d, FFTW_UNALIGNED
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_nemorb_response, only: mode_response
!$ use omp_lib, only: omp_get_thread_num
   implicit none (type, external)
   private
   public :: line_transforms, new_line_transforms, scratch_bytes

   integer, parameter :: real_forward = 1, real_backward = 2, complex_forward = 3, complex_backward = 4, &
                         toroidal_forward = 5, toroidal_backward = 6

   type :: line_transforms
      private
      integer(i8) :: nchi = 0, nphi = 0, scratch_length = 0
      type(c_ptr) :: plans(6) = c_null_ptr
      type(distributed_array) :: scratches
   contains
      procedure :: to_modes, from_modes, there_and_back, to_full_spectrum, from_full_spectrum
      procedure :: filter_toroidal, transform_toroidal
      procedure :: free => free_transforms
      procedure, private :: scratch
   end type line_transforms

contains

   pure integer(i8) function scratch_bytes(nchi, nphi, threads)
      integer(i8), intent(in) :: nchi, nphi
      integer, intent(in) :: threads

      scratch_bytes = max(2, threads)*scratch_length(nchi, nphi)*complex_bytes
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
      complex(dp), pointer, contiguous :: one(:), other(:)
      real(dp), pointer, contiguous :: reals(:)
      integer(c_int) :: real_effort

      self%nchi = nchi
      self%nphi = nphi
      self%scratch_length = scratch_length(nchi, nphi)
      call new_buffer(self%scratches, scratch_bytes(nchi, nphi, free_threads())/complex_bytes, error)
      if (allocated(error)) return
      one => self%scratches%values(:self%scratch_length)
      other => self%scratches%values(self%scratch_length + 1:)
      call c_f_pointer(c_loc(other), reals, [nchi])

      ! Every other line of an odd length starts between two vector registers' worth of reals.
      real_effort = merge(ior(effort, FFTW_UNALIGNED), effort, mod(nchi, 2_i8) == 1)
      self%plans(real_forward) = fftw_plan_dft_r2c_1d(int(nchi, c_int), reals, one, real_effort)
      self%plans(real_backward) = fftw_plan_dft_c2r_1d(int(nchi, c_int), one, reals, real_effort)
      self%plans(complex_forward) = fftw_plan_dft_1d(int(nchi, c_int), one, other, FFTW_FORWARD, effort)
      self%plans(complex_backward) = fftw_plan_dft_1d(int(nchi, c_int), other, one, FFTW_BACKWARD, effort)
      self%plans(toroidal_forward) = fftw_plan_dft_1d(int(nphi, c_int), other, one, FFTW_FORWARD, effort)
      self%plans(toroidal_backward) = fftw_plan_dft_1d(int(nphi, c_int), one, other, FFTW_BACKWARD, effort)
   end subroutine new_line_transforms

   function scratch(self) result(line)
      class(line_transforms), intent(in) :: self
      complex(dp), pointer, contiguous :: line(:)
      integer(i8) :: first

      first = 0
!$    first = omp_get_thread_num()*self%scratch_length
      line => self%scratches%values(first + 1:first + self%scratch_length)
   end function scratch

   !> The lowest poloidal modes of a real line. With `nyquist`, that mode is packed into the zero mode's imaginary part.
   !> FFTW's interface asks to write to the line, but an out-of-place r2c plan keeps it.
   subroutine to_modes(self, line, modes, nyquist)
      class(line_transforms), intent(in) :: self
      real(dp), intent(inout), contiguous :: line(:)
      complex(dp), intent(out), contiguous :: modes(:)
      logical, intent(in) :: nyquist
      complex(dp), pointer, contiguous :: spectrum(:)

      spectrum => self%scratch()
      call fftw_execute_dft_r2c(self%plans(real_forward), line, spectrum)
      call copy(spectrum(:size(modes)), modes)
      if (nyquist) modes(1)%im = spectrum(self%nchi/2 + 1)%re
   end subroutine to_modes

   !> The modes that are not given are zero.
   subroutine from_modes(self, modes, line, nyquist)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(in), contiguous :: modes(:)
      real(dp), intent(out), contiguous :: line(:)
      logical, intent(in) :: nyquist
      complex(dp), pointer, contiguous :: spectrum(:)

      spectrum => self%scratch()
      call copy(modes, spectrum(:size(modes)))
      spectrum(size(modes) + 1:self%nchi/2 + 1) = 0
      if (nyquist) spectrum(self%nchi/2 + 1) = modes(1)%im
      spectrum(1) = modes(1)%re
      call fftw_execute_dft_c2r(self%plans(real_backward), spectrum, line)
   end subroutine from_modes

   !> The two real transforms and nothing else: the least that any filter must do with a line.
   subroutine there_and_back(self, line, result)
      class(line_transforms), intent(in) :: self
      real(dp), intent(inout), contiguous :: line(:)
      real(dp), intent(out), contiguous :: result(:)
      complex(dp), pointer, contiguous :: spectrum(:)

      spectrum => self%scratch()
      call fftw_execute_dft_r2c(self%plans(real_forward), line, spectrum)
      call fftw_execute_dft_c2r(self%plans(real_backward), spectrum, result)
   end subroutine there_and_back

   subroutine to_full_spectrum(self, line, modes)
      class(line_transforms), intent(in) :: self
      real(dp), intent(in), contiguous :: line(:)
      complex(dp), intent(out), contiguous :: modes(:)
      complex(dp), pointer, contiguous :: values(:)

      values => self%scratch()
      values(:self%nchi) = line
      call fftw_execute_dft(self%plans(complex_forward), values, modes)
   end subroutine to_full_spectrum

   subroutine from_full_spectrum(self, modes, line)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(inout), contiguous :: modes(:)
      real(dp), intent(out), contiguous :: line(:)
      complex(dp), pointer, contiguous :: values(:)

      values => self%scratch()
      call fftw_execute_dft(self%plans(complex_backward), modes, values)
      line = real(values(:self%nchi), dp)
   end subroutine from_full_spectrum

   !> In place.
   subroutine transform_toroidal(self, line, forward)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(inout), contiguous :: line(:)
      logical, intent(in) :: forward
      complex(dp), pointer, contiguous :: values(:)

      values => self%scratch()
      call fftw_execute_dft(self%plans(merge(toroidal_forward, toroidal_backward, forward)), line, values)
      call copy(values(:self%nphi), line)
   end subroutine transform_toroidal

   !> Transform, filter, normalise and transform back, in one visit.
   subroutine filter_toroidal(self, line, response, surface, m)
      class(line_transforms), intent(in) :: self
      complex(dp), intent(inout), contiguous :: line(:)
      class(mode_response), intent(in) :: response
      integer(i8), intent(in) :: surface, m
      complex(dp), pointer, contiguous :: spectrum(:)

      spectrum => self%scratch()
      call fftw_execute_dft(self%plans(toroidal_forward), line, spectrum)
      call response%apply(spectrum(:self%nphi), surface, m, 1/real(self%nchi*self%nphi, dp))
      call fftw_execute_dft(self%plans(toroidal_backward), spectrum, line)
   end subroutine filter_toroidal

   !> As dummy arguments the two cannot overlap, which spares the compiler a temporary.
   pure subroutine copy(from, to)
      complex(dp), intent(in), contiguous :: from(:)
      complex(dp), intent(out), contiguous :: to(:)

      to = from
   end subroutine copy

   subroutine free_transforms(self)
      class(line_transforms), intent(inout) :: self
      integer :: i

      do i = 1, size(self%plans)
         if (c_associated(self%plans(i))) call fftw_destroy_plan(self%plans(i))
      end do
      self%plans = c_null_ptr
      call self%scratches%free()
   end subroutine free_transforms
end module gb_nemorb_lines
