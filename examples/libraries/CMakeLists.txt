# Copy this folder anywhere. After `make install-libraries PREFIX=...` in gyrobench:
#   cmake -B build -DCMAKE_PREFIX_PATH=$PREFIX && cmake --build build && ctest --test-dir build
# Add -Dgyrobench_USE_STATIC_LIBS=ON for the static libraries.
cmake_minimum_required(VERSION 3.20)
project(gyrobench_examples LANGUAGES C Fortran)

find_package(gyrobench REQUIRED)
enable_testing()

function(example source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${name}>)
endfunction()

example(transpose_and_shift.f90 gyrobench::collectives gyrobench::shifter)
example(own_arrays.f90 gyrobench::collectives gyrobench::shifter)
example(overlap.f90 gyrobench::collectives)
example(from_c.c gyrobench::collectives)
