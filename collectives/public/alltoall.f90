!> Our exchanges behind MPI_Alltoall's own arguments, and with its way of reporting errors.
module gb_public_alltoall
   use, intrinsic :: iso_c_binding, only: c_int8_t, c_ptr
   use, intrinsic :: iso_fortran_env, only: error_unit
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_COMBINER_CONTIGUOUS, MPI_COMBINER_DUP, MPI_COMBINER_NAMED, MPI_Comm, &
                      MPI_Comm_call_errhandler, MPI_Comm_test_inter, MPI_COUNT_KIND, MPI_Datatype, MPI_ERR_ARG, &
                      MPI_ERR_OTHER, MPI_Pack, MPI_SUCCESS, MPI_Type_free, MPI_Type_get_contents, &
                      MPI_Type_get_envelope, MPI_Type_get_extent, MPI_Type_size_x, MPI_Unpack
   use gb_errors, only: decline, error_type, fail
   use gb_kinds, only: i8
   use gb_memory, only: memory_at, memory_block, new_private_memory
   use gb_messages, only: receiving, sending
   use gb_public_operation, only: overlap
   use gb_public_alltoall_cache, only: cache_of, cache_entry, alltoall_cache
   use gb_public_progress, only: progress
   use gb_public_sentinels, only: address_of, is_bottom, is_in_place
   use gb_text, only: str
   use gb_transposer, only: tuning_options
   implicit none (type, external)
   private
   public :: gyrobench_alltoall, choose_alltoall, alltoall_between, typed_buffer

   interface gyrobench_alltoall
      module procedure alltoall_f08, alltoall_by_handles
   end interface gyrobench_alltoall

   !> Collective. Names the exchange that gyrobench_alltoall uses on a communicator from now on.
   interface choose_alltoall
      module procedure choose, choose_by_handle
   end interface choose_alltoall

   !> `count` is for each peer.
   type :: typed_buffer
      type(c_ptr) :: address
      integer :: count
      type(MPI_Datatype) :: datatype
   end type typed_buffer

contains

   subroutine alltoall_f08(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
      type(*), intent(in), contiguous, target :: sendbuf(..)
      type(*), intent(inout), contiguous, target :: recvbuf(..)
      integer, intent(in) :: sendcount, recvcount
      type(MPI_Datatype), intent(in) :: sendtype, recvtype
      type(MPI_Comm), intent(in) :: comm
      integer, intent(out), optional :: ierror
      integer :: status

      status = alltoall_between(typed_buffer(address_of(sendbuf), sendcount, sendtype), &
                                typed_buffer(address_of(recvbuf), recvcount, recvtype), &
                                is_in_place(address_of(sendbuf)), comm)
      if (present(ierror)) ierror = status
   end subroutine alltoall_f08

   subroutine alltoall_by_handles(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
      type(*), intent(in), contiguous, target :: sendbuf(..)
      type(*), intent(inout), contiguous, target :: recvbuf(..)
      integer, intent(in) :: sendcount, sendtype, recvcount, recvtype, comm
      integer, intent(out) :: ierror

      ierror = alltoall_between(typed_buffer(address_of(sendbuf), sendcount, MPI_Datatype(sendtype)), &
                                typed_buffer(address_of(recvbuf), recvcount, MPI_Datatype(recvtype)), &
                                is_in_place(address_of(sendbuf)), MPI_Comm(comm))
   end subroutine alltoall_by_handles

   !> A fault is printed, and goes to the communicator's error handler. Unless that was changed, it ends the run.
   integer function alltoall_between(from, to, in_place, comm) result(status)
      type(typed_buffer), intent(in) :: from, to
      logical, intent(in) :: in_place
      type(MPI_Comm), intent(in) :: comm
      type(error_type), allocatable :: error

      call progress%pause()
      call exchange(merge(to, from, in_place), to, in_place, comm, error)
      status = MPI_SUCCESS
      if (allocated(error)) then
         status = merge(MPI_ERR_OTHER, MPI_ERR_ARG, error%unavailable)
         write (error_unit, "(a)") "gyrobench_alltoall: "//error%message
         flush (error_unit)
         call MPI_Comm_call_errhandler(comm, status)
      end if
      call progress%resume()
   end function alltoall_between

   !> A buffer is used as it lies if its datatype is plain. Otherwise MPI packs or unpacks a copy.
   subroutine exchange(from, to, in_place, comm, error)
      type(typed_buffer), intent(in) :: from, to
      logical, intent(in) :: in_place
      type(MPI_Comm), intent(in) :: comm
      type(error_type), allocatable, intent(out) :: error
      type(alltoall_cache), pointer :: cache
      type(cache_entry), pointer :: cached
      type(memory_block) :: given(2), used(2)
      integer(i8) :: bytes
      integer :: way, position
      logical :: plain(2)

      call check_arguments(from, to, comm, bytes, error)
      if (allocated(error) .or. bytes == 0) return
      cache => cache_of(comm)
      call cache%find(bytes, cached, error)
      if (allocated(error)) return

      bytes = bytes*cache%group%size
      plain(sending) = is_plain(from%datatype)
      plain(receiving) = is_plain(to%datatype)
      given(sending) = memory_at(from%address, bytes)
      given(receiving) = memory_at(to%address, bytes)
      if (.not. all(plain) .and. bytes > huge(0)) then
         call decline(error, "MPI cannot pack "//str(bytes)//" bytes at once; use a predefined or contiguous datatype")
      else if (all(plain) .and. .not. in_place .and. overlap(given(sending), given(receiving))) then
         call fail(error, "the buffers overlap; give MPI_IN_PLACE as the first")
      end if
      do way = sending, receiving
         used(way) = given(way)
         if (allocated(error) .or. (plain(way) .and. .not. (in_place .and. way == sending))) cycle
         if (.not. associated(cached%staging(way)%bytes)) call new_private_memory(cached%staging(way), bytes, error)
         used(way) = cached%staging(way)
      end do
      if (allocated(error)) return

      position = 0
      if (.not. plain(sending)) then
         call MPI_Pack(given(sending)%bytes, from%count*cache%group%size, from%datatype, used(sending)%bytes, &
                       int(bytes), position, comm)
      else if (in_place) then
         call copy_bytes(given(sending)%bytes, used(sending)%bytes)
      end if
      call cached%transpose%there%execute(used(sending), used(receiving))
      if (plain(receiving)) return
      position = 0
      call MPI_Unpack(used(receiving)%bytes, int(bytes), position, given(receiving)%bytes, to%count*cache%group%size, &
                      to%datatype, comm)
   end subroutine exchange

   !> Between two pointers, an assignment would make a third copy.
   pure subroutine copy_bytes(from, to)
      integer(c_int8_t), intent(in), contiguous :: from(:)
      integer(c_int8_t), intent(out), contiguous :: to(:)

      to = from
   end subroutine copy_bytes

   !> `bytes` is what one rank sends to another.
   subroutine check_arguments(from, to, comm, bytes, error)
      type(typed_buffer), intent(in) :: from, to
      type(MPI_Comm), intent(in) :: comm
      integer(i8), intent(out) :: bytes
      type(error_type), allocatable, intent(out) :: error
      integer(MPI_COUNT_KIND) :: sent, received
      logical :: between_groups

      call MPI_Comm_test_inter(comm, between_groups)
      call MPI_Type_size_x(from%datatype, sent)
      call MPI_Type_size_x(to%datatype, received)
      bytes = sent*from%count
      if (between_groups) then
         call fail(error, "an intercommunicator is not served")
      else if (min(from%count, to%count) < 0) then
         call fail(error, "a count is negative")
      else if (bytes /= received*to%count) then
         call fail(error, "a block of "//str(bytes)//" bytes is sent, but one of "//str(int(received*to%count, i8)) &
                   //" is received")
      else if (any([is_bottom(from%address), is_bottom(to%address)]) .and. bytes > 0) then
         call fail(error, "a buffer is null or MPI_BOTTOM")
      else if (is_in_place(to%address)) then
         call fail(error, "only the first buffer can be MPI_IN_PLACE")
      end if
   end subroutine check_arguments

   !> Whether its bytes lie in order and without gaps. Sizes alone cannot tell, since a datatype may permute them.
   recursive logical function is_plain(datatype) result(plain)
      type(MPI_Datatype), intent(in) :: datatype
      integer(MPI_ADDRESS_KIND) :: lower_bound, extent, addresses(1)
      integer(MPI_COUNT_KIND) :: bytes
      integer :: integers(1), counts(3), combiner
      type(MPI_Datatype) :: parts(1)

      call MPI_Type_get_envelope(datatype, counts(1), counts(2), counts(3), combiner)
      plain = .false.
      if (combiner == MPI_COMBINER_NAMED) then
         call MPI_Type_size_x(datatype, bytes)
         call MPI_Type_get_extent(datatype, lower_bound, extent)
         plain = lower_bound == 0 .and. extent == bytes
      else if (combiner == MPI_COMBINER_CONTIGUOUS .or. combiner == MPI_COMBINER_DUP) then
         call MPI_Type_get_contents(datatype, counts(1), counts(2), counts(3), integers, addresses, parts)
         plain = is_plain(parts(1))
         ! Only a derived datatype is ours to free. Those of MPI_Type_create_f90_real and its kin are made of none.
         call MPI_Type_get_envelope(parts(1), counts(1), counts(2), counts(3), combiner)
         if (counts(3) > 0) call MPI_Type_free(parts(1))
      end if
   end function is_plain

   !> The name is tried on a small block, so that a wrong one is an error here, and on all ranks.
   subroutine choose(comm, exchange, error, tuning)
      type(MPI_Comm), intent(in) :: comm
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      type(tuning_options), intent(in), optional :: tuning
      type(alltoall_cache), pointer :: cache
      type(cache_entry), pointer :: cached
      character(:), allocatable :: former

      call progress%pause()
      cache => cache_of(comm)
      call cache%group%require_alike(trim(exchange), error)
      if (.not. allocated(error)) then
         call cache%clear()
         former = cache%exchange
         cache%exchange = trim(exchange)
         if (exchange /= "auto") call cache%find(16_i8, cached, error)
         if (allocated(error)) cache%exchange = former
         if (present(tuning)) cache%tuning = tuning
      end if
      call progress%resume()
   end subroutine choose

   subroutine choose_by_handle(comm, exchange, error, tuning)
      integer, intent(in) :: comm
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      type(tuning_options), intent(in), optional :: tuning

      call choose(MPI_Comm(comm), exchange, error, tuning)
   end subroutine choose_by_handle
end module gb_public_alltoall
