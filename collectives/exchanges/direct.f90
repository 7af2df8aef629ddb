!> One copy from the peer's shared window within a node, while pipelined messages travel between nodes.
module gb_exchanges_direct
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_exchanges_pipelined, only: pipelined_exchange
   use gb_exchanges_window, only: window_exchange
   use gb_layout, only: layout_type
   implicit none (type, external)
   private
   public :: direct_exchange

   type, extends(exchange_type) :: direct_exchange
      type(window_exchange) :: near
      type(pipelined_exchange) :: far
   contains
      procedure :: set_up, begin, progress
      procedure :: free => free_parts
   end type direct_exchange

contains

   subroutine set_up(self, layout, error)
      class(direct_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error

      self%far%off_node_only = .true.
      call self%near%plan(layout, self%group, error)
      if (.not. allocated(error)) call self%far%plan(layout, self%group, error, self%pool)
   end subroutine set_up

   subroutine begin(self)
      class(direct_exchange), intent(inout), asynchronous :: self

      self%near%stream = self%stream
      self%far%stream = self%stream
      call self%far%start(self%input, self%output)
      call self%near%start(self%input, self%output)
      self%done = self%near%done .and. self%far%done
   end subroutine begin

   subroutine progress(self)
      class(direct_exchange), intent(inout), asynchronous :: self

      call self%far%progress()
      call self%near%progress()
      self%done = self%near%done .and. self%far%done
   end subroutine progress

   subroutine free_parts(self)
      class(direct_exchange), intent(inout), asynchronous :: self

      call self%near%free()
      call self%far%free()
   end subroutine free_parts
end module gb_exchanges_direct
