!> gyrobench-pic and gyrobench-pic-caf.
program gyrobench_pic
   use gb_driver, only: end_program, run_benchmark
   use gb_pic_benchmark, only: pic_benchmark
   implicit none (type, external)
   type(pic_benchmark) :: model
   integer :: status

   ! Long enough for the default case to settle into its growing mode.
   model%steps = 200
   status = run_benchmark(model, "pic", "Solves delta-f gyrokinetics in a slab, on GTS's shift and NEMORB's filter.")
   call end_program(status)
end program gyrobench_pic
