program probe
   use mpi_f08, only: MPI_Initialized
   implicit none (type, external)
   logical, allocatable :: running[:]
   allocate (running[*])
   call MPI_Initialized(running)
   print *, running[num_images()]
end program probe
