!> The XOR method on derived datatypes: no buffers of ours.
module gb_exchanges_xor_datatype
   use mpi_f08, only: MPI_Datatype, MPI_Sendrecv, MPI_STATUS_IGNORE
   use gb_datatypes, only: free_datatypes, parcel_datatype
   use gb_errors, only: error_type
   use gb_exchange, only: cut_blocks, parcel_size
   use gb_exchanges_xor, only: xor_exchange
   use gb_layout, only: layout_type
   implicit none (type, external)
   private
   public :: xor_datatype_exchange

   type, extends(xor_exchange) :: xor_datatype_exchange
      !> By peer from 0 and parcel.
      type(MPI_Datatype), allocatable :: send_types(:, :), receive_types(:, :)
   contains
      procedure :: set_up, swap
      procedure :: free => free_types
   end type xor_datatype_exchange

contains

   subroutine set_up(self, layout, error)
      class(xor_datatype_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer :: last, most, peer, number

      self%tag = self%group%take_tags(1)
      call cut_blocks(layout, self%group, self%outgoing, self%incoming)
      last = self%group%size - 1
      most = maxval([(size(self%outgoing(peer)%parcels), size(self%incoming(peer)%parcels), peer=0, last)])
      allocate (self%send_types(0:last, most), self%receive_types(0:last, most))
      do number = 1, most
         do peer = 0, last
            self%send_types(peer, number) = parcel_datatype(self%outgoing(peer), number, in_source=.true.)
            self%receive_types(peer, number) = parcel_datatype(self%incoming(peer), number, in_source=.false.)
         end do
      end do
   end subroutine set_up

   subroutine swap(self, peer, number)
      class(xor_datatype_exchange), intent(inout) :: self
      integer, intent(in) :: peer, number

      call MPI_Sendrecv(self%input%values, min(1, parcel_size(self%outgoing(peer), number)), &
                        self%send_types(peer, number), peer, self%tag, &
                        self%output%values, min(1, parcel_size(self%incoming(peer), number)), &
                        self%receive_types(peer, number), peer, self%tag, self%group%comm, MPI_STATUS_IGNORE)
   end subroutine swap

   subroutine free_types(self)
      class(xor_datatype_exchange), intent(inout), asynchronous :: self

      if (.not. allocated(self%send_types)) return
      call free_datatypes(self%send_types)
      call free_datatypes(self%receive_types)
      deallocate (self%send_types, self%receive_types)
   end subroutine free_types
end module gb_exchanges_xor_datatype
