!> A transpose, set up once: a layout, the exchanges that carry it out and undo it, and the arrays that they need.
module gb_transposer
   use gb_array, only: complex_values, distributed_array
   use gb_candidates, only: list_candidates
   use gb_choices, only: recall_choice, store_choice
   use gb_errors, only: error_type
   use gb_exchange, only: array_kind, exchange_type
   use gb_exchange_facts, only: exchange_facts
   use gb_exchanges_factory, only: exchange_named, free_exchange, new_exchange
   use gb_group, only: rank_group
   use gb_kinds, only: dp, i8
   use gb_layout, only: layout_type, new_reverse_layout, reverse_layout
   use gb_memory, only: fill_memory, new_memory
   use gb_text, only: string
   use gb_tuner, only: pick_fastest
   use gb_workload, only: workload
   implicit none (type, external)
   private
   public :: transposer, new_transposer, pick_exchange, tuning_options

   !> For "auto". Only rank 0's values are used.
   type :: tuning_options
      !> No trial begins after so long.
      real(dp) :: seconds = 10
      !> If allocated and not empty: where choices are looked up, and kept. Trailing blanks are dropped.
      character(:), allocatable :: file
   end type tuning_options

   type :: transposer
      !> The exchange in use: under "auto", the one that was picked.
      character(:), allocatable :: name
      type(distributed_array) :: input, output
      !> `back` is there only if it was asked for.
      class(exchange_type), allocatable :: there, back
   contains
      procedure :: forward, backward, allocate_arrays
      procedure :: free => free_transposer
   end type transposer

   type, extends(workload) :: transpose_trial
      class(layout_type), allocatable :: layout
      type(rank_group) :: group
      type(array_kind) :: arrays
      logical :: both_ways = .false.
      type(transposer) :: transpose
   contains
      procedure :: set_up, prepare, step, tear_down
   end type transpose_trial

contains

   !> Collective. `name` is an exchange's, or "auto". Call `free` even after an error.
   !> If the `arrays` are the caller's own, it attaches them to `there` and `back`.
   recursive subroutine new_transposer(self, name, layout, group, both_ways, error, arrays, tuning)
      type(transposer), intent(out) :: self
      character(*), intent(in) :: name
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      logical, intent(in) :: both_ways
      type(error_type), allocatable, intent(out) :: error
      type(array_kind), intent(in), optional :: arrays
      type(tuning_options), intent(in), optional :: tuning
      type(reverse_layout) :: reverse

      self%name = name
      if (name == "auto") call pick_exchange(layout, group, both_ways, self%name, error, arrays, tuning)
      if (.not. allocated(error)) call new_exchange(self%there, self%name, layout, group, error, arrays=arrays)
      if (.not. allocated(error) .and. both_ways) then
         call new_reverse_layout(reverse, layout)
         call new_exchange(self%back, self%name, reverse, group, error, arrays=arrays)
      end if
      if (allocated(error)) return
      if (.not. self%there%arrays%own) call self%allocate_arrays(layout, error)
   end subroutine new_transposer

   !> Collective. Arrays that stand for a caller's own are private and ordinary.
   subroutine allocate_arrays(self, layout, error)
      class(transposer), intent(inout) :: self
      class(layout_type), intent(in) :: layout
      type(error_type), allocatable, intent(out) :: error
      type(exchange_facts) :: facts

      if (.not. self%there%arrays%own) facts = exchange_named(self%name)
      call lend(self%input, layout%input_size(self%there%group%rank), facts%shares_input())
      if (allocated(error)) return
      call lend(self%output, layout%output_size(self%there%group%rank), &
                facts%shares_output() .or. (allocated(self%back) .and. facts%shares_input()))
      call self%there%attach(self%input, self%output)
      if (allocated(self%back)) call self%back%attach(self%output, self%input)

   contains

      subroutine lend(array, length, shared)
         type(distributed_array), intent(out) :: array
         integer(i8), intent(in) :: length
         logical, intent(in) :: shared

         call new_memory(array%memory_block, length*self%there%arrays%element_bytes, self%there%group, shared, error, &
                         ordinary=self%there%arrays%own)
         if (.not. allocated(error)) array%values => complex_values(array)
      end subroutine lend
   end subroutine allocate_arrays

   !> From `input` to `output`. The input is kept.
   subroutine forward(self)
      class(transposer), intent(inout) :: self

      call self%there%run()
   end subroutine forward

   !> From `output` to `input`.
   subroutine backward(self)
      class(transposer), intent(inout) :: self

      call self%back%run()
   end subroutine backward

   subroutine free_transposer(self)
      class(transposer), intent(inout) :: self

      call free_exchange(self%there)
      call free_exchange(self%back)
      call self%input%free()
      call self%output%free()
   end subroutine free_transposer

   !> Collective. Times the candidates on all ranks of the group, on scratch arrays, unless a choice was stored.
   recursive subroutine pick_exchange(layout, group, both_ways, winner, error, arrays, tuning)
      class(layout_type), intent(in) :: layout
      type(rank_group), intent(in) :: group
      logical, intent(in) :: both_ways
      character(:), allocatable, intent(out) :: winner
      type(error_type), allocatable, intent(out) :: error
      type(array_kind), intent(in), optional :: arrays
      type(tuning_options), intent(in), optional :: tuning
      type(transpose_trial) :: trial
      type(tuning_options) :: options
      type(string), allocatable :: candidates(:)
      character(:), allocatable :: shape

      if (present(arrays)) trial%arrays = arrays
      if (present(tuning)) options = tuning
      if (.not. allocated(options%file)) options%file = ""
      options%file = trim(options%file)
      call list_candidates(layout, group, trial%arrays, both_ways, candidates, shape)
      call recall_choice(options%file, shape, candidates, group, winner, error)
      if (allocated(error) .or. len(winner) > 0) return

      allocate (trial%layout, source=layout)
      trial%group = group
      trial%both_ways = both_ways
      call pick_fastest(trial, candidates, group, winner, error, options%seconds)
      if (.not. allocated(error)) call store_choice(options%file, shape, winner, group, error)
   end subroutine pick_exchange

   recursive subroutine set_up(self, variant, error)
      class(transpose_trial), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error

      call new_transposer(self%transpose, variant, self%layout, self%group, self%both_ways, error, self%arrays)
      if (self%arrays%own .and. .not. allocated(error)) call self%transpose%allocate_arrays(self%layout, error)
   end subroutine set_up

   !> Leaves the caches as a caller's work on both arrays would.
   subroutine prepare(self, step)
      class(transpose_trial), intent(inout) :: self
      integer, intent(in) :: step

      call fill_memory(self%transpose%input, modulo(step, 64))
      call fill_memory(self%transpose%output, modulo(step, 64))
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
