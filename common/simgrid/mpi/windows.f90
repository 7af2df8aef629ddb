!> One-sided calls.
module gb_smpi_windows
   use, intrinsic :: iso_c_binding, only: c_int, c_ptr
   use gb_smpi_handles, only: MPI_ADDRESS_KIND, MPI_Comm, MPI_Datatype, MPI_Info, MPI_Op, MPI_Win
   implicit none (type, external)
   private
   public :: MPI_Win_allocate_shared, MPI_Win_shared_query, MPI_Win_free, MPI_Win_lock_all, MPI_Win_unlock_all
   public :: MPI_Win_flush, MPI_Win_flush_local, MPI_Win_flush_all, MPI_Put, MPI_Fetch_and_op, MPI_Win_allocate
   public :: MPI_Win_sync

   ! allow(assumed-size, assumed-size-character-intent)
   interface
      integer(c_int) function c_win_allocate(size, disp_unit, info, comm, baseptr, win) &
            bind(c, name="MPI_Win_allocate")
         import
         implicit none (type, external)
         integer(MPI_ADDRESS_KIND), value :: size
         integer(c_int), value :: disp_unit
         type(MPI_Info), value :: info
         type(MPI_Comm), value :: comm
         type(c_ptr), intent(out) :: baseptr
         type(MPI_Win), intent(out) :: win
      end function c_win_allocate

      integer(c_int) function c_win_allocate_shared(size, disp_unit, info, comm, baseptr, win) &
            bind(c, name="MPI_Win_allocate_shared")
         import
         implicit none (type, external)
         integer(MPI_ADDRESS_KIND), value :: size
         integer(c_int), value :: disp_unit
         type(MPI_Info), value :: info
         type(MPI_Comm), value :: comm
         type(c_ptr), intent(out) :: baseptr
         type(MPI_Win), intent(out) :: win
      end function c_win_allocate_shared

      subroutine MPI_Win_shared_query(win, rank, size, disp_unit, baseptr) bind(c, name="MPI_Win_shared_query")
         import
         implicit none (type, external)
         type(MPI_Win), value :: win
         integer(c_int), value :: rank
         integer(MPI_ADDRESS_KIND), intent(out) :: size
         integer(c_int), intent(out) :: disp_unit
         type(c_ptr), intent(out) :: baseptr
      end subroutine MPI_Win_shared_query

      subroutine MPI_Win_free(win) bind(c, name="MPI_Win_free")
         import
         implicit none (type, external)
         type(MPI_Win), intent(inout) :: win
      end subroutine MPI_Win_free

      subroutine MPI_Win_lock_all(assert, win) bind(c, name="MPI_Win_lock_all")
         import
         implicit none (type, external)
         integer(c_int), value :: assert
         type(MPI_Win), value :: win
      end subroutine MPI_Win_lock_all

      subroutine MPI_Win_unlock_all(win) bind(c, name="MPI_Win_unlock_all")
         import
         implicit none (type, external)
         type(MPI_Win), value :: win
      end subroutine MPI_Win_unlock_all

      subroutine MPI_Win_flush(rank, win) bind(c, name="MPI_Win_flush")
         import
         implicit none (type, external)
         integer(c_int), value :: rank
         type(MPI_Win), value :: win
      end subroutine MPI_Win_flush

      subroutine MPI_Win_flush_local(rank, win) bind(c, name="MPI_Win_flush_local")
         import
         implicit none (type, external)
         integer(c_int), value :: rank
         type(MPI_Win), value :: win
      end subroutine MPI_Win_flush_local

      subroutine MPI_Win_flush_all(win) bind(c, name="MPI_Win_flush_all")
         import
         implicit none (type, external)
         type(MPI_Win), value :: win
      end subroutine MPI_Win_flush_all

      subroutine MPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count, &
            target_datatype, win) bind(c, name="MPI_Put")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: origin_addr
         type(*), intent(in) :: origin_addr(*)
         integer(c_int), value :: origin_count, target_rank, target_count
         type(MPI_Datatype), value :: origin_datatype, target_datatype
         integer(MPI_ADDRESS_KIND), value :: target_disp
         type(MPI_Win), value :: win
      end subroutine MPI_Put

      subroutine MPI_Fetch_and_op(origin_addr, result_addr, datatype, target_rank, target_disp, op, win) &
            bind(c, name="MPI_Fetch_and_op")
         import
         implicit none (type, external)
         !GCC$ attributes no_arg_check :: origin_addr, result_addr
         type(*), intent(in) :: origin_addr(*)
         type(*), intent(inout) :: result_addr(*)
         type(MPI_Datatype), value :: datatype
         integer(c_int), value :: target_rank
         integer(MPI_ADDRESS_KIND), value :: target_disp
         type(MPI_Op), value :: op
         type(MPI_Win), value :: win
      end subroutine MPI_Fetch_and_op

      subroutine MPI_Win_sync(win) bind(c, name="gb_smpi_win_sync")
         import
         implicit none (type, external)
         type(MPI_Win), value :: win
      end subroutine MPI_Win_sync
   end interface

contains

   subroutine MPI_Win_allocate(size, disp_unit, info, comm, baseptr, win, ierror)
      integer(MPI_ADDRESS_KIND), intent(in) :: size
      integer, intent(in) :: disp_unit
      type(MPI_Info), intent(in) :: info
      type(MPI_Comm), intent(in) :: comm
      type(c_ptr), intent(out) :: baseptr
      type(MPI_Win), intent(out) :: win
      integer, intent(out), optional :: ierror
      integer :: code

      code = c_win_allocate(size, disp_unit, info, comm, baseptr, win)
      if (present(ierror)) ierror = code
   end subroutine MPI_Win_allocate

   subroutine MPI_Win_allocate_shared(size, disp_unit, info, comm, baseptr, win, ierror)
      integer(MPI_ADDRESS_KIND), intent(in) :: size
      integer, intent(in) :: disp_unit
      type(MPI_Info), intent(in) :: info
      type(MPI_Comm), intent(in) :: comm
      type(c_ptr), intent(out) :: baseptr
      type(MPI_Win), intent(out) :: win
      integer, intent(out), optional :: ierror
      integer :: code

      code = c_win_allocate_shared(size, disp_unit, info, comm, baseptr, win)
      if (present(ierror)) ierror = code
   end subroutine MPI_Win_allocate_shared
end module gb_smpi_windows
