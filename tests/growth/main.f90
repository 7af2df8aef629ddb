!> Plans and sets up our exchanges as one rank among very many, and prints what that took. The other ranks are
!> pretended: a set-up moves no payload, so it cannot tell.
program growth
   use mpi_f08, only: MPI_COMM_SELF, MPI_Finalize, MPI_Init, MPI_Wtime
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_exchange_plan, only: plan_exchange
   use gb_exchanges_factory, only: free_exchange, new_exchange
   use gb_group, only: new_group, rank_group
   use gb_kinds, only: dp, gib, i8
   use gb_layout, only: layout_type, new_reverse_layout
   use gb_layouts_column, only: column_layout
   use gb_layouts_matrix, only: matrix_layout
   use gb_layouts_row, only: row_layout
   use gb_plan, only: launch_shape, plan_type
   use gb_test_checks, only: argument, expect
   use gb_test_counted, only: bytes_allocated, counted_layout, questions
   use gb_text, only: append
   implicit none (type, external)
   integer, parameter :: ranks_per_node = 16
   type(rank_group) :: alone
   character(16) :: word
   integer(i8) :: many, root
   integer :: ranks, i

   call MPI_Init()
   call new_group(alone, MPI_COMM_SELF)
   do i = 1, command_argument_count()
      word = argument(i)
      read (word, *) ranks
      many = ranks
      root = nint(sqrt(real(ranks, dp)), i8)
      ! In the first two, every rank has something for every other. An odd extent is a row layout's worst case.
      call set_up_each("matrix", matrix_layout(ranks, many, many))
      call set_up_each("column", column_layout(ranks, inner=1, slices=many, modes=many))
      call set_up_each("row", row_layout(ranks, na=127, nb=root, nc=root))
   end do
   call alone%free()
   call MPI_Finalize()

contains

   subroutine set_up_each(what, layout)
      character(*), intent(in) :: what
      class(layout_type), intent(in) :: layout

      call set_up("pipelined", what, layout)
      call set_up("direct", what, layout)
   end subroutine set_up_each

   subroutine set_up(name, what, layout)
      character(*), intent(in) :: name, what
      class(layout_type), intent(in) :: layout
      type(counted_layout) :: counted
      type(rank_group) :: group
      type(plan_type) :: plan
      class(exchange_type), allocatable :: exchange
      type(error_type), allocatable :: error
      real(dp) :: started
      integer :: rank

      group = alone
      group%size = layout%ranks
      group%node_size = ranks_per_node
      group%nodes = layout%ranks/ranks_per_node
      allocate (group%node_of(0:layout%ranks - 1))
      group%node_of(:) = [(rank/ranks_per_node, rank=0, layout%ranks - 1)]
      call new_reverse_layout(counted%reverse_layout, layout)
      call append(plan%axis_names, "ranks")
      plan%axis_sizes = [layout%ranks]

      bytes_allocated = 0
      questions = 0
      started = MPI_Wtime()
      call plan_exchange(plan, what, name, counted, launch_shape(layout%ranks, 1, ranks_per_node, gib), 1, 1)
      call new_exchange(exchange, name, counted, group, error)
      call expect(.not. allocated(error), name//" to be set up")
      print "(a, 1x, a, 3(1x, i0), es10.2)", name, what, layout%ranks, questions, bytes_allocated, MPI_Wtime() - started
      call free_exchange(exchange)
      deallocate (group%node_of)
   end subroutine set_up
end program growth
