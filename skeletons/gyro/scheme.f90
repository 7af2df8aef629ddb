!> A scheme is a variant's way of moving the distribution between the stages. It owns the arrays.
module gb_gyro_scheme
   use gb_array, only: distributed_array, new_array
   use gb_copy, only: plain_copy
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_group, only: rank_group
   use gb_gyro_bracket, only: bracket_type
   use gb_gyro_domain, only: gyro_domain, to_energy, to_pitch
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_layouts_row, only: row_layout
   use gb_phases, only: phase_timer
   use gb_plan, only: launch_shape, plan_type
   use gb_poison, only: poison_array
   implicit none (type, external)
   private
   public :: scheme_type, exchange_slot
   public :: initial, by_pitch, by_energy, collided, averaged, f_slices, g_slices, bracketed

   !> The arrays. Turn t of R takes array t to array t + 1. Two are used again once their first contents are spent.
   integer, parameter :: initial = 1, by_pitch = 2, by_energy = 3, collided = 4, averaged = 5, f_slices = 6
   integer, parameter :: g_slices = by_pitch, bracketed = averaged

   type :: exchange_slot
      class(exchange_type), allocatable :: exchange
   end type exchange_slot

   type, abstract :: scheme_type
      type(gyro_domain) :: domain
      !> The paper's COMM1 and COMM2.
      type(rank_group) :: row, column
      type(distributed_array) :: arrays(6)
      !> Under --only, one of these is false.
      logical :: computes = .true., communicates = .true.
      !> Whether it has a progress thread that lacks a core of its own.
      logical :: crowded = .false.
   contains
      procedure(make_ready), deferred :: connect
      procedure(release), deferred :: disconnect
      !> How many slices this rank holds in the nonlinear stage.
      procedure(count_slices), deferred :: slices
      !> Adds the transposes and their buffers. The domain is rank 0's.
      procedure(describe), deferred :: plan
      procedure(turn_rows), deferred :: transpose_row
      !> From the linear stage's layout to slices, and back.
      procedure(move), deferred :: column_forward, column_reverse
      procedure :: nonlinear_term
      procedure, non_overridable :: set_up, lengths, new_arrays, spoil, copy_rows, copy_columns
      procedure, non_overridable :: free => free_scheme
   end type scheme_type

   abstract interface
      !> Collective over the world, which must agree on an error before it goes on.
      subroutine make_ready(self, world, error)
         import :: error_type, rank_group, scheme_type
         implicit none (type, external)
         class(scheme_type), intent(inout) :: self
         type(rank_group), intent(in) :: world
         type(error_type), allocatable, intent(out) :: error
      end subroutine make_ready

      subroutine release(self)
         import :: scheme_type
         implicit none (type, external)
         class(scheme_type), intent(inout) :: self
      end subroutine release

      pure integer(i8) function count_slices(self)
         import :: i8, scheme_type
         implicit none (type, external)
         class(scheme_type), intent(in) :: self
      end function count_slices

      subroutine describe(self, launch, plan)
         import :: launch_shape, plan_type, scheme_type
         implicit none (type, external)
         class(scheme_type), intent(in) :: self
         type(launch_shape), intent(in) :: launch
         type(plan_type), intent(inout) :: plan
      end subroutine describe

      subroutine turn_rows(self, turn)
         import :: scheme_type
         implicit none (type, external)
         class(scheme_type), intent(inout) :: self
         integer, intent(in) :: turn
      end subroutine turn_rows

      subroutine move(self, from, to)
         import :: scheme_type
         implicit none (type, external)
         class(scheme_type), intent(inout) :: self
         integer, intent(in) :: from, to
      end subroutine move
   end interface

contains

   !> Collective. Call `free` even after an error.
   subroutine set_up(self, world, error)
      class(scheme_type), intent(inout) :: self
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error

      self%domain = self%domain%at_rank(world%rank)
      call world%split(self%domain%mode_rank, self%domain%velocity_rank, self%row)
      call world%split(self%domain%velocity_rank, self%domain%mode_rank, self%column)
      call self%connect(world, error)
      call world%agree(error)
   end subroutine set_up

   !> Leaves {collided, averaged} in `bracketed`.
   subroutine nonlinear_term(self, bracket, phases)
      class(scheme_type), intent(inout) :: self
      class(bracket_type), intent(in) :: bracket
      type(phase_timer), intent(inout) :: phases

      if (self%communicates) then
         call phases%enter("column transpose")
         call self%column_forward(collided, f_slices)
         call self%column_forward(averaged, g_slices)
      end if
      if (self%computes) then
         call phases%enter("bracket")
         call bracket%apply(self%arrays(f_slices)%values, self%arrays(g_slices)%values, 0_i8, self%slices())
      end if
      if (self%communicates) then
         call phases%enter("column transpose")
         call self%column_reverse(f_slices, bracketed)
      end if
   end subroutine nonlinear_term

   pure function lengths(self)
      class(scheme_type), intent(in) :: self
      integer(i8) :: lengths(size(self%arrays))
      type(row_layout) :: turn

      lengths = self%domain%own_elements()
      turn = self%domain%row_transpose(to_energy)
      lengths(by_pitch) = turn%input_size(self%domain%velocity_rank)
      lengths(by_energy) = turn%output_size(self%domain%velocity_rank)
      lengths(f_slices) = self%domain%ni*self%domain%nn*self%slices()
      lengths(g_slices) = max(lengths(g_slices), lengths(f_slices))
   end function lengths

   !> If `shared`, each is open to the ranks on this node that a transpose sends it to.
   subroutine new_arrays(self, world, shared, error)
      class(scheme_type), intent(inout) :: self
      type(rank_group), intent(in) :: world
      logical, intent(in) :: shared
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: length(size(self%arrays))
      integer :: i

      length = self%lengths()
      do i = 1, size(self%arrays)
         call new_array(self%arrays(i), length(i), merge(self%row, self%column, i < collided), shared, error)
         call world%agree(error)
         if (allocated(error)) return
      end do
   end subroutine new_arrays

   !> Poisons all but the input. If nothing will be sent they stay finite, since NaNs can be slow to compute with.
   subroutine spoil(self)
      class(scheme_type), intent(inout) :: self
      integer :: i

      do i = initial + 1, size(self%arrays)
         if (self%communicates) then
            call poison_array(self%arrays(i)%values)
         else
            self%arrays(i)%values = (1.0_dp, 0.0_dp)
         end if
      end do
   end subroutine spoil

   !> The limits: a step's three row transposes, or its three column transposes, as plain copies.
   subroutine copy_rows(self)
      class(scheme_type), intent(inout) :: self
      integer :: turn

      do turn = to_pitch, collided - 1
         call copy(self, turn, turn + 1)
      end do
   end subroutine copy_rows

   subroutine copy_columns(self)
      class(scheme_type), intent(inout) :: self

      call copy(self, collided, f_slices)
      call copy(self, averaged, g_slices)
      call copy(self, f_slices, bracketed)
   end subroutine copy_columns

   subroutine copy(self, from, to)
      class(scheme_type), intent(inout) :: self
      integer, intent(in) :: from, to

      associate (source => self%arrays(from)%values, target => self%arrays(to)%values)
         call plain_copy(source, target, &
                         complex_bytes*min(self%domain%own_elements(), size(source, kind=i8), size(target, kind=i8)))
      end associate
   end subroutine copy

   subroutine free_scheme(self)
      class(scheme_type), intent(inout) :: self
      integer :: i

      call self%disconnect()
      do i = 1, size(self%arrays)
         call self%arrays(i)%free()
      end do
      call self%row%free()
      call self%column%free()
   end subroutine free_scheme
end module gb_gyro_scheme
