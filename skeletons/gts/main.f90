!> gyrobench-gts and gyrobench-gts-caf.
program gyrobench_gts
   use gb_driver, only: end_program, run_benchmark
   use gb_gts_benchmark, only: gts_benchmark
   implicit none (type, external)
   type(gts_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "gts", "Times the shift of particles between the toroidal domains of GTS.")
   call end_program(status)
end program gyrobench_gts
