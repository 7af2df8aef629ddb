program probe
   implicit none (type, external)
   interface
      subroutine smpi_main() bind(c)
         implicit none (type, external)
      end subroutine smpi_main
   end interface
   call smpi_main()
end program probe
