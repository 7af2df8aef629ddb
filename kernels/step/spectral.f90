!> The tasks of the nonlinear term. They write straight into the transposes' buffers and read straight from them.
!> With Nxy = 1 there are no such buffers: `take_gradient` and `take_bracket` work on the state itself.
!> A task is one plane of a piece, counted from 0 with v, or the field, fastest.
module gb_step_spectral
   use gb_blocks, only: block_owner, block_size, block_start, ceiling_ratio
   use gb_kinds, only: dp, i8
   use gb_layouts_messages, only: message_layout
   use gb_poison, only: poison_array
   use gb_pool, only: buffer_pool
   use gb_step_domain, only: domain_type, piece_of, slab_range
   use gb_step_kernels, only: kernel_set
   use gb_step_plane_fft, only: new_plane_fft, plane_fft, strip
   use gb_step_problem, only: axis_xy, problem_type
   use gb_step_state, only: state_type
   use gb_step_transposes, only: buffer_ring, layout_of_f, layout_of_fields, new_buffer_ring, parts_of_f, &
                                 parts_of_fields
   use gb_step_variants, only: step_style
   implicit none (type, external)
   private
   public :: spectral_part, new_spectral_part

   type :: spectral_part
      type(buffer_ring) :: fields_out, fields_in, f_out, f_in, returned
      !> (x or y, field, local species, thread): the largest derivatives of psi that were met.
      real(dp), allocatable :: steepest(:, :, :, :)
      !> The fields' gradients in real space, for each line of a piece.
      type(buffer_ring), private :: slopes
      type(plane_fft), allocatable, private :: fft(:)
      type(domain_type), private :: domain
      !> Whether there are transposes, and whether they cut planes along x.
      logical, private :: transposes = .false., cuts_x = .false.
      integer, private :: pieces = 1, fields = 1, width = 0, strips = 0
      !> For each ky: the first ky of its owner, and how many that has. For each xy rank, and one more: its first x.
      integer(i8), allocatable, private :: owner_first(:), owner_count(:), first_x(:)
   contains
      procedure :: own_lines, derive_field, take_gradient, derive_f, take_bracket, collect, poison_buffers
      procedure :: free => free_plans
   end type spectral_part

contains

   !> With `threads` = 0, only the buffers that messages touch are made.
   subroutine new_spectral_part(self, problem, domain, style, threads, pool)
      type(spectral_part), intent(out) :: self
      type(problem_type), intent(in) :: problem
      type(domain_type), intent(in) :: domain
      type(step_style), intent(in) :: style
      integer, intent(in) :: threads
      type(buffer_pool), intent(inout) :: pool
      type(slab_range) :: longest
      type(message_layout) :: f, fields
      integer :: owners(problem%modes(2)), i, pieces, two, returning

      allocate (self%steepest(2, problem%fields, domain%ns, max(1, threads)), source=0.0_dp)
      if (.not. problem%nonlinear) return
      self%domain = domain
      pieces = style%pieces(problem, domain)
      self%pieces = pieces
      self%fields = problem%fields
      self%transposes = problem%transposes()
      self%cuts_x = self%transposes .and. problem%scheme == "paper"
      two = min(2, pieces)
      returning = merge(2, 1, style%allows_for_network)
      associate (ranks => domain%procs(axis_xy), rank => domain%place(axis_xy), nky => problem%modes(2))
         owners = block_owner(nky, ranks, [(int(i, i8), i=0, int(nky) - 1)])
         self%owner_first = block_start(nky, ranks, owners)
         self%owner_count = block_size(nky, ranks, owners)
         self%first_x = block_start(problem%grid(1), ranks, [(i, i=0, ranks)])
         self%width = int(merge(block_size(problem%grid(1), ranks, rank), problem%grid(1), self%cuts_x))
         self%strips = int(ceiling_ratio(int(self%width, i8), int(strip, i8)))

         longest = piece_of(domain, pieces, 0)
         f = layout_of_f(problem, domain, longest%count)
         fields = layout_of_fields(problem, domain, longest%count)
         if (self%cuts_x) then
            call new_buffer_ring(self%fields_out, fields%input_size(rank), parts_of_fields(problem), two, pool)
            call new_buffer_ring(self%f_out, f%input_size(rank), parts_of_f(problem), two, pool)
         end if
         if (self%transposes) then
            call new_buffer_ring(self%fields_in, fields%output_size(rank), parts_of_fields(problem), two, pool)
            ! One piece arrives while the one before becomes its bracket in place, and earlier ones return.
            call new_buffer_ring(self%f_in, f%output_size(rank), parts_of_f(problem), min(2 + returning, pieces), pool)
            call new_buffer_ring(self%returned, f%input_size(rank), 1, min(1 + returning, pieces), pool)
         end if
      end associate
      if (threads == 0) return
      call new_buffer_ring(self%slopes, strip*problem%grid(2)*self%strips*self%fields, self%own_lines(0), two, pool)
      allocate (self%fft(threads))
      call new_plane_fft(self%fft, problem, merge(domain%nky, int(problem%modes(2)), self%cuts_x), pool)
   end subroutine new_spectral_part

   !> How many lines of a piece this rank takes to real space.
   pure integer function own_lines(self, piece)
      class(spectral_part), intent(in) :: self
      integer, intent(in) :: piece

      own_lines = all_lines(self, piece)
      if (self%cuts_x) return
      own_lines = int(block_size(int(own_lines, i8), self%domain%procs(axis_xy), self%domain%place(axis_xy)))
   end function own_lines

   pure integer function all_lines(self, piece)
      type(spectral_part), intent(in) :: self
      integer, intent(in) :: piece
      type(slab_range) :: range

      range = piece_of(self%domain, self%pieces, piece)
      all_lines = range%count*self%domain%nz
   end function all_lines

   pure integer function species_of(self, piece, own_line)
      type(spectral_part), intent(in) :: self
      integer, intent(in) :: piece, own_line
      type(slab_range) :: range
      integer :: line

      range = piece_of(self%domain, self%pieces, piece)
      line = own_line
      if (.not. self%cuts_x) then
         line = line + int(block_start(int(all_lines(self, piece), i8), self%domain%procs(axis_xy), &
                                       self%domain%place(axis_xy)))
      end if
      species_of = (range%first + line/self%domain%nz)/self%domain%nmu + 1
   end function species_of

   !> Where each ky's row of one plane begins, in a buffer that came from all xy ranks.
   pure function arrived_rows(self, width, planes, plane) result(at)
      type(spectral_part), intent(in) :: self
      integer, intent(in) :: width, planes, plane
      integer(i8) :: at(size(self%owner_first))
      integer :: j

      do j = 1, size(at)
         at(j) = width*(self%owner_first(j)*(planes - 1) + self%owner_count(j)*plane + j - 1)
      end do
   end function arrived_rows

   pure function evenly(rows, pitch) result(at)
      integer, intent(in) :: rows, pitch
      integer(i8) :: at(rows)
      integer :: j

      do j = 1, rows
         at(j) = (j - 1_i8)*pitch
      end do
   end function evenly

   function slopes_of(self, piece, line) result(slopes)
      type(spectral_part), intent(in) :: self
      integer, intent(in) :: piece, line
      complex(dp), pointer, contiguous :: slopes(:, :, :)
      complex(dp), pointer, contiguous :: flat(:)

      flat => self%slopes%from(piece, line + 1)
      slopes(1:strip*self%fft(1)%ny, 1:self%strips, 1:self%fields) => flat
   end function slopes_of

   !> The plane of the rate that goes with a task.
   function rate_of(self, state, piece, task) result(plane)
      type(spectral_part), intent(in) :: self
      type(state_type), intent(in) :: state
      integer, intent(in) :: piece, task
      complex(dp), pointer, contiguous :: plane(:)
      type(slab_range) :: range
      integer :: slab

      range = piece_of(self%domain, self%pieces, piece)
      associate (nv => self%domain%nv, nz => self%domain%nz, nmu => self%domain%nmu)
         slab = range%first + task/nv/nz
         plane => state%rate(:, mod(task, nv) + 1, mod(task/nv, nz) + 1, mod(slab, nmu) + 1, slab/nmu + 1)
      end associate
   end function rate_of

   !> Paper scheme: a field's FFTs in x.
   subroutine derive_field(self, state, kernels, piece, task, thread)
      class(spectral_part), intent(in) :: self
      type(state_type), intent(in) :: state
      class(kernel_set), intent(in) :: kernels
      integer, intent(in) :: piece, task, thread

      call derive_and_deal(self, self%fft(thread), kernels, &
                           state%psi%slabs(piece_of(self%domain, self%pieces, piece)), task, self%fields_out, piece, &
                           2*mod(task, self%fields) + 1, all_lines(self, piece), task/self%fields)
   end subroutine derive_field

   !> Paper scheme: the distribution's FFTs in x.
   subroutine derive_f(self, state, kernels, piece, task, thread)
      class(spectral_part), intent(in) :: self
      type(state_type), intent(in) :: state
      class(kernel_set), intent(in) :: kernels
      integer, intent(in) :: piece, task, thread

      call derive_and_deal(self, self%fft(thread), kernels, state%h%slabs(piece_of(self%domain, self%pieces, piece)), &
                           task, self%f_out, piece, 1, all_lines(self, piece)*self%domain%nv, task)
   end subroutine derive_f

   !> The source's plane `task` becomes number `plane` of `planes`, in two parts of the ring.
   subroutine derive_and_deal(self, fft, kernels, source, task, ring, piece, first_part, planes, plane)
      type(spectral_part), intent(in) :: self
      type(plane_fft), intent(in) :: fft
      class(kernel_set), intent(in) :: kernels
      complex(dp), intent(in), contiguous :: source(:)
      integer, intent(in) :: task, piece, first_part, planes, plane
      type(buffer_ring), intent(in) :: ring
      complex(dp), pointer, contiguous :: buffer(:)
      integer :: row

      call fft%derive(source(int(task, i8)*self%domain%nk + 1:), evenly(self%domain%nky, self%domain%nkx), &
                      self%domain%first_ky, kernels%kx_step, kernels%ky_step)
      do row = 0, 1
         buffer => ring%from(piece, first_part + row)
         call move_rows(self, fft%rows(row*fft%pitch + 1:), 2*fft%pitch, buffer, planes, plane, outward=.true.)
      end do
   end subroutine derive_and_deal

   !> Between whole rows of one plane and a buffer that is ordered by xy rank.
   subroutine move_rows(self, rows, pitch, buffer, planes, plane, outward)
      type(spectral_part), intent(in) :: self
      complex(dp), intent(inout), contiguous :: rows(:), buffer(:)
      integer, intent(in) :: pitch, planes, plane
      logical, intent(in) :: outward
      integer(i8) :: width, in_rows, in_buffer
      integer :: peer, j

      do peer = 1, size(self%first_x) - 1
         width = self%first_x(peer + 1) - self%first_x(peer)
         in_rows = self%first_x(peer)
         in_buffer = self%domain%nky*(self%first_x(peer)*planes + width*plane)
         do j = 1, self%domain%nky
            if (outward) then
               buffer(in_buffer + 1:in_buffer + width) = rows(in_rows + 1:in_rows + width)
            else
               rows(in_rows + 1:in_rows + width) = buffer(in_buffer + 1:in_buffer + width)
            end if
            in_rows = in_rows + pitch
            in_buffer = in_buffer + width
         end do
      end do
   end subroutine move_rows

   !> A field's derivatives in real space, which serve every v of its line.
   subroutine take_gradient(self, state, kernels, piece, task, thread)
      class(spectral_part), intent(inout) :: self
      type(state_type), intent(in) :: state
      class(kernel_set), intent(in) :: kernels
      integer, intent(in) :: piece, task, thread
      complex(dp), pointer, contiguous :: slopes(:, :, :), source(:)
      integer :: line, field, lines

      line = task/self%fields
      field = mod(task, self%fields) + 1
      lines = self%own_lines(piece)
      slopes => slopes_of(self, piece, line)
      associate (fft => self%fft(thread), steepest => self%steepest(:, field, species_of(self, piece, line), thread))
         if (self%cuts_x) then
            source => self%fields_in%from(piece, 2*field - 1)
            call fft%gradient(source, arrived_rows(self, self%width, lines, line), self%fields_in%part_length, &
                              self%width, slopes(:, :, field), steepest)
         else
            source => state%psi%slabs(piece_of(self%domain, self%pieces, piece))
            if (self%transposes) source => self%fields_in%from(piece, 1)
            call fft%derive(source, arrived_rows(self, fft%nkx, lines*self%fields, task), 0, kernels%kx_step, &
                            kernels%ky_step)
            call fft%gradient(fft%rows, evenly(fft%nky, 2*fft%pitch), int(fft%pitch, i8), self%width, &
                              slopes(:, :, field), steepest)
         end if
      end associate
   end subroutine take_gradient

   !> Without transposes the result goes to the rate, where `adds` applies. With them it replaces what arrived.
   subroutine take_bracket(self, state, kernels, piece, task, thread, adds)
      class(spectral_part), intent(inout) :: self
      type(state_type), intent(in) :: state
      class(kernel_set), intent(in) :: kernels
      integer, intent(in) :: piece, task, thread
      logical, intent(in) :: adds
      complex(dp), pointer, contiguous :: slopes(:, :, :), source(:), rate(:), next(:)
      integer(i8) :: at(size(self%owner_first))
      real(dp) :: coupling
      integer :: line

      line = task/self%domain%nv
      slopes => slopes_of(self, piece, line)
      coupling = 0
      if (self%fields > 1) coupling = kernels%coupling(mod(task, self%domain%nv) + 1, species_of(self, piece, line))
      source => state%h%slabs(piece_of(self%domain, self%pieces, piece))
      if (self%transposes) source => self%f_in%from(piece, 1)
      associate (fft => self%fft(thread))
         at = arrived_rows(self, merge(self%width, fft%nkx, self%cuts_x), self%own_lines(piece)*self%domain%nv, task)
         if (self%cuts_x) then
            call fft%bracket(source, at, self%f_in%part_length, self%width, slopes, coupling)
            return
         end if
         call fft%derive(source, at, 0, kernels%kx_step, kernels%ky_step)
         if (self%transposes) then
            call fft%bracket(fft%rows, evenly(fft%nky, 2*fft%pitch), int(fft%pitch, i8), self%width, slopes, coupling)
            call fft%truncate(source, at, adds=.false.)
         else
            rate => rate_of(self, state, piece, task)
            next => source((task + 1_i8)*size(rate) + 1:min(size(source, kind=i8), (task + 2_i8)*size(rate)))
            call fft%bracket(fft%rows, evenly(fft%nky, 2*fft%pitch), int(fft%pitch, i8), self%width, slopes, coupling, &
                             next, rate)
            call fft%truncate(rate, evenly(fft%nky, fft%nkx), adds)
         end if
      end associate
   end subroutine take_bracket

   !> Takes the bracket that came back into the rate.
   subroutine collect(self, state, piece, task, thread, adds)
      class(spectral_part), intent(inout) :: self
      type(state_type), intent(in) :: state
      integer, intent(in) :: piece, task, thread
      logical, intent(in) :: adds
      complex(dp), pointer, contiguous :: returned(:), rate(:)

      returned => self%returned%from(piece, 1)
      rate => rate_of(self, state, piece, task)
      associate (fft => self%fft(thread), domain => self%domain)
         if (self%cuts_x) then
            call move_rows(self, fft%rows, 2*fft%pitch, returned, all_lines(self, piece)*domain%nv, task, &
                           outward=.false.)
            call fft%truncate(rate, evenly(domain%nky, domain%nkx), adds)
         else
            call put(domain%nk, returned(int(task, i8)*domain%nk + 1:), adds, rate)
         end if
      end associate
   end subroutine collect

   pure subroutine put(n, from, adds, to)
      integer, intent(in) :: n
      complex(dp), intent(in) :: from(n)
      logical, intent(in) :: adds
      complex(dp), intent(inout) :: to(n)

      if (adds) to = to + from
      if (.not. adds) to = from
   end subroutine put

   subroutine poison_buffers(self)
      class(spectral_part), intent(in) :: self

      if (.not. self%transposes) return
      call poison_array(self%fields_in%values)
      call poison_array(self%f_in%values)
      call poison_array(self%returned%values)
   end subroutine poison_buffers

   subroutine free_plans(self)
      class(spectral_part), intent(inout) :: self

      if (allocated(self%fft)) call self%fft(1)%destroy_plans()
   end subroutine free_plans
end module gb_step_spectral
