!> What the public transposes and halos share: they read one array and write another, which each rank checks alone.
module gb_public_operation
   use, intrinsic :: iso_c_binding, only: c_associated, c_intptr_t, c_loc, c_null_ptr, c_ptr
   use, intrinsic :: iso_fortran_env, only: error_unit
   use mpi_f08, only: MPI_Comm
   use gb_errors, only: error_type, fail
   use gb_group, only: new_group, rank_group
   use gb_kinds, only: complex_bytes, i8
   use gb_memory, only: memory_at, memory_block, new_private_memory
   use gb_public_progress, only: handle_of, progress, run_request
   use gb_request, only: request_type
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: operation, array_view, views_of, bytes_of, overlap, forwards, backwards, whole, begun

   !> For `move`: its direction, and whether it runs to the end.
   logical, parameter :: forwards = .false., backwards = .true., whole = .true., begun = .false.

   !> The caller's array, whatever its type.
   type :: array_view
      type(c_ptr) :: address = c_null_ptr
      integer(i8) :: elements = 0, element_bytes = 0
      logical :: contiguous = .true.
   end type array_view

   type, abstract :: operation
      type(rank_group) :: group
      logical :: made = .false.
      !> Whether it works on arrays of its own, and whether it cannot go backward.
      logical :: lends = .false., one_way = .false.
      !> Of an element; and this rank's elements in the input and in the output.
      integer(i8) :: element_bytes = 0, sizes(2) = 0
      class(request_type), pointer, private :: running => null()
      !> In place of the arrays that this run refused, and whether there are any.
      type(memory_block), private :: stand_ins(2)
      logical, private :: refused = .false.
   contains
      procedure(choose_request), deferred :: request_on
      !> Collective. Also called if it could not be made.
      procedure(act), deferred :: release
      procedure, non_overridable :: begin_making, end_making, move, test, wait
      procedure, non_overridable :: free => free_operation
   end type operation

   abstract interface
      !> The request, set to work on the input and the output, or else on the lent arrays.
      function choose_request(self, backward, arrays) result(request)
         import :: memory_block, operation, request_type
         implicit none (type, external)
         class(operation), intent(inout) :: self
         logical, intent(in) :: backward
         type(memory_block), intent(in) :: arrays(2)
         class(request_type), pointer :: request
      end function choose_request

      subroutine act(self)
         import :: operation
         implicit none (type, external)
         class(operation), intent(inout) :: self
      end subroutine act
   end interface

contains

   function views_of(input, output, input_bits, output_bits) result(views)
      type(*), intent(in), target :: input(..), output(..)
      integer, intent(in) :: input_bits, output_bits
      type(array_view) :: views(2)

      views(1) = view_of(input, input_bits)
      views(2) = view_of(output, output_bits)
   end function views_of

   type(array_view) function view_of(array, element_bits) result(view)
      type(*), intent(in), target :: array(..)
      integer, intent(in) :: element_bits

      ! gfortran 12 takes a last upper bound of -1 for an assumed size, as in an empty array(0:-1).
      view%elements = max(0_i8, size(array, kind=i8))
      view%element_bytes = element_bits/8
      if (view%elements == 0) return
      view%contiguous = is_contiguous(array)
      if (view%contiguous) view%address = c_loc(array)
   end function view_of

   integer(i8) function bytes_of(mold)
      class(*), intent(in), optional :: mold

      bytes_of = complex_bytes
      if (present(mold)) bytes_of = storage_size(mold)/8
   end function bytes_of

   pure logical function overlap(one, other)
      type(memory_block), intent(in) :: one, other

      associate (apart => transfer(other%address, 0_c_intptr_t) - transfer(one%address, 0_c_intptr_t), &
                 length => size(one%bytes, kind=i8), other_length => size(other%bytes, kind=i8))
         overlap = min(length, other_length) > 0 .and. apart < length .and. -apart < other_length
      end associate
   end function overlap

   !> Without `error`, a fault stops the program, as ALLOCATE does without STAT.
   subroutine hand_over(fault, error)
      type(error_type), allocatable, intent(inout) :: fault
      type(error_type), allocatable, intent(out), optional :: error

      if (.not. allocated(fault)) return
      if (.not. present(error)) error stop "gyrobench: "//fault%message
      call move_alloc(fault, error)
   end subroutine hand_over

   !> Collective. All ranks must ask for the same, which `wish` spells out. Call `end_making` even after an error.
   subroutine begin_making(self, comm, wish, element_bytes, error)
      class(operation), intent(inout) :: self
      type(MPI_Comm), intent(in) :: comm
      character(*), intent(in) :: wish
      integer(i8), intent(in) :: element_bytes
      type(error_type), allocatable, intent(out) :: error

      call progress%pause()
      call new_group(self%group, comm)
      self%made = .true.
      self%element_bytes = element_bytes
      call self%group%require_alike(wish//" with elements of "//str(element_bytes)//" bytes", error)
      if (allocated(error) .or. any(element_bytes == [4, 8, 16])) return
      call fail(error, "an element has 4, 8 or 16 bytes, not "//str(element_bytes))
   end subroutine begin_making

   !> After an error, nothing is left to free.
   subroutine end_making(self, error)
      class(operation), intent(inout) :: self
      type(error_type), allocatable, intent(in) :: error

      call progress%resume()
      if (allocated(error)) call self%free()
   end subroutine end_making

   !> Runs or starts it. `arrays` are the caller's input and output; `backward` reads the output.
   subroutine move(self, backward, to_end, error, arrays)
      class(operation), intent(inout) :: self
      logical, intent(in) :: backward, to_end
      type(error_type), allocatable, intent(out), optional :: error
      type(array_view), intent(in), optional :: arrays(2)
      type(error_type), allocatable :: fault
      type(memory_block) :: memory(2)

      if (self%refused) call self%wait()
      if (.not. self%made) then
         call fail(fault, "the transpose or halo has not been made, or has been freed")
      else if (associated(self%running)) then
         call fail(fault, "a run is under way; wait for it first")
      else if (backward .and. self%one_way) then
         call fail(fault, "a halo cannot go backward")
      else if (self%lends .and. present(arrays)) then
         call fail(fault, "this transpose works on the arrays that it lends; make it with own_arrays=.true.")
      else if (.not. (self%lends .or. present(arrays))) then
         call fail(fault, "this transpose lends no arrays; pass your own")
      end if
      if (allocated(fault)) then
         ! This rank cannot take part, so others may now wait for it. That must not go unseen.
         if (present(error)) write (error_unit, "(a)") "gyrobench: "//fault%message
         call hand_over(fault, error)
         return
      end if

      if (present(arrays)) call admit(self, arrays, merge(1, 2, backward), memory, fault)
      call hand_over(fault, error)
      self%running => self%request_on(backward, memory)
      if (to_end) then
         call run_request(self%running)
         nullify (self%running)
         call self%wait()
      else
         call progress%start(handle_of(self%running))
      end if
   end subroutine move

   !> A rank with a wrong array still takes part, on a stand-in full of NaNs, so that no other rank waits for ever.
   subroutine admit(self, arrays, written, memory, fault)
      class(operation), intent(inout) :: self
      type(array_view), intent(in) :: arrays(2)
      integer, intent(in) :: written
      type(memory_block), intent(out) :: memory(2)
      type(error_type), allocatable, intent(out) :: fault
      character(*), parameter :: names(2) = [character(6) :: "first", "second"]
      integer :: i

      do i = 2, 1, -1
         associate (array => arrays(i))
            if (array%element_bytes /= self%element_bytes) then
               call refuse(i, "has elements of "//str(array%element_bytes)//" bytes, but the mold has " &
                           //str(self%element_bytes))
            else if (array%elements /= self%sizes(i)) then
               call refuse(i, "has "//str(array%elements)//" elements, but its part has "//str(self%sizes(i)))
            else if (.not. array%contiguous) then
               call refuse(i, "is not contiguous")
            else if (array%elements > 0 .and. .not. c_associated(array%address)) then
               call refuse(i, "is null")
            else
               memory(i) = memory_at(array%address, array%elements*array%element_bytes)
            end if
         end associate
      end do
      if (overlap(memory(1), memory(2))) call refuse(written, "overlaps the other")

   contains

      subroutine refuse(which, cause)
         integer, intent(in) :: which
         character(*), intent(in) :: cause
         type(error_type), allocatable :: no_room

         call fail(fault, "the "//trim(names(which))//" array of rank "//str(self%group%rank)//" "//cause)
         call new_private_memory(self%stand_ins(which), self%sizes(which)*self%element_bytes, no_room)
         if (allocated(no_room)) error stop "gyrobench: "//fault%message
         self%stand_ins(which)%bytes = -1
         memory(which) = self%stand_ins(which)
         self%refused = .true.
      end subroutine refuse
   end subroutine admit

   subroutine test(self, done)
      class(operation), intent(inout) :: self
      logical, intent(out) :: done

      done = .true.
      if (associated(self%running)) call progress%test(handle_of(self%running), done)
      if (done) call self%wait()
   end subroutine test

   subroutine wait(self)
      class(operation), intent(inout) :: self

      if (associated(self%running)) call progress%wait(handle_of(self%running))
      nullify (self%running)
      if (.not. self%refused) return
      call self%stand_ins(1)%free()
      call self%stand_ins(2)%free()
      self%refused = .false.
   end subroutine wait

   !> Collective. A run that is under way is finished first.
   subroutine free_operation(self)
      class(operation), intent(inout) :: self

      if (.not. self%made) return
      call self%wait()
      call progress%pause()
      call self%release()
      call self%group%free()
      call progress%resume()
      self%made = .false.
      self%sizes = 0
   end subroutine free_operation
end module gb_public_operation
