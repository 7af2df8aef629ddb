!> The grid, and a rank's share of it in each stage of the paper's Table 2. All indices count from 0.
!>
!>     linear      f(i, j, own {e,k}, species, own n)
!>     pitch angle f(j, k, own {i,e}, species, own n)
!>     energy      f(j, e, own {k,i}, species, own n)
!>     nonlinear   f(i, n, own slices), where a slice is one (j, own {e,k}, species)
module gb_gyro_domain
   use gb_blocks, only: block_size, block_start
   use gb_kinds, only: i8
   use gb_layouts_column, only: column_layout
   use gb_layouts_row, only: row_layout
   implicit none (type, external)
   private
   public :: gyro_domain, to_pitch, to_energy, to_linear

   !> A step's three row transposes, each a turn of the paper's operator R, by the stage that they lead to.
   integer, parameter :: to_pitch = 1, to_energy = 2, to_linear = 3

   type :: gyro_domain
      !> Radii, orbit points, toroidal modes, pitch angles, energies and species.
      integer(i8) :: ni = 1, nj = 1, nn = 1, nk = 1, ne = 1, ns = 1
      !> The ranks of a column, which share out the modes, and of a row, which share out a stacked index.
      integer :: mode_ranks = 1, velocity_ranks = 1
      !> This rank's place in its column, and in its row.
      integer :: mode_rank = 0, velocity_rank = 0
   contains
      procedure :: at_rank, own_modes, first_mode, own_stacked, stacked, velocities, own_elements, field_elements
      procedure :: row_transpose, column_transpose, fewest_stacked, list_lines
   end type gyro_domain

contains

   !> Ranks count along a column fastest.
   pure type(gyro_domain) function at_rank(self, rank) result(domain)
      class(gyro_domain), intent(in) :: self
      integer, intent(in) :: rank

      domain = self
      domain%mode_rank = mod(rank, self%mode_ranks)
      domain%velocity_rank = rank/self%mode_ranks
   end function at_rank

   pure integer(i8) function own_modes(self)
      class(gyro_domain), intent(in) :: self

      own_modes = block_size(self%nn, self%mode_ranks, self%mode_rank)
   end function own_modes

   pure integer(i8) function first_mode(self)
      class(gyro_domain), intent(in) :: self

      first_mode = block_start(self%nn, self%mode_ranks, self%mode_rank)
   end function first_mode

   !> How many values this rank holds of a stacked index with this extent.
   pure integer(i8) function own_stacked(self, extent)
      class(gyro_domain), intent(in) :: self
      integer(i8), intent(in) :: extent

      own_stacked = block_size(extent, self%velocity_ranks, self%velocity_rank)
   end function own_stacked

   !> The global value of a stacked index, from its local one.
   pure integer(i8) function stacked(self, own)
      class(gyro_domain), intent(in) :: self
      integer(i8), intent(in) :: own

      stacked = self%velocity_rank + own*self%velocity_ranks
   end function stacked

   !> How many {e,k} this rank holds.
   pure integer(i8) function velocities(self)
      class(gyro_domain), intent(in) :: self

      velocities = self%own_stacked(self%ne*self%nk)
   end function velocities

   !> In the linear stage.
   pure integer(i8) function own_elements(self)
      class(gyro_domain), intent(in) :: self

      own_elements = self%field_elements()*self%velocities()*self%ns
   end function own_elements

   pure integer(i8) function field_elements(self)
      class(gyro_domain), intent(in) :: self

      field_elements = self%ni*self%nj*self%own_modes()
   end function field_elements

   !> The extent of the shortest stacked index: a longer row leaves ranks idle.
   pure integer(i8) function fewest_stacked(self)
      class(gyro_domain), intent(in) :: self

      fewest_stacked = min(self%ne*self%nk, self%ni*self%ne, self%nk*self%ni)
   end function fewest_stacked

   !> The first ranks of the rows (axis 2) or columns (axis 1) that are `fuller`, by a mode or an {e,k}, or are not.
   pure subroutine list_lines(self, firsts, axis, fuller)
      class(gyro_domain), intent(in) :: self
      integer, intent(in) :: axis
      logical, intent(in) :: fuller
      integer, allocatable, intent(out) :: firsts(:)
      integer :: lines, rest, line

      lines = merge(self%velocity_ranks, self%mode_ranks, axis == 1)
      rest = int(mod(merge(self%ne*self%nk, self%nn, axis == 1), int(lines, i8)))
      firsts = [(line, line=merge(0, rest, fuller), merge(rest, lines, fuller) - 1)]
      if (axis == 1) firsts = firsts*self%mode_ranks
   end subroutine list_lines

   pure type(row_layout) function row_transpose(self, turn) result(layout)
      class(gyro_domain), intent(in) :: self
      integer, intent(in) :: turn
      integer(i8) :: extents(3)

      extents = cshift([self%ne, self%nk, self%ni], to_pitch - turn)
      layout = row_layout(self%velocity_ranks, extents(1), extents(2), extents(3), inner=self%nj, &
                          outer=self%ns*self%own_modes(), input_whole_first=turn == to_pitch, &
                          output_whole_first=turn == to_linear)
   end function row_transpose

   !> Slices count along j fastest, so where the column's ranks divide Nj, they hold the paper's values of j.
   pure type(column_layout) function column_transpose(self, parts, part) result(layout)
      class(gyro_domain), intent(in) :: self
      integer, intent(in) :: parts, part

      layout = column_layout(self%mode_ranks, self%ni, self%nj*self%velocities()*self%ns, self%nn, parts, part)
   end function column_transpose
end module gb_gyro_domain
