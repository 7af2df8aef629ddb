"""One rank against the equations of docs/gkv.md, in NumPy. The bracket is a direct convolution."""

import numpy as np
import pytest

WORD = 2**32 - 1


def mix(word):
    word = word & WORD
    word = (word ^ word >> 16) * 569420461 & WORD
    word = (word ^ word >> 15) * 1935289751 & WORD
    return word ^ word >> 15


def hashed(key, salt):
    return mix(mix(mix(mix((salt >> 32) + 1) + (salt & WORD)) ^ key >> 32) ^ key & WORD)


def difference(values, axis, weights, periodic):
    padding = [(2, 2) if each == axis else (0, 0) for each in range(values.ndim)]
    padded = np.pad(values, padding, "wrap" if periodic else "constant")
    return sum(w * padded.take(range(at, at + values.shape[axis]), axis) for at, w in enumerate(weights)) / 12


def bracket(chi, h, kx_step, ky_step):
    """Arrays end in (ky from 0, kx of both signs)."""
    nky, nkx = h.shape[-2:]
    half = nkx // 2

    def mode(values, m, n):
        return values[..., n, half + m] if n >= 0 else values[..., -n, half - m].conj()

    result = np.zeros_like(h)
    for n, at in np.ndindex(nky, nkx):
        m = at - half
        for q in range(max(1 - nky, n + 1 - nky), nky):
            for p in range(max(-half, m - half), min(half, m + half) + 1):
                result[..., n, at] -= (p * (n - q) - q * (m - p)) * mode(chi, p, q) * mode(h, m - p, n - q)
    return kx_step * ky_step * result


def step(h, fields, mu_halo):
    """h is (species, mu, z, v, ky, kx)."""
    ns, nmu, nz, nv, nky, nkx = h.shape
    s, mu, z, v, ky, kx = np.indices(h.shape, sparse=True)
    mu, z, v = (mu + 0.5) / nmu, np.pi * ((2 * z + 0.5) / nz - 1), (2 * v + 0.5) / nv - 1
    kx, ky = (kx - nkx // 2) * 2 / nkx, ky / nky
    u, maxwellian, k2 = v * (s + 1) / ns, np.exp(-(v**2) / 2 - mu), kx**2 + ky**2
    gyro = 1 / (1 + k2 * mu * (2 + np.cos(z)) / (s + 2))
    first = (1, -8, 0, 8, -1)

    def rate(h):
        phi, a = ((w * gyro * h).sum((0, 1, 3), keepdims=True) / np.sqrt(h.size / nz) / (1 + k2) for w in (1, u))
        chi = gyro * (phi - (fields - 1) * u * a)
        total = 1j * ky * maxwellian * chi - 1j * (v**2 + mu) * (kx * np.sin(z) + ky * np.cos(z)) * h
        total += -u * difference(h + maxwellian * chi, 2, first, True) + mu * np.sin(z) * difference(h, 3, first, False)
        total += mu_halo * mu / 4 * difference(h, 1, (-1, 16, -30, 16, -1), False)
        return 0.1 * (total - bracket(chi, h, 2 / nkx, 1 / nky))

    # Gill's method from its Butcher tableau.
    root = np.sqrt(0.5)
    k1 = rate(h)
    k2_ = rate(h + k1 / 2)
    k3 = rate(h + (root - 0.5) * k1 + (1 - root) * k2_)
    k4 = rate(h - root * k2_ + (1 + root) * k3)
    return h + (k1 + (2 - 2 * root) * k2_ + (2 + 2 * root) * k3 + k4) / 6


@pytest.mark.parametrize(
    ("grid", "modes", "fields", "mu_halo"),
    [((10, 7, 5, 4, 3, 2), (7, 3), 2, True), ((16, 12, 6, 3, 2, 1), (5, 4), 1, False)],
)
def test_one_rank_agrees_with_numpy(launch, grid, modes, fields, mu_halo):
    (nkx, nky), (nz, nv, nmu, ns), seed = modes, grid[2:], 7
    index = np.arange(ns * nmu * nz * nv * nky * nkx).reshape(ns, nmu, nz, nv, nky, nkx)
    bits = hashed(index, hashed(1, seed))
    h = ((bits >> 16) + 0.5 + 1j * ((bits & 65535) + 0.5)) / 32768 - (1 + 1j)
    h[..., 0, : nkx // 2] = h[..., 0, : nkx // 2 : -1].conj()
    h[..., 0, nkx // 2] = h[..., 0, nkx // 2].real

    h = step(h, fields, mu_halo)
    expected = sum((part * (0.5 + hashed(2 * index + i, 0) / 2**32)).sum() for i, part in enumerate((h.real, h.imag)))

    options = ["--grid", ",".join(map(str, grid)), "--modes", f"{nkx},{nky}", "--fields", fields, "--seed", seed]
    options += ["--mu-halo", "on" if mu_halo else "off", "--steps", 1, "--variant", "blocking"]
    (record,) = launch("gkv", *options, checked=True).records
    assert record["checksum"] == pytest.approx(expected, rel=1e-12)
