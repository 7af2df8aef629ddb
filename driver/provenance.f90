!> How the program was built and launched.
module gb_provenance
   use, intrinsic :: iso_c_binding, only: c_ptr
   use, intrinsic :: iso_fortran_env, only: compiler_version
   use mpi_f08, only: MPI_Allreduce, MPI_CHARACTER, MPI_Comm, MPI_Comm_free, MPI_Comm_rank, MPI_Comm_size, &
                      MPI_Comm_split, MPI_Gather, MPI_Get_library_version, MPI_IN_PLACE, MPI_INTEGER, MPI_MAX, &
                      MPI_MAX_LIBRARY_VERSION_STRING, MPI_THREAD_FUNNELED, MPI_THREAD_MULTIPLE, MPI_THREAD_SERIALIZED
   use gb_group, only: rank_group
   use gb_json, only: json_object
   use gb_kinds, only: dp, i8
   use gb_machine, only: allowed_cpus, most_cpus
   use gb_process, only: cpu_model, list_environment
   use gb_simulation, only: simulated
   use gb_system, only: environment_value, from_c
   use gb_text, only: append, join, split_at, starts_with, str, string
   implicit none (type, external)
   private
   public :: collect_provenance, gather_texts, version, commit

   character(*), parameter :: version = "0.2.0"

   character(*), parameter :: tuning_prefixes = "OMP_ GOMP_ KMP_ OMPI_MCA_ MPICH_ MPIR_CVAR_ I_MPI_ MV2_ MVP_ UCX_ " &
                              //"UCC_ FI_ PSM2_ PSM3_ HCOLL_ XOS_MMM_L_ FLIB_ PRTE_MCA_ PMIX_MCA_"
   !> What launchers set for their own use, addresses and keys among it.
   character(*), parameter :: private_prefixes = "OMPI_MCA_orte_ OMPI_MCA_ess OMPI_MCA_pmix OMPI_MCA_initial_wdir " &
                              //"OMPI_MCA_shmem_RUNTIME MPIR_CVAR_CH3_INTERFACE_HOSTNAME I_MPI_HYDRA_UUID " &
                              //"I_MPI_INFO_ PSM3_UUID FI_PSM2_UUID FI_PSM3_UUID PRTE_MCA_prte_ " &
                              //"PMIX_MCA_mca_base_ PMIX_MCA_psec PMIX_MCA_ptl"

   ! In build_info.c.
   interface
      type(c_ptr) function gb_build_commit() bind(c)
         import :: c_ptr
         implicit none (type, external)
      end function gb_build_commit

      type(c_ptr) function gb_build_sources() bind(c)
         import :: c_ptr
         implicit none (type, external)
      end function gb_build_sources

      type(c_ptr) function gb_build_flags() bind(c)
         import :: c_ptr
         implicit none (type, external)
      end function gb_build_flags
   end interface

contains

   function commit() result(text)
      character(:), allocatable :: text

      text = from_c(gb_build_commit())
   end function commit

   !> Collective; complete on rank 0.
   subroutine collect_provenance(provenance, world, host, free_bytes, thread_level)
      type(json_object), intent(out) :: provenance
      type(rank_group), intent(in) :: world
      character(*), intent(in) :: host
      integer(i8), intent(in) :: free_bytes
      integer, intent(in) :: thread_level
      type(string), allocatable :: hosts(:), binding(:), uneven(:)
      integer(i8) :: least_free
      type(MPI_Comm) :: leaders

      call MPI_Comm_split(world%comm, min(1, world%node_rank), 0, leaders)
      if (world%node_rank == 0) call gather_texts(host, leaders, hosts)
      call MPI_Comm_free(leaders)
      if (.not. simulated) call gather_texts(cpu_list(allowed_cpus()), world%node_comm, binding)
      if (.not. simulated) call find_uneven_variables(world, uneven)
      least_free = huge(least_free)
      if (.not. simulated) least_free = world%smallest(free_bytes)
      if (world%rank /= 0) return

      call provenance%set("version", version)
      call provenance%set("commit", commit())
      call provenance%set("sources", from_c(gb_build_sources()))
      call provenance%set("real_digits", digits(1.0_dp))
      call provenance%set("compiler", compiler_version())
      call provenance%set("flags", from_c(gb_build_flags()))
      call provenance%set("mpi_library", mpi_library())
      call provenance%set("mpi_thread_level", level_name(thread_level))
      call provenance%set("hosts", hosts)
      call provenance%set("host_of_rank", world%node_of)
      if (simulated) then
         call provenance%set("cpu", "simulated")
         return
      end if
      call provenance%set("cpu", cpu_model())
      call provenance%set("job_id", job_id())
      call provenance%set("binding", binding)
      call provenance%set("environment", tuning_variables())
      call provenance%set("uneven_variables", uneven)
      call provenance%set("free_memory_bytes", least_free)
   end subroutine collect_provenance

   !> Collective. The first rank gets every rank's text, and the others get none.
   subroutine gather_texts(text, comm, texts)
      character(*), intent(in) :: text
      type(MPI_Comm), intent(in) :: comm
      type(string), allocatable, intent(out) :: texts(:)
      character(:), allocatable :: padded, gathered
      integer :: rank, ranks, longest, i

      call MPI_Comm_rank(comm, rank)
      call MPI_Comm_size(comm, ranks)
      if (rank > 0) ranks = 0
      longest = max(1, len(text))
      call MPI_Allreduce(MPI_IN_PLACE, longest, 1, MPI_INTEGER, MPI_MAX, comm)
      padded = text//repeat(" ", longest - len(text))
      gathered = repeat(padded, max(1, ranks))
      call MPI_Gather(padded, longest, MPI_CHARACTER, gathered, longest, MPI_CHARACTER, 0, comm)
      allocate (texts(ranks))
      do i = 1, ranks
         texts(i)%text = trim(gathered((i - 1)*longest + 1:i*longest))
      end do
   end subroutine gather_texts

   !> As Linux writes it: "0-3,8".
   pure function cpu_list(allowed) result(text)
      logical, intent(in) :: allowed(0:most_cpus - 1)
      character(:), allocatable :: text
      logical :: padded(-1:most_cpus)
      integer :: cpu

      padded = [.false., allowed, .false.]
      text = ""
      do cpu = 0, most_cpus - 1
         if (padded(cpu) .and. .not. padded(cpu - 1)) then
            text = text//","//str(cpu)
         else if (padded(cpu) .and. .not. padded(cpu + 1)) then
            text = text//"-"//str(cpu)
         end if
      end do
      text = text(2:)
   end function cpu_list

   function mpi_library() result(text)
      character(:), allocatable :: text
      character(MPI_MAX_LIBRARY_VERSION_STRING) :: full
      integer :: length

      call MPI_Get_library_version(full, length)
      text = full(:length)//achar(0)
      text = trim(text(:scan(text, achar(0)//new_line(text)) - 1))
   end function mpi_library

   pure function level_name(level) result(name)
      integer, intent(in) :: level
      character(:), allocatable :: name

      name = "single"
      if (level == MPI_THREAD_FUNNELED) name = "funneled"
      if (level == MPI_THREAD_SERIALIZED) name = "serialized"
      if (level == MPI_THREAD_MULTIPLE) name = "multiple"
   end function level_name

   function job_id() result(id)
      character(:), allocatable :: id
      character(*), parameter :: variables(*) = [character(12) :: &
                                 "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PJM_JOBID"]
      integer :: i

      do i = 1, size(variables)
         id = environment_value(trim(variables(i)))
         if (len(id) > 0) return
      end do
   end function job_id

   function tuning_variables() result(variables)
      type(json_object) :: variables
      type(string), allocatable :: names(:)
      integer :: i

      call list_tuning_variables(names)
      do i = 1, size(names)
         call variables%set(names(i)%text, environment_value(names(i)%text))
      end do
   end function tuning_variables

   !> Collective. Those of rank 0's tuning variables that another rank lacks, or has with another value.
   subroutine find_uneven_variables(world, uneven)
      type(rank_group), intent(in) :: world
      type(string), allocatable, intent(out) :: uneven(:)
      type(string), allocatable :: names(:)
      character(:), allocatable :: text
      integer :: i

      call list_tuning_variables(names)
      text = join(names, "=")
      call world%broadcast(text, 0)
      call split_at(text, "=", names)
      allocate (uneven(0))
      do i = 1, size(names)
         if (len(names(i)%text) == 0) cycle
         text = environment_value(names(i)%text)
         call world%broadcast(text, 0)
         if (world%any(text /= environment_value(names(i)%text))) call append(uneven, names(i)%text)
      end do
   end subroutine find_uneven_variables

   subroutine list_tuning_variables(names)
      type(string), allocatable, intent(out) :: names(:)
      type(string), allocatable :: entries(:)
      integer :: i

      call list_environment(entries)
      allocate (names(0))
      do i = 1, size(entries)
         associate (text => entries(i)%text)
            if (.not. has_prefix(text, tuning_prefixes) .or. has_prefix(text, private_prefixes)) cycle
            call append(names, text(:index(text, "=") - 1))
         end associate
      end do
   end subroutine list_tuning_variables

   pure logical function has_prefix(text, prefixes)
      character(*), intent(in) :: text, prefixes
      type(string), allocatable :: list(:)
      integer :: i

      call split_at(prefixes, " ", list)
      has_prefix = any([(starts_with(text, list(i)%text), i=1, size(list))])
   end function has_prefix
end module gb_provenance
