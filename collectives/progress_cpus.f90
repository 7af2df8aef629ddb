!> Where a progress thread runs. Left alone, it would inherit the one place to which OpenMP has bound its maker.
module gb_progress_cpus
   use mpi_f08, only: MPI_Allreduce, MPI_IN_PLACE, MPI_LOGICAL, MPI_LOR
   use gb_group, only: rank_group
   use gb_machine, only: allowed_cpus, count_cores, cpu_quota, most_cpus
!$ use omp_lib, only: omp_get_num_places, omp_get_place_num_procs, omp_get_place_proc_ids
   implicit none (type, external)
   private
   public :: any_cpu, assistant_cpus, assistant_crowds_cores

   integer, parameter :: any_cpu = -1

contains

   !> The given CPU; or those of the rank that no OpenMP thread is bound to; or else all of the rank's.
   !> None if OpenMP binds nothing, since the thread then inherits all of the rank's.
   function assistant_cpus(cpu) result(cpus)
      integer, intent(in) :: cpu
      integer, allocatable :: cpus(:)
      logical :: chosen(0:most_cpus - 1), taken(0:most_cpus - 1)
      integer :: i

      if (cpu /= any_cpu) then
         cpus = [cpu]
         return
      end if
      chosen = cpus_of_places()
      taken = allowed_cpus()
      if (any(chosen .and. .not. taken)) chosen = chosen .and. .not. taken
      cpus = pack([(i, i=0, most_cpus - 1)], chosen)
   end function assistant_cpus

   !> OpenMP makes its places from the rank's binding, of which they are the only trace once it has bound a thread.
   function cpus_of_places() result(listed)
      logical :: listed(0:most_cpus - 1)
!$    integer, allocatable :: ids(:)
!$    integer :: place

      listed = .false.
!$    do place = 0, omp_get_num_places() - 1
!$       allocate (ids(omp_get_place_num_procs(place)))
!$       call omp_get_place_proc_ids(place, ids)
!$       listed(pack(ids, ids < most_cpus)) = .true.
!$       deallocate (ids)
!$    end do
   end function cpus_of_places

   !> Collective. Whether a rank, or a node, has too few cores to give each progress thread one of its own.
   logical function assistant_crowds_cores(cpu, threads, world) result(crowds)
      integer, intent(in) :: cpu, threads
      type(rank_group), intent(in) :: world
      logical :: used(0:most_cpus - 1)
      integer, allocatable :: own(:)

      used = allowed_cpus()
      allocate (own, source=assistant_cpus(cpu))
      used(pack(own, own < most_cpus)) = .true.
      crowds = count_cores(used) <= threads
      call MPI_Allreduce(MPI_IN_PLACE, used, size(used), MPI_LOGICAL, MPI_LOR, world%node_comm)
      if (count_cores(used) < world%node_size*(threads + 1)) crowds = .true.
      if (cpu_quota("") < world%node_size*(threads + 1)) crowds = .true.
      crowds = world%any(crowds)
   end function assistant_crowds_cores
end module gb_progress_cpus
