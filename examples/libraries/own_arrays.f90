!> A code with `use mpi`, default integers and arrays of its own takes up the libraries one call at a time.
program own_arrays
   use, intrinsic :: iso_fortran_env, only: real32, real64
   use mpi, only: MPI_Comm_rank, MPI_Comm_size, MPI_COMM_WORLD, MPI_Finalize, MPI_Init_thread, MPI_INTEGER, &
                  MPI_THREAD_FUNNELED
   use gyrobench_collectives, only: block_size, block_start, distributed_transpose, error_type, gyrobench_alltoall, &
                                    new_matrix_transpose
   use gyrobench_shifter, only: new_shifter, particle_shifter, shifter_settings
   implicit none (type, external)
   type(error_type), allocatable :: error
   integer :: rank, ranks, thread_level, ierror

   call MPI_Init_thread(MPI_THREAD_FUNNELED, thread_level, ierror)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
   call swap_blocks()
   call transpose_matrix(rows=300, columns=200)
   call shift_particles(each=500)
   if (rank == 0) print "(a)", "The all-to-all, the transpose and the shift are right."
   call MPI_Finalize(ierror)

contains

   !> This was a call of MPI_Alltoall.
   subroutine swap_blocks()
      integer :: sent(ranks), received(ranks), peer

      sent = [(100*rank + peer, peer=0, ranks - 1)]
      call gyrobench_alltoall(sent, 1, MPI_INTEGER, received, 1, MPI_INTEGER, MPI_COMM_WORLD, ierror)
      if (any(received /= [(100*peer + rank, peer=0, ranks - 1)])) error stop "a block is out of place"
   end subroutine swap_blocks

   subroutine transpose_matrix(rows, columns)
      integer, intent(in) :: rows, columns
      type(distributed_transpose) :: t
      real(real32), allocatable :: a(:, :), b(:, :)
      integer :: i, j

      allocate (a(rows, block_size(columns, ranks, rank)), b(columns, block_size(rows, ranks, rank)))
      call new_matrix_transpose(t, MPI_COMM_WORLD, rows, columns, "direct", error, own_arrays=.true., mold=0.0_real32)
      if (allocated(error)) error stop error%message

      do j = 1, size(a, 2)
         a(:, j) = [(1000*i + block_start(columns, ranks, rank) + j, i=1, rows)]
      end do
      call t%forward(a, b, error)
      if (allocated(error)) error stop error%message
      do i = 1, size(b, 2)
         if (any(nint(b(:, i)) /= [(1000*(block_start(rows, ranks, rank) + i) + j, j=1, columns)])) then
            error stop "an element is out of place"
         end if
      end do
      call t%free()
   end subroutine transpose_matrix

   !> As in GTC, a particle is a column of six reals, and the third is its toroidal angle.
   subroutine shift_particles(each)
      integer, intent(in) :: each
      real(real64), parameter :: two_pi = 2*acos(-1.0_real64)
      real(real64), allocatable :: zion(:, :)
      type(particle_shifter) :: shifter
      integer :: count, i

      count = each*ranks
      allocate (zion(6, count + count/4), source=0.0_real64)
      call new_shifter(shifter, MPI_COMM_WORLD, zion, "direct", error, shifter_settings(angle_index=3))
      if (allocated(error)) error stop error%message

      zion(3, :count) = [(two_pi*(i - 0.5_real64)/count, i=1, count)]
      zion(5, :count) = rank
      call shifter%shift(zion, count, error)
      if (allocated(error)) error stop error%message
      if (any(int(zion(3, :count)/two_pi*ranks) /= rank)) error stop "a particle is out of place"
      if (count /= each*ranks .or. sum(nint(zion(5, :count))) /= each*ranks*(ranks - 1)/2) error stop "one is missing"
      call shifter%free()
   end subroutine shift_particles
end program own_arrays
