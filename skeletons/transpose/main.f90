program gyrobench_transpose
   use gb_driver, only: run_benchmark
   use gb_transpose_benchmark, only: transpose_benchmark
   implicit none (type, external)
   type(transpose_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "transpose", "Times and checks the transpose of a distributed matrix.")
   stop status, quiet=.true.
end program gyrobench_transpose
