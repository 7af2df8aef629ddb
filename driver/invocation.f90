!> What the user asked for: the options that every program has, and one configured benchmark for each case.
module gb_invocation
   use gb_benchmark, only: benchmark, variant_entry
   use gb_errors, only: error_type
   use gb_group, only: default_message_limit
   use gb_json, only: json_object
   use gb_kinds, only: i8
   use gb_options, only: new_options, option_set
   use gb_process_grid, only: most_ranks
   use gb_simulation, only: simulated
   use gb_text, only: append, join, nearest_word, position_in, split_at, string
!$ use omp_lib, only: omp_get_max_threads
   implicit none (type, external)
   private
   public :: invocation_type, read_invocation

   !> One combination of the choices that were given as lists.
   type :: benchmark_case
      class(benchmark), allocatable :: bench
      type(json_object) :: parameters
      character(:), allocatable :: label
   end type benchmark_case

   type :: invocation_type
      logical :: wants_help = .false., wants_version = .false., wants_list = .false., wants_plan = .false.
      type(string), allocatable :: help(:)
      type(benchmark_case), allocatable :: cases(:)
      type(variant_entry), allocatable :: variants(:)
      !> Whether the user named them. One that was named and cannot run is an error.
      logical :: named = .false.
      character(:), allocatable :: output, launch_id, rank_map
      !> 0 for any number.
      integer :: expected_ranks = 0
      !> 0 for real nodes.
      integer :: ranks_per_node = 0
   end type invocation_type

   integer, parameter :: most_steps = 10**7

contains

   !> `world_size` is 0 if MPI is not running. The "wants" and the help are valid even after an error.
   subroutine read_invocation(invocation, arguments, model, world_size, error)
      type(invocation_type), intent(out) :: invocation
      type(string), intent(in) :: arguments(:)
      class(benchmark), intent(in) :: model
      integer, intent(in) :: world_size
      type(error_type), allocatable, intent(out) :: error
      type(option_set) :: options
      type(benchmark_case) :: first
      integer :: i

      call read_case(1, first)
      invocation%help = options%help
      allocate (invocation%cases(options%cases))
      do i = 1, size(invocation%cases)
         if (.not. allocated(error)) call read_case(i, invocation%cases(i))
      end do

   contains

      subroutine read_case(number, one)
         integer, intent(in) :: number
         type(benchmark_case), intent(out) :: one

         call new_options(options, arguments, number)
         allocate (one%bench, source=model)
         options%shapes_work = .false.
         call read_actions(invocation, options)
         call read_variants(invocation, options, model)
         one%bench%variants_asked = size(invocation%variants)
         call read_launch(invocation, options, one%bench, world_size)
         options%shapes_work = .true.
         call read_work(invocation, options, one%bench)
         call one%bench%configure(options)
         associate (launch => one%bench%launch)
            launch%ranks = max(1, launch%ranks)
            launch%ranks_per_node = launch%ranks
            if (invocation%ranks_per_node > 0) launch%ranks_per_node = min(launch%ranks, invocation%ranks_per_node)
         end associate
         call options%finish(error)
         one%parameters = options%parameters
         one%label = options%label
      end subroutine read_case
   end subroutine read_invocation

   subroutine read_actions(invocation, options)
      type(invocation_type), intent(inout) :: invocation
      type(option_set), intent(inout) :: options

      call options%flag("help", invocation%wants_help, "Print this and stop.")
      call options%flag("version", invocation%wants_version, "Print the version and stop.")
      call options%flag("list-variants", invocation%wants_list, "Print the variants and stop.")
      call options%flag("plan", invocation%wants_plan, "Print what would be sent and held, as JSON, and stop.")
      call options%text("output", invocation%output, "FILE", "Append one JSON record per variant.")
      call options%text("launch-id", invocation%launch_id, "TEXT", "The records' launch_id; random by default.")
   end subroutine read_actions

   subroutine read_variants(invocation, options, model)
      type(invocation_type), intent(inout) :: invocation
      type(option_set), intent(inout) :: options
      class(benchmark), intent(in) :: model
      type(variant_entry), allocatable :: known(:)
      type(string), allocatable :: names(:), wanted(:)
      character(:), allocatable :: typed
      integer :: i

      call model%variants(known)
      do i = 1, size(known)
         call append(names, known(i)%name)
      end do
      typed = trim(model%default_variant)
      call options%text("variant", typed, "a,b", "The variants to run, in this order, on identical data.")
      invocation%named = typed /= "all"
      if (invocation%named) then
         call split_at(typed, ",", wanted)
      else if (invocation%wants_plan .and. .not. options%given("variant")) then
         call append(wanted, known(1)%name)
      else
         allocate (wanted, source=names)
      end if

      if (allocated(invocation%variants)) deallocate (invocation%variants)
      allocate (invocation%variants(size(wanted)))
      do i = 1, size(wanted)
         if (position_in(names, wanted(i)%text) > 0) then
            invocation%variants(i) = known(position_in(names, wanted(i)%text))
         else
            call options%reject("variant", "'"//wanted(i)%text//"' is not one of "//join(names, ", "), &
                                nearest_word(wanted(i)%text, names))
         end if
      end do
   end subroutine read_variants

   subroutine read_launch(invocation, options, bench, world_size)
      type(invocation_type), intent(inout) :: invocation
      type(option_set), intent(inout) :: options
      class(benchmark), intent(inout) :: bench
      integer, intent(in) :: world_size
      integer :: threads

      threads = 1
!$    threads = omp_get_max_threads()
      bench%launch%ranks = world_size
      bench%launch%threads = merge(threads, 1, world_size > 0)
      call options%get("expect-ranks", invocation%expected_ranks, "Fail unless the launch has this many ranks.", &
                       least=1)
      call options%get("ranks", bench%launch%ranks, "The rank count for --plan.", least=1, most=most_ranks)
      call options%get("threads", bench%launch%threads, "The thread count for --plan.", least=1, most=4096)
      if (invocation%wants_plan) then
         if (options%given("procs") .and. .not. options%given("ranks") .and. world_size == 1) bench%launch%ranks = 0
      else if (bench%launch%ranks /= world_size) then
         call options%reject("ranks", "only --plan takes a rank count; a run has its launcher's", "4 --plan")
      else if (options%given("threads") .and. bench%launch%threads /= threads) then
         call options%reject("threads", "only --plan takes a thread count; a run has OMP_NUM_THREADS", "4 --plan")
      end if
   end subroutine read_launch

   subroutine read_work(invocation, options, bench)
      type(invocation_type), intent(inout) :: invocation
      type(option_set), intent(inout) :: options
      class(benchmark), intent(inout) :: bench
      character(13) :: only

      if (simulated) then ! There is no noise to average out, and nothing to warm up.
         bench%steps = 1
         bench%warmup = 0
      end if
      call options%get("steps", bench%steps, "Timed steps.", least=1, most=most_steps)
      call options%get("warmup", bench%warmup, "Untimed steps before the timed ones.", least=0, most=most_steps)
      call options%get("seed", bench%seed, "Chooses the input data.", least=0_i8, most=huge(0_i8))

      only = ""
      call options%choice("only", only, "compute|communication", "Time only this half of the step, and check nothing.")
      if (only == "") call options%parameters%set_null("only")
      bench%computes = only /= "communication"
      bench%communicates = only /= "compute"

      call options%get("ranks-per-node", invocation%ranks_per_node, "Emulate nodes of this many ranks.", least=1)
      if (invocation%ranks_per_node == 0) call options%parameters%set_null("ranks_per_node")
      call options%text("rank-map", invocation%rank_map, "FILE", &
                        "Reorder the ranks. Line r names the host, or the launcher's rank, of rank r.")
      associate (path => invocation%rank_map)
         if (len(path) > 0) call options%parameters%set("rank_map", path(index(path, "/", .true.) + 1:))
      end associate
      bench%launch%message_limit = default_message_limit
      call options%get("message-limit", bench%launch%message_limit, "Split messages of more bytes than this.", &
                       least=16_i8, most=int(huge(0), i8))
   end subroutine read_work
end module gb_invocation
