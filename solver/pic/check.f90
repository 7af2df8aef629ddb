!> What must hold after any step, to round-off. The growth rate against theory is `gyrobench validate`'s to check.
module gb_pic_check
   use, intrinsic :: iso_c_binding, only: c_int, c_ptr
   use gb_audit, only: audit_type, checksum_weight, deviation
   use gb_fftw, only: fftw_destroy_plan, FFTW_ESTIMATE, fftw_execute_dft_r2c, fftw_plan_dft_r2c_2d
   use gb_group, only: rank_group
   use gb_hash, only: hash
   use gb_kinds, only: dp, i8, pi
   use gb_pic_field, only: field_solver
   use gb_pic_kernels, only: marker_kernels
   use gb_pic_markers, only: count_markers, first_number, marker_reals, new_marker, number, speed, weight, x, y, z
   use gb_pic_slab, only: share_type, slab_type
   use gb_reduction, only: sum_over
   use gb_shifter_store, only: particle_store
   use gb_text, only: str
   implicit none (type, external)
   private
   public :: check_markers, check_coupling, check_field

   real(dp), parameter :: tolerance = 1e-11_dp

contains

   !> Collective. Each marker exists once, has the constants of its birth, and has streamed to the rank that holds it.
   subroutine check_markers(audit, store, slab, share, done, world)
      type(audit_type), intent(inout) :: audit
      type(particle_store), intent(in) :: store
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      integer(i8), intent(in) :: done
      type(rank_group), intent(in) :: world
      real(dp) :: born(marker_reals - 1), scales(3), altered, misplaced, checksum, turns
      integer(i8) :: n, strays, unmatched, surplus, i

      scales = slab%cells_per_length()
      strays = 0
      unmatched = 0
      altered = 0
      misplaced = 0
      checksum = 0
      !$omp parallel do private(n, born, turns) reduction(+:strays, unmatched, checksum) &
      !$omp reduction(max:altered, misplaced)
      do i = 1, store%count
         n = 0
         if (store%values(number, i) >= 0 .and. store%values(number, i) < real(slab%particles, dp)) then
            n = int(store%values(number, i), i8)
         end if
         born = new_marker(slab, n)
         altered = max(altered, maxval(deviation(store%values(speed:number, i), born(speed:number))))
         if (.not. slab%nonlinear) altered = max(altered, maxval(deviation(store%values(x:y, i), born(x:y))))
         turns = (born(z) + born(speed)*slab%dt*scales(3)*real(done, dp) - store%values(z, i))/real(slab%grid(3), dp)
         misplaced = max(misplaced, deviation(turns, anint(turns)))
         if (.not. share%owns(n, store%values(z, i))) strays = strays + 1
         unmatched = unmatched + (hash(n, -1_i8) - 2_i8**31)
         checksum = checksum + checksum_weight(n)*store%values(weight, i)
      end do
      n = first_number(slab, share, share%first)
      do i = 0, count_markers(slab, share) - 1
         unmatched = unmatched - (hash(n + i*share%clones, -1_i8) - 2_i8**31)
      end do
      unmatched = modulo(world%total(modulo(unmatched, 2_i8**32)), 2_i8**32)
      surplus = world%total(store%count) - slab%particles

      audit%checksum = checksum
      call audit%require(surplus == 0, "the number of markers has changed by "//str(surplus))
      call audit%require_within("a marker's constant of motion", altered, tolerance)
      call audit%require_within("a marker's place along the field", misplaced, tolerance + 1e-13_dp*real(done, dp))
      call audit%require(strays == 0, str(strays)//" marker(s) belong to another rank")
      call audit%require(unmatched == 0, "some markers are lost and as many duplicated")
   end subroutine check_markers

   !> Collective. The grid holds the markers' charge; and the gather is the deposit's adjoint, so a clone's energy in
   !> the potential is the same from either side. Both need the ghost planes to be right.
   subroutine check_coupling(audit, store, kernels, field)
      type(audit_type), intent(inout) :: audit
      type(particle_store), intent(in) :: store
      type(marker_kernels), intent(in) :: kernels
      type(field_solver), intent(in) :: field
      real(dp) :: mean, gradient(3), energy, own(4), sums(4)
      integer(i8) :: i

      energy = 0
      !$omp parallel do private(mean, gradient) reduction(+:energy)
      do i = 1, store%count
         call kernels%gather(store%values(:, i), field%potential, mean, gradient)
         energy = energy + store%values(weight, i)*mean
      end do
      associate (weights => store%values(weight, :store%count), last => kernels%share%planes - 1)
         own(1) = sum(weights) - sum(field%charge(:, :, :last, 0))
         own(2) = sum(abs(weights))
         own(3) = energy - sum(field%charge(:, :, :last, 0)*field%potential(:, :, :last))
         own(4) = own(2)*maxval(abs(field%potential))
      end associate
      call sum_over(field%torus, own, sums)
      call audit%require_within("the charge on the grid", sums(1)/(sums(2) + tiny(sums)), tolerance)
      call audit%require_within("the markers' energy in the field", sums(3)/(sums(4) + tiny(sums)), tolerance)
   end subroutine check_coupling

   !> Collective. The field equation, by other transforms than the solver's: for every wave across the field, with
   !> one harmonic along it. So a wrong value anywhere in a transpose shows.
   subroutine check_field(audit, slab, share, field, world)
      type(audit_type), intent(inout) :: audit
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      type(field_solver), intent(in) :: field
      type(rank_group), intent(in) :: world
      complex(dp), allocatable :: charge(:, :), potential(:, :)
      real(dp) :: worst, scale, response, strongest
      integer(i8) :: l, m

      call sample_spectrum(field%charge(:, :, :, 0), slab, share, world, charge)
      call sample_spectrum(field%potential, slab, share, field%torus, potential)
      worst = 0
      strongest = 0
      do m = 0, ubound(charge, 2)
         do l = 0, ubound(charge, 1)
            response = slab%response([l, min(m, slab%grid(2) - m), sampled_harmonic(slab, l, m)])
            worst = max(worst, deviation(potential(l, m), response*charge(l, m)))
            strongest = max(strongest, response)
         end do
      end do
      scale = world%total(strongest*sum(abs(field%charge(:, :, :, 0))) + sum(abs(field%potential))/share%clones)
      call audit%require_within("the field equation", worst/(scale + tiny(scale)), tolerance)
   end subroutine check_field

   !> One that the field keeps, or one of the next beyond.
   pure integer(i8) function sampled_harmonic(slab, l, m) result(n)
      type(slab_type), intent(in) :: slab
      integer(i8), intent(in) :: l, m

      n = modulo(hash(l, m), slab%highest(3) + merge(2, 1, l + m > 1 .and. slab%grid(3) > 2*slab%highest(3) + 1))
      if (btest(hash(m, l), 0)) n = -n
   end function sampled_harmonic

   subroutine sample_spectrum(values, slab, share, group, spectrum)
      real(dp), intent(in) :: values(0:, 0:, 0:)
      type(slab_type), intent(in) :: slab
      type(share_type), intent(in) :: share
      type(rank_group), intent(in) :: group
      complex(dp), allocatable, intent(out) :: spectrum(:, :)
      real(dp), allocatable :: plane(:, :), sums(:)
      complex(dp), allocatable :: waves(:, :)
      integer(i8) :: k, l, m, phase
      type(c_ptr) :: plan

      associate (nx => slab%grid(1), ny => slab%grid(2), nz => slab%grid(3))
         allocate (plane(nx, ny), waves(0:nx/2, 0:ny - 1), spectrum(0:nx/2, 0:ny - 1), sums(2*(nx/2 + 1)*ny))
         plan = fftw_plan_dft_r2c_2d(int(ny, c_int), int(nx, c_int), plane, waves, FFTW_ESTIMATE)
         spectrum(:, :) = 0
         do k = 0, share%planes - 1
            plane(:, :) = values(:, :, k)
            call fftw_execute_dft_r2c(plan, plane, waves)
            do m = 0, ny - 1
               do l = 0, nx/2
                  phase = modulo(sampled_harmonic(slab, l, m)*(share%first + k), nz)
                  spectrum(l, m) = spectrum(l, m) + waves(l, m)*exp(cmplx(0, -2*pi*real(phase, dp)/real(nz, dp), dp))
               end do
            end do
         end do
      end associate
      call fftw_destroy_plan(plan)
      call sum_over(group, transfer(spectrum, sums), sums)
      spectrum(:, :) = reshape(transfer(sums, spectrum), shape(spectrum))
   end subroutine sample_spectrum
end module gb_pic_check
