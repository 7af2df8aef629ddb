!> Whether the ranks run on a simulated machine. The build for SimGrid takes simgrid/simulation.f90 instead.
module gb_simulation
   implicit none (type, external)
   private
   public :: simulated, memory_is_folded

   logical, parameter :: simulated = .false.

contains

   !> Whether all arrays share one small piece of memory, so that a large simulation fits. They then hold no data.
   logical function memory_is_folded()
      memory_is_folded = .false.
   end function memory_is_folded
end module gb_simulation
