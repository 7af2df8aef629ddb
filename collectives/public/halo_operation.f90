!> A halo as both languages' interfaces see it.
module gb_public_halo_operation
   use, intrinsic :: iso_c_binding, only: c_loc, c_null_ptr
   use mpi_f08, only: MPI_Comm
   use gb_errors, only: error_type, fail
   use gb_halo, only: halo_type, nobody
   use gb_halos_sendrecv, only: sendrecv_halo
   use gb_halos_simultaneous, only: simultaneous_halo
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8
   use gb_memory, only: memory_at, memory_block
   use gb_public_operation, only: operation
   use gb_request, only: request_type
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: halo_operation

   type, extends(operation) :: halo_operation
      !> A pointer, since the progress engine holds on to it.
      class(halo_type), pointer, private :: halo => null()
      !> For each axis, the elements in one face.
      integer(i8), allocatable, private :: lengths(:)
   contains
      procedure :: make, request_on, release
   end type halo_operation

contains

   !> Collective.
   subroutine make(self, comm, lower, upper, lengths, method, element_bytes, error)
      class(halo_operation), intent(inout) :: self
      type(MPI_Comm), intent(in) :: comm
      integer, intent(in) :: lower(:), upper(:)
      integer(i8), intent(in) :: lengths(:), element_bytes
      character(*), intent(in) :: method
      type(error_type), allocatable, intent(out) :: error
      !> Each run brings its own buffers.
      type(memory_block) :: later
      integer :: axis

      call self%begin_making(comm, "a halo of "//str(size(lengths))//" axes by "//method, element_bytes, error)
      if (.not. allocated(error)) call check_neighbours(self, lower, upper, lengths, error)
      if (.not. allocated(error)) then
         if (method == "sendrecv") allocate (sendrecv_halo :: self%halo)
         if (method == "simultaneous") allocate (simultaneous_halo :: self%halo)
         if (.not. associated(self%halo)) call fail(error, "'"//method//"' is not one of sendrecv, simultaneous")
      end if
      if (.not. allocated(error)) then
         self%one_way = .true.
         self%lengths = lengths
         self%sizes = 2*sum(lengths)
         self%halo%element_bytes = element_bytes
         do axis = 1, size(lengths)
            call self%halo%add_axis(self%group, lower(axis), upper(axis), 2*axis, later, later, later, later)
         end do
      end if
      call self%end_making(error)
   end subroutine make

   !> Both ends of each link work out its hash, so over all ranks they cancel, unless two ends disagree.
   subroutine check_neighbours(self, lower, upper, lengths, error)
      class(halo_operation), intent(in) :: self
      integer, intent(in) :: lower(:), upper(:)
      integer(i8), intent(in) :: lengths(:)
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: balance
      integer :: axis

      associate (rank => self%group%rank, peers => [lower, upper])
         if (any([size(lower), size(upper)] /= size(lengths))) then
            call fail(error, "each axis needs a lower neighbour, an upper one and a length")
         else if (any(peers /= nobody .and. (peers < 0 .or. peers >= self%group%size))) then
            call fail(error, "a neighbour of rank "//str(rank)//" is not a rank, nor MPI_PROC_NULL: "//str(peers))
         else if (any(lengths < 0) .or. sum(real(lengths, dp)) > 2.0_dp**52) then
            call fail(error, "lengths "//str(lengths)//" are negative, or make more than 2^52 elements")
         end if
         call self%group%agree(error)
         if (allocated(error)) return
         balance = 0
         do axis = 1, size(lengths)
            if (upper(axis) /= nobody) balance = balance + hash_of(rank, upper(axis), axis)
            if (lower(axis) /= nobody) balance = balance - hash_of(lower(axis), rank, axis)
         end do
      end associate
      if (self%group%total(balance) /= 0) call fail(error, "the ranks' neighbours, or their lengths, do not match")

   contains

      integer(i8) function hash_of(below, above, axis)
         integer, intent(in) :: below, above, axis

         hash_of = hash(hash(int(below, i8), int(above, i8)), hash(lengths(axis), int(axis, i8)))
      end function hash_of
   end subroutine check_neighbours

   function request_on(self, backward, arrays) result(request)
      class(halo_operation), intent(inout) :: self
      logical, intent(in) :: backward
      type(memory_block), intent(in) :: arrays(2)
      class(request_type), pointer :: request
      integer(i8) :: skipped, bytes
      integer :: axis

      if (backward) error stop "gyrobench: a halo has no way back"
      skipped = 0
      do axis = 1, size(self%lengths)
         bytes = self%lengths(axis)*self%element_bytes
         associate (down => self%halo%shifts(2*axis - 1), up => self%halo%shifts(2*axis))
            down%face = part(arrays(1), skipped)
            up%face = part(arrays(1), skipped + bytes)
            up%ghosts = part(arrays(2), skipped)
            down%ghosts = part(arrays(2), skipped + bytes)
         end associate
         skipped = skipped + 2*bytes
      end do
      request => self%halo

   contains

      type(memory_block) function part(array, before)
         type(memory_block), intent(in) :: array
         integer(i8), intent(in) :: before

         part = memory_at(c_null_ptr, 0_i8)
         if (bytes > 0) part = memory_at(c_loc(array%bytes(before + 1)), bytes)
      end function part
   end function request_on

   subroutine release(self)
      class(halo_operation), intent(inout) :: self

      if (associated(self%halo)) deallocate (self%halo)
   end subroutine release
end module gb_public_halo_operation
