!> Each transpose is one exchange from the library, straight from one stage's array to the next, with no padding.
module gb_gyro_schemes_fused
   use gb_errors, only: error_type
   use gb_exchange_facts, only: exchange_facts
   use gb_exchange_plan, only: plan_exchange
   use gb_exchanges_factory, only: exchange_named, free_exchange, new_exchange
   use gb_group, only: rank_group
   use gb_gyro_domain, only: gyro_domain, to_linear, to_pitch
   use gb_gyro_scheme, only: averaged, exchange_slot, scheme_type
   use gb_kinds, only: i8
   use gb_layout, only: layout_type, new_reverse_layout, reverse_layout
   use gb_layouts_column, only: column_layout
   use gb_plan, only: launch_shape, plan_type
   implicit none (type, external)
   private
   public :: fused_scheme, f_forward, g_forward, reverse

   !> The exchanges along a column. Each has its own object, so that they can be under way together.
   integer, parameter :: f_forward = 1, g_forward = 2, reverse = 3

   type, extends(scheme_type) :: fused_scheme
      character(:), allocatable :: exchange_name
      !> The number of parts into which the column transpose is cut.
      integer :: parts = 1
      !> By turn of R; and by exchange and part, from 0.
      type(exchange_slot), allocatable :: turns(:), columns(:, :)
   contains
      procedure :: connect, disconnect, slices, transpose_row, column_forward, column_reverse
      procedure :: plan => describe
   end type fused_scheme

contains

   subroutine connect(self, world, error)
      class(fused_scheme), intent(inout) :: self
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      type(exchange_facts) :: kind
      type(reverse_layout) :: back
      integer :: turn, part

      kind = exchange_named(self%exchange_name)
      call self%new_arrays(world, kind%shares_input(), error)
      allocate (self%turns(to_pitch:to_linear), self%columns(f_forward:reverse, 0:self%parts - 1))
      do turn = to_pitch, to_linear
         call add(self%turns(turn), self%domain%row_transpose(turn), self%row)
      end do
      do part = 0, self%parts - 1
         call new_reverse_layout(back, self%domain%column_transpose(self%parts, part))
         call add(self%columns(f_forward, part), back%forward, self%column)
         call add(self%columns(g_forward, part), back%forward, self%column)
         call add(self%columns(reverse, part), back, self%column)
      end do
   contains
      subroutine add(slot, layout, group)
         type(exchange_slot), intent(out) :: slot
         class(layout_type), intent(in) :: layout
         type(rank_group), intent(in) :: group

         if (allocated(error)) return
         call new_exchange(slot%exchange, self%exchange_name, layout, group, error)
         call world%agree(error)
      end subroutine add
   end subroutine connect

   subroutine transpose_row(self, turn)
      class(fused_scheme), intent(inout) :: self
      integer, intent(in) :: turn

      call self%turns(turn)%exchange%execute(self%arrays(turn), self%arrays(turn + 1))
   end subroutine transpose_row

   subroutine column_forward(self, from, to)
      class(fused_scheme), intent(inout) :: self
      integer, intent(in) :: from, to

      call run_parts(self, merge(g_forward, f_forward, from == averaged), from, to)
   end subroutine column_forward

   subroutine column_reverse(self, from, to)
      class(fused_scheme), intent(inout) :: self
      integer, intent(in) :: from, to

      call run_parts(self, reverse, from, to)
   end subroutine column_reverse

   subroutine run_parts(self, which, from, to)
      class(fused_scheme), intent(inout) :: self
      integer, intent(in) :: which, from, to
      integer :: part

      do part = 0, self%parts - 1
         call self%columns(which, part)%exchange%execute(self%arrays(from), self%arrays(to))
      end do
   end subroutine run_parts

   pure integer(i8) function slices(self)
      class(fused_scheme), intent(in) :: self
      type(column_layout) :: layout

      layout = self%domain%column_transpose(1, 0)
      slices = layout%own_slices(self%domain%mode_rank)
   end function slices

   subroutine describe(self, launch, plan)
      class(fused_scheme), intent(in) :: self
      type(launch_shape), intent(in) :: launch
      type(plan_type), intent(inout) :: plan
      type(gyro_domain) :: domain
      type(reverse_layout) :: back
      integer, allocatable :: lines(:)
      integer :: kind, turn, part, which

      do kind = 1, 2
         call self%domain%list_lines(lines, axis=2, fuller=kind == 1)
         if (size(lines) == 0) cycle
         domain = self%domain%at_rank(lines(1))
         do turn = to_pitch, to_linear
            call plan_exchange(plan, "row transpose", self%exchange_name, domain%row_transpose(turn), launch, &
                               axis=2, calls=1, lines=lines)
         end do
      end do
      do kind = 1, 2
         call self%domain%list_lines(lines, axis=1, fuller=kind == 1)
         if (size(lines) == 0) cycle
         domain = self%domain%at_rank(lines(1))
         do part = 0, self%parts - 1
            call new_reverse_layout(back, domain%column_transpose(self%parts, part))
            do which = f_forward, g_forward
               call plan_exchange(plan, "column transpose", self%exchange_name, back%forward, launch, 1, 1, lines)
            end do
            call plan_exchange(plan, "column transpose", self%exchange_name, back, launch, 1, 1, lines)
         end do
      end do
   end subroutine describe

   subroutine disconnect(self)
      class(fused_scheme), intent(inout) :: self
      integer :: i, part

      if (.not. allocated(self%turns)) return
      do i = to_pitch, to_linear
         call free_exchange(self%turns(i)%exchange)
      end do
      do part = 0, self%parts - 1
         do i = f_forward, reverse
            call free_exchange(self%columns(i, part)%exchange)
         end do
      end do
   end subroutine disconnect
end module gb_gyro_schemes_fused
