!> How the movers of one round reach the ranks at the ends of their lanes. A shifter is a schedule over a transport.
module gb_shifter_transport
   use gb_errors, only: error_type
   use gb_phases, only: phase_timer
   use gb_shifter_movers, only: mover_list
   use gb_shifter_round, only: round_type
   use gb_shifter_route, only: route_type
   use gb_shifter_store, only: particle_store
   implicit none (type, external)
   private
   public :: transport

   !> An exchange involves only the neighbours in `round`. Opening and closing are collective over the world.
   type, abstract :: transport
      type(route_type) :: route
      !> An exchange tells the destinations its `more_out`, and sets its `more_in` for each source.
      type(round_type) :: round
      !> Whether a loop of compare-and-swap stands in for a fetch-and-add.
      logical :: emulated_atomics = .false.
   contains
      procedure(open_transport), deferred :: open
      !> Begins a round, before the movers are known.
      procedure(act), deferred :: expect
      procedure(exchange_movers), deferred :: exchange
      !> Also called after a failed `open`.
      procedure(act), deferred :: close
   end type transport

   abstract interface
      subroutine open_transport(self, error)
         import :: error_type, transport
         implicit none (type, external)
         class(transport), intent(inout) :: self
         type(error_type), allocatable, intent(out) :: error
      end subroutine open_transport

      !> Packs and sends the movers, and fills in the arrivals. It finishes the round even after an error.
      subroutine exchange_movers(self, movers, store, phases, error)
         import :: error_type, mover_list, particle_store, phase_timer, transport
         implicit none (type, external)
         class(transport), intent(inout) :: self
         type(mover_list), intent(inout) :: movers
         type(particle_store), intent(inout) :: store
         type(phase_timer), intent(inout) :: phases
         type(error_type), allocatable, intent(inout) :: error
      end subroutine exchange_movers

      subroutine act(self)
         import :: transport
         implicit none (type, external)
         class(transport), intent(inout) :: self
      end subroutine act
   end interface
end module gb_shifter_transport
