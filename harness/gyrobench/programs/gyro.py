"""gyrobench-gyro: GYRO's row and column transposes, and its two brackets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import isqrt
from pathlib import Path
from typing import TYPE_CHECKING

from gyrobench.errors import InputError
from gyrobench.options import Options, integers
from gyrobench.programs import Capacity, Program, SmokeCase
from gyrobench.study import Study

if TYPE_CHECKING:
    from gyrobench.report.blocks import Section
    from gyrobench.results import Results

_BRACKETS = ["direct", "fft"]


def _largest_divisor(number: int, most: int) -> int:
    return max(divisor for divisor in range(1, max(1, min(number, most)) + 1) if number % divisor == 0)


def _process_grid(options: Options, ranks: int, nn: int, nj: int) -> tuple[int, int]:
    if not options.get("procs"):
        modes = max(modes for modes in range(1, min(nj, ranks) + 1) if ranks % modes == nn % modes == 0)
        return modes, ranks // modes
    modes, velocity = integers(options, "procs", "modes,velocity")
    modes, velocity = modes or ranks // max(velocity, 1), velocity or ranks // max(modes, 1)
    if modes * velocity != ranks:
        raise InputError(f"procs = {options['procs']} does not make {ranks} ranks; leave it out, or use [0, 1]")
    return modes, velocity


class Gyro(Program):
    name = "gyro"
    variant_order = ("paper", "fused", "overlapped", "auto")
    method_options = ("bracket", "transpose")

    def grow(self, options: Options, base_ranks: int, ranks: int) -> Options:
        """nn grows with the column while each of its ranks has an orbit point. Then nk and ne grow with the row."""
        ni, nj, nn, nk, ne = integers(options, "grid", "ni,nj,nn,nk,ne")
        if min(ni, nj, nn, nk, ne) < 1:
            raise InputError(f"grid = {options['grid']} has an empty extent; try [128, 20, 16, 8, 8]")
        modes, velocity = _process_grid(options, base_ranks, nn, nj)
        factor, remainder = divmod(ranks, base_ranks)
        if remainder:
            raise InputError(
                f"the grid on {base_ranks} ranks cannot grow evenly to {ranks}; use multiples of the first"
            )
        more_modes = _largest_divisor(factor, nj // modes)
        rest = factor // more_modes
        more_energies = _largest_divisor(rest, isqrt(rest))
        grid = [ni, nj, nn * more_modes, nk * rest // more_energies, ne * more_energies]
        return {**options, "grid": grid, "procs": [modes * more_modes, velocity * rest]}

    def sweep_options(self, folder: Path) -> Options:
        return {"wisdom": str(folder / "fftw-wisdom")}

    def smoke_cases(self) -> Iterable[SmokeCase]:
        quick = {"steps": 2, "warmup": 1, "fftw_effort": "estimate"}
        uneven = {"grid": [11, 5, 7, 3, 5], **quick}
        return [
            SmokeCase(1, options={"bracket": "fft", **uneven}),
            SmokeCase(2, threads=2, options={"grid": [16, 20, 8, 4, 2], **quick}),
            SmokeCase(3, options={"procs": [1, 3], **uneven}),
            SmokeCase(4, options={"procs": [2, 2], "ranks_per_node": 2, "bracket": "fft", **uneven}),
        ]

    def demo_studies(self, capacity: Capacity) -> Mapping[str, Study]:
        bytes_per_radius = 16 * 16 * (20 * 16 * 4 * 4 * 2)  # eight copies, and as much again to spare
        ni = max(8, min(128, capacity.memory_bytes // bytes_per_radius))
        timing = {"steps": 5, "warmup": 1}
        strong = Study(
            title="GYRO step, strong scaling",
            program=self.name,
            ranks=list(capacity.ranks),
            variants=["paper", "fused", "overlapped"],
            options={"grid": [ni, 20, 16, 4, 4], **timing},
        )
        brackets = Study(
            title="GYRO's bracket, direct against FFT",
            program=self.name,
            ranks=[capacity.ranks[-1]],
            variants=["fused"],
            options={"species": 1, **timing},
            vary={"grid": [[32, 20, nn, 2, 2] for nn in (8, 64)], "bracket": _BRACKETS},
        )
        return {"gyro-strong": strong, "gyro-brackets": brackets}

    def sections(self, results: Results) -> Iterable[Section]:
        # Only a report pays for importing matplotlib.
        from gyrobench.programs import _gyro_brackets, _gyro_transposes

        return [*_gyro_brackets.sections(results), *_gyro_transposes.sections(results)]


PROGRAM = Gyro()
