program gyrobench_transpose
   use gb_driver, only: end_program, run_benchmark
   use gb_transpose_benchmark, only: transpose_benchmark
   implicit none (type, external)
   type(transpose_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "transpose", "Times and checks the transpose of a distributed matrix.")
   call end_program(status)
end program gyrobench_transpose
