!> The sum of an array over a group, left on every rank.
module gb_reduction
   use mpi_f08, only: MPI_Allreduce, MPI_DOUBLE_PRECISION, MPI_SUM
   use gb_blocks, only: ceiling_ratio
   use gb_group, only: rank_group
   use gb_kinds, only: dp, i8, real_bytes
   implicit none (type, external)
   private
   public :: sum_over, reduction_calls

contains

   !> Collective. The route is MPI's secret, so each rank's array counts as sent once, to the next rank of the group.
   subroutine sum_over(group, terms, sums)
      type(rank_group), intent(in) :: group
      real(dp), intent(in), contiguous :: terms(:)
      real(dp), intent(out), contiguous :: sums(:)
      integer(i8) :: first, last, most

      most = group%message_limit/real_bytes
      do first = 1, size(terms, kind=i8), most
         last = min(size(terms, kind=i8), first + most - 1)
         call MPI_Allreduce(terms(first:last), sums(first:last), int(last - first + 1), MPI_DOUBLE_PRECISION, MPI_SUM, &
                            group%comm)
      end do
      call group%count_sent(mod(group%rank + 1, group%size), size(terms, kind=i8)*real_bytes)
   end subroutine sum_over

   pure integer(i8) function reduction_calls(reals, message_limit)
      integer(i8), intent(in) :: reals, message_limit

      reduction_calls = ceiling_ratio(reals, message_limit/real_bytes)
   end function reduction_calls
end module gb_reduction
