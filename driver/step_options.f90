!> The flux-tube step as a program offers it: its variants, its options and its part of the record.
module gb_step_options
   use gb_benchmark, only: add_auto, add_variant, variant_entry
   use gb_exchange_options, only: exchange_choices
   use gb_fft_options, only: read_fft_options
   use gb_json, only: json_object
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   use gb_process_grid, only: read_process_grid
   use gb_step_clock, only: step_report
   use gb_step_defaults, only: default_modes, unaliased_modes
   use gb_step_problem, only: axis_mu, axis_names, axis_z, ghost_width, problem_type
   use gb_step_variants, only: styles
   use gb_text, only: parse_integer, split_at, str, string
   implicit none (type, external)
   private
   public :: list_step_variants, read_step_options, add_step_report

contains

   subroutine list_step_variants(variants)
      type(variant_entry), allocatable, intent(out) :: variants(:)
      integer :: i

      do i = 1, size(styles)
         call add_variant(variants, trim(styles(i)%name), trim(styles(i)%description))
      end do
      call add_auto(variants)
   end subroutine list_step_variants

   !> With `with_terms` false, --fields and --mu-halo are not offered: the caller has set them from its physics.
   subroutine read_step_options(problem, options, ranks, with_terms)
      type(problem_type), intent(inout) :: problem
      type(option_set), intent(inout) :: options
      integer, intent(inout) :: ranks
      logical, intent(in) :: with_terms
      character :: fields

      call read_size(problem, options)
      if (with_terms) then
         fields = str(problem%fields)
         call options%choice("fields", fields, "1|2", "The potential alone, or the vector potential too.")
         problem%fields = index("12", fields)
         call options%parameters%set("fields", problem%fields)
         call read_switch(options, "mu-halo", problem%mu_halo, "Whether to take differences in mu, as collisions do.")
      end if
      call read_process_grid(options, "Nxy,Nz,Nv,Nmu,Ns", "Ranks along each axis.", ranks, problem%procs)
      if (all(problem%procs == 0)) problem%procs = problem%chosen_procs(ranks)
      call options%parameters%set("procs", problem%procs)
      call check_blocks(problem, options, ranks)

      call options%choice("scheme", problem%scheme, "paper|compact", &
                          "Transpose between the FFTs in x and y, or the truncated spectrum before both.")
      call options%added_choice("transpose", problem%transpose, exchange_choices(shared_output=.true.), &
                                "The exchange. The default is pipelined for polled, and alltoall for the others.")
      call options%get("pipeline", problem%pipeline, "Pieces of a pipeline; 0 for one per local mu and species.", &
                       least=0)
      call options%get("chunk", problem%chunk, &
                       "Tasks that a thread takes at once; 0 for one, or an equal share if static.", least=0)
      call read_switch(options, "progress", problem%progress, &
                       "Off stops polling and the progress thread, to show what they gain.")
      call read_cpus(problem, options)
      call options%flag("trace", problem%trace, "Record what each thread of rank 0 did in the last stage.")
      call read_fft_options(options, problem%fftw_effort, problem%wisdom)
   end subroutine read_step_options

   subroutine read_switch(options, name, value, help)
      type(option_set), intent(inout) :: options
      character(*), intent(in) :: name, help
      logical, intent(inout) :: value
      character(3) :: word

      word = merge("on ", "off", value)
      call options%choice(name, word, "on|off", help)
      value = word == "on"
   end subroutine read_switch

   subroutine read_size(problem, options)
      type(problem_type), intent(inout) :: problem
      type(option_set), intent(inout) :: options
      integer(i8) :: unaliased(2), usual(6)

      usual = problem%grid
      call options%get("grid", problem%grid, "nx,ny,nz,nv,nmu,ns", "The grid; nx and ny are FFT sizes.", least=1)
      ! Planes and their indices then fit in 32 bits, and every byte count in 64.
      if (product(real(problem%grid(:2), dp)) > 2.0_dp**28 .or. product(real(problem%grid(3:), dp)) > 2.0_dp**30 &
          .or. product(real(problem%grid, dp)) > 2.0_dp**50) then
         call options%reject("grid", "has more than 2^28 points in a plane, 2^30 planes or 2^50 points", &
                             "1024,1024,96,96,32,2")
         problem%grid = usual
      end if

      unaliased = unaliased_modes(problem%grid(1), problem%grid(2))
      if (any(problem%modes < 1 .or. problem%modes > unaliased)) then
         problem%modes = default_modes(problem%grid(1), problem%grid(2))
      end if
      call options%get("modes", problem%modes, "nkx,nky", "Modes kept: kx of both signs, ky from 0.", least=1)
      if (mod(problem%modes(1), 2_i8) == 0) then
         call options%reject("modes", "nkx counts 0 and both signs, so it is odd", str(unaliased))
      else if (any(problem%modes > unaliased)) then
         call options%reject("modes", "would alias on FFTs of "//str(problem%grid(:2)), str(unaliased))
      end if
      problem%modes = min(problem%modes, unaliased)
   end subroutine read_size

   subroutine check_blocks(problem, options, ranks)
      type(problem_type), intent(in) :: problem
      type(option_set), intent(inout) :: options
      integer, intent(in) :: ranks
      integer(i8) :: extent(5)
      integer :: axis

      extent = problem%extents()
      do axis = axis_z, axis_mu
         if (.not. problem%has_halo(axis) .or. extent(axis)/problem%procs(axis) >= ghost_width) cycle
         call options%reject("procs", "the halo in "//trim(axis_names(axis))//" is 2 points wide, but " &
                             //str(extent(axis))//" points on "//str(problem%procs(axis)) &
                             //" ranks leave some with fewer", str(problem%chosen_procs(ranks)))
      end do
   end subroutine check_blocks

   subroutine read_cpus(problem, options)
      type(problem_type), intent(inout) :: problem
      type(option_set), intent(inout) :: options
      integer(i8), parameter :: most_cpus = 2**16
      character(:), allocatable :: typed
      type(string), allocatable :: words(:)
      integer(i8) :: cpu
      logical :: ok
      integer :: i

      call options%text("assistant-cpus", typed, "a,b", "Pin the progress threads of a node's ranks to these, in turn.")
      problem%assistant_cpus = [integer ::]
      if (len(typed) > 0) then
         call split_at(typed, ",", words)
         do i = 1, size(words)
            call parse_integer(words(i)%text, cpu, ok)
            if (ok) ok = cpu >= 0 .and. cpu < most_cpus
            if (ok) problem%assistant_cpus = [problem%assistant_cpus, int(cpu)]
            if (.not. ok) call options%reject("assistant-cpus", "needs CPU numbers, from 0", "32,33")
         end do
      end if
      call options%parameters%set_null("assistant_cpus")
      if (len(typed) > 0) call options%parameters%set("assistant_cpus", problem%assistant_cpus)
   end subroutine read_cpus

   subroutine add_step_report(results, report)
      type(json_object), intent(inout) :: results
      type(step_report), intent(in) :: report
      type(json_object), allocatable :: events(:)
      integer :: i

      call results%set("pipeline_length", report%pipeline_length)
      if (.not. allocated(report%trace)) return
      allocate (events(size(report%trace)))
      do i = 1, size(events)
         call events(i)%set("job", trim(report%trace(i)%job))
         call events(i)%set("phase", trim(report%trace(i)%phase))
         call events(i)%set("piece", report%trace(i)%piece)
         call events(i)%set("thread", report%trace(i)%thread)
         call events(i)%set("begin", report%trace(i)%span(1))
         call events(i)%set("end", report%trace(i)%span(2))
      end do
      call results%set("trace", events)
   end subroutine add_step_report
end module gb_step_options
