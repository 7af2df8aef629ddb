!> Every shifter, by name.
module gb_shifter_factory
   use mpi_f08, only: MPI_Query_thread, MPI_THREAD_FUNNELED
   use gb_errors, only: decline, error_type, fail
   use gb_group, only: rank_group
   use gb_kinds, only: i8
   use gb_shifter_array, only: particle_array
   use gb_shifter_coarrays, only: choose_coarray_transport
   use gb_shifter_engine, only: shift_engine
   use gb_shifter_facts, only: batches, pieces, shifter_facts
   use gb_shifter_movers, only: new_mover_list
   use gb_shifter_round, only: first_round
   use gb_shifter_route, only: new_route, shifter_settings
   use gb_shifter_store, only: most_reals
   use gb_shifter_transport, only: transport
   use gb_shifter_transports_buffered, only: buffered_transport
   use gb_shifter_transports_direct, only: direct_transport
   use gb_shifter_transports_loopback, only: loopback_transport
   use gb_shifter_transports_messages, only: message_transport
   use gb_shifter_transports_window, only: window_transport
   use gb_text, only: append, str, string
!$ use omp_lib, only: omp_get_max_threads
   implicit none (type, external)
   private
   public :: list_shifter_names, shifter_named, new_engine, settle, floor_name, two_pass_floor_name

   !> The limits: they scan, pack and refill, piece by piece or in two passes, and leave every particle on its rank.
   character(*), parameter :: floor_name = "floor", two_pass_floor_name = "two-pass"

contains

   !> The one list of shifters. It gives the facts of all, and allocates the transport of the one that is `wanted`.
   subroutine catalogue(known, wanted, made, error)
      type(shifter_facts), allocatable, intent(out) :: known(:)
      character(*), intent(in) :: wanted
      class(transport), allocatable, intent(out) :: made
      type(error_type), allocatable, intent(out) :: error

      allocate (known(0))
      if (offer(shifter_facts("mpi-ms", "Stages between nearest neighbours; packing in tasks hides the Allreduce", &
                              "MPI_Isend", multi_stage=.true.))) allocate (message_transport :: made)
      if (offer(shifter_facts("mpi-ss", "One stage, with receives posted for every domain within reach", &
                              "MPI_Isend"))) allocate (message_transport :: made)
      if (offer(shifter_facts("caf-atomic", "Coarray puts of small batches, into slots reserved atomically", &
                              "coarray put", cut=batches, blocks=.true.))) call choose_coarrays()
      if (offer(shifter_facts("caf-lock", "The same, with slots reserved under a lock", &
                              "coarray put", cut=batches, blocks=.true.))) call choose_coarrays()
      if (offer(shifter_facts("caf-ms", "The stages of mpi-ms, with coarray puts", &
                              "coarray put", multi_stage=.true., blocks=.true.))) call choose_coarrays()
      if (offer(shifter_facts("rma", "The algorithm of caf-atomic on MPI-3 one-sided calls", &
                              "MPI_Put", cut=batches))) allocate (window_transport :: made)
      if (offer(shifter_facts("direct", "Small pieces, through a shared window or as messages, refilling holes " &
                              //"while they are cached", "MPI_Isend", cut=pieces))) allocate (direct_transport :: made)
      if (offer(shifter_facts(floor_name, cut=pieces))) allocate (loopback_transport :: made)
      if (offer(shifter_facts(two_pass_floor_name))) allocate (buffered_transport :: made)

   contains

      logical function offer(facts) result(is_wanted)
         type(shifter_facts), intent(in) :: facts

         known = [known, facts]
         is_wanted = facts%name == wanted
      end function offer

      subroutine choose_coarrays()
         call choose_coarray_transport(wanted, made, error)
      end subroutine choose_coarrays
   end subroutine catalogue

   subroutine list_facts(known)
      type(shifter_facts), allocatable, intent(out) :: known(:)
      class(transport), allocatable :: none
      type(error_type), allocatable :: no_error

      call catalogue(known, "", none, no_error)
   end subroutine list_facts

   !> Without the limits.
   subroutine list_shifter_names(names)
      type(string), allocatable, intent(out) :: names(:)
      type(shifter_facts), allocatable :: known(:)
      integer :: i

      call list_facts(known)
      do i = 1, size(known)
         if (known(i)%operation /= "") call append(names, trim(known(i)%name))
      end do
   end subroutine list_shifter_names

   !> An unknown name gives facts with a blank one.
   type(shifter_facts) function shifter_named(name) result(found)
      character(*), intent(in) :: name
      type(shifter_facts), allocatable :: known(:)
      integer :: i

      call list_facts(known)
      found = shifter_facts()
      do i = 1, size(known)
         if (known(i)%name == name) found = known(i)
      end do
   end function shifter_named

   !> Collective, and all ranks get the same error. `world` must outlive the engine. `particles` only give sizes.
   subroutine new_engine(engine, variant, world, particles, wanted, error)
      type(shift_engine), intent(out) :: engine
      character(*), intent(in) :: variant
      type(rank_group), intent(in) :: world
      type(particle_array), intent(in) :: particles
      type(shifter_settings), intent(in) :: wanted
      type(error_type), allocatable, intent(out) :: error
      class(transport), allocatable :: carrier
      type(shifter_facts), allocatable :: known(:)
      type(shifter_settings) :: settings

      call settle(wanted, world, particles, settings, error)
      if (allocated(error)) return
      call check_thread_level(error)
      if (.not. allocated(error)) call catalogue(known, variant, carrier, error)
      if (.not. (allocated(error) .or. allocated(carrier))) call fail(error, "there is no shifter '"//variant//"'")
      call world%agree(error)
      if (allocated(error)) return

      engine%variant = shifter_named(variant)
      call new_route(engine%route, world, settings, int(particles%places%width) + 1, &
                     engine%variant%span(settings%reach, world%size/settings%poloidal))
      call move_alloc(carrier, engine%carrier)
      engine%carrier%route = engine%route
      engine%carrier%round = first_round(engine%route)
      call engine%carrier%open(error)
      call world%agree(error)
      if (allocated(error)) then
         call engine%free()
      else
         call new_mover_list(engine%movers, engine%route)
      end if
   end subroutine new_engine

   !> Collective. Checks the settings, and gives the queue its size.
   subroutine settle(wanted, world, particles, settings, error)
      type(shifter_settings), intent(in) :: wanted
      type(rank_group), intent(in) :: world
      type(particle_array), intent(in) :: particles
      type(shifter_settings), intent(out) :: settings
      type(error_type), allocatable, intent(out) :: error
      integer(i8), parameter :: shortest_queue = 1024

      settings = wanted
      if (particles%places%width < 1 .or. particles%places%width >= most_reals) then
         call fail(error, "a particle has 2 to "//str(most_reals)//" reals, not "//str(particles%places%width + 1))
      else if (wanted%poloidal < 1 .or. mod(world%size, max(1, wanted%poloidal)) /= 0) then
         call fail(error, "poloidal is "//str(wanted%poloidal)//", but must divide the "//str(world%size)//" ranks")
      else if (.not. (wanted%period >= sqrt(tiny(wanted%period)) .and. wanted%period <= huge(wanted%period))) then
         call fail(error, "the period must be positive and finite")
      else if (wanted%batch < 1 .or. wanted%queue < 0) then
         call fail(error, "the batch must be positive, and the queue must not be negative")
      else if (wanted%reach < 0) then
         call fail(error, "the reach is "//str(wanted%reach)//", but must be positive, or 0 for any distance")
      end if
      call world%require_alike(str(particles%places%width + 1)//" reals a particle, poloidal="//str(wanted%poloidal) &
                               //", toroidal_first="//trim(merge("true ", "false", wanted%toroidal_first)) &
                               //", period="//str(wanted%period)//" and reach="//str(wanted%reach), error)
      if (allocated(error)) return
      if (wanted%queue == 0) settings%queue = max(shortest_queue, size(particles%angle, kind=i8)/8)
      settings%queue = world%largest(settings%queue)
   end subroutine settle

   subroutine check_thread_level(error)
      type(error_type), allocatable, intent(out) :: error
      integer :: threads, level

      threads = 1
!$    threads = omp_get_max_threads()
      call MPI_Query_thread(level)
      if (threads > 1 .and. level < MPI_THREAD_FUNNELED) then
         call decline(error, str(threads)//" threads need MPI_THREAD_FUNNELED; start MPI so, or set OMP_NUM_THREADS=1")
      end if
   end subroutine check_thread_level
end module gb_shifter_factory
