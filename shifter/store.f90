!> A place for particles that can grow. The toroidal angle has an array of its own, so that a scan reads nothing else.
module gb_shifter_store
   use, intrinsic :: iso_c_binding, only: c_f_pointer
   use gb_errors, only: error_type, fail
   use gb_integers, only: as_long
   use gb_kinds, only: dp, i8, real_bytes
   use gb_memory, only: memory_block, new_private_memory
   use gb_shifter_array, only: copy_particles, particle_array, particles_apart
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: particle_store, new_particle_store, most_reals, particles_of, outgrow

   integer, parameter :: most_reals = 4096
   !> Keeps every size in bytes within 64 bits.
   integer(i8), parameter :: most_particles = 2_i8**46

   !> Particle i, from 1 to `count`, is angle(i) and values(:, i). A shift reorders particles and may move both arrays.
   type :: particle_store
      integer(i8) :: count = 0
      real(dp), pointer, contiguous :: angle(:) => null(), values(:, :) => null()
      type(memory_block), private :: memory
   contains
      procedure :: reals, reserve
      procedure :: free => free_store
   end type particle_store

contains

   !> An empty store. `reals` counts the angle too.
   subroutine new_particle_store(store, reals, capacity, error)
      type(particle_store), intent(out) :: store
      integer, intent(in) :: reals
      class(*), intent(in) :: capacity
      type(error_type), allocatable, intent(out) :: error
      real(dp), pointer, contiguous :: contents(:)
      integer(i8) :: room

      room = as_long(capacity)
      if (reals < 2 .or. reals > most_reals) then
         call fail(error, "a particle has 2 to "//str(most_reals)//" reals, not "//str(reals))
      else if (room < 0 .or. room > most_particles) then
         call fail(error, "a store holds 0 to "//str(most_particles)//" particles, not "//str(room))
      else
         call new_private_memory(store%memory, real_bytes*reals*room, error)
      end if
      if (allocated(error)) return
      call c_f_pointer(store%memory%address, contents, [reals*room])
      store%values(1:reals - 1, 1:room) => contents
      store%angle => contents((reals - 1)*room + 1:)
   end subroutine new_particle_store

   type(particle_array) function particles_of(store)
      type(particle_store), intent(in) :: store

      particles_of = particles_apart(store%angle, store%values, store%count)
   end function particles_of

   pure integer function reals(self)
      class(particle_store), intent(in) :: self

      reals = size(self%values, 1) + 1
   end function reals

   !> Makes room for `capacity` particles, and some more if it has to grow. On failure nothing has changed.
   subroutine reserve(self, capacity, error)
      class(particle_store), intent(inout) :: self
      class(*), intent(in) :: capacity
      type(error_type), allocatable, intent(out) :: error
      type(particle_array) :: particles

      if (.not. associated(self%angle)) then
         call fail(error, "the store must be made first")
         return
      end if
      particles = particles_of(self)
      call outgrow(particles, as_long(capacity), self, error)
   end subroutine reserve

   !> Particles that have no room for `capacity` move to a larger store, which takes the place of `home`.
   subroutine outgrow(particles, capacity, home, error)
      type(particle_array), intent(inout) :: particles
      integer(i8), intent(in) :: capacity
      type(particle_store), intent(inout) :: home
      type(error_type), allocatable, intent(out) :: error
      type(particle_store) :: larger
      type(particle_array) :: moved

      if (capacity <= size(particles%angle, kind=i8)) return
      call new_particle_store(larger, int(particles%places%width) + 1, &
                              max(capacity, 5*size(particles%angle, kind=i8)/4), error)
      if (allocated(error)) return
      larger%count = particles%count
      moved = particles_of(larger)
      call copy_particles(moved%places, particles%places, particles%count)
      call home%free()
      home = larger
      particles = moved
   end subroutine outgrow

   subroutine free_store(self)
      class(particle_store), intent(inout) :: self

      call self%memory%free()
      nullify (self%angle, self%values)
      self%count = 0
   end subroutine free_store
end module gb_shifter_store
