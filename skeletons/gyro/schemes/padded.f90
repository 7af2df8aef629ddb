!> The paper's one MPI call: an MPI_Alltoall of equal blocks, padding included.
module gb_gyro_schemes_padded
   use mpi_f08, only: MPI_ADDRESS_KIND, MPI_Alltoall, MPI_Datatype, MPI_DOUBLE_COMPLEX, MPI_Type_commit, &
                      MPI_Type_contiguous, MPI_Type_create_resized, MPI_Type_free
   use gb_blocks, only: ceiling_ratio
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_plan, only: launch_shape, message_kind, plan_type
   implicit none (type, external)
   private
   public :: padded_alltoall, plan_padded

contains

   subroutine padded_alltoall(group, block, outgoing, incoming)
      type(rank_group), intent(in) :: group
      integer(i8), intent(in) :: block
      complex(dp), intent(in), contiguous :: outgoing(:)
      complex(dp), intent(inout), contiguous :: incoming(:)
      type(MPI_Datatype) :: run, piece
      integer(i8) :: most, first
      integer :: peer

      most = group%message_limit/complex_bytes
      if (block > most) then
         do first = 1, block, most
            call MPI_Type_contiguous(int(min(most, block - first + 1)), MPI_DOUBLE_COMPLEX, run)
            call MPI_Type_create_resized(run, 0_MPI_ADDRESS_KIND, int(block*complex_bytes, MPI_ADDRESS_KIND), piece)
            call MPI_Type_commit(piece)
            call MPI_Alltoall(outgoing(first:), 1, piece, incoming(first:), 1, piece, group%comm)
            call MPI_Type_free(piece)
            call MPI_Type_free(run)
         end do
      else if (block > 0) then
         call MPI_Alltoall(outgoing, int(block), MPI_DOUBLE_COMPLEX, incoming, int(block), MPI_DOUBLE_COMPLEX, &
                           group%comm)
      end if
      do peer = 0, group%size - 1
         call group%count_sent(peer, block*complex_bytes)
      end do
   end subroutine padded_alltoall

   !> Adds `calls` of them along an axis of the process grid. `blocks` has the block of each line along that axis.
   subroutine plan_padded(plan, what, launch, axis, blocks, calls)
      type(plan_type), intent(inout) :: plan
      character(*), intent(in) :: what
      type(launch_shape), intent(in) :: launch
      integer, intent(in) :: axis
      integer(i8), intent(in) :: blocks(0:), calls
      type(message_kind) :: message
      integer(i8) :: ranks, on_node, together
      integer :: stride, line, rank, i

      ranks = plan%axis_sizes(axis)
      if (ranks == 1) return
      stride = product(plan%axis_sizes(:axis - 1))
      do line = 0, size(blocks) - 1
         on_node = 0
         together = 0
         do i = 0, int(ranks) - 1
            rank = mod(line, stride) + (line/stride*int(ranks) + i)*stride
            if (launch%node_of(rank) /= launch%node_of(rank - stride)) together = 0
            on_node = on_node + 2*together + 1
            together = together + 1
         end do
         plan%bytes_sent = plan%bytes_sent + calls*blocks(line)*complex_bytes*ranks*(ranks - 1)
         plan%bytes_off_node = plan%bytes_off_node + calls*blocks(line)*complex_bytes*(ranks**2 - on_node)
      end do

      message%name = what
      message%operation = "MPI_Alltoall"
      message%pattern = "all-to-all"
      message%axes = plan%axis_names(axis)%text
      message%count = min(blocks(0), launch%message_limit/complex_bytes)
      message%calls_per_step = calls*ceiling_ratio(blocks(0), message%count)
      call plan%add_message(message)
   end subroutine plan_padded
end module gb_gyro_schemes_padded
