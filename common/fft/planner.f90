!> How hard FFTW plans, and the wisdom that saves it from planning again at the next launch.
module gb_fft_planner
   use, intrinsic :: iso_c_binding, only: c_associated, c_int, c_null_char, c_ptr
   use gb_errors, only: error_type, fail
   use gb_fftw, only: FFTW_ESTIMATE, FFTW_MEASURE, FFTW_PATIENT, fftw_export_wisdom_to_filename, &
                      fftw_export_wisdom_to_string, fftw_import_wisdom_from_filename, fftw_import_wisdom_from_string
   use gb_group, only: rank_group
   use gb_system, only: append_to_file, free_aligned, from_c
   implicit none (type, external)
   private
   public :: effort_flag, load_wisdom, save_wisdom

contains

   pure integer(c_int) function effort_flag(effort)
      character(*), intent(in) :: effort

      effort_flag = FFTW_ESTIMATE
      if (effort == "measure") effort_flag = FFTW_MEASURE
      if (effort == "patient") effort_flag = FFTW_PATIENT
   end function effort_flag

   !> Collective. Only rank 0 reads. An empty path, a new file, or wisdom from another FFTW means planning afresh.
   subroutine load_wisdom(path, group, error)
      character(*), intent(in) :: path
      type(rank_group), intent(in) :: group
      type(error_type), allocatable, intent(out) :: error
      character(:), allocatable :: wisdom
      type(c_ptr) :: exported
      integer(c_int) :: accepted

      if (len(path) == 0) return
      wisdom = ""
      if (group%rank == 0) then
         call check_wisdom_file(path, error)
         if (.not. allocated(error)) accepted = fftw_import_wisdom_from_filename(path//c_null_char)
         exported = fftw_export_wisdom_to_string()
         if (c_associated(exported)) wisdom = from_c(exported)
         call free_aligned(exported)
      end if
      call group%agree(error)
      call group%broadcast(wisdom, 0)
      if (group%rank /= 0) accepted = fftw_import_wisdom_from_string(wisdom//c_null_char)
   end subroutine load_wisdom

   !> Saving replaces the file, so it must hold nothing else.
   subroutine check_wisdom_file(path, error)
      character(*), intent(in) :: path
      type(error_type), allocatable, intent(out) :: error
      character(5) :: opening
      integer :: file, status, bytes

      call append_to_file(path, "", error)
      if (.not. allocated(error)) then
         inquire (file=path, size=bytes)
         if (bytes == 0) return
         opening = ""
         open (newunit=file, file=path, action="read", access="stream", iostat=status)
         if (status == 0) then
            read (file, iostat=status) opening
            if (status /= 0) opening = ""
            close (file)
         end if
         if (opening /= "(fftw") call fail(error, "'"//path//"' holds something other than FFTW's wisdom")
      end if
      if (allocated(error)) error%message = "--wisdom: "//error%message//"; try a new file, such as fftw.wisdom"
   end subroutine check_wisdom_file

   !> Rank 0's. A failure costs only the next launch's planning time.
   subroutine save_wisdom(path, group)
      character(*), intent(in) :: path
      type(rank_group), intent(in) :: group
      integer(c_int) :: written

      if (len(path) > 0 .and. group%rank == 0) written = fftw_export_wisdom_to_filename(path//c_null_char)
   end subroutine save_wisdom
end module gb_fft_planner
