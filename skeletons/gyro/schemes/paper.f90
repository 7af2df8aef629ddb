!> The transposes of the paper's section 4, with several modes a rank.
!> The column transpose copies the array into one with j padded to a multiple of the ranks, then takes one Alltoall
!> for each round of j. A rank ends up with slices (own {e,k} and species, rounds), of which the padding is zero.
module gb_gyro_schemes_paper
   use gb_array, only: borrowed, distributed_array, new_buffer
   use gb_blocks, only: block_size, block_start, ceiling_ratio
   use gb_copy, only: copy_patches
   use gb_errors, only: error_type
   use gb_exchange_plan, only: plan_exchange
   use gb_exchanges_factory, only: free_exchange, new_exchange
   use gb_group, only: rank_group
   use gb_gyro_domain, only: gyro_domain, to_linear, to_pitch
   use gb_gyro_scheme, only: exchange_slot, scheme_type
   use gb_gyro_schemes_index_maps, only: index_maps, new_index_maps
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_layouts_messages, only: equal_blocks
   use gb_layouts_row, only: row_layout
   use gb_machine, only: outgrows_cache
   use gb_memory, only: memory_block
   use gb_patch, only: elements, patch, patch_type, reversed
   use gb_plan, only: launch_shape, plan_type
   implicit none (type, external)
   private
   public :: paper_scheme

   integer, parameter :: along_column = to_linear + 1

   type, extends(scheme_type) :: paper_scheme
      type(index_maps) :: maps(to_pitch:to_linear)
      !> For rows, the packages. For columns, the padded array and the blocks of one round.
      type(distributed_array) :: packed, arrived
      !> One for each turn of R, and then `along_column`. gfortran 12 crashes in freeing an array of fixed size.
      type(exchange_slot), allocatable :: slots(:)
      logical :: stream = .false.
   contains
      procedure :: connect, disconnect, slices, transpose_row, column_forward, column_reverse
      procedure :: plan => describe
   end type paper_scheme

contains

   subroutine connect(self, world, error)
      class(paper_scheme), intent(inout) :: self
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: length(2), package
      integer :: turn

      call self%new_arrays(world, .false., error)
      if (allocated(error)) return
      package = 0
      do turn = to_pitch, to_linear
         call new_index_maps(self%maps(turn), self%domain%row_transpose(turn), self%row)
         package = max(package, self%maps(turn)%package_elements())
      end do
      self%stream = outgrows_cache(2*complex_bytes*self%domain%own_elements())
      length = buffer_lengths(self%domain, package)
      call new_buffer(self%packed, length(1), error)
      if (.not. allocated(error)) call new_buffer(self%arrived, length(2), error)
      call world%agree(error)
      allocate (self%slots(to_pitch:along_column))
      do turn = to_pitch, to_linear
         call add(self%slots(turn), self%row, self%maps(turn)%package_elements())
      end do
      call add(self%slots(along_column), self%column, column_block(self%domain))
   contains
      subroutine add(slot, group, block)
         type(exchange_slot), intent(out) :: slot
         type(rank_group), intent(in) :: group
         integer(i8), intent(in) :: block

         if (allocated(error)) return
         call new_exchange(slot%exchange, "alltoall", equal_blocks(group%size, block), group, error)
         call world%agree(error)
      end subroutine add
   end subroutine connect

   subroutine transpose_row(self, turn)
      class(paper_scheme), intent(inout) :: self
      integer, intent(in) :: turn

      call copy_patches(self%maps(turn)%sort_in, self%arrays(turn)%values, self%packed%values, self%stream)
      call self%slots(turn)%exchange%execute(self%packed, self%arrived)
      call copy_patches(self%maps(turn)%sort_out, self%arrived%values, self%arrays(turn + 1)%values, self%stream)
   end subroutine transpose_row

   subroutine column_forward(self, from, to)
      class(paper_scheme), intent(inout) :: self
      integer, intent(in) :: from, to
      integer(i8) :: block, round

      block = column_block(self%domain)
      call copy_patches([into_padded(self%domain)], self%arrays(from)%values, self%packed%values, self%stream)
      call clear(self%packed%values(block*self%domain%nj + 1:block*self%column%size*rounds(self%domain)))
      do round = 0, rounds(self%domain) - 1
         call self%slots(along_column)%exchange%execute(round_of(self, round), self%arrived)
         call copy_patches(into_slices(self%domain, round), self%arrived%values, self%arrays(to)%values, self%stream)
      end do
   end subroutine column_forward

   subroutine column_reverse(self, from, to)
      class(paper_scheme), intent(inout) :: self
      integer, intent(in) :: from, to
      integer(i8) :: round

      do round = 0, rounds(self%domain) - 1
         call copy_patches(reversed(into_slices(self%domain, round)), self%arrays(from)%values, self%arrived%values, &
                           stream=.false.)
         call self%slots(along_column)%exchange%execute(self%arrived, round_of(self, round))
      end do
      call copy_patches([reversed(into_padded(self%domain))], self%packed%values, self%arrays(to)%values, self%stream)
   end subroutine column_reverse

   !> The padded array, from this round's blocks on.
   type(memory_block) function round_of(self, round)
      class(paper_scheme), intent(in) :: self
      integer(i8), intent(in) :: round
      complex(dp), pointer, contiguous :: values(:)

      values => self%packed%values(round*column_block(self%domain)*self%column%size + 1:)
      round_of = borrowed(values)
   end function round_of

   subroutine clear(padding)
      complex(dp), intent(out), contiguous :: padding(:)
      integer(i8) :: i

      !$omp parallel do if (size(padding, kind=i8) > 0)
      do i = 1, size(padding, kind=i8)
         padding(i) = 0
      end do
   end subroutine clear

   !> The paper's jsplit.
   pure integer(i8) function rounds(domain)
      type(gyro_domain), intent(in) :: domain

      rounds = ceiling_ratio(domain%nj, int(domain%mode_ranks, i8))
   end function rounds

   !> One j of the padded array: (i, own {e,k} and species, the most modes that a rank has).
   pure integer(i8) function column_block(domain)
      type(gyro_domain), intent(in) :: domain

      column_block = domain%ni*domain%velocities()*domain%ns*block_size(domain%nn, domain%mode_ranks, 0)
   end function column_block

   pure type(patch_type) function into_padded(domain)
      type(gyro_domain), intent(in) :: domain

      associate (ni => domain%ni, nj => domain%nj, nv => domain%velocities()*domain%ns)
         into_padded = patch([ni, nj, nv, domain%own_modes()], 0_i8, [1_i8, ni, ni*nj, ni*nj*nv], &
                             0_i8, [1_i8, column_block(domain), ni, ni*nv])
      end associate
   end function into_padded

   !> From each peer's block of a round.
   pure function into_slices(domain, round) result(patches)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: round
      type(patch_type) :: patches(0:domain%mode_ranks - 1)
      integer :: peer

      associate (ni => domain%ni, nn => domain%nn, nv => domain%velocities()*domain%ns, ranks => domain%mode_ranks)
         do peer = 0, ranks - 1
            patches(peer) = patch([ni, nv, block_size(nn, ranks, peer)], peer*column_block(domain), [1_i8, ni, ni*nv], &
                                  ni*(block_start(nn, ranks, peer) + nn*nv*round), [1_i8, ni*nn, ni])
         end do
      end associate
   end function into_slices

   pure function buffer_lengths(domain, row_package) result(length)
      type(gyro_domain), intent(in) :: domain
      integer(i8), intent(in) :: row_package
      integer(i8) :: length(2)

      length = max(row_package*domain%velocity_ranks, column_block(domain)*domain%mode_ranks*[rounds(domain), 1_i8])
   end function buffer_lengths

   pure integer(i8) function slices(self)
      class(paper_scheme), intent(in) :: self

      slices = self%domain%velocities()*self%domain%ns*rounds(self%domain)
   end function slices

   subroutine describe(self, launch, plan)
      class(paper_scheme), intent(in) :: self
      type(launch_shape), intent(in) :: launch
      type(plan_type), intent(inout) :: plan
      type(row_layout) :: layout
      integer(i8) :: packages(to_pitch:to_linear)
      type(gyro_domain) :: other
      integer, allocatable :: lines(:)
      integer :: turn, kind

      associate (domain => self%domain, rows => self%domain%mode_ranks, columns => self%domain%velocity_ranks)
         do turn = to_pitch, to_linear
            layout = domain%row_transpose(turn)
            packages(turn) = sum(elements(layout%largest_block()))
            do kind = 1, 2
               call domain%list_lines(lines, axis=2, fuller=kind == 1)
               if (size(lines) == 0) cycle
               other = domain%at_rank(lines(1))
               call plan_exchange(plan, "row transpose", "alltoall", &
                                  equal_blocks(columns, packages(turn)/domain%own_modes()*other%own_modes()), launch, &
                                  axis=2, calls=1, lines=lines)
            end do
         end do
         do kind = 1, 2
            call domain%list_lines(lines, axis=1, fuller=kind == 1)
            if (size(lines) == 0) cycle
            call plan_exchange(plan, "column transpose", "alltoall", &
                               equal_blocks(rows, column_block(domain%at_rank(lines(1)))), launch, &
                               axis=1, calls=3*int(rounds(domain)), lines=lines)
         end do
         ! A slot's two map entries are as large as one element.
         plan%memory_bytes = plan%memory_bytes + complex_bytes*(sum(buffer_lengths(domain, maxval(packages))) &
                                                                + sum(packages)/(layout%inner*layout%outer)*columns)
         ! The mean of the six transposes' padded arrays.
         plan%work = (sum(packages)*columns + 3*rounds(domain)*rows*column_block(domain))/6
         plan%most_busy_ranks = min(domain%nn, domain%nj)*domain%fewest_stacked()
         plan%idle_ranks = plan%idle_ranks .or. rows > domain%nj
      end associate
   end subroutine describe

   subroutine disconnect(self)
      class(paper_scheme), intent(inout) :: self
      integer :: turn

      if (.not. allocated(self%slots)) return
      do turn = to_pitch, along_column
         call free_exchange(self%slots(turn)%exchange)
      end do
      call self%packed%free()
      call self%arrived%free()
   end subroutine disconnect
end module gb_gyro_schemes_paper
