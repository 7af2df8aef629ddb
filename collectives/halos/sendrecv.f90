!> One direction after another, each by a blocking MPI_Sendrecv.
module gb_halos_sendrecv
   use mpi_f08, only: MPI_DOUBLE_COMPLEX, MPI_Sendrecv, MPI_STATUS_IGNORE
   use gb_halo, only: halo_type
   implicit none (type, external)
   private
   public :: sendrecv_halo

   type, extends(halo_type) :: sendrecv_halo
   contains
      procedure :: start
   end type sendrecv_halo

contains

   subroutine start(self)
      class(sendrecv_halo), intent(inout), asynchronous :: self
      integer :: i

      if (.not. allocated(self%shifts)) return
      do i = 1, size(self%shifts)
         associate (shift => self%shifts(i))
            call MPI_Sendrecv(shift%face, size(shift%face), MPI_DOUBLE_COMPLEX, shift%to, shift%tag, &
                              shift%ghosts, size(shift%ghosts), MPI_DOUBLE_COMPLEX, shift%from, shift%tag, &
                              self%group%comm, MPI_STATUS_IGNORE)
            call self%count_sent(shift)
         end associate
      end do
   end subroutine start
end module gb_halos_sendrecv
