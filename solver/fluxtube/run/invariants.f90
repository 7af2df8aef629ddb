!> What must hold at the end of any run, whatever its physics.
module gb_fluxtube_invariants
   use gb_audit, only: audit_type, deviation
   use gb_fluxtube_budget, only: add_up, budget_type
   use gb_fluxtube_kernels, only: gyrokinetic_kernels
   use gb_group, only: rank_group
   use gb_json, only: json_object
   use gb_kinds, only: dp
   use gb_step_state, only: state_type
   implicit none (type, external)
   private
   public :: check_field_equations, check_bracket

   real(dp), parameter :: round_off = 1.0e-10_dp

contains

   !> Each field's energy, from the field itself and from a separate sum over the particles.
   subroutine check_field_equations(budget, audit, found)
      type(budget_type), intent(in) :: budget
      type(audit_type), intent(inout) :: audit
      type(json_object), intent(inout) :: found

      call require(audit, found, "quasi_neutrality", (budget%electric - budget%from_charge)/budget%free_energy())
      call require(audit, found, "ampere", (budget%magnetic - budget%from_current)/budget%free_energy())
   end subroutine check_field_equations

   !> Collective, with the bracket N alone in the state's rate. Over any plane, h* N and chi* N sum to zero; here they
   !> are added over planes too, against the sum of their terms' moduli. And h stays real in real space.
   subroutine check_bracket(kernels, state, world, audit, found)
      type(gyrokinetic_kernels), intent(in) :: kernels
      type(state_type), intent(in) :: state
      type(rank_group), intent(in) :: world
      type(audit_type), intent(inout) :: audit
      type(json_object), intent(inout) :: found
      real(dp) :: sums(4), weights(state%domain%nk), unreal, largest
      integer :: v, z, mu, s

      sums = 0
      unreal = 0
      weights = kernels%tables%tube%mode_weight(kernels%tables%mode)
      associate (d => state%domain, last => size(state%fields, 3))
         do s = 1, d%ns
            do mu = 1, d%nmu
               do z = 1, d%nz
                  do v = 1, d%nv
                     associate (h => state%h%values(:, v, z, mu, s), bracket => state%rate(:, v, z, mu, s), &
                                psi => state%psi%values(:, :, z, mu, s))
                        sums(1:2) = sums(1:2) + projection(h, bracket)
                        sums(3:4) = sums(3:4) + projection(psi(:, 1) + kernels%coupling(v, s)*psi(:, last), bracket)
                        if (d%first_ky == 0) unreal = max(unreal, maxval(deviation(h(:d%nkx), conjg(h(d%nkx:1:-1)))))
                     end associate
                  end do
               end do
            end do
         end do
      end associate
      call add_up(world, sums)
      largest = world%largest(max(0.0_dp, maxval(deviation(state%h%flat, (0.0_dp, 0.0_dp)))))
      call require(audit, found, "bracket_entropy", sums(1)/max(sums(2), tiny(sums)))
      call require(audit, found, "bracket_energy", sums(3)/max(sums(4), tiny(sums)))
      call require(audit, found, "reality", world%largest(unreal)/largest)

   contains

      pure function projection(a, b)
         complex(dp), intent(in) :: a(:), b(:)
         real(dp) :: projection(2)

         projection = [sum(weights*real(conjg(a)*b, dp)), sum(weights*(abs(a%re) + abs(a%im))*(abs(b%re) + abs(b%im)))]
      end function projection
   end subroutine check_bracket

   subroutine require(audit, found, name, error)
      type(audit_type), intent(inout) :: audit
      type(json_object), intent(inout) :: found
      character(*), intent(in) :: name
      real(dp), intent(in) :: error

      call found%set(name, abs(error))
      call audit%require_within("the invariant "//name, error, round_off)
   end subroutine require
end module gb_fluxtube_invariants
