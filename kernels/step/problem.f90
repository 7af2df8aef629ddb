!> The size of a flux-tube problem, its decomposition, and the options that tune a step.
module gb_step_problem
   use gb_kinds, only: i8
   use gb_step_defaults, only: axis_mu, axis_s, axis_v, axis_xy, axis_z, default_procs, ghost_width
   implicit none (type, external)
   private
   public :: problem_type, axis_xy, axis_z, axis_v, axis_mu, axis_s, axis_names, ghost_width

   character(2), parameter :: axis_names(5) = ["xy", "z ", "v ", "mu", "s "]

   !> A program may change the defaults before it reads its options.
   type :: problem_type
      !> nx, ny (the FFT sizes), nz, nv, nmu, ns. The default is past the cache of any workstation.
      integer(i8) :: grid(6) = [96, 72, 12, 12, 10, 2]
      !> kx runs from -(nkx - 1)/2 to (nkx - 1)/2, and ky from 0 to nky - 1. 0 leaves them to the grid.
      integer(i8) :: modes(2) = 0
      integer :: procs(5) = 1
      integer :: fields = 2
      logical :: mu_halo = .true.
      !> Without the bracket there are no FFTs and no transposes. Not an option.
      logical :: nonlinear = .true.
      character(7) :: scheme = "paper"
      !> The exchange, or blank for the variant's own.
      character(18) :: transpose = ""
      !> 0 for the paper's choices.
      integer :: pipeline = 0, chunk = 0
      logical :: progress = .true., trace = .false.
      character(8) :: fftw_effort = "measure"
      !> Reading the options allocates both. They are empty unless given.
      integer, allocatable :: assistant_cpus(:)
      character(:), allocatable :: wisdom
   contains
      procedure :: extents, has_halo, transposes, chosen_procs
   end type problem_type

contains

   !> What is dealt along each axis of the process grid.
   pure function extents(self)
      class(problem_type), intent(in) :: self
      integer(i8) :: extents(5)

      extents = [self%modes(2), self%grid(3:)]
   end function extents

   !> Whether ghosts along this axis come from other ranks.
   elemental logical function has_halo(self, axis)
      class(problem_type), intent(in) :: self
      integer, intent(in) :: axis

      has_halo = self%procs(axis) > 1 .and. is_differenced(self, axis)
   end function has_halo

   elemental logical function is_differenced(self, axis)
      type(problem_type), intent(in) :: self
      integer, intent(in) :: axis

      is_differenced = axis == axis_z .or. axis == axis_v .or. (axis == axis_mu .and. self%mu_halo)
   end function is_differenced

   pure logical function transposes(self)
      class(problem_type), intent(in) :: self

      transposes = self%nonlinear .and. self%procs(axis_xy) > 1
   end function transposes

   pure function chosen_procs(self, ranks) result(procs)
      class(problem_type), intent(in) :: self
      integer, intent(in) :: ranks
      integer :: procs(5)
      integer :: axis

      procs = default_procs(ranks, self%grid(1), self%extents(), is_differenced(self, [(axis, axis=1, size(procs))]))
   end function chosen_procs
end module gb_step_problem
