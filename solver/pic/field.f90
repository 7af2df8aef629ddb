!> From one rank's deposit to the potential: NEMORB's clone sum and filter, between two local radial transforms.
module gb_pic_field
   use, intrinsic :: iso_c_binding, only: c_associated, c_int, c_null_ptr, c_ptr
   use mpi_f08, only: MPI_DOUBLE_PRECISION, MPI_Sendrecv, MPI_STATUS_IGNORE
   use gb_errors, only: error_type
   use gb_fft_planner, only: effort_flag, load_wisdom, save_wisdom
   use gb_fftw, only: fftw_destroy_plan, fftw_execute_r2r, FFTW_HC2R, fftw_plan_many_r2r, FFTW_R2HC, FFTW_UNALIGNED
   use gb_filter, only: fourier_filter
   use gb_filter_factory, only: connect_filter, new_filter
   use gb_filter_pruned, only: default_batch
   use gb_filter_real_array, only: new_real_array, real_array
   use gb_group, only: rank_group
   use gb_kinds, only: dp, i8, real_bytes
   use gb_phases, only: phase_timer
   use gb_pic_response, only: field_response, new_field_response
   use gb_pic_settings, only: pic_settings
   use gb_reduction, only: sum_over
   implicit none (type, external)
   private
   public :: field_solver, new_field_solver, choose_filter

   type :: field_solver
      !> The ranks of this clone, and those that hold these planes in every clone.
      type(rank_group) :: torus, slice
      !> (x, y, own planes and the next), from 0. The charge is this clone's alone, with a copy for each thread.
      real(dp), pointer, contiguous :: charge(:, :, :, :) => null(), potential(:, :, :) => null()
      integer(i8), private :: planes = 0, plane_points = 0
      type(real_array), private :: deposited, solved
      !> (y, own planes, radial harmonic), as the filter has them. With one clone, `total` only points to `source`.
      type(real_array), private :: source, total, filtered
      class(fourier_filter), allocatable, private :: filter
      type(c_ptr), private :: to_harmonics = c_null_ptr, from_harmonics = c_null_ptr
   contains
      procedure :: solve
      procedure :: free => free_solver
   end type field_solver

contains

   !> Collective.
   subroutine solve(self, phases, barriers)
      class(field_solver), intent(inout) :: self
      type(phase_timer), intent(inout) :: phases
      logical, intent(in) :: barriers

      associate (points => self%plane_points, past_own => self%planes*self%plane_points, &
                 charge => self%deposited%flat, potential => self%solved%flat)
         ! The old potential's ghost plane is free to receive.
         call phases%enter("ghost planes")
         call pass_plane(self%torus, +1, charge(past_own + 1:past_own + points), potential(past_own + 1:))
         charge(:points) = charge(:points) + potential(past_own + 1:)

         call phases%enter("radial fft")
         call transform_radially(self, forward=.true.)
         if (barriers) then
            call phases%enter("imbalance")
            call self%torus%barrier()
            call self%slice%barrier()
         end if
         if (self%slice%size > 1) then
            call phases%enter("clone sum")
            call sum_over(self%slice, self%source%flat, self%total%flat)
         end if
         call self%filter%apply(self%total%values, self%filtered%values, phases)

         call phases%enter("radial fft")
         call transform_radially(self, forward=.false.)
         call phases%enter("ghost planes")
         call pass_plane(self%torus, -1, potential(:points), potential(past_own + 1:))
         call phases%leave()
      end associate
   end subroutine solve

   !> Between the markers' grid and the filter's, whose axes are in another order.
   subroutine transform_radially(self, forward)
      type(field_solver), intent(inout) :: self
      logical, intent(in) :: forward
      real(dp), allocatable :: harmonics(:, :)
      integer(i8) :: k
      integer :: s

      !$omp parallel private(harmonics)
      allocate (harmonics(size(self%potential, 1), size(self%potential, 2)))
      !$omp do
      do k = 0, self%planes - 1
         if (forward) then
            call fftw_execute_r2r(self%to_harmonics, self%charge(:, :, k, 0), harmonics)
            self%source%values(:, k + 1, :) = transpose(harmonics)
         else
            do s = 1, size(harmonics, 1)
               harmonics(s, :) = self%filtered%values(:, k + 1, s)
            end do
            call fftw_execute_r2r(self%from_harmonics, harmonics, self%potential(:, :, k))
         end if
      end do
      deallocate (harmonics)
      !$omp end parallel
   end subroutine transform_radially

   subroutine pass_plane(torus, direction, outgoing, incoming)
      type(rank_group), intent(in) :: torus
      integer, intent(in) :: direction
      real(dp), intent(in), contiguous :: outgoing(:)
      real(dp), intent(out), contiguous :: incoming(:)
      integer(i8) :: first, last, most
      integer :: to, from

      to = modulo(torus%rank + direction, torus%size)
      from = modulo(torus%rank - direction, torus%size)
      if (to == torus%rank) then
         incoming = outgoing
         return
      end if
      most = torus%message_limit/real_bytes
      do first = 1, size(outgoing, kind=i8), most
         last = min(size(outgoing, kind=i8), first + most - 1)
         call MPI_Sendrecv(outgoing(first:last), int(last - first + 1), MPI_DOUBLE_PRECISION, to, 0, &
                           incoming(first:last), int(last - first + 1), MPI_DOUBLE_PRECISION, from, 0, &
                           torus%comm, MPI_STATUS_IGNORE)
      end do
      call torus%count_sent(to, size(outgoing, kind=i8)*real_bytes)
   end subroutine pass_plane

   !> Without MPI.
   subroutine choose_filter(filter, settings, response, threads)
      class(fourier_filter), allocatable, intent(out) :: filter
      type(pic_settings), intent(in) :: settings
      type(field_response), intent(in) :: response
      integer, intent(in) :: threads

      associate (domains => settings%torus%domains)
         call new_filter(filter, trim(settings%spectrum), response, domains, default_batch(response, domains, threads))
      end associate
   end subroutine choose_filter

   !> Collective. Call `free` even after an error.
   subroutine new_field_solver(self, settings, planes, world, threads, error)
      type(field_solver), intent(out) :: self
      type(pic_settings), intent(in) :: settings
      integer(i8), intent(in) :: planes
      type(rank_group), intent(in) :: world
      integer, intent(in) :: threads
      type(error_type), allocatable, intent(out) :: error
      type(field_response) :: response

      associate (domain => settings%torus%domain_of(world%rank), clone => settings%torus%ring_of(world%rank))
         call world%split(clone, domain, self%torus)
         call world%split(domain, clone, self%slice)
      end associate
      call allocate_arrays(self, settings%slab%grid(1), settings%slab%grid(2), planes, threads, error)
      call world%agree(error)
      if (.not. allocated(error)) call load_wisdom(settings%wisdom, world, error)
      if (allocated(error)) return

      call plan_radial_transforms(self, effort_flag(settings%fftw_effort))
      response = new_field_response(settings%slab)
      call response%tabulate(settings%slab)
      call choose_filter(self%filter, settings, response, threads)
      call connect_filter(self%filter, trim(settings%transpose), self%torus, effort_flag(settings%fftw_effort), error)
      call world%agree(error)
      call save_wisdom(settings%wisdom, world, error)
   end subroutine new_field_solver

   subroutine allocate_arrays(self, nx, ny, planes, threads, error)
      type(field_solver), intent(inout) :: self
      integer(i8), intent(in) :: nx, ny, planes
      integer, intent(in) :: threads
      type(error_type), allocatable, intent(out) :: error

      self%planes = planes
      self%plane_points = nx*ny
      call new_real_array(self%deposited, [nx, ny, (planes + 1)*threads], error)
      call new_real_array(self%solved, [nx, ny, planes + 1], error)
      call new_real_array(self%source, [ny, planes, nx], error)
      call new_real_array(self%filtered, [ny, planes, nx], error)
      self%total%values => self%source%values
      if (self%slice%size > 1) call new_real_array(self%total, [ny, planes, nx], error)
      if (allocated(error)) return
      self%charge(0:nx - 1, 0:ny - 1, 0:planes, 0:threads - 1) => self%deposited%flat
      self%potential(0:nx - 1, 0:ny - 1, 0:planes) => self%solved%flat
   end subroutine allocate_arrays

   subroutine plan_radial_transforms(self, effort)
      type(field_solver), intent(inout) :: self
      integer(c_int), intent(in) :: effort

      associate (nx => size(self%potential, 1), ny => size(self%potential, 2), flags => ior(effort, FFTW_UNALIGNED), &
                 from => self%deposited%flat, to => self%solved%flat)
         self%to_harmonics = fftw_plan_many_r2r(1, [nx], ny, from, [nx], 1, nx, to, [nx], 1, nx, [FFTW_R2HC], flags)
         self%from_harmonics = fftw_plan_many_r2r(1, [nx], ny, from, [nx], 1, nx, to, [nx], 1, nx, [FFTW_HC2R], flags)
      end associate
   end subroutine plan_radial_transforms

   subroutine free_solver(self)
      class(field_solver), intent(inout) :: self

      if (allocated(self%filter)) call self%filter%free()
      if (c_associated(self%to_harmonics)) call fftw_destroy_plan(self%to_harmonics)
      if (c_associated(self%from_harmonics)) call fftw_destroy_plan(self%from_harmonics)
      call self%deposited%memory%free()
      call self%solved%memory%free()
      call self%source%memory%free()
      call self%total%memory%free()
      call self%filtered%memory%free()
      call self%torus%free()
      call self%slice%free()
   end subroutine free_solver
end module gb_pic_field
