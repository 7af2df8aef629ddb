!> A shifter: the paper's multi-stage or single-stage schedule, over a transport.
module gb_shifter_engine
   use mpi_f08, only: MPI_Allreduce, MPI_Iallreduce, MPI_INTEGER, MPI_MAX, MPI_Request, MPI_STATUS_IGNORE, MPI_Wait
   use gb_errors, only: error_type, fail
   use gb_kinds, only: dp, i8
   use gb_phases, only: phase_timer
   use gb_shifter_facts, only: shifter_facts
   use gb_shifter_movers, only: mover_list
   use gb_shifter_route, only: route_type
   use gb_shifter_store, only: particle_store
   use gb_shifter_transport, only: transport
   use gb_shifter_transports_buffered, only: buffered_transport
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: shift_engine

   !> What a ring agrees on in each round, by a maximum: whether to go on, and 1 + a domain that holds a bad angle.
   integer, parameter :: go_on = 1, bad_domain = 2
   character(*), parameter :: phase_names(*) = [character(8) :: "scan", "pack", "exchange", "refill"]

   type :: shift_engine
      type(shifter_facts) :: variant
      type(route_type) :: route
      type(mover_list) :: movers
      class(transport), allocatable :: carrier
      !> This rank's exchanges in the last shift.
      integer :: rounds = 0
   contains
      procedure :: shift, pretend, emulates_atomics
      procedure :: free => free_engine
   end type shift_engine

contains

   !> All ranks of a ring call it. Every shifter reports the same phases, even those in which it had nothing to do.
   subroutine shift(self, store, phases, error)
      class(shift_engine), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      type(error_type), allocatable, intent(out) :: error
      integer :: news(2), i

      do i = 1, size(phase_names)
         call phases%add(trim(phase_names(i)), 0.0_dp)
      end do
      self%rounds = 0
      news = 0
      if (self%variant%multi_stage) then
         select type (carrier => self%carrier)
         class is (buffered_transport)
            call shift_in_stages(self%route, self%movers, carrier, store, phases, self%rounds, news, error)
         end select
      else if (self%variant%operation == "") then
         ! A floor hands the movers back, so a second round would only find them again.
         call find_movers(self, store, phases)
         call exchange_movers(self, store, phases, error)
      else if (self%route%settings%reach > 0) then
         call shift_within_reach(self, store, phases, error)
      else
         call shift_any_distance(self, store, phases, news, error)
      end if
      call phases%leave()
      if (allocated(error)) then
         error%message = "particles were lost, since the store could not grow: "//error%message
      else
         call report_stranded(self, news, error)
      end if
   end subroutine shift

   !> With a declared reach, only the rank that holds such a particle is told, whichever the shifter.
   subroutine report_stranded(self, news, error)
      type(shift_engine), intent(in) :: self
      integer, intent(in) :: news(2)
      type(error_type), allocatable, intent(out) :: error
      character(*), parameter :: no_owner = "has an angle that is NaN, infinite or too large to place"

      associate (reach => self%route%settings%reach, own => self%route%ring%rank)
         if (reach == 0) then
            if (news(bad_domain) > 0) call strand(news(bad_domain) - 1, no_owner)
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
   end subroutine report_stranded

   !> Listings 2 and 3 of the paper, which talk to neighbours only. Unlike them it loses nothing to a full queue:
   !> the two ranks at its ends go round again.
   subroutine shift_within_reach(self, store, phases, error)
      type(shift_engine), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      type(error_type), allocatable, intent(inout) :: error

      call self%carrier%round%restart()
      do
         call find_movers(self, store, phases)
         self%carrier%round%more_out = self%movers%held_back
         call exchange_movers(self, store, phases, error)
         call self%carrier%round%advance()
         if (.not. any(self%carrier%round%sends)) exit
      end do
   end subroutine shift_within_reach

   !> Without a declared reach, any rank may get a particle to pass on. So the whole ring goes round again if a queue
   !> was full or a particle has further to go, and finds that out while the particles travel.
   subroutine shift_any_distance(self, store, phases, news, error)
      type(shift_engine), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      integer, intent(out) :: news(2)
      type(error_type), allocatable, intent(inout) :: error
      integer, volatile :: own(2), agreed(2)
      type(MPI_Request) :: agreement

      do
         call find_movers(self, store, phases)
         own = report(any(self%movers%held_back) .or. self%movers%too_far, self%movers%ownerless, self%route)
         call MPI_Iallreduce(own, agreed, 2, MPI_INTEGER, MPI_MAX, self%route%ring%comm, agreement)
         call exchange_movers(self, store, phases, error)
         call phases%enter("exchange")
         call MPI_Wait(agreement, MPI_STATUS_IGNORE)
         news = agreed
         if (news(go_on) == 0) exit
      end do
   end subroutine shift_any_distance

   !> The first half of a single-stage round.
   subroutine find_movers(self, store, phases)
      type(shift_engine), intent(inout) :: self
      type(particle_store), intent(in) :: store
      type(phase_timer), intent(inout) :: phases

      self%rounds = self%rounds + 1
      call phases%enter("scan")
      call self%carrier%expect()
      call self%movers%find(store, 1_i8, self%route)
   end subroutine find_movers

   !> The second half.
   subroutine exchange_movers(self, store, phases, error)
      type(shift_engine), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      type(error_type), allocatable, intent(inout) :: error

      call self%carrier%exchange(self%movers, store, phases, error)
      call phases%enter("refill")
      call self%movers%close_holes(store)
   end subroutine exchange_movers

   !> Listing 1 of the paper.
   subroutine shift_in_stages(route, movers, carrier, store, phases, stages, news, error)
      type(route_type), intent(in) :: route
      type(mover_list), intent(inout) :: movers
      class(buffered_transport), intent(inout) :: carrier
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      integer, intent(inout) :: stages
      integer, intent(out) :: news(2)
      type(error_type), allocatable, intent(inout) :: error
      integer(i8) :: first
      integer :: own(2)

      first = 1
      news = [1, 0]
      do
         call phases%enter("scan")
         call movers%find(store, first, route)
         own = report(any(movers%counts > 0), movers%ownerless, route)

         call phases%enter("pack")
         !$omp parallel
         !$omp master
         call carrier%spawn_packing(movers, store)
         ! Some particle nearly always moves, so the first stage does not ask.
         if (stages > 0) then
            call phases%enter("exchange")
            call MPI_Allreduce(own, news, 2, MPI_INTEGER, MPI_MAX, route%ring%comm)
            call phases%enter("pack")
         end if
         !$omp end master
         !$omp end parallel
         if (news(go_on) == 0) exit
         stages = stages + 1

         call phases%enter("refill")
         call carrier%expect()
         call movers%vacate_all()
         call movers%close_holes(store)
         first = merge(1_i8, store%count + 1, any(movers%held_back))

         call phases%enter("exchange")
         call carrier%dispatch(movers%counts)
         call carrier%take_arrivals(movers, store, phases, error)
      end do
   end subroutine shift_in_stages

   pure function report(unfinished, ownerless, route) result(news)
      logical, intent(in) :: unfinished, ownerless
      type(route_type), intent(in) :: route
      integer :: news(2)

      news(go_on) = merge(1, 0, unfinished)
      news(bad_domain) = merge(route%ring%rank + 1, 0, ownerless)
   end function report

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

   pure logical function emulates_atomics(self)
      class(shift_engine), intent(in) :: self

      emulates_atomics = self%carrier%emulated_atomics
   end function emulates_atomics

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
