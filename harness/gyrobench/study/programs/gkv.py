"""gyrobench-gkv: a Runge-Kutta-Gill step of GKV on a five-dimensional decomposition."""

from collections.abc import Iterable, Mapping
from math import gcd

from gyrobench.base.options import Options, integers, process_grid
from gyrobench.study.programs import Capacity, Program, SmokeCase
from gyrobench.study.programs._growth import whole_factor
from gyrobench.study.study import Study
from gyromap.base import prime_factors

# Nxy, Nz, Nv and Nmu of the paper's Table 1. There are only so many species.
_PAPERS_PROCS = (64, 12, 12, 4)


def _unaliased(size: int) -> int:
    """The modes from 0 that an FFT of this size holds."""
    return (size - 1) // 3 + 1


def _default_modes(nx: int, ny: int) -> tuple[int, int]:
    """As kernels/step/defaults.f90 chooses them."""
    most = _unaliased(ny)
    candidates = range(most, (7 * most - 1) // 10, -1)
    return 2 * _unaliased(nx) - 1, max(candidates, key=lambda nky: min(gcd(nx, nky), _PAPERS_PROCS[0]))


def _axis_to_grow(procs: list[int], factor: int, nx: int) -> int:
    """First xy, v, z and mu get a split each; then the axis that is furthest short of the paper's proportions.

    A split xy grows only while Nxy divides nx, which keeps the transposes even.
    """
    axes = [0, 2, 1, 3] if procs[0] == 1 or nx % (procs[0] * factor) == 0 else [2, 1, 3]
    return min(axes, key=lambda axis: procs[axis] / _PAPERS_PROCS[axis] if procs[axis] > 1 else 0)


class Gkv(Program):
    name = "gkv"
    plans_ffts = True
    variant_order = (
        *("blocking", "simultaneous", "master-spectral", "master-dynamic"),
        *("assistant-dynamic", "assistant-static", "polled", "auto"),
    )
    method_options = ("scheme", "transpose", "progress")

    def grow(self, options: Options, base_ranks: int, ranks: int) -> Options:
        """Each prime factor of the added ranks goes to one axis, which grows with it."""
        grid = integers(options, "grid", "nx,ny,nz,nv,nmu,ns")
        alone = base_ranks == 1 and not options.get("procs")
        procs = [1] * 5 if alone else process_grid(options, "Nxy,Nz,Nv,Nmu,Ns", base_ranks)
        nkx, nky = _default_modes(grid[0], grid[1])
        if options.get("modes"):
            nkx, nky = integers(options, "modes", "nkx,nky")
        for factor in reversed(prime_factors(whole_factor(base_ranks, ranks))):
            axis = _axis_to_grow(procs, factor, grid[0])
            procs[axis] *= factor
            grid[axis + 1] *= factor
            if axis == 0:
                nky *= factor
                if nky > _unaliased(grid[1]):
                    grid[1] = 3 * nky
        return {**options, "grid": grid, "modes": [nkx, nky], "procs": procs}

    def has_progress_thread(self, variant: str, options: Options) -> bool:
        """One that `assistant_cpus` places has its core already."""
        assisted = variant in ("all", "auto") or variant.startswith("assistant-")
        return assisted and options.get("progress") != "off" and not options.get("assistant_cpus")

    def smoke_cases(self) -> Iterable[SmokeCase]:
        quick = {"grid": [8, 10, 5, 4, 4, 1], "steps": 1, "warmup": 1, "fftw_effort": "estimate"}
        named = self.variant_order[:-1]
        return [
            SmokeCase(1, options=quick),
            SmokeCase(2, threads=2, options={"procs": [1, 1, 1, 2, 1], **quick}, variants=named),
            SmokeCase(3, options={"procs": [3, 1, 1, 1, 1], "scheme": ["paper", "compact"], **quick}, variants=named),
            SmokeCase(4, options={"procs": [1, 2, 2, 1, 1], "ranks_per_node": 2, **quick}, variants=named),
        ]

    def demo_studies(self, capacity: Capacity) -> Mapping[str, Study]:
        options = {"grid": [96, 72, 4, 8, 8, 1], "procs": [0, 1, 1, 1, 1], "steps": 2, "warmup": 1}
        strong = Study(
            title="GKV step, strong scaling",
            program=self.name,
            ranks=list(capacity.ranks),
            variants=["blocking", "polled"],
            options={**options, "trace": True, "wisdom": True},
        )
        return {"gkv-strong": strong}


PROGRAM = Gkv()
