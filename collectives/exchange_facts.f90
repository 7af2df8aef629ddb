!> What plans, tuners and programs need to know of an exchange without making it. The factory states them.
module gb_exchange_facts
   implicit none (type, external)
   private
   public :: exchange_facts, in_rounds, in_chunks

   !> What is under way at once: one peer's block each way; a parcel for every peer, as in gb_exchanges_rounds;
   !> or a few of the chunks of gb_exchanges_pipelined.
   integer, parameter :: in_blocks = 1, in_rounds = 2, in_chunks = 3

   !> For a node-aware scheme, `operation` to `pairs_ranks` are those of its carrier.
   type :: exchange_facts
      character(18) :: name = ""
      character(80) :: description = ""
      !> The MPI routine that carries the blocks.
      character(24) :: operation = ""
      integer :: cut = in_blocks
      !> Whether what is under way lies in buffers of ours.
      logical :: packs = .true.
      !> Whether it follows gb_pairing.
      logical :: pairs_ranks = .false.
      !> Whether a caller may start it in order to compute meanwhile.
      logical :: overlaps = .false.
      !> On more ranks than this, a tuner does not time it.
      integer :: most_tuned_ranks = huge(0)
      !> "flat"; or "direct", "shared" or "two-level", with the exchange that it runs between nodes.
      character(9) :: scheme = "flat"
      character(18) :: carrier = ""
   contains
      procedure :: shares_input, shares_output, has_leaders
   end type exchange_facts

contains

   !> Whether the array that it reads must have been allocated as shared.
   pure logical function shares_input(self)
      class(exchange_facts), intent(in) :: self

      shares_input = self%scheme == "shared" .or. self%scheme == "direct"
   end function shares_input

   pure logical function shares_output(self)
      class(exchange_facts), intent(in) :: self

      shares_output = self%scheme == "shared"
   end function shares_output

   pure logical function has_leaders(self)
      class(exchange_facts), intent(in) :: self

      has_leaders = self%scheme == "shared" .or. self%scheme == "two-level"
   end function has_leaders
end module gb_exchange_facts
