!> Every rank follows every particle of its ring by itself, with arithmetic that the library does not share.
module test_shifter_oracle
   use, intrinsic :: iso_fortran_env, only: int64, real64
   use gyrobench_shifter, only: particle_store
   implicit none (type, external)
   private
   public :: oracle_type, turn

   real(real64), parameter :: turn = 8*atan(1.0_real64)

   type :: oracle_type
      integer :: domains = 1, domain = 0, ring = 0
      !> Each particle's domain, not wrapped round; and its angle.
      integer, allocatable :: cell(:)
      real(real64), allocatable :: angle(:)
      !> Each particle's cell after the last shift.
      integer, allocatable :: held(:)
      integer(int64) :: state = 1
   contains
      procedure :: draw, populate, place, impose, confine, mismatch, fingerprint
   end type oracle_type

contains

   !> From 0 to below `limit`. Park and Miller's generator.
   integer function draw(self, limit)
      class(oracle_type), intent(inout) :: self
      integer, intent(in) :: limit

      self%state = mod(48271*self%state, 2147483647_int64)
      draw = int(mod(self%state/16, int(limit, int64)))
   end function draw

   pure function values_of(self, id, width) result(values)
      class(oracle_type), intent(in) :: self
      integer, intent(in) :: id, width
      real(real64) :: values(width)
      integer :: i

      values = [(id + (i - 1)*(0.125_real64 + 4096*self%ring), i=1, width)]
   end function values_of

   !> Fills the store to its capacity.
   subroutine populate(self, store)
      class(oracle_type), intent(inout) :: self
      type(particle_store), intent(inout) :: store
      integer :: each, id, i

      each = size(store%angle)
      self%cell = [((id - 1)/each, id=1, each*self%domains)]
      self%held = self%cell
      store%count = each
      do i = 1, each
         store%values(:, i) = values_of(self, self%domain*each + i, size(store%values, 1))
      end do
      call self%place()
   end subroutine populate

   !> New angles, somewhere inside the cells.
   subroutine place(self)
      class(oracle_type), intent(inout) :: self
      integer :: id

      if (.not. allocated(self%angle)) allocate (self%angle(size(self%cell)))
      do id = 1, size(self%cell)
         self%angle(id) = (self%cell(id) + (1 + self%draw(999))/1000.0_real64)*turn/self%domains
      end do
   end subroutine place

   subroutine impose(self, store)
      class(oracle_type), intent(in) :: self
      type(particle_store), intent(inout) :: store

      store%angle(:store%count) = self%angle(nint(store%values(1, :store%count)))
   end subroutine impose

   !> Once a shift: takes back the moves beyond `reach`, unless that is 0, and says whether any was from this domain.
   subroutine confine(self, reach, stranded_here)
      class(oracle_type), intent(inout) :: self
      integer, intent(in) :: reach
      logical, intent(out) :: stranded_here
      logical :: stranded(size(self%cell))

      associate (forwards => modulo(self%cell - self%held, self%domains))
         stranded = reach > 0 .and. forwards > reach .and. self%domains - forwards > reach
      end associate
      stranded_here = any(stranded .and. modulo(self%held, self%domains) == self%domain)
      where (stranded) self%cell = self%held
      self%held = self%cell
   end subroutine confine

   !> Empty if the store holds exactly this domain's particles, once each and bit for bit.
   function mismatch(self, store) result(fault)
      class(oracle_type), intent(in) :: self
      type(particle_store), intent(in) :: store
      character(:), allocatable :: fault
      integer :: seen(size(self%cell)), id, i

      fault = "a particle is altered"
      seen = 0
      do i = 1, int(store%count)
         id = nint(store%values(1, i))
         if (id < 1 .or. id > size(seen)) return
         if (any(bits(store%values(:, i)) /= bits(values_of(self, id, size(store%values, 1))))) return
         if (bits(store%angle(i)) /= bits(self%angle(id))) return
         seen(id) = seen(id) + 1
      end do
      fault = ""
      if (any(seen > 0 .and. modulo(self%cell, self%domains) /= self%domain)) fault = "a particle is misplaced"
      if (any(seen == 0 .and. modulo(self%cell, self%domains) == self%domain)) fault = "a particle is missing"
      if (any(seen > 1)) fault = "a particle is duplicated"
   end function mismatch

   !> Of what the store holds, in any order.
   integer(int64) function fingerprint(self, store)
      class(oracle_type), intent(in) :: self
      type(particle_store), intent(in) :: store

      fingerprint = (1 + self%domain)*sum(modulo(bits(store%angle(:store%count)), 1000003_int64) &
                                          *nint(store%values(1, :store%count)))
   end function fingerprint

   elemental integer(int64) function bits(value)
      real(real64), intent(in) :: value

      bits = transfer(value, bits)
   end function bits
end module test_shifter_oracle
