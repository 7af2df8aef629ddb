!> The main program of every benchmark.
module gb_driver
   use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
   use gb_benchmark, only: benchmark, role_tuner, variant_entry
   use gb_errors, only: error_type, fail
   use gb_files, only: append_to_file, open_to_read, print_line, reader_type, stored_bytes
   use gb_invocation, only: invocation_type, read_invocation
   use gb_kinds, only: dp, i8
   use gb_measure, only: list_contenders, measure, measurement
   use gb_options, only: command_arguments
   use gb_plan, only: plan_type
   use gb_process, only: exit_process, utc_now
   use gb_provenance, only: collect_provenance, commit, version
   use gb_record, only: launch_facts, plan_line, record_line
   use gb_session, only: launched_size, session_type
   use gb_simulation, only: simulated
   use gb_site, only: site_type, survey_site
   use gb_table, only: print_heading, print_row
   use gb_text, only: position_in, starts_with, string
   implicit none (type, external)
   private
   public :: run_benchmark, end_program

   integer, parameter :: exit_ok = 0, exit_wrong = 1, exit_bad_input = 2

contains

   !> Returns the exit status, alike on all ranks.
   integer function run_benchmark(model, name, summary) result(status)
      class(benchmark), intent(in) :: model
      character(*), intent(in) :: name, summary
      type(string), allocatable :: arguments(:)
      type(session_type) :: session
      type(invocation_type) :: invocation
      type(error_type), allocatable :: error
      logical :: has_launcher

      status = exit_ok
      call command_arguments(arguments)
      ! A question needs no MPI, which a login node may refuse to start. Under a launcher, MPI picks one rank to answer.
      has_launcher = launched_size() > 0
      if (has_launcher .or. .not. only_asks(arguments)) call session%start()
      call read_invocation(invocation, arguments, model, session%size, error)

      if (invocation%wants_help .or. invocation%wants_version .or. invocation%wants_list) then
         if (allocated(error)) deallocate (error)
         if (session%rank == 0) call answer(invocation, model, name, summary)
      else if (allocated(error)) then
         continue
      else if (invocation%wants_plan) then
         if (session%rank == 0) call print_plans(invocation, name, error)
      else
         call session%check_size(invocation%expected_ranks, error)
         if (.not. allocated(error)) call session%read_rank_map(invocation%rank_map, error)
         if (.not. allocated(error)) call run_variants(invocation, name, session, status, error)
      end if

      if (allocated(error)) then
         if (status == exit_ok) status = exit_bad_input
         if (session%rank == 0) write (error_unit, "(a)") "gyrobench-"//name//": "//error%message
      end if
      call session%finish()
   end function run_benchmark

   !> A main program's last statement. `stop` would print the status on every rank, and gfortran 11 cannot quieten it.
   subroutine end_program(status)
      integer, intent(in) :: status

      flush (output_unit)
      flush (error_unit)
      ! Success returns, so that a coarray runtime can end in its own way.
      if (status /= exit_ok .or. simulated) call exit_process(status)
   end subroutine end_program

   pure logical function only_asks(arguments)
      type(string), intent(in) :: arguments(:)

      only_asks = position_in(arguments, "--help") + position_in(arguments, "--version") &
                  + position_in(arguments, "--list-variants") + position_in(arguments, "--plan") > 0
   end function only_asks

   subroutine answer(invocation, model, name, summary)
      type(invocation_type), intent(in) :: invocation
      class(benchmark), intent(in) :: model
      character(*), intent(in) :: name, summary
      type(variant_entry), allocatable :: variants(:)
      integer :: i

      if (invocation%wants_help) then
         print "(a, /)", "Usage: [mpirun -n N] gyrobench-"//name//" [options]", summary
         print "(a)", (invocation%help(i)%text, i=1, size(invocation%help))
         print "(/, a)", "A choice (a|b) may also be a list, or all. Threads come from OMP_NUM_THREADS."
         print "(a)", "Exit status: 0 no check failed, 1 a result was wrong, 2 bad input or a failed write."
      else if (invocation%wants_version) then
         print "(a)", "gyrobench-"//name//" "//version//" ("//commit()//")"
      else
         call model%variants(variants)
         print "(a, t21, 1x, a)", (variants(i)%name, variants(i)%description, i=1, size(variants))
      end if
   end subroutine answer

   subroutine print_plans(invocation, name, error)
      type(invocation_type), intent(in) :: invocation
      character(*), intent(in) :: name
      type(error_type), allocatable, intent(out) :: error
      type(string), allocatable :: contenders(:)
      type(plan_type) :: plan
      integer :: c, v

      do c = 1, size(invocation%cases)
         do v = 1, size(invocation%variants)
            associate (one => invocation%cases(c), variant => invocation%variants(v))
               if (variant%role == role_tuner) then
                  ! Its choice is not known before it runs.
                  call list_contenders(one%bench, contenders)
                  call one%bench%plan(contenders(1)%text, plan)
               else
                  call one%bench%plan(variant%name, plan)
               end if
               call print_line(plan_line(name, variant%name, one%bench%launch, one%parameters, plan), error)
               if (allocated(error)) return
            end associate
         end do
      end do
   end subroutine print_plans

   subroutine run_variants(invocation, name, session, status, error)
      type(invocation_type), intent(inout) :: invocation
      character(*), intent(in) :: name
      type(session_type), intent(inout) :: session
      integer, intent(inout) :: status
      type(error_type), allocatable, intent(out) :: error
      type(error_type), allocatable :: write_error
      type(launch_facts) :: launch
      type(site_type) :: site
      type(measurement) :: outcome
      integer :: position, ran, c, v

      call begin_launch(invocation, name, session, site, launch, error)
      if (allocated(error)) return
      position = 0
      ran = 0
      do c = 1, size(invocation%cases)
         do v = 1, size(invocation%variants)
            associate (one => invocation%cases(c), variant => invocation%variants(v))
               position = position + 1
               call measure(outcome, one%bench, variant, session, site, opens_launch=position == 1)
               if (session%rank == 0) then
                  call print_row(variant, one%label, outcome)
                  call store(invocation, record_line(launch, variant, position, one%parameters, outcome), &
                             outcome%audit%lost_file, write_error)
               end if
               if (.not. allocated(outcome%error)) ran = ran + 1
               call judge(outcome, variant%name//one%label, invocation%named, status, error)
            end associate
            call session%world%agree(write_error)
            if (allocated(write_error)) then
               if (allocated(error)) write_error%message = error%message//". Also "//write_error%message
               call move_alloc(write_error, error)
               return
            end if
         end do
      end do
      if (ran == 0 .and. .not. allocated(error)) call fail(error, "no variant can run: "//outcome%error%message)
   end subroutine run_variants

   subroutine begin_launch(invocation, name, session, site, launch, error)
      type(invocation_type), intent(inout) :: invocation
      character(*), intent(in) :: name
      type(session_type), intent(inout) :: session
      type(site_type), intent(out) :: site
      type(launch_facts), intent(out) :: launch
      type(error_type), allocatable, intent(out) :: error
      integer :: ranks_per_node, threads, c

      call session%open_world(invocation%ranks_per_node, invocation%cases(1)%bench%launch%message_limit)
      if (session%rank == 0 .and. len(invocation%output) > 0) call append_records(invocation%output, "", error)
      call session%world%agree(error)
      if (allocated(error)) then
         error%message = "--output: "//error%message//"; try a file in a folder that you can write to"
         return
      end if

      threads = invocation%cases(1)%bench%launch%threads
      call survey_site(site, session%world, threads)
      ranks_per_node = int(session%world%largest(int(session%world%node_size, i8)))
      threads = int(session%world%largest(int(threads, i8)))
      do c = 1, size(invocation%cases)
         invocation%cases(c)%bench%launch%ranks_per_node = ranks_per_node
         invocation%cases(c)%bench%launch%threads = threads
      end do

      launch%program_name = name
      launch%launch_id = invocation%launch_id
      if (len(launch%launch_id) == 0) launch%launch_id = random_id()
      launch%started = utc_now()
      launch%ranks = session%size
      launch%threads = threads
      launch%nodes = session%world%nodes
      launch%saw_mpi_start = session%started_mpi
      call collect_provenance(launch%provenance, session%world, site%host, site%free_bytes, session%thread_level)
      if (session%rank == 0) call print_heading(launch, invocation%cases(1)%parameters)
   end subroutine begin_launch

   !> A wrong result outranks bad input. Of several causes, the first is told.
   subroutine judge(outcome, label, named, status, error)
      type(measurement), intent(in) :: outcome
      character(*), intent(in) :: label
      logical, intent(in) :: named
      integer, intent(inout) :: status
      type(error_type), allocatable, intent(inout) :: error

      if (allocated(outcome%audit%wrong) .and. status /= exit_wrong) then
         status = exit_wrong
         call fail(error, label//" gave a wrong result: "//outcome%audit%wrong%message)
      else if (allocated(outcome%error) .and. .not. allocated(error)) then
         if (named .or. .not. outcome%error%unavailable) then
            call fail(error, "--variant "//label//" cannot run: "//outcome%error%message)
         end if
      end if
   end subroutine judge

   !> A variant that lost a file is not stored, so that whoever reads the records does not take it for a success.
   subroutine store(invocation, line, lost_file, error)
      type(invocation_type), intent(in) :: invocation
      character(*), intent(in) :: line
      type(error_type), allocatable, intent(in) :: lost_file
      type(error_type), allocatable, intent(out) :: error

      if (allocated(lost_file)) then
         error = lost_file
      else if (len(invocation%output) > 0) then
         call append_records(invocation%output, line//new_line(line), error)
         if (allocated(error)) error%message = "--output: "//error%message
      end if
      ! The measurement may have cost hours of a large machine.
      if (allocated(error) .and. len(invocation%output) > 0) then
         print "(a)", line
         error%message = error%message//"; the record is on standard output"
      end if
   end subroutine store

   !> Asks each time what the file holds, since the run itself may have put a checkpoint or a history there.
   subroutine append_records(path, text, error)
      character(*), intent(in) :: path, text
      type(error_type), allocatable, intent(out) :: error
      ! White space, and the byte-order mark that an editor may have added.
      character(*), parameter :: blank = " "//achar(9)//achar(10)//achar(13)//char(239)//char(187)//char(191)
      character(:), allocatable :: opening
      type(reader_type) :: file

      if (stored_bytes(path) > 0 .and. .not. starts_with(path, "/dev/")) then
         call open_to_read(file, path)
         call file%read_text(opening, int(min(64_i8, stored_bytes(path))))
         call file%close(error)
         if (allocated(error)) return
         opening = opening//"{"
         if (scan(opening, "{") /= verify(opening, blank)) then
            call fail(error, "'"//path//"' holds something other than records")
            return
         end if
      end if
      call append_to_file(path, text, error)
   end subroutine append_records

   function random_id() result(id)
      character(16) :: id
      real(dp) :: draws(2)

      call random_init(repeatable=.false., image_distinct=.false.)
      call random_number(draws)
      write (id, "(2z8.8)") int(draws*2.0_dp**32, i8)
   end function random_id
end module gb_driver
