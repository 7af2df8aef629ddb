program gyrobench_gyro
   use gb_driver, only: end_program, run_benchmark
   use gb_gyro_benchmark, only: gyro_benchmark
   implicit none (type, external)
   type(gyro_benchmark) :: model
   integer :: status

   status = run_benchmark(model, "gyro", "Times and checks GYRO's row and column transposes and the work between them.")
   call end_program(status)
end program gyrobench_gyro
