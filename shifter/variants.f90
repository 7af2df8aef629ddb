!> The shifters by name: which schedule each runs, over what.
module gb_shifter_variants
   implicit none (type, external)
   private
   public :: variant_facts, shifter_variants, floor_variant, two_pass_floor, facts_of, whole_lanes, batches, pieces

   !> How a lane's movers are cut into transfers.
   integer, parameter :: whole_lanes = 1, batches = 2, pieces = 3

   type :: variant_facts
      character(16) :: name = ""
      logical :: multi_stage = .false.
      integer :: cut = whole_lanes
      !> Empty if nothing is sent.
      character(16) :: operation = ""
      character(96) :: description = ""
   contains
      procedure :: reach
   end type variant_facts

   type(variant_facts), parameter :: shifter_variants(*) = [ &
      variant_facts("mpi-ms", .true., whole_lanes, "MPI_Isend", &
                    "Stages between nearest neighbours; packing in tasks hides the Allreduce"), &
      variant_facts("mpi-ss", .false., whole_lanes, "MPI_Isend", &
                    "One stage, with receives posted for three domains each side"), &
      variant_facts("caf-atomic", .false., batches, "coarray put", &
                    "Coarray puts of small batches, into slots reserved atomically"), &
      variant_facts("caf-lock", .false., batches, "coarray put", "The same, with slots reserved under a lock"), &
      variant_facts("caf-ms", .true., whole_lanes, "coarray put", "The stages of mpi-ms, with coarray puts"), &
      variant_facts("rma", .false., batches, "MPI_Put", "The algorithm of caf-atomic on MPI-3 one-sided calls"), &
      variant_facts("direct", .false., pieces, "MPI_Isend", &
                    "Small pieces, through a shared window or as messages, refilling holes while they are cached")]

   !> Not shifters: they scan, pack and refill, piece by piece or in two passes, and leave every particle on its rank.
   type(variant_facts), parameter :: floor_variant = variant_facts("floor", cut=pieces)
   type(variant_facts), parameter :: two_pass_floor = variant_facts("two-pass")

contains

   !> With an empty name if there is no such variant.
   pure type(variant_facts) function facts_of(name) result(facts)
      character(*), intent(in) :: name
      integer :: i

      facts = variant_facts()
      if (name == floor_variant%name) facts = floor_variant
      if (name == two_pass_floor%name) facts = two_pass_floor
      do i = 1, size(shifter_variants)
         if (name == shifter_variants(i)%name) facts = shifter_variants(i)
      end do
   end function facts_of

   !> The most domains that one hop spans.
   pure integer function reach(self)
      class(variant_facts), intent(in) :: self

      reach = merge(1, 3, self%multi_stage)
   end function reach
end module gb_shifter_variants
