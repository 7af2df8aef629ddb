!> gyro-bracket METHOD IN OUT. IN holds ni, nn and the slices as 64-bit integers, then f and g. OUT gets {f,g}.
program gyro_bracket
   use gb_errors, only: error_type
   use gb_gyro_bracket, only: bracket_type
   use gb_gyro_brackets_direct, only: new_direct_bracket
   use gb_gyro_brackets_fft, only: new_fft_bracket
   use gb_kinds, only: dp, i8
   use gb_options, only: command_arguments
   use gb_text, only: string
   implicit none (type, external)
   type(string), allocatable :: arguments(:)
   class(bracket_type), allocatable :: bracket
   type(error_type), allocatable :: error
   complex(dp), allocatable :: f(:), g(:)
   integer(i8) :: ni, nn, slices
   integer :: file

   call command_arguments(arguments)
   open (newunit=file, file=arguments(2)%text, access="stream", action="read")
   read (file) ni, nn, slices
   allocate (f(ni*nn*slices), g(ni*nn*slices))
   read (file) f, g
   close (file)

   if (arguments(1)%text == "fft") then
      call new_fft_bracket(bracket, ni, nn, "estimate", error)
   else
      call new_direct_bracket(bracket, ni, nn, error)
   end if
   if (allocated(error)) error stop error%message
   call bracket%apply(f, g, 0_i8, slices)
   call bracket%free()

   open (newunit=file, file=arguments(3)%text, access="stream", action="write")
   write (file) f
   close (file)
end program gyro_bracket
