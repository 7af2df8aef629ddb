!> One file holds a run's whole state in global order, so any decomposition can continue it.
!> docs/fluxtube.md gives the layout. A new checkpoint replaces the old one only when it is complete.
module gb_fluxtube_checkpoint
   use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char
   use mpi_f08, only: MPI_Bcast, MPI_Datatype, MPI_DOUBLE_COMPLEX, MPI_DOUBLE_PRECISION, MPI_File, MPI_File_close, &
                      MPI_File_open, MPI_File_read_all, MPI_File_set_view, MPI_File_write_all, MPI_INFO_NULL, &
                      MPI_MODE_RDONLY, MPI_MODE_WRONLY, MPI_OFFSET_KIND, MPI_ORDER_FORTRAN, MPI_STATUS_IGNORE, &
                      MPI_SUCCESS, MPI_Type_commit, MPI_Type_contiguous, MPI_Type_create_subarray, MPI_Type_free
   use gb_errors, only: error_type, fail
   use gb_fluxtube_history, only: column_names, history_type
   use gb_fluxtube_tables, only: table_set
   use gb_group, only: rank_group
   use gb_hash, only: checksum_weight
   use gb_kinds, only: complex_bytes, dp, i8, real_bytes
   use gb_system, only: append_to_file
   implicit none (type, external)
   private
   public :: progress_type, check_checkpoint_path, save_checkpoint, load_checkpoint, saved_modes, checksum

   !> What a run knows besides h.
   type :: progress_type
      integer(i8) :: steps = 0
      !> The next step's dt follows from `advection`, the bracket's frequency in the last one.
      real(dp) :: time = 0, advection = 0
      type(history_type) :: history
   end type progress_type

   character(32), parameter :: signature = "gyrobench-fluxtube checkpoint 1"
   character(*), parameter :: draft_suffix = ".partial"
   integer, parameter :: description_length = 480, scalars = 6

   interface
      integer(c_int) function rename_file(old, new) bind(c, name="rename")
         import :: c_char, c_int
         implicit none (type, external)
         ! allow(assumed-size)
         character(kind=c_char), intent(in) :: old(*), new(*)
      end function rename_file
   end interface

contains

   !> This rank's share of the sum of h's values, each weighted by a hash of its global index; and of their moduli.
   function checksum(t, h) result(sums)
      type(table_set), intent(in) :: t
      complex(dp), intent(in), contiguous :: h(:, :, :, :, :)
      real(dp) :: sums(2)
      integer(i8) :: before
      integer :: v, z, mu, s

      sums = 0
      associate (d => t%domain, tube => t%tube)
         do s = 1, d%ns
            do mu = 1, d%nmu
               do z = 1, d%nz
                  do v = 1, d%nv
                     before = d%first_z + z - 1 + tube%nz*(d%first_mu + mu - 1 + tube%nmu*(d%first_s + s - 1_i8))
                     before = (d%first_v + v - 1 + tube%nv*before)*tube%nkx*tube%nky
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

   !> For one rank, before the run: the folder can be written, and the file is new or a checkpoint.
   subroutine check_checkpoint_path(path, error)
      character(*), intent(in) :: path
      type(error_type), allocatable, intent(out) :: error
      integer(i8) :: bytes
      integer :: file, status

      call append_to_file(path//draft_suffix, "", error)
      open (newunit=file, file=path//draft_suffix, status="old", iostat=status)
      if (status == 0) close (file, status="delete")
      inquire (file=path, size=bytes)
      if (.not. allocated(error) .and. bytes > 0) then
         call open_checkpoint(path, file, error)
         if (.not. allocated(error)) close (file)
      end if
      if (allocated(error)) error%message = "--checkpoint: "//error%message//"; try a new file, such as run.checkpoint"
   end subroutine check_checkpoint_path

   subroutine open_checkpoint(path, file, error)
      character(*), intent(in) :: path
      integer, intent(out) :: file
      type(error_type), allocatable, intent(out) :: error
      character(len(signature)) :: opening
      integer :: status

      open (newunit=file, file=path, access="stream", action="read", status="old", iostat=status)
      if (status /= 0) then
         call fail(error, "cannot read '"//path//"'")
         return
      end if
      read (file, iostat=status) opening
      if (status == 0 .and. opening == signature) return
      close (file)
      call fail(error, "'"//path//"' is not a checkpoint that this version can read")
   end subroutine open_checkpoint

   !> Zeros if the file does not say. Loading it then tells what is wrong with it.
   function saved_modes(path) result(modes)
      character(*), intent(in) :: path
      integer(i8) :: modes(2)
      character(*), parameter :: label = " --modes "
      character(description_length) :: description
      type(error_type), allocatable :: error
      integer :: file, status

      modes = 0
      call open_checkpoint(path, file, error)
      if (allocated(error)) return
      read (file, iostat=status) description
      close (file)
      if (status == 0) read (description(index(description, label) + len(label):), *, iostat=status) modes
      if (status /= 0) modes = 0
   end function saved_modes

   pure integer(i8) function header_bytes(rows)
      integer, intent(in) :: rows

      header_bytes = len(signature) + description_length + real_bytes*(scalars + int(rows, i8)*size(column_names))
   end function header_bytes

   !> Collective.
   subroutine save_checkpoint(path, description, progress, t, h, world, error)
      character(*), intent(in) :: path, description
      type(progress_type), intent(in) :: progress
      type(table_set), intent(in) :: t
      complex(dp), intent(inout), contiguous :: h(:, :, :, :, :)
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      character(description_length) :: padded
      real(dp) :: sums(2)
      integer :: file, status, closing

      sums = checksum(t, h)
      sums = [world%total(sums(1)), world%total(sums(2))]
      padded = description
      status = 0
      associate (history => progress%history, draft => path//draft_suffix)
         if (world%rank == 0) then
            open (newunit=file, file=draft, access="stream", action="write", status="replace", iostat=status)
            if (status == 0) then
               write (file, iostat=status) signature, padded, real(progress%steps, dp), progress%time, &
                  progress%advection, sums, real(history%rows, dp), history%table(:, :history%rows)
               close (file, iostat=closing)
               if (status == 0) status = closing
            end if
         end if
         if (.not. world%any(status /= 0)) then
            call move_values(draft, header_bytes(history%rows), t, h, world, .true., status)
         end if
         if (.not. world%any(status /= 0) .and. world%rank == 0) then
            if (.not. is_complete(draft, history%rows, t)) status = 1
            if (status == 0) status = rename_file(draft//c_null_char, path//c_null_char)
         end if
      end associate
      if (world%any(status /= 0)) call fail(error, "cannot write the checkpoint '"//path//"'")
   end subroutine save_checkpoint

   logical function is_complete(path, rows, t)
      character(*), intent(in) :: path
      integer, intent(in) :: rows
      type(table_set), intent(in) :: t
      integer(i8) :: bytes

      inquire (file=path, size=bytes)
      is_complete = bytes == header_bytes(rows) + complex_bytes*product(int(global_shape(t), i8))
   end function is_complete

   !> Collective.
   subroutine load_checkpoint(path, description, progress, t, h, world, error)
      character(*), intent(in) :: path, description
      type(progress_type), intent(out) :: progress
      type(table_set), intent(in) :: t
      complex(dp), intent(inout), contiguous :: h(:, :, :, :, :)
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      real(dp) :: values(scalars), sums(2)
      integer :: status

      if (world%rank == 0) call read_header(path, description, t, values, progress%history%table, error)
      call world%agree(error)
      if (.not. allocated(error)) then
         call MPI_Bcast(values, scalars, MPI_DOUBLE_PRECISION, 0, world%comm)
         progress%steps = nint(values(1), i8)
         progress%time = values(2)
         progress%advection = values(3)
         progress%history%rows = nint(values(6))
         if (world%rank /= 0) allocate (progress%history%table(size(column_names), progress%history%rows))
         call MPI_Bcast(progress%history%table, size(progress%history%table), MPI_DOUBLE_PRECISION, 0, world%comm)
         call move_values(path, header_bytes(progress%history%rows), t, h, world, .false., status)
         sums = checksum(t, h)
         sums = [world%total(sums(1)), world%total(sums(2))]
         if (world%any(status /= 0 .or. .not. all(abs(sums - values(4:5)) <= 1.0e-11_dp*values(5)))) then
            call fail(error, "'"//path//"' is damaged: its values do not match its checksum")
         end if
      end if
      if (allocated(error)) error%message = "--restart: "//error%message
   end subroutine load_checkpoint

   subroutine read_header(path, description, t, values, table, error)
      character(*), intent(in) :: path, description
      type(table_set), intent(in) :: t
      real(dp), intent(out) :: values(scalars)
      real(dp), allocatable, intent(out) :: table(:, :)
      type(error_type), allocatable, intent(out) :: error
      character(description_length) :: found
      integer :: file, status

      call open_checkpoint(path, file, error)
      if (allocated(error)) return
      read (file, iostat=status) found, values
      if (status == 0 .and. found /= description) then
         call fail(error, "'"//path//"' is of another problem; try "//trim(found))
      else if (status == 0 .and. values(6) >= 1 .and. values(6) < 2.0_dp**26) then
         allocate (table(size(column_names), nint(values(6))))
         read (file, iostat=status) table
      end if
      close (file)
      if (allocated(error)) return
      if (status == 0 .and. allocated(table)) then
         if (is_complete(path, size(table, 2), t)) return
      end if
      call fail(error, "'"//path//"' is damaged: it has the wrong length")
   end subroutine read_header

   pure function global_shape(t)
      type(table_set), intent(in) :: t
      integer :: global_shape(5)

      global_shape = [t%tube%nkx*t%tube%nky, t%tube%nv, t%tube%nz, t%tube%nmu, t%tube%ns]
   end function global_shape

   !> Collective. A slab at a time, which keeps MPI's counts and its buffers small.
   subroutine move_values(path, offset, t, h, world, writes, status)
      character(*), intent(in) :: path
      integer(i8), intent(in) :: offset
      type(table_set), intent(in) :: t
      complex(dp), intent(inout), contiguous, target :: h(:, :, :, :, :)
      type(rank_group), intent(in) :: world
      logical, intent(in) :: writes
      integer, intent(out) :: status
      complex(dp), target :: nothing(1, 1, 1)
      complex(dp), pointer, contiguous :: slab(:, :, :)
      type(MPI_File) :: file
      type(MPI_Datatype) :: block, plane
      integer :: statuses(3), i, planes

      call MPI_File_open(world%comm, path, merge(MPI_MODE_WRONLY, MPI_MODE_RDONLY, writes), MPI_INFO_NULL, file, status)
      if (world%any(status /= MPI_SUCCESS)) return
      associate (d => t%domain)
         ! MPI has no empty subarrays. A rank that owns nothing views the first element, and moves none of it.
         call MPI_Type_create_subarray(5, global_shape(t), merge(shape(h), 1, size(h, kind=i8) > 0), &
                                       merge([d%first_ky*d%nkx, d%first_v, d%first_z, d%first_mu, d%first_s], 0, &
                                             size(h, kind=i8) > 0), MPI_ORDER_FORTRAN, MPI_DOUBLE_COMPLEX, block)
         call MPI_Type_contiguous(max(1, d%nk), MPI_DOUBLE_COMPLEX, plane)
         call MPI_Type_commit(block)
         call MPI_Type_commit(plane)
         statuses = MPI_SUCCESS
         call MPI_File_set_view(file, int(offset, MPI_OFFSET_KIND), MPI_DOUBLE_COMPLEX, block, "native", &
                                MPI_INFO_NULL, statuses(1))
         do i = 0, int(world%largest(int(d%slabs, i8))) - 1
            planes = merge(d%nv*d%nz, 0, i < d%slabs .and. d%nk > 0)
            slab => nothing
            if (planes > 0) slab => h(:, :, :, mod(i, d%nmu) + 1, i/d%nmu + 1)
            if (writes) call MPI_File_write_all(file, slab, planes, plane, MPI_STATUS_IGNORE, status)
            if (.not. writes) call MPI_File_read_all(file, slab, planes, plane, MPI_STATUS_IGNORE, status)
            if (status /= MPI_SUCCESS) statuses(2) = status
         end do
      end associate
      call MPI_File_close(file, statuses(3))
      call MPI_Type_free(block)
      call MPI_Type_free(plane)
      status = count(statuses /= MPI_SUCCESS)
   end subroutine move_values
end module gb_fluxtube_checkpoint
