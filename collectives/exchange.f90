!> An exchange carries out a layout: it moves a block of any size, zero included, to each peer.
module gb_exchange
   use gb_block_table, only: block_table, new_block_table
   use gb_copy, only: copy_patches
   use gb_errors, only: error_type
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   use gb_layouts_messages, only: in_message_order
   use gb_machine, only: outgrows_cache
   use gb_memory, only: memory_block, new_private_memory
   use gb_messages, only: receiving, sending
   use gb_patch, only: patch_type
   use gb_pool, only: buffer_pool
   use gb_request, only: request_type
   implicit none (type, external)
   private
   public :: exchange_type, array_kind

   !> What an exchange works on.
   type :: array_kind
      !> An element has 1, 4, 8 or 16 bytes.
      integer(i8) :: element_bytes = complex_bytes
      !> The caller's own arrays may lie anywhere. Others were allocated as the exchange's facts ask.
      logical :: own = .false.
   end type array_kind

   type, abstract, extends(request_type) :: exchange_type
      type(rank_group) :: group
      type(array_kind) :: arrays
      type(memory_block) :: input, output
      !> What follows a colon in its name, or 0: a radix, or the size of a piece.
      integer :: setting = 0
      !> Whether it must do without shared memory.
      logical :: by_messages = .false.
      !> Whether blocks within a node take a ring that is written past the cache.
      logical :: streams_ring = .false.
      !> Whether results are stored past the cache.
      logical :: stream = .false.
      !> Whether blocks travel as they lie in the arrays, with no packing.
      logical :: in_place = .false.
      !> Set by an exchange that runs this one as its part: which peers it serves, and new_block_table's `keep_all`.
      logical :: on_node_only = .false., off_node_only = .false., keeps_blocks = .false.
      type(block_table) :: outgoing, incoming
      !> This rank's block for itself, unless that is another part's job.
      type(patch_type), allocatable :: own_block(:)
      !> For sending and receiving, if it takes any.
      type(memory_block) :: buffers(sending:receiving)
      !> Only during set_up, if at all: where it shares buffers with exchanges that never run at the same time.
      type(buffer_pool), pointer :: pool => null()
   contains
      procedure, non_overridable :: make, make_part, attach, start_on, execute
      procedure, non_overridable :: list_blocks, take_buffers, free_buffers, copy_own_block
      procedure(prepare_blocks), deferred :: set_up
      !> Collective.
      procedure :: free => free_buffers
   end type exchange_type

   abstract interface
      !> Collective. Moves no payload.
      subroutine prepare_blocks(self, layout, error)
         import :: error_type, exchange_type, layout_type
         implicit none (type, external)
         class(exchange_type), intent(inout) :: self
         class(layout_type), intent(in) :: layout
         type(error_type), allocatable, intent(out) :: error
      end subroutine prepare_blocks
   end interface

contains

   !> Collective. The group must outlive the exchange. Call `free` even after an error.
   recursive subroutine make(self, layout, group, error, pool)
      class(exchange_type), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      type(buffer_pool), intent(inout), target, optional :: pool

      self%group = group
      self%stream = outgrows_cache((layout%input_size(group%rank) + layout%output_size(group%rank)) &
                                   *self%arrays%element_bytes)
      self%in_place = in_message_order(layout)
      if (self%off_node_only) then
         allocate (self%own_block(0))
      else
         allocate (self%own_block, source=layout%block(group%rank, group%rank))
      end if
      if (present(pool)) self%pool => pool
      call self%set_up(layout, error)
      nullify (self%pool)
      call group%agree(error)
   end subroutine make

   !> For the set_up of an exchange that runs another on the same kind of arrays.
   recursive subroutine make_part(self, part, layout, group, error)
      class(exchange_type), intent(in) :: self
      class(exchange_type), intent(inout) :: part
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error

      part%arrays = self%arrays
      part%setting = self%setting
      part%by_messages = self%by_messages
      call part%make(layout, group, error, self%pool)
   end subroutine make_part

   !> For set_up: the blocks to and from these peers, in parcels of at most `limit` elements.
   subroutine list_blocks(self, layout, receivers, senders, limit)
      class(exchange_type), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      integer, intent(in) :: receivers(:), senders(:)
      integer(i8), intent(in) :: limit

      associate (rank => self%group%rank, bytes => self%arrays%element_bytes)
         call new_block_table(self%outgoing, layout, sending, rank, receivers, limit, bytes, self%keeps_blocks)
         call new_block_table(self%incoming, layout, receiving, rank, senders, limit, bytes, self%keeps_blocks)
      end associate
   end subroutine list_blocks

   !> For set_up: so many elements for sending, and for receiving. Not collective.
   subroutine take_buffers(self, lengths, error)
      class(exchange_type), intent(inout) :: self
      integer(i8), intent(in) :: lengths(sending:receiving)
      type(error_type), allocatable, intent(out) :: error
      integer :: way

      do way = sending, receiving
         associate (bytes => lengths(way)*self%arrays%element_bytes, buffer => self%buffers(way))
            if (associated(self%pool)) then
               call self%pool%lend(buffer, bytes, way)
               if (allocated(self%pool%error)) error = self%pool%error
            else
               call new_private_memory(buffer, bytes, error)
            end if
            if (allocated(error)) return
         end associate
      end do
   end subroutine take_buffers

   recursive subroutine free_buffers(self)
      class(exchange_type), intent(inout) :: self

      call self%buffers(sending)%free()
      call self%buffers(receiving)%free()
   end subroutine free_buffers

   subroutine copy_own_block(self)
      class(exchange_type), intent(inout) :: self

      call copy_patches(self%own_block, self%input%bytes, self%output%bytes, self%stream, self%arrays%element_bytes)
   end subroutine copy_own_block

   !> The arrays of the runs that follow.
   subroutine attach(self, input, output)
      class(exchange_type), intent(inout) :: self
      class(memory_block), intent(in) :: input, output

      self%input = input
      self%output = output
   end subroutine attach

   recursive subroutine start_on(self, input, output)
      class(exchange_type), intent(inout), asynchronous :: self
      class(memory_block), intent(in) :: input, output

      call self%attach(input, output)
      call self%start()
   end subroutine start_on

   recursive subroutine execute(self, input, output)
      class(exchange_type), intent(inout), asynchronous :: self
      class(memory_block), intent(in) :: input, output

      call self%attach(input, output)
      call self%run()
   end subroutine execute
end module gb_exchange
