!> On 16 ranks. Holds every variant's transposes against Table 2, for several rank counts and every process grid of
!> each. An element holds its own indices. Prints how many cases passed.
program gyro_table2
   use gb_errors, only: error_type
   use gb_group, only: default_message_limit, rank_group
   use gb_gyro_benchmark, only: new_scheme
   use gb_gyro_domain, only: gyro_domain
   use gb_gyro_scheme, only: averaged, bracketed, by_energy, by_pitch, collided, f_slices, initial, scheme_type
   use gb_gyro_settings, only: gyro_settings
   use gb_kinds, only: dp, i8
   use gb_session, only: session_type
   implicit none (type, external)

   !> Each column is one round of groups that work side by side.
   integer, parameter :: rounds(5, 3) = reshape([1, 2, 3, 4, 6, 12, 4, 0, 0, 0, 16, 0, 0, 0, 0], [5, 3])
   integer(i8), parameter :: grids(6, 6) = reshape([integer(i8) :: 8, 20, 8, 4, 4, 2, 6, 20, 12, 4, 2, 1, &
                                                    4, 20, 16, 2, 4, 1, 4, 20, 32, 2, 2, 1, &
                                                    11, 7, 5, 5, 7, 2, 1, 1, 1, 1, 1, 1], [6, 6])
   character(*), parameter :: variants(*) = [character(10) :: "paper", "fused", "overlapped"]
   type(session_type) :: session
   type(rank_group) :: group
   class(scheme_type), allocatable :: scheme
   integer(i8) :: ni, nj, nn, nk, ne, ns, first_mode, last_mode, passed
   integer :: round, i, grid, variant, modes, velocity, in_column, in_row

   call session%start()
   call session%open_world(ranks_per_node=8, message_limit=default_message_limit)
   passed = 0
   do round = 1, size(rounds, 2)
      call session%world%split(count([(sum(rounds(:i, round)) <= session%rank, i=1, size(rounds, 1))]), 0, group)
      do modes = 1, group%size
         if (mod(group%size, modes) /= 0) cycle
         do grid = 1, size(grids, 2)
            do variant = 1, size(variants)
               call check_case()
               if (group%rank == 0) passed = passed + 1
            end do
         end do
      end do
      call group%free()
   end do
   passed = session%world%total(passed)
   if (session%rank == 0) print "(i0, a)", passed, " cases passed"
   call session%finish()

contains

   subroutine check_case()
      type(gyro_settings) :: settings
      type(error_type), allocatable :: error
      complex(dp), allocatable :: linear(:)
      integer(i8) :: i, j, k, e, s, n, p

      ni = grids(1, grid)
      nj = grids(2, grid)
      nn = grids(3, grid)
      nk = grids(4, grid)
      ne = grids(5, grid)
      ns = grids(6, grid)
      velocity = group%size/modes
      in_column = mod(group%rank, modes)
      in_row = group%rank/modes
      first_mode = sum([((nn - p + modes - 1)/modes, p=0, in_column - 1)])
      last_mode = first_mode + (nn - in_column + modes - 1)/modes - 1

      settings%domain = gyro_domain(ni, nj, nn, nk, ne, ns, modes, velocity)
      if (mod(grid + variant + modes, 3) > 0) settings%transpose = "pipelined"
      settings%parts = 2
      call new_scheme(scheme, trim(variants(variant)), settings)
      call scheme%set_up(group, error)
      if (allocated(error)) error stop error%message

      linear = [(((((label(i, j, n, mod(p, nk), p/nk, s), i=0, ni - 1), j=0, nj - 1), p=in_row, ne*nk - 1, velocity), &
                  s=0, ns - 1), n=first_mode, last_mode)]
      scheme%arrays(initial)%values(:) = linear
      call scheme%spoil()
      call scheme%transpose_row(1)
      call expect("{i,e}, k", by_pitch, [(((((label(p/ne, j, n, k, mod(p, ne), s), j=0, nj - 1), k=0, nk - 1), &
                                            p=in_row, ni*ne - 1, velocity), s=0, ns - 1), n=first_mode, last_mode)])
      call scheme%transpose_row(2)
      call expect("{k,i}, e", by_energy, [(((((label(mod(p, ni), j, n, p/ni, e, s), j=0, nj - 1), e=0, ne - 1), &
                                             p=in_row, nk*ni - 1, velocity), s=0, ns - 1), n=first_mode, last_mode)])
      call scheme%transpose_row(3)
      call expect("R three times", collided, linear)
      call scheme%column_forward(collided, f_slices)
      call expect("[j], i, n", f_slices, nonlinear())
      call scheme%column_reverse(f_slices, bracketed)
      call expect("the reverse column transpose", averaged, linear)
      call scheme%free()
   end subroutine check_case

   !> The paper deals out j, and pads it with zeros. Ours deal out (j, {e,k}, species), with j fastest.
   function nonlinear() result(values)
      complex(dp), allocatable :: values(:)
      integer(i8) :: i, j, n, p, s, slice

      if (variants(variant) == "paper") then
         values = [(((((merge(label(i, j, n, mod(p, nk), p/nk, s), (0.0_dp, 0.0_dp), j < nj), i=0, ni - 1), &
                       n=0, nn - 1), p=in_row, ne*nk - 1, velocity), s=0, ns - 1), &
                    j=in_column, (nj + modes - 1)/modes*modes - 1, modes)]
         return
      end if
      allocate (values(0))
      slice = -1
      do s = 0, ns - 1
         do p = in_row, ne*nk - 1, velocity
            do j = 0, nj - 1
               slice = slice + 1
               if (mod(merge(j, slice, mod(nj, int(modes, i8)) == 0), int(modes, i8)) /= in_column) cycle
               values = [values, ((label(i, j, n, mod(p, nk), p/nk, s), i=0, ni - 1), n=0, nn - 1)]
            end do
         end do
      end do
   end function nonlinear

   pure complex(dp) function label(i, j, n, k, e, s)
      integer(i8), intent(in) :: i, j, n, k, e, s

      label = cmplx(1 + i + 100*j + 10000*n, k + 100*e + 10000*s, dp)
   end function label

   subroutine expect(stage, array, values)
      character(*), intent(in) :: stage
      integer, intent(in) :: array
      complex(dp), intent(in) :: values(:)

      if (all(abs(scheme%arrays(array)%values(:size(values)) - values) <= 0)) return
      print *, "wrong after ", stage, ": ", variants(variant), grids(:, grid), modes, velocity
      error stop 1
   end subroutine expect
end program gyro_table2
