!> The loops of kernels.c. `width` counts a particle's values without its angle.
module gb_shifter_kernels
   use, intrinsic :: iso_c_binding, only: c_double, c_int, c_int64_t
   implicit none (type, external)
   private
   public :: find_outside, pack_particles, unpack_particles, move_particles

   interface
      integer(c_int64_t) function find_outside(angle, first, last, scale, domain, found) bind(c, name="gb_find_outside")
         import :: c_double, c_int64_t
         implicit none (type, external)
         integer(c_int64_t), value :: first, last
         real(c_double), intent(in) :: angle(last)
         real(c_double), value :: scale, domain
         integer(c_int64_t), intent(out) :: found(last - first + 1)
      end function find_outside
   end interface

   ! allow(assumed-size)
   interface
      subroutine pack_particles(angle, values, width, from, count, records, streaming) &
         bind(c, name="gb_pack_particles")
         import :: c_double, c_int, c_int64_t
         implicit none (type, external)
         integer(c_int64_t), value :: width, count
         real(c_double), intent(in) :: angle(*), values(width, *)
         integer(c_int64_t), intent(in) :: from(count)
         real(c_double), intent(out) :: records(width + 1, count)
         !> 0 or 1. Intel's .true. is not C's.
         integer(c_int), value :: streaming
      end subroutine pack_particles

      subroutine unpack_particles(angle, values, width, to, count, records) bind(c, name="gb_unpack_particles")
         import :: c_double, c_int64_t
         implicit none (type, external)
         integer(c_int64_t), value :: width, count
         real(c_double), intent(inout) :: angle(*), values(width, *)
         integer(c_int64_t), intent(in) :: to(count)
         real(c_double), intent(in) :: records(width + 1, count)
      end subroutine unpack_particles

      subroutine move_particles(angle, values, width, to, count, from) bind(c, name="gb_move_particles")
         import :: c_double, c_int64_t
         implicit none (type, external)
         integer(c_int64_t), value :: width, count
         real(c_double), intent(inout) :: angle(*), values(width, *)
         integer(c_int64_t), intent(in) :: to(count), from(count)
      end subroutine move_particles
   end interface
end module gb_shifter_kernels
