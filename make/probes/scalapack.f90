program probe
   use mpi_f08, only: MPI_Init
   implicit none (type, external)
   ! allow(external-procedure)
   external :: pztranu
   call MPI_Init()
   call pztranu()
end program probe
