!> NEMORB's own method: ranks meet in pairs, and swap packed blocks by MPI_Sendrecv.
module gb_exchanges_xor
   use mpi_f08, only: MPI_DOUBLE_COMPLEX, MPI_Sendrecv, MPI_STATUS_IGNORE
   use gb_array, only: distributed_array
   use gb_copy, only: copy_patches, pack_parcel, unpack_parcel
   use gb_errors, only: error_type
   use gb_exchange, only: cut_blocks, exchange_type, parcel_size, peer_block, receiving, sending
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   use gb_pairing, only: partner
   implicit none (type, external)
   private
   public :: xor_exchange

   type, extends(exchange_type) :: xor_exchange
      type(peer_block), allocatable :: outgoing(:), incoming(:)
      type(distributed_array) :: packed, arrived
      integer :: tag = 0
   contains
      procedure :: set_up, begin, swap
      procedure :: free => free_buffers
   end type xor_exchange

contains

   subroutine set_up(self, layout, error)
      class(xor_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: longest
      integer :: peer

      self%tag = self%group%take_tags(1)
      call cut_blocks(layout, self%group, self%outgoing, self%incoming)
      longest = 0
      do peer = 0, self%group%size - 1
         if (peer == self%group%rank) cycle
         longest = maxval([longest, self%outgoing(peer)%parcels%elements, self%incoming(peer)%parcels%elements])
      end do
      call self%take_buffer(self%packed, sending, longest, error)
      if (.not. allocated(error)) call self%take_buffer(self%arrived, receiving, longest, error)
   end subroutine set_up

   !> A pair with nothing for each other does not meet, which is all that the partial transpose needs.
   subroutine begin(self)
      class(xor_exchange), intent(inout), asynchronous :: self
      integer :: step, peer, number

      associate (own => self%outgoing(self%group%rank)%parcels)
         do number = 1, size(own)
            call copy_patches(own(number)%patches, self%input%values, self%output%values, self%stream)
         end do
      end associate
      do step = 0, self%group%size - 1
         peer = partner(self%group%rank, step, self%group%size)
         if (peer == self%group%rank) cycle
         do number = 1, max(size(self%outgoing(peer)%parcels), size(self%incoming(peer)%parcels))
            call self%swap(peer, number)
            call self%group%count_sent(peer, parcel_size(self%outgoing(peer), number)*complex_bytes)
         end do
      end do
   end subroutine begin

   subroutine swap(self, peer, number)
      class(xor_exchange), intent(inout) :: self
      integer, intent(in) :: peer, number

      associate (giving => parcel_size(self%outgoing(peer), number), &
                 getting => parcel_size(self%incoming(peer), number))
         if (giving > 0) then
            call pack_parcel(self%outgoing(peer)%parcels(number), self%input%values, self%packed%values, &
                             self%streams_to(int(giving, i8)))
         end if
         call MPI_Sendrecv(self%packed%values, giving, MPI_DOUBLE_COMPLEX, peer, self%tag, &
                           self%arrived%values, getting, MPI_DOUBLE_COMPLEX, peer, self%tag, &
                           self%group%comm, MPI_STATUS_IGNORE)
         if (getting > 0) then
            call unpack_parcel(self%incoming(peer)%parcels(number), self%arrived%values, self%output%values, &
                               self%stream)
         end if
      end associate
   end subroutine swap

   subroutine free_buffers(self)
      class(xor_exchange), intent(inout), asynchronous :: self

      call self%packed%free()
      call self%arrived%free()
   end subroutine free_buffers
end module gb_exchanges_xor
