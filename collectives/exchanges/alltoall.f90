!> Pack, MPI_Alltoall, unpack. Uneven blocks go by MPI_Alltoallv.
module gb_exchanges_alltoall
   use mpi_f08, only: MPI_Alltoall, MPI_Alltoallv, MPI_Ialltoall, MPI_Ialltoallv
   use gb_errors, only: error_type
   use gb_exchanges_rounds, only: round_exchange
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_machine, only: outgrows_cache
   use gb_memory, only: memory_block
   use gb_messages, only: element_datatype, receiving, sending
   implicit none (type, external)
   private
   public :: alltoall_exchange

   type, extends(round_exchange) :: alltoall_exchange
      !> What MPI reads and writes: the buffers, or the arrays themselves.
      type(memory_block) :: from, to
      !> By round: whether every pair of the group has the same count.
      logical, allocatable :: even(:)
      logical :: packs_past_cache = .false.
   contains
      procedure :: set_up, send_round, round_arrived
      procedure, non_overridable :: pack_round
   end type alltoall_exchange

contains

   subroutine set_up(self, layout, error)
      class(alltoall_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: lengths(2)
      integer :: round

      call self%set_up_rounds(layout)
      self%in_place = self%in_place .and. self%rounds <= 1
      allocate (self%even(self%rounds))
      lengths = 0
      do round = 1, self%rounds
         call self%enter_round(round)
         associate (each => self%send_counts(1))
            self%even(round) = .not. self%group%any(any(self%send_counts /= each .or. self%receive_counts /= each))
         end associate
         lengths = max(lengths, int([sum(self%send_counts), sum(self%receive_counts)], i8))
      end do
      ! With their source, the packed blocks would not stay in the cache anyway.
      self%packs_past_cache = outgrows_cache(2*lengths(sending)*self%arrays%element_bytes)
      if (.not. self%in_place) call self%take_buffers(lengths, error)
   end subroutine set_up

   subroutine pack_round(self)
      class(alltoall_exchange), intent(inout) :: self
      integer :: block

      if (self%in_place) then
         self%from = self%input
         self%to = self%output
         return
      end if
      self%from = self%buffers(sending)
      self%to = self%buffers(receiving)
      do block = 1, self%group%size
         call self%outgoing%copy(block, self%round, self%input, self%from, int(self%send_at(block), i8), &
                                 self%packs_past_cache)
      end do
   end subroutine pack_round

   subroutine send_round(self, blocking)
      class(alltoall_exchange), intent(inout), asynchronous :: self
      logical, intent(in) :: blocking

      call self%pack_round()
      associate (each => self%send_counts(1), element => element_datatype(self%arrays%element_bytes), &
                 comm => self%group%comm)
         if (self%even(self%round) .and. blocking) then
            call MPI_Alltoall(self%from%bytes, each, element, self%to%bytes, each, element, comm)
         else if (self%even(self%round)) then
            call MPI_Ialltoall(self%from%bytes, each, element, self%to%bytes, each, element, comm, self%request)
         else if (blocking) then
            call MPI_Alltoallv(self%from%bytes, self%send_counts, self%send_at, element, &
                               self%to%bytes, self%receive_counts, self%receive_at, element, comm)
         else
            call MPI_Ialltoallv(self%from%bytes, self%send_counts, self%send_at, element, &
                                self%to%bytes, self%receive_counts, self%receive_at, element, comm, self%request)
         end if
      end associate
   end subroutine send_round

   subroutine round_arrived(self)
      class(alltoall_exchange), intent(inout), asynchronous :: self
      integer :: block

      if (self%in_place) return
      do block = 1, self%group%size
         call self%incoming%copy(block, self%round, self%output, self%to, int(self%receive_at(block), i8), self%stream)
      end do
   end subroutine round_arrived
end module gb_exchanges_alltoall
