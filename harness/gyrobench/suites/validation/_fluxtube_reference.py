"""What the flux-tube solver is compared with: other codes' linear modes of the Cyclone base case, and theory.

results/published/cyclone-linear-modes.csv lists the same modes, with their sources.
"""

from dataclasses import dataclass
from math import sqrt

from gyrobench.base.options import Options

_FINE, _COARSE, _KINETIC = (96, 48, 16, 4.5), (48, 24, 12, 4.0), (48, 32, 12, 4.0)


@dataclass(frozen=True)
class Mode:
    code: str
    ky: float
    frequency: float
    growth_rate: float
    grid: tuple[int, int, int, float] = _FINE  # nz, nv, nmu, vmax
    mass_ratio: float = 0  # 0 for adiabatic electrons
    beta: float = 0

    @property
    def share(self) -> float:
        """GKV's rows have the solver's discretisation. GX's is spectral in velocity."""
        return 0.01 if self.code == "GKV" else 0.03

    @property
    def electrons(self) -> str:
        return f"mass ratio {self.mass_ratio:g}, beta {self.beta:g}" if self.mass_ratio else "adiabatic"

    @property
    def options(self) -> Options:
        *grid, vmax = self.grid
        kinetic = {"mass_ratio": self.mass_ratio, "beta": self.beta} if self.mass_ratio else {}
        shape = {"grid": [1, 1, *map(int, grid), 2 if kinetic else 1], "vmax": vmax, "field_form": self.code.lower()}
        return {"case": "linear", "ky": self.ky, **shape, **kinetic}


COARSE_ITG = Mode("GKV", 0.3, -0.79034, 0.25101, _COARSE)
BALLOONING = Mode("GKV", 0.2, -1.53896, 1.53741, _KINETIC, 100, 0.012)
ETG = Mode("GKV", 12, 31.42908, 10.75185, _KINETIC, 1836)

MODES = (
    Mode("GKV", 0.1, -0.21786, 0.08093),
    Mode("GKV", 0.2, -0.49750, 0.20251),
    Mode("GKV", 0.3, -0.78974, 0.25133),
    Mode("GKV", 0.4, -1.05717, 0.21247),
    Mode("GKV", 0.5, -1.28705, 0.10402),
    COARSE_ITG,
    Mode("GKV", 0.3, -1.107, 0.440, _KINETIC, 100, 0.002),
    BALLOONING,
    ETG,
    Mode("GX", 0.1, -0.2218, 0.0845),
    Mode("GX", 0.2, -0.4941, 0.2084),
    Mode("GX", 0.3, -0.7833, 0.2584),
    Mode("GX", 0.4, -1.0415, 0.2248),
)


def xiao_catto_residual(q: float, eps: float) -> float:
    return float(1 / (1 + q**2 * (1.6 * eps**1.5 + 0.5 * eps**2 + 0.36 * eps**2.5) / eps**2))


def gam_frequency(q: float) -> float:
    """Sugama and Watanabe's, for equal temperatures. It is asymptotic in q."""
    return sqrt(5.5 * (1 + 2 * 43 / (11 * q) ** 2))
