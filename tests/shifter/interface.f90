!> What scenarios.f90 leaves out of the public module: integer handles, the progress thread, and misuse.
program shifter_interface
   use, intrinsic :: iso_fortran_env, only: int64, real64
   use mpi, only: MPI_Comm_rank, MPI_Comm_size, MPI_COMM_WORLD, MPI_Finalize, MPI_Init_thread, MPI_THREAD_SERIALIZED
   use gyrobench_shifter, only: error_type, new_particle_store, new_shifter, particle_shifter, particle_store, &
                                shifter_settings, start_progress_thread, stop_progress_thread
   use gb_test_checks, only: expect
   implicit none (type, external)
   integer, parameter :: each = 30000
   type(particle_shifter) :: shifter
   type(error_type), allocatable :: error
   integer :: rank, ranks, level, ierror

   call MPI_Init_thread(MPI_THREAD_SERIALIZED, level, ierror)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
   call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
   call start_progress_thread(error)
   call expect(.not. allocated(error), "a progress thread")
   call the_thread_moves_it("mpi-ms")
   call the_thread_moves_it("mpi-ss")
   call the_thread_moves_it("rma")
   call the_thread_moves_it("direct")
   call stop_progress_thread()
   call misuse()
   call ranks_disagree()
   call MPI_Finalize(ierror)

contains

   !> Every particle goes on one domain, in several rounds. No rank calls the library or MPI until it has its new ones.
   subroutine the_thread_moves_it(variant)
      character(*), intent(in) :: variant
      real(real64), allocatable, target, volatile :: particles(:, :)
      integer(int64) :: count

      allocate (particles(3*each, 3), source=-1.0_real64)
      call new_shifter(shifter, MPI_COMM_WORLD, particles, variant, error, &
                       shifter_settings(period=real(ranks, real64), queue=each/3, angle_index=2, &
                                        particles_first=.true.))
      call expect(.not. allocated(error), "a shifter by "//variant)
      count = each
      particles(:each, 1) = rank
      particles(:each, 2) = mod(rank + 1, ranks) + 0.5_real64
      call shifter%start(particles, count, error)
      do while (any(int(particles(:each, 2)) /= rank))
      end do
      call shifter%wait(particles, count, error)
      call expect(.not. allocated(error) .and. count == each .and. shifter%rounds() == 3, "three rounds by "//variant)
      call expect(all(nint(particles(:each, 1)) == modulo(rank - 1, ranks)), "the neighbour's particles")
      call shifter%free()
   end subroutine the_thread_moves_it

   subroutine misuse()
      real(real64), target :: particles(3, 8), others(3, 8), wider(4, 8)
      type(particle_store) :: store
      integer :: count

      particles = 0.5_real64
      count = 8
      call shifter%shift(particles, count, error)
      call refused("must be made")
      call new_shifter(shifter, MPI_COMM_WORLD, store, "direct", error)
      call refused("must be made")
      call store%reserve(8, error)
      call refused("must be made")
      call new_shifter(shifter, MPI_COMM_WORLD, particles, "direct", error, shifter_settings(angle_index=3 + rank))
      call refused("angle_index is 4")
      call new_shifter(shifter, MPI_COMM_WORLD, particles(:1, :), "direct", error)
      call refused("2 to 4096 reals")

      call new_particle_store(store, 3, 8, error)
      call new_shifter(shifter, MPI_COMM_WORLD, store, "direct", error, shifter_settings(period=real(ranks, real64)))
      call shifter%shift(wider, count, error)
      call refused("for 3 reals, not 4")
      call shifter%shift(particles(:, :7), count, error)
      call refused("room for 7")
      call shifter%wait(particles, count, error)
      call refused("no shift")
      call shifter%start(particles, count, error)
      call shifter%start(particles, count, error)
      call refused("under way")
      call shifter%wait(others, count, error)
      call refused("no shift")

      ! All belong to rank 0.
      call shifter%wait(particles, count, error)
      call expect(count == merge(8, 0, rank == 0) .and. shifter%surplus() == count*(ranks - 1), "a surplus on rank 0")
      if (rank == 0) then
         call refused("room for 8 particles")
         count = 5
         call shifter%take_surplus(particles, count, error)
         call refused("too short")
         call expect(count == 8 .and. shifter%surplus() == 8*(ranks - 1) - 3, "as many taken as fit")
      end if
      call shifter%free()
      call store%free()
   end subroutine misuse

   !> Each of these would hang, or send particles astray. All ranks are told what the last one asked for.
   subroutine ranks_disagree()
      real(real64) :: particles(4, 8)
      logical :: last

      last = rank == ranks - 1
      particles = 0
      call new_shifter(shifter, MPI_COMM_WORLD, particles, "direct", error, shifter_settings(period=merge(3, 6, last)))
      call refused("period=3.0")
      call new_shifter(shifter, MPI_COMM_WORLD, particles, "direct", error, shifter_settings(toroidal_first=last))
      call refused("toroidal_first=true")
      call new_shifter(shifter, MPI_COMM_WORLD, particles, "direct", error, shifter_settings(merge(ranks, 1, last)))
      call refused("poloidal=3")
      call new_shifter(shifter, MPI_COMM_WORLD, particles, "direct", error, shifter_settings(reach=merge(2, 0, last)))
      call refused("reach=2")
      call new_shifter(shifter, MPI_COMM_WORLD, particles(:merge(3, 4, last), :), "direct", error)
      call refused("for 3 reals")
      call new_shifter(shifter, MPI_COMM_WORLD, particles, merge("auto  ", "mpi-ss", last), error)
      call refused("for auto")
   end subroutine ranks_disagree

   subroutine refused(naming)
      character(*), intent(in) :: naming

      call expect(allocated(error), "an error about "//naming)
      call expect(index(error%message, naming) > 0, "'"//naming//"' in: "//error%message)
   end subroutine refused
end program shifter_interface
