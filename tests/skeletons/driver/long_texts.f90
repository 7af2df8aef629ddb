!> A list of CPUs, such as 0,2,4 and so on, may be hundreds of characters long, and must reach the record whole.
program long_texts
   use mpi_f08, only: MPI_Comm_rank, MPI_Comm_size, MPI_COMM_WORLD, MPI_Finalize, MPI_Init
   use gb_provenance, only: gather_texts
   use gb_test_checks, only: expect
   use gb_text, only: string
   implicit none (type, external)
   type(string), allocatable :: texts(:)
   integer :: rank, ranks, i

   call MPI_Init()
   call MPI_Comm_rank(MPI_COMM_WORLD, rank)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks)
   call gather_texts(repeat("10,", 100*rank), MPI_COMM_WORLD, texts)
   call expect(size(texts) == merge(ranks, 0, rank == 0), "only the first rank to hold the texts")
   do i = 1, size(texts)
      call expect(texts(i)%text == repeat("10,", 100*(i - 1)), "each text to be whole")
   end do
   call MPI_Finalize()
end program long_texts
