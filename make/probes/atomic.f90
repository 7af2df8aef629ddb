program probe
   use, intrinsic :: iso_fortran_env, only: int64
   implicit none (type, external)
   type :: tally
      integer(int64) :: count = 0
   end type tally
   type :: holder
      type(tally), pointer :: it => null()
   end type holder
   type(holder) :: shared

   allocate (shared%it)
   !$omp parallel
   !$omp atomic
   shared%it%count = shared%it%count + 1
   !$omp end parallel
   print *, shared%it%count
end program probe
