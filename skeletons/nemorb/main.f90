program gyrobench_nemorb
   use gb_driver, only: end_program, run_benchmark
   use gb_nemorb_benchmark, only: nemorb_benchmark
   implicit none (type, external)
   type(nemorb_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "nemorb", "Times and checks NEMORB's distributed Fourier filter.")
   call end_program(status)
end program gyrobench_nemorb
