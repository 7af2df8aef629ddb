!> The markers in a file. They are the whole state: the field follows from them.
!> The file is a heading, then a count and a digest for each rank, then each rank's markers in their order.
module gb_pic_checkpoint
   use mpi_f08, only: MPI_Allgather, MPI_INTEGER8
   use gb_draft, only: begin_draft, draft_type
   use gb_errors, only: error_type, fail
   use gb_files, only: open_to_read, reader_type, stored_bytes
   use gb_group, only: rank_group
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8, real_bytes
   use gb_pic_markers, only: marker_reals, number, z
   use gb_pic_slab, only: share_type, slab_type
   use gb_shifter_store, only: particle_store
   use gb_shifter_torus, only: torus_type
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: signature, write_checkpoint, read_checkpoint, recall_markers

   character(16), parameter :: signature = "gyrobench-pic 1"//achar(10)
   !> A run continues only if these are as they were.
   character(11), parameter :: fact_names(*) = [character(11) :: "grid", "grid", "grid", "l-max", "m-max", "n-max", &
      "kx", "ky", "kz", "rlt", "rln", "tau", "dt", "ring-points", "particles", "seed", "case"]
   integer(i8), parameter :: facts_bytes = real_bytes*size(fact_names), numbers_bytes = 32, entry_bytes = 16
   integer(i8), parameter :: heading_bytes = len(signature) + facts_bytes + numbers_bytes
   integer(i8), parameter :: marker_bytes = (marker_reals - 1)*real_bytes, chunk = 4096
   character(*), parameter :: damaged = "is cut short or damaged"

   type :: heading_type
      real(dp) :: facts(size(fact_names)) = 0
      !> The steps done; and the domains, the clones and the order of the ranks that wrote the file.
      integer(i8) :: done = 0, layout(3) = 0
   end type heading_type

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

   !> Collective.
   subroutine write_checkpoint(path, store, slab, torus, done, world, error)
      character(*), intent(in) :: path
      type(particle_store), intent(in) :: store
      type(slab_type), intent(in) :: slab
      type(torus_type), intent(in) :: torus
      integer(i8), intent(in) :: done
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      integer(i8), allocatable :: entries(:, :)
      type(draft_type) :: draft
      integer(i8) :: digest, markers_at

      digest = 0
      call digest_more(digest, store%values(:, :store%count))
      allocate (entries(2, 0:world%size - 1))
      call MPI_Allgather([store%count, digest], 2, MPI_INTEGER8, entries, 2, MPI_INTEGER8, world%comm)
      markers_at = heading_bytes + world%size*entry_bytes
      call begin_draft(draft, path, markers_at + sum(entries(1, :))*marker_bytes, world)
      if (world%rank == 0) then
         call draft%write_at(0_i8, [integer(i8) :: transfer(signature, [done]), transfer(facts_of(slab), [done]), &
                                     done, torus%domains, torus%rings, merge(1, 0, torus%toroidal_first), entries], &
                             markers_at)
      end if
      call draft%write_at(markers_at + sum(entries(1, :world%rank - 1))*marker_bytes, store%values(:, :store%count), &
                          store%count*marker_bytes)
      call draft%commit(error, keep=.true.)
      if (allocated(error)) error%message = "--checkpoint: "//error%message
   end subroutine write_checkpoint

   !> Leaves both alone unless the file is a whole checkpoint. If it is not, read_checkpoint says why.
   subroutine recall_markers(path, particles, ring_points)
      character(*), intent(in) :: path
      integer(i8), intent(inout) :: particles
      integer, intent(inout) :: ring_points
      type(error_type), allocatable :: error
      type(reader_type) :: file
      type(heading_type) :: heading

      call open_to_read(file, path)
      call read_heading(file, stored_bytes(path), heading, error)
      call file%close(error)
      if (allocated(error)) return
      particles = nint(fact(heading, "particles"), i8)
      ring_points = nint(fact(heading, "ring-points"))
   end subroutine recall_markers

   !> Takes this share's markers from the ranks that may have held them. On the same ranks, the order is kept.
   !> Not collective: the caller agrees on the error.
   subroutine read_checkpoint(path, store, slab, share, done, error)
      character(*), intent(in) :: path
      type(particle_store), intent(inout) :: store
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      integer(i8), intent(out) :: done
      type(error_type), allocatable, intent(out) :: error
      type(reader_type) :: file
      type(heading_type) :: heading

      call open_to_read(file, path)
      call read_heading(file, stored_bytes(path), heading, error)
      if (.not. allocated(error)) call compare_facts(heading, facts_of(slab), error)
      if (.not. allocated(error)) call read_share(file, heading, store, slab, share, error)
      done = heading%done
      if (allocated(error)) error%message = "'"//path//"' "//error%message
      call file%close(error)
      if (allocated(error)) error%message = "--restart: "//error%message
   end subroutine read_checkpoint

   pure real(dp) function fact(heading, name)
      type(heading_type), intent(in) :: heading
      character(*), intent(in) :: name

      fact = heading%facts(findloc(fact_names == name, .true., dim=1))
   end function fact

   !> `bytes` is the file's length, which must be what the heading implies.
   subroutine read_heading(file, bytes, heading, error)
      type(reader_type), intent(inout) :: file
      integer(i8), intent(in) :: bytes
      type(heading_type), intent(out) :: heading
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: opening
      integer(i8) :: numbers(4), i

      call file%read_text(opening, len(signature))
      if (opening /= signature) then
         call fail(error, "is not a checkpoint of this program; try a file that --checkpoint wrote")
         return
      end if
      call file%read_array(heading%facts, facts_bytes)
      call file%read_array(numbers, numbers_bytes)
      call fail(error, damaged)
      if (.not. file%whole) return
      heading%done = numbers(1)
      heading%layout = numbers(2:)
      if (heading%done < 0 .or. any(heading%layout(:2) < 1 .or. heading%layout(:2) > 2_i8**24)) return
      if (.not. all(abs(heading%facts) <= 2.0_dp**46) .or. fact(heading, "particles") < 1) return
      if (all(nint(fact(heading, "ring-points"), i8) /= [(4*i, i=1, 16)])) return
      if (bytes == heading_bytes + product(heading%layout(:2))*entry_bytes &
          + nint(fact(heading, "particles"), i8)*marker_bytes) deallocate (error)
   end subroutine read_heading

   !> Names every option that must change, so that one more try is enough.
   pure subroutine compare_facts(heading, wanted, error)
      type(heading_type), intent(in) :: heading
      real(dp), intent(in) :: wanted(:)
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: advice
      logical :: changed(size(wanted))
      integer :: i

      changed = abs(heading%facts - wanted) > 0
      if (.not. any(changed)) return
      ! The highest harmonics follow the grid, unless they are given.
      if (any(changed(:3))) changed(:6) = [.true., .false., .false., .true., .true., .true.]
      advice = ""
      do i = 1, size(changed)
         if (changed(i)) advice = advice//" --"//trim(fact_names(i))//" "//as_typed(heading, fact_names(i))
      end do
      call fail(error, "was made with other options; try"//advice)
   end subroutine compare_facts

   pure function as_typed(heading, name) result(text)
      type(heading_type), intent(in) :: heading
      character(*), intent(in) :: name
      character(:), allocatable :: text
      integer(i8), parameter :: most_seed_sought = 10**6
      integer(i8) :: seed

      select case (name)
      case ("seed")
         ! The file holds only its hash.
         do seed = 0, most_seed_sought
            if (hash(seed, 0_i8) == nint(fact(heading, name), i8)) exit
         end do
         text = str(seed)
         if (seed > most_seed_sought) text = "(as in that run's record)"
      case ("case")
         text = trim(merge("nonlinear", "linear   ", fact(heading, name) > 0))
      case ("grid", "l-max", "m-max", "n-max", "ring-points", "particles")
         text = str(nint(pack(heading%facts, fact_names == name), i8))
      case default
         text = str(fact(heading, name))
      end select
   end function as_typed

   subroutine read_share(file, heading, store, slab, share, error)
      type(reader_type), intent(inout) :: file
      type(heading_type), intent(in) :: heading
      type(particle_store), intent(inout) :: store
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      type(error_type), allocatable, intent(out) :: error
      integer(i8), allocatable :: entries(:, :)
      type(torus_type) :: torus
      type(share_type) :: old
      integer(i8) :: position
      integer :: rank

      allocate (entries(2, 0:product(heading%layout(:2)) - 1), source=0_i8)
      call file%read_array(entries, size(entries, 2)*entry_bytes)
      call fail(error, damaged)
      if (heading%layout(1) > slab%grid(3) .or. any(entries(1, :) < 0 .or. entries(1, :) > slab%particles)) return
      if (sum(entries(1, :)) /= slab%particles) return
      deallocate (error)

      torus = torus_type(int(heading%layout(1)), int(heading%layout(2)), heading%layout(3) == 1)
      position = heading_bytes + size(entries, 2)*entry_bytes
      do rank = 0, size(entries, 2) - 1
         old = slab%share_of(torus, rank)
         if (old%first < share%first + share%planes .and. share%first < old%first + old%planes &
             .and. (old%clones /= share%clones .or. old%clone == share%clone)) then
            call file%seek(position)
            call read_markers(file, entries(1, rank), entries(2, rank), store, share, error)
            if (allocated(error)) return
         end if
         position = position + entries(1, rank)*marker_bytes
      end do
   end subroutine read_share

   subroutine read_markers(file, count, expected_digest, store, share, error)
      type(reader_type), intent(inout) :: file
      integer(i8), intent(in) :: count, expected_digest
      type(particle_store), intent(inout) :: store
      type(share_type), intent(in) :: share
      type(error_type), allocatable, intent(out) :: error
      real(dp), allocatable :: markers(:, :)
      integer(i8) :: first, length, digest, i

      allocate (markers(marker_reals - 1, chunk))
      digest = 0
      do first = 0, count - 1, chunk
         length = min(chunk, count - first)
         call file%read_array(markers, length*marker_bytes)
         if (.not. file%whole) exit
         call digest_more(digest, markers(:, :length))
         do i = 1, length
            if (.not. share%owns(int(markers(number, i), i8), markers(z, i))) cycle
            call store%reserve(store%count + 1, error)
            if (allocated(error)) return
            store%count = store%count + 1
            store%values(:, store%count) = markers(:, i)
         end do
      end do
      if (.not. file%whole .or. digest /= expected_digest) call fail(error, damaged)
   end subroutine read_markers
end module gb_pic_checkpoint
