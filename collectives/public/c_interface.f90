!> The functions of gyrobench.h. No Fortran uses this module: C finds them by their names.
module gb_public_c_interface
   use, intrinsic :: iso_c_binding, only: c_associated, c_char, c_double, c_f_pointer, c_int, c_int64_t, c_loc, &
                                          c_null_char, c_null_ptr, c_ptr, c_size_t
   use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_PROC_NULL
   use gb_blocks, only: block_size, block_start
   use gb_errors, only: error_type, fail
   use gb_kinds, only: i8
   use gb_public_alltoall, only: alltoall_between, choose_alltoall, typed_buffer
   use gb_public_operation, only: array_view, backwards, begun, forwards, operation, whole
   use gb_public_progress, only: start_progress_thread, stop_progress_thread
   use gb_public_halo_operation, only: halo_operation
   use gb_public_transpose_operation, only: tuning_options, transpose_operation
   use gb_system, only: from_c
   implicit none (type, external)
   private
   public :: gb_c_new_transpose, gb_c_new_halo, gb_c_alltoall, gb_c_choose_alltoall, gyrobench_forward, &
             gyrobench_backward, gyrobench_start, gyrobench_start_backward, gyrobench_test, gyrobench_wait, &
             gyrobench_free, gyrobench_input_size, gyrobench_output_size, gyrobench_input, gyrobench_output, &
             gyrobench_exchange, gyrobench_block_size, gyrobench_block_start, gyrobench_start_progress_thread, &
             gyrobench_stop_progress_thread

   integer(c_int), parameter :: ok = 0, failed = 1, unavailable = 2
   integer, parameter :: message_room = 512

   type, bind(c) :: c_options
      integer(c_int) :: lends = 0
      real(c_double) :: tuning_seconds = 0
      type(c_ptr) :: tuning_file = c_null_ptr
   end type c_options

   !> What a gyrobench_plan points to.
   type :: c_handle
      class(operation), pointer :: it => null()
      type(c_ptr) :: lent(2) = c_null_ptr
      character(kind=c_char) :: name(64) = c_null_char
   end type c_handle

contains

   integer(c_int) function gb_c_new_transpose(handle, comm, form, count, extents, element_bytes, exchange, options, &
                                              error) bind(c)
      type(c_ptr), intent(out) :: handle
      integer(c_int), value :: comm, form, count
      integer(c_int64_t), intent(in) :: extents(count)
      integer(c_size_t), value :: element_bytes
      type(c_ptr), value :: exchange, error
      type(c_options), intent(in), optional :: options
      type(transpose_operation), pointer :: made
      type(error_type), allocatable :: fault

      allocate (made)
      if (present(options)) made%lends = options%lends /= 0
      call made%make(MPI_Comm(comm), form, extents, text_at(exchange), int(element_bytes, i8), fault, &
                     tuning_of(options))
      handle = c_null_ptr
      if (allocated(fault)) then
         deallocate (made)
      else
         handle = handle_for(made, made%transpose%name, [made%transpose%input%address, made%transpose%output%address])
      end if
      gb_c_new_transpose = status_of(fault, error)
   end function gb_c_new_transpose

   integer(c_int) function gb_c_new_halo(handle, comm, axes, lower, upper, nobody, lengths, element_bytes, method, &
                                         error) bind(c)
      type(c_ptr), intent(out) :: handle
      integer(c_int), value :: comm, axes, nobody
      integer(c_int), intent(in) :: lower(axes), upper(axes)
      integer(c_int64_t), intent(in) :: lengths(axes)
      integer(c_size_t), value :: element_bytes
      type(c_ptr), value :: method, error
      type(halo_operation), pointer :: made
      type(error_type), allocatable :: fault

      allocate (made)
      call made%make(MPI_Comm(comm), merge(MPI_PROC_NULL, lower, lower == nobody), &
                     merge(MPI_PROC_NULL, upper, upper == nobody), lengths, text_at(method), &
                     int(element_bytes, i8), fault)
      handle = c_null_ptr
      if (allocated(fault)) then
         deallocate (made)
      else
         handle = handle_for(made, text_at(method), [c_null_ptr, c_null_ptr])
      end if
      gb_c_new_halo = status_of(fault, error)
   end function gb_c_new_halo

   type(c_ptr) function handle_for(made, name, lent)
      class(operation), intent(in), target :: made
      character(*), intent(in) :: name
      type(c_ptr), intent(in) :: lent(2)
      type(c_handle), pointer :: held

      allocate (held)
      held%it => made
      held%lent = lent
      call put_text(name, held%name)
      handle_for = c_loc(held)
   end function handle_for

   integer(c_int) function gyrobench_forward(handle, input, output, error) bind(c)
      type(c_ptr), value :: handle, input, output, error

      gyrobench_forward = move(handle, forwards, whole, input, output, error)
   end function gyrobench_forward

   integer(c_int) function gyrobench_backward(handle, input, output, error) bind(c)
      type(c_ptr), value :: handle, input, output, error

      gyrobench_backward = move(handle, backwards, whole, input, output, error)
   end function gyrobench_backward

   integer(c_int) function gyrobench_start(handle, input, output, error) bind(c)
      type(c_ptr), value :: handle, input, output, error

      gyrobench_start = move(handle, forwards, begun, input, output, error)
   end function gyrobench_start

   integer(c_int) function gyrobench_start_backward(handle, input, output, error) bind(c)
      type(c_ptr), value :: handle, input, output, error

      gyrobench_start_backward = move(handle, backwards, begun, input, output, error)
   end function gyrobench_start_backward

   !> C says nothing of an array's size, so it is taken to be right.
   integer(c_int) function move(handle, backward, to_end, input, output, error) result(status)
      type(c_ptr), intent(in) :: handle, input, output, error
      logical, intent(in) :: backward, to_end
      type(c_handle), pointer :: held
      type(error_type), allocatable :: fault

      if (.not. c_associated(handle)) then
         call fail(fault, "the gyrobench_plan is null")
      else
         call c_f_pointer(handle, held)
         if (c_associated(input, held%lent(1)) .and. c_associated(output, held%lent(2))) then
            call held%it%move(backward, to_end, fault)
         else
            call held%it%move(backward, to_end, fault, [array_view(input, held%it%sizes(1), held%it%element_bytes), &
                                                        array_view(output, held%it%sizes(2), held%it%element_bytes)])
         end if
      end if
      status = status_of(fault, error)
   end function move

   integer(c_int) function gyrobench_test(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held
      logical :: done

      call c_f_pointer(handle, held)
      call held%it%test(done)
      gyrobench_test = merge(1, 0, done)
   end function gyrobench_test

   subroutine gyrobench_wait(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held

      call c_f_pointer(handle, held)
      call held%it%wait()
   end subroutine gyrobench_wait

   subroutine gyrobench_free(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held

      if (.not. c_associated(handle)) return
      call c_f_pointer(handle, held)
      call held%it%free()
      deallocate (held%it)
      deallocate (held)
   end subroutine gyrobench_free

   integer(c_int64_t) function gyrobench_input_size(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held

      call c_f_pointer(handle, held)
      gyrobench_input_size = held%it%sizes(1)
   end function gyrobench_input_size

   integer(c_int64_t) function gyrobench_output_size(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held

      call c_f_pointer(handle, held)
      gyrobench_output_size = held%it%sizes(2)
   end function gyrobench_output_size

   type(c_ptr) function gyrobench_input(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held

      call c_f_pointer(handle, held)
      gyrobench_input = held%lent(1)
   end function gyrobench_input

   type(c_ptr) function gyrobench_output(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held

      call c_f_pointer(handle, held)
      gyrobench_output = held%lent(2)
   end function gyrobench_output

   type(c_ptr) function gyrobench_exchange(handle) bind(c)
      type(c_ptr), value :: handle
      type(c_handle), pointer :: held

      call c_f_pointer(handle, held)
      gyrobench_exchange = c_loc(held%name)
   end function gyrobench_exchange

   integer(c_int64_t) function gyrobench_block_size(extent, ranks, rank) bind(c)
      integer(c_int64_t), value :: extent
      integer(c_int), value :: ranks, rank

      gyrobench_block_size = block_size(extent, ranks, rank)
   end function gyrobench_block_size

   integer(c_int64_t) function gyrobench_block_start(extent, ranks, rank) bind(c)
      integer(c_int64_t), value :: extent
      integer(c_int), value :: ranks, rank

      gyrobench_block_start = block_start(extent, ranks, rank)
   end function gyrobench_block_start

   integer(c_int) function gb_c_alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, in_place, comm) &
      bind(c)
      type(c_ptr), value :: sendbuf, recvbuf
      integer(c_int), value :: sendcount, sendtype, recvcount, recvtype, in_place, comm

      gb_c_alltoall = alltoall_between(typed_buffer(sendbuf, sendcount, MPI_Datatype(sendtype)), &
                                       typed_buffer(recvbuf, recvcount, MPI_Datatype(recvtype)), in_place /= 0, &
                                       MPI_Comm(comm))
   end function gb_c_alltoall

   integer(c_int) function gb_c_choose_alltoall(comm, exchange, options, error) bind(c)
      integer(c_int), value :: comm
      type(c_ptr), value :: exchange, error
      type(c_options), intent(in), optional :: options
      type(error_type), allocatable :: fault

      call choose_alltoall(comm, text_at(exchange), fault, tuning_of(options))
      gb_c_choose_alltoall = status_of(fault, error)
   end function gb_c_choose_alltoall

   integer(c_int) function gyrobench_start_progress_thread(cpu, error) bind(c)
      integer(c_int), value :: cpu
      type(c_ptr), value :: error
      type(error_type), allocatable :: fault

      call start_progress_thread(fault, cpu)
      gyrobench_start_progress_thread = status_of(fault, error)
   end function gyrobench_start_progress_thread

   subroutine gyrobench_stop_progress_thread() bind(c)
      call stop_progress_thread()
   end subroutine gyrobench_stop_progress_thread

   type(tuning_options) function tuning_of(options) result(tuning)
      type(c_options), intent(in), optional :: options

      if (.not. present(options)) return
      if (options%tuning_seconds > 0) tuning%seconds = options%tuning_seconds
      if (c_associated(options%tuning_file)) tuning%file = text_at(options%tuning_file)
   end function tuning_of

   integer(c_int) function status_of(fault, error) result(status)
      type(error_type), allocatable, intent(in) :: fault
      type(c_ptr), intent(in) :: error
      character(kind=c_char), pointer :: message(:)

      status = ok
      if (.not. allocated(fault)) return
      if (.not. c_associated(error)) error stop "gyrobench: "//fault%message
      call c_f_pointer(error, message, [message_room])
      call put_text(fault%message, message)
      status = merge(unavailable, failed, fault%unavailable)
   end function status_of

   !> Cut short, if it does not fit.
   pure subroutine put_text(text, letters)
      character(*), intent(in) :: text
      character(kind=c_char), intent(out) :: letters(:)

      letters = c_null_char
      associate (length => min(len(text), size(letters) - 1))
         letters(:length) = transfer(text, letters, length)
      end associate
   end subroutine put_text

   function text_at(address) result(text)
      type(c_ptr), intent(in) :: address
      character(:), allocatable :: text

      text = ""
      if (c_associated(address)) text = from_c(address)
   end function text_at
end module gb_public_c_interface
