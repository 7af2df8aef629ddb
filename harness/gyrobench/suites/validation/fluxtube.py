"""gyrobench-fluxtube against GKV, GX and theory, and against itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import StringIO

import pandas as pd
from scipy.integrate import cumulative_trapezoid

from gyrobench.base.options import Options
from gyrobench.report.blocks import Paragraph, Plot
from gyrobench.suites.validation import Finding, Kept, Run, Tier, Topic, at_most, holds, within
from gyrobench.suites.validation import _fluxtube_plots as plots
from gyrobench.suites.validation._fluxtube_model import Model
from gyrobench.suites.validation._fluxtube_reference import (
    BALLOONING,
    COARSE_ITG,
    ETG,
    MODES,
    Mode,
    gam_frequency,
    xiao_catto_residual,
)

_ROUND_OFF = 1e-12
_HOUR = 3600
# These have no reference. They draw the curve between the ions' and the electrons' scales.
# Past the electron mode's peak, their grid no longer closes the free-energy balance.
_SCAN = (0.15, 0.3, 0.5, 1, 3, 6)
_TURBULENCE: Options = {
    **{"grid": [24, 16, 12, 32, 6, 1], "ky": 0.125, "kx": 0.16, "collisions": 0.01, "dissipation": 0.5},
    **{"amplitude": 0.5, "time": 160, "sample_every": 20, "history": "history.csv", "snapshot": "snapshot.csv"},
}
# Every term and every message at once, at an amplitude where the bracket matters.
_EVERYTHING: Options = {
    **{"grid": [12, 10, 8, 8, 5, 2], "ky": 0.3, "kx": 0.5, "beta": 0.01, "mass_ratio": 25, "collisions": 0.05},
    **{"dissipation": 0.1, "amplitude": 1, "warmup": 0, "steps": 4, "sample_every": 1, "fftw_effort": "estimate"},
}


def topics(tier: Tier) -> Iterator[Topic]:
    yield _linear_modes(MODES, _SCAN) if tier == "full" else _linear_modes([COARSE_ITG, BALLOONING], ())
    yield _zonal_flow({} if tier == "full" else {"grid": [1, 1, 16, 96, 12, 1], "time": 80})
    if tier == "full":
        yield _turbulence()
    yield _convolution()
    yield _agreement()


def _table(kept: Kept, run: Run, name: str) -> pd.DataFrame:
    return pd.read_csv(StringIO(kept.text(run, name)))


def _linear_run(mode: Mode, prefix: str, options: Options) -> Run:
    kind = f"m{mode.mass_ratio:g}" if mode.mass_ratio else f"nz{mode.grid[0]}"
    return Run(f"fluxtube-{prefix}-{kind}-ky{mode.ky:g}", "fluxtube", {**mode.options, **options}, timeout=_HOUR)


def _linear_modes(references: Sequence[Mode], scan: Sequence[float]) -> Topic:
    checked = {mode: _linear_run(mode, mode.code.lower(), {}) for mode in references}
    coarse = (replace(ETG, ky=ky, grid=(36, 20, 8, 4)) for ky in scan)
    scanned = {mode: _linear_run(mode, "scan", {"tolerance": 0.02}) for mode in coarse}

    def judge(kept: Kept) -> Iterator[Finding]:
        found = []
        for mode, run in (checked | scanned).items():
            if not kept.has(run):
                continue
            results = kept.record(run)["results"]
            title = f"{mode.code}, {mode.electrons}, ky {mode.ky:g}, nz {mode.grid[0]}"
            if not results["converged"]:
                yield holds(run.name, False, f"unsteady at t = {results['time']:.0f}", "a steady mode")
                continue
            found.append(replace(mode, growth_rate=results["growth_rate"], frequency=results["frequency"]))
            if mode in checked:
                yield within(f"{title}: growth rate", results["growth_rate"], mode.growth_rate, mode.share)
                yield within(f"{title}: frequency", results["frequency"], mode.frequency, mode.share)
        if found:
            caption = "Open symbols are the other codes' values. Ion modes have negative frequencies."
            caption += " Points with no open symbol are on a coarser grid, and steady to 2%." if scan else ""
            yield Plot("growth-rates", caption, lambda: plots.growth_rates(found, references))

    return Topic("Flux tube: linear modes", [*checked.values(), *scanned.values()], judge)


def _zonal_flow(options: Options) -> Topic:
    options = {"case": "zonal", "history": "history.csv", **options}
    run = Run("fluxtube-zonal", "fluxtube", options, files=("history.csv",))

    def judge(kept: Kept) -> Iterator[Finding]:
        record = kept.record(run)
        q, eps = record["parameters"]["q"], record["parameters"]["eps"]
        residual, history = xiao_catto_residual(q, eps), _table(kept, run, "history.csv")
        yield within("Residual, against Xiao and Catto", record["results"]["residual"], residual, 0.03)
        yield within(
            "GAM frequency, against Sugama and Watanabe", record["results"]["frequency"], gam_frequency(q), 0.05
        )
        caption = f"q = {q:g}, r/R = {eps:g}. The residual is the mean over the second half."
        yield Plot("zonal-decay", caption, lambda: plots.zonal_decay(history, residual))

    return Topic("Flux tube: zonal flow", [run], judge)


def _turbulence() -> Topic:
    run = Run("fluxtube-turbulence", "fluxtube", _TURBULENCE, files=("history.csv", "snapshot.csv"), timeout=_HOUR)

    def judge(kept: Kept) -> Iterator[Finding]:
        history, snapshot = _table(kept, run, "history.csv"), _table(kept, run, "snapshot.csv")
        time, energy = history["time"], history["free_energy"]
        fed, drained = (
            pd.Series(cumulative_trapezoid(history[column], time, initial=0)) for column in ("drive", "dissipation")
        )
        explained = energy[0] + fed - drained
        half = int((time <= time.iloc[-1] / 2).sum()) - 1

        def late(series: pd.Series) -> float:
            return float(series.iloc[-1] - series[half])

        # A mode that still grew would keep most of what it is fed.
        yield at_most("Saturation: the share of the drive kept in the second half", abs(late(energy) / late(fed)), 0.05)
        flux = kept.record(run)["results"]["ion_heat_flux"]
        yield holds("The turbulence lasts: mean ion heat flux", flux > 1, f"{flux:.3g}", "outward, above 1")
        missing = energy - explained
        worst = missing.abs().max() / fed.iloc[-1]
        yield at_most("Free energy unexplained, over the drive: whole run, largest gap", worst, 0.01)
        yield at_most("Free energy unexplained, over the drive: second half", abs(late(missing) / late(fed)), 0.01)
        yield Paragraph(
            "The box is small, and collisional. The flux shows saturation; it is not a converged prediction."
        )
        caption = "The gap between the right-hand curves is the accumulated truncation error. At its largest it is "
        caption += f"{missing.abs().max() / energy[half:].mean():.1%} of the second half's mean free energy."
        yield Plot("turbulence", caption, lambda: plots.turbulence(history, explained, flux))
        yield Plot("potential", "Summed from the snapshot's modes.", lambda: plots.potential(snapshot))

    return Topic("Flux tube: turbulence", [run], judge)


def _convolution() -> Topic:
    options = {**_EVERYTHING, "grid": [7, 7, 6, 6, 3, 2], "amplitude": 10, "courant": 0.5, "checkpoint": "state.bin"}
    first = Run("fluxtube-before-a-step", "fluxtube", {**options, "steps": 2})
    states = ("{before}/state.bin", "state.bin")
    run = Run("fluxtube-a-step", "fluxtube", {**options, "steps": 1, "restart": states[0]}, files=states, before=first)

    def judge(kept: Kept) -> Iterator[Finding]:
        record = kept.record(run)
        model, dt = Model(record["parameters"]), record["results"]["dt"]
        start, found = (model.read(kept.data(run, name)) for name in states)
        expected = model.step(start, dt)
        bracket = abs(expected - model.step(start, dt, with_bracket=False)).max()
        yield Paragraph("One step with every term, against the same in NumPy, whose bracket is a direct convolution.")
        error = abs(found - expected).max() / bracket
        yield at_most("The largest difference, over the bracket's part of the step", error, _ROUND_OFF)

    return Topic("Flux tube: the nonlinear term", [run], judge)


def _agreement() -> Topic:
    alone = Run("fluxtube-alone", "fluxtube", _EVERYTHING)
    grids = {"xy-z": [2, 2, 1, 1, 1], "v-mu": [1, 1, 2, 2, 1], "xy-s": [2, 1, 1, 1, 2]}
    split = [
        Run(f"fluxtube-split-{name}", "fluxtube", {**_EVERYTHING, "procs": procs}, ranks=4, variants=("all",))
        for name, procs in grids.items()
    ]
    first = Run("fluxtube-first-half", "fluxtube", {**_EVERYTHING, "steps": 2, "checkpoint": "state"})
    second = Run("fluxtube-restart", "fluxtube", {**_EVERYTHING, "steps": 2, "restart": "{before}/state"}, before=first)

    def judge(kept: Kept) -> Iterator[Finding]:
        base = kept.record(alone)
        for name, conserved in ("bracket_entropy", "h squared"), ("bracket_energy", "chi h"):
            yield at_most(f"The bracket conserves {conserved}", base["results"]["invariants"][name], _ROUND_OFF)
        for run in split:
            records = kept.records(run)
            spread = max(abs(record["checksum"] / base["checksum"] - 1) for record in records)
            yield at_most(f"{len(records)} variants on {run.options['procs']}, against one rank", spread, _ROUND_OFF)
        checksum = kept.record(second)["checksum"]
        yield holds("A restart continues exactly", checksum == base["checksum"], repr(checksum), repr(base["checksum"]))

    return Topic("Flux tube: invariants, variants and restart", [alone, *split, second], judge)
