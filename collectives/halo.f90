!> A halo sends packed faces to the neighbours along one or more axes, and receives theirs as ghosts.
module gb_halo
   use mpi_f08, only: MPI_PROC_NULL
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_transfer, only: transfer_type
   implicit none (type, external)
   private
   public :: halo_type, nobody

   !> The neighbour past the end of an axis that is not periodic.
   integer, parameter :: nobody = MPI_PROC_NULL

   !> One message out and one in, in the same direction.
   type :: halo_shift
      complex(dp), pointer, contiguous :: face(:) => null(), ghosts(:) => null()
      integer :: to = nobody, from = nobody, tag = 0
   end type halo_shift

   type, abstract, extends(transfer_type) :: halo_type
      type(halo_shift), allocatable :: shifts(:)
   contains
      procedure, non_overridable :: add_axis, count_sent
   end type halo_type

contains

   !> Neighbours add their common axes in one order, with buffers of one length. The axis uses `tag` and the next:
   !> on a ring of two, only the tag tells the directions apart.
   subroutine add_axis(self, group, lower, upper, tag, lower_face, upper_face, lower_ghosts, upper_ghosts)
      class(halo_type), intent(inout) :: self
      type(rank_group), intent(in) :: group
      integer, intent(in) :: lower, upper, tag
      complex(dp), pointer, contiguous, intent(in) :: lower_face(:), upper_face(:), lower_ghosts(:), upper_ghosts(:)
      type(halo_shift) :: down, up
      integer(i8) :: first, last, most

      self%group = group
      if (.not. allocated(self%shifts)) allocate (self%shifts(0))
      down = halo_shift(to=lower, from=upper, tag=tag)
      up = halo_shift(to=upper, from=lower, tag=tag + 1)
      most = group%message_limit/complex_bytes
      do first = 1, size(lower_face, kind=i8), most
         last = min(size(lower_face, kind=i8), first + most - 1)
         down%face => lower_face(first:last)
         down%ghosts => upper_ghosts(first:last)
         up%face => upper_face(first:last)
         up%ghosts => lower_ghosts(first:last)
         self%shifts = [self%shifts, down, up]
      end do
   end subroutine add_axis

   subroutine count_sent(self, shift)
      class(halo_type), intent(in) :: self
      type(halo_shift), intent(in) :: shift

      if (shift%to /= nobody) call self%group%count_sent(shift%to, size(shift%face, kind=i8)*complex_bytes)
   end subroutine count_sent
end module gb_halo
