!> The markers in a file. They are the whole state: the field follows from them.
!> The file is a heading, then a count and a digest for each rank, then each rank's markers in their order.
module gb_pic_checkpoint
   use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char
   use gb_errors, only: error_type, fail
   use gb_group, only: rank_group
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8, real_bytes
   use gb_pic_markers, only: marker_reals, number, z
   use gb_pic_slab, only: share_type, slab_type
   use gb_shifter_store, only: particle_store
   use gb_shifter_torus, only: torus_type
   use gb_system, only: append_to_file
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: check_checkpoint_file, write_checkpoint, read_checkpoint

   character(16), parameter :: magic = "gyrobench-pic 1"//achar(10)
   !> A run continues only if these are as they were.
   character(11), parameter :: fact_names(*) = [character(11) :: "grid", "grid", "grid", "l-max", "m-max", "n-max", &
      "kx", "ky", "kz", "rlt", "rln", "tau", "dt", "ring-points", "particles", "seed", "case"]
   integer(i8), parameter :: heading_bytes = len(magic) + 8*(size(fact_names) + 4), entry_bytes = 16
   integer(i8), parameter :: marker_bytes = (marker_reals - 1)*real_bytes, chunk = 4096

   ! allow(assumed-size)
   interface
      integer(c_int) function c_rename(old, new) bind(c, name="rename")
         import :: c_char, c_int
         implicit none (type, external)
         character(kind=c_char), intent(in) :: old(*), new(*)
      end function c_rename
   end interface

contains

   pure function facts_of(slab) result(facts)
      type(slab_type), intent(in) :: slab
      real(dp) :: facts(size(fact_names))

      facts = [real([slab%grid, slab%highest], dp), slab%k, slab%rlt, slab%rln, slab%tau, slab%dt, &
               real([int(slab%ring_points, i8), slab%particles, hash(slab%seed, 0_i8)], dp), &
               merge(1.0_dp, 0.0_dp, slab%nonlinear)]
   end function facts_of

   !> Depends on every bit, and on the order.
   pure subroutine digest_more(digest, markers)
      integer(i8), intent(inout) :: digest
      real(dp), intent(in) :: markers(:, :)
      integer(i8) :: i, j

      do j = 1, size(markers, 2, i8)
         do i = 1, size(markers, 1, i8)
            digest = ieor(ishftc(digest, 7), hash(transfer(markers(i, j), i), iand(digest, 255_i8)))
         end do
      end do
   end subroutine digest_more

   !> Before the run: the file can be written, and replacing it loses nothing but an older checkpoint.
   subroutine check_checkpoint_file(path, error)
      character(*), intent(in) :: path
      type(error_type), allocatable, intent(out) :: error
      character(len(magic)) :: opening
      integer(i8) :: bytes
      integer :: file, status

      call append_to_file(path, "", error)
      if (.not. allocated(error)) then
         inquire (file=path, size=bytes)
         if (bytes == 0) return
         open (newunit=file, file=path, action="read", access="stream", iostat=status)
         if (status == 0) then
            read (file, iostat=status) opening
            close (file)
         end if
         if (status /= 0) opening = ""
         if (opening /= magic) call fail(error, "'"//path//"' holds something other than a checkpoint")
      end if
      if (allocated(error)) error%message = "--checkpoint: "//error%message//"; try a new file, such as state.chk"
   end subroutine check_checkpoint_file

   !> Collective. Ranks write in turn, which any shared file system allows. An older file stays until all have.
   subroutine write_checkpoint(path, store, slab, torus, done, world, error)
      character(*), intent(in) :: path
      type(particle_store), intent(in) :: store
      type(slab_type), intent(in) :: slab
      type(torus_type), intent(in) :: torus
      integer(i8), intent(in) :: done
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      character(200) :: cause
      integer(i8) :: digest, written
      integer :: turn, file, status

      digest = 0
      call digest_more(digest, store%values(:, :store%count))
      written = 0
      do turn = 0, world%size - 1
         if (turn == world%rank) call write_own_part()
         written = written + world%total(merge(store%count, 0_i8, turn == world%rank))
      end do
      call world%agree(error)
      if (world%rank == 0 .and. .not. allocated(error)) then
         status = c_rename(path//".partial"//c_null_char, path//c_null_char)
         if (status /= 0) call fail(error, "--checkpoint: cannot rename '"//path//".partial', which is complete")
      end if
      call world%agree(error)

   contains

      subroutine write_own_part()
         open (newunit=file, file=path//".partial", action="write", access="stream", &
               status=merge("replace", "old    ", turn == 0), iostat=status, iomsg=cause)
         if (status == 0 .and. turn == 0) write (file, iostat=status, iomsg=cause) magic, facts_of(slab), done, &
            int([torus%domains, torus%rings, merge(1, 0, torus%toroidal_first)], i8)
         if (status == 0) write (file, pos=1 + heading_bytes + turn*entry_bytes, iostat=status, iomsg=cause) &
            store%count, digest
         if (status == 0) write (file, pos=1 + heading_bytes + world%size*entry_bytes + written*marker_bytes, &
                                 iostat=status, iomsg=cause) store%values(:, :store%count)
         if (status == 0) close (file, iostat=status, iomsg=cause)
         if (status /= 0) call fail(error, "--checkpoint: cannot write to '"//path//".partial': "//trim(cause))
      end subroutine write_own_part
   end subroutine write_checkpoint

   !> Takes this share's markers from the ranks that may have held them. On the same ranks, the order is kept.
   !> Not collective: the caller agrees on the error.
   subroutine read_checkpoint(path, store, slab, share, done, error)
      character(*), intent(in) :: path
      type(particle_store), intent(inout) :: store
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      integer(i8), intent(out) :: done
      type(error_type), allocatable, intent(out) :: error
      integer(i8), allocatable :: entries(:, :)
      type(torus_type) :: torus
      type(share_type) :: old
      integer(i8) :: position
      integer :: file, status, rank

      open (newunit=file, file=path, action="read", access="stream", status="old", iostat=status)
      if (status /= 0) then
         call fail(error, "--restart: cannot read '"//path//"'; try a file that --checkpoint wrote")
         return
      end if
      call read_heading(file, slab, torus, done, entries, error)
      if (.not. allocated(error)) then
         position = 1 + heading_bytes + size(entries, 2)*entry_bytes
         do rank = 0, size(entries, 2) - 1
            old = slab%share_of(torus, rank)
            if (old%first < share%first + share%planes .and. share%first < old%first + old%planes &
                .and. (old%clones /= share%clones .or. old%clone == share%clone)) then
               call read_markers(file, position, entries(1, rank), entries(2, rank), store, share, error)
               if (allocated(error)) exit
            end if
            position = position + entries(1, rank)*marker_bytes
         end do
      end if
      close (file)
      if (allocated(error)) error%message = "--restart: '"//path//"' "//error%message
   end subroutine read_checkpoint

   subroutine read_heading(file, slab, torus, done, entries, error)
      integer, intent(in) :: file
      type(slab_type), intent(in) :: slab
      type(torus_type), intent(out) :: torus
      integer(i8), intent(out) :: done
      integer(i8), allocatable, intent(out) :: entries(:, :)
      type(error_type), allocatable, intent(out) :: error
      character(len(magic)) :: opening
      real(dp) :: facts(size(fact_names))
      integer(i8) :: layout(3), bytes
      integer :: status, changed

      read (file, iostat=status) opening, facts, done, layout
      if (status /= 0) opening = ""
      if (opening /= magic) then
         call fail(error, "is not a checkpoint of this program; try a file that --checkpoint wrote")
         return
      end if
      changed = findloc(abs(facts - facts_of(slab)) <= 0, .false., dim=1)
      if (changed > 0) then
         call fail(error, "was made with another --"//trim(fact_names(changed))//"; try "//hint(facts, changed))
         return
      end if

      call fail(error, "is cut short or damaged")
      inquire (unit=file, size=bytes)
      if (done < 0 .or. any(layout(:2) < 1 .or. layout(:2) > [slab%grid(3), 2_i8**24])) return
      if (bytes /= heading_bytes + product(layout(:2))*entry_bytes + slab%particles*marker_bytes) return
      torus = torus_type(int(layout(1)), int(layout(2)), layout(3) == 1)
      allocate (entries(2, 0:product(layout(:2)) - 1))
      read (file, iostat=status) entries
      if (status /= 0 .or. any(entries(1, :) < 0 .or. entries(1, :) > slab%particles)) return
      if (sum(entries(1, :)) == slab%particles) deallocate (error)
   end subroutine read_heading

   pure function hint(facts, changed)
      real(dp), intent(in) :: facts(:)
      integer, intent(in) :: changed
      character(:), allocatable :: hint

      select case (fact_names(changed))
      case ("seed")
         hint = "that run's"
      case ("case")
         hint = "--case "//trim(merge("nonlinear", "linear   ", facts(changed) > 0))
      case default
         hint = "--"//trim(fact_names(changed))//" "//str(pack(facts, fact_names == fact_names(changed)))
      end select
   end function hint

   subroutine read_markers(file, position, count, expected_digest, store, share, error)
      integer, intent(in) :: file
      integer(i8), intent(in) :: position, count, expected_digest
      type(particle_store), intent(inout) :: store
      type(share_type), intent(in) :: share
      type(error_type), allocatable, intent(out) :: error
      real(dp), allocatable :: markers(:, :)
      integer(i8) :: first, length, digest, i
      integer :: status

      allocate (markers(marker_reals - 1, chunk))
      digest = 0
      status = 0
      do first = 0, count - 1, chunk
         length = min(chunk, count - first)
         read (file, pos=position + first*marker_bytes, iostat=status) markers(:, :length)
         if (status /= 0) exit
         call digest_more(digest, markers(:, :length))
         do i = 1, length
            if (.not. share%owns(int(markers(number, i), i8), markers(z, i))) cycle
            call store%reserve(store%count + 1, error)
            if (allocated(error)) return
            store%count = store%count + 1
            store%values(:, store%count) = markers(:, i)
         end do
      end do
      if (status /= 0 .or. digest /= expected_digest) call fail(error, "is cut short or damaged")
   end subroutine read_markers
end module gb_pic_checkpoint
