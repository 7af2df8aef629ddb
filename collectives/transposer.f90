!> A transpose, planned once: a layout, the exchanges that carry it out and undo it, and the arrays that they need.
module gb_transposer
   use gb_array, only: distributed_array, new_array
   use gb_errors, only: error_type, fail
   use gb_exchange, only: exchange_type
   use gb_exchange_facts, only: exchange_facts, in_chunks
   use gb_exchanges_factory, only: exchange_named, free_exchange, list_exchanges, new_exchange
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_layout, only: layout_type, new_reverse_layout, reverse_layout
   use gb_machine, only: available_memory
   use gb_text, only: append, string
   use gb_tuner, only: pick_fastest
   use gb_workload, only: workload
   implicit none (type, external)
   private
   public :: transposer, new_transposer, pick_exchange

   type :: transposer
      !> The exchange in use: under "auto", the one that was picked.
      character(:), allocatable :: name
      type(distributed_array) :: input, output
      !> `back` is there only if it was asked for.
      class(exchange_type), allocatable :: there, back
   contains
      procedure :: forward, backward
      procedure :: free => free_transposer
   end type transposer

   type, extends(workload) :: transpose_trial
      class(layout_type), allocatable :: layout
      type(rank_group) :: group
      logical :: both_ways = .false.
      type(transposer) :: transpose
   contains
      procedure :: set_up, prepare, step, tear_down
   end type transpose_trial

contains

   !> Collective. `name` is an exchange's, or "auto". Call `free` even after an error.
   !> With `no_arrays`, the caller will bring private arrays to `there` and `back`.
   recursive subroutine new_transposer(self, name, layout, group, both_ways, error, no_arrays)
      type(transposer), intent(out) :: self
      character(*), intent(in) :: name
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      logical, intent(in) :: both_ways
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: no_arrays
      type(exchange_facts) :: kind
      type(reverse_layout) :: reverse
      logical :: lends

      lends = .true.
      if (present(no_arrays)) lends = .not. no_arrays
      self%name = name
      if (name == "auto") call pick_exchange(layout, group, both_ways, self%name, error, messages_only=.not. lends)
      if (allocated(error)) return
      kind = exchange_named(self%name)

      if (lends) then
         call new_array(self%input, layout%input_size(group%rank), group, kind%shares_input(), error)
         if (allocated(error)) return
         call new_array(self%output, layout%output_size(group%rank), group, &
                        kind%shares_output() .or. (both_ways .and. kind%shares_input()), error)
      else if (kind%shares_input()) then
         call fail(error, "exchange '"//name//"' works only on the arrays that it lends; try pipelined")
      end if
      if (allocated(error)) return
      call new_exchange(self%there, self%name, layout, group, error)
      if (allocated(error) .or. .not. both_ways) return
      call new_reverse_layout(reverse, layout)
      call new_exchange(self%back, self%name, reverse, group, error)
   end subroutine new_transposer

   !> From `input` to `output`. The input is kept.
   subroutine forward(self)
      class(transposer), intent(inout) :: self

      call self%there%execute(self%input, self%output)
   end subroutine forward

   !> From `output` to `input`.
   subroutine backward(self)
      class(transposer), intent(inout) :: self

      call self%back%execute(self%output, self%input)
   end subroutine backward

   subroutine free_transposer(self)
      class(transposer), intent(inout) :: self

      call free_exchange(self%there)
      call free_exchange(self%back)
      call self%input%free()
      call self%output%free()
   end subroutine free_transposer

   !> Collective. Times, on scratch arrays, every exchange for which there is memory.
   recursive subroutine pick_exchange(layout, group, both_ways, winner, error, messages_only)
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      logical, intent(in) :: both_ways
      character(:), allocatable, intent(out) :: winner
      type(error_type), allocatable, intent(out) :: error
      logical, intent(in), optional :: messages_only
      type(transpose_trial) :: trial
      type(exchange_facts), allocatable :: exchanges(:)
      type(exchange_facts) :: kind
      type(string), allocatable :: candidates(:)
      real(dp) :: room
      integer :: i

      ! As a multiple of the two arrays.
      room = group%smallest(real(available_memory(""), dp)/group%memory_sharers) &
             /real(complex_bytes*max(1_i8, group%largest(layout%input_size(group%rank) &
                                                         + layout%output_size(group%rank))), dp)
      call list_exchanges(exchanges)
      ! The likely winners go first, so that the others can be dropped after a step.
      do i = size(exchanges), 1, -1
         kind = exchanges(i)
         if (group%size > kind%most_tuned_ranks) cycle
         if (present(messages_only)) then
            if (messages_only .and. kind%shares_input()) cycle
         end if
         if (kind%cut == in_chunks .or. room > 1 + merge(2, 1, both_ways)*spare_copies(kind)) then
            call append(candidates, trim(kind%name))
         end if
      end do
      allocate (trial%layout, source=layout)
      trial%group = group
      trial%both_ways = both_ways
      call pick_fastest(trial, candidates, group, winner, error)
   end subroutine pick_exchange

   !> At most, how many times the arrays an exchange takes in buffers.
   pure integer function spare_copies(kind)
      type(exchange_facts), intent(in) :: kind

      spare_copies = merge(2, 1, kind%scheme == "two-level")
   end function spare_copies

   recursive subroutine set_up(self, variant, error)
      class(transpose_trial), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      call new_transposer(self%transpose, variant, self%layout, self%group, self%both_ways, error)
   end subroutine set_up

   !> Leaves the caches as a caller's work on both arrays would.
   subroutine prepare(self, step)
      class(transpose_trial), intent(inout) :: self
      integer, intent(in) :: step

      call fill(self%transpose%input%values)
      call fill(self%transpose%output%values)
   contains
      subroutine fill(values)
         complex(dp), intent(out), contiguous :: values(:)
         integer(i8) :: i

         !$omp parallel do
         do i = 1, size(values, kind=i8)
            values(i) = cmplx(step, 1, dp)
         end do
      end subroutine fill
   end subroutine prepare

   subroutine step(self)
      class(transpose_trial), intent(inout) :: self

      call self%transpose%forward()
      if (self%both_ways) call self%transpose%backward()
   end subroutine step

   subroutine tear_down(self)
      class(transpose_trial), intent(inout) :: self

      call self%transpose%free()
   end subroutine tear_down
end module gb_transposer
