"""The gyrokinetic dispersion relation of a slab with adiabatic electrons. It shares nothing with the solver."""

from dataclasses import dataclass
from math import pi, sqrt

import numpy as np
from scipy.optimize import newton
from scipy.special import i0e, i1e, wofz


@dataclass(frozen=True)
class SlabWave:
    kx: float = 0
    ky: float = 0.5
    kz: float = 1
    rlt: float = 20
    rln: float = 2
    tau: float = 1

    def dielectric(self, omega: complex) -> complex:
        """1 + tau, less the Maxwellian mean of J0^2 (omega - omega*)/(omega - kz v), in closed form."""
        b = self.kx**2 + self.ky**2
        zeta = omega / (sqrt(2) * self.kz)
        zeta_z = zeta * 1j * sqrt(pi) * complex(wofz(zeta))
        density, temperature = -self.ky * self.rln / omega, -self.ky * self.rlt / omega
        gamma0, gamma1 = float(i0e(b)), float(i1e(b))
        across = gamma0 * (1 - density + temperature / 2) + temperature * b * (gamma0 - gamma1)
        return 1 + self.tau + zeta_z * across - gamma0 * temperature * zeta**2 * (1 + zeta_z)

    def omega(self) -> complex:
        """The fastest-growing root that the secant method finds from a spread of guesses."""
        guesses = [self.kz * complex(real, imaginary) for real in (-3, -2, -1) for imaginary in (0.3, 1.5)]
        with np.errstate(all="ignore"):  # a poor guess may run off to infinity
            ends = [complex(newton(self.dielectric, guess, tol=1e-12, disp=False)) for guess in guesses]
            roots = [end for end in ends if abs(self.dielectric(end)) < 1e-9]
        return max(roots, key=lambda root: root.imag)
