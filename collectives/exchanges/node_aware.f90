!> All that one node has for another goes in one message: the blocks of its first rank, then of its second, and so on.
!> A node's ranks divide the other nodes between them, by their distance. Blocks within a node are left to `direct`.
module gb_exchanges_node_aware
   use gb_block_table, only: block_table
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_group, only: list_members
   use gb_kinds, only: i8
   use gb_layout, only: layout_type
   use gb_messages, only: message_batch, receiving, sending
   use gb_stage, only: node_stage
   use gb_stages_messages, only: message_stage
   use gb_stages_window, only: window_stage
   implicit none (type, external)
   private
   public :: node_aware_exchange

   integer, parameter :: gathering = 1, travelling = 2, scattering = 3

   !> Going out, a message is one row of its stage: each rank's part holds its blocks for the whole other node.
   !> Coming in, it is a row for each rank of the other node, and a part is one block.
   type :: one_way
      class(node_stage), allocatable :: stage
      !> For each message that this rank carries: the carrier at the other end; and after a 0, its last row here.
      integer, allocatable :: carriers(:), last_rows(:)
   end type one_way

   type, extends(exchange_type) :: node_aware_exchange
      type(one_way) :: leaving, arriving
      type(message_batch) :: messages
      integer :: doing = gathering, tag = 0
   contains
      procedure :: set_up, start, test, wait
      procedure :: free => free_stages
      procedure, private :: pack_parts, unpack_parts, advance
   end type node_aware_exchange

contains

   subroutine set_up(self, layout, error)
      class(node_aware_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer, allocatable :: members(:), first(:), distances(:), targets(:), sources(:)
      integer :: carrier, distance, i

      self%tag = self%group%take_tags(1)
      call list_members(self%group%node_of, members, first)
      associate (nodes => self%group%nodes, node => self%group%node_of(self%group%rank), n => self%group%node_size)
         allocate (distances, source=[((distance, distance=carrier + 1, nodes - 1, n), carrier=0, n - 1)])
         allocate (targets, source=modulo(node + distances, nodes))
         allocate (sources, source=modulo(node - distances, nodes))
      end associate
      call self%list_blocks(layout, [(members(first(targets(i)):first(targets(i) + 1) - 1), i=1, size(targets))], &
                            [(members(first(sources(i)):first(sources(i) + 1) - 1), i=1, size(sources))], huge(0_i8))
      call set_up_way(self%outgoing, self%leaving, targets, gathers=.true.)
      if (.not. allocated(error)) call set_up_way(self%incoming, self%arriving, sources, gathers=.false.)

   contains

      !> `nodes` are the other nodes, in the order of the table and of `distances`.
      subroutine set_up_way(table, way, nodes, gathers)
         type(block_table), intent(inout) :: table
         type(one_way), intent(out) :: way
         integer, intent(in) :: nodes(:)
         logical, intent(in) :: gathers
         integer(i8), allocatable :: lengths(:)
         integer :: last_rows(-1:self%group%node_size - 1), sizes(size(nodes)), rows, block, k, j
         logical :: mine(size(nodes))

         sizes = first(nodes + 1) - first(nodes)
         mine = mod(distances - 1, self%group%node_size) == self%group%node_rank
         way%carriers = pack(members(first(nodes) + mod(distances - 1, sizes)), mine)
         allocate (way%last_rows(count(mine) + 1), source=0)
         allocate (lengths(merge(size(nodes), sum(sizes), gathers)), source=0_i8)
         last_rows = 0
         rows = 0
         block = 0
         do k = 1, size(nodes)
            do j = 1, sizes(k)
               block = block + 1
               if (j == 1 .or. .not. gathers) rows = rows + 1
               lengths(rows) = lengths(rows) + table%length(block, 1)
            end do
            last_rows(mod(distances(k) - 1, self%group%node_size):) = rows
            if (.not. mine(k)) cycle
            way%last_rows((distances(k) - 1)/self%group%node_size + 2) = rows - last_rows(self%group%node_rank - 1)
         end do

         if (self%by_messages) allocate (message_stage :: way%stage)
         if (.not. self%by_messages) allocate (window_stage :: way%stage)
         way%stage%group = self%group
         way%stage%element_bytes = self%arrays%element_bytes
         way%stage%gathers = gathers
         call way%stage%set_up(lengths, last_rows, error)
      end subroutine set_up_way
   end subroutine set_up

   subroutine start(self)
      class(node_aware_exchange), intent(inout), asynchronous :: self

      call self%pack_parts()
      call self%leaving%stage%start()
      self%doing = gathering
      self%done = .false.
   end subroutine start

   subroutine test(self)
      class(node_aware_exchange), intent(inout), asynchronous :: self

      call self%advance(waiting=.false.)
   end subroutine test

   subroutine wait(self)
      class(node_aware_exchange), intent(inout), asynchronous :: self

      call self%advance(waiting=.true.)
   end subroutine wait

   !> Messages are received only after the gathering, by which all of the node's ranks have unpacked the last run's.
   subroutine advance(self, waiting)
      class(node_aware_exchange), intent(inout), asynchronous :: self
      logical, intent(in) :: waiting

      if (self%done) return
      if (self%doing == gathering) then
         if (.not. is_through(self%leaving%stage)) return
         call post_carried(receiving, self%arriving)
         call post_carried(sending, self%leaving)
         self%doing = travelling
      end if
      if (self%doing == travelling) then
         if (waiting) call self%messages%wait()
         if (.not. self%messages%arrived()) return
         call self%arriving%stage%start()
         self%doing = scattering
      end if
      self%done = is_through(self%arriving%stage)
      if (self%done) call self%unpack_parts()

   contains

      logical function is_through(stage)
         class(node_stage), intent(inout), asynchronous :: stage

         if (waiting) call stage%wait()
         if (.not. stage%done) call stage%test()
         is_through = stage%done
      end function is_through

      subroutine post_carried(way, side)
         integer, intent(in) :: way
         type(one_way), intent(in) :: side
         integer :: i

         do i = 1, size(side%carriers)
            associate (from => side%stage%row_at(side%last_rows(i) + 1), &
                       to => side%stage%row_at(side%last_rows(i + 1) + 1))
               call self%messages%post(way, self%group, side%stage%rows, from, to - from, self%arrays%element_bytes, &
                                       side%carriers(i), self%tag)
            end associate
         end do
      end subroutine post_carried
   end subroutine advance

   subroutine pack_parts(self)
      class(node_aware_exchange), intent(inout) :: self
      integer(i8) :: at
      integer :: block, node, row

      node = -1
      row = 0
      at = 0
      do block = 1, size(self%outgoing%peers)
         if (self%group%node_of(self%outgoing%peers(block)) /= node) then
            node = self%group%node_of(self%outgoing%peers(block))
            row = row + 1
            at = self%leaving%stage%part_at(row)
         end if
         call self%outgoing%copy(block, 1, self%input, self%leaving%stage%parts, at, self%stream)
         at = at + self%outgoing%length(block, 1)
      end do
   end subroutine pack_parts

   subroutine unpack_parts(self)
      class(node_aware_exchange), intent(inout) :: self
      integer :: block

      associate (stage => self%arriving%stage)
         do block = 1, size(self%incoming%peers)
            call self%incoming%copy(block, 1, self%output, stage%parts, stage%part_at(block), self%stream)
         end do
      end associate
   end subroutine unpack_parts

   subroutine free_stages(self)
      class(node_aware_exchange), intent(inout) :: self

      if (allocated(self%leaving%stage)) call self%leaving%stage%free()
      if (allocated(self%arriving%stage)) call self%arriving%stage%free()
   end subroutine free_stages
end module gb_exchanges_node_aware
