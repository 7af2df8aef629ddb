!> MPI's types and constants. A handle holds SMPI's own C pointer, so that most calls bind straight to C.
module gb_smpi_handles
   use, intrinsic :: iso_c_binding, only: c_int, c_intptr_t
   implicit none (type, external)
   public
   private :: c_int, c_intptr_t

   type, bind(c) :: MPI_Comm
      integer(c_intptr_t) :: MPI_VAL
   end type MPI_Comm

   type, bind(c) :: MPI_Datatype
      integer(c_intptr_t) :: MPI_VAL
   end type MPI_Datatype

   type, bind(c) :: MPI_Errhandler
      integer(c_intptr_t) :: MPI_VAL
   end type MPI_Errhandler

   type, bind(c) :: MPI_Info
      integer(c_intptr_t) :: MPI_VAL
   end type MPI_Info

   type, bind(c) :: MPI_Op
      integer(c_intptr_t) :: MPI_VAL
   end type MPI_Op

   type, bind(c) :: MPI_Request
      integer(c_intptr_t) :: MPI_VAL
   end type MPI_Request

   type, bind(c) :: MPI_Win
      integer(c_intptr_t) :: MPI_VAL
   end type MPI_Win

   type, bind(c) :: MPI_Status
      integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR, internal(2)
   end type MPI_Status

   ! mpi.c checks these against SimGrid's header.
   integer, parameter :: MPI_ADDRESS_KIND = c_intptr_t, MPI_SUCCESS = 0, MPI_COMM_TYPE_SHARED = 1, MPI_MODE_NOCHECK = 16
   integer, parameter :: MPI_UNDEFINED = -333, MPI_ANY_SOURCE = -555, MPI_PROC_NULL = -666
   integer, parameter :: MPI_THREAD_SINGLE = 0, MPI_THREAD_FUNNELED = 1, MPI_THREAD_SERIALIZED = 2
   integer, parameter :: MPI_THREAD_MULTIPLE = 3, MPI_MAX_PROCESSOR_NAME = 100, MPI_MAX_LIBRARY_VERSION_STRING = 100

   type(MPI_Comm), parameter :: MPI_COMM_NULL = MPI_Comm(0)
   type(MPI_Info), parameter :: MPI_INFO_NULL = MPI_Info(0)
   type(MPI_Request), parameter :: MPI_REQUEST_NULL = MPI_Request(0)
   type(MPI_Win), parameter :: MPI_WIN_NULL = MPI_Win(0)

   ! Defined in mpi.c.
   type(MPI_Comm), bind(c, name="gb_smpi_COMM_WORLD"), protected :: MPI_COMM_WORLD
   type(MPI_Errhandler), bind(c, name="gb_smpi_ERRORS_RETURN"), protected :: MPI_ERRORS_RETURN
   type(MPI_Datatype), bind(c, name="gb_smpi_BYTE"), protected :: MPI_BYTE
   type(MPI_Datatype), bind(c, name="gb_smpi_CHARACTER"), protected :: MPI_CHARACTER
   type(MPI_Datatype), bind(c, name="gb_smpi_LOGICAL"), protected :: MPI_LOGICAL
   type(MPI_Datatype), bind(c, name="gb_smpi_INTEGER"), protected :: MPI_INTEGER
   type(MPI_Datatype), bind(c, name="gb_smpi_INTEGER8"), protected :: MPI_INTEGER8
   type(MPI_Datatype), bind(c, name="gb_smpi_REAL"), protected :: MPI_REAL
   type(MPI_Datatype), bind(c, name="gb_smpi_COMPLEX"), protected :: MPI_COMPLEX
   type(MPI_Datatype), bind(c, name="gb_smpi_DOUBLE_PRECISION"), protected :: MPI_DOUBLE_PRECISION
   type(MPI_Datatype), bind(c, name="gb_smpi_DOUBLE_COMPLEX"), protected :: MPI_DOUBLE_COMPLEX
   type(MPI_Op), bind(c, name="gb_smpi_SUM"), protected :: MPI_SUM
   type(MPI_Op), bind(c, name="gb_smpi_MIN"), protected :: MPI_MIN
   type(MPI_Op), bind(c, name="gb_smpi_MAX"), protected :: MPI_MAX
   type(MPI_Op), bind(c, name="gb_smpi_LOR"), protected :: MPI_LOR
   type(MPI_Op), bind(c, name="gb_smpi_REPLACE"), protected :: MPI_REPLACE

   !> MPI_Init_thread points this at the address that SMPI knows it by.
   integer, pointer :: MPI_IN_PLACE => null()
   !> A null pointer is an absent argument, which C receives as NULL.
   type(MPI_Status), pointer :: MPI_STATUS_IGNORE => null()
   type(MPI_Status), pointer, contiguous :: MPI_STATUSES_IGNORE(:) => null()
end module gb_smpi_handles
