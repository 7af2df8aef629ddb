!> The table on screen. It is for people: scripts read the records.
module gb_table
   use, intrinsic :: iso_fortran_env, only: output_unit
   use gb_benchmark, only: role_limit, variant_entry
   use gb_json, only: json_object
   use gb_kinds, only: dp
   use gb_measure, only: measurement
   use gb_record, only: launch_facts
   use gb_text, only: bytes_text, join, str
   use gb_workload, only: median
   implicit none (type, external)
   private
   public :: print_heading, print_row

   integer, parameter :: name_width = 28

contains

   subroutine print_heading(launch, parameters)
      type(launch_facts), intent(in) :: launch
      type(json_object), intent(in) :: parameters

      print "(a)", "gyrobench-"//launch%program_name//": "//str(launch%ranks)//" rank(s) x "//str(launch%threads) &
         //" thread(s) on "//str(launch%nodes)//" node(s)"
      print "(a)", parameters%render()
      print "(/, a, 4a12, 2x, a)", padded("variant"), "median ms", "min ms", "max ms", "sent/step", "check"
   end subroutine print_heading

   subroutine print_row(variant, label, outcome)
      type(variant_entry), intent(in) :: variant
      character(*), intent(in) :: label
      type(measurement), intent(in) :: outcome
      character(:), allocatable :: remarks, results

      if (allocated(outcome%error)) then
         print "(a, 2x, a)", padded(variant%name//label), "unavailable: "//outcome%error%message
      else
         remarks = "unverified"
         if (outcome%audit%checked) remarks = "verified"
         if (allocated(outcome%audit%wrong)) remarks = "WRONG"
         if (variant%role == role_limit) remarks = remarks//", a limit"
         if (allocated(outcome%chosen)) remarks = remarks//", chose "//outcome%chosen
         if (size(outcome%conditions) > 0) remarks = remarks//" ("//join(outcome%conditions, ", ")//")"
         associate (ms => 1000.0_dp*outcome%seconds%steps)
            print "(a, 3f12.4, a12, 2x, a)", padded(variant%name//label), median(ms), minval(ms), maxval(ms), &
               bytes_text(outcome%traffic%sent), remarks
         end associate
         results = outcome%results%brief()
         if (len(results) > 0 .and. .not. allocated(outcome%audit%wrong)) print "(4x, a)", results
      end if
      flush (output_unit)
   end subroutine print_row

   pure function padded(name)
      character(*), intent(in) :: name
      character(max(name_width, len(name))) :: padded

      padded = name
   end function padded
end module gb_table
