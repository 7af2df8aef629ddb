!> The three-index row transpose of Candy and Fahey, R: {a,b},c -> {c,a},b.
!> The stacked index {a,b} = b + Nb a is dealt to the ranks cyclically, and c is whole on each.
module gb_layouts_row
   use gb_blocks, only: block_size, common_divisor
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_layouts_cyclic, only: laps_passed, lattice_points, modular_inverse, rotation, visits
   use gb_patch, only: patch, patch_type
   implicit none (type, external)
   private
   public :: row_layout

   !> input(inner, c, own {a,b}, outer) becomes output(inner, b, own {c,a}, outer).
   type, extends(layout_type) :: row_layout
      integer(i8) :: na = 1, nb = 1, nc = 1
      !> The extents of the indices that R leaves alone.
      integer(i8) :: inner = 1, outer = 1
      !> Swaps the first two axes of the input, or of the output.
      logical :: input_whole_first = .false., output_whole_first = .false.
   contains
      procedure :: block, block_elements, elements_between, input_size, output_size, largest_block
   end type row_layout

   !> The c for which rank `to` holds {c,a} are those with Na c = to - a, modulo the ranks. There are some only if
   !> `divisor` divides to - a, and then they are `period` apart.
   type :: congruence
      integer(i8) :: ranks, divisor, period, inverse
   end type congruence

   !> Values of a, b and c that are `ranks`, `ranks` and `period` apart go between the same two ranks.
   type :: family
      !> Of a, b and c: the first value, and how many there are.
      integer(i8) :: first(3), extent(3)
   end type family

contains

   !> Each family is one patch.
   pure function block(self, from, to) result(patches)
      class(row_layout), intent(in) :: self
      integer, intent(in) :: from, to
      type(patch_type), allocatable :: patches(:)
      type(congruence) :: rule
      type(family), allocatable :: families(:)
      integer(i8) :: source(4), target(4)
      integer :: i

      rule = congruence_of(self)
      call find_families(self, rule, from, to, families)
      source = strides(self%inner, self%nc, block_size(self%na*self%nb, self%ranks, from), self%input_whole_first)
      target = strides(self%inner, self%nb, block_size(self%nc*self%na, self%ranks, to), self%output_whole_first)
      allocate (patches(size(families)))
      do i = 1, size(families)
         associate (a => families(i)%first(1), b => families(i)%first(2), c => families(i)%first(3))
            patches(i) = patch([self%inner, families(i)%extent, self%outer], &
                               source_offset=c*source(2) + (b + self%nb*a)/rule%ranks*source(3), &
                               source_stride=[source(1), self%nb*source(3), source(3), rule%period*source(2), &
                                              source(4)], &
                               target_offset=b*target(2) + (a + self%na*c)/rule%ranks*target(3), &
                               target_stride=[target(1), target(3), rule%ranks*target(2), &
                                              self%na/rule%divisor*target(3), target(4)])
         end associate
      end do
   end function block

   pure integer(i8) function block_elements(self, from, to) result(total)
      class(row_layout), intent(in) :: self
      integer, intent(in) :: from, to
      type(family), allocatable :: families(:)

      call find_families(self, congruence_of(self), from, to, families)
      total = sum(families%extent(1)*families%extent(2)*families%extent(3))*self%inner*self%outer
   end function block_elements

   !> Goes through the shorter of two lists: the a that the senders hold, or the {c,a} that the receivers do.
   pure integer(i8) function elements_between(self, from, to) result(total)
      class(row_layout), intent(in) :: self
      integer, intent(in) :: from(2), to(2)
      integer(i8), allocatable :: a(:), c(:)
      integer(i8) :: ranks, na, period, senders, receivers, receiver

      ranks = self%ranks
      na = min(self%na, ranks)
      period = ranks/common_divisor(self%na, ranks)
      senders = from(2) - from(1) + 1
      receivers = to(2) - to(1) + 1
      total = 0
      if (min(senders, receivers, na) < 1) return
      if (min(self%nb + senders, ranks) < receivers*(min(self%nc, period) + ranks/na)) then
         call visits(rotation(int(from(2), i8), -self%nb, na, self%nb + senders - 1, ranks), a)
         total = sum(pairs_sent(a)*(laps_passed(self%nc, a - to(1) + ranks, mod(self%na, ranks), ranks) &
                                    - laps_passed(self%nc, a - to(2) - 1 + ranks, mod(self%na, ranks), ranks)))
      else
         do receiver = to(1), to(2)
            call visits(rotation(receiver, -self%na, min(self%nc, period), na, ranks), c)
            total = total + sum(pairs_sent(modulo(receiver - self%na*c, ranks))*lattice_points(c, period, self%nc))
         end do
      end if
      total = total*self%inner*self%outer

   contains

      !> The senders' {a,b}, for all values of a that are a multiple of the ranks from this one.
      elemental integer(i8) function pairs_sent(a)
         integer(i8), intent(in) :: a

         pairs_sent = lattice_points(a, ranks, self%na)*(held_below(self%nb*(a + 1)) - held_below(self%nb*a))
      end function pairs_sent

      pure integer(i8) function held_below(stacked)
         integer(i8), intent(in) :: stacked

         held_below = stacked/ranks*senders + min(max(0_i8, mod(stacked, ranks) - from(1)), senders)
      end function held_below
   end function elements_between

   !> Between two ranks, any one of a, b and c fixes the others. This lists the values at which the two shortest are
   !> in range, and tries the third: over all of a rank's peers, as many tries as the product of those two extents.
   pure subroutine find_families(self, rule, from, to, families)
      class(row_layout), intent(in) :: self
      type(congruence), intent(in) :: rule
      integer, intent(in) :: from, to
      type(family), allocatable, intent(out) :: families(:)
      integer(i8), allocatable :: a(:), times(:)
      integer(i8) :: ranks, divisor, b_step, na, nb, nc, lowest, first(3)
      type(rotation) :: of_a
      logical :: c_is_longest
      integer :: i

      ! Not by `associate`, on which ifx 2026 crashes here and in largest_block.
      ranks = rule%ranks
      divisor = rule%divisor
      b_step = mod(self%nb, ranks)
      na = min(self%na, ranks)
      nb = min(self%nb, ranks)
      nc = min(self%nc, rule%period)
      c_is_longest = nc*divisor > max(na, nb)
      if (c_is_longest) then ! A turn is the next a that the receiver may hold.
         lowest = mod(int(to, i8), divisor)
         of_a = rotation(lowest, divisor, lattice_points(lowest, divisor, na), na, ranks)
      else ! A turn is the next c.
         of_a = rotation(int(to, i8), modulo(-self%na, ranks), nc, na, ranks)
      end if
      if (c_is_longest .or. na >= nb) then
         call visits(rotation(from - b_step*of_a%start, -b_step*of_a%step, of_a%turns, nb, ranks), times)
      else
         call visits(of_a, times)
      end if
      a = mod(of_a%start + of_a%step*times, ranks)
      if (c_is_longest) then
         a = pack(a, c_of(a) < nc)
      else
         a = pack(a, a < na .and. modulo(from - b_step*a, ranks) < nb)
      end if
      allocate (families(size(a)))
      do i = 1, size(a)
         first = [a(i), modulo(from - b_step*a(i), ranks), c_of(a(i))]
         families(i) = family(first, lattice_points(first, [ranks, ranks, rule%period], [self%na, self%nb, self%nc]))
      end do

   contains

      elemental integer(i8) function c_of(a)
         integer(i8), intent(in) :: a

         c_of = modulo((to - a)/rule%divisor*rule%inverse, rule%period)
      end function c_of
   end subroutine find_families

   !> Of any pair, a rank and itself included. Lowering every index of a block by one gives a block that is no
   !> smaller. So one of the largest has a family with c = 0 and one with a = 0, which leaves few receivers to try.
   pure function largest_block(self) result(patches)
      class(row_layout), intent(in) :: self
      type(patch_type), allocatable :: patches(:)
      type(congruence) :: rule
      integer(i8), allocatable :: c(:), a_shift(:), b_shift(:), counts(:)
      logical, allocatable :: near(:)
      integer(i8) :: ranks, b_step, i, to, most, fullest(2)

      rule = congruence_of(self)
      ranks = rule%ranks
      b_step = mod(self%nb, ranks)
      ! How far a and b are, at each c, from those of the family with c = 0.
      allocate (c, source=[(i, i=0, min(self%nc, rule%period) - 1)])
      a_shift = modulo(-mod(self%na, ranks)*c, ranks)
      b_shift = modulo(-b_step*a_shift, ranks)
      near = min(a_shift, ranks - a_shift) < self%na .and. min(b_shift, ranks - b_shift) < self%nb
      c = pack(c, near)
      a_shift = pack(a_shift, near)
      b_shift = pack(b_shift, near)
      allocate (counts(min(self%nb, ranks)))
      most = 0
      fullest = 0
      do i = 1, size(c)
         to = modulo(-a_shift(i), ranks)
         if (to >= self%na) cycle
         counts(:) = counts_by_b(lattice_points(mod(to + a_shift, ranks), ranks, self%na) &
                                 *lattice_points(c, rule%period, self%nc))
         if (maxval(counts) > most) fullest = [mod(maxloc(counts, 1) - 1 + b_step*to, ranks), to]
         most = max(most, maxval(counts))
      end do
      patches = self%block(int(fullest(1)), int(fullest(2)))

   contains

      !> For each b of the family with c = 0: the sum of each family's `pairs` of a and c times its number of b.
      pure function counts_by_b(pairs) result(counts)
         integer(i8), intent(in) :: pairs(:)
         integer(i8) :: counts(0:min(self%nb, rule%ranks) - 1)
         integer(i8) :: rises(0:size(counts)), ends(2), k, lap

         rises = 0
         rises(0) = sum(pairs)*(self%nb/rule%ranks)
         do k = 1, size(pairs)
            do lap = 0, 1
               ends = lap*rule%ranks - b_shift(k) + [0_i8, mod(self%nb, rule%ranks)]
               ends = min(max(0_i8, ends), size(counts, kind=i8))
               rises(ends(1)) = rises(ends(1)) + pairs(k)
               rises(ends(2)) = rises(ends(2)) - pairs(k)
            end do
         end do
         counts(0) = rises(0)
         do k = 1, size(counts) - 1
            counts(k) = counts(k - 1) + rises(k)
         end do
      end function counts_by_b
   end function largest_block

   pure type(congruence) function congruence_of(self) result(rule)
      class(row_layout), intent(in) :: self

      rule%ranks = self%ranks
      rule%divisor = common_divisor(self%na, rule%ranks)
      rule%period = rule%ranks/rule%divisor
      rule%inverse = modular_inverse(self%na/rule%divisor, rule%period)
   end function congruence_of

   !> Of the inner, whole, stacked and outer indices.
   pure function strides(inner, whole, stacked, whole_first)
      integer(i8), intent(in) :: inner, whole, stacked
      logical, intent(in) :: whole_first
      integer(i8) :: strides(4)

      strides = [1_i8, inner, inner*whole, inner*whole*stacked]
      if (whole_first) strides(:2) = [whole, 1_i8]
   end function strides

   pure integer(i8) function input_size(self, rank)
      class(row_layout), intent(in) :: self
      integer, intent(in) :: rank

      input_size = self%inner*self%nc*block_size(self%na*self%nb, self%ranks, rank)*self%outer
   end function input_size

   pure integer(i8) function output_size(self, rank)
      class(row_layout), intent(in) :: self
      integer, intent(in) :: rank

      output_size = self%inner*self%nb*block_size(self%nc*self%na, self%ranks, rank)*self%outer
   end function output_size
end module gb_layouts_row
