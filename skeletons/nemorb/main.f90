program gyrobench_nemorb
   use gb_driver, only: run_benchmark
   use gb_nemorb_benchmark, only: nemorb_benchmark
   implicit none (type, external)
   type(nemorb_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "nemorb", "Times and checks NEMORB's distributed Fourier filter.")
   stop status, quiet=.true.
end program gyrobench_nemorb
