!> The blocks within a node, each copied once, by its receiver, straight from the sender's shared array.
!> `direct` and `shared` are this, plus a way between nodes.
module gb_exchanges_window
   use mpi_f08, only: MPI_BYTE, MPI_Irecv, MPI_Isend, MPI_Request, MPI_REQUEST_NULL, MPI_STATUSES_IGNORE, &
                      MPI_Testsome
   use gb_copy, only: copy_patches
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_kinds, only: complex_bytes, i8
   use gb_layout, only: layout_type
   use gb_patch, only: elements, patch_type
   implicit none (type, external)
   private
   public :: window_exchange

   type :: node_peer
      integer :: rank = 0, node_rank = 0
      integer(i8) :: input_size = 0
      type(patch_type), allocatable :: incoming(:)
      logical :: gives = .false., takes = .false., pending = .false.
   end type node_peer

   !> Two empty messages guard a copy: "ready" from the owner before it, and "read" to the owner after it.
   !> They join only the pairs that share data, and let a rank copy from whoever is ready first.
   integer, parameter :: hear_ready = 1, hear_read = 2, say_ready = 3, say_read = 4

   type, extends(exchange_type) :: window_exchange
      type(patch_type), allocatable :: own(:)
      type(node_peer), allocatable :: peers(:)
      !> Four for each peer.
      type(MPI_Request), allocatable :: requests(:)
      integer :: ready_tag = 0, read_tag = 0, nothing(4) = 0
   contains
      procedure :: set_up, begin, progress
      procedure :: free => forget_peers
   end type window_exchange

contains

   subroutine set_up(self, layout, error)
      class(window_exchange), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      integer, allocatable :: neighbours(:)
      integer :: rank, i

      associate (group => self%group)
         self%ready_tag = group%take_tags(2)
         self%read_tag = self%ready_tag + 1
         self%own = layout%block(group%rank, group%rank)
         allocate (neighbours(0:group%node_size - 1), self%peers(group%node_size - 1))
         neighbours(:) = pack([(rank, rank=0, group%size - 1)], group%node_of == group%node_of(group%rank))
         do i = 1, size(self%peers)
            associate (peer => self%peers(i))
               ! Each rank starts with another peer, so that no one's memory is read by all at once.
               peer%node_rank = mod(group%node_rank + i, group%node_size)
               peer%rank = neighbours(peer%node_rank)
               peer%input_size = layout%input_size(peer%rank)
               peer%incoming = layout%block(peer%rank, group%rank)
               peer%gives = layout%block_elements(peer%rank, group%rank) > 0
               peer%takes = layout%block_elements(group%rank, peer%rank) > 0
            end associate
         end do
      end associate
      allocate (self%requests(4*size(self%peers)), source=MPI_REQUEST_NULL)
   end subroutine set_up

   subroutine begin(self)
      class(window_exchange), intent(inout), asynchronous :: self
      integer :: i

      call self%input%memory%synchronise()
      do i = 1, size(self%peers)
         self%peers(i)%pending = self%peers(i)%gives
         if (self%peers(i)%gives) call post_signal(self, i, hear_ready)
         if (self%peers(i)%takes) call post_signal(self, i, hear_read)
         if (self%peers(i)%takes) call post_signal(self, i, say_ready)
      end do
      call copy_patches(self%own, self%input%values, self%output%values, self%stream)
      self%done = size(self%peers) == 0
   end subroutine begin

   subroutine progress(self)
      class(window_exchange), intent(inout), asynchronous :: self
      integer :: finished(size(self%requests)), count, i

      if (self%done) return
      call MPI_Testsome(size(self%requests), self%requests, count, finished, MPI_STATUSES_IGNORE)
      if (count == 0) return
      do i = 1, size(self%peers)
         associate (peer => self%peers(i))
            if (.not. peer%pending .or. self%requests(4*(i - 1) + hear_ready)%MPI_VAL /= MPI_REQUEST_NULL%MPI_VAL) cycle
            call self%input%memory%synchronise()
            call copy_patches(peer%incoming, self%input%on_node(peer%node_rank, peer%input_size), self%output%values, &
                              self%stream)
            call self%group%count_sent(peer%rank, sum(elements(peer%incoming))*complex_bytes)
            call self%input%memory%synchronise()
            peer%pending = .false.
         end associate
         call post_signal(self, i, say_read)
      end do
      do i = 1, size(self%requests)
         if (self%requests(i)%MPI_VAL /= MPI_REQUEST_NULL%MPI_VAL) return
      end do
      self%done = .true.
   end subroutine progress

   subroutine post_signal(self, peer, what)
      class(window_exchange), intent(inout), asynchronous :: self
      integer, intent(in) :: peer, what
      integer :: tag

      tag = merge(self%ready_tag, self%read_tag, what == hear_ready .or. what == say_ready)
      if (what == hear_ready .or. what == hear_read) then
         call MPI_Irecv(self%nothing(what), 0, MPI_BYTE, self%peers(peer)%rank, tag, self%group%comm, &
                        self%requests(4*(peer - 1) + what))
      else
         call MPI_Isend(self%nothing(what), 0, MPI_BYTE, self%peers(peer)%rank, tag, self%group%comm, &
                        self%requests(4*(peer - 1) + what))
      end if
   end subroutine post_signal

   subroutine forget_peers(self)
      class(window_exchange), intent(inout), asynchronous :: self

      if (allocated(self%peers)) deallocate (self%peers)
   end subroutine forget_peers
end module gb_exchanges_window
