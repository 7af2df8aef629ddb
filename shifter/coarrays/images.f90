!> What the coarray transports share: the receiving queue, and the images at the ends of the lanes.
module gb_shifter_coarrays_images
   use mpi_f08, only: MPI_Allgather, MPI_Comm, MPI_Comm_free, MPI_INFO_NULL, MPI_INTEGER, MPI_SUCCESS, MPI_Win, &
                      MPI_Win_create_dynamic, MPI_Win_free
   use gb_errors, only: decline, error_type
   use gb_group, only: forgiving_copy, rank_group
   use gb_kinds, only: dp, i8, real_bytes
   use gb_shifter_coarrays_runtime, only: allocate_coarrays, deallocate_coarrays, image_count, in_use, own_image, &
                                          own_queue
   use gb_shifter_route, only: route_type
   use gb_shifter_transports_window, only: check_queue_room, no_window
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: neighbourhood

   type :: neighbourhood
      !> This image's.
      real(dp), pointer, contiguous :: queue(:) => null()
      !> For each lane, the destination's image and its two cosubscripts. These images are also all the sources.
      integer, allocatable :: images(:), at(:, :)
   contains
      procedure :: open => open_queue
      procedure :: close => close_queue
   end type neighbourhood

contains

   !> Collective over all images.
   subroutine open_queue(self, route, reals, error)
      class(neighbourhood), intent(inout) :: self
      type(route_type), intent(in) :: route
      integer(i8), intent(in) :: reals
      type(error_type), allocatable, intent(out) :: error
      integer, allocatable :: image_of(:)
      integer :: own, coextent, lane

      if (in_use()) then
         call decline(error, "only one coarray shifter can exist at a time; free the other first")
         return
      end if
      call check_runtime(route%world, error)
      if (.not. allocated(error)) call check_queue_room(reals*real_bytes, route%world, error)
      if (allocated(error)) return
      coextent = merge(route%torus%domains, route%torus%rings, route%torus%toroidal_first)
      call allocate_coarrays(max(1_i8, reals), coextent)
      call own_queue(self%queue)

      ! The communicator may have reordered the ranks.
      own = own_image()
      allocate (image_of(0:route%world%size - 1))
      call MPI_Allgather(own, 1, MPI_INTEGER, image_of, 1, MPI_INTEGER, route%world%comm)
      self%images = image_of(route%world_to)
      allocate (self%at(2, route%lanes))
      do lane = 1, route%lanes
         self%at(:, lane) = [mod(self%images(lane) - 1, coextent), (self%images(lane) - 1)/coextent]
      end do
   end subroutine open_queue

   !> If the main program was compiled without coarrays, OpenCoarrays has no images until the first allocation starts
   !> it, on the MPI that is running. It aborts unless it can then make a dynamic window, so that is tried first.
   subroutine check_runtime(world, error)
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      type(MPI_Comm) :: forgiving
      type(MPI_Win) :: window
      integer :: status

      if (image_count() == world%size) return
      if (image_count() > 0) then
         call decline(error, "coarrays span all "//str(image_count())//" images, but the communicator has " &
                      //str(world%size)//" ranks")
         return
      end if
      forgiving = forgiving_copy(world%comm)
      call MPI_Win_create_dynamic(MPI_INFO_NULL, forgiving, window, status)
      if (world%any(status /= MPI_SUCCESS)) then
         call decline(error, no_window)
      else
         call MPI_Win_free(window)
      end if
      call MPI_Comm_free(forgiving)
   end subroutine check_runtime

   !> Harmless if the queue was never opened.
   subroutine close_queue(self)
      class(neighbourhood), intent(inout) :: self

      if (associated(self%queue)) call deallocate_coarrays()
      nullify (self%queue)
   end subroutine close_queue
end module gb_shifter_coarrays_images
