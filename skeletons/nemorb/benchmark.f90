!> NEMORB's Fourier filter (Ribeiro and Haefele): sum the clones' charge, then filter it over both angles.
module gb_nemorb_benchmark
   use gb_audit, only: audit_type, step_salt
   use gb_benchmark, only: add_auto, benchmark, variant_entry
   use gb_blocks, only: block_size, block_start, ceiling_ratio
   use gb_errors, only: error_type
   use gb_exchange_options, only: add_exchange_variants, add_untuned_exchanges
   use gb_fft_options, only: read_fft_options
   use gb_fft_planner, only: effort_flag, load_wisdom, save_wisdom
   use gb_filter, only: fourier_filter
   use gb_filter_factory, only: connect_filter, new_filter, spectra
   use gb_filter_lines, only: scratch_bytes
   use gb_filter_pruned, only: default_batch, most_batches
   use gb_filter_real_array, only: new_real_array, real_array
   use gb_filter_response, only: band_response
   use gb_group, only: rank_group
   use gb_kinds, only: dp, i8, real_bytes
   use gb_nemorb_field, only: check_filtered, fill_field
   use gb_options, only: option_set
   use gb_plan, only: plan_type
   use gb_poison, only: poison
   use gb_process_grid, only: read_process_grid
   use gb_reduction, only: planned_sum, sum_over
   use gb_text, only: append, str
   implicit none (type, external)
   private
   public :: nemorb_benchmark

   integer, parameter :: toroidal = 1, clones = 2
   !> Keep every byte count within 64 bits, and a plan quick.
   real(dp), parameter :: most_points = 2.0_dp**52
   integer(i8), parameter :: most_surfaces = 2**20

   type, extends(benchmark) :: nemorb_benchmark
      integer(i8) :: grid(3) = [48, 1024, 256]
      integer :: procs(2) = 1
      character(8) :: spectrum = "partial", fftw_effort = "measure"
      character(:), allocatable :: wisdom
      type(band_response) :: response
      integer(i8) :: batch = 0

      !> The ranks of this clone, and those that hold this slice of the torus in every clone.
      type(rank_group) :: torus, slice
      class(fourier_filter), allocatable :: filter
      !> Each is (nchi, own phi, ns). With one clone, `total` only points to `charge`.
      type(real_array) :: charge, total, filtered
      integer(i8) :: salt = 0
   contains
      procedure, nopass :: variants => list_variants
      procedure :: configure, describe, set_up, prepare, step, check, tear_down
      procedure, private :: choose_filter, first_phi, share, bare_poloidal_ffts
   end type nemorb_benchmark

contains

   subroutine step(self)
      class(nemorb_benchmark), intent(inout) :: self

      if (self%limit == "poloidal_ffts") then
         call self%bare_poloidal_ffts()
         return
      end if
      if (self%slice%size > 1 .and. self%communicates) then
         call self%phases%enter("clone sum")
         call sum_over(self%slice, self%charge%flat, self%total%flat)
      end if
      call self%filter%apply(self%total%values, self%filtered%values, self%phases)
   end subroutine step

   subroutine list_variants(variants)
      type(variant_entry), allocatable, intent(out) :: variants(:)

      call add_exchange_variants(variants, shared_output=.true.)
      call add_auto(variants)
   end subroutine list_variants

   subroutine configure(self, options)
      class(nemorb_benchmark), intent(inout) :: self
      type(option_set), intent(inout) :: options

      call options%get("grid", self%grid, "ns,nchi,nphi", "Radial, poloidal and toroidal points.", least=1)
      if (product(real(self%grid, dp)) > most_points .or. self%grid(1) > most_surfaces) then
         call options%reject("grid", "has more than 2^52 points or 2^20 surfaces", "512,2048,1024")
         self%grid = 1
      end if
      call read_process_grid(options, "toroidal,clones", "Ranks in a clone, and clones; by default one clone.", &
                             self%launch%ranks, self%procs)
      if (all(self%procs == 0)) self%procs = [self%launch%ranks, 1]
      call options%parameters%set("procs", self%procs)
      if (product(real(self%grid, dp))*self%procs(clones) > 16*most_points) then
         call options%reject("procs", "the clones hold more than 2^56 points", str([self%launch%ranks, 1]))
      end if
      call options%choice("spectrum", self%spectrum, spectra, "Which poloidal modes are transposed.")

      associate (response => self%response, ns => self%grid(1), nchi => self%grid(2), nphi => self%grid(3))
         response = band_response(ns, nchi, nphi, m_max=nchi/4, n_max=nphi/4)
         call options%get("m-max", response%m_max, "Keep |m| up to this; by default nchi/4.", &
                          least=0_i8, most=(nchi - 1)/2)
         call options%get("n-max", response%n_max, "Keep |n| up to this; by default nphi/4.", &
                          least=0_i8, most=(nphi - 1)/2)
         call options%get("band", response%band, "Keep |m - n q| up to this.", least=0.0_dp, most=1e9_dp)
         call options%get("q-range", response%q_range, "first,last", "q on the first and the last surface.", &
                          least=0.01_dp, most=100.0_dp)
         self%batch = default_batch(response, self%procs(toroidal), self%launch%threads)
         call options%get("batch", self%batch, "Surfaces that pruned sends at a time.", &
                          least=ceiling_ratio(ns, most_batches), most=most_surfaces)
      end associate
      if (options%given("batch") .and. .not. options%given("spectrum")) then
         call options%reject("batch", "only the spectrum pruned has batches", str(self%batch)//" --spectrum pruned")
      end if
      if (self%spectrum /= "pruned") call options%parameters%set_null("batch")
      call read_fft_options(options, self%fftw_effort, self%wisdom)
      call add_untuned_exchanges(self%untried, self%procs(toroidal))
   end subroutine configure

   subroutine choose_filter(self, filter)
      class(nemorb_benchmark), intent(in) :: self
      class(fourier_filter), allocatable, intent(out) :: filter

      call new_filter(filter, trim(self%spectrum), self%response, self%procs(toroidal), self%batch)
      filter%computes = self%computes
      filter%communicates = self%communicates
   end subroutine choose_filter

   subroutine describe(self, variant, plan)
      class(nemorb_benchmark), intent(in) :: self
      character(*), intent(in) :: variant
      type(plan_type), intent(out) :: plan
      class(fourier_filter), allocatable :: filter
      integer(i8) :: reals
      integer :: rank

      associate (ns => self%grid(1), nchi => self%grid(2), nphi => self%grid(3), width => self%procs(toroidal))
         call append(plan%axis_names, "toroidal")
         call append(plan%axis_names, "clones")
         plan%axis_sizes = self%procs
         reals = ns*nchi*block_size(nphi, width, 0)
         plan%work = reals
         call plan%note_operation("transpose", self%procs(toroidal))
         plan%memory_bytes = merge(3, 2, self%procs(clones) > 1)*reals*real_bytes &
                             + scratch_bytes(nchi, nphi, self%launch%threads)

         if (self%procs(clones) > 1) then
            call plan%add_message(planned_sum("clone sum", "clones", reals, self%launch%message_limit, sums=1))
            do rank = 0, self%launch%ranks - 1
               reals = ns*nchi*block_size(nphi, width, mod(rank, width))
               call plan%add_payload(self%launch, rank, mod(rank + width, self%launch%ranks), reals*real_bytes)
            end do
         end if
      end associate
      call self%choose_filter(filter)
      call filter%describe(plan, variant, self%launch, toroidal)
      plan%most_busy_ranks = min(self%grid(3), filter%most_rows())*self%procs(clones)
      plan%idle_ranks = self%launch%ranks > plan%most_busy_ranks
   end subroutine describe

   subroutine set_up(self, variant, error)
      class(nemorb_benchmark), intent(inout) :: self
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      class(fourier_filter), allocatable :: filter
      integer(i8) :: extents(3)

      associate (world => self%world, width => self%procs(toroidal))
         call world%split(world%rank/width, world%rank, self%torus)
         call world%split(mod(world%rank, width), world%rank, self%slice)
         extents = [self%grid(2), block_size(self%grid(3), width, self%torus%rank), self%grid(1)]
         call new_real_array(self%charge, extents, error)
         call new_real_array(self%filtered, extents, error)
         self%total%values => self%charge%values
         if (self%slice%size > 1) call new_real_array(self%total, extents, error)
         call world%agree(error)
         if (.not. allocated(error)) call load_wisdom(self%wisdom, world, error)
         if (allocated(error)) return

         call self%choose_filter(filter)
         call move_alloc(filter, self%filter)
         call connect_filter(self%filter, variant, self%torus, effort_flag(self%fftw_effort), error)
         call save_wisdom(self%wisdom, world, error)
      end associate
      call append(self%limits, "poloidal_ffts")
   end subroutine set_up

   pure integer(i8) function first_phi(self)
      class(nemorb_benchmark), intent(in) :: self

      first_phi = block_start(self%grid(3), self%torus%size, self%torus%rank)
   end function first_phi

   !> Clones hold unequal shares that add up to 1, so a sum that misses or repeats one is wrong.
   pure real(dp) function share(self)
      class(nemorb_benchmark), intent(in) :: self

      share = 2*real(self%slice%rank + 1, dp)/(real(self%slice%size, dp)*(self%slice%size + 1))
   end function share

   subroutine prepare(self, step)
      class(nemorb_benchmark), intent(inout) :: self
      integer, intent(in) :: step

      if (.not. self%computes) return
      self%salt = step_salt(step, self%seed)
      if (self%slice%size > 1 .and. self%communicates) self%total%flat = poison()
      self%filtered%flat = poison()
      ! Last, so that it is in cache as it is after a real code's deposit.
      call fill_field(self%charge%values, self%first_phi(), self%share(), self%salt)
   end subroutine prepare

   subroutine bare_poloidal_ffts(self)
      class(nemorb_benchmark), intent(inout) :: self
      integer(i8) :: k, s

      !$omp parallel do collapse(2)
      do s = 1, size(self%charge%values, 3, i8)
         do k = 1, size(self%charge%values, 2, i8)
            call self%filter%lines%there_and_back(self%charge%values(:, k, s), self%filtered%values(:, k, s))
         end do
      end do
   end subroutine bare_poloidal_ffts

   subroutine check(self, audit)
      class(nemorb_benchmark), intent(inout) :: self
      type(audit_type), intent(inout) :: audit

      call check_filtered(self%filtered%values, self%first_phi(), self%response, self%share(), self%salt, audit)
   end subroutine check

   subroutine tear_down(self)
      class(nemorb_benchmark), intent(inout) :: self

      if (allocated(self%filter)) call self%filter%free()
      call self%total%memory%free()
      call self%charge%memory%free()
      call self%filtered%memory%free()
      call self%torus%free()
      call self%slice%free()
   end subroutine tear_down
end module gb_nemorb_benchmark
