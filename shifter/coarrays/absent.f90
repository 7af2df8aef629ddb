submodule(gb_shifter_coarrays) absent
   use gb_errors, only: decline
   implicit none (type, external)

contains

   module subroutine choose_coarray_transport(variant, chosen, error)
      character(*), intent(in) :: variant
      class(transport), allocatable, intent(out) :: chosen
      type(error_type), allocatable, intent(out) :: error

      if (allocated(chosen)) deallocate (chosen)
      call decline(error, variant//" needs coarrays, and this program is linked without them; use its -caf twin, " &
                   //"such as gyrobench-gts-caf, which make builds if it finds OpenCoarrays or is given CAFFLAGS")
   end subroutine choose_coarray_transport
end submodule absent
