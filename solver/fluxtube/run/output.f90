!> The history and the snapshot, as CSV.
module gb_fluxtube_output
   use gb_errors, only: error_type
   use gb_files, only: append_to_file, check_replaceable, replace_file
   use gb_fluxtube_budget, only: add_up
   use gb_fluxtube_history, only: column_names, history_type
   use gb_fluxtube_tables, only: table_set
   use gb_group, only: rank_group
   use gb_kinds, only: dp
   implicit none (type, external)
   private
   public :: begin_history, extend_history, check_snapshot_path, write_snapshot

   character(*), parameter :: newline = new_line("a"), snapshot_heading = "z,kx,ky,real,imaginary"//newline

contains

   !> Replaces an earlier history with the rows so far, which a restart brings.
   subroutine begin_history(path, history, error)
      character(*), intent(in) :: path
      type(history_type), intent(in) :: history
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: text
      integer :: i

      text = trim(column_names(1))
      do i = 2, size(column_names)
         text = text//","//trim(column_names(i))
      end do
      call check_replaceable(path, text, "a history", error)
      text = text//newline
      if (history%rows > 0) text = text//as_csv(history%table(:, :history%rows))
      if (.not. allocated(error)) call replace_file(path, text, error)
      if (allocated(error)) error%message = "--history: "//error%message//"; try a new file, such as history.csv"
   end subroutine begin_history

   !> Appends the history's latest row to the file.
   subroutine extend_history(path, history, error)
      character(*), intent(in) :: path
      type(history_type), intent(in) :: history
      type(error_type), allocatable, intent(out) :: error

      call append_to_file(path, as_csv(history%table(:, history%rows:history%rows)), error)
      if (allocated(error)) error%message = "--history: "//error%message
   end subroutine extend_history

   subroutine check_snapshot_path(path, error)
      character(*), intent(in) :: path
      type(error_type), allocatable, intent(out) :: error

      call check_replaceable(path, snapshot_heading, "a snapshot", error)
      if (allocated(error)) error%message = "--snapshot: "//error%message//"; try a new file, such as snapshot.csv"
   end subroutine check_snapshot_path

   pure function as_csv(rows) result(text)
      real(dp), intent(in) :: rows(:, :)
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
      text = text(:filled)
   end function as_csv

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
      if (world%rank == 0) call replace_file(path, snapshot_heading//as_csv(rows), error)
      if (allocated(error)) error%message = "--snapshot: "//error%message
   end subroutine write_snapshot
end module gb_fluxtube_output
