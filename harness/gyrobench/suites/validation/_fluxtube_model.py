"""The solver's equations again, in NumPy: on f rather than h, with padded arrays, and the bracket as a convolution."""

import itertools
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import i0e, j0

from gyrobench.data.records import Record

Array = NDArray[Any]

FIRST, SECOND, FOURTH = (
    np.array([1, -8, 0, 8, -1]) / 12,
    np.array([-1, 16, -30, 16, -1]) / 12,
    np.array([1, -4, 6, -4, 1]),
)
SPECIES, MU, Z, V, KY, KX = range(6)


def along(axis: int, values: ArrayLike) -> Array:
    return np.reshape(values, [-1 if each == axis else 1 for each in range(6)])


def difference(padded: Array, axis: int, weights: Array) -> Array:
    length = padded.shape[axis] - 4
    return np.asarray(sum(weight * padded.take(range(i, i + length), axis) for i, weight in enumerate(weights)))


def between_zeros(values: Array, axis: int) -> Array:
    return np.pad(values, [(2, 2) if each == axis else (0, 0) for each in range(6)])


class Model:
    """Arrays are (species, mu, z, v, ky, kx), as in a checkpoint."""

    def __init__(self, parameters: Record) -> None:
        p = self.p = SimpleNamespace(**parameters)
        (nz, nv, nmu, ns), (nkx, nky) = p.grid[2:], p.modes
        self.shape = (ns, nmu, nz, nv, nky, nkx)
        self.dz, self.dv, self.dw = 2 * np.pi * p.turns / nz, 2 * p.vmax / (nv - 1), p.vmax / (nmu - 1)
        self.z = z = along(Z, -np.pi * p.turns + self.dz * np.arange(nz))
        self.v = along(V, np.linspace(-p.vmax, p.vmax, nv))
        self.mu = along(MU, (self.dw * np.arange(nmu)) ** 2 / 2)
        self.charge, self.c = along(SPECIES, [1, -1][:ns]), along(SPECIES, [1, p.mass_ratio**0.5][:ns])
        self.kx, self.ky = along(KX, [p.kx]), along(KY, [p.ky])
        if p.case == "nonlinear":
            turn = 2 * np.pi * abs(p.shear) * p.ky
            self.kx = along(KX, np.arange(nkx) - nkx // 2) * (turn / max(1, round(turn / p.kx)) if turn else p.kx)
            self.ky = along(KY, np.arange(nky) * p.ky)
        self.b = 1 / (1 + p.eps * np.cos(z)) if p.field_form == "gx" else 1 - p.eps * np.cos(z)
        self.b_slope = p.eps * np.sin(z) * (self.b**2 if p.field_form == "gx" else 1)
        self.kr = self.kx + p.shear * z * self.ky
        self.k2 = self.kr**2 + self.ky**2
        self.energy = self.v**2 / 2 + self.mu * self.b
        self.maxwellian = np.exp(-self.energy) / (2 * np.pi) ** 1.5
        self.bessel = j0(np.sqrt(2 * self.mu * self.k2 / self.b) / self.c)
        self.larmor2 = self.k2 / (self.c * self.b) ** 2
        ends = along(MU, [1, 1 + 1 / 12 + 11 / 360, 1 - 11 / 720] + [1] * (nmu - 3))
        self.weight = 2 * np.pi * self.dv * self.b * self.dw**2 * along(MU, np.arange(nmu)) * ends

    def integral(self, values: Array) -> Array:
        return np.asarray((self.weight * values).sum(axis=(SPECIES, MU, V), keepdims=True))

    def average(self, values: Array) -> Array:
        return np.asarray((values / self.b).sum(axis=Z, keepdims=True) / (1 / self.b).sum())

    def fields(self, h: Array) -> tuple[Array, Array, Array]:
        """phi, A and f."""
        some, beta = self.k2 > 0, self.p.beta
        skin = self.integral(self.c**2 * self.v**2 * self.bessel**2 * self.maxwellian)
        current = self.integral(self.charge * self.c * self.v * self.bessel * h)
        a = some * beta * current / (self.k2 + beta * skin + ~some)
        f = h - self.charge * self.c * self.v * self.maxwellian * self.bessel * a
        density = self.integral(self.charge * self.bessel * f)
        polarisation = (1 - i0e(self.larmor2)).sum(axis=SPECIES, keepdims=True) + ~some
        if self.shape[SPECIES] == 2:
            return some * density / polarisation, a, f
        zonal = self.average(density / (polarisation + 1)) / self.average(polarisation / (polarisation + 1))
        return some * (density + (self.ky == 0) * zonal) / (polarisation + 1), a, f

    def between_ends(self, values: Array, of_particles: bool) -> Array:
        """A mode continues in the one that has its radial wavenumber there."""
        values = np.broadcast_to(values, self.shape)
        padded = between_zeros(values, Z)
        kxs, kys = self.kx.ravel(), self.ky.ravel()
        for (j, ky), (i, kx), end in itertools.product(enumerate(kys), enumerate(kxs), (-1, 1)):
            line, ghosts = values[:, :, ::end, :, j], padded[:, :, ::end, :, j, i][:, :, -2:]
            (partner,) = np.nonzero(np.isclose(kxs, kx + end * 2 * np.pi * self.p.turns * self.p.shear * ky))
            if partner.size:
                ghosts[...] = line[:, :, :2, :, partner[0]]
            elif self.p.ends == "outflow":
                leaving = end * self.v.ravel() > 0 if of_particles else 1
                ghosts[:, :, 0] = leaving * line[:, :, -1, :, i]
                ghosts[:, :, 1] = leaving * (2 * line[:, :, -1, :, i] - line[:, :, -2, :, i])
        return padded

    def collisions(self, g: Array) -> Array:
        in_v, in_w = between_zeros(g, V), between_zeros(g, MU)
        in_w[:, :2] = g[:, 2:0:-1]
        dw = self.dw * np.sqrt(self.b)
        w = dw * along(MU, np.arange(self.shape[MU]))
        g_w, g_ww = difference(in_w, MU, FIRST) / dw, difference(in_w, MU, SECOND) / dw**2
        parallel = difference(in_v, V, SECOND) / self.dv**2 + self.v * difference(in_v, V, FIRST) / self.dv
        perpendicular = g_ww + np.where(w > 0, g_w / (w + (w == 0)), g_ww) + w * g_w
        return np.asarray(self.p.collisions * (parallel + perpendicular + (3 - self.larmor2) * g))

    def bracket(self, chi: Array, h: Array) -> Array:
        """The sum over all triads, with the modes of negative ky written out."""
        nky, half = self.shape[KY], self.shape[KX] // 2
        modes = list(itertools.product(range(1 - nky, nky), range(-half, half + 1)))

        def mode(values: Array, n: int, m: int) -> Array:
            return values[..., n, half + m] if n >= 0 else values[..., -n, half - m].conj()

        result = np.zeros(self.shape, complex)
        for (n1, m1), (n2, m2) in itertools.product(modes, modes):
            if 0 <= n1 + n2 < nky and abs(m1 + m2) <= half:
                result[..., n1 + n2, half + m1 + m2] -= (m1 * n2 - n1 * m2) * mode(chi, n1, m1) * mode(h, n2, m2)
        return np.asarray(result * self.kx.ravel()[half + 1] * self.ky.ravel()[1])

    def rate(self, h: Array, with_bracket: bool) -> Array:
        p, (phi, a, f) = self.p, self.fields(h)
        psi, response = self.bessel * phi, self.charge * self.maxwellian
        chi = psi - self.c * self.v * self.bessel * a
        f_in_z, g = self.between_ends(f, True), f + response * psi
        slope = difference(f_in_z, Z, FIRST) + response * difference(self.between_ends(psi, False), Z, FIRST)
        drift = -self.charge * (self.v**2 + self.mu * self.b) * (self.ky * np.cos(self.z) + self.kr * np.sin(self.z))
        diamagnetic = -self.charge * self.ky * (p.rln + p.rlt * (self.energy - 1.5))
        rate = -self.c * self.v / p.q * slope / self.dz - p.dissipation * difference(f_in_z, Z, FOURTH)
        rate += self.c * self.mu * self.b_slope / p.q * difference(between_zeros(f, V), V, FIRST) / self.dv
        rate += 1j * (response * diamagnetic * chi - drift * g) + self.collisions(g)
        return np.asarray(rate - self.bracket(chi, h) if with_bracket and p.case == "nonlinear" else rate)

    def step(self, h: Array, dt: float, with_bracket: bool = True) -> Array:
        """Gill's method, from its Butcher tableau."""
        root = 0.5**0.5
        k1 = self.rate(h, with_bracket)
        k2 = self.rate(h + dt * k1 / 2, with_bracket)
        k3 = self.rate(h + dt * ((root - 0.5) * k1 + (1 - root) * k2), with_bracket)
        k4 = self.rate(h + dt * (-root * k2 + (1 + root) * k3), with_bracket)
        return np.asarray(h + dt * (k1 + 2 * (1 - root) * k2 + 2 * (1 + root) * k3 + k4) / 6)

    def ion_heat_flux(self, h: Array) -> float:
        """The radial drift is -d(chi)/dy."""
        phi, a, _ = self.fields(h)
        drift = -1j * self.ky * self.bessel * (phi - self.c * self.v * a)
        return 2 * float(self.average(self.integral((self.charge > 0) * self.energy * (drift.conj() * h).real)).sum())

    def read(self, checkpoint: bytes) -> Array:
        return np.frombuffer(checkpoint[-16 * np.prod(self.shape) :], complex).reshape(self.shape)
