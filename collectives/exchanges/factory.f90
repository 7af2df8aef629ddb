!> Every exchange, by name.
module gb_exchanges_factory
   use gb_errors, only: error_type, fail
   use gb_exchange, only: buffer_pool, exchange_type
   use gb_exchanges_alltoall, only: alltoall_exchange
   use gb_exchanges_alltoall_datatype, only: alltoall_datatype_exchange
   use gb_exchanges_direct, only: direct_exchange
   use gb_exchanges_gather, only: gather_exchange
   use gb_exchanges_leaders, only: leader_exchange
   use gb_exchanges_pipelined, only: pipelined_exchange
   use gb_exchanges_shared, only: shared_exchange
   use gb_exchanges_two_level, only: two_level_exchange
   use gb_exchanges_xor, only: xor_exchange
   use gb_exchanges_xor_datatype, only: xor_datatype_exchange
   use gb_group, only: rank_group
   use gb_layout, only: layout_type
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: exchange_entry, exchanges, exchange_named, new_exchange, free_exchange

   type :: exchange_entry
      character(18) :: name = ""
      character(80) :: description = ""
      !> How blocks travel between nodes; for a node-aware scheme, the exchange that its leaders run.
      character(17) :: carrier = ""
      !> "flat", "direct", "shared" or "two-level".
      character(9) :: scheme = "flat"
   contains
      procedure :: shares_input, shares_output, has_leaders, pairs_ranks, worth_trying
   end type exchange_entry

   type(exchange_entry), parameter :: exchanges(*) = [ &
      exchange_entry("alltoall", "Pack, MPI_Alltoall, unpack.", "alltoall"), &
      exchange_entry("alltoall-datatype", "MPI_Alltoallw on derived datatypes.", "alltoall-datatype"), &
      exchange_entry("xor", "Packed MPI_Sendrecv between XOR pairs: NEMORB's method.", "xor"), &
      exchange_entry("xor-datatype", "XOR pairs on derived datatypes.", "xor-datatype"), &
      exchange_entry("gather", "One MPI_Gather for each rank in turn.", "gather"), &
      exchange_entry("shared", "Arrays in shared windows; one rank a node runs xor.", "xor", "shared"), &
      exchange_entry("two-level", "Gather to a node's leader, xor, scatter.", "xor", "two-level"), &
      exchange_entry("shared-alltoall", "As shared, over alltoall.", "alltoall", "shared"), &
      exchange_entry("two-level-alltoall", "As two-level, over alltoall.", "alltoall", "two-level"), &
      exchange_entry("pipelined", "Ours: non-blocking pairwise messages in cache-sized chunks.", "pipelined"), &
      exchange_entry("direct", "Ours: one copy within a node, pipelined between nodes.", "pipelined", "direct")]

contains

   !> An unknown name gives an entry with a blank one.
   pure type(exchange_entry) function exchange_named(name) result(found)
      character(*), intent(in) :: name
      integer :: i

      do i = 1, size(exchanges)
         if (exchanges(i)%name == name) found = exchanges(i)
      end do
   end function exchange_named

   !> Whether the array that it reads must have been allocated as shared.
   pure logical function shares_input(self)
      class(exchange_entry), intent(in) :: self

      shares_input = self%scheme == "shared" .or. self%scheme == "direct"
   end function shares_input

   pure logical function shares_output(self)
      class(exchange_entry), intent(in) :: self

      shares_output = self%scheme == "shared"
   end function shares_output

   pure logical function has_leaders(self)
      class(exchange_entry), intent(in) :: self

      has_leaders = self%scheme == "shared" .or. self%scheme == "two-level"
   end function has_leaders

   !> Whether a tuner should time it. A step of `gather` takes longer with every rank, in the end minutes.
   pure logical function worth_trying(self, ranks)
      class(exchange_entry), intent(in) :: self
      integer, intent(in) :: ranks

      worth_trying = self%name /= "gather" .or. ranks <= 16
   end function worth_trying

   !> Whether it follows gb_pairing.
   pure logical function pairs_ranks(self)
      class(exchange_entry), intent(in) :: self

      pairs_ranks = self%carrier(:3) == "xor" .or. self%carrier == "pipelined"
   end function pairs_ranks

   !> Collective. After an error, nothing is left to free.
   subroutine new_exchange(exchange, name, layout, group, error, pool)
      class(exchange_type), allocatable, intent(out) :: exchange
      character(*), intent(in) :: name
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      type(buffer_pool), intent(inout), target, optional :: pool

      call allocate_exchange(exchange, exchange_named(name))
      if (.not. allocated(exchange)) then
         call fail(error, "no exchange is called '"//name//"'; try pipelined")
      else if (layout%ranks /= group%size) then
         call fail(error, "the layout is for "//str(layout%ranks)//" ranks, but the group has "//str(group%size))
      else
         call exchange%plan(layout, group, error, pool)
      end if
      if (allocated(error)) call free_exchange(exchange)
   end subroutine new_exchange

   recursive subroutine allocate_exchange(exchange, kind)
      class(exchange_type), allocatable, intent(out) :: exchange
      type(exchange_entry), intent(in) :: kind

      select case (kind%name)
      case ("alltoall")
         allocate (alltoall_exchange :: exchange)
      case ("alltoall-datatype")
         allocate (alltoall_datatype_exchange :: exchange)
      case ("xor")
         allocate (xor_exchange :: exchange)
      case ("xor-datatype")
         allocate (xor_datatype_exchange :: exchange)
      case ("gather")
         allocate (gather_exchange :: exchange)
      case ("shared", "shared-alltoall")
         allocate (shared_exchange :: exchange)
      case ("two-level", "two-level-alltoall")
         allocate (two_level_exchange :: exchange)
      case ("pipelined")
         allocate (pipelined_exchange :: exchange)
      case ("direct")
         allocate (direct_exchange :: exchange)
      case default
         return
      end select

      select type (exchange)
      class is (leader_exchange)
         call allocate_exchange(exchange%between_nodes, exchange_named(kind%carrier))
      end select
   end subroutine allocate_exchange

   !> Collective. Harmless on an exchange that was never made.
   subroutine free_exchange(exchange)
      class(exchange_type), allocatable, intent(inout) :: exchange

      if (.not. allocated(exchange)) return
      call exchange%free()
      deallocate (exchange)
   end subroutine free_exchange
end module gb_exchanges_factory
