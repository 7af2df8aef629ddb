! Without the directives' comments, the function is not declared.
program probe
!$ use omp_lib, only: omp_get_max_threads
   implicit none (type, external)
   print *, omp_get_max_threads()
end program probe
