module probe
   implicit none (type, external)
   private
end module probe
