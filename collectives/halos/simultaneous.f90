!> All directions at once, so that a node with several links can use them together.
module gb_halos_simultaneous
   use mpi_f08, only: MPI_DOUBLE_COMPLEX, MPI_Irecv, MPI_Isend
   use gb_halo, only: halo_type
   implicit none (type, external)
   private
   public :: simultaneous_halo

   type, extends(halo_type) :: simultaneous_halo
   contains
      procedure :: start
   end type simultaneous_halo

contains

   subroutine start(self)
      class(simultaneous_halo), intent(inout), asynchronous :: self
      integer :: i

      if (.not. allocated(self%shifts)) return
      self%posted = 2*size(self%shifts)
      if (.not. allocated(self%requests)) allocate (self%requests(self%posted))
      do i = 1, size(self%shifts)
         associate (shift => self%shifts(i))
            call MPI_Irecv(shift%ghosts, size(shift%ghosts), MPI_DOUBLE_COMPLEX, shift%from, shift%tag, &
                           self%group%comm, self%requests(i))
         end associate
      end do
      do i = 1, size(self%shifts)
         associate (shift => self%shifts(i))
            call MPI_Isend(shift%face, size(shift%face), MPI_DOUBLE_COMPLEX, shift%to, shift%tag, self%group%comm, &
                           self%requests(size(self%shifts) + i))
            call self%count_sent(shift)
         end associate
      end do
   end subroutine start
end module gb_halos_simultaneous
