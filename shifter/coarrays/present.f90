submodule(gb_shifter_coarrays) present
   use gb_errors, only: fail
   use gb_shifter_coarrays_puts, only: put_transport
   use gb_shifter_coarrays_slots, only: slot_transport
   implicit none (type, external)

contains

   module subroutine choose_coarray_transport(variant, chosen, error)
      character(*), intent(in) :: variant
      class(transport), allocatable, intent(out) :: chosen
      type(error_type), allocatable, intent(out) :: error
      type(slot_transport) :: slots

      select case (variant)
      case ("caf-ms")
         allocate (put_transport :: chosen)
      case ("caf-atomic", "caf-lock")
         slots%locks = variant == "caf-lock"
         allocate (chosen, source=slots)
      case default
         call fail(error, "there is no coarray shifter '"//variant//"'")
      end select
   end subroutine choose_coarray_transport
end submodule present
