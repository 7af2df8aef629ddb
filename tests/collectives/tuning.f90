!> What "auto" tries and keeps, and what the tuner spares itself. The workloads only count, or wait.
!> The argument is a file for the choices.
module gb_test_tried
   use mpi_f08, only: MPI_Wtime
   use gb_errors, only: decline, error_type
   use gb_kinds, only: dp
   use gb_workload, only: workload
   implicit none (type, external)
   private
   public :: counting_work, trials, slow_steps

   integer :: trials = 0, slow_steps = 0

   type, extends(workload) :: counting_work
      logical :: slow = .false.
      integer :: latest = 0
   contains
      procedure :: set_up, prepare, step, tear_down
   end type counting_work

contains

   subroutine set_up(self, variant, error)
      class(counting_work), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      trials = trials + 1
      self%slow = variant == "slow"
      if (variant == "absent") call decline(error, "absent")
   end subroutine set_up

   subroutine prepare(self, step)
      class(counting_work), intent(inout) :: self
      integer, intent(in) :: step

      self%latest = step
   end subroutine prepare

   subroutine step(self)
      class(counting_work), intent(inout) :: self
      real(dp) :: until

      if (.not. self%slow) return
      slow_steps = slow_steps + 1
      until = MPI_Wtime() + 0.1_dp
      do while (MPI_Wtime() < until)
      end do
   end subroutine step

   subroutine tear_down(self)
      class(counting_work), intent(inout) :: self

      self%latest = 0
   end subroutine tear_down
end module gb_test_tried

program tuning
   use mpi_f08, only: MPI_COMM_SELF, MPI_Finalize, MPI_Init
   use gb_candidates, only: list_candidates
   use gb_choices, only: recall_choice, store_choice
   use gb_errors, only: error_type
   use gb_exchange, only: array_kind
   use gb_files, only: replace_file
   use gb_group, only: new_group, rank_group
   use gb_kinds, only: dp, i8
   use gb_layouts_matrix, only: matrix_layout
   use gb_test_checks, only: argument, expect
   use gb_test_tried, only: counting_work, slow_steps, trials
   use gb_text, only: join, split_at, string
   use gb_tuner, only: pick_fastest
   implicit none (type, external)
   type(rank_group) :: group
   type(counting_work) :: work
   type(string), allocatable :: names(:)
   type(error_type), allocatable :: error
   character(:), allocatable :: winner, shape

   call MPI_Init()
   call new_group(group, MPI_COMM_SELF)
   call split_at("absent,quick,slow", ",", names)
   call pick_fastest(work, names, group, winner, error)
   call expect(winner == "quick" .and. slow_steps == 2, "a hopeless candidate to get a first step and one more")
   trials = 0
   call pick_fastest(work, names, group, winner, error, budget=0.0_dp)
   call expect(winner == "quick" .and. trials == 2, "the trials to end with the first that runs, without time")

   call replace_file(argument(1), "# gyrobench tuning 1"//new_line("a")//"slow old", error)
   call store_choice(argument(1), "new", "quick", group, error)
   call recall_choice(argument(1), "old", names, group, winner, error)
   call expect(winner == "slow", "a last line without its end to outlast the next choice")
   call recall_choice(argument(1), "new", names, group, winner, error)
   call expect(winner == "quick", "the next choice on a line of its own")
   call store_choice("/dev/full", "new", "quick", group, error)
   call expect(allocated(error), "a full disk to be reported")

   ! As one of 64 ranks, on 16 nodes.
   group%size = 64
   group%nodes = 16
   group%node_size = 4
   call list_candidates(matrix_layout(64, 64_i8, 64_i8), group, array_kind(), .false., names, shape)
   print "(a)", join(names, " ")
   call list_candidates(matrix_layout(64, 8192_i8, 8192_i8), group, array_kind(own=.true.), .false., names, shape)
   print "(a)", join(names, " ")
   call MPI_Finalize()
end program tuning
