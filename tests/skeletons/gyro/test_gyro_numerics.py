"""The brackets and the whole step, against NumPy."""

import numpy as np
import pytest


def difference(field):
    return (np.roll(field, -1, -1) - np.roll(field, 1, -1)) / 2


def numpy_bracket(f, g):
    """By the definition, on a fine grid of angles. The last two axes are modes and radii."""
    modes = f.shape[-2]
    angles = 4 * modes + 2
    toroidal = -1j * np.arange(modes)[:, None]

    def times(a, b):
        product = np.fft.irfft(a, angles, axis=-2) * np.fft.irfft(b, angles, axis=-2)
        return angles * np.fft.rfft(product, axis=-2)[..., :modes, :]

    pf, pg, df, dg = toroidal * f, toroidal * g, difference(f), difference(g)
    return (
        toroidal * (times(f, dg) - times(g, df))
        + difference(times(g, pf) - times(f, pg))
        + (times(pf, dg) - times(df, pg))
    ) / 3


@pytest.mark.parametrize(
    ("ni", "nn"), [(128, 16), (35, 12), (69, 7), (9, 32), (8, 8), (17, 48), (3, 2), (2, 3), (1, 4), (5, 1)]
)
def test_brackets_agree_with_each_other_and_numpy_and_keep_the_invariants(ask, tmp_path, ni, nn):
    slices = 5
    f, g = np.random.default_rng(ni * nn).normal(size=(2, slices, nn, ni, 2)) @ [1, 1j]
    f[:, 0], g[:, 0] = f[:, 0].real, g[:, 0].real
    (tmp_path / "in").write_bytes(np.array([ni, nn, slices], np.int64).tobytes() + f.tobytes() + g.tobytes())
    expected = numpy_bracket(f, g)
    round_off = 1e-13 * max(nn, np.abs(expected).max())
    both_signs = np.where(np.arange(nn) == 0, 1, 2)[:, None]

    for checked, threads in ((False, "3"), (True, "1")):
        found = {}
        for method in ("direct", "fft"):
            files = tmp_path / "in", tmp_path / "out"
            ask("tests/gyro-bracket", method, *files, checked=checked, env={"OMP_NUM_THREADS": threads})
            bracket = found[method] = np.fromfile(tmp_path / "out", complex).reshape(f.shape)
            assert np.abs(bracket - expected).max() < round_off
            assert np.abs(bracket[:, 0].sum(-1)).max() < round_off
            for field in (f, g):
                assert np.abs((both_signs * field.conj() * bracket).real.sum((1, 2))).max() < round_off * nn
        assert np.abs(found["direct"] - found["fft"]).max() < round_off


def hashed(key, salt):
    def mix(word):
        word = word & 0xFFFFFFFF
        word = (word ^ word >> 16) * 569420461 & 0xFFFFFFFF
        word = (word ^ word >> 15) * 1935289751 & 0xFFFFFFFF
        return word ^ word >> 15

    return mix(mix(mix(mix((salt >> 32) + 1) + (salt & 0xFFFFFFFF)) ^ key >> 32) ^ key & 0xFFFFFFFF)


def uniform(shape, salt):
    return hashed(np.arange(np.prod(shape)).reshape(shape), salt) / 2**32


def stencil(field, weights, axis):
    return sum(weight * np.roll(field, len(weights) // 2 - at, axis) for at, weight in enumerate(weights))


def crank_nicolson(f, rate, axis):
    cells = f.shape[axis]
    gradient = np.diff(np.eye(cells), axis=0)
    operator = -gradient.T @ np.diag(1 - np.linspace(-1, 1, cells + 1)[1:-1] ** 2) @ gradient
    half = np.moveaxis(np.broadcast_to(rate, f.shape), axis, -1)[..., :1, None] * operator / 2
    lines = np.linalg.solve(np.eye(cells) - half, (np.eye(cells) + half) @ np.moveaxis(f, axis, -1)[..., None])
    return np.moveaxis(lines[..., 0], -1, axis)


def numpy_checksum(ni, nj, nn, nk, ne, ns, step, seed):
    """The step on the whole array (s, e, k, n, j, i), with none of the program's use of its low rank."""
    s, e, k, n, j, _ = np.ogrid[:ns, :ne, :nk, :nn, :nj, :ni]
    energy, pitch, mass, salt = (e + 0.5) / ne, (k + 0.5) / nk, 1 / (1 + s), hashed(step, seed)
    real, imaginary = (2 * uniform((nn, nj, ni), salt + part) - 1 for part in (0, 1))
    f = (real + 1j * imaginary * (n > 0)) / np.sqrt(1 + n) * (0.5 + uniform((ns, ne, nk, 1, 1, 1), salt + 2))

    field = (mass * np.exp(-energy) * f).sum((0, 1, 2)) / (nk * ne) / (1 + ((n + 0.5) / nn) ** 2)
    g = field + mass * energy * (1 - pitch**2) / 4 * stencil(field, [2, -27, 270, -490, 270, -27, 2], -1) / 180
    f = f + 0.25 * (
        (1.5 - energy * mass) * g
        - energy * (1 + pitch**2) / 2 * stencil(f, [-2, 15, -60, 20, 30, -3, 0], -1) / 60
        - pitch * np.sqrt(energy) * (2 - mass) * stencil(f, [1, -6, 3, 2, 0], -2) / 6
    )
    f = crank_nicolson(f, (1 + (j + 0.5) / nj) * (2 - energy) / (8 + s), axis=2)
    f = crank_nicolson(f, (1 + pitch) / (4 + s), axis=1)
    f = f + 0.25 * numpy_bracket(f.swapaxes(3, 4), g.swapaxes(3, 4)).swapaxes(3, 4)
    return ((0.5 + uniform(f.shape, 0)) * (f.real + 2 * f.imag)).sum()


@pytest.mark.parametrize(
    ("procs", "threads", "checked"),
    [((1, 1), 3, False), ((2, 1), 1, True), ((1, 3), 2, False), ((3, 2), 1, True), ((6, 2), 1, False)],
)
def test_the_answer_is_numpys_for_every_variant_bracket_and_decomposition(launch, procs, threads, checked):
    options = ["--grid", "11,5,7,3,5", "--species", 3, "--steps", 2, "--warmup", 0, "--seed", 7, "--bracket", "all"]
    options += ["--procs", "{},{}".format(*procs), "--fftw-effort", "estimate", "--variant", "paper,fused,overlapped"]
    records = launch("gyro", *options, ranks=procs[0] * procs[1], threads=threads, checked=checked).records
    assert [record["verified"] for record in records] == [True] * 6
    expected = numpy_checksum(11, 5, 7, 3, 5, 3, step=2, seed=7)
    assert [record["checksum"] for record in records] == pytest.approx([expected] * 6, abs=1e-9)
