"""What an experiment's folder holds, and the figures that claims read from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import truediv
from pathlib import Path
from typing import Any

from gyrobench.base.options import described, spelled
from gyrobench.base.units import format_seconds
from gyrobench.data.launches import RECORDS
from gyrobench.data.records import Record, dig, read_json, read_lines
from gyrobench.data.results import Measurement, Quantity, Results, load_results, step_time
from gyrobench.data.store import PROBLEMS, SWEEP
from gyrobench.stats.estimates import Estimate, estimate
from gyrobench.stats.samples import Sample, least_of, paired
from gyrobench.study.points import point_title
from gyrobench.suites.claims._experiment import Experiment

PLAN = "plan.json"
_FREE_OPTIONS = {"assistant_cpus"}  # set for the machine at hand


class Missing(Exception):
    """A figure cannot be read. The message says why."""


class NotRun(Missing):
    pass


@dataclass(frozen=True)
class Series:
    """One quantity of one point, launch by launch."""

    label: str
    measurement: Measurement
    samples: list[Sample]
    spell: Callable[[float], str]

    @property
    def median(self) -> float:
        return estimate(self.samples).median

    def __str__(self) -> str:
        return f"{self.label} {self.spell(self.median)}"


@dataclass(frozen=True)
class Reading:
    """Our figure for a claim, from one experiment."""

    value: Estimate
    basis: str  # the absolute figures behind it
    points: tuple[Measurement, ...] = ()  # none, if it comes from a plan
    doubt: str = ""  # a condition of the paper's that the data do not meet


class Evidence:
    def __init__(self, experiment: Experiment, parent: Path) -> None:
        self.experiment = experiment
        self.folder = parent / experiment.name

    @property
    def plan(self) -> Record:
        if not (self.folder / PLAN).exists():
            raise NotRun
        plan = read_json(self.folder / PLAN)
        if any(dig(plan, f"parameters.{key}") != value for key, value in self.experiment.study.options.items()):
            raise Missing("its plan is that of another case")
        return plan

    @cached_property
    def results(self) -> Results:
        if not (self.folder / SWEEP).exists() or not any(read_lines(self.folder / n) for n in (RECORDS, PROBLEMS)):
            raise NotRun
        (results,) = load_results(self.folder)
        if _case(results.study) != _case(self.experiment.study.model_dump(mode="json")):
            raise Missing("its records are those of another case")
        return results

    def series(
        self,
        label: str,
        quantity: Quantity = step_time,
        spell: Callable[[float], str] = format_seconds,
        **axes: Any,
    ) -> Series:
        """Of the point at these values of `variant`, `ranks` and the keys of [vary]; by default, at the most ranks."""
        study = self.experiment.study
        axes = {"ranks": study.ranks[-1], "threads": study.threads[-1], **axes}
        for each in self.results.points:
            if all(spelled(each.point.axes.get(key)) == spelled(value) for key, value in axes.items()):
                if not each.sound:
                    raise Missing(f"{point_title(each.point)} is {each.status}: {each.reason}")
                samples = each.samples(quantity)
                if not samples or min(samples).value <= 0:
                    raise Missing(f"the records of {point_title(each.point)} give no positive figure for {label}")
                return Series(label, each, samples, spell)
        raise Missing(f"there is no record at {described(axes)}")

    def variants(self, names: Iterable[str], quantity: Quantity = step_time, **axes: Any) -> list[Series]:
        return [self.series(name, quantity, variant=name, **axes) for name in names]


def _case(study: Record) -> list[Any]:
    """What shapes a point's work."""
    options = {key: value for key, value in study.get("options", {}).items() if key not in _FREE_OPTIONS}
    base = study.get("ranks", [])[:1] if study.get("scaling") == "weak" else None
    return [study.get("program"), base, options, sorted(study.get("vary", {})), study.get("environment") or {}]


def by_round(formula: Callable[..., float], *series: Series) -> Reading:
    """The median of a formula over a sweep's rounds. Launches of one round are close in time, so drift cancels."""
    points = tuple(each.measurement for each in series)
    exact = all("simulated" in point.conditions for point in points)
    value = estimate(paired(formula, *(each.samples for each in series)), exact=exact)
    return Reading(value, ", ".join(map(str, series)), points)


def ratio(numerator: Series, denominator: Series) -> Reading:
    return by_round(truediv, numerator, denominator)


def time_over(slower: str, faster: str, quantity: Quantity = step_time) -> Callable[[Evidence], Reading]:
    """Reads one variant's time over another's."""
    return lambda evidence: ratio(*evidence.variants([slower, faster], quantity))


def least(series: Iterable[Series]) -> Series:
    """Without the launches that it was chosen by."""
    rivals = list(series)
    winner, samples = least_of([each.samples for each in rivals])
    return replace(rivals[winner], samples=samples)
