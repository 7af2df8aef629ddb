program gyrobench_gyro
   use gb_driver, only: run_benchmark
   use gb_gyro_benchmark, only: gyro_benchmark
   implicit none (type, external)
   type(gyro_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "gyro", "Times and checks GYRO's row and column transposes and the work between them.")
   stop status, quiet=.true.
end program gyrobench_gyro
