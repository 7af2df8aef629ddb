!> Makes a shifter from its name.
module gb_shifter_factory
   use mpi_f08, only: MPI_Query_thread, MPI_THREAD_FUNNELED
   use gb_errors, only: decline, error_type, fail
   use gb_group, only: rank_group
   use gb_kinds, only: i8
   use gb_shifter_coarrays, only: choose_coarray_transport
   use gb_shifter_engine, only: shift_engine
   use gb_shifter_movers, only: new_mover_list
   use gb_shifter_route, only: new_route, shifter_settings
   use gb_shifter_store, only: particle_store
   use gb_shifter_transport, only: transport
   use gb_shifter_transports_buffered, only: buffered_transport
   use gb_shifter_transports_direct, only: direct_transport
   use gb_shifter_transports_loopback, only: loopback_transport
   use gb_shifter_transports_messages, only: message_transport
   use gb_shifter_transports_window, only: window_transport
   use gb_shifter_variants, only: facts_of
   use gb_text, only: str
!$ use omp_lib, only: omp_get_max_threads
   implicit none (type, external)
   private
   public :: new_engine, settle

contains

   !> Collective, and all ranks get the same error. `world` must outlive the engine. `store` only gives sizes.
   subroutine new_engine(engine, variant, world, store, wanted, error)
      type(shift_engine), intent(out) :: engine
      character(*), intent(in) :: variant
      type(rank_group), intent(in) :: world
      type(particle_store), intent(in) :: store
      type(shifter_settings), intent(in) :: wanted
      type(error_type), allocatable, intent(out) :: error
      class(transport), allocatable :: carrier
      type(shifter_settings) :: settings

      call settle(wanted, world, store, settings, error)
      if (allocated(error)) return
      call check_thread_level(error)
      if (.not. allocated(error)) call choose_transport(variant, carrier, error)
      call world%agree(error)
      if (allocated(error)) return

      engine%variant = facts_of(variant)
      call new_route(engine%route, world, settings, store%reals(), engine%variant%reach())
      call move_alloc(carrier, engine%carrier)
      engine%carrier%route = engine%route
      call engine%carrier%open(error)
      call world%agree(error)
      if (allocated(error)) then
         call engine%free()
      else
         call new_mover_list(engine%movers, engine%route)
      end if
   end subroutine new_engine

   subroutine choose_transport(variant, carrier, error)
      character(*), intent(in) :: variant
      class(transport), allocatable, intent(out) :: carrier
      type(error_type), allocatable, intent(out) :: error

      select case (variant)
      case ("mpi-ms", "mpi-ss")
         allocate (message_transport :: carrier)
      case ("caf-atomic", "caf-lock", "caf-ms")
         call choose_coarray_transport(variant, carrier, error)
      case ("rma")
         allocate (window_transport :: carrier)
      case ("direct")
         allocate (direct_transport :: carrier)
      case ("floor")
         allocate (loopback_transport :: carrier)
      case ("two-pass")
         allocate (buffered_transport :: carrier)
      case default
         call fail(error, "there is no shifter '"//variant//"'")
      end select
   end subroutine choose_transport

   !> Collective. Checks the settings, and gives the queue its size.
   subroutine settle(wanted, world, store, settings, error)
      type(shifter_settings), intent(in) :: wanted
      type(rank_group), intent(in) :: world
      type(particle_store), intent(in) :: store
      type(shifter_settings), intent(out) :: settings
      type(error_type), allocatable, intent(out) :: error
      integer(i8), parameter :: shortest_queue = 1024

      settings = wanted
      if (.not. associated(store%angle)) then
         call fail(error, "the store must be made before the shifter")
      else if (wanted%poloidal < 1 .or. mod(world%size, max(1, wanted%poloidal)) /= 0) then
         call fail(error, "poloidal is "//str(wanted%poloidal)//", but must divide the "//str(world%size)//" ranks")
      else if (.not. (wanted%period >= sqrt(tiny(wanted%period)) .and. wanted%period <= huge(wanted%period))) then
         call fail(error, "the period must be positive and finite")
      else if (wanted%batch < 1 .or. wanted%queue < 0) then
         call fail(error, "the batch must be positive, and the queue must not be negative")
      end if
      call world%agree(error)
      if (allocated(error)) return
      if (world%any(store%reals() /= world%largest(int(store%reals(), i8)))) then
         call fail(error, "particles must have the same number of reals on all ranks")
      end if
      if (wanted%queue == 0) settings%queue = max(shortest_queue, size(store%angle, kind=i8)/8)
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
