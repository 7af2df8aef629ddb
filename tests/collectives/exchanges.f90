!> Every exchange, there and back, on awkward matrices, node shapes, message limits and thread counts, in one launch.
program exchanges_test
   use mpi_f08, only: MPI_COMM_WORLD, MPI_Finalize, MPI_Init_thread, MPI_THREAD_SERIALIZED
   use omp_lib, only: omp_set_num_threads
   use gb_errors, only: error_type
   use gb_exchange_facts, only: exchange_facts
   use gb_exchanges_factory, only: list_exchanges
   use gb_group, only: new_group, rank_group
   use gb_kinds, only: dp, gib, i8
   use gb_layouts_matrix, only: matrix_layout
   use gb_test_checks, only: expect
   use gb_text, only: str
   use gb_transposer, only: new_transposer, transposer
   implicit none (type, external)
   type(rank_group) :: one_node, in_threes, shuffled
   type(exchange_facts), allocatable :: exchanges(:)
   integer :: provided, i

   call MPI_Init_thread(MPI_THREAD_SERIALIZED, provided)
   call new_group(one_node, MPI_COMM_WORLD)
   call new_group(in_threes, MPI_COMM_WORLD, ranks_per_node=3)
   ! Even ranks first, so that a node's ranks are not neighbours.
   call in_threes%split(0, mod(in_threes%rank, 2), shuffled)

   call list_exchanges(exchanges)
   do i = 1, size(exchanges)
      associate (name => exchanges(i)%name)
         call there_and_back(trim(name), one_node, [1, 1, 1], gib, threads=1)
         call there_and_back(trim(name), one_node, [2*one_node%size, 3*one_node%size, 1], 48_i8, threads=1)
         call there_and_back(trim(name), in_threes, [3, 5, 1], gib, threads=1)
         call there_and_back(trim(name), shuffled, [7, 5, 3], 64_i8, threads=1)
         call there_and_back(trim(name), shuffled, [37, 23, 2], gib, threads=1)
         call there_and_back(trim(name), in_threes, [301, 259, 1], gib, threads=3)
      end associate
   end do
   if (one_node%rank == 0) print "(a)", str(size(exchanges))//" exchanges passed"
   call shuffled%free()
   call in_threes%free()
   call one_node%free()
   call MPI_Finalize()

contains

   subroutine there_and_back(name, ranks, extents, limit, threads)
      character(*), intent(in) :: name
      type(rank_group), intent(in) :: ranks
      integer, intent(in) :: extents(3), threads
      integer(i8), intent(in) :: limit
      type(rank_group) :: group
      type(transposer) :: transpose
      type(error_type), allocatable :: error
      complex(dp), allocatable :: whole(:, :, :), before(:), after(:)
      integer, allocatable :: rows(:), columns(:)
      character(:), allocatable :: what
      integer :: r, c, p

      what = name//" to transpose "//str(extents)
      group = ranks
      group%message_limit = limit
      call omp_set_num_threads(threads)
      call new_transposer(transpose, name, matrix_layout(group%size, extents(1), extents(2), extents(3)), group, &
                          .true., error)
      call expect(.not. allocated(error), what)

      call deal(extents(1), group, rows)
      call deal(extents(2), group, columns)
      allocate (whole(extents(1), extents(2), extents(3)))
      do concurrent(r=1:extents(1), c=1:extents(2), p=1:extents(3))
         whole(r, c, p) = cmplx(r, c + 1000*p, dp)
      end do
      allocate (before, source=pack(whole(:, columns, :), .true.))
      allocate (after, source=pack(reshape(whole(rows, :, :), [extents(2), size(rows), extents(3)], order=[2, 1, 3]), &
                                   .true.))

      transpose%input%values = before
      transpose%output%values = -1
      call transpose%forward()
      call expect(all(abs(transpose%output%values - after) <= 0), what)
      call expect(all(abs(transpose%input%values - before) <= 0), what//" and keep its input")

      ! The way back uses the other interface, and the other kind of store.
      transpose%output%values = 2*after
      transpose%back%stream = .true.
      call transpose%back%start(transpose%output, transpose%input)
      call transpose%back%progress()
      call transpose%back%finish()
      call expect(all(abs(transpose%input%values - 2*before) <= 0), what//" back")
      call transpose%free()
   end subroutine there_and_back

   !> This rank's indices, from 1: each rank in turn takes its share of what is left, rounded up.
   subroutine deal(extent, group, indices)
      integer, intent(in) :: extent
      type(rank_group), intent(in) :: group
      integer, allocatable, intent(out) :: indices(:)
      integer :: dealt, share, rank, j

      dealt = 0
      share = 0
      do rank = 0, group%rank
         dealt = dealt + share
         share = ceiling(real(extent - dealt, dp)/(group%size - rank))
      end do
      indices = [(dealt + j, j=1, share)]
   end subroutine deal
end program exchanges_test
