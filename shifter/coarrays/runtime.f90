!> Every coarray statement of the library, in standard Fortran. This file alone is compiled with CAFFLAGS, and it
!> shares no derived type with the others: gfortran lays types out differently when coarrays are on.
module gb_shifter_coarrays_runtime
   use, intrinsic :: iso_fortran_env, only: atomic_int_kind, lock_type
   use gb_kinds, only: dp, i8
   implicit none (type, external)
   private
   public :: image_count, own_image, in_use, allocate_coarrays, deallocate_coarrays, own_queue
   public :: put, meet, fence, fetch_add_works, reserve_by_add, reserve_by_swap, reserve_by_lock, take_length

   ! A coarray cannot be part of an allocatable object, so these serve one shifter at a time.
   ! The codimensions are poloidal and toroidal, in the order in which ranks count; `at` holds cosubscripts.
   real(dp), allocatable, target :: queue(:)[:, :]
   !> Particles in each half of the queue.
   integer(atomic_int_kind), allocatable :: length(:)[:, :]
   type(lock_type), allocatable :: guard[:, :]

contains

   integer function image_count()
      image_count = num_images()
   end function image_count

   integer function own_image()
      own_image = this_image()
   end function own_image

   logical function in_use()
      in_use = allocated(queue)
   end function in_use

   subroutine allocate_coarrays(reals, coextent)
      integer(i8), intent(in) :: reals
      integer, intent(in) :: coextent

      allocate (queue(reals)[0:coextent - 1, 0:*])
      allocate (length(0:1)[0:coextent - 1, 0:*])
      allocate (guard[0:coextent - 1, 0:*])
      queue(:) = 0
      length(:) = 0
      sync all
   end subroutine allocate_coarrays

   subroutine deallocate_coarrays()
      deallocate (guard)
      deallocate (length)
      deallocate (queue)
   end subroutine deallocate_coarrays

   subroutine own_queue(contents)
      real(dp), pointer, contiguous, intent(out) :: contents(:)

      contents => queue
   end subroutine own_queue

   !> Both sides are contiguous, which makes this one transfer.
   subroutine put(at, skipped, count, records)
      integer, intent(in) :: at(2)
      integer(i8), intent(in) :: skipped, count
      real(dp), intent(in) :: records(count)

      queue(skipped + 1:skipped + count)[at(1), at(2)] = records
   end subroutine put

   !> No image may be listed twice.
   subroutine meet(images)
      integer, intent(in), contiguous :: images(:)

      if (size(images) > 0) sync images (images)
   end subroutine meet

   subroutine fence()
      sync memory
   end subroutine fence

   !> Only while the queues are empty. OpenCoarrays 2.10 adds, but never sets the old value.
   logical function fetch_add_works()
      integer(atomic_int_kind), parameter :: known = 7
      integer(atomic_int_kind) :: old

      old = 0
      call atomic_define(length(0), known)
      call atomic_fetch_add(length(0), 1, old)
      call atomic_define(length(0), 0)
      fetch_add_works = old == known
      sync all
   end function fetch_add_works

   ! Three ways to reserve room in a remote queue. Each gives the number of particles before the slot.

   integer function reserve_by_add(at, side, particles)
      integer, intent(in) :: at(2), side, particles
      integer(atomic_int_kind) :: old

      call atomic_fetch_add(length(side)[at(1), at(2)], particles, old)
      reserve_by_add = int(old)
   end function reserve_by_add

   integer function reserve_by_swap(at, side, particles)
      integer, intent(in) :: at(2), side, particles
      integer(atomic_int_kind) :: old, guess

      call atomic_ref(old, length(side)[at(1), at(2)])
      do
         guess = old
         call atomic_cas(length(side)[at(1), at(2)], old, guess, guess + particles)
         if (old == guess) exit
      end do
      reserve_by_swap = int(old)
   end function reserve_by_swap

   integer function reserve_by_lock(at, side, particles)
      integer, intent(in) :: at(2), side, particles

      lock (guard[at(1), at(2)])
      reserve_by_lock = int(length(side)[at(1), at(2)])
      length(side)[at(1), at(2)] = reserve_by_lock + particles
      unlock (guard[at(1), at(2)])
   end function reserve_by_lock

   !> After a meeting: the particles in one of this image's queues, which then counts as empty.
   integer function take_length(side)
      integer, intent(in) :: side

      take_length = int(length(side))
      length(side) = 0
   end function take_length
end module gb_shifter_coarrays_runtime
