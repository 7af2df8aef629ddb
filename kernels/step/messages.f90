!> The messages of a timetable, bound to their buffers once, at set-up.
module gb_step_messages
   use gb_array, only: borrowed, distributed_array, new_array
   use gb_blocks, only: grid_rank
   use gb_copy, only: plain_copy
   use gb_errors, only: error_type
   use gb_exchange, only: array_kind, exchange_type
   use gb_exchange_facts, only: exchange_facts
   use gb_exchanges_factory, only: exchange_named, free_exchange, new_exchange
   use gb_group, only: rank_group
   use gb_halo, only: halo_type
   use gb_halos_sendrecv, only: sendrecv_halo
   use gb_halos_simultaneous, only: simultaneous_halo
   use gb_kinds, only: dp, i8
   use gb_layouts_messages, only: message_layout
   use gb_progress, only: progress_engine
   use gb_reduction, only: sum_request
   use gb_request, only: request_handle
   use gb_step_domain, only: slab_range
   use gb_step_jobs, only: job_set
   use gb_step_problem, only: axis_mu, axis_s, axis_v, axis_xy, axis_z, problem_type
   use gb_step_timetable, only: return_bracket, send_f, send_fields, send_mu, send_zv, sum_moments, timetable_entry
   use gb_step_transposes, only: buffer_ring, layout_of_f, layout_of_fields, parts_of_f, parts_of_fields
   use gb_step_variants, only: step_style
   implicit none (type, external)
   private
   public :: message_set, new_message_set

   !> One request of an entry. Those of a transpose take turns on a few exchanges, so they bring their own buffers.
   type :: call_type
      type(request_handle) :: request
      integer :: exchange = 0
      complex(dp), pointer, contiguous :: input(:) => null(), output(:) => null()
   end type call_type

   type :: message
      type(call_type), allocatable :: calls(:)
   end type message

   type :: exchange_slot
      class(exchange_type), allocatable :: it
      !> The job, the slabs of a piece, and the lane that it serves.
      integer :: key(3) = 0
      !> Only for an exchange that needs shared windows: the messages are copied through these.
      type(distributed_array) :: input, output
   end type exchange_slot

   type :: message_set
      private
      !> By entry of the timetable.
      type(message), allocatable :: entries(:)
      type(exchange_slot), pointer :: exchanges(:) => null()
      integer :: slots_used = 0
      !> `velocity` spans v, mu and species.
      type(rank_group) :: xy, velocity
   contains
      procedure :: run, start, wait
      procedure :: free => free_messages
   end type message_set

contains

   !> Collective. Call `free` even after an error.
   subroutine new_message_set(self, table, jobs, problem, style, world, error)
      type(message_set), intent(out) :: self
      type(timetable_entry), intent(in) :: table(:)
      type(job_set), intent(in) :: jobs
      type(problem_type), intent(in) :: problem
      type(step_style), intent(in) :: style
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      type(slab_range) :: range
      type(message_layout) :: f
      integer :: tag, i

      tag = world%take_tags(8)
      if (problem%transposes()) call split_along([axis_xy], self%xy)
      if (product(problem%procs(axis_v:)) > 1) call split_along([axis_v, axis_mu, axis_s], self%velocity)
      ! Pieces have at most two lengths.
      allocate (self%entries(size(table)), &
                self%exchanges(2*style%lanes(parts_of_fields(problem)) + 4*style%lanes(parts_of_f(problem))))
      do i = 1, size(table)
         range = jobs%slabs_of(table(i)%piece)
         associate (state => jobs%state, spectral => jobs%spectral)
            f = layout_of_f(problem, state%domain, range%count)
            select case (table(i)%job)
            case (send_fields)
               call bind_transposes(layout_of_fields(problem, state%domain, range%count), parts_of_fields(problem), &
                                    spectral%fields_out, spectral%fields_in, state%psi%slabs(range))
            case (send_f)
               call bind_transposes(f, parts_of_f(problem), spectral%f_out, spectral%f_in, state%h%slabs(range))
            case (return_bracket)
               call bind_transposes(f%reversed(), 1, spectral%f_in, spectral%returned, &
                                    spectral%f_in%from(table(i)%piece, 1))
            case (send_mu, send_zv)
               call bind_halo()
            case (sum_moments)
               call bind_sums()
            case default
               continue
            end select
         end associate
      end do
      call world%agree(error)

   contains

      !> The ranks that differ from this one only along these axes.
      subroutine split_along(axes, group)
         integer, intent(in) :: axes(:)
         type(rank_group), intent(out) :: group
         integer :: corner(5)

         corner = jobs%state%domain%place
         corner(axes) = 0
         call world%split(grid_rank(problem%procs, corner), world%rank, group)
      end subroutine split_along

      !> The compact scheme sends `unpacked` as it lies.
      subroutine bind_transposes(layout, parts, outgoing, incoming, unpacked)
         type(message_layout), intent(in) :: layout
         integer, intent(in) :: parts
         type(buffer_ring), intent(in) :: outgoing, incoming
         complex(dp), pointer, contiguous, intent(in) :: unpacked(:)
         integer :: key(3), part, known

         allocate (self%entries(i)%calls(parts))
         do part = 1, merge(0, parts, allocated(error))
            key = [table(i)%job, range%count, mod(table(i)%piece*parts + part, style%lanes(parts))]
            associate (it => self%entries(i)%calls(part), piece => table(i)%piece)
               do known = 1, self%slots_used
                  if (all(self%exchanges(known)%key == key)) exit
               end do
               it%exchange = known
               if (known > self%slots_used) then
                  self%slots_used = known
                  call fill_slot(self%exchanges(known), style%exchange(problem), layout, self%xy, error)
                  self%exchanges(known)%key = key
               end if
               if (allocated(error)) return
               it%request%it => self%exchanges(known)%it
               it%input => unpacked
               if (problem%scheme == "paper") it%input => outgoing%from(piece, part)
               it%output => incoming%from(piece, part)
            end associate
         end do
      end subroutine bind_transposes

      subroutine bind_halo()
         class(halo_type), pointer :: halo

         if (style%halos_at_once) allocate (simultaneous_halo :: halo)
         if (.not. style%halos_at_once) allocate (sendrecv_halo :: halo)
         if (table(i)%job == send_mu) then
            call jobs%state%h%add_to_halo(halo, world, axis_mu, range, tag)
         else
            call jobs%state%h%add_to_halo(halo, world, axis_z, range, tag + 2)
            call jobs%state%h%add_to_halo(halo, world, axis_v, range, tag + 4)
            call jobs%state%psi%add_to_halo(halo, world, axis_z, range, tag + 6)
         end if
         allocate (self%entries(i)%calls(1))
         self%entries(i)%calls(1)%request%it => halo
      end subroutine bind_halo

      subroutine bind_sums()
         complex(dp), pointer, contiguous :: terms(:, :), sums(:, :)
         type(sum_request), pointer :: made
         integer :: field

         allocate (self%entries(i)%calls(problem%fields))
         do field = 1, problem%fields
            terms => jobs%state%own_moments(:, :, field)
            sums => jobs%state%moments(:, :, field)
            allocate (made)
            made%group = self%velocity
            made%blocking = style%sum_blocks()
            made%terms(1:size(terms, kind=i8)) => terms
            made%sums(1:size(sums, kind=i8)) => sums
            self%entries(i)%calls(field)%request%it => made
         end do
      end subroutine bind_sums
   end subroutine new_message_set

   subroutine fill_slot(self, name, layout, group, error)
      type(exchange_slot), intent(inout) :: self
      character(*), intent(in) :: name
      type(message_layout), intent(in) :: layout
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      type(exchange_facts) :: kind

      kind = exchange_named(name)
      call new_exchange(self%it, name, layout, group, error, arrays=array_kind(own=.not. kind%shares_output()))
      if (allocated(error) .or. .not. kind%shares_output()) return
      call new_array(self%input, layout%input_size(group%rank), group, .true., error)
      if (.not. allocated(error)) call new_array(self%output, layout%output_size(group%rank), group, .true., error)
   end subroutine fill_slot

   !> By MPI's blocking calls, where there is a choice.
   subroutine run(self, entry)
      class(message_set), intent(inout) :: self
      integer, intent(in) :: entry
      type(call_type) :: it ! A copy, since `associate` hides from gfortran 16 that the buffers are contiguous.
      integer :: i

      do i = 1, size(self%entries(entry)%calls)
         it = self%entries(entry)%calls(i)
         if (it%exchange == 0) then
            call it%request%it%run()
            cycle
         end if
         associate (exchange => self%exchanges(it%exchange))
            if (associated(exchange%input%values)) then
               call plain_copy(it%input, exchange%input%values, size(exchange%input%bytes, kind=i8))
               call exchange%it%execute(exchange%input, exchange%output)
               call plain_copy(exchange%output%values, it%output, size(exchange%output%bytes, kind=i8))
            else
               call exchange%it%execute(borrowed(it%input), borrowed(it%output))
            end if
         end associate
      end do
   end subroutine run

   subroutine start(self, entry, engine)
      class(message_set), intent(inout) :: self
      integer, intent(in) :: entry
      type(progress_engine), intent(inout) :: engine
      type(call_type) :: it
      integer :: i

      do i = 1, size(self%entries(entry)%calls)
         it = self%entries(entry)%calls(i)
         if (it%exchange > 0) call self%exchanges(it%exchange)%it%attach(borrowed(it%input), borrowed(it%output))
         call engine%start(it%request)
      end do
   end subroutine start

   subroutine wait(self, entry, engine)
      class(message_set), intent(inout) :: self
      integer, intent(in) :: entry
      type(progress_engine), intent(inout) :: engine
      integer :: i

      do i = 1, size(self%entries(entry)%calls)
         call engine%wait(self%entries(entry)%calls(i)%request)
      end do
   end subroutine wait

   !> Collective.
   subroutine free_messages(self)
      class(message_set), intent(inout) :: self
      integer :: entry, i

      if (.not. allocated(self%entries)) return
      do entry = 1, size(self%entries)
         if (.not. allocated(self%entries(entry)%calls)) cycle
         do i = 1, size(self%entries(entry)%calls)
            associate (it => self%entries(entry)%calls(i))
               if (it%exchange == 0 .and. associated(it%request%it)) deallocate (it%request%it)
            end associate
         end do
      end do
      do i = 1, self%slots_used
         call free_exchange(self%exchanges(i)%it)
         call self%exchanges(i)%input%free()
         call self%exchanges(i)%output%free()
      end do
      deallocate (self%entries, self%exchanges)
      call self%xy%free()
      call self%velocity%free()
   end subroutine free_messages
end module gb_step_messages
