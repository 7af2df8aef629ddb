!> Transposes a matrix and shifts particles with the installed libraries, and checks both.
program transpose_and_shift
   use, intrinsic :: iso_fortran_env, only: dp => real64, i8 => int64
   use mpi_f08, only: MPI_Allreduce, MPI_Comm_rank, MPI_Comm_size, MPI_COMM_WORLD, MPI_Finalize, MPI_IN_PLACE, &
                      MPI_Init_thread, MPI_INTEGER8, MPI_SUM, MPI_THREAD_SERIALIZED
   use gyrobench_collectives, only: block_size, block_start, distributed_transpose, error_type, new_matrix_transpose
   use gyrobench_shifter, only: new_particle_store, new_shifter, particle_shifter, particle_store
   implicit none (type, external)
   type(error_type), allocatable :: error
   integer :: rank, ranks, thread_level

   call MPI_Init_thread(MPI_THREAD_SERIALIZED, thread_level)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks)
   call transpose_matrix(rows=300_i8, columns=200_i8)
   call shift_particles(count=1000_i8)
   call MPI_Finalize()

contains

   subroutine transpose_matrix(rows, columns)
      integer(i8), intent(in) :: rows, columns
      type(distributed_transpose) :: t
      complex(dp), pointer :: a(:, :), b(:, :)
      integer(i8) :: i, j

      call new_matrix_transpose(t, MPI_COMM_WORLD, rows, columns, "auto", error)
      if (allocated(error)) error stop error%message
      a(1:rows, 1:block_size(columns, ranks, rank)) => t%input
      b(1:columns, 1:block_size(rows, ranks, rank)) => t%output

      do j = 1, size(a, 2)
         a(:, j) = [(cmplx(i, block_start(columns, ranks, rank) + j, dp), i=1, rows)]
      end do
      call t%forward()
      do i = 1, size(b, 2)
         if (any(abs(b(:, i) - [(cmplx(block_start(rows, ranks, rank) + i, j, dp), j=1, columns)]) > 0)) then
            error stop "an element is out of place"
         end if
      end do

      if (rank == 0) print "(a, i0, a)", "Transposed ", rows*columns, " elements with "//t%exchange()
      call t%free()
   end subroutine transpose_matrix

   subroutine shift_particles(count)
      integer(i8), intent(in) :: count
      real(dp), parameter :: two_pi = 2*acos(-1.0_dp)
      type(particle_store) :: particles
      type(particle_shifter) :: shifter
      integer(i8) :: i, total

      call new_particle_store(particles, reals=4, capacity=count, error=error)
      if (allocated(error)) error stop error%message
      call new_shifter(shifter, MPI_COMM_WORLD, particles, "mpi-ss", error)
      if (allocated(error)) error stop error%message

      ! Every rank starts with particles all round the torus.
      particles%count = count
      particles%angle(:count) = [(two_pi*(i - 0.5_dp)/count, i=1, count)]
      particles%values(:, :count) = rank
      call shifter%shift(particles, error)
      if (allocated(error)) error stop error%message
      if (any(int(particles%angle(:particles%count)/two_pi*ranks) /= rank)) error stop "a particle is out of place"

      total = particles%count
      call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD)
      if (rank == 0) print "(a, i0, a)", "Shifted ", total, " particles with "//shifter%variant()
      call shifter%free()
      call particles%free()
   end subroutine shift_particles
end program transpose_and_shift
