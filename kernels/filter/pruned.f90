!> Our filter. Only the poloidal modes that a surface retains are sent, and they are spread evenly over the ranks.
!> Surfaces go in batches that stay in cache, and each batch travels behind the FFTs of its neighbours.
module gb_filter_pruned
   use gb_array, only: distributed_array, new_array
   use gb_blocks, only: ceiling_ratio
   use gb_errors, only: error_type
   use gb_exchange, only: exchange_type
   use gb_exchange_facts, only: exchange_facts
   use gb_exchange_plan, only: largest_arrays, plan_exchange
   use gb_exchanges_factory, only: exchange_named, free_exchange, new_exchange
   use gb_filter, only: fourier_filter
   use gb_filter_response, only: mode_response
   use gb_kinds, only: complex_bytes, dp, i8, kib
   use gb_layout, only: new_reverse_layout, reverse_layout
   use gb_layouts_matrix, only: matrix_layout
   use gb_machine, only: free_threads
   use gb_phases, only: phase_timer
   use gb_plan, only: launch_shape, plan_type
   use gb_pool, only: buffer_pool
   use gb_progress, only: progress_engine
   use gb_request, only: request_handle
   use gb_transposer, only: pick_exchange
   implicit none (type, external)
   private
   public :: pruned_filter, default_batch, most_batches

   !> Each batch has its own exchanges, and some of those take a shared window, of which MPI has few.
   integer(i8), parameter :: most_batches = 128
   !> Points that a thread transforms between two polls of the exchange in flight.
   integer(i8), parameter :: points_between_polls = 32768

   !> A batch in arrays that have room for the largest one.
   type, extends(matrix_layout) :: batch_layout
      type(matrix_layout) :: largest
   contains
      procedure :: input_room, output_room
   end type batch_layout

   type :: batch_type
      integer(i8) :: first_surface = 0, surfaces = 0
      !> The retained modes of the surfaces, one after the other, are the rows of a matrix.
      type(batch_layout) :: layout
      !> By surface from 0, and one more: its first row.
      integer(i8), allocatable :: first_row(:)
      class(exchange_type), allocatable :: there, back
   end type batch_type

   type, extends(fourier_filter) :: pruned_filter
      integer(i8) :: batch_surfaces = 1
      type(batch_type), pointer :: batches(:) => null()
      !> For even and odd batches: (row, own phi) and (phi, own row).
      type(distributed_array) :: modes(0:1), rings(0:1)
      !> Only one exchange is ever in flight, so all share their buffers.
      type(buffer_pool) :: pool
      type(progress_engine) :: engine
   contains
      procedure :: describe, most_rows, set_up, apply
      procedure :: free => free_filter
      procedure, private :: list_batches, poloidal_fft, filter_rings
   end type pruned_filter

contains

   !> Enough surfaces to make messages worth sending, and few enough for the cache and for some overlap.
   pure integer(i8) function default_batch(response, ranks, threads) result(surfaces)
      class(mode_response), intent(in) :: response
      integer, intent(in) :: ranks, threads
      integer(i8) :: surface_bytes, batch_bytes

      surface_bytes = response%modes_kept(response%ns/2)*ceiling_ratio(response%nphi, int(ranks, i8))*complex_bytes
      batch_bytes = max(256*kib*threads, min(16*kib*ranks, response%ns*surface_bytes/4))
      surfaces = min(response%ns, max(batch_bytes/surface_bytes, ceiling_ratio(response%ns, most_batches)))
   end function default_batch

   subroutine apply(self, field, filtered, phases)
      class(pruned_filter), intent(inout), asynchronous :: self
      real(dp), intent(inout), contiguous :: field(:, :, 0:), filtered(:, :, 0:)
      type(phase_timer), intent(inout) :: phases
      type(request_handle) :: flying
      integer :: b, last

      last = size(self%batches)
      do b = 1, last + 1
         if (b <= last) call self%poloidal_fft(b, field, phases, forward=.true.)  ! Batch b - 1 is coming back.
         call phases%enter("transpose")
         if (self%communicates .and. b > 1) call self%engine%wait(flying)
         if (b <= last) call send(self%batches(b)%there, self%modes(mod(b, 2)), self%rings(mod(b, 2)))
         if (b > 1) call self%poloidal_fft(b - 1, filtered, phases, forward=.false.)  ! Batch b is going there.
         if (b > last) exit

         call phases%enter("transpose")
         if (self%communicates) call self%engine%wait(flying)
         call phases%enter("toroidal fft")
         if (self%computes) call self%filter_rings(b)
         call phases%enter("transpose")
         call send(self%batches(b)%back, self%rings(mod(b, 2)), self%modes(mod(b, 2)))
      end do
      call phases%leave()

   contains

      subroutine send(exchange, input, output)
         class(exchange_type), intent(inout), target :: exchange
         type(distributed_array), intent(in) :: input, output

         if (.not. self%communicates) return
         call exchange%attach(input, output)
         flying%it => exchange
         call self%engine%start(flying)
      end subroutine send
   end subroutine apply

   !> Between a batch's lines and its retained modes. MPI moves messages only when it is called, hence the polls.
   subroutine poloidal_fft(self, b, values, phases, forward)
      class(pruned_filter), intent(inout), asynchronous :: self
      integer, intent(in) :: b
      real(dp), intent(inout), contiguous :: values(:, :, 0:)
      type(phase_timer), intent(inout) :: phases
      logical, intent(in) :: forward
      complex(dp), pointer, contiguous :: modes(:, :)
      integer(i8) :: own_phi, lines, stretch, first, line, k, s

      if (.not. self%computes) return
      associate (batch => self%batches(b))
         own_phi = size(values, 2, i8)
         modes(0:batch%layout%rows - 1, 1:own_phi) => self%modes(mod(b, 2))%values
         lines = own_phi*batch%surfaces
         stretch = free_threads()*ceiling_ratio(points_between_polls, self%response%nchi)
         do first = 0, lines - 1, stretch
            call phases%enter("poloidal fft")
            !$omp parallel do private(k, s)
            do line = first, min(lines, first + stretch) - 1
               k = 1 + mod(line, own_phi)
               s = line/own_phi
               if (forward) then
                  call self%lines%to_modes(values(:, k, batch%first_surface + s), &
                                           modes(batch%first_row(s):batch%first_row(s + 1) - 1, k), nyquist=.false.)
               else
                  call self%lines%from_modes(modes(batch%first_row(s):batch%first_row(s + 1) - 1, k), &
                                             values(:, k, batch%first_surface + s), nyquist=.false.)
               end if
            end do
            call phases%enter("transpose")
            call self%engine%poll()
         end do
      end associate
   end subroutine poloidal_fft

   subroutine filter_rings(self, b)
      class(pruned_filter), intent(inout) :: self
      integer, intent(in) :: b
      complex(dp), pointer, contiguous :: rings(:, :)
      integer(i8) :: first, last, row, s

      associate (batch => self%batches(b))
         first = batch%layout%first_row(self%group%rank)
         last = batch%layout%first_row(self%group%rank + 1) - 1
         rings(1:self%response%nphi, first:last) => self%rings(mod(b, 2))%values
         s = 0
         !$omp parallel do firstprivate(s) schedule(static)
         do row = first, last
            do while (row >= batch%first_row(s + 1))
               s = s + 1
            end do
            call self%lines%filter_toroidal(rings(:, row), self%response, batch%first_surface + s, &
                                            row - batch%first_row(s))
         end do
      end associate
   end subroutine filter_rings

   subroutine list_batches(self, batches)
      class(pruned_filter), intent(in) :: self
      type(batch_type), allocatable, intent(out) :: batches(:)
      integer(i8) :: s
      integer :: b

      allocate (batches(ceiling_ratio(self%response%ns, self%batch_surfaces)))
      do b = 1, size(batches)
         associate (batch => batches(b))
            batch%first_surface = (b - 1)*self%batch_surfaces
            batch%surfaces = min(self%batch_surfaces, self%response%ns - batch%first_surface)
            allocate (batch%first_row(0:batch%surfaces), source=0_i8)
            do s = 1, batch%surfaces
               batch%first_row(s) = batch%first_row(s - 1) + self%response%modes_kept(batch%first_surface + s - 1)
            end do
            batch%layout%matrix_layout = matrix_layout(self%ranks, batch%first_row(batch%surfaces), self%response%nphi)
         end associate
      end do
      batches%layout%largest = matrix_layout(self%ranks, maxval(batches%layout%rows), self%response%nphi)
   end subroutine list_batches

   pure integer(i8) function input_room(self, rank)
      class(batch_layout), intent(in) :: self
      integer, intent(in) :: rank

      input_room = self%largest%input_size(rank)
   end function input_room

   pure integer(i8) function output_room(self, rank)
      class(batch_layout), intent(in) :: self
      integer, intent(in) :: rank

      output_room = self%largest%output_size(rank)
   end function output_room

   subroutine describe(self, plan, exchange, launch, axis)
      class(pruned_filter), intent(in) :: self
      type(plan_type), intent(inout) :: plan
      character(*), intent(in) :: exchange
      type(launch_shape), intent(in) :: launch
      integer, intent(in) :: axis
      type(batch_type), allocatable :: batches(:)
      type(reverse_layout) :: reverse
      integer :: b

      call self%list_batches(batches)
      plan%memory_bytes = plan%memory_bytes + min(2, size(batches))*largest_arrays(batches(1)%layout%largest)
      do b = 1, size(batches)
         call new_reverse_layout(reverse, batches(b)%layout)
         ! The others borrow the largest batch's buffers.
         associate (pooled => b /= maxloc(batches%layout%rows, dim=1))
            call plan_exchange(plan, "transpose", exchange, batches(b)%layout, launch, axis, calls=1, pooled=pooled)
            call plan_exchange(plan, "transpose", exchange, reverse, launch, axis, calls=1, pooled=pooled)
         end associate
      end do
   end subroutine describe

   integer(i8) function most_rows(self)
      class(pruned_filter), intent(in) :: self
      type(batch_type), allocatable :: batches(:)

      call self%list_batches(batches)
      most_rows = maxval(batches%layout%rows)
   end function most_rows

   subroutine set_up(self, exchange, error)
      class(pruned_filter), intent(inout) :: self
      character(*), intent(in) :: exchange
      type(error_type), allocatable, intent(out) :: error
      type(batch_type), allocatable :: batches(:)
      character(:), allocatable :: name
      type(exchange_facts) :: kind
      type(matrix_layout) :: largest
      type(reverse_layout) :: reverse
      integer :: i, b, slot

      call self%list_batches(batches)
      allocate (self%batches, source=batches)
      call self%engine%use_polling(1, error)
      largest = self%batches(1)%layout%largest
      name = exchange
      if (name == "auto") call pick_exchange(largest, self%group, .true., name, error)
      if (allocated(error)) return
      kind = exchange_named(name)

      do b = 1, min(2, size(self%batches))
         slot = mod(b, 2)
         call new_array(self%modes(slot), largest%input_size(self%group%rank), self%group, kind%shares_input(), error)
         if (allocated(error)) return
         call new_array(self%rings(slot), largest%output_size(self%group%rank), self%group, kind%shares_input(), error)
         if (allocated(error)) return
      end do
      do i = 0, size(self%batches) - 1
         b = 1 + modulo(maxloc(self%batches%layout%rows, dim=1) - 1 - i, size(self%batches))
         call new_exchange(self%batches(b)%there, name, self%batches(b)%layout, self%group, error, self%pool)
         if (allocated(error)) return
         call new_reverse_layout(reverse, self%batches(b)%layout)
         call new_exchange(self%batches(b)%back, name, reverse, self%group, error, self%pool)
         if (allocated(error)) return
      end do
   end subroutine set_up

   subroutine free_filter(self)
      class(pruned_filter), intent(inout) :: self
      integer :: i

      if (associated(self%batches)) then
         do i = 1, size(self%batches)
            call free_exchange(self%batches(i)%there)
            call free_exchange(self%batches(i)%back)
         end do
         deallocate (self%batches)
      end if
      do i = 0, 1
         call self%modes(i)%free()
         call self%rings(i)%free()
      end do
      call self%pool%free()
      call self%lines%free()
   end subroutine free_filter
end module gb_filter_pruned
