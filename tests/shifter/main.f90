!> Linked twice. In the coarray build it is compiled with coarrays, so that their runtime starts MPI.
program shifter_test
   use test_shifter_scenarios, only: run_scenarios
   implicit none (type, external)

   call run_scenarios()
end program shifter_test
