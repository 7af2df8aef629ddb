!> The three-index row transpose of Candy and Fahey, R: {a,b},c -> {c,a},b.
!> The stacked index {a,b} = b + Nb a is dealt to the ranks cyclically, and c is whole on each.
module gb_layouts_row
   use gb_blocks, only: block_size
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_layouts_cyclic, only: common_divisor, lattice_points, modular_inverse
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
      procedure :: block, block_elements, input_size, output_size, largest_block
   end type row_layout

   !> The c for which rank `to` holds {c,a} are those with Na c = to - a, modulo the ranks. There are some only if
   !> `divisor` divides to - a, and then they are `period` apart.
   type :: congruence
      integer(i8) :: ranks, divisor, period, inverse
   end type congruence

   !> The values of a that a pair of ranks may share are k/scale, for k from `first` to `last` by `step`.
   type :: candidates
      integer(i8) :: first, last, step, scale
   end type candidates

contains

   !> Values of a that are `ranks` apart go with the same b and the same c, so each such family is one patch.
   pure function block(self, from, to) result(patches)
      class(row_layout), intent(in) :: self
      integer, intent(in) :: from, to
      type(patch_type), allocatable :: patches(:)
      type(congruence) :: rule
      type(candidates) :: search
      integer(i8) :: k, a, b, c, extent(3), source(4), target(4)
      integer :: made

      ! On a long row most blocks are empty, and counting is far cheaper than making room for every family.
      if (self%block_elements(from, to) == 0) then
         allocate (patches(0))
         return
      end if
      rule = congruence_of(self)
      source = strides(self%inner, self%nc, block_size(self%na*self%nb, self%ranks, from), self%input_whole_first)
      target = strides(self%inner, self%nb, block_size(self%nc*self%na, self%ranks, to), self%output_whole_first)
      search = candidates_for(self, rule, from, to)
      allocate (patches(search%last/search%step + 1))
      made = 0
      do k = search%first, search%last, search%step
         a = k/search%scale
         call find_family(self, rule, from, to, a, b, c, extent)
         if (any(extent == 0)) cycle
         made = made + 1
         patches(made) = patch([self%inner, extent, self%outer], &
                               source_offset=c*source(2) + (b + self%nb*a)/rule%ranks*source(3), &
                               source_stride=[source(1), self%nb*source(3), source(3), rule%period*source(2), &
                                              source(4)], &
                               target_offset=b*target(2) + (a + self%na*c)/rule%ranks*target(3), &
                               target_stride=[target(1), target(3), rule%ranks*target(2), &
                                              self%na/rule%divisor*target(3), target(4)])
      end do
      patches = patches(:made)
   end function block

   pure integer(i8) function block_elements(self, from, to) result(total)
      class(row_layout), intent(in) :: self
      integer, intent(in) :: from, to
      type(congruence) :: rule
      type(candidates) :: search
      integer(i8) :: k, b, c, extent(3)

      rule = congruence_of(self)
      search = candidates_for(self, rule, from, to)
      total = 0
      do k = search%first, search%last, search%step
         call find_family(self, rule, from, to, k/search%scale, b, c, extent)
         total = total + product(extent)*self%inner*self%outer
      end do
   end function block_elements

   !> The shorter of two lists: the a that the sender holds, or those that the receiver does.
   pure type(candidates) function candidates_for(self, rule, from, to) result(search)
      class(row_layout), intent(in) :: self
      type(congruence), intent(in) :: rule
      integer, intent(in) :: from, to

      if (self%nb*rule%divisor < rule%ranks) then
         search = candidates(first=from, last=min(self%na, rule%ranks)*self%nb - 1, step=rule%ranks, scale=self%nb)
      else
         search = candidates(first=mod(int(to, i8), rule%divisor), last=min(self%na, rule%ranks) - 1, &
                             step=rule%divisor, scale=1)
      end if
   end function candidates_for

   !> The first b and c that go with this a, and how many values a, b and c take.
   pure subroutine find_family(self, rule, from, to, a, b, c, extent)
      class(row_layout), intent(in) :: self
      type(congruence), intent(in) :: rule
      integer, intent(in) :: from, to
      integer(i8), intent(in) :: a
      integer(i8), intent(out) :: b, c, extent(3)

      b = modulo(from - self%nb*a, rule%ranks)
      c = modulo((to - a)/rule%divisor*rule%inverse, rule%period)
      extent = lattice_points([a, b, c], [rule%ranks, rule%ranks, rule%period], [self%na, self%nb, self%nc])
      if (mod(to - a, rule%divisor) /= 0) extent = 0
   end subroutine find_family

   !> Of any pair, a rank and itself included. On many ranks most blocks are empty, so this visits only the others.
   pure function largest_block(self) result(patches)
      class(row_layout), intent(in) :: self
      type(patch_type), allocatable :: patches(:)
      type(congruence) :: rule
      integer(i8), allocatable :: counts(:), counted_for(:)
      integer(i8) :: from, to, a, c, pairs, most, fullest(2)

      rule = congruence_of(self)
      allocate (counts(0:self%ranks - 1), counted_for(0:self%ranks - 1), source=-1_i8)
      most = 0
      fullest = 0
      do from = 0, min(rule%ranks, self%na*self%nb) - 1
         do a = 0, min(self%na, rule%ranks) - 1
            pairs = modulo(from - self%nb*a, rule%ranks)
            if (pairs >= self%nb) cycle
            pairs = lattice_points(pairs, rule%ranks, self%nb)*lattice_points(a, rule%ranks, self%na)
            do c = 0, min(self%nc, rule%period) - 1
               to = mod(a + self%na*c, rule%ranks)
               if (counted_for(to) /= from) counts(to) = 0
               counted_for(to) = from
               counts(to) = counts(to) + pairs*lattice_points(c, rule%period, self%nc)
               if (counts(to) > most) fullest = [from, to]
               most = max(most, counts(to))
            end do
         end do
      end do
      patches = self%block(int(fullest(1)), int(fullest(2)))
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
