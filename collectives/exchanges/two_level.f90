!> The paper's two communication levels: gather a node's arrays to its leader, exchange between leaders, scatter.
!> Whole arrays travel, so output elements that the layout does not reach are overwritten.
module gb_exchanges_two_level
   use mpi_f08, only: MPI_DOUBLE_COMPLEX, MPI_Irecv, MPI_Isend, MPI_Request, MPI_STATUSES_IGNORE, MPI_Waitall
   use gb_array, only: distributed_array, new_buffer
   use gb_copy, only: copy_patches
   use gb_errors, only: error_type
   use gb_exchanges_leaders, only: leader_exchange
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   use gb_patch, only: patch
   implicit none (type, external)
   private
   public :: two_level_exchange

   type, extends(leader_exchange) :: two_level_exchange
      type(distributed_array) :: node_input, node_output
      !> This node's ranks, the leader first.
      integer, allocatable :: members(:)
      type(MPI_Request), allocatable :: requests(:)
      integer :: tag = 0
   contains
      procedure :: set_up, begin
      procedure :: free => free_parts
      procedure, private :: post, wait_for_all
   end type two_level_exchange

contains

   subroutine set_up(self, layout, error)
      class(two_level_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error

      self%tag = self%group%take_tags(1)
      allocate (self%requests(0))
      call self%plan_leaders(layout, .true., error)
      if (allocated(error)) return
      self%members = self%nodes%ranks_on(self%node)
      if (.not. self%leads .or. size(self%members) == 1) return
      call new_buffer(self%node_input, self%nodes%input_size(self%node), error)
      if (.not. allocated(error)) call new_buffer(self%node_output, self%nodes%output_size(self%node), error)
   end subroutine set_up

   subroutine begin(self)
      class(two_level_exchange), intent(inout), asynchronous :: self
      integer :: i

      associate (layout => self%nodes%inner, members => self%members, rank => self%group%rank)
         if (size(members) == 1) then
            call self%between_nodes%execute(self%input, self%output)
         else if (.not. self%leads) then
            call self%post(self%input, 0_i8, layout%input_size(rank), members(1), sending=.true.)
            call self%post(self%output, 0_i8, layout%output_size(rank), members(1), sending=.false.)
            call self%wait_for_all()
         else
            do i = 2, size(members)
               call self%post(self%node_input, self%nodes%input_offset(members(i)), layout%input_size(members(i)), &
                              members(i), sending=.false.)
            end do
            call copy_start(self%input, self%node_input, layout%input_size(rank), self%stream)
            call self%wait_for_all()

            call self%between_nodes%execute(self%node_input, self%node_output)

            do i = 2, size(members)
               call self%post(self%node_output, self%nodes%output_offset(members(i)), layout%output_size(members(i)), &
                              members(i), sending=.true.)
            end do
            call copy_start(self%node_output, self%output, layout%output_size(rank), self%stream)
            call self%wait_for_all()
         end if
      end associate
   end subroutine begin

   !> Point to point, since MPI_Gatherv's displacements cannot span a large node's data.
   subroutine post(self, array, offset, length, peer, sending)
      class(two_level_exchange), intent(inout), asynchronous :: self
      type(distributed_array), intent(in) :: array
      integer(i8), intent(in) :: offset, length
      integer, intent(in) :: peer
      logical, intent(in) :: sending
      type(MPI_Request) :: request
      integer(i8) :: first, most
      integer :: count

      most = self%group%message_limit/complex_bytes
      do first = offset + 1, offset + length, most
         count = int(min(most, offset + length + 1 - first))
         if (sending) then
            call MPI_Isend(array%values(first), count, MPI_DOUBLE_COMPLEX, peer, self%tag, self%group%comm, request)
            call self%group%count_sent(peer, count*complex_bytes)
         else
            call MPI_Irecv(array%values(first), count, MPI_DOUBLE_COMPLEX, peer, self%tag, self%group%comm, request)
         end if
         self%requests = [self%requests, request]
      end do
   end subroutine post

   subroutine wait_for_all(self)
      class(two_level_exchange), intent(inout), asynchronous :: self

      call MPI_Waitall(size(self%requests), self%requests, MPI_STATUSES_IGNORE)
      self%requests = self%requests(:0)
   end subroutine wait_for_all

   subroutine copy_start(from, to, length, stream)
      type(distributed_array), intent(in) :: from, to
      integer(i8), intent(in) :: length
      logical, intent(in) :: stream

      call copy_patches([patch([length], 0_i8, [1_i8], 0_i8, [1_i8])], from%values, to%values, stream)
   end subroutine copy_start

   subroutine free_parts(self)
      class(two_level_exchange), intent(inout), asynchronous :: self

      call self%node_input%free()
      call self%node_output%free()
      call self%free_leaders()
   end subroutine free_parts
end module gb_exchanges_two_level
