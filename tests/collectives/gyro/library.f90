!> The row and column transposes as a user calls them, on every exchange.
program gyro_library
   use mpi_f08, only: MPI_Comm_rank, MPI_Comm_size, MPI_COMM_WORLD, MPI_Finalize, MPI_Init
   use gb_exchange_facts, only: exchange_facts
   use gb_exchanges_factory, only: list_exchanges
   use gb_kinds, only: dp, i8
   use gyrobench_collectives, only: block_size, block_start, distributed_transpose, error_type, new_column_transpose, &
                                    new_row_transpose
   implicit none (type, external)
   type(distributed_transpose) :: transpose
   type(error_type), allocatable :: error
   type(exchange_facts), allocatable :: exchanges(:)
   integer :: rank, ranks, number

   call MPI_Init()
   call MPI_Comm_rank(MPI_COMM_WORLD, rank)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks)
   call list_exchanges(exchanges)
   do number = 1, size(exchanges)
      call check_row(exchanges(number)%name, 2_i8, 5_i8, 3_i8, 7_i8, 3_i8)
      call check_column(exchanges(number)%name, 3_i8, 7_i8, 5_i8)
   end do
   call check_row("pipelined", 2_i8, 0_i8, 3_i8, 7_i8, 1_i8)
   call check_column("pipelined", 3_i8, 0_i8, 5_i8)
   call new_row_transpose(transpose, MPI_COMM_WORLD, 1_i8, [2_i8, -2_i8, 2_i8], 1_i8, "xor", error)
   if (.not. allocated(error)) error stop "a negative extent was accepted"
   if (rank == 0) print "(i0, a)", size(exchanges), " exchanges passed"
   call MPI_Finalize()

contains

   subroutine check_row(exchange, inner, na, nb, nc, outer)
      character(*), intent(in) :: exchange
      integer(i8), intent(in) :: inner, na, nb, nc, outer
      integer(i8) :: i, b, c, p, o

      call new_row_transpose(transpose, MPI_COMM_WORLD, inner, [na, nb, nc], outer, exchange, error)
      call check([((((cmplx(p/nb + 10*mod(p, nb) + 100*c, i + 10*o, dp), i=1, inner), c=0, nc - 1), &
                    p=rank, na*nb - 1, ranks), o=1, outer)], &
                 [((((cmplx(mod(p, na) + 10*b + 100*(p/na), i + 10*o, dp), i=1, inner), b=0, nb - 1), &
                    p=rank, nc*na - 1, ranks), o=1, outer)])
   end subroutine check_row

   subroutine check_column(exchange, inner, slices, modes)
      character(*), intent(in) :: exchange
      integer(i8), intent(in) :: inner, slices, modes
      integer(i8) :: i, j, n, first

      first = block_start(modes, ranks, rank)
      call new_column_transpose(transpose, MPI_COMM_WORLD, inner, slices, modes, exchange, error)
      call check([(((cmplx(i + 10*j, n, dp), i=1, inner), j=0, slices - 1), &
                   n=first, first + block_size(modes, ranks, rank) - 1)], &
                 [(((cmplx(i + 10*j, n, dp), i=1, inner), n=0, modes - 1), j=rank, slices - 1, ranks)])
   end subroutine check_column

   subroutine check(before, after)
      complex(dp), intent(in) :: before(:), after(:)

      if (allocated(error)) error stop error%message
      if (size(transpose%input) /= size(before) .or. size(transpose%output) /= size(after)) error stop "wrong sizes"
      transpose%input = before
      call transpose%forward()
      if (any(abs(transpose%output - after) > 0)) error stop "forward misplaced an element"
      transpose%input = -1
      call transpose%backward()
      if (any(abs(transpose%input - before) > 0)) error stop "backward is not the inverse"
      call transpose%free()
   end subroutine check
end program gyro_library
