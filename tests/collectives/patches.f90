!> Properties of the index arithmetic and the copy kernels, on seeded random boxes. Needs no launcher.
program patches
   use gb_copy, only: copy_patches, pack_parcel, unpack_parcel
   use gb_kinds, only: dp, i8
   use gb_layouts_low_pass, only: low_pass_layout
   use gb_pairing, only: partner
   use gb_patch, only: cut, elements, fold, parcel, parcel_count, patch, patch_type, reversed
   use gb_test_checks, only: dice, expect
   implicit none (type, external)
   type(dice) :: random
   integer :: trial

   do trial = 1, 400
      call box_moves_as_defined(longest=merge(150, 9, mod(trial, 4) == 0), axes=merge(2, 4, mod(trial, 4) == 0))
      call low_pass_totals_match_its_blocks()
   end do
   do trial = 1, 33
      call everyone_meets_once(trial)
   end do

contains

   !> A box inside two padded arrays whose axes lie in different orders.
   subroutine box_moves_as_defined(longest, axes)
      integer, intent(in) :: longest, axes
      integer(i8) :: extent(axes), from_stride(axes), to_stride(axes), from_size, to_size, from, to, limit, rest, i
      complex(dp), allocatable :: source(:), expected(:), found(:), buffer(:)
      type(patch_type), allocatable :: slices(:)
      type(parcel), allocatable :: parcels(:)
      type(patch_type) :: box
      logical :: stream
      integer :: axis

      do axis = 1, axes
         extent(axis) = random%throw(1, longest)
      end do
      call lay_out(extent, from_stride, from_size)
      call lay_out(extent, to_stride, to_size)
      from = random%throw(0, 5)
      to = random%throw(0, 5)
      stream = random%throw(0, 1) == 1
      allocate (source(0:from + from_size), expected(0:to + to_size), found(0:to + to_size), source=(-1.0_dp, 0.0_dp))
      source(:) = [(cmplx(i, -i, dp), i=0, from + from_size)]
      do i = 0, product(extent) - 1
         associate (place => [(mod(i/product(extent(:axis - 1)), extent(axis)), axis=1, axes)])
            expected(to + sum(place*to_stride)) = source(from + sum(place*from_stride))
         end associate
      end do

      box = patch(extent, from, from_stride, to, to_stride)
      call copy_patches([box], source, found, stream)
      call expect(same(found, expected), "a copy to move the box and nothing else")
      found = -1
      call copy_patches([reversed(reversed(box))], source, found, stream)
      call expect(same(found, expected), "reversing twice to change nothing")

      allocate (slices(extent(1)))
      do i = 1, extent(1)
         slices(i) = patch(extent(2:), from + (i - 1)*from_stride(1), from_stride(2:), to + (i - 1)*to_stride(1), &
                           to_stride(2:))
      end do
      call expect(size(fold(slices)) == 1, "even slices to fold into one patch")
      found = -1
      call copy_patches(fold(slices), source, found, stream)
      call expect(same(found, expected), "folding to keep the elements")

      limit = random%throw(1, int(2*product(extent)))/random%throw(1, 20) + 1
      if (random%throw(0, 1) == 0) slices = [box]
      call cut(slices, limit, parcels)
      call expect(size(parcels) == parcel_count(slices, limit), "parcels to be counted right")
      call expect(all(parcels%elements <= limit .and. parcels%elements > 0), "parcels within the limit")
      rest = product(extent) - sum(parcels%elements)
      call expect(rest == 0, "each element in one parcel")
      found = -1
      do i = 1, size(parcels)
         allocate (buffer(parcels(i)%elements))
         call pack_parcel(parcels(i), source, buffer, stream)
         call unpack_parcel(parcels(i), buffer, found, stream)
         deallocate (buffer)
      end do
      call expect(same(found, expected), "packing and unpacking to equal a copy")
   end subroutine box_moves_as_defined

   subroutine lay_out(extent, stride, length)
      integer(i8), intent(in) :: extent(:)
      integer(i8), intent(out) :: stride(:), length
      integer :: first, i, axis

      first = int(random%throw(0, size(extent) - 1))
      length = 1 + random%throw(0, 7)/7
      do i = 0, size(extent) - 1
         axis = 1 + mod(first + i, size(extent))
         stride(axis) = length
         length = length*(extent(axis) + random%throw(0, 2))
      end do
   end subroutine lay_out

   pure logical function same(a, b)
      complex(dp), intent(in) :: a(:), b(:)

      same = all(abs(a - b) <= 0)
   end function same

   subroutine low_pass_totals_match_its_blocks()
      type(low_pass_layout) :: layout
      integer :: rank, peer

      layout%ranks = int(random%throw(1, 9))
      layout%rows = random%throw(1, 20)
      layout%columns = random%throw(1, 20)
      layout%planes = random%throw(1, 3)
      layout%kept_rows = random%throw(1, int(layout%rows))
      do rank = 0, layout%ranks - 1
         call expect(layout%elements_from(rank) == sum([(sum(elements(layout%block(rank, peer))), &
                                                         peer=0, layout%ranks - 1)]), "a sender's total")
         call expect(layout%elements_to(rank) == sum([(sum(elements(layout%block(peer, rank))), &
                                                       peer=0, layout%ranks - 1)]), "a receiver's total")
      end do
   end subroutine low_pass_totals_match_its_blocks

   subroutine everyone_meets_once(ranks)
      integer, intent(in) :: ranks
      integer :: met(ranks), rank, step

      do rank = 0, ranks - 1
         met = partner(rank, [(step, step=0, ranks - 1)], ranks)
         call expect(all([(count(met == step) == 1, step=0, ranks - 1)]), "to meet every rank once")
         call expect(all(partner(met, [(step, step=0, ranks - 1)], ranks) == rank), "partners to agree")
      end do
   end subroutine everyone_meets_once
end program patches
