!> Moves particles to the ranks that own their toroidal angle. The library's one public module; see docs/gts.md.
module gyrobench_shifter
   use mpi_f08, only: MPI_Comm
   use gb_errors, only: error_type, fail
   use gb_group, only: new_group, rank_group
   use gb_kinds, only: dp, i8
   use gb_phases, only: phase_timer
   use gb_shifter_engine, only: shift_engine
   use gb_shifter_factory, only: list_shifter_names, new_engine
   use gb_shifter_route, only: shifter_settings
   use gb_shifter_store, only: new_particle_store, particle_store
   use gb_shifter_trial, only: fastest_shifter
   use gb_text, only: append, join, position_in, str, string
   implicit none (type, external)
   private
   public :: particle_store, new_particle_store, particle_shifter, new_shifter, shifter_settings, error_type

   type :: particle_shifter
      private
      type(rank_group) :: world
      type(shift_engine) :: engine
   contains
      procedure :: shift, variant, domain, owner, rounds
      procedure :: free => free_shifter
   end type particle_shifter

contains

   !> Collective, and all ranks get the same error. `store` only gives sizes: the shifter serves any with its reals.
   subroutine new_shifter(shifter, comm, store, variant, error, settings)
      type(particle_shifter), intent(out) :: shifter
      type(MPI_Comm), intent(in) :: comm
      type(particle_store), intent(in) :: store
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      type(shifter_settings), intent(in), optional :: settings
      type(shifter_settings) :: wanted
      type(string), allocatable :: names(:)
      character(:), allocatable :: chosen

      if (present(settings)) wanted = settings
      call list_shifter_names(names)
      call append(names, "auto")
      chosen = trim(variant)
      call new_group(shifter%world, comm)
      if (position_in(names, chosen) == 0) call fail(error, "'"//chosen//"' is not one of "//join(names, ", "))
      call shifter%world%agree(error)
      if (chosen == "auto" .and. .not. allocated(error)) then
         call fastest_shifter(shifter%world, store, wanted, chosen, error)
      end if
      if (.not. allocated(error)) call new_engine(shifter%engine, chosen, shifter%world, store, wanted, error)
      if (allocated(error)) call shifter%world%free()
   end subroutine new_shifter

   !> All ranks call it. A particle that cannot be sent stays, and is an error: on its rank if a reach is declared,
   !> and otherwise on every rank of its ring.
   subroutine shift(self, store, error)
      class(particle_shifter), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(error_type), allocatable, intent(out) :: error
      type(phase_timer) :: phases

      if (.not. (allocated(self%engine%carrier) .and. associated(store%angle))) then
         call fail(error, "the store and the shifter must be made before a shift")
      else if (store%reals() /= self%engine%route%reals) then
         call fail(error, "the shifter is for "//str(self%engine%route%reals)//" reals, not "//str(store%reals()))
      else if (store%count < 0 .or. store%count > size(store%angle, kind=i8)) then
         call fail(error, "the count is "//str(store%count)//", but the store holds "//str(size(store%angle, kind=i8)))
      else
         call self%engine%shift(store, phases, error)
      end if
   end subroutine shift

   !> The one in use: what `auto` chose.
   pure function variant(self) result(name)
      class(particle_shifter), intent(in) :: self
      character(:), allocatable :: name

      name = trim(self%engine%variant%name)
   end function variant

   !> This rank's toroidal domain, from 0.
   pure integer function domain(self)
      class(particle_shifter), intent(in) :: self

      domain = self%engine%route%ring%rank
   end function domain

   !> The domain to which a shift takes an angle, or -1 if it has none.
   elemental integer function owner(self, angle)
      class(particle_shifter), intent(in) :: self
      real(dp), intent(in) :: angle

      owner = self%engine%route%torus%owner(angle)
   end function owner

   !> This rank's exchanges in the last shift. With more than its distances need, a longer queue would be faster.
   pure integer function rounds(self)
      class(particle_shifter), intent(in) :: self

      rounds = self%engine%rounds
   end function rounds

   !> Collective.
   subroutine free_shifter(self)
      class(particle_shifter), intent(inout) :: self

      call self%engine%free()
      call self%world%free()
   end subroutine free_shifter
end module gyrobench_shifter
