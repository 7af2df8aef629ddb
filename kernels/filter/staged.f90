!> The paper's filters, which take the whole array through each stage in turn.
!>   c2c      all poloidal modes, as the original code has them;
!>   r2c      the Hermitian half, with the Nyquist mode packed into the zero mode;
!>   partial  as r2c, low-passed before the transpose, so that ranks with only zeros for each other do not meet.
module gb_filter_staged
   use gb_errors, only: error_type
   use gb_exchange_plan, only: largest_arrays, plan_exchange
   use gb_filter, only: fourier_filter
   use gb_kinds, only: dp, i8
   use gb_layout, only: new_reverse_layout, reverse_layout
   use gb_layouts_low_pass, only: low_pass_layout
   use gb_layouts_matrix, only: matrix_layout
   use gb_phases, only: phase_timer
   use gb_plan, only: launch_shape, plan_type
   use gb_transposer, only: new_transposer, transposer
   implicit none (type, external)
   private
   public :: staged_filter

   type, extends(fourier_filter) :: staged_filter
      character(7) :: spectrum = "c2c"
      type(transposer) :: transpose
      !> The transposer's arrays, as (m, own phi, surface) and (phi, own m, surface).
      complex(dp), pointer, contiguous :: modes(:, :, :) => null(), rings(:, :, :) => null()
   contains
      procedure :: describe, most_rows, set_up, apply
      procedure :: free => free_filter
      procedure, private :: choose_layout, packs_nyquist, poloidal_fft, inverse_poloidal_fft, toroidal_fft, keep_modes
   end type staged_filter

contains

   subroutine apply(self, field, filtered, phases)
      class(staged_filter), intent(inout), asynchronous :: self
      real(dp), intent(inout), contiguous :: field(:, :, 0:), filtered(:, :, 0:)
      type(phase_timer), intent(inout) :: phases

      call phases%enter("poloidal fft")
      if (self%computes) call self%poloidal_fft(field)
      call phases%enter("transpose")
      if (self%communicates) call self%transpose%forward()
      call phases%enter("toroidal fft")
      if (self%computes) call self%toroidal_fft(forward=.true.)
      call phases%enter("filter")
      if (self%computes) call self%keep_modes()
      call phases%enter("toroidal fft")
      if (self%computes) call self%toroidal_fft(forward=.false.)
      call phases%enter("transpose")
      if (self%communicates) call self%transpose%backward()
      call phases%enter("poloidal fft")
      if (self%computes) call self%inverse_poloidal_fft(filtered)
      call phases%leave()
   end subroutine apply

   subroutine choose_layout(self, layout)
      class(staged_filter), intent(in) :: self
      class(matrix_layout), allocatable, intent(out) :: layout

      associate (ns => self%response%ns, nchi => self%response%nchi, nphi => self%response%nphi)
         select case (self%spectrum)
         case ("c2c")
            allocate (layout, source=matrix_layout(self%ranks, nchi, nphi, ns))
         case ("r2c")
            allocate (layout, source=matrix_layout(self%ranks, (nchi + 1)/2, nphi, ns))
         case default
            allocate (layout, source=low_pass_layout(self%ranks, (nchi + 1)/2, nphi, ns, self%response%m_max + 1))
         end select
      end associate
   end subroutine choose_layout

   !> An odd length has no Nyquist mode, and `partial` has dropped it by then.
   pure logical function packs_nyquist(self)
      class(staged_filter), intent(in) :: self

      packs_nyquist = self%spectrum == "r2c" .and. mod(self%response%nchi, 2_i8) == 0
   end function packs_nyquist

   subroutine describe(self, plan, exchange, launch, axis)
      class(staged_filter), intent(in) :: self
      type(plan_type), intent(inout) :: plan
      character(*), intent(in) :: exchange
      type(launch_shape), intent(in) :: launch
      integer, intent(in) :: axis
      class(matrix_layout), allocatable :: layout
      type(reverse_layout) :: reverse

      call self%choose_layout(layout)
      call new_reverse_layout(reverse, layout)
      plan%memory_bytes = plan%memory_bytes + largest_arrays(layout)
      call plan_exchange(plan, "transpose", exchange, layout, launch, axis, calls=1)
      call plan_exchange(plan, "transpose", exchange, reverse, launch, axis, calls=1)
   end subroutine describe

   integer(i8) function most_rows(self)
      class(staged_filter), intent(in) :: self
      class(matrix_layout), allocatable :: layout

      call self%choose_layout(layout)
      most_rows = layout%rows
   end function most_rows

   subroutine set_up(self, exchange, error)
      class(staged_filter), intent(inout) :: self
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      class(matrix_layout), allocatable :: layout

      call self%choose_layout(layout)
      call new_transposer(self%transpose, exchange, layout, self%group, .true., error)
      if (allocated(error)) return
      associate (rank => self%group%rank)
         self%modes(1:layout%rows, 1:layout%own_columns(rank), 0:layout%planes - 1) => self%transpose%input%values
         self%rings(0:layout%columns - 1, layout%first_row(rank):layout%first_row(rank + 1) - 1, 0:layout%planes - 1) &
            => self%transpose%output%values
      end associate
   end subroutine set_up

   subroutine poloidal_fft(self, field)
      class(staged_filter), intent(inout) :: self
      real(dp), intent(in), contiguous :: field(:, :, 0:)
      integer(i8) :: k, s

      !$omp parallel do collapse(2)
      do s = 0, self%response%ns - 1
         do k = 1, size(field, 2, i8)
            select case (self%spectrum)
            case ("c2c")
               call self%lines%to_full_spectrum(field(:, k, s), self%modes(:, k, s))
            case ("r2c")
               call self%lines%to_modes(field(:, k, s), self%modes(:, k, s), self%packs_nyquist())
            case default
               call self%lines%to_modes(field(:, k, s), self%modes(:self%response%m_max + 1, k, s), nyquist=.false.)
               self%modes(self%response%m_max + 2:, k, s) = 0
            end select
         end do
      end do
   end subroutine poloidal_fft

   subroutine inverse_poloidal_fft(self, filtered)
      class(staged_filter), intent(inout) :: self
      real(dp), intent(inout), contiguous :: filtered(:, :, 0:)
      integer(i8) :: k, s

      !$omp parallel do collapse(2)
      do s = 0, self%response%ns - 1
         do k = 1, size(filtered, 2, i8)
            select case (self%spectrum)
            case ("c2c")
               call self%lines%from_full_spectrum(self%modes(:, k, s), filtered(:, k, s))
            case ("r2c")
               call self%lines%from_modes(self%modes(:, k, s), filtered(:, k, s), self%packs_nyquist())
            case default
               call self%lines%from_modes(self%modes(:self%response%m_max + 1, k, s), filtered(:, k, s), &
                                          nyquist=.false.)
            end select
         end do
      end do
   end subroutine inverse_poloidal_fft

   subroutine toroidal_fft(self, forward)
      class(staged_filter), intent(inout) :: self
      logical, intent(in) :: forward
      integer(i8) :: row, s

      !$omp parallel do collapse(2)
      do s = 0, self%response%ns - 1
         do row = lbound(self%rings, 2, i8), ubound(self%rings, 2, i8)
            call self%lines%transform_toroidal(self%rings(:, row, s), forward)
         end do
      end do
   end subroutine toroidal_fft

   subroutine keep_modes(self)
      class(staged_filter), intent(inout) :: self
      integer(i8) :: row, s, nchi

      nchi = self%response%nchi
      !$omp parallel do collapse(2)
      do s = 0, self%response%ns - 1
         do row = lbound(self%rings, 2, i8), ubound(self%rings, 2, i8)
            if (row == 0 .and. self%packs_nyquist()) call drop_nyquist(self%rings(:, row, s))
            call self%response%apply(self%rings(:, row, s), s, merge(row - nchi, row, row > nchi/2), &
                                     1/real(nchi*self%response%nphi, dp))
         end do
      end do
   end subroutine keep_modes

   !> The toroidal transform has mixed the zero and Nyquist modes. Both were real, so the first is the Hermitian part.
   pure subroutine drop_nyquist(line)
      complex(dp), intent(inout), contiguous :: line(0:)
      integer(i8) :: n, opposite

      do n = 0, size(line, kind=i8)/2
         opposite = modulo(-n, size(line, kind=i8))
         line(n) = (line(n) + conjg(line(opposite)))/2
         line(opposite) = conjg(line(n))
      end do
   end subroutine drop_nyquist

   subroutine free_filter(self)
      class(staged_filter), intent(inout) :: self

      call self%transpose%free()
      call self%lines%free()
   end subroutine free_filter
end module gb_filter_staged
