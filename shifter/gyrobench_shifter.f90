!> Moves particles to the ranks that own their toroidal angle. The library's one public module; see docs/libraries.md.
module gyrobench_shifter
   use mpi_f08, only: MPI_Comm
   use gb_errors, only: error_type, fail
   use gb_group, only: new_group, rank_group
   use gb_integers, only: as_long, set_integer
   use gb_kinds, only: dp, i8
   use gb_public_progress, only: handle_of, progress, run_request, start_progress_thread, stop_progress_thread
   use gb_shifter_array, only: after, copy_particles, particle_array, particles_in
   use gb_shifter_engine, only: shift_engine
   use gb_shifter_factory, only: list_shifter_names, new_engine
   use gb_shifter_route, only: shifter_settings
   use gb_shifter_store, only: new_particle_store, particle_store, particles_of
   use gb_shifter_torus, only: torus_type
   use gb_shifter_trial, only: fastest_shifter
   use gb_text, only: append, join, position_in, str, string
   implicit none (type, external)
   private
   public :: particle_store, new_particle_store, particle_shifter, new_shifter, shifter_settings, error_type
   public :: start_progress_thread, stop_progress_thread

   !> Every call takes either a store, or the caller's own array and a count of 32 or 64 bits.
   type :: particle_shifter
      private
      type(rank_group) :: world
      type(shifter_settings) :: settings
      character(16) :: name = ""
      type(torus_type) :: torus
      !> A pointer, since the progress engine holds on to it.
      type(shift_engine), pointer :: engine => null()
      !> The array of the shift that has begun. Its `angle` is null between shifts.
      type(particle_array) :: given
      !> Arrivals for which the caller's array had no room.
      type(particle_store) :: kept
   contains
      generic :: shift => shift_store, shift_array
      generic :: start => start_store, start_array
      generic :: wait => wait_store, wait_array
      procedure :: test, surplus, take_surplus, variant, domain, owner, rounds
      procedure :: free => free_shifter
      procedure, private :: shift_store, shift_array, start_store, start_array, wait_store, wait_array
   end type particle_shifter

   !> Collective, and all ranks get the same error. The particles only give sizes: the shifter serves any like them.
   interface new_shifter
      module procedure new_for_store, new_for_store_by_handle, new_for_array, new_for_array_by_handle
   end interface new_shifter

contains

   subroutine new_for_store(shifter, comm, store, variant, error, settings)
      type(particle_shifter), intent(out) :: shifter
      type(MPI_Comm), intent(in) :: comm
      type(particle_store), intent(in) :: store
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      type(shifter_settings), intent(in), optional :: settings
      type(particle_array) :: found

      if (present(settings)) shifter%settings = settings
      call find_in_store(store, found, error)
      call make(shifter, comm, found, trim(variant), error)
   end subroutine new_for_store

   subroutine new_for_array(shifter, comm, particles, variant, error, settings)
      type(particle_shifter), intent(out) :: shifter
      type(MPI_Comm), intent(in) :: comm
      real(dp), intent(in), target :: particles(:, :)
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      type(shifter_settings), intent(in), optional :: settings
      type(particle_array) :: found

      if (present(settings)) shifter%settings = settings
      call find_in_array(shifter, particles, 0, found, error)
      call make(shifter, comm, found, trim(variant), error)
   end subroutine new_for_array

   subroutine new_for_store_by_handle(shifter, comm, store, variant, error, settings)
      type(particle_shifter), intent(out) :: shifter
      integer, intent(in) :: comm
      type(particle_store), intent(in) :: store
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      type(shifter_settings), intent(in), optional :: settings

      call new_for_store(shifter, MPI_Comm(comm), store, variant, error, settings)
   end subroutine new_for_store_by_handle

   subroutine new_for_array_by_handle(shifter, comm, particles, variant, error, settings)
      type(particle_shifter), intent(out) :: shifter
      integer, intent(in) :: comm
      real(dp), intent(in) :: particles(:, :)
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(out) :: error
      type(shifter_settings), intent(in), optional :: settings

      call new_for_array(shifter, MPI_Comm(comm), particles, variant, error, settings)
   end subroutine new_for_array_by_handle

   !> `error` may hold what this rank has found wrong already.
   subroutine make(self, comm, particles, variant, error)
      type(particle_shifter), intent(inout) :: self
      type(MPI_Comm), intent(in) :: comm
      type(particle_array), intent(in) :: particles
      character(*), intent(in) :: variant
      type(error_type), allocatable, intent(inout) :: error
      type(string), allocatable :: names(:)
      character(:), allocatable :: chosen

      call list_shifter_names(names)
      call append(names, "auto")
      chosen = variant
      call progress%pause()
      call new_group(self%world, comm)
      if (position_in(names, chosen) == 0) call fail(error, "'"//chosen//"' is not one of "//join(names, ", "))
      call self%world%require_alike(chosen, error)
      if (chosen == "auto" .and. .not. allocated(error)) then
         call fastest_shifter(self%world, particles, self%settings, chosen, error)
      end if
      allocate (self%engine)
      if (.not. allocated(error)) call new_engine(self%engine, chosen, self%world, particles, self%settings, error)
      call progress%resume()
      self%name = self%engine%variant%name
      self%torus = self%engine%route%torus
      if (allocated(error)) call self%free()
   end subroutine make

   subroutine find_in_store(store, found, error)
      type(particle_store), intent(in) :: store
      type(particle_array), intent(out) :: found
      type(error_type), allocatable, intent(out) :: error

      if (associated(store%angle)) found = particles_of(store)
      if (.not. associated(store%angle)) call fail(error, "the store must be made first")
   end subroutine find_in_store

   subroutine find_in_array(self, particles, count, found, error)
      type(particle_shifter), intent(in) :: self
      real(dp), intent(in), target :: particles(:, :)
      class(*), intent(in) :: count
      type(particle_array), intent(out) :: found
      type(error_type), allocatable, intent(out) :: error

      associate (angle => self%settings%angle_index, first => self%settings%particles_first)
         associate (reals => size(particles, merge(2, 1, first), i8))
            if (angle < 1 .or. angle > reals) then
               call fail(error, "angle_index is "//str(angle)//", but a particle has "//str(reals)//" reals")
            else
               found = particles_in(particles, angle, first, as_long(count))
            end if
         end associate
      end associate
   end subroutine find_in_array

   !> Leaves an earlier error as it is.
   subroutine check_use(self, particles, error)
      type(particle_shifter), intent(in) :: self
      type(particle_array), intent(in) :: particles
      type(error_type), allocatable, intent(inout) :: error

      if (allocated(error)) return
      associate (reals => particles%places%width + 1, capacity => size(particles%angle, kind=i8))
         if (.not. associated(self%engine)) then
            call fail(error, "the shifter must be made before a shift")
         else if (associated(self%given%angle)) then
            call fail(error, "a shift is under way; wait for it first")
         else if (reals /= self%engine%route%reals) then
            call fail(error, "the shifter is for "//str(self%engine%route%reals)//" reals, not "//str(reals))
         else if (particles%count < 0 .or. particles%count > capacity) then
            call fail(error, "the count is "//str(particles%count)//", but there is room for "//str(capacity))
         end if
      end associate
   end subroutine check_use

   subroutine begin(self, particles, whole, error)
      type(particle_shifter), intent(inout) :: self
      type(particle_array), intent(in) :: particles
      logical, intent(in) :: whole
      type(error_type), allocatable, intent(inout) :: error

      call check_use(self, particles, error)
      if (allocated(error)) return
      self%given = particles
      self%engine%movers%particles = particles
      if (whole) call run_request(self%engine)
      if (.not. whole) call progress%start(handle_of(self%engine))
   end subroutine begin

   subroutine complete(self, particles, error)
      type(particle_shifter), intent(inout) :: self
      type(particle_array), intent(in) :: particles
      type(error_type), allocatable, intent(inout) :: error
      logical :: same

      if (allocated(error)) return
      same = associated(self%given%angle)
      if (same) same = associated(self%given%angle, particles%angle) .or. size(self%given%angle, kind=i8) == 0
      if (same) then
         call progress%wait(handle_of(self%engine))
         nullify (self%given%angle)
      else
         call fail(error, "no shift of these particles has been started")
      end if
   end subroutine complete

   subroutine shift_store(self, store, error)
      class(particle_shifter), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: found

      call find_in_store(store, found, error)
      call begin(self, found, .true., error)
      if (.not. allocated(error)) call self%wait(store, error)
   end subroutine shift_store

   subroutine start_store(self, store, error)
      class(particle_shifter), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: found

      call find_in_store(store, found, error)
      call begin(self, found, .false., error)
   end subroutine start_store

   subroutine wait_store(self, store, error)
      class(particle_shifter), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: found

      call find_in_store(store, found, error)
      call complete(self, found, error)
      if (allocated(error)) return
      call self%engine%hand_back(store)
      call self%engine%report(error)
   end subroutine wait_store

   subroutine shift_array(self, particles, count, error)
      class(particle_shifter), intent(inout) :: self
      real(dp), intent(inout), target :: particles(:, :)
      class(*), intent(inout) :: count
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: found

      call find_in_array(self, particles, count, found, error)
      call begin(self, found, .true., error)
      if (.not. allocated(error)) call self%wait(particles, count, error)
   end subroutine shift_array

   subroutine start_array(self, particles, count, error)
      class(particle_shifter), intent(inout) :: self
      real(dp), intent(inout), target :: particles(:, :)
      class(*), intent(in) :: count
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: found

      call find_in_array(self, particles, count, found, error)
      call begin(self, found, .false., error)
   end subroutine start_array

   !> Particles that outgrew the array, if only on their way through, come back to it as far as they fit.
   subroutine wait_array(self, particles, count, error)
      class(particle_shifter), intent(inout) :: self
      real(dp), intent(inout), target :: particles(:, :)
      class(*), intent(inout) :: count
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: found
      integer(i8) :: excess

      call find_in_array(self, particles, count, found, error)
      call complete(self, found, error)
      if (allocated(error)) return
      associate (shifted => self%engine%movers%particles, refuge => self%engine%movers%refuge)
         found%count = min(shifted%count, size(found%angle, kind=i8))
         excess = shifted%count - found%count
         if (associated(refuge%angle)) call copy_particles(found%places, shifted%places, found%count)
         if (excess > 0) call keep(self%kept, shifted, excess, self%engine%movers%failure)
         call refuge%free()
      end associate
      call set_integer(count, found%count)
      call self%engine%report(error)
      if (excess == 0 .or. allocated(error)) return
      call fail(error, "the array has room for "//str(found%count)//" particles, but "//str(found%count + excess) &
                //" belong here; the shifter keeps the rest for take_surplus")
   end subroutine wait_array

   !> Adds the last `count` particles to the store.
   subroutine keep(store, particles, count, error)
      type(particle_store), intent(inout) :: store
      type(particle_array), intent(in) :: particles
      integer(i8), intent(in) :: count
      type(error_type), allocatable, intent(inout) :: error
      type(error_type), allocatable :: no_room

      if (.not. associated(store%angle)) call new_particle_store(store, int(particles%places%width) + 1, count, no_room)
      if (.not. allocated(no_room)) call store%reserve(store%count + count, no_room)
      if (allocated(no_room)) then
         call move_alloc(no_room, error)
         return
      end if
      call copy_particles(after(store%count, particles_of(store)), after(particles%count - count, particles), count)
      store%count = store%count + count
   end subroutine keep

   !> Moves the shift along without waiting. Even when it is `done`, it ends only with `wait`.
   subroutine test(self, done)
      class(particle_shifter), intent(inout) :: self
      logical, intent(out) :: done

      done = .true.
      if (associated(self%given%angle)) call progress%test(handle_of(self%engine), done)
   end subroutine test

   !> How many arrivals the shifter keeps, because the caller's array was full.
   pure integer(i8) function surplus(self)
      class(particle_shifter), intent(in) :: self

      surplus = self%kept%count
   end function surplus

   !> Not collective. Adds them to the first `count` particles of the array, as far as they fit.
   subroutine take_surplus(self, particles, count, error)
      class(particle_shifter), intent(inout) :: self
      real(dp), intent(inout), target :: particles(:, :)
      class(*), intent(inout) :: count
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: found
      integer(i8) :: taken

      call find_in_array(self, particles, count, found, error)
      call check_use(self, found, error)
      if (allocated(error) .or. self%kept%count == 0) return
      taken = min(self%kept%count, size(found%angle, kind=i8) - found%count)
      self%kept%count = self%kept%count - taken
      call copy_particles(after(found%count, found), after(self%kept%count, particles_of(self%kept)), taken)
      call set_integer(count, found%count + taken)
      if (self%kept%count > 0) call fail(error, "the array is too short for the last "//str(self%kept%count))
   end subroutine take_surplus

   !> The one in use: what `auto` chose.
   pure function variant(self) result(name)
      class(particle_shifter), intent(in) :: self
      character(:), allocatable :: name

      name = trim(self%name)
   end function variant

   !> This rank's toroidal domain, from 0.
   pure integer function domain(self)
      class(particle_shifter), intent(in) :: self

      domain = self%torus%domain_of(self%world%rank)
   end function domain

   !> The domain to which a shift takes an angle, or -1 if it has none.
   elemental integer function owner(self, angle)
      class(particle_shifter), intent(in) :: self
      real(dp), intent(in) :: angle

      owner = self%torus%owner(angle)
   end function owner

   !> This rank's exchanges in the last shift. With more than its distances need, a longer queue would be faster.
   pure integer function rounds(self)
      class(particle_shifter), intent(in) :: self

      rounds = 0
      if (associated(self%engine)) rounds = self%engine%rounds
   end function rounds

   !> Collective. A shift that is under way is finished first.
   subroutine free_shifter(self)
      class(particle_shifter), intent(inout) :: self

      if (.not. associated(self%engine)) return
      call progress%wait(handle_of(self%engine))
      nullify (self%given%angle)
      call progress%pause()
      call self%engine%movers%refuge%free()
      call self%engine%free()
      call self%world%free()
      call progress%resume()
      call self%kept%free()
      deallocate (self%engine)
   end subroutine free_shifter
end module gyrobench_shifter
