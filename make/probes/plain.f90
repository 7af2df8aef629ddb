program probe
   implicit none (type, external)
end program probe
