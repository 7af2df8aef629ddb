!> The floor under all shifters: packs a piece and refills from it at once, as `direct` would if talking cost nothing.
module gb_shifter_transports_loopback
   use gb_errors, only: error_type
   use gb_kinds, only: dp, i8
   use gb_phases, only: phase_timer
   use gb_shifter_movers, only: mover_list
   use gb_shifter_store, only: particle_store
   use gb_shifter_transport, only: transport
   use gb_shifter_transports_stream, only: piece_particles
   implicit none (type, external)
   private
   public :: loopback_transport

   type, extends(transport) :: loopback_transport
      private
      real(dp), allocatable :: records(:)
      integer(i8), allocatable :: packed(:)
   contains
      procedure :: open => open_loopback
      procedure :: close => close_loopback
      procedure :: expect, exchange
   end type loopback_transport

contains

   subroutine open_loopback(self, error)
      class(loopback_transport), intent(inout) :: self
      type(error_type), allocatable, intent(out) :: error

      if (allocated(error)) deallocate (error)
      associate (route => self%route)
         allocate (self%records(route%reals*piece_particles(route%reals, route%threads, route%queue, .true.)))
         allocate (self%packed(route%lanes))
      end associate
   end subroutine open_loopback

   subroutine close_loopback(self)
      class(loopback_transport), intent(inout) :: self

      deallocate (self%records, self%packed)
   end subroutine close_loopback

   subroutine expect(self)
      class(loopback_transport), intent(inout) :: self

      self%packed = 0
   end subroutine expect

   subroutine exchange(self, movers, store, phases, error)
      class(loopback_transport), intent(inout) :: self
      type(mover_list), intent(inout) :: movers
      type(particle_store), intent(inout) :: store
      type(phase_timer), intent(inout) :: phases
      type(error_type), allocatable, intent(inout) :: error
      integer(i8) :: count
      integer :: lane

      do
         lane = movers%lane_behind(self%packed, self%packed < movers%counts)
         if (lane == 0) exit
         count = min(size(self%records, kind=i8)/self%route%reals, movers%counts(lane) - self%packed(lane))
         call phases%enter("pack")
         call movers%pack_with_threads(store, lane, self%packed(lane), count, self%records, streaming=.false.)
         call movers%vacate(lane, self%packed(lane), count)
         self%packed(lane) = self%packed(lane) + count
         call phases%enter("refill")
         call movers%fill(store, self%records(:count*self%route%reals), error)
      end do
   end subroutine exchange
end module gb_shifter_transports_loopback
