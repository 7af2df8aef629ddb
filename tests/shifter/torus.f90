!> Properties of the decomposition's arithmetic, for every small torus. Needs no MPI.
program torus_test
   use gb_shifter_torus, only: torus_type
   implicit none (type, external)
   type(torus_type) :: torus
   integer, allocatable :: ranks(:), lanes(:)
   integer :: domains, rings, order, reach, offset, left, hops, distance, i

   do domains = 1, 20
      do rings = 1, 4
         do order = 0, 1
            torus = torus_type(domains, rings, order == 1)
            ranks = [(i, i=0, domains*rings - 1)]
            if (any(torus%rank_at(torus%domain_of(ranks) - domains, torus%ring_of(ranks)) /= ranks)) error stop "ranks"
         end do
      end do
      do reach = 1, 3
         lanes = torus%lanes(reach)
         if (any([(count(modulo(lanes - lanes(i), domains) == 0), i=1, size(lanes))] /= 1)) error stop "a repeated peer"
         if (any([(count(modulo(lanes + lanes(i), domains) == 0), i=1, size(lanes))] /= 1)) error stop "a one-way peer"
         do offset = -2*domains, 2*domains
            left = offset
            distance = min(modulo(offset, domains), modulo(-offset, domains))
            do hops = 1, (distance + reach - 1)/reach
               if (all(lanes /= torus%hop(left, reach))) error stop "a hop without a lane"
               left = left - torus%hop(left, reach)
            end do
            if (modulo(left, domains) /= 0) error stop "a detour"
         end do
      end do
   end do
   print "(a)", "ok"
end program torus_test
