!> Transports that, like all of the paper's, send every mover before they take in any arrival.
module gb_shifter_transports_two_pass
   use gb_errors, only: error_type
   use gb_kinds, only: dp
   use gb_phases, only: phase_timer
   use gb_shifter_movers, only: mover_list
   use gb_shifter_store, only: particle_store
   use gb_shifter_transport, only: transport
   implicit none (type, external)
   private
   public :: two_pass_transport

   type, abstract, extends(transport) :: two_pass_transport
      !> Counts the calls of `receive` in this round.
      integer :: received = 0
   contains
      procedure(send_movers), deferred :: send
      procedure(receive_records), deferred :: receive
      procedure :: expect, exchange, take_arrivals
   end type two_pass_transport

   abstract interface
      !> Packs all movers, and at least starts them on their way.
      subroutine send_movers(self, movers, store)
         import :: mover_list, particle_store, two_pass_transport
         implicit none (type, external)
         class(two_pass_transport), intent(inout) :: self
         type(mover_list), intent(in) :: movers
         type(particle_store), intent(in) :: store
      end subroutine send_movers

      !> Waits for the next run of arrivals, which may be empty. Gives null once the round is over.
      subroutine receive_records(self, records)
         import :: dp, two_pass_transport
         implicit none (type, external)
         class(two_pass_transport), intent(inout) :: self
         real(dp), pointer, contiguous, intent(out) :: records(:)
      end subroutine receive_records
   end interface

contains

   subroutine expect(self)
      class(two_pass_transport), intent(inout) :: self

      self%received = 0
   end subroutine expect

   subroutine exchange(self, movers, store, phases, error)
      class(two_pass_transport), intent(inout) :: self
      type(mover_list), intent(inout) :: movers
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      type(error_type), allocatable, intent(inout) :: error

      call phases%enter("pack")
      call self%send(movers, store)
      call movers%vacate_all()
      call self%take_arrivals(movers, store, phases, error)
   end subroutine exchange

   subroutine take_arrivals(self, movers, store, phases, error)
      class(two_pass_transport), intent(inout) :: self
      type(mover_list), intent(inout) :: movers
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      type(error_type), allocatable, intent(inout) :: error
      real(dp), pointer, contiguous :: records(:)

      do
         call phases%enter("exchange")
         call self%receive(records)
         if (.not. associated(records)) exit
         call phases%enter("refill")
         call movers%fill(store, records, error)
      end do
   end subroutine take_arrivals
end module gb_shifter_transports_two_pass
