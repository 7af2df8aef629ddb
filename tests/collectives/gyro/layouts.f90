!> Carries out seeded random row and column layouts in one process, with the real copy kernels, and holds the result
!> against the definition of each distribution. Prints how many cases passed.
program gyro_layouts
   use gb_copy, only: copy_patches
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8
   use gb_layout, only: layout_type, new_reverse_layout, reverse_layout
   use gb_layouts_column, only: column_layout
   use gb_layouts_row, only: row_layout
   use gb_patch, only: elements
   implicit none (type, external)

   type :: share
      complex(dp), allocatable :: values(:)
   end type share

   integer, parameter :: cases = 200
   integer(i8) :: draws
   integer :: number

   draws = 0
   do number = 1, cases
      call check_row()
      call check_column()
   end do
   print "(i0, a)", cases, " cases passed"

contains

   integer(i8) function draw(most)
      integer, intent(in) :: most

      draws = draws + 1
      draw = 1 + mod(hash(draws, 2005_i8), int(most, i8))
   end function draw

   subroutine check_row()
      type(row_layout) :: row
      type(reverse_layout) :: back
      type(share), allocatable :: before(:), after(:)
      integer :: rank, peer

      row%ranks = int(draw(merge(4, 40, mod(number, 2) == 0)))
      row%na = draw(13)
      row%nb = draw(13)
      row%nc = draw(24)
      row%inner = draw(merge(24, 3, mod(number, 4) == 0))
      row%outer = draw(3)
      row%input_whole_first = draw(2) == 1
      row%output_whole_first = draw(2) == 1
      allocate (before(0:row%ranks - 1), after(0:row%ranks - 1))
      do rank = 0, row%ranks - 1
         before(rank)%values = row_share(row, rank, turned=.false.)
         after(rank)%values = row_share(row, rank, turned=.true.)
      end do
      call new_reverse_layout(back, row)
      call check_moves([row], before, after)
      call check_moves([back], after, before)
      if (sum(elements(row%largest_block())) /= &
          maxval([((row%block_elements(rank, peer), rank=0, row%ranks - 1), peer=0, row%ranks - 1)])) then
         error stop "largest_block is not the largest"
      end if
   end subroutine check_row

   !> Each element holds its indices.
   function row_share(row, rank, turned) result(values)
      type(row_layout), intent(in) :: row
      integer, intent(in) :: rank
      logical, intent(in) :: turned
      complex(dp), allocatable :: values(:), plane(:, :)
      integer(i8) :: outer, stacked, whole, inner, abc(3)

      allocate (values(0), plane(row%inner, 0:merge(row%nb, row%nc, turned) - 1))
      do outer = 1, row%outer
         do stacked = rank, row%na*merge(row%nc, row%nb, turned) - 1, row%ranks
            do whole = 0, ubound(plane, 2, i8)
               abc = [stacked/row%nb, mod(stacked, row%nb), whole]
               if (turned) abc = [mod(stacked, row%na), whole, stacked/row%na]
               plane(:, whole) = [(cmplx(sum(abc*[1, 100, 10000]), inner + 100*outer, dp), inner=1, row%inner)]
            end do
            if (merge(row%output_whole_first, row%input_whole_first, turned)) then
               values = [values, transpose(plane)]
            else
               values = [values, plane]
            end if
         end do
      end do
   end function row_share

   subroutine check_column()
      type(column_layout) :: column
      type(column_layout), allocatable :: parts(:)
      type(reverse_layout), allocatable :: back(:)
      type(share), allocatable :: before(:), after(:)
      integer(i8) :: i, slice, n, first, last
      integer :: rank, part

      column%ranks = int(draw(17))
      column%inner = draw(40)
      column%slices = draw(45)
      column%modes = draw(20)
      column%parts = int(draw(5))
      allocate (before(0:column%ranks - 1), after(0:column%ranks - 1))
      last = 0
      do rank = 0, column%ranks - 1
         first = last + 1
         last = last + (column%modes - rank + column%ranks - 1)/column%ranks
         before(rank)%values = [(((cmplx(i + 100*slice, n, dp), i=1, column%inner), slice=1, column%slices), &
                                 n=first, last)]
         after(rank)%values = [(((cmplx(i + 100*slice, n, dp), i=1, column%inner), n=1, column%modes), &
                                slice=rank + 1, column%slices, column%ranks)]
      end do
      allocate (parts(column%parts), source=column)
      allocate (back(column%parts))
      do part = 1, column%parts
         parts(part)%part = part - 1
         call new_reverse_layout(back(part), parts(part))
      end do
      call check_moves(parts, before, after)
      call check_moves(back, after, before)
   end subroutine check_column

   !> Together the layouts must move each element once, and their closed forms must count what their patches do.
   subroutine check_moves(layouts, before, after)
      class(layout_type), intent(in) :: layouts(:)
      type(share), intent(in) :: before(0:), after(0:)
      complex(dp), allocatable :: output(:)
      integer(i8) :: moved(0:size(before) - 1, 0:size(before) - 1, size(layouts))
      integer :: from, to, i

      do to = 0, size(after) - 1
         output = spread((-1.0_dp, -1.0_dp), 1, size(after(to)%values))
         do i = 1, size(layouts)
            if (layouts(i)%input_size(to) /= size(before(to)%values)) error stop "input_size is wrong"
            if (layouts(i)%output_size(to) /= size(output)) error stop "output_size is wrong"
            do from = 0, size(before) - 1
               call copy_patches(layouts(i)%block(from, to), before(from)%values, output, stream=mod(number, 3) > 0)
               moved(from, to, i) = sum(elements(layouts(i)%block(from, to)))
               if (moved(from, to, i) /= layouts(i)%block_elements(from, to)) error stop "block_elements is wrong"
            end do
            if (sum(moved(:, to, i)) /= layouts(i)%elements_to(to)) error stop "elements_to is wrong"
         end do
         if (sum(moved(:, to, :)) /= size(output)) error stop "an element moves twice, or never"
         if (.not. all(abs(output - after(to)%values) <= 0)) error stop "an element is misplaced"
      end do
      do i = 1, size(layouts)
         if (any(sum(moved(:, :, i), dim=2) /= [(layouts(i)%elements_from(from), from=0, size(before) - 1)])) then
            error stop "elements_from is wrong"
         end if
      end do
   end subroutine check_moves
end program gyro_layouts
