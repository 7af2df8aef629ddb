!> Moves h between the ranks and a file that only rank 0 opens. A row, which is every mode and v at one z, mu and
!> species, passes at a time: the file is read and written in order, and rank 0 needs little memory.
module gb_fluxtube_funnel
   use mpi_f08, only: MPI_DOUBLE_COMPLEX, MPI_Gather, MPI_Gatherv, MPI_INTEGER, MPI_Scatterv
   use gb_files, only: draft_type, reader_type
   use gb_fluxtube_tables, only: table_set
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8
   implicit none (type, external)
   private
   public :: write_values, read_values, values_bytes

   type :: funnel_type
      !> Along (mode, v, z, mu, species): all of h, and how much comes before this rank's block.
      integer :: whole(5), before(5)
      !> Rank 0's alone, by rank: each block's place and size, and its part of the current row in `parts`.
      integer, allocatable :: firsts(:, :), sizes(:, :), counts(:), starts(:)
      complex(dp), allocatable :: row(:, :), parts(:)
   end type funnel_type

contains

   pure function whole_shape(t)
      type(table_set), intent(in) :: t
      integer :: whole_shape(5)

      whole_shape = [t%tube%nkx*t%tube%nky, t%tube%nv, t%tube%nz, t%tube%nmu, t%tube%ns]
   end function whole_shape

   pure integer(i8) function values_bytes(t)
      type(table_set), intent(in) :: t

      values_bytes = complex_bytes*product(int(whole_shape(t), i8))
   end function values_bytes

   !> Collective.
   subroutine write_values(draft, t, h, world)
      type(draft_type), intent(inout) :: draft
      type(table_set), intent(in) :: t
      complex(dp), intent(in), contiguous :: h(:, :, :, :, :)
      type(rank_group), intent(in) :: world
      type(funnel_type) :: funnel
      complex(dp), allocatable :: own(:, :)
      integer :: number, at(3), rank
      logical :: holds

      call new_funnel(funnel, t, shape(h), world)
      allocate (own(size(h, 1), size(h, 2)))
      do number = 0, product(funnel%whole(3:)) - 1
         call turn_to(funnel, number, at)
         holds = all(at >= 1 .and. at <= [size(h, 3), size(h, 4), size(h, 5)])
         if (holds) own(:, :) = h(:, :, at(1), at(2), at(3))
         call MPI_Gatherv(own, merge(size(own), 0, holds), MPI_DOUBLE_COMPLEX, &
                          funnel%parts, funnel%counts, funnel%starts, MPI_DOUBLE_COMPLEX, 0, world%comm)
         if (world%rank /= 0) cycle
         do rank = 1, world%size
            if (funnel%counts(rank) == 0) cycle
            associate (first => funnel%firsts(:, rank), n => funnel%sizes(:, rank), start => funnel%starts(rank))
               funnel%row(first(1) + 1:first(1) + n(1), first(2) + 1:first(2) + n(2)) = &
                  reshape(funnel%parts(start + 1:start + n(1)*n(2)), [n(1), n(2)])
            end associate
         end do
         call draft%write_array(funnel%row, complex_bytes*size(funnel%row, kind=i8))
      end do
   end subroutine write_values

   !> Collective.
   subroutine read_values(file, t, h, world)
      type(reader_type), intent(inout) :: file
      type(table_set), intent(in) :: t
      complex(dp), intent(inout), contiguous :: h(:, :, :, :, :)
      type(rank_group), intent(in) :: world
      type(funnel_type) :: funnel
      complex(dp), allocatable :: own(:, :)
      integer :: number, at(3), rank
      logical :: holds

      call new_funnel(funnel, t, shape(h), world)
      allocate (own(size(h, 1), size(h, 2)))
      do number = 0, product(funnel%whole(3:)) - 1
         call turn_to(funnel, number, at)
         if (world%rank == 0) call file%read_array(funnel%row, complex_bytes*size(funnel%row, kind=i8))
         do rank = 1, size(funnel%counts)
            if (funnel%counts(rank) == 0) cycle
            associate (first => funnel%firsts(:, rank), n => funnel%sizes(:, rank), start => funnel%starts(rank))
               funnel%parts(start + 1:start + n(1)*n(2)) = &
                  [funnel%row(first(1) + 1:first(1) + n(1), first(2) + 1:first(2) + n(2))]
            end associate
         end do
         holds = all(at >= 1 .and. at <= [size(h, 3), size(h, 4), size(h, 5)])
         call MPI_Scatterv(funnel%parts, funnel%counts, funnel%starts, MPI_DOUBLE_COMPLEX, &
                           own, merge(size(own), 0, holds), MPI_DOUBLE_COMPLEX, 0, world%comm)
         if (holds) h(:, :, at(1), at(2), at(3)) = own
      end do
   end subroutine read_values

   subroutine new_funnel(self, t, own_shape, world)
      type(funnel_type), intent(out) :: self
      type(table_set), intent(in) :: t
      integer, intent(in) :: own_shape(5)
      type(rank_group), intent(in) :: world
      integer :: ranks

      associate (d => t%domain)
         self%before = [d%first_ky*d%nkx, d%first_v, d%first_z, d%first_mu, d%first_s]
      end associate
      self%whole = whole_shape(t)
      ranks = merge(world%size, 0, world%rank == 0)
      allocate (self%firsts(5, ranks), self%sizes(5, ranks), self%counts(ranks), self%starts(ranks))
      allocate (self%row(self%whole(1), merge(self%whole(2), 0, world%rank == 0)), source=(0.0_dp, 0.0_dp))
      allocate (self%parts(size(self%row)))
      call MPI_Gather(self%before, 5, MPI_INTEGER, self%firsts, 5, MPI_INTEGER, 0, world%comm)
      call MPI_Gather(own_shape, 5, MPI_INTEGER, self%sizes, 5, MPI_INTEGER, 0, world%comm)
   end subroutine new_funnel

   !> Rows count from 0. `at` is this one's z, mu and species as this rank's indices, which may lie outside its block.
   pure subroutine turn_to(self, number, at)
      type(funnel_type), intent(inout) :: self
      integer, intent(in) :: number
      integer, intent(out) :: at(3)
      integer :: place(3), rank, filled

      place = mod(number/[1, self%whole(3), self%whole(3)*self%whole(4)], self%whole(3:))
      at = place - self%before(3:) + 1
      filled = 0
      do rank = 1, size(self%counts)
         associate (first => self%firsts(3:, rank), n => self%sizes(:, rank))
            self%counts(rank) = merge(n(1)*n(2), 0, all(place >= first .and. place < first + n(3:)))
         end associate
         self%starts(rank) = filled
         filled = filled + self%counts(rank)
      end do
   end subroutine turn_to
end module gb_fluxtube_funnel
