!> Open MPI's constants, as Fortran 77 has them.
module gb_flang_constants
   implicit none (type, external)
   public
   include "mpif-config.h"
   include "mpif-constants.h"
   include "mpif-handles.h"
end module gb_flang_constants

!> As much of mpi_f08 as this project uses, for testing with flang. A handle is laid out as Fortran 77's integer, so
!> calls go straight to Open MPI's Fortran 77 library. It checks no argument: builds with a real mpi_f08 do that.
! allow(use-all)
module mpi_f08
   use, intrinsic :: iso_c_binding, only: c_double, c_int
   use gb_flang_constants, &
      old_comm_null => MPI_COMM_NULL, old_comm_self => MPI_COMM_SELF, old_comm_world => MPI_COMM_WORLD, &
      old_byte => MPI_BYTE, old_character => MPI_CHARACTER, old_double_complex => MPI_DOUBLE_COMPLEX, &
      old_double_precision => MPI_DOUBLE_PRECISION, old_integer => MPI_INTEGER, old_integer8 => MPI_INTEGER8, &
      old_logical => MPI_LOGICAL, old_datatype_null => MPI_DATATYPE_NULL, old_errors_return => MPI_ERRORS_RETURN, &
      old_info_null => MPI_INFO_NULL, old_lor => MPI_LOR, old_max => MPI_MAX, &
      old_min => MPI_MIN, old_replace => MPI_REPLACE, old_sum => MPI_SUM, &
      old_complex => MPI_COMPLEX, old_real => MPI_REAL, &
      old_request_null => MPI_REQUEST_NULL, old_win_null => MPI_WIN_NULL
   implicit none (type, external)
   public

   type, bind(c) :: MPI_Comm
      integer(c_int) :: MPI_VAL
   end type MPI_Comm

   type, bind(c) :: MPI_Datatype
      integer(c_int) :: MPI_VAL
   end type MPI_Datatype

   type, bind(c) :: MPI_Errhandler
      integer(c_int) :: MPI_VAL
   end type MPI_Errhandler

   type, bind(c) :: MPI_Info
      integer(c_int) :: MPI_VAL
   end type MPI_Info

   type, bind(c) :: MPI_Op
      integer(c_int) :: MPI_VAL
   end type MPI_Op

   type, bind(c) :: MPI_Request
      integer(c_int) :: MPI_VAL
   end type MPI_Request

   type, bind(c) :: MPI_Win
      integer(c_int) :: MPI_VAL
   end type MPI_Win

   type, bind(c) :: MPI_Status
      integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR, internal(MPI_STATUS_SIZE - 3)
   end type MPI_Status

   type(MPI_Comm), parameter :: MPI_COMM_NULL = MPI_Comm(old_comm_null)
   type(MPI_Comm), parameter :: MPI_COMM_SELF = MPI_Comm(old_comm_self)
   type(MPI_Comm), parameter :: MPI_COMM_WORLD = MPI_Comm(old_comm_world)
   type(MPI_Datatype), parameter :: MPI_BYTE = MPI_Datatype(old_byte)
   type(MPI_Datatype), parameter :: MPI_CHARACTER = MPI_Datatype(old_character)
   type(MPI_Datatype), parameter :: MPI_REAL = MPI_Datatype(old_real)
   type(MPI_Datatype), parameter :: MPI_COMPLEX = MPI_Datatype(old_complex)
   type(MPI_Datatype), parameter :: MPI_DOUBLE_COMPLEX = MPI_Datatype(old_double_complex)
   type(MPI_Datatype), parameter :: MPI_DOUBLE_PRECISION = MPI_Datatype(old_double_precision)
   type(MPI_Datatype), parameter :: MPI_INTEGER = MPI_Datatype(old_integer)
   type(MPI_Datatype), parameter :: MPI_INTEGER8 = MPI_Datatype(old_integer8)
   type(MPI_Datatype), parameter :: MPI_LOGICAL = MPI_Datatype(old_logical)
   type(MPI_Datatype), parameter :: MPI_DATATYPE_NULL = MPI_Datatype(old_datatype_null)
   type(MPI_Errhandler), parameter :: MPI_ERRORS_RETURN = MPI_Errhandler(old_errors_return)
   type(MPI_Info), parameter :: MPI_INFO_NULL = MPI_Info(old_info_null)
   type(MPI_Op), parameter :: MPI_LOR = MPI_Op(old_lor)
   type(MPI_Op), parameter :: MPI_MAX = MPI_Op(old_max)
   type(MPI_Op), parameter :: MPI_MIN = MPI_Op(old_min)
   type(MPI_Op), parameter :: MPI_REPLACE = MPI_Op(old_replace)
   type(MPI_Op), parameter :: MPI_SUM = MPI_Op(old_sum)
   type(MPI_Request), parameter :: MPI_REQUEST_NULL = MPI_Request(old_request_null)
   type(MPI_Win), parameter :: MPI_WIN_NULL = MPI_Win(old_win_null)

   ! The library knows these by their addresses.
   integer(c_int), bind(c, name="mpi_fortran_in_place_") :: MPI_IN_PLACE
   integer(c_int), bind(c, name="mpi_fortran_bottom_") :: MPI_BOTTOM
   type(MPI_Status), bind(c, name="mpi_fortran_status_ignore_") :: MPI_STATUS_IGNORE
   type(MPI_Status), bind(c, name="mpi_fortran_statuses_ignore_") :: MPI_STATUSES_IGNORE(1)

   ! allow(missing-intent)
   abstract interface
      !> An absent argument is a null pointer, which Open MPI accepts for `ierror`.
      subroutine any_call(a, b, c, d, e, f, g, h, i, j, k, l, m) bind(c)
         implicit none (type, external)
         type(*), optional :: a, b, c, d, e, f, g, h, i, j, k, l, m
         !dir$ ignore_tkr a, b, c, d, e, f, g, h, i, j, k, l, m
      end subroutine any_call
   end interface
   include "calls.inc"

   interface
      real(c_double) function MPI_Wtime() bind(c, name="MPI_Wtime")
         import :: c_double
         implicit none (type, external)
      end function MPI_Wtime
   end interface

   ! C's own, since Fortran 77 passes a text's length out of sight.
   procedure(any_call), bind(c, name="MPI_Get_processor_name"), private :: c_processor_name
   procedure(any_call), bind(c, name="MPI_Get_library_version"), private :: c_library_version

contains

   subroutine MPI_Get_processor_name(name, length)
      character(MPI_MAX_PROCESSOR_NAME), intent(out) :: name
      integer, intent(out) :: length
      character(len(name) + 1) :: terminated

      call c_processor_name(terminated, length)
      name = terminated(:length)
   end subroutine MPI_Get_processor_name

   subroutine MPI_Get_library_version(version, length)
      character(MPI_MAX_LIBRARY_VERSION_STRING), intent(out) :: version
      integer, intent(out) :: length
      character(len(version) + 1) :: terminated

      call c_library_version(terminated, length)
      length = index(terminated, achar(0)) - 1
      version = terminated(:length)
   end subroutine MPI_Get_library_version
end module mpi_f08

!> The libraries take only these from it.
module mpi
   use mpi_f08, only: MPI_BOTTOM, MPI_IN_PLACE
   implicit none (type, external)
   public
   ! allow(external-procedure)
   external :: MPI_COMM_NULL_COPY_FN
end module mpi
