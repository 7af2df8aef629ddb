!> Starting and ending MPI, and communicators. Those bound to gb_smpi_ names are in mpi.c.
module gb_smpi_world
   use, intrinsic :: iso_c_binding, only: c_char, c_double, c_f_pointer, c_int, c_ptr
   use gb_smpi_handles, only: MPI_Comm, MPI_Errhandler, MPI_Info, MPI_IN_PLACE, MPI_MAX_LIBRARY_VERSION_STRING, &
                              MPI_MAX_PROCESSOR_NAME, MPI_THREAD_SINGLE
   implicit none (type, external)
   private
   public :: MPI_Query_thread, MPI_Comm_rank, MPI_Comm_size, MPI_Comm_dup, MPI_Comm_split, MPI_Comm_free
   public :: MPI_Comm_set_errhandler, MPI_Comm_split_type, MPI_Finalize, MPI_Wtime, MPI_Pcontrol, MPI_Init_thread
   public :: MPI_Initialized, MPI_Get_processor_name, MPI_Get_library_version

   ! allow(assumed-size, assumed-size-character-intent)
   interface
      subroutine MPI_Query_thread(provided) bind(c, name="MPI_Query_thread")
         import
         implicit none (type, external)
         integer(c_int), intent(out) :: provided
      end subroutine MPI_Query_thread

      subroutine MPI_Comm_rank(comm, rank) bind(c, name="MPI_Comm_rank")
         import
         implicit none (type, external)
         type(MPI_Comm), value :: comm
         integer(c_int), intent(out) :: rank
      end subroutine MPI_Comm_rank

      subroutine MPI_Comm_size(comm, size) bind(c, name="MPI_Comm_size")
         import
         implicit none (type, external)
         type(MPI_Comm), value :: comm
         integer(c_int), intent(out) :: size
      end subroutine MPI_Comm_size

      subroutine MPI_Comm_dup(comm, newcomm) bind(c, name="MPI_Comm_dup")
         import
         implicit none (type, external)
         type(MPI_Comm), value :: comm
         type(MPI_Comm), intent(out) :: newcomm
      end subroutine MPI_Comm_dup

      subroutine MPI_Comm_split(comm, color, key, newcomm) bind(c, name="MPI_Comm_split")
         import
         implicit none (type, external)
         type(MPI_Comm), value :: comm
         integer(c_int), value :: color, key
         type(MPI_Comm), intent(out) :: newcomm
      end subroutine MPI_Comm_split

      subroutine MPI_Comm_free(comm) bind(c, name="MPI_Comm_free")
         import
         implicit none (type, external)
         type(MPI_Comm), intent(inout) :: comm
      end subroutine MPI_Comm_free

      subroutine MPI_Comm_set_errhandler(comm, errhandler) bind(c, name="MPI_Comm_set_errhandler")
         import
         implicit none (type, external)
         type(MPI_Comm), value :: comm
         type(MPI_Errhandler), value :: errhandler
      end subroutine MPI_Comm_set_errhandler

      integer(c_int) function c_initialized(flag) bind(c, name="MPI_Initialized")
         import
         implicit none (type, external)
         integer(c_int), intent(out) :: flag
      end function c_initialized

      integer(c_int) function c_get_processor_name(name, resultlen) bind(c, name="MPI_Get_processor_name")
         import
         implicit none (type, external)
         character(kind=c_char), intent(out) :: name(*)
         integer(c_int), intent(out) :: resultlen
      end function c_get_processor_name

      integer(c_int) function c_get_library_version(version, resultlen) bind(c, name="MPI_Get_library_version")
         import
         implicit none (type, external)
         character(kind=c_char), intent(out) :: version(*)
         integer(c_int), intent(out) :: resultlen
      end function c_get_library_version

      subroutine MPI_Comm_split_type(comm, split_type, key, info, newcomm) bind(c, name="gb_smpi_split_by_host")
         import
         implicit none (type, external)
         type(MPI_Comm), value :: comm
         integer(c_int), value :: split_type, key
         type(MPI_Info), value :: info
         type(MPI_Comm), intent(out) :: newcomm
      end subroutine MPI_Comm_split_type

      !> Gives the address that stands for MPI_IN_PLACE.
      type(c_ptr) function gb_smpi_init() bind(c)
         import
         implicit none (type, external)
      end function gb_smpi_init

      subroutine MPI_Finalize() bind(c, name="gb_smpi_finalize")
         implicit none (type, external)
      end subroutine MPI_Finalize

      subroutine MPI_Pcontrol(level) bind(c, name="gb_smpi_pcontrol")
         import
         implicit none (type, external)
         integer(c_int), value :: level
      end subroutine MPI_Pcontrol

      real(c_double) function MPI_Wtime() bind(c, name="MPI_Wtime")
         import
         implicit none (type, external)
      end function MPI_Wtime

      integer(c_int) function gb_smpi_running() bind(c)
         import
         implicit none (type, external)
      end function gb_smpi_running
   end interface

contains

   subroutine MPI_Init_thread(required, provided)
      integer, intent(in) :: required
      integer, intent(out) :: provided

      call c_f_pointer(gb_smpi_init(), MPI_IN_PLACE)
      provided = min(required, MPI_THREAD_SINGLE)
   end subroutine MPI_Init_thread

   subroutine MPI_Initialized(flag)
      logical, intent(out) :: flag
      integer(c_int) :: started

      flag = gb_smpi_running() /= 0
      if (flag) flag = c_initialized(started) == 0
      if (flag) flag = started /= 0
   end subroutine MPI_Initialized

   subroutine MPI_Get_processor_name(name, resultlen)
      character(MPI_MAX_PROCESSOR_NAME), intent(out) :: name
      integer, intent(out) :: resultlen

      if (c_get_processor_name(name, resultlen) == 0) name(resultlen + 1:) = ""
   end subroutine MPI_Get_processor_name

   subroutine MPI_Get_library_version(version, resultlen)
      character(MPI_MAX_LIBRARY_VERSION_STRING), intent(out) :: version
      integer, intent(out) :: resultlen

      if (c_get_library_version(version, resultlen) == 0) version(resultlen + 1:) = ""
   end subroutine MPI_Get_library_version
end module gb_smpi_world
