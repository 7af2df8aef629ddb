!> How the movers of one round reach the ranks at the ends of their lanes. The engine says when.
module gb_shifter_transport
   use mpi_f08, only: MPI_Request, MPI_STATUSES_IGNORE, MPI_Testall, MPI_Waitall
   use gb_errors, only: error_type
   use gb_phases, only: phase_timer
   use gb_shifter_movers, only: mover_list
   use gb_shifter_round, only: round_type
   use gb_shifter_route, only: route_type
   implicit none (type, external)
   private
   public :: transport, completed

   !> A round involves only the neighbours in `round`. Opening and closing are collective over the world.
   type, abstract :: transport
      type(route_type) :: route
      !> A transport tells the destinations its `more_out`, and sets its `more_in` for each source.
      type(round_type) :: round
      !> Whether a loop of compare-and-swap stands in for a fetch-and-add.
      logical :: emulated_atomics = .false.
      !> Whether `receive` may wait for other ranks.
      logical :: may_wait = .true.
      !> Null unless the shift is timed.
      type(phase_timer), pointer :: phases => null()
   contains
      procedure(open_transport), deferred :: open
      !> Begins a round, before the movers are known.
      procedure(act), deferred :: expect
      !> Starts the movers on their way.
      procedure(send_movers), deferred :: send
      procedure(receive_movers), deferred :: receive
      !> Also called after a failed `open`.
      procedure(act), deferred :: close
      procedure, non_overridable :: enter
   end type transport

   abstract interface
      subroutine open_transport(self, error)
         import :: error_type, transport
         implicit none (type, external)
         class(transport), intent(inout) :: self
         type(error_type), allocatable, intent(out) :: error
      end subroutine open_transport

      subroutine send_movers(self, movers)
         import :: mover_list, transport
         implicit none (type, external)
         class(transport), intent(inout) :: self
         type(mover_list), intent(inout) :: movers
      end subroutine send_movers

      !> Fills in what has arrived, and says whether the round is over. It is called until then.
      logical function receive_movers(self, movers) result(over)
         import :: mover_list, transport
         implicit none (type, external)
         class(transport), intent(inout) :: self
         type(mover_list), intent(inout) :: movers
      end function receive_movers

      subroutine act(self)
         import :: transport
         implicit none (type, external)
         class(transport), intent(inout) :: self
      end subroutine act
   end interface

contains

   subroutine enter(self, phase)
      class(transport), intent(in) :: self
      character(*), intent(in) :: phase

      if (associated(self%phases)) call self%phases%enter(phase)
   end subroutine enter

   logical function completed(count, requests, may_wait)
      integer, intent(in) :: count
      type(MPI_Request), intent(inout) :: requests(count)
      logical, intent(in) :: may_wait

      completed = .true.
      if (count == 0) return
      if (may_wait) call MPI_Waitall(count, requests, MPI_STATUSES_IGNORE)
      if (.not. may_wait) call MPI_Testall(count, requests, completed, MPI_STATUSES_IGNORE)
   end function completed
end module gb_shifter_transport
