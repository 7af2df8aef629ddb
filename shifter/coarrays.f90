!> The door to the coarray transports. One of the submodules in coarrays/ is linked: `present` or `absent`.
module gb_shifter_coarrays
   use gb_errors, only: error_type
   use gb_shifter_transport, only: transport
   implicit none (type, external)
   private
   public :: choose_coarray_transport

   interface
      module subroutine choose_coarray_transport(variant, chosen, error)
         implicit none (type, external)
         character(*), intent(in) :: variant
         class(transport), allocatable, intent(out) :: chosen
         type(error_type), allocatable, intent(out) :: error
      end subroutine choose_coarray_transport
   end interface
end module gb_shifter_coarrays
