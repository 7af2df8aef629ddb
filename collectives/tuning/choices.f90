!> The choices of "auto", kept in a text file: a line for each, with the exchange's name and then the shape.
!> Both procedures are collective. Only rank 0 touches the file, and none if its name is empty.
module gb_choices
   use gb_errors, only: error_type, fail
   use gb_files, only: append_to_file, read_file, stored_bytes
   use gb_group, only: rank_group
   use gb_text, only: split_at, string
   implicit none (type, external)
   private
   public :: recall_choice, store_choice

   character(*), parameter :: heading = "# gyrobench tuning 1"
   character, parameter :: line_feed = achar(10), carriage_return = achar(13)

contains

   !> The last line for this shape that names a candidate gives `choice`. Without one it is empty.
   subroutine recall_choice(path, shape, candidates, group, choice, error)
      character(*), intent(in) :: path, shape
      type(string), intent(in) :: candidates(:)
      type(rank_group), intent(in) :: group
      character(:), allocatable, intent(out) :: choice
      type(error_type), allocatable, intent(out) :: error
      type(string), allocatable :: lines(:)
      integer :: i, j

      choice = ""
      allocate (lines(0))
      if (group%rank == 0 .and. len(path) > 0) call read_choices(path, lines, error)
      do i = 2, size(lines)
         associate (last => index(lines(i)%text//carriage_return, carriage_return) - 1)
            do j = 1, size(candidates)
               if (lines(i)%text(:last) == candidates(j)%text//" "//shape) choice = candidates(j)%text
            end do
         end associate
      end do
      call group%agree(error)
      call group%broadcast(choice, 0)
   end subroutine recall_choice

   subroutine store_choice(path, shape, choice, group, error)
      character(*), intent(in) :: path, shape, choice
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: text

      if (group%rank == 0 .and. len(path) > 0) then
         text = choice//" "//shape//line_feed
         if (stored_bytes(path) == 0) text = heading//line_feed//text
         call append_to_file(path, text, error)
      end if
      call group%agree(error)
   end subroutine store_choice

   !> A file that is missing is made, so that a wrong path fails before the tuning. One with other contents is refused.
   subroutine read_choices(path, lines, error)
      character(*), intent(in) :: path
      type(string), allocatable, intent(inout) :: lines(:)
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: text

      if (stored_bytes(path) == 0) then
         call append_to_file(path, "", error)
         return
      end if
      call read_file(path, text, error)
      if (allocated(error)) return
      if (index(text(:index(text//line_feed, line_feed) - 1), heading) > 0) then
         call split_at(text, line_feed, lines)
      else
         call fail(error, path//" is not a tuning file; name a new one")
      end if
   end subroutine read_choices
end module gb_choices
