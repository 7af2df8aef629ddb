!> Whatever moves data is a request: an exchange, a halo, a sum, a shift. It is set up once, and run many times.
module gb_request
   implicit none (type, external)
   private
   public :: request_type, request_handle

   !> It runs once at a time, and the caller leaves its arrays alone from `start` until `done`. Several may be under
   !> way at once, if all ranks start them in one order, and either wait for them in one order or test them all.
   type, abstract :: request_type
      !> Whether the latest run is complete on this rank.
      logical :: done = .true.
      !> Whether MPI has all that the other ranks need of this run, so that any MPI call advances it.
      logical :: left_to_mpi = .false.
   contains
      !> A blocking algorithm does all of its work here.
      procedure(act), deferred :: start
      !> Does what can be done without waiting, then updates `done`.
      procedure :: test => nothing_pending
      procedure :: wait => test_until_done
      !> Start and wait in one, by MPI's blocking calls where the algorithm has both kinds.
      procedure :: run => start_and_wait
   end type request_type

   type :: request_handle
      class(request_type), pointer :: it => null()
   end type request_handle

   abstract interface
      subroutine act(self)
         import :: request_type
         implicit none (type, external)
         class(request_type), intent(inout), asynchronous :: self
      end subroutine act
   end interface

contains

   subroutine nothing_pending(self)
      class(request_type), intent(inout), asynchronous :: self

      self%done = .true.
   end subroutine nothing_pending

   recursive subroutine test_until_done(self)
      class(request_type), intent(inout), asynchronous :: self

      do while (.not. self%done)
         call self%test()
      end do
   end subroutine test_until_done

   recursive subroutine start_and_wait(self)
      class(request_type), intent(inout), asynchronous :: self

      call self%start()
      call self%wait()
   end subroutine start_and_wait
end module gb_request
