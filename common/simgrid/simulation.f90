!> Takes the place of common/simulation.f90 in the build for SimGrid.
module gb_simulation
   use, intrinsic :: iso_c_binding, only: c_bool
   implicit none (type, external)
   private
   public :: simulated, memory_is_folded

   logical, parameter :: simulated = .true.

   ! In stand_ins.c.
   interface
      logical(c_bool) function memory_is_folded() bind(c, name="gb_memory_is_folded")
         import :: c_bool
         implicit none (type, external)
      end function memory_is_folded
   end interface
end module gb_simulation
