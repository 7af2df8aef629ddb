"""Holds the forecast against real machines, each left out of what is learnt, and learns the prior from them all.

    python -m gyrobench.suites.forecast.accuracy FOLDER [--learn]

The folder and its subfolders hold CSV files of timings. The part of a machine's name before "-" is the physical
machine, whose files are left out together.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.base.terminal import say
from gyrobench.data.timings import read_timings
from gyrobench.data.timings.printed import Stated
from gyrobench.stats.forecast.curves import Curve
from gyrobench.stats.forecast.model import fit_model
from gyrobench.stats.forecast.prior import PRIOR_FILE, REGIMES, REPEAT_SPREAD, Prior, distance, regimes_of
from gyrobench.stats.forecast.timings import ALLREDUCE, ALLTOALL, TRANSPOSE, Timing, family_of
from gyromap.base import Reals

_BASES = (4, 8, 16, 64)  # the most nodes that a trial knows of
_EXPONENTS = np.linspace(0, 0.8, 41)
_RATIOS = {"2": (2, 2), "4": (4, 4), "8 or more": (8, np.inf)}
_ROWS = (  # a title, a family, and the range of sizes
    ("All-to-all, from 1 KiB", ALLTOALL, 1024, np.inf),
    ("All-to-all, smaller", ALLTOALL, 0, 1024),
    ("All-reduce", ALLREDUCE, 0, np.inf),
    ("Whole transposes", TRANSPOSE, 0, np.inf),
)
_TESTING_MACHINES = 3
_NO_PRIOR = Prior(*np.zeros((4, len(REGIMES))))


@dataclass(frozen=True)
class Trial:
    """A curve that knows only the smaller runs, and one larger run."""

    machine: str
    curve: Curve
    operation: str
    nodes: int
    sizes: Reals
    seconds: Reals

    def forecast(self, prior: Prior) -> Reals:
        """Rows of the forecast, the low end and the high end, each over the measured time."""
        found = replace(self.curve, prior=prior).forecast(self.operation, self.nodes, self.sizes)
        return np.asarray(np.array([(each.seconds, each.low, each.high) for each in found]).T / self.seconds)


def trials_of(timings: Sequence[Timing]) -> Iterator[Trial]:
    series: dict[tuple[str, str, int], list[Timing]] = defaultdict(list)
    for each in timings:
        series[each.machine, family_of(each.operation), each.ranks_per_node].append(each)
    for (name, _, _), own in series.items():
        for base in sorted({each.nodes for each in own} & set(_BASES)):
            try:
                (curve,) = fit_model([each for each in own if each.nodes <= base], prior=_NO_PRIOR).curves
            except InputError:
                continue
            larger: dict[tuple[str, int], list[tuple[int, float]]] = defaultdict(list)
            for each in own:
                if each.nodes > base and each.operation in curve.operations:
                    larger[each.operation, each.nodes].append((each.bytes, each.seconds))
            for (operation, nodes), points in larger.items():
                sizes, seconds = np.array(points).T
                yield Trial(name.partition("-")[0], curve, operation, nodes, sizes, seconds)


class Lessons:
    """How every point of every trial misses under each exponent. Whole transposes teach nothing, and are only tried."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        trials = [trial for trial in trials if trial.curve.family != TRANSPOSE]
        points = [len(trial.sizes) for trial in trials]
        self.machines = np.repeat([trial.machine for trial in trials], points)
        self.regimes = np.concatenate([regimes_of(trial.curve.family, trial.sizes) for trial in trials])
        self.distances = np.repeat([distance(trial.curve.most_nodes, trial.nodes) for trial in trials], points)
        self.unaided = np.repeat([trial.curve.own_weight == 0 for trial in trials], points)
        priors = [replace(_NO_PRIOR, exponents=np.full(len(REGIMES), exponent)) for exponent in _EXPONENTS]
        self.misses = -np.log([np.concatenate([trial.forecast(prior)[0] for trial in trials]) for prior in priors])

    def prior(self, without: str = "") -> Prior:
        return Prior(*np.array([self._regime(place, without) for place in range(len(REGIMES))]).T)

    def _regime(self, place: int, without: str) -> tuple[float, float, float, float]:
        own = (self.regimes == place) & (self.machines != without)
        machines, distances = self.machines[own], self.distances[own]
        unaided = own & self.unaided  # where runs show their own taper, the prior's is only part of the forecast
        if not unaided.any():
            raise InputError(f"the folder needs two machines that measured {REGIMES[place]} on 4 nodes and on more")
        weights = _equal_weights(machines)
        best = int(np.argmin(np.abs(self.misses[:, unaided]) @ _equal_weights(self.machines[unaided])))
        misses = self.misses[best, own]
        below, above = (
            max(0, _quantile((side - REPEAT_SPREAD) / distances, weights, 0.9)) for side in (-misses, misses)
        )
        reaches = sorted(distances[machines == name].max() for name in set(machines))
        return _EXPONENTS[best], below, above, reaches[-_TESTING_MACHINES:][0]


def accuracy_table(trials: Sequence[Trial], lessons: Lessons) -> Iterator[str]:
    """In Markdown, as docs/forecast.md has it."""
    priors = {name: lessons.prior(without=name) for name in {trial.machine for trial in trials}}
    found = np.concatenate([trial.forecast(priors[trial.machine]) for trial in trials], axis=1)
    points = [len(trial.sizes) for trial in trials]
    machines = np.repeat([trial.machine for trial in trials], points)
    families = np.repeat([trial.curve.family for trial in trials], points)
    bases = np.repeat([trial.curve.most_nodes for trial in trials], points)
    ratios = np.repeat([trial.nodes for trial in trials], points) / bases
    sizes = np.concatenate([trial.sizes for trial in trials])
    yield "| Operation | From nodes | To times as many | Median error | 90th percentile | Inside | Span | Machines |"
    yield "|---" * 8 + "|"
    for title, family, least, beyond in _ROWS:
        for base in _BASES:
            row = (families == family) & (bases == base) & (least <= sizes) & (sizes < beyond)
            for name, (low, high) in _RATIOS.items():
                if (own := row & (low <= ratios) & (ratios <= high)).any():
                    yield f"| {title} | {base} | {name} | {_figures(found[:, own], machines[own])} |"


def _figures(found: Reals, machines: np.ndarray) -> str:
    """The median error and its 90th percentile; the interval's coverage and mean span; and how many machines."""
    (forecast, low, high), weights = found, _equal_weights(machines)
    middle, worse = (100 * _quantile(np.abs(forecast - 1), weights, share) for share in (0.5, 0.9))
    covered, span = 100 * weights @ ((low <= 1) & (high >= 1)), weights @ (high / low)
    return f"{middle:.0f}% | {worse:.0f}% | {covered:.0f}% | {span:.1f} | {len(set(machines))}"


def _equal_weights(machines: np.ndarray) -> Reals:
    names, which, points = np.unique(machines, return_inverse=True, return_counts=True)
    return np.asarray(1 / (len(names) * points[which]))


def _quantile(values: Reals, weights: Reals, share: float) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), share)])


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds CSV files of timings.")],
    learn: Annotated[bool, typer.Option("--learn", help="Write the prior of all machines into the package.")] = False,
) -> None:
    try:
        timings = [each for path in sorted(folder.rglob("*.csv")) for each in read_timings(path, Stated())[0]]
        if not (trials := list(trials_of(timings))):
            raise InputError(f"{folder} has no CSV file of a machine that was measured on 4 nodes and on more")
        lessons = Lessons(trials)
        say("\n".join(accuracy_table(trials, lessons)))
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    if learn:
        write_output(PRIOR_FILE, lessons.prior().as_json())


if __name__ == "__main__":
    typer.run(main)
