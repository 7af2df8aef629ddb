!> A step through the four stages of Table 2 of Candy and Fahey, "GYRO performance on a variety of MPP systems".
module gb_gyro_benchmark
   use, intrinsic :: iso_c_binding, only: c_f_pointer
   use gb_audit, only: audit_type, step_salt
   use gb_benchmark, only: add_auto, add_variant, benchmark, variant_entry
   use gb_errors, only: decline, error_type
   use gb_fft_planner, only: load_wisdom, save_wisdom
   use gb_gyro_bracket, only: bracket_type
   use gb_gyro_brackets_direct, only: new_direct_bracket
   use gb_gyro_brackets_fft, only: new_fft_bracket
   use gb_gyro_collisions, only: diffuse_energies, scatter_pitch_angles
   use gb_gyro_domain, only: to_energy, to_linear, to_pitch
   use gb_gyro_linear, only: linear_stage, new_linear_stage
   use gb_gyro_model, only: time_step
   use gb_gyro_plan, only: plan_step
   use gb_gyro_reference, only: compare_with_reference
   use gb_gyro_scheme, only: averaged, bracketed, by_energy, by_pitch, collided, f_slices, g_slices, initial, &
                             scheme_type
   use gb_gyro_schemes_fused, only: fused_scheme
   use gb_gyro_schemes_overlapped, only: overlapped_scheme
   use gb_gyro_schemes_paper, only: paper_scheme
   use gb_gyro_settings, only: gyro_settings, read_settings
   use gb_gyro_stage_times, only: stage_times
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_plan, only: plan_type
   use gb_poison, only: poison
   use gb_reduction, only: sum_over
   use gb_text, only: append
   implicit none (type, external)
   private
   public :: gyro_benchmark, new_scheme

   !> Relative to the answer's largest value.
   real(dp), parameter :: tolerance = 1e-11_dp

   type, extends(benchmark) :: gyro_benchmark
      type(gyro_settings) :: settings
      class(scheme_type), allocatable :: scheme
      class(bracket_type), allocatable :: bracket
      type(linear_stage) :: linear
      !> This rank's terms of the field (i, j, own n), and their sum over its row, as pairs of reals.
      real(dp), allocatable :: field_terms(:), field(:)
      type(stage_times) :: times
      integer :: step_number = 0
   contains
      procedure, nopass :: variants => list_variants
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
      procedure, private :: advance, computing, transpose_row, reals
   end type gyro_benchmark

contains

   subroutine list_variants(variants)
      type(variant_entry), allocatable, intent(out) :: variants(:)

      call add_variant(variants, "paper", "Index maps and a padded Alltoall for rows; an Alltoall a slice for columns.")
      call add_variant(variants, "fused", "Ours: one exchange a transpose, with no padding, balanced for any Nj.")
      call add_variant(variants, "overlapped", "Ours: as fused, with the column transpose in parts behind the bracket.")
      call add_auto(variants)
   end subroutine list_variants

   subroutine new_scheme(scheme, variant, settings)
      class(scheme_type), allocatable, intent(out) :: scheme
      character(*), intent(in) :: variant
      type(gyro_settings), intent(in) :: settings

      select case (variant)
      case ("paper")
         allocate (paper_scheme :: scheme)
      case ("fused")
         allocate (fused_scheme :: scheme)
      case default
         allocate (overlapped_scheme :: scheme)
      end select
      scheme%domain = settings%domain
      select type (scheme)
      class is (fused_scheme)
         scheme%exchange_name = trim(settings%transpose)
      end select
      select type (scheme)
      class is (overlapped_scheme)
         scheme%parts = settings%parts
         scheme%by_thread = settings%progress == "thread"
      end select
   end subroutine new_scheme

   subroutine configure(self, options)
      class(gyro_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options

      call read_settings(self%settings, options, self%launch%ranks)
   end subroutine configure

   subroutine describe(self, variant, plan)
      class(gyro_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan
      class(scheme_type), allocatable :: scheme

      call new_scheme(scheme, variant, self%settings)
      call plan_step(plan, scheme, self%settings%bracket, self%launch)
   end subroutine describe

   subroutine set_up(self, variant, error)
      class(gyro_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      call new_scheme(self%scheme, variant, self%settings)
      self%scheme%computes = self%computes
      self%scheme%communicates = self%communicates
      call self%scheme%set_up(self%world, error)
      if (self%scheme%crowded) call append(self%conditions, "threads-share-core")
      if (self%scheme%crowded .and. self%on_trial) call decline(error, "its progress thread has no core of its own")
      if (allocated(error)) return

      associate (domain => self%scheme%domain, settings => self%settings)
         if (settings%bracket == "fft") then
            call load_wisdom(settings%wisdom, self%world, error)
            if (allocated(error)) return
            call new_fft_bracket(self%bracket, domain%ni, domain%nn, trim(settings%fftw_effort), error)
            call save_wisdom(settings%wisdom, self%world, error)
         else
            call new_direct_bracket(self%bracket, domain%ni, domain%nn, error)
         end if
         call new_linear_stage(self%linear, domain)
         allocate (self%field_terms(2*domain%field_elements()), self%field(2*domain%field_elements()), source=0.0_dp)
      end associate
      call append(self%limits, "row_memcpy")
      call append(self%limits, "column_memcpy")
   end subroutine set_up

   subroutine prepare(self, step)
      class(gyro_benchmark), intent(inout) :: self
      integer, intent(in) :: step

      self%step_number = step
      call self%linear%fill(self%scheme%arrays(initial)%values, step_salt(step, self%seed))
      call self%scheme%spoil()
      self%field(:) = merge(poison(), 1.0_dp, self%communicates)
   end subroutine prepare

   subroutine step(self)
      class(gyro_benchmark), intent(inout) :: self
      integer :: turn

      select case (self%limit)
      case ("row")
         do turn = to_pitch, to_linear
            call self%scheme%transpose_row(turn)
         end do
      case ("column")
         call self%scheme%column_forward(collided, f_slices)
         call self%scheme%column_forward(averaged, g_slices)
         call self%scheme%column_reverse(f_slices, bracketed)
      case ("row_memcpy")
         call self%scheme%copy_rows()
      case ("column_memcpy")
         call self%scheme%copy_columns()
      case default
         call self%advance()
         call self%times%note(self%phases, self%step_number)
      end select
   end subroutine step

   subroutine advance(self)
      class(gyro_benchmark), intent(inout) :: self
      ! ifx 2026 loses what is written to an argument that is a function's pointer result, so these have names.
      real(dp), pointer, contiguous :: f(:), g(:)

      f => self%reals(initial)
      g => self%reals(averaged)
      if (self%computing("linear")) call self%linear%sum_velocities(f, self%field_terms)
      if (self%communicates) then
         call self%phases%enter("field sum")
         call sum_over(self%scheme%row, self%field_terms, self%field)
      end if
      if (self%computing("linear")) call self%linear%advance(self%field, f, g)

      call self%transpose_row(to_pitch)
      f => self%reals(by_pitch)
      if (self%computing("collisions")) call scatter_pitch_angles(self%scheme%domain, f)
      call self%transpose_row(to_energy)
      f => self%reals(by_energy)
      if (self%computing("collisions")) call diffuse_energies(self%scheme%domain, f)
      call self%transpose_row(to_linear)

      call self%scheme%nonlinear_term(self%bracket, self%phases)
      f => self%reals(collided)
      if (self%computing("linear")) call add_bracket(f, self%reals(bracketed))
      call self%phases%leave()
   end subroutine advance

   !> Whether this run computes. If so, it enters the phase.
   logical function computing(self, phase)
      class(gyro_benchmark), intent(inout) :: self
      character(*), intent(in) :: phase

      computing = self%computes
      if (computing) call self%phases%enter(phase)
   end function computing

   subroutine transpose_row(self, turn)
      class(gyro_benchmark), intent(inout) :: self
      integer, intent(in) :: turn

      if (.not. self%communicates) return
      call self%phases%enter("row transpose")
      call self%scheme%transpose_row(turn)
   end subroutine transpose_row

   !> One of the scheme's arrays, as pairs of reals.
   function reals(self, array)
      class(gyro_benchmark), intent(in) :: self
      integer, intent(in) :: array
      real(dp), pointer, contiguous :: reals(:)

      associate (held => self%scheme%arrays(array))
         call c_f_pointer(held%address, reals, [2*size(held%values, kind=i8)])
      end associate
   end function reals

   subroutine add_bracket(f, bracket)
      real(dp), intent(inout), contiguous :: f(:)
      real(dp), intent(in), contiguous :: bracket(:)
      integer(i8) :: i

      !$omp parallel do
      do i = 1, size(f, kind=i8)
         f(i) = f(i) + time_step*bracket(i)
      end do
   end subroutine add_bracket

   subroutine check(self, audit)
      class(gyro_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit
      real(dp) :: worst, largest, row_seconds, column_seconds

      call compare_with_reference(self%scheme%domain, step_salt(self%step_number, self%seed), &
                                  self%scheme%arrays(collided)%values, worst, largest, audit%checksum)
      largest = self%world%largest(largest)
      call audit%require_within("an element of the distribution", worst/max(1.0_dp, largest), tolerance)
      ! Within a step, a transpose also waits for the slowest rank's work before it. So it is timed again as its
      ! memcpy limit is, from a barrier.
      row_seconds = self%time_apart("row")
      column_seconds = self%time_apart("column")
      call self%results%set("row_seconds", row_seconds)
      call self%results%set("column_seconds", column_seconds)
      call self%times%report(self%world, self%results)
   end subroutine check

   subroutine tear_down(self)
      class(gyro_benchmark), intent(inout) :: self

      if (allocated(self%bracket)) call self%bracket%free()
      if (allocated(self%scheme)) call self%scheme%free()
   end subroutine tear_down
end module gb_gyro_benchmark
