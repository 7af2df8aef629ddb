!> A shift, as a request: the paper's multi-stage or single-stage algorithm, over a transport.
module gb_shifter_engine
   use mpi_f08, only: MPI_Allreduce, MPI_Iallreduce, MPI_INTEGER, MPI_MAX, MPI_Request
   use gb_errors, only: error_type, fail
   use gb_kinds, only: dp, i8
   use gb_phases, only: phase_timer
   use gb_request, only: request_type
   use gb_shifter_facts, only: shifter_facts
   use gb_shifter_movers, only: mover_list
   use gb_shifter_route, only: route_type
   use gb_shifter_store, only: particle_store, particles_of
   use gb_shifter_transport, only: completed, transport
   use gb_shifter_transports_buffered, only: buffered_transport
   use gb_text, only: str
!$ use omp_lib, only: omp_get_max_threads, omp_set_num_threads
   implicit none (type, external)
   private
   public :: shift_engine

   !> What a ring agrees on in each round, by a maximum: whether to go on, and 1 + a domain that holds a bad angle.
   integer, parameter :: go_on = 1, bad_domain = 2
   character(*), parameter :: phase_names(*) = [character(8) :: "scan", "pack", "exchange", "refill"]

   !> All ranks of a ring run it, on `movers%particles`. A multi-stage one is started on all of them or run on all,
   !> since a blocking reduction does not match a non-blocking one.
   type, extends(request_type) :: shift_engine
      type(shifter_facts) :: variant
      type(route_type) :: route
      type(mover_list) :: movers
      class(transport), allocatable :: carrier
      !> This rank's exchanges in the last shift.
      integer :: rounds = 0
      !> Whether the shift is run in one call, and whether a round's particles are on their way.
      logical, private :: blocking = .false., travelling = .false.
      !> The ring's reduction: how many are under way, 0 or 1; this rank's part; and the result.
      type(MPI_Request), private :: agreement(1)
      integer, private :: agreeing = 0, own(2) = 0, news(2) = 0
      !> The particles before it are at home.
      integer(i8), private :: first = 1
   contains
      procedure :: start, test, wait, run, shift, hand_back, report, pretend
      procedure :: free => free_engine
   end type shift_engine

contains

   !> The whole shift of a store. Every shifter reports the same phases, even those in which it had nothing to do.
   subroutine shift(self, store, phases, error)
      class(shift_engine), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout), target :: phases
      type(error_type), allocatable, intent(out) :: error
      integer :: i

      do i = 1, size(phase_names)
         call phases%add(trim(phase_names(i)), 0.0_dp)
      end do
      self%carrier%phases => phases
      self%movers%particles = particles_of(store)
      call self%run()
      call self%hand_back(store)
      call phases%leave()
      nullify (self%carrier%phases)
      call self%report(error)
   end subroutine shift

   subroutine run(self)
      class(shift_engine), intent(inout), asynchronous :: self

      call begin(self, blocking=.true.)
      call self%wait()
   end subroutine run

   subroutine start(self)
      class(shift_engine), intent(inout), asynchronous :: self

      call begin(self, self%variant%blocks)
      if (self%variant%blocks) call self%wait()
   end subroutine start

   !> It runs beside the caller's computation, so it takes no team of threads.
   subroutine test(self)
      class(shift_engine), intent(inout), asynchronous :: self
!$    integer :: threads

!$    threads = omp_get_max_threads()
!$    call omp_set_num_threads(1)
      call advance(self, may_wait=.false.)
!$    call omp_set_num_threads(threads)
   end subroutine test

   subroutine wait(self)
      class(shift_engine), intent(inout), asynchronous :: self

      do while (.not. self%done)
         call advance(self, may_wait=.true.)
      end do
   end subroutine wait

   subroutine begin(self, blocking)
      class(shift_engine), intent(inout) :: self
      logical, intent(in) :: blocking

      self%done = .false.
      self%blocking = blocking
      self%rounds = 0
      self%first = 1
      self%news = [1, 0]
      call self%carrier%round%restart()
      if (self%variant%multi_stage) call pack_stage(self)
      call send_round(self)
   end subroutine begin

   !> Each round ends when its particles have arrived, and then the ring has agreed, if it must.
   subroutine advance(self, may_wait)
      class(shift_engine), intent(inout) :: self
      logical, intent(in) :: may_wait

      self%carrier%may_wait = may_wait
      do while (.not. self%done)
         if (self%travelling) then
            call self%carrier%enter("exchange")
            self%travelling = .not. self%carrier%receive(self%movers)
            if (self%travelling) return
            call end_round(self)
         end if
         if (self%agreeing > 0) call self%carrier%enter("exchange")
         if (.not. completed(self%agreeing, self%agreement, may_wait)) return
         self%agreeing = 0
         self%done = self%news(go_on) == 0
         if (.not. self%done) call send_round(self)
      end do
   end subroutine advance

   subroutine send_round(self)
      class(shift_engine), intent(inout) :: self

      self%rounds = self%rounds + 1
      self%travelling = .true.
      if (self%variant%multi_stage) then
         call send_stage(self)
         return
      end if
      call self%carrier%enter("scan")
      call self%carrier%expect()
      call self%movers%find(1_i8, self%route)
      if (self%variant%operation == "") then
         ! A limit hands the movers back, so a second round would only find them again.
         self%news(go_on) = 0
      else if (self%route%settings%reach > 0) then
         ! Listings 2 and 3 of the paper, which talk to neighbours only. Unlike them it loses nothing to a full queue:
         ! the two ranks at its ends go round again.
         self%carrier%round%more_out = self%movers%held_back
      else
         ! Any rank may get a particle to pass on. So the whole ring goes round again if a queue was full or a
         ! particle has further to go, and finds that out while the particles travel.
         call ask_ring(self, any(self%movers%held_back) .or. self%movers%too_far, blocking=.false.)
      end if
      call self%carrier%send(self%movers)
   end subroutine send_round

   subroutine end_round(self)
      class(shift_engine), intent(inout) :: self

      if (self%variant%multi_stage) then
         call pack_stage(self)
         return
      end if
      call self%carrier%enter("refill")
      call self%movers%close_holes()
      if (self%route%settings%reach == 0) return
      call self%carrier%round%advance()
      if (.not. any(self%carrier%round%sends)) self%news(go_on) = 0
   end subroutine end_round

   !> Listing 1 of the paper, as far as its reduction.
   subroutine pack_stage(self)
      class(shift_engine), intent(inout) :: self

      call self%carrier%enter("scan")
      call self%movers%find(self%first, self%route)
      call self%carrier%enter("pack")
      !$omp parallel
      !$omp master
      select type (carrier => self%carrier)
      class is (buffered_transport)
         call carrier%spawn_packing(self%movers)
      end select
      ! Some particle nearly always moves, so the first stage does not ask.
      if (self%rounds > 0) then
         call self%carrier%enter("exchange")
         call ask_ring(self, any(self%movers%counts > 0), self%blocking)
         call self%carrier%enter("pack")
      end if
      !$omp end master
      !$omp end parallel
   end subroutine pack_stage

   !> The rest of Listing 1.
   subroutine send_stage(self)
      class(shift_engine), intent(inout) :: self

      call self%carrier%enter("refill")
      call self%carrier%expect()
      call self%movers%vacate_all()
      call self%movers%close_holes()
      self%first = merge(1_i8, self%movers%particles%count + 1, any(self%movers%held_back))
      call self%carrier%enter("exchange")
      select type (carrier => self%carrier)
      class is (buffered_transport)
         call carrier%dispatch(self%movers%counts)
      end select
   end subroutine send_stage

   subroutine ask_ring(self, unfinished, blocking)
      class(shift_engine), intent(inout), asynchronous :: self
      logical, intent(in) :: unfinished, blocking

      self%own(go_on) = merge(1, 0, unfinished)
      self%own(bad_domain) = merge(self%route%ring%rank + 1, 0, self%movers%ownerless)
      if (blocking) then
         call MPI_Allreduce(self%own, self%news, 2, MPI_INTEGER, MPI_MAX, self%route%ring%comm)
      else
         call MPI_Iallreduce(self%own, self%news, 2, MPI_INTEGER, MPI_MAX, self%route%ring%comm, self%agreement(1))
         self%agreeing = 1
      end if
   end subroutine ask_ring

   !> After the shift of a store. One that was outgrown gives way to the larger.
   subroutine hand_back(self, store)
      class(shift_engine), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(particle_store) :: none

      if (associated(self%movers%refuge%angle)) then
         call store%free()
         store = self%movers%refuge
         self%movers%refuge = none
      end if
      store%count = self%movers%particles%count
   end subroutine hand_back

   !> Once after each shift. With a declared reach, only the rank that holds a stranded particle is told.
   subroutine report(self, error)
      class(shift_engine), intent(inout) :: self
      type(error_type), allocatable, intent(out) :: error
      character(*), parameter :: no_owner = "has an angle that is NaN, infinite or too large to place"

      associate (reach => self%route%settings%reach, own => self%route%ring%rank)
         if (allocated(self%movers%failure)) then
            call move_alloc(self%movers%failure, error)
            error%message = "particles were lost, since the store could not grow: "//error%message
         else if (reach == 0) then
            if (self%news(bad_domain) > 0) call strand(self%news(bad_domain) - 1, no_owner)
         else if (self%movers%ownerless) then
            call strand(own, no_owner)
         else if (self%movers%too_far) then
            call strand(own, "is bound beyond the declared reach of "//str(reach)//" domain(s)")
         end if
      end associate

   contains

      subroutine strand(domain, cause)
         integer, intent(in) :: domain
         character(*), intent(in) :: cause

         call fail(error, "a particle in toroidal domain "//str(domain)//" "//cause &
                   //"; it stays there, and all others were shifted")
      end subroutine strand
   end subroutine report

   !> Makes the next shift communicate only, as if `counts` particles were bound for the domains at `offsets`.
   pure subroutine pretend(self, offsets, counts)
      class(shift_engine), intent(inout) :: self
      integer, intent(in) :: offsets(:)
      integer(i8), intent(in) :: counts(:)
      integer :: offset

      associate (domains => self%route%torus%domains)
         if (.not. allocated(self%movers%pretended)) allocate (self%movers%pretended(0:domains - 1))
         do offset = 0, domains - 1
            self%movers%pretended(offset) = sum(counts, modulo(offsets, domains) == offset)
         end do
      end associate
   end subroutine pretend

   !> Collective over the world. Harmless on an engine that was never made.
   subroutine free_engine(self)
      class(shift_engine), intent(inout) :: self

      if (.not. allocated(self%carrier)) return
      call self%carrier%close()
      deallocate (self%carrier)
      call self%route%ring%free()
      call self%movers%free()
   end subroutine free_engine
end module gb_shifter_engine
