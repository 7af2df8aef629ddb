!> What gyrobench-transpose is asked for.
module gb_transpose_settings
   use gb_exchange, only: array_kind
   use gb_exchange_options, only: exchange_settings, read_exchange_settings
   use gb_fft_options, only: read_fft_options
   use gb_kinds, only: dp, i8
   use gb_options, only: option_set
   implicit none (type, external)
   private
   public :: transpose_settings, read_settings

   !> Keeps every byte count within 64 bits.
   real(dp), parameter :: most_elements = 2.0_dp**52

   type :: transpose_settings
      integer(i8) :: grid(2) = [4096, 3072]
      type(array_kind) :: arrays
      type(exchange_settings) :: exchanges
      character(8) :: fftw_effort = "patient"
      character(:), allocatable :: wisdom
   end type transpose_settings

contains

   subroutine read_settings(self, options, ranks)
      type(transpose_settings), intent(out) :: self
      type(option_set), intent(inout) :: options
      integer, intent(in) :: ranks
      character(14) :: element
      integer(i8) :: pair_bytes

      element = "complex-double"
      pair_bytes = 0
      ! These are parameters only where they are used, so that a record without them is of the same problem.
      options%shapes_work = .false.
      call options%choice("element", element, "complex-double|complex-single|real-double|real-single", &
                          "What the matrix holds.")
      call options%flag("own-arrays", self%arrays%own, "Work on private arrays, as a code's own are.")
      call options%get("pair-bytes", pair_bytes, &
                       "In place of --grid: the matrix in which each rank sends each other this many bytes.", &
                       0_i8, 2_i8**40)
      options%shapes_work = .true.
      if (element /= "complex-double") call options%parameters%set("element", trim(element))
      if (self%arrays%own) call options%parameters%set("own_arrays", .true.)
      if (element /= "complex-double") self%arrays%element_bytes = merge(4, 8, element == "real-single")

      if (pair_bytes > 0) self%grid = ranks*squarest(pair_bytes/self%arrays%element_bytes)
      call options%get("grid", self%grid, "rows,columns", "The size of the matrix.", least=1)
      if (product(real(self%grid, dp)) > most_elements) then
         call options%reject("grid", "has more than 2^52 elements", "65536,65536")
      else if (mod(pair_bytes, self%arrays%element_bytes) /= 0) then
         call options%reject("pair-bytes", "is no whole number of "//trim(element)//" elements", "1024")
      else if (pair_bytes > 0 .and. any(self%grid /= ranks*squarest(pair_bytes/self%arrays%element_bytes))) then
         call options%reject("pair-bytes", "and --grid both give the matrix; leave one out", "0")
      end if
      call read_exchange_settings(self%exchanges, options)
      call read_fft_options(options, self%fftw_effort, self%wisdom)
   end subroutine read_settings

   pure function squarest(area) result(sides)
      integer(i8), intent(in) :: area
      integer(i8) :: sides(2), side

      do side = int(sqrt(real(area, dp)), i8), 2, -1
         if (mod(area, side) == 0) exit
      end do
      sides = [max(1_i8, area)/max(1_i8, side), max(1_i8, side)]
   end function squarest
end module gb_transpose_settings
