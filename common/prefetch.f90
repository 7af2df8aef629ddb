!> Asks for memory ahead of its use, so that it arrives while the caller computes.
module gb_prefetch
   use, intrinsic :: iso_c_binding, only: c_int64_t, c_ptr
   implicit none (type, external)
   private
   public :: prefetch

   interface
      !> Only a hint, so the bytes may lie outside any array.
      subroutine prefetch(base, offset, bytes) bind(c, name="gb_prefetch_bytes")
         import :: c_int64_t, c_ptr
         implicit none (type, external)
         type(c_ptr), value :: base
         integer(c_int64_t), value :: offset, bytes
      end subroutine prefetch
   end interface
end module gb_prefetch
