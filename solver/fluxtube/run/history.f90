!> A run's samples, and what is concluded from them.
module gb_fluxtube_history
   use gb_fluxtube_budget, only: budget_type
   use gb_kinds, only: dp, pi
   implicit none (type, external)
   private
   public :: history_type, column_names

   character(*), parameter :: column_names(*) = [character(18) :: &
      "step", "time", "free_energy", "electric_energy", "magnetic_energy", "zonal_energy", "ion_heat_flux", &
      "electron_heat_flux", "particle_flux", "drive", "dissipation", "mean_potential", "frequency", "growth_rate"]
   integer, parameter, public :: step_column = 1, time_column = 2, energy_column = 3, ion_flux_column = 7, &
                                 electron_flux_column = 8, drive_column = 10, dissipation_column = 11, &
                                 potential_column = 12, frequency_column = 13, growth_column = 14

   type :: history_type
      integer :: rows = 0
      !> By (column, row), with room to spare.
      real(dp), allocatable :: table(:, :)
   contains
      procedure :: add, latest, late_mean, imbalance, unsteadiness, oscillation
   end type history_type

contains

   !> The budget's power is that of the sinks alone.
   pure subroutine add(self, step, time, budget, frequency)
      class(history_type), intent(inout) :: self
      real(dp), intent(in) :: step, time
      type(budget_type), intent(in) :: budget
      complex(dp), intent(in) :: frequency

      if (.not. allocated(self%table)) allocate (self%table(size(column_names), 0))
      if (self%rows == size(self%table, 2)) then
         self%table = reshape(self%table, [size(column_names), 2*self%rows + 64], pad=[0.0_dp])
      end if
      self%rows = self%rows + 1
      self%table(:, self%rows) = [step, time, budget%free_energy(), budget%electric, budget%magnetic, budget%zonal, &
                                  budget%heat_flux, budget%particle_flux(1), budget%drive, -budget%power, &
                                  budget%mean_potential, frequency%re, frequency%im]
   end subroutine add

   pure real(dp) function latest(self, column)
      class(history_type), intent(in) :: self
      integer, intent(in) :: column

      latest = self%table(column, self%rows)
   end function latest

   !> The first row of the run's last `share`; never the very last row, if there are two.
   pure integer function first_of_last(self, share) result(row)
      type(history_type), intent(in) :: self
      real(dp), intent(in) :: share

      do row = self%rows, 2, -1
         if (row < self%rows .and. self%table(time_column, row) <= (1 - share)*self%latest(time_column)) return
      end do
      row = 1
   end function first_of_last

   !> Over time, from a row to the last.
   pure real(dp) function integral(self, values, first)
      type(history_type), intent(in) :: self
      real(dp), intent(in) :: values(:)
      integer, intent(in) :: first

      associate (time => self%table(time_column, :), n => self%rows)
         integral = sum((values(first:n - 1) + values(first + 1:n))*(time(first + 1:n) - time(first:n - 1)))/2
      end associate
   end function integral

   !> Over the second half of the run.
   pure real(dp) function late_mean(self, column)
      class(history_type), intent(in) :: self
      integer, intent(in) :: column
      integer :: first

      first = first_of_last(self, 0.5_dp)
      late_mean = integral(self, self%table(column, :), first) &
                  /(self%latest(time_column) - self%table(time_column, first))
   end function late_mean

   !> The change in free energy that drive and dissipation do not explain, over the whole run. It is relative to all
   !> the energy that there was to account for: the initial one and what the drive moved.
   pure real(dp) function imbalance(self)
      class(history_type), intent(in) :: self

      associate (drive => self%table(drive_column, :self%rows), energy => self%table(energy_column, :self%rows))
         imbalance = integral(self, drive - self%table(dissipation_column, :self%rows), 1)
         imbalance = (energy(self%rows) - energy(1) - imbalance)/(energy(1) + integral(self, abs(drive), 1))
      end associate
   end function imbalance

   !> How far the growth rate and the frequency strayed from their latest values in the run's last third, each
   !> relative to itself. A frequency near zero is measured against the growth rate.
   pure real(dp) function unsteadiness(self)
      class(history_type), intent(in) :: self
      integer, parameter :: fewest_rows = 5
      integer :: first

      unsteadiness = huge(unsteadiness)
      first = first_of_last(self, 1/3.0_dp)
      if (self%rows - first < fewest_rows) return
      associate (growth => self%latest(growth_column), frequency => self%latest(frequency_column))
         unsteadiness = max(maxval(abs(self%table(growth_column, first:self%rows) - growth))/abs(growth), &
                            maxval(abs(self%table(frequency_column, first:self%rows) - frequency)) &
                            /hypot(growth, frequency))
      end associate
   end function unsteadiness

   !> The angular frequency of a column's swings about a level, or 0 if there are too few. The first swing is a
   !> transient; up to ten more count, while their period holds.
   pure real(dp) function oscillation(self, column, level)
      class(history_type), intent(in) :: self
      integer, intent(in) :: column
      real(dp), intent(in) :: level
      real(dp), allocatable :: crossings(:)
      integer :: swings

      associate (time => self%table(time_column, :), y => self%table(column, :self%rows) - level, n => self%rows)
         crossings = pack((time(:n - 1)*y(2:) - time(2:n)*y(:n - 1))/sign(abs(y(2:) - y(:n - 1)) + tiny(y), y(2:)), &
                          y(:n - 1) > 0 .neqv. y(2:) > 0)
      end associate
      crossings = crossings(3::2)
      oscillation = 0
      do swings = 1, min(10, size(crossings) - 1)
         if (abs((crossings(swings + 1) - crossings(swings))/(crossings(2) - crossings(1)) - 1) > 0.2_dp) exit
         oscillation = 2*pi*swings/(crossings(swings + 1) - crossings(1))
      end do
   end function oscillation
end module gb_fluxtube_history
