!> The distributed matrix transpose of Ribeiro and Haefele, sections 4 and 6.
module gb_transpose_benchmark
   use, intrinsic :: iso_c_binding, only: c_f_pointer
   use, intrinsic :: iso_fortran_env, only: int32
   use gb_array, only: complex_values
   use gb_audit, only: audit_type
   use gb_benchmark, only: add_variant, benchmark, role_limit, role_peer, variant_entry
   use gb_errors, only: decline, error_type
   use gb_exchange_facts, only: exchange_facts
   use gb_exchange_options, only: add_exchange_variants
   use gb_exchange_plan, only: largest_arrays, plan_exchange
   use gb_exchanges_factory, only: exchange_named
   use gb_kinds, only: complex_bytes, dp, i8
   use gb_layouts_matrix, only: matrix_layout
   use gb_memory, only: fill_memory
   use gb_options, only: option_set
   use gb_pairing, only: pairing_name
   use gb_plan, only: plan_type
   use gb_poison, only: poison_array
   use gb_text, only: append
   use gb_transpose_copy, only: new_copy_method
   use gb_transpose_library, only: new_library_method
   use gb_transpose_method, only: new_fftw_method, new_scalapack_method, peer_layout, transpose_method
   use gb_transpose_pattern, only: matrix_pattern, step_offset
   use gb_transpose_settings, only: read_settings, transpose_settings
   use gb_transpose_words, only: word_pattern
   implicit none (type, external)
   private
   public :: transpose_benchmark

   type, extends(benchmark) :: transpose_benchmark
      type(transpose_settings) :: asked
      class(transpose_method), allocatable :: method
      type(matrix_pattern) :: pattern
      type(word_pattern) :: words
      logical :: transposes = .true.
   contains
      procedure, nopass :: variants => list_variants
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
   end type transpose_benchmark

contains

   subroutine list_variants(variants)
      type(variant_entry), allocatable, intent(out) :: variants(:)

      call add_exchange_variants(variants, shared_output=.true.)
      ! Not a role_tuner: this is the library's own auto, as a linked code gets it.
      call add_variant(variants, "auto", "Ours: times all of the above and picks the fastest.")
      call add_variant(variants, "fftw", "Peer: FFTW-MPI's transpose, free to destroy its input.", role_peer)
      call add_variant(variants, "scalapack", "Peer: ScaLAPACK's pztranu.", role_peer)
      call add_variant(variants, "copy", "Limit: the same bytes through memcpy. Never ranked.", role_limit)
   end subroutine list_variants

   subroutine configure(self, options)
      class(transpose_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options

      call read_settings(self%asked, options, self%launch%ranks)
      if (.not. self%communicates) call options%reject("only", "a transpose has no compute half", "communication")
   end subroutine configure

   pure logical function is_peer(variant)
      character(*), intent(in) :: variant

      is_peer = variant == "fftw" .or. variant == "scalapack"
   end function is_peer

   subroutine describe(self, variant, plan)
      class(transpose_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan
      class(matrix_layout), allocatable :: layout
      character(:), allocatable :: exchange

      if (is_peer(variant)) then
         allocate (layout, source=peer_layout(self%launch%ranks, self%asked%grid(1), self%asked%grid(2)))
      else
         allocate (layout, source=matrix_layout(self%launch%ranks, self%asked%grid(1), self%asked%grid(2)))
      end if
      call append(plan%axis_names, "ranks")
      plan%axis_sizes = [layout%ranks]
      plan%most_busy_ranks = minval(self%asked%grid)
      plan%idle_ranks = min(layout%input_size(layout%ranks - 1), layout%output_size(layout%ranks - 1)) == 0
      plan%memory_bytes = largest_arrays(layout, self%asked%arrays%element_bytes)
      plan%work = max(layout%input_size(0), layout%output_size(0))
      call plan%note_operation("transpose", layout%ranks)
      if (variant == "copy") return
      exchange = self%asked%exchanges%full_name(variant)
      ! auto passes over exchanges for which there is no room, so the leanest decides whether it can run.
      if (variant == "auto") exchange = "pipelined"
      if (is_peer(variant)) exchange = "xor"
      call plan_exchange(plan, "transpose", exchange, layout, self%launch, axis=1, calls=1, arrays=self%asked%arrays)
      if (is_peer(variant) .and. plan%bytes_sent > 0) plan%messages(1)%operation = variant
   end subroutine describe

   subroutine set_up(self, variant, error)
      class(transpose_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: chosen
      type(exchange_facts) :: exchange

      associate (world => self%world, asked => self%asked, bytes => self%asked%arrays%element_bytes, &
                 ours => matrix_layout(self%world%size, self%asked%grid(1), self%asked%grid(2)), &
                 theirs => peer_layout(self%world%size, self%asked%grid(1), self%asked%grid(2)))
         select case (variant)
         case ("fftw")
            call new_fftw_method(self%method, theirs, world, asked%arrays, trim(asked%fftw_effort), asked%wisdom, &
                                 error)
         case ("scalapack")
            if (bytes == complex_bytes) call new_scalapack_method(self%method, theirs, world, asked%arrays, error)
            if (bytes /= complex_bytes) call decline(error, "only ScaLAPACK's transpose of complex doubles is linked")
         case ("copy")
            call new_copy_method(self%method, ours, world, asked%arrays, error)
         case default
            call new_library_method(self%method, asked%exchanges%full_name(variant), ours, world, asked%arrays, &
                                    asked%exchanges%tuning, chosen, error)
         end select
         if (allocated(error)) return

         self%transposes = variant /= "copy"
         if (is_peer(variant)) call self%results%set("bytes_are_nominal", .true.)
         if (variant == "fftw" .or. variant == "auto") self%measured%opens_launch = .false.
         if (variant == "auto") call self%results%set("chosen", chosen)
         if (allocated(chosen)) exchange = exchange_named(chosen)
         if (exchange%pairs_ranks) then
            call self%results%set("pairing", pairing_name(merge(world%nodes, world%size, exchange%has_leaders())))
         end if
      end associate
   end subroutine set_up

   subroutine prepare(self, step)
      class(transpose_benchmark), intent(inout) :: self
      integer, intent(in) :: step
      complex(dp), pointer, contiguous :: input(:, :), output(:)
      integer(int32), pointer, contiguous :: words(:, :, :)

      associate (layout => self%method%layout, rank => self%world%rank, bytes => self%asked%arrays%element_bytes)
         if (bytes == complex_bytes) then
            self%pattern = matrix_pattern(layout%rows, step_offset(step, self%seed))
            call c_f_pointer(self%method%input%address, input, [layout%rows, layout%own_columns(rank)])
            call self%pattern%fill(input, 0_i8, layout%first_column(rank))
            output => complex_values(self%method%output)
            call poison_array(output)
         else
            self%words = word_pattern(layout%rows, nint(2**20*step_offset(step, self%seed), i8))
            call c_f_pointer(self%method%input%address, words, [bytes/4, layout%rows, layout%own_columns(rank)])
            call self%words%fill(words, layout%first_column(rank))
            call fill_memory(self%method%output, -1)
         end if
      end associate
   end subroutine prepare

   subroutine step(self)
      class(transpose_benchmark), intent(inout) :: self

      call self%phases%enter("transpose")
      call self%method%run()
      call self%phases%leave()
   end subroutine step

   subroutine check(self, audit)
      class(transpose_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit
      complex(dp), pointer, contiguous :: output(:, :)
      integer(int32), pointer, contiguous :: words(:, :, :)
      integer(i8) :: extents(2), first
      real(dp) :: t_exec

      associate (layout => self%method%layout, rank => self%world%rank, bytes => self%asked%arrays%element_bytes, &
                 turned => self%transposes)
         extents = merge([layout%columns, layout%own_rows(rank)], [layout%rows, layout%own_columns(rank)], turned)
         first = merge(layout%first_row(rank), layout%first_column(rank), turned)
         if (bytes == complex_bytes) then
            call c_f_pointer(self%method%output%address, output, extents)
            call self%pattern%check(output, merge(first, 0_i8, turned), merge(0_i8, first, turned), turned, audit)
         else
            call c_f_pointer(self%method%output%address, words, [bytes/4, extents])
            call self%words%check(words, first, turned, audit)
         end if
      end associate

      ! The paper's definitions: the mean of the last five of ten steps, and what start-up costs beyond one such step.
      associate (measured => self%measured, last_half => self%measured%steps(size(self%measured%steps)/2 + 1:))
         t_exec = sum(last_half)/size(last_half)
         call self%results%set("t_exec", t_exec)
         if (measured%opens_launch) call self%results%set("t_init", measured%mpi_init + measured%first_step - t_exec)
      end associate
   end subroutine check

   subroutine tear_down(self)
      class(transpose_benchmark), intent(inout) :: self

      if (allocated(self%method)) call self%method%free()
   end subroutine tear_down
end module gb_transpose_benchmark
