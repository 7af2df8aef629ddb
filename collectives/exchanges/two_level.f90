!> The paper's two communication levels: gather a node's arrays to its leader, exchange between leaders, scatter.
!> Whole arrays travel, so output elements that the layout does not reach are overwritten.
module gb_exchanges_two_level
   use gb_copy, only: copy_patches
   use gb_errors, only: error_type
   use gb_exchanges_leaders, only: leader_exchange
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_memory, only: memory_block, new_private_memory
   use gb_messages, only: message_batch, receiving, sending
   use gb_patch, only: run_of
   implicit none (type, external)
   private
   public :: two_level_exchange

   integer, parameter :: inputs = 1, outputs = 2

   type, extends(leader_exchange) :: two_level_exchange
      type(memory_block) :: node_arrays(inputs:outputs)
      type(message_batch) :: messages
      integer :: tag = 0
   contains
      procedure :: set_up, start
      procedure :: free => free_parts
      procedure, private :: serve_members
   end type two_level_exchange

contains

   subroutine set_up(self, layout, error)
      class(two_level_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer :: which

      self%tag = self%group%take_tags(1)
      call self%set_up_leaders(layout, .true., error)
      do which = inputs, outputs
         if (allocated(error) .or. .not. self%leads .or. self%group%node_size == 1) return
         call new_private_memory(self%node_arrays(which), self%node_lengths(which)*self%arrays%element_bytes, error)
      end do
   end subroutine set_up

   subroutine start(self)
      class(two_level_exchange), intent(inout), asynchronous :: self

      associate (group => self%group, own => self%lengths(self%group%node_rank + 1, :), leader => self%members(1), &
                 bytes => self%arrays%element_bytes)
         if (group%node_size == 1) then
            call self%between_nodes%execute(self%input, self%output)
         else if (self%leads) then
            call self%serve_members(receiving, inputs, self%input, self%node_arrays(inputs))
            call self%between_nodes%execute(self%node_arrays(inputs), self%node_arrays(outputs))
            call self%serve_members(sending, outputs, self%node_arrays(outputs), self%output)
         else
            call self%messages%post(sending, group, self%input, 0_i8, own(inputs), bytes, leader, self%tag)
            call self%messages%post(receiving, group, self%output, 0_i8, own(outputs), bytes, leader, self%tag)
            call self%messages%wait()
         end if
      end associate
   end subroutine start

   !> Point to point, since MPI_Gatherv's displacements cannot span a large node's data. Meanwhile the leader's own
   !> array is copied, `from` and `to`.
   subroutine serve_members(self, way, which, from, to)
      class(two_level_exchange), intent(inout), asynchronous :: self
      integer, intent(in) :: way, which
      type(memory_block), value :: from, to
      integer :: i

      associate (bytes => self%arrays%element_bytes)
         do i = 2, size(self%members)
            call self%messages%post(way, self%group, self%node_arrays(which), self%offsets(i, which), &
                                    self%lengths(i, which), bytes, self%members(i), self%tag)
         end do
         call copy_patches([run_of(self%lengths(1, which), 0_i8, 0_i8)], from%bytes, to%bytes, self%stream, bytes)
      end associate
      call self%messages%wait()
   end subroutine serve_members

   subroutine free_parts(self)
      class(two_level_exchange), intent(inout) :: self

      call self%node_arrays(inputs)%free()
      call self%node_arrays(outputs)%free()
      call self%between_nodes%free()
   end subroutine free_parts
end module gb_exchanges_two_level
