!> The one set of kernels with which every exchange packs, unpacks and copies.
!> They use all threads, unless they are called inside a parallel region.
module gb_copy
   use, intrinsic :: iso_c_binding, only: c_double_complex, c_int, c_int64_t, c_ptr, c_size_t
   use gb_blocks, only: block_size, block_start
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_machine, only: cache_bytes_per_cpu
   use gb_patch, only: elements, from_packed, most_axes, parcel, patch_type, tile, tile_count, tile_shape, to_packed
!$ use omp_lib, only: omp_get_max_threads, omp_in_parallel
   implicit none (type, external)
   private
   public :: copy_patches, pack_parcel, unpack_parcel, plain_copy, cached_elements, outgrows_cache, free_threads

   !> Fewer elements than this are copied sooner than a thread wakes.
   integer(i8), parameter :: least_per_thread = 4096
   !> While a plane of up to this many elements is copied past the cache, the next one is prefetched.
   integer(i8), parameter :: largest_prefetched_plane = 4096

   ! In simd.c and the C library.
   ! allow(assumed-size)
   interface
      integer(c_int) function gb_transpose(ni, nj, from, from_step, to, to_step, stream, ahead) bind(c)
         import :: c_double_complex, c_int, c_int64_t
         implicit none (type, external)
         integer(c_int64_t), value :: ni, nj, from_step, to_step, ahead
         complex(c_double_complex), intent(in) :: from(*)
         complex(c_double_complex), intent(inout) :: to(*)
         integer(c_int), value :: stream
      end function gb_transpose

      integer(c_int) function gb_stream_runs(ni, nj, from, from_step, to, to_step, ahead) bind(c)
         import :: c_double_complex, c_int, c_int64_t
         implicit none (type, external)
         integer(c_int64_t), value :: ni, nj, from_step, to_step, ahead
         complex(c_double_complex), intent(in) :: from(*)
         complex(c_double_complex), intent(inout) :: to(*)
      end function gb_stream_runs

      integer(c_int) function gb_interleave(ni, nj, from, from_step, to, to_gap, to_step, ahead, to_ahead) bind(c)
         import :: c_double_complex, c_int, c_int64_t
         implicit none (type, external)
         integer(c_int64_t), value :: ni, nj, from_step, to_gap, to_step, ahead, to_ahead
         complex(c_double_complex), intent(in) :: from(*)
         complex(c_double_complex), intent(inout) :: to(*)
      end function gb_interleave

      subroutine gb_fence() bind(c)
         implicit none (type, external)
      end subroutine gb_fence

      type(c_ptr) function memcpy(to, from, bytes) bind(c)
         import :: c_double_complex, c_ptr, c_size_t
         implicit none (type, external)
         complex(c_double_complex), intent(inout) :: to(*)
         complex(c_double_complex), intent(in) :: from(*)
         integer(c_size_t), value :: bytes
      end function memcpy
   end interface

contains

   !> Whether a rank that touches this many elements should store past the cache, which saves reading the target first.
   logical function outgrows_cache(touched)
      integer(i8), intent(in) :: touched

      outgrows_cache = touched >= cached_elements()
   end function outgrows_cache

   integer(i8) function cached_elements()
      cached_elements = free_threads()*cache_bytes_per_cpu()/complex_bytes
   end function cached_elements

   integer function free_threads() result(threads)
      threads = 1
!$    if (.not. omp_in_parallel()) threads = omp_get_max_threads()
   end function free_threads

   !> One memcpy a thread: the yardstick for a transpose of as many bytes.
   subroutine plain_copy(source, target)
      complex(dp), intent(in), contiguous :: source(:)
      complex(dp), intent(inout), contiguous :: target(:)
      type(c_ptr) :: ignored
      integer(i8) :: length, first
      integer :: parts, part

      length = size(source, kind=i8)
      parts = int(max(1_i8, min(int(free_threads(), i8), length/least_per_thread)))
      !$omp parallel do private(first, ignored) if (parts > 1)
      do part = 0, parts - 1
         first = block_start(length, parts, part) + 1
         ignored = memcpy(target(first:), source(first:), int(block_size(length, parts, part)*complex_bytes, c_size_t))
      end do
   end subroutine plain_copy

   subroutine pack_parcel(contents, source, buffer, stream)
      type(parcel), intent(in) :: contents
      complex(dp), intent(in), contiguous :: source(:)
      complex(dp), intent(inout), contiguous :: buffer(:)
      logical, intent(in) :: stream

      call copy_patches(to_packed(contents%patches, packed_offsets(contents)), source, buffer, stream)
   end subroutine pack_parcel

   subroutine unpack_parcel(contents, buffer, target, stream)
      type(parcel), intent(in) :: contents
      complex(dp), intent(in), contiguous :: buffer(:)
      complex(dp), intent(inout), contiguous :: target(:)
      logical, intent(in) :: stream

      call copy_patches(from_packed(contents%patches, packed_offsets(contents)), buffer, target, stream)
   end subroutine unpack_parcel

   pure function packed_offsets(contents) result(offsets)
      type(parcel), intent(in) :: contents
      integer(i8) :: offsets(size(contents%patches))
      integer :: i

      offsets(1) = 0
      do i = 2, size(offsets)
         offsets(i) = offsets(i - 1) + elements(contents%patches(i - 1))
      end do
   end function packed_offsets

   subroutine copy_patches(boxes, source, target, stream)
      type(patch_type), intent(in) :: boxes(:)
      complex(dp), intent(in), contiguous :: source(:)
      complex(dp), intent(inout), contiguous :: target(:)
      logical, intent(in) :: stream
      integer(i8) :: total, share, sides(most_axes), number
      integer :: threads, i

      total = sum(elements(boxes))
      threads = int(min(int(free_threads(), i8), total/least_per_thread))
      if (threads <= 1) then
         do i = 1, size(boxes)
            call copy_patch(boxes(i), source, target, stream)
         end do
         return
      end if

      share = max(least_per_thread, total/(4*threads))
      !$omp parallel private(i, sides)
      do i = 1, size(boxes)
         sides = tile_shape(boxes(i), share)
         !$omp do schedule(dynamic)
         do number = 0, tile_count(boxes(i), sides) - 1
            call copy_patch(tile(boxes(i), sides, number), source, target, stream)
         end do
         !$omp end do nowait
      end do
      !$omp end parallel
   end subroutine copy_patches

   !> A plane at a time: the target's fastest axis, and the source's if that is another.
   subroutine copy_patch(box, source, target, stream)
      type(patch_type), intent(in) :: box
      complex(dp), intent(in), contiguous :: source(0:)
      complex(dp), intent(inout), contiguous :: target(0:)
      logical, intent(in) :: stream
      integer(i8) :: planes(most_axes), place(most_axes), here(2), next(2), ahead(2)
      integer :: across, axis
      logical :: prefetches

      if (elements(box) == 0) return
      across = max(2, minloc(box%source_stride, mask=box%extent > 1, dim=1))
      planes = box%extent
      planes([1, across]) = 1
      prefetches = stream .and. box%extent(1)*box%extent(across) <= largest_prefetched_plane
      place = 0
      next = [box%source_offset, box%target_offset]
      do
         here = next
         do axis = 2, most_axes
            place(axis) = place(axis) + 1
            next = next + [box%source_stride(axis), box%target_stride(axis)]
            if (place(axis) < planes(axis)) exit
            next = next - place(axis)*[box%source_stride(axis), box%target_stride(axis)]
            place(axis) = 0
         end do
         ahead = merge(next - here, 0_i8, prefetches .and. axis <= most_axes)
         call copy_plane(box%extent(1), box%extent(across), source(here(1):), box%source_stride(1), &
                         box%source_stride(across), target(here(2):), box%target_stride(1), box%target_stride(across), &
                         stream, ahead)
         if (axis > most_axes) exit
      end do
      if (stream) call gb_fence()
   end subroutine copy_patch

   !> `ahead` is the way to the next plane, in the source and in the target, or 0.
   subroutine copy_plane(ni, nj, from, from_i, from_j, to, to_i, to_j, stream, ahead)
      integer(i8), intent(in) :: ni, nj, from_i, from_j, to_i, to_j, ahead(2)
      complex(dp), intent(in), contiguous :: from(0:)
      complex(dp), intent(inout), contiguous :: to(0:)
      logical, intent(in) :: stream
      integer(i8), parameter :: strip = 16, shortest_streamed_run = 16
      integer(i8) :: first, i, j

      if (to_i == 1 .and. from_i == 1) then
         if (stream .and. ni >= shortest_streamed_run) then
            if (gb_stream_runs(ni, nj, from, from_j, to, to_j, ahead(1)) /= 0) return
         end if
         do j = 0, nj - 1
            to(j*to_j:j*to_j + ni - 1) = from(j*from_j:j*from_j + ni - 1)
         end do
         return
      else if (to_i == 1 .and. from_j == 1) then
         if (gb_transpose(ni, nj, from, from_i, to, to_j, merge(1, 0, stream), ahead(1)) /= 0) return
      else if (from_j == 1 .and. ahead(1) /= 0) then
         if (gb_interleave(ni, nj, from, from_i, to, to_i, to_j, ahead(1), ahead(2)) /= 0) return
      end if

      do first = 0, ni - 1, strip
         do j = 0, nj - 1
            do i = first, min(ni, first + strip) - 1
               to(i*to_i + j*to_j) = from(i*from_i + j*from_j)
            end do
         end do
      end do
   end subroutine copy_plane
end module gb_copy
