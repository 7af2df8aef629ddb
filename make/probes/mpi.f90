program probe
   use mpi_f08, only: MPI_Init
   implicit none (type, external)
   call MPI_Init()
end program probe
