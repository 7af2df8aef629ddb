!> Point-to-point calls.
module gb_smpi_messages
   use, intrinsic :: iso_c_binding, only: c_int
   use gb_smpi_handles, only: MPI_Comm, MPI_Datatype, MPI_Request, MPI_Status
   implicit none (type, external)
   private
   public :: MPI_Send, MPI_Isend, MPI_Send_init, MPI_Recv, MPI_Irecv, MPI_Recv_init, MPI_Sendrecv
   public :: MPI_Sendrecv_replace

   ! allow(assumed-size, assumed-size-character-intent)
   interface
      subroutine MPI_Send(buf, count, datatype, dest, tag, comm) bind(c, name="MPI_Send")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: buf
         type(*), intent(in) :: buf(*)
         integer(c_int), value :: count, dest, tag
         type(MPI_Datatype), value :: datatype
         type(MPI_Comm), value :: comm
      end subroutine MPI_Send

      subroutine MPI_Isend(buf, count, datatype, dest, tag, comm, request) bind(c, name="MPI_Isend")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: buf
         type(*), intent(in) :: buf(*)
         integer(c_int), value :: count, dest, tag
         type(MPI_Datatype), value :: datatype
         type(MPI_Comm), value :: comm
         type(MPI_Request), intent(out) :: request
      end subroutine MPI_Isend

      subroutine MPI_Send_init(buf, count, datatype, dest, tag, comm, request) bind(c, name="MPI_Send_init")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: buf
         type(*), intent(in) :: buf(*)
         integer(c_int), value :: count, dest, tag
         type(MPI_Datatype), value :: datatype
         type(MPI_Comm), value :: comm
         type(MPI_Request), intent(out) :: request
      end subroutine MPI_Send_init

      subroutine MPI_Recv(buf, count, datatype, source, tag, comm, status) bind(c, name="MPI_Recv")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: buf
         type(*), intent(inout) :: buf(*)
         integer(c_int), value :: count, source, tag
         type(MPI_Datatype), value :: datatype
         type(MPI_Comm), value :: comm
         type(MPI_Status), intent(out), optional :: status
      end subroutine MPI_Recv

      subroutine MPI_Irecv(buf, count, datatype, source, tag, comm, request) bind(c, name="MPI_Irecv")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: buf
         type(*), intent(inout) :: buf(*)
         integer(c_int), value :: count, source, tag
         type(MPI_Datatype), value :: datatype
         type(MPI_Comm), value :: comm
         type(MPI_Request), intent(out) :: request
      end subroutine MPI_Irecv

      subroutine MPI_Recv_init(buf, count, datatype, source, tag, comm, request) bind(c, name="MPI_Recv_init")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: buf
         type(*), intent(inout) :: buf(*)
         integer(c_int), value :: count, source, tag
         type(MPI_Datatype), value :: datatype
         type(MPI_Comm), value :: comm
         type(MPI_Request), intent(out) :: request
      end subroutine MPI_Recv_init

      subroutine MPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, &
            recvtag, comm, status) bind(c, name="MPI_Sendrecv")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: sendbuf, recvbuf
         type(*), intent(in) :: sendbuf(*)
         integer(c_int), value :: sendcount, dest, sendtag, recvcount, source, recvtag
         type(MPI_Datatype), value :: sendtype, recvtype
         type(*), intent(inout) :: recvbuf(*)
         type(MPI_Comm), value :: comm
         type(MPI_Status), intent(out), optional :: status
      end subroutine MPI_Sendrecv

      subroutine MPI_Sendrecv_replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, status) &
            bind(c, name="MPI_Sendrecv_replace")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: buf
         type(*), intent(inout) :: buf(*)
         integer(c_int), value :: count, dest, sendtag, source, recvtag
         type(MPI_Datatype), value :: datatype
         type(MPI_Comm), value :: comm
         type(MPI_Status), intent(out), optional :: status
      end subroutine MPI_Sendrecv_replace
   end interface
end module gb_smpi_messages
