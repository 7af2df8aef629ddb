program gyrobench_gkv
   use gb_driver, only: end_program, run_benchmark
   use gb_gkv_benchmark, only: gkv_benchmark
   implicit none (type, external)
   type(gkv_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "gkv", "Times and checks a Runge-Kutta-Gill step with GKV's FFTs, stencils and sums.")
   call end_program(status)
end program gyrobench_gkv
