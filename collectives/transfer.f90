!> A transfer is one communication between buffers that are fixed when it is made: a halo, a sum, an all-to-all.
!> It copies nothing itself, so that a pipeline can give the packing to its compute threads.
module gb_transfer
   use mpi_f08, only: MPI_Request, MPI_STATUSES_IGNORE, MPI_Testall, MPI_Waitall
   use gb_blocks, only: ceiling_ratio
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, i8
   implicit none (type, external)
   private
   public :: transfer_type, message_parts

   !> Ranks start their transfers in one order, and leave the buffers alone from `start` until `done`.
   type, abstract :: transfer_type
      type(rank_group) :: group
      type(MPI_Request), allocatable :: requests(:)
      !> How many of the requests are in flight.
      integer :: posted = 0
   contains
      !> A blocking algorithm does all of its work here.
      procedure(act), deferred :: start
      procedure, non_overridable :: done, progress, finish
   end type transfer_type

   abstract interface
      subroutine act(self)
         import :: transfer_type
         implicit none (type, external)
         class(transfer_type), intent(inout), asynchronous :: self
      end subroutine act
   end interface

contains

   !> How many messages carry this many complex doubles. The limit is in bytes.
   elemental integer function message_parts(elements, message_limit)
      integer(i8), intent(in) :: elements, message_limit

      message_parts = int(min(ceiling_ratio(elements, message_limit/complex_bytes), int(huge(0), i8)))
   end function message_parts

   pure logical function done(self)
      class(transfer_type), intent(in) :: self

      done = self%posted == 0
   end function done

   !> Does what can be done without waiting.
   subroutine progress(self)
      class(transfer_type), intent(inout), asynchronous :: self
      logical :: arrived

      if (self%done()) return
      call MPI_Testall(self%posted, self%requests, arrived, MPI_STATUSES_IGNORE)
      if (arrived) self%posted = 0
   end subroutine progress

   subroutine finish(self)
      class(transfer_type), intent(inout), asynchronous :: self

      if (self%done()) return
      call MPI_Waitall(self%posted, self%requests, MPI_STATUSES_IGNORE)
      self%posted = 0
   end subroutine finish
end module gb_transfer
