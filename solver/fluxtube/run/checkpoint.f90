!> One file holds a run's whole state in global order, so any decomposition can continue it.
!> docs/fluxtube.md gives the layout. A new checkpoint replaces the old one only when it is complete.
module gb_fluxtube_checkpoint
   use gb_audit, only: checksum_weight
   use gb_draft, only: begin_draft, draft_type
   use gb_errors, only: error_type, fail
   use gb_files, only: open_to_read, reader_type, stored_bytes
   use gb_fluxtube_history, only: column_names, history_type
   use gb_fluxtube_tables, only: table_set
   use gb_group, only: rank_group
   use gb_kinds, only: complex_bytes, dp, i8, real_bytes
   use gb_text, only: parse_real, starts_with, str
   implicit none (type, external)
   private
   public :: progress_type, signature, check_restart_path, save_checkpoint, load_checkpoint
   public :: recall_defaults, checksum

   !> What a run knows besides h.
   type :: progress_type
      integer(i8) :: steps = 0
      !> The next step's dt follows from `advection`, the bracket's frequency in the last one.
      real(dp) :: time = 0, advection = 0
      type(history_type) :: history
   end type progress_type

   character(32), parameter :: signature = "gyrobench-fluxtube checkpoint 1"
   integer, parameter :: description_length = 480, scalars = 6
   !> Follows the description in the file. A restart may change it.
   character(*), parameter :: dissipation_option = " --dissipation "

contains

   !> This rank's share of the sum of h's values, each weighted by a hash of its global index; and of their moduli.
   function checksum(t, h) result(sums)
      type(table_set), intent(in) :: t
      complex(dp), intent(in), contiguous :: h(:, :, :, :, :)
      real(dp) :: sums(2)
      integer(i8) :: before
      integer :: v, z, mu, s

      sums = 0
      associate (d => t%domain)
         do s = 1, d%ns
            do mu = 1, d%nmu
               do z = 1, d%nz
                  do v = 1, d%nv
                     before = values_before(t, v, z, mu, s)
                     associate (re => real(h(:, v, z, mu, s), dp), im => aimag(h(:, v, z, mu, s)))
                        sums(1) = sums(1) + sum(re*checksum_weight(2*(before + t%mode)) &
                                                + im*checksum_weight(2*(before + t%mode) + 1))
                        sums(2) = sums(2) + sum(abs(re) + abs(im))
                     end associate
                  end do
               end do
            end do
         end do
      end associate
   end function checksum

   pure integer(i8) function values_bytes(t)
      type(table_set), intent(in) :: t

      values_bytes = complex_bytes*t%tube%nkx*t%tube%nky*t%tube%nv*t%tube%nz*t%tube%nmu*t%tube%ns
   end function values_bytes

   !> How many values of the whole h come before the plane that has these indices on this rank.
   pure integer(i8) function values_before(t, v, z, mu, s) result(before)
      type(table_set), intent(in) :: t
      integer, intent(in) :: v, z, mu, s

      associate (d => t%domain, tube => t%tube)
         before = d%first_z + z - 1 + tube%nz*(d%first_mu + mu - 1 + tube%nmu*(d%first_s + s - 1_i8))
         before = (d%first_v + v - 1 + tube%nv*before)*tube%nkx*tube%nky
      end associate
   end function values_before

   !> This rank's h lies in the file in runs of `length` values. These are their places, in bytes after the header.
   pure subroutine list_runs(t, places, length)
      type(table_set), intent(in) :: t
      integer(i8), allocatable, intent(out) :: places(:)
      integer(i8), intent(out) :: length
      integer :: planes, v, z, mu, s

      associate (d => t%domain)
         planes = merge(max(1, d%nv), 1, d%nky == t%tube%nky)
         length = int(d%nk, i8)*planes
         places = [((((values_before(t, v, z, mu, s), v=1, d%nv, planes), z=1, d%nz), mu=1, d%nmu), s=1, d%ns)]
         places = complex_bytes*(pack(places, length > 0) + d%first_ky*d%nkx)
      end associate
   end subroutine list_runs

   pure integer(i8) function header_bytes(rows)
      integer, intent(in) :: rows

      header_bytes = len(signature) + description_length + real_bytes*(scalars + int(rows, i8)*size(column_names))
   end function header_bytes

   !> Collective.
   subroutine save_checkpoint(path, description, progress, t, h, world, error)
      character(*), intent(in) :: path, description
      type(progress_type), intent(in) :: progress
      type(table_set), intent(in) :: t
      complex(dp), intent(in), contiguous, target :: h(:, :, :, :, :)
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      character(description_length) :: padded
      complex(dp), pointer, contiguous :: runs(:, :)
      integer(i8), allocatable :: places(:)
      integer(i8) :: length, i
      real(dp) :: sums(2)
      type(draft_type) :: draft

      sums = checksum(t, h)
      sums = [world%total(sums(1)), world%total(sums(2))]
      padded = description//dissipation_option//str(t%tube%dissipation)
      associate (rows => progress%history%rows)
         call begin_draft(draft, path, header_bytes(rows) + values_bytes(t), world)
         if (world%rank == 0) then
            call draft%write_at(0_i8, [signature//padded], len(signature//padded, i8))
            call draft%write_at(len(signature//padded, i8), [real(progress%steps, dp), progress%time, &
                                progress%advection, sums, real(rows, dp), progress%history%table(:, :rows)], &
                                header_bytes(rows) - len(signature//padded))
         end if
         call list_runs(t, places, length)
         runs(1:length, 1:size(places)) => h
         do i = 1, size(places)
            call draft%write_at(header_bytes(rows) + places(i), runs(:, i), complex_bytes*length)
         end do
      end associate
      call draft%commit(error, keep=.true.)
      if (allocated(error)) error%message = "--checkpoint: "//error%message
   end subroutine save_checkpoint

   !> What a restart takes from its checkpoint, unless options say otherwise. load_checkpoint reports a bad file.
   subroutine recall_defaults(path, case, grid, modes, dissipation)
      character(*), intent(in) :: path, case
      integer(i8), intent(inout) :: grid(6), modes(2)
      real(dp), intent(inout) :: dissipation
      !> The default of the versions whose checkpoints state none.
      real(dp), parameter :: unstated = 0.1_dp
      character(:), allocatable :: text, stated
      type(error_type), allocatable :: error
      type(reader_type) :: file
      integer(i8) :: sizes(8)
      real(dp) :: rate
      integer :: status
      logical :: ok

      call open_to_read(file, path)
      call file%read_text(text, len(signature) + description_length)
      call file%close(error)
      if (.not. starts_with(text, signature//"--case "//case)) return
      stated = after(" --grid ")//" "//after(" --modes ")
      sizes = 0
      read (stated, *, iostat=status) sizes
      if (status /= 0 .or. any(sizes < 1 .or. sizes > huge(0))) return
      grid = sizes(:6)
      modes = sizes(7:)
      if (case == "nonlinear") dissipation = unstated
      call parse_real(after(dissipation_option), rate, ok)
      if (ok) dissipation = rate

   contains

      pure function after(label)
         character(*), intent(in) :: label
         character(:), allocatable :: after

         after = text(index(text//label, label) + len(label):)
         after = after(:index(after//" ", " ") - 1)
      end function after
   end subroutine recall_defaults

   !> Collective. A rank that could not recall the defaults would set up another problem than the rest.
   subroutine check_restart_path(path, world, error)
      character(*), intent(in) :: path
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      type(reader_type) :: file

      call open_to_read(file, path)
      call file%close(error)
      call world%agree(error)
      if (allocated(error)) error%message = "--restart: "//error%message
   end subroutine check_restart_path

   !> Collective.
   subroutine load_checkpoint(path, description, progress, t, h, world, error)
      character(*), intent(in) :: path, description
      type(progress_type), intent(out) :: progress
      type(table_set), intent(in) :: t
      complex(dp), intent(inout), contiguous, target :: h(:, :, :, :, :)
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      real(dp) :: values(scalars), sums(2)
      complex(dp), pointer, contiguous :: runs(:, :)
      integer(i8), allocatable :: places(:)
      integer(i8) :: length, i
      type(reader_type) :: file

      call open_to_read(file, path)
      call read_header(file, stored_bytes(path), description, t, values, progress%history%table, error)
      if (.not. allocated(error)) then
         progress%steps = nint(values(1), i8)
         progress%time = values(2)
         progress%advection = values(3)
         progress%history%rows = nint(values(6))
         call list_runs(t, places, length)
         runs(1:length, 1:size(places)) => h
         do i = 1, size(places)
            call file%seek(header_bytes(progress%history%rows) + places(i))
            call file%read_array(runs(:, i), complex_bytes*length)
         end do
      end if
      if (allocated(error)) error%message = "'"//path//"' "//error%message
      call file%close(error)
      call world%agree(error)
      if (.not. allocated(error)) then
         sums = checksum(t, h)
         sums = [world%total(sums(1)), world%total(sums(2))]
         if (.not. (file%whole .and. all(abs(sums - values(4:5)) <= 1.0e-11_dp*values(5)))) then
            call fail(error, "'"//path//"' is damaged: its values do not match its checksum")
         end if
         call world%agree(error)
      end if
      if (allocated(error)) error%message = "--restart: "//error%message
   end subroutine load_checkpoint

   !> `bytes` is the file's length, which must be what the header implies.
   subroutine read_header(file, bytes, description, t, values, table, error)
      type(reader_type), intent(inout) :: file
      integer(i8), intent(in) :: bytes
      character(*), intent(in) :: description
      type(table_set), intent(in) :: t
      real(dp), intent(out) :: values(scalars)
      real(dp), allocatable, intent(out) :: table(:, :)
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: opening, found
      integer :: rows

      values = 0
      call file%read_text(opening, len(signature))
      call file%read_text(found, description_length)
      call file%read_array(values, real_bytes*size(values, kind=i8))
      found = found(:index(found//dissipation_option, dissipation_option) - 1)
      rows = 0
      if (values(6) >= 1 .and. values(6) < 2.0_dp**26) rows = nint(values(6))
      if (opening /= signature) then
         call fail(error, "is not a checkpoint that this version can read")
      else if (file%whole .and. found /= description) then
         call fail(error, "is of another problem; try "//trim(found))
      else if (rows == 0 .or. bytes /= header_bytes(rows) + values_bytes(t)) then
         call fail(error, "is damaged: it has the wrong length")
      else
         allocate (table(size(column_names), rows))
         call file%read_array(table, real_bytes*size(table, kind=i8))
      end if
   end subroutine read_header
end module gb_fluxtube_checkpoint
