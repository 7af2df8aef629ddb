"""The particle solver: against the slab's dispersion relation, against itself on other ranks, and over a restart."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gyrobench.data.records import Record
from gyrobench.report import charts, style
from gyrobench.report.blocks import Paragraph, Plot
from gyrobench.suites.validation import Finding, Kept, Run, Tier, Topic, at_most, holds, within
from gyrobench.suites.validation._slab import SlabWave

_TOLERANCE = 0.05
_ROUND_OFF = 1e-11
_E_FOLDINGS = 10  # after which the damped waves of the start are gone
_HISTORY = "history.csv"
_SCANNED = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_OTHERS = {"oblique": SlabWave(kx=0.4, ky=0.4), "hot-ions": SlabWave(kz=0.5, rlt=14, rln=0, tau=2)}
# Strongly nonlinear, on a grid that no rank count divides. Markers cross up to two domains in a step.
_SHORT = {"case": "nonlinear", "grid": [5, 9, 7], "mode": [1, 1, 1], "amplitude": 0.5, "particles": 3001, "kz": 3}
_SHORT |= {"dt": 0.1, "warmup": 0, "steps": 6, "ring_points": 4, "spectrum": "pruned"}


def topics(tier: Tier) -> Iterator[Topic]:
    waves = {f"ky{ky}": SlabWave(ky=ky) for ky in (_SCANNED if tier == "full" else [0.5])}
    waves |= _OTHERS if tier == "full" else {}
    linear = [(_linear_run(name, wave, tier), wave) for name, wave in waves.items()]
    yield Topic("Particle solver: linear waves", [run for run, _ in linear], partial(_judge_waves, linear))

    alone = Run("pic-alone", "pic", _SHORT, variants=("mpi-ss",))
    others = list(_other_ways(alone, tier))
    yield Topic("Particle solver: one answer", [alone, *others], partial(_judge_agreement, alone, others))

    whole = replace(alone, name="pic-whole", ranks=2, variants=("mpi-ms",))
    first = replace(whole, name="pic-first-part", options={**_SHORT, "steps": 2, "checkpoint": "state.chk"})
    rest = replace(whole, name="pic-restart", options={**_SHORT, "steps": 4, "restart": "{before}/state.chk"})
    rest = replace(rest, before=first)
    yield Topic("Particle solver: restart", [whole, rest], partial(_judge_restart, whole, rest))


def _linear_run(name: str, wave: SlabWave, tier: Tier) -> Run:
    """The field keeps only the longest waves, so that few markers suffice."""
    oblique = wave.kx > 0
    options = {**vars(wave), "kx": wave.kx or 0.5, "grid": [8 if oblique else 1, 16, 16], "mode": [int(oblique), 1, 1]}
    options |= {"l_max": int(oblique), "m_max": 1, "n_max": 1, "ring_points": 8, "spectrum": "pruned", "warmup": 0}
    dt = 0.05 / wave.kz
    steps = 100 * ceil(_E_FOLDINGS / (100 * dt * wave.omega().imag))
    # A slow wave has a narrow resonance, which takes more markers to resolve.
    options |= {"particles": max(20000, 40 * steps) if tier == "full" else 5000, "dt": dt, "steps": steps}
    files = (_HISTORY,) if wave == SlabWave() else ()
    options |= {"history": _HISTORY} if files else {}
    return Run(f"pic-{name}", "pic", options, variants=("mpi-ss",), files=files)


def _other_ways(alone: Run, tier: Tier) -> Iterator[Run]:
    def way(name: str, ranks: int, threads: int, variant: str, **options: object) -> Run:
        return Run(f"pic-{name}", "pic", {**alone.options, **options}, ranks, threads, (variant,))

    yield way("shifters", 4, 1, "all", procs=[4, 1])
    yield way("transposes", 4, 1, "direct", procs=[2, 2], transpose="all", ranks_per_node=2, rank_order="transposed")
    if tier == "full":
        yield way("spectra", 3, 2, "mpi-ms", procs=[3, 1], transpose="all", spectrum="all", ranks_per_node=2)
        yield way("clones", 3, 1, "mpi-ss", procs=[1, 3])
        yield way("both-axes", 6, 1, "all", procs=[3, 2], ranks_per_node=2)
        yield way("a-plane-each", 7, 1, "all", procs=[7, 1], message_limit=256)


def _judge_waves(linear: list[tuple[Run, SlabWave]], kept: Kept) -> Iterator[Finding]:
    yield Paragraph(
        "The ion-temperature-gradient wave of a slab, against the root of its dispersion relation, which SciPy finds. "
        "Unless a check says otherwise, kx = 0, kz = 1, R/LT = 20, R/Ln = 2 and Ti = Te."
    )
    scan = {}
    for run, wave in linear:
        if not kept.has(run):
            continue
        results, expected = kept.record(run)["results"], wave.omega()
        changed = {key: value for key, value in vars(wave).items() if key == "ky" or value != vars(SlabWave())[key]}
        title = ", ".join(f"{key} = {value:g}" for key, value in changed.items())
        yield within(f"Growth rate at {title}", results.get("growth_rate"), expected.imag, _TOLERANCE)
        yield within(f"Frequency at {title}", results.get("frequency"), expected.real, _TOLERANCE)
        if len(changed) == 1:
            scan[wave.ky] = results
    for run, wave in linear:
        if run.files:
            draw = partial(_draw_waves, scan, wave, kept.text(run, _HISTORY))
            yield Plot("pic-waves", f"The scan in ky, and the wave at ky = {wave.ky} as it grows.", draw)


def _draw_waves(scan: dict[float, Record], followed: SlabWave, history: str) -> Figure:
    figure, (growth, frequency, wave) = charts.new_figure("Particle solver against the slab dispersion relation", "", 3)
    theory: dict[str, Any] = {"color": "0.3", "label": "dispersion relation"}
    solver: dict[str, Any] = {"color": style.PALETTE[1], "label": "gyrobench-pic", "ls": "none", "marker": "o"}
    kys = np.linspace(min(_SCANNED) - 0.03, max(_SCANNED) + 0.03, 40)
    roots = np.array([SlabWave(ky=float(ky)).omega() for ky in kys])
    for axes, key, curve in ((growth, "growth_rate", roots.imag), (frequency, "frequency", roots.real)):
        axes.plot(kys, curve, **theory)
        axes.plot(list(scan), np.array([results.get(key) for results in scan.values()], float), **solver)
        axes.set(xlabel="ky ρ", ylabel=key.replace("_", " ").capitalize() + " (v/R)")
    charts.from_zero(growth)

    time, real, imaginary = np.loadtxt(io.StringIO(history), delimiter=",", skiprows=1, usecols=(0, 1, 2)).T
    amplitude = np.hypot(real, imaginary)
    wave.plot(time, amplitude[-1] * np.exp(followed.omega().imag * (time - time[-1])), **theory)
    wave.plot(time[::10], amplitude[::10], **solver, markersize=2.5)
    charts.logarithmic(wave)
    wave.set(xlabel="Time (R/v)", ylabel=f"Potential at ky ρ = {followed.ky} (Tρ/eR)")
    charts.add_legend(figure)
    return figure


def _answer(record: Record) -> list[float]:
    return [record["checksum"], record["results"]["field_energy"], *record["results"]["mode"]]


def _judge_agreement(alone: Run, others: list[Run], kept: Kept) -> Iterator[Finding]:
    yield Paragraph(
        "Six strongly nonlinear steps, against the same on one rank: the largest relative difference in the markers' "
        "checksum, the field's energy and the seeded wave."
    )
    expected = np.array(_answer(kept.record(alone)))
    for run in filter(kept.has, others):
        records = kept.records(run)
        ways = {
            "shifters": {record["variant"] for record in records},
            "transposes": {record["parameters"]["transpose"] for record in records},
            "spectra": {record["parameters"]["spectrum"] for record in records},
        }
        named = [f"{len(names)} {kind}" for kind, names in ways.items() if len(names) > 1]
        domains, clones = records[0]["parameters"]["procs"]
        threads = [f"{run.threads} threads"] if run.threads > 1 else []
        title = ", ".join([f"{domains} x {clones} ranks", *threads, *named])
        yield at_most(title, float(np.abs(np.array(list(map(_answer, records))) / expected - 1).max()), _ROUND_OFF)


def _judge_restart(whole: Run, rest: Run, kept: Kept) -> Iterator[Finding]:
    found, expected = _answer(kept.record(rest)), _answer(kept.record(whole))
    title = "2 steps, a restart and 4 more, against 6 steps"
    yield holds(title, found == expected, f"checksum {found[0]!r}", f"{expected[0]!r}, and the field, bit for bit")
