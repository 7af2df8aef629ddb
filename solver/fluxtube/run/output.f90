!> The history and the snapshot, as CSV.
module gb_fluxtube_output
   use gb_errors, only: error_type, fail
   use gb_fluxtube_budget, only: add_up
   use gb_fluxtube_history, only: column_names, history_type
   use gb_fluxtube_tables, only: table_set
   use gb_group, only: rank_group
   use gb_kinds, only: dp
   use gb_system, only: append_to_file
   implicit none (type, external)
   private
   public :: begin_history, extend_history, begin_snapshot, write_snapshot

   character(*), parameter :: newline = new_line("a")

contains

   subroutine begin_history(path, error)
      character(*), intent(in) :: path
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: heading
      integer :: i

      heading = trim(column_names(1))
      do i = 2, size(column_names)
         heading = heading//","//trim(column_names(i))
      end do
      call begin_table("history", path, heading, error)
   end subroutine begin_history

   subroutine begin_snapshot(path, error)
      character(*), intent(in) :: path
      type(error_type), allocatable, intent(out) :: error

      call begin_table("snapshot", path, "z,kx,ky,real,imaginary", error)
   end subroutine begin_snapshot

   !> Replaces an earlier table of the same kind, and nothing else.
   subroutine begin_table(option, path, heading, error)
      character(*), intent(in) :: option, path, heading
      type(error_type), allocatable, intent(out) :: error
      character(min(len(heading), 16)) :: opening
      integer :: file, status, bytes

      call append_to_file(path, "", error)
      if (.not. allocated(error)) inquire (file=path, size=bytes)
      if (.not. allocated(error) .and. bytes /= 0) then
         opening = ""
         open (newunit=file, file=path, access="stream", iostat=status)
         if (status == 0) then
            read (file, iostat=status) opening
            if (status == 0 .and. opening == heading(:len(opening))) then
               rewind (file)
               endfile (file)
            end if
            close (file)
         end if
         if (opening /= heading(:len(opening))) call fail(error, "'"//path//"' holds something other than a "//option)
      end if
      if (.not. allocated(error)) call append_to_file(path, heading//newline, error)
      if (allocated(error)) error%message = "--"//option//": "//error%message//"; try a new file, such as run.csv"
   end subroutine begin_table

   subroutine extend_history(path, history, first_row, error)
      character(*), intent(in) :: path
      type(history_type), intent(in) :: history
      integer, intent(in) :: first_row
      type(error_type), allocatable, intent(out) :: error

      if (first_row <= history%rows) call append_rows(path, history%table(:, first_row:history%rows), error)
   end subroutine extend_history

   subroutine append_rows(path, rows, error)
      character(*), intent(in) :: path
      real(dp), intent(in) :: rows(:, :)
      type(error_type), allocatable, intent(out) :: error
      integer, parameter :: width = 17
      character(:), allocatable :: text
      character(width) :: number
      integer :: filled, row, column

      allocate (character((width + 1)*size(rows)) :: text)
      filled = 0
      do row = 1, size(rows, 2)
         do column = 1, size(rows, 1)
            write (number, "(es17.9e3)") rows(column, row)
            if (abs(rows(column, row)) < 1.0e9_dp .and. .not. abs(mod(rows(column, row), 1.0_dp)) > 0) then
               write (number, "(i0)") nint(rows(column, row))
            end if
            number = adjustl(number)
            text(filled + 1:filled + len_trim(number) + 1) = trim(number)//merge(",", newline, column < size(rows, 1))
            filled = filled + len_trim(number) + 1
         end do
      end do
      call append_to_file(path, text(:filled), error)
   end subroutine append_rows

   !> Collective. A single mode is given at every z, and turbulence at the z nearest the outboard midplane.
   subroutine write_snapshot(path, t, potential, world, error)
      character(*), intent(in) :: path
      type(table_set), intent(in) :: t
      complex(dp), intent(in) :: potential(:, :)
      type(rank_group), intent(in) :: world
      type(error_type), allocatable, intent(out) :: error
      real(dp), allocatable, target :: flat(:)
      real(dp), pointer, contiguous :: rows(:, :)
      integer :: modes, first_z, last_z, iz, k

      associate (tube => t%tube, d => t%domain)
         modes = tube%nkx*tube%nky
         first_z = merge(0, tube%nz/2, modes == 1)
         last_z = merge(tube%nz - 1, first_z, modes == 1)
         allocate (flat(5*modes*(last_z - first_z + 1)), source=0.0_dp)
         rows(1:5, 0:size(flat)/5 - 1) => flat
         do iz = max(first_z, d%first_z), min(last_z, d%first_z + d%nz - 1)
            do k = 1, merge(d%nk, 0, all(d%place(3:) == 0))
               associate (mode => t%mode(k), value => potential(k, iz - d%first_z + 1))
                  rows(:, mode + modes*(iz - first_z)) = [tube%z(iz), tube%kx(mode), tube%ky(mode), &
                                                          real(value), aimag(value)]
               end associate
            end do
         end do
      end associate
      call add_up(world, flat)
      if (world%rank == 0) call append_rows(path, rows, error)
   end subroutine write_snapshot
end module gb_fluxtube_output
