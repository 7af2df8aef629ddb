"""A folder's records, gathered by point. Reports, and whatever else judges a sweep, start here."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from math import isfinite
from operator import truediv
from pathlib import Path
from statistics import fmean, median
from typing import Any

from gyrobench.base.errors import InputError
from gyrobench.base.options import described, spelled
from gyrobench.base.units import counted
from gyrobench.data.launches import LAUNCHES, RECORDS
from gyrobench.data.records import (
    KEPT_APART,
    Record,
    Status,
    dig,
    handicap_of,
    read_records,
    status_of,
    without_repeats,
)
from gyrobench.data.store import SWEEP, Problem, Store
from gyrobench.stats.estimates import Estimate, estimate
from gyrobench.stats.samples import Sample, paired
from gyrobench.study.points import Point
from gyrobench.study.programs import Program, program_or_plain
from gyrobench.study.skeletons import TIERS, entry_name

# Parameters that follow from the rank count or leave a step's work alone, and so do not tell curves apart.
_INCIDENTAL = {"procs", "steps", "warmup", "seed", "wisdom"}
_FOLLOW_RANKS = {"procs", "hosts", "batch"}  # by default

_SHORTEST_STEP, _LONGEST_STEP = 1e-12, 1e9  # seconds; no clock measured a time outside these

EFFICIENCY = 0.7  # the usual bar in a request for computer time

Quantity = str | Callable[[Record], float | None]  # a dotted path, or a function of the record


def step_time(record: Record) -> float | None:
    """A launch's figure: the median of its steps."""
    steps = record["step_seconds"]
    if not steps or not all(isinstance(step, int | float) for step in steps):
        return None
    middle = median(min(step, _LONGEST_STEP) for step in steps)
    return float(middle) if _SHORTEST_STEP < middle < _LONGEST_STEP else None


def mean_step_time(record: Record) -> float | None:
    """The figure in which no slow step can hide."""
    return step_time(record) and fmean(min(step, _LONGEST_STEP) for step in record["step_seconds"])


@dataclass
class Measurement:
    """All the launches of one point."""

    point: Point
    folder: Path
    records: list[Record] = field(default_factory=list)
    problem: Problem | None = None  # why it lacks launches
    lost: list[Problem] = field(default_factory=list)  # launches that gave no time, even if others made up for them
    declined: bool = False  # a launch was unavailable, though others ran

    def add(self, record: Record) -> None:
        """A launch that could not run, for a passing lack of memory say, takes nothing from those that did."""
        if self.records and (status_of(record) == "unavailable") != (status_of(self.records[0]) == "unavailable"):
            self.declined = True
            if status_of(record) == "unavailable":
                return
            self.records.clear()
        self.records.append(record)

    @cached_property
    def status(self) -> Status:
        """The worst of its launches."""
        seen = {status_of(record) for record in self.records}
        if self.problem:
            seen.add(self.problem.status)
        worst_first: tuple[Status, ...] = ("wrong", "failed", "unavailable", "unverified", "verified")
        return next(status for status in worst_first if status in seen)

    @property
    def sound(self) -> bool:
        return self.status in ("verified", "unverified")

    @property
    def reason(self) -> str:
        told = [record[self.status] for record in self.records if self.status in record and not self.sound]
        return str(told[0] if told else self.problem.reason if self.problem else "")

    @property
    def launches(self) -> list[list[Record]]:
        """The records of each: one, unless an option lists several choices."""
        return [list(own) for _, own in groupby(self.records, lambda record: record.get("launch_id") or id(record))]

    @property
    def role(self) -> str:
        return str(self.records[0].get("role", "variant")) if self.records else "variant"

    @property
    def handicap(self) -> str:
        return max(map(handicap_of, self.records), default="")

    @property
    def handicapped(self) -> bool:
        """Such a time is shown, but never ranked."""
        return bool(self.handicap)

    @cached_property
    def conditions(self) -> list[str]:
        """With `unverified` among them, so that whatever shows conditions shows that too."""
        found = {str(condition) for record in self.records for condition in record.get("conditions") or ()}
        return [*sorted(found), "unverified"] if self.status == "unverified" else sorted(found)

    @property
    def kept_apart(self) -> list[str]:
        """Those of its conditions that give it a plot of its own."""
        return [name for name in KEPT_APART if name in self.conditions]

    @cached_property
    def time(self) -> Estimate | None:
        return self.estimate(step_time)

    @cached_property
    def stalls(self) -> float:
        """The time that its slow steps add, as a share of what its median steps would take."""
        timed = [(mean_step_time(record), middle) for record in self.records if (middle := step_time(record))]
        return fmean((mean or 0) / middle for mean, middle in timed) - 1 if timed else 0

    def samples(self, quantity: Quantity = step_time) -> list[Sample]:
        """Of each launch that has it. A wrong point has none."""
        found = []
        for record in self.records if self.sound else ():
            value = dig(record, quantity) if isinstance(quantity, str) else quantity(record)
            if isinstance(value, int | float) and isfinite(value):
                job = dig(record, "provenance.job_id") or record.get("job") or ""
                found.append(Sample(value, record.get("launch_id") or "", str(job)))
        return found

    def estimate(self, quantity: Quantity) -> Estimate | None:
        """A simulation has no noise, and measures no memory."""
        samples, simulated = self.samples(quantity), "simulated" in self.conditions
        if not samples or (simulated and str(quantity).startswith("memory.")):
            return None
        return estimate(samples, exact=simulated)

    def over(self, other: "Measurement", quantity: Quantity = step_time) -> Estimate:
        """The ratio of two timed points, pair by pair."""
        ratios = paired(truediv, self.samples(quantity), other.samples(quantity))
        return estimate(ratios, exact="simulated" in self.conditions)

    def files(self, pattern: str) -> list[Path]:
        """Files that its launches wrote beside their records, oldest launch first."""
        folders = (self.folder / LAUNCHES / Path(str(record.get("launch_id"))).name for record in self.records)
        return [path for folder in folders for path in sorted(folder.glob(pattern))]


@dataclass(eq=False)
class Results:
    """One program's points from one folder. Those of different folders are never pooled."""

    folder: Path
    program: Program
    study: Record  # as the sweep kept it; empty for records of launches made by hand
    machine: Record
    points: list[Measurement]
    pending: int = 0  # measurements that an unfinished sweep has yet to make
    efficiency: float = EFFICIENCY  # that a count must keep, for the verdict to say that it scales
    _indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[Measurement]]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def scaling(self) -> str:
        return str(self.study.get("scaling", "strong"))

    @property
    def tier(self) -> str | None:
        """If it is an entry of a bid, which is one point. A deck's entry has whatever name its class gave it."""
        is_one_deck = self.study.get("deck") and len(self.points) == 1
        problem = self.folder.name.rpartition("-")[0] if is_one_deck else self.program.name
        return next((tier for tier in TIERS if self.folder.name == entry_name(problem, tier)), None)

    @property
    def title(self) -> str:
        """A study with one count scales nothing, whatever it calls itself."""
        counts = (self.study.get(key) or () for key in ("ranks", "nodes", "threads"))
        if all(len(each) < 2 for each in counts):
            return re.sub(r", (strong|weak) scaling$", "", self.study.get("title") or self.program.name)
        return self.study.get("title") or f"{self.program.name}, {self.scaling} scaling"

    @property
    def size(self) -> str:
        """The study's fixed options, as far as they shape a step."""
        fixed = described(
            {key: value for key, value in self.study.get("options", {}).items() if key not in _INCIDENTAL}
        )
        unit = "node" if self.study.get("nodes") else "rank"
        counts = self.study.get(f"{unit}s")
        return f"{fixed}, at {counted(counts[0], unit)}" if fixed and counts and self.scaling == "weak" else fixed

    @property
    def succeeded(self) -> bool:
        statuses = {each.status for each in self.points}
        return not statuses & {"wrong", "failed"} and bool(statuses - {"unavailable"}) and not self.censored

    @property
    def censored(self) -> bool:
        """Whether its time limit cut slow launches off. However often it is run again, the rest then flatter."""
        limit = self.study.get("timeout", 0)
        return any(lost.timeout and lost.timeout >= limit for each in self.points for lost in each.lost)

    def select(self, **axes: Any) -> list[Measurement]:
        """The timed points at the given values of `variant`, `ranks`, `threads` and the keys of [vary]."""
        keys = tuple(axes)
        if keys not in self._indexes:
            index = self._indexes[keys] = defaultdict(list)
            for each in self.points:
                if each.time:
                    index[tuple(spelled(each.point.axes.get(key)) for key in keys)].append(each)
        return list(self._indexes[keys].get(tuple(map(spelled, axes.values())), ()))

    def beside(self, measurement: Measurement, **axes: Any) -> Measurement | None:
        """The timed point that differs from `measurement` only in `axes`, such as `only="compute"`."""
        return next(iter(self.select(**{**measurement.point.axes, **axes})), None)


def sweep_folders(path: Path) -> list[Path]:
    """The folder itself if it holds records, or else the sweeps just below it, as `demo` and `bid` leave them."""
    if (path / SWEEP).exists() or (path / RECORDS).exists():
        return [path]
    return sorted(found.parent for found in path.glob(f"*/{SWEEP}"))


def load_results(path: Path) -> list[Results]:
    """Reads a sweep's folder, or a file of records that programs wrote with --output."""
    folder, file = (path, path / RECORDS) if path.is_dir() else (path.parent, path)
    if file.name == RECORDS and (folder / SWEEP).exists():
        found = [results_in(Store(folder))]
    else:
        records = read_records(file)
        programs = dict.fromkeys(record["program"] for record in records)
        found = [_of_single_launches(folder, [r for r in records if r["program"] == name]) for name in programs]
    if not any(results.points for results in found):
        raise InputError(f"no records in {path}" if path.exists() else f"{path} does not exist")
    return found


def results_in(store: Store) -> Results:
    sweep, points = store.description, {}
    study, wanted = sweep["study"], set(sweep.get("point_ids", store.points))
    for name, point in store.points.items():
        each, problems = Measurement(point, store.folder), store.problems_of(name)
        for record in store.records_of(name):
            each.add(record)
        each.lost = [problem for problem in problems if problem.status == "failed"]
        # Old failures are not held against a study that has dropped their point.
        current = each.lost if name in wanted else [problem for problem in problems if problem.status != "failed"]
        if current and len(each.launches) < study["launches"]:
            each.problem = current[-1]
        if each.records or each.problem:
            points[name] = each
    ordered = sorted(points.values(), key=_by_size)
    planned = map(points.get, sweep.get("point_ids", []))
    unsettled = [each for each in planned if not each or (each.sound and not each.declined)]
    pending = sum(max(0, study["launches"] - (len(each.launches) if each else 0)) for each in unsettled)
    return Results(store.folder, program_or_plain(study["program"]), study, sweep["machine"], ordered, pending)


def _of_single_launches(folder: Path, records: list[Record]) -> Results:
    if len(set(map(_kind_of_machine, records))) > 1:
        raise InputError(f"the records in {folder} come from different machines or builds; give each its own file")
    records = list(without_repeats(records))
    settings = [{**(record.get("parameters") or {}), "hosts": record.get("nodes")} for record in records]
    axes = _axes(records, settings)
    points: dict[str, Measurement] = {}
    for record, table in zip(records, settings, strict=True):
        point = Point(record["variant"], record["ranks"], record["threads"], {key: table.get(key) for key in axes})
        points.setdefault(point.id, Measurement(point, folder)).add(record)
    return Results(folder, program_or_plain(records[0]["program"]), {}, {}, sorted(points.values(), key=_by_size))


def _axes(records: list[Record], settings: list[Record]) -> list[str]:
    """With no study to name them, they are the settings in which the records differ.

    One that follows the rank count is an axis only where launches that are otherwise alike differ in it.
    """
    columns = {key: [repr(table.get(key)) for table in settings] for key in {k: 0 for t in settings for k in t}}
    varied = [key for key, column in columns.items() if key not in _INCIDENTAL - _FOLLOW_RANKS and len(set(column)) > 1]
    axes = [key for key in varied if key not in _FOLLOW_RANKS]
    shapes = [(record["ranks"], record["threads"]) for record in records]
    for key in (key for key in varied if key in _FOLLOW_RANKS):
        alike = list(zip(shapes, *(columns[axis] for axis in axes), strict=True))
        if len(set(zip(alike, columns[key], strict=True))) > len(set(alike)):
            axes.append(key)
    return axes


def _by_size(measurement: Measurement) -> tuple[int, int]:
    return measurement.point.ranks, measurement.point.threads


def _kind_of_machine(record: Record) -> str:
    return repr([dig(record, f"provenance.{key}") for key in ("commit", "compiler", "flags", "mpi_library", "cpu")])
