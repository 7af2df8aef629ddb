!> The Fortran face of a halo.
module gb_public_halos
   use mpi_f08, only: MPI_Comm
   use gb_errors, only: error_type
   use gb_integers, only: as_longs
   use gb_public_operation, only: begun, bytes_of, forwards, views_of, whole
   use gb_public_halo_operation, only: halo_operation
   implicit none (type, external)
   private
   public :: halo_exchange, new_halo

   !> `faces` and `ghosts` each hold, axis by axis, the part for the lower neighbour and then that for the upper.
   type :: halo_exchange
      type(halo_operation), private :: it
   contains
      procedure :: exchange, start, test, wait
      procedure :: free => free_halo
   end type halo_exchange

   !> Collective. For each axis: the neighbours' ranks, or MPI_PROC_NULL, and the elements in one face.
   interface new_halo
      module procedure new_halo_f08, new_halo_by_handle
   end interface new_halo

contains

   subroutine new_halo_f08(self, comm, lower, upper, lengths, method, error, mold)
      type(halo_exchange), intent(out) :: self
      type(MPI_Comm), intent(in) :: comm
      integer, intent(in) :: lower(:), upper(:)
      class(*), intent(in) :: lengths(:)
      character(*), intent(in) :: method
      type(error_type), allocatable, intent(out) :: error
      class(*), intent(in), optional :: mold

      call self%it%make(comm, lower, upper, as_longs(lengths), trim(method), bytes_of(mold), error)
   end subroutine new_halo_f08

   subroutine new_halo_by_handle(self, comm, lower, upper, lengths, method, error, mold)
      type(halo_exchange), intent(out) :: self
      integer, intent(in) :: comm, lower(:), upper(:)
      class(*), intent(in) :: lengths(:)
      character(*), intent(in) :: method
      type(error_type), allocatable, intent(out) :: error
      class(*), intent(in), optional :: mold

      call self%it%make(MPI_Comm(comm), lower, upper, as_longs(lengths), trim(method), bytes_of(mold), error)
   end subroutine new_halo_by_handle

   subroutine exchange(self, faces, ghosts, error)
      class(halo_exchange), intent(inout) :: self
      class(*), intent(in), target :: faces(..)
      class(*), intent(inout), target :: ghosts(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, whole, error, views_of(faces, ghosts, storage_size(faces), storage_size(ghosts)))
   end subroutine exchange

   subroutine start(self, faces, ghosts, error)
      class(halo_exchange), intent(inout) :: self
      class(*), intent(in), target :: faces(..)
      class(*), intent(inout), target :: ghosts(..)
      type(error_type), allocatable, intent(out), optional :: error

      call self%it%move(forwards, begun, error, views_of(faces, ghosts, storage_size(faces), storage_size(ghosts)))
   end subroutine start

   subroutine test(self, done)
      class(halo_exchange), intent(inout) :: self
      logical, intent(out) :: done

      call self%it%test(done)
   end subroutine test

   subroutine wait(self)
      class(halo_exchange), intent(inout) :: self

      call self%it%wait()
   end subroutine wait

   subroutine free_halo(self)
      class(halo_exchange), intent(inout) :: self

      call self%it%free()
   end subroutine free_halo
end module gb_public_halos
