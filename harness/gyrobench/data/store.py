"""A folder of measurements. Its records and problems are only ever added to, so a run can be killed at any moment."""

from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from gyrobench.base.errors import InputError
from gyrobench.base.files import held
from gyrobench.data.job import JOBS, Job
from gyrobench.data.launches import LAUNCHES, RECORDS
from gyrobench.data.records import (
    SCHEMA,
    Record,
    append_lines,
    checked,
    dig,
    read_json,
    read_lines,
    read_records,
    status_of,
    without_repeats,
    write_json,
)
from gyrobench.data.shapes import StoreShape, SweepShape
from gyrobench.study.points import Point

PROBLEMS = "problems.jsonl"
SWEEP = "sweep.json"
INPUTS = "input files"  # the part of an identity that may grow

_SUPERSEDED = "superseded_launches"  # those of an earlier set-up, which measured nothing
# What only a launch can tell, and must not change within a sweep.
_SITE = {"cpu": "processor", "mpi_library": "MPI library"}


def locked(folder: Path, patience: float = 0) -> AbstractContextManager[None]:
    folder.mkdir(parents=True, exist_ok=True)
    return held(folder / ".lock", patience, f"another sweep is writing to {folder}; wait for it, or give another --out")


def check_no_sweep(folder: Path) -> None:
    """For others who launch into a folder: a sweep there would take their launches for its own."""
    if (folder / SWEEP).exists():
        raise InputError(f"{folder} is a sweep's folder; give another --out")


@dataclass(frozen=True)
class Problem:
    """Why a launch gave a point no time, or why a point gets no launch."""

    point: Point
    status: Literal["failed", "unavailable"]
    reason: str
    launch_id: str | None = None
    attempt: int = 1
    timeout: float | None = None  # the limit that it ran into
    voids_record: bool = False  # the launch broke after its last record
    point_id: str = ""  # as stored, since a bundle may withhold what the point's id was made from


def read_problems(folder: Path) -> list[Problem]:
    return [checked(Problem, entry, folder / PROBLEMS) for entry in read_lines(folder / PROBLEMS)]


def read_description(folder: Path, manifest: str = SWEEP) -> Record:
    """Empty if the folder has none."""
    path = folder / manifest
    return read_json(path, SweepShape if manifest == SWEEP else StoreShape) if path.exists() else {}


class Store:
    """`manifest` names the file that describes the folder. Only a sweep's must keep to one kind of node."""

    def __init__(self, folder: Path, manifest: str = SWEEP) -> None:
        self.folder, self.launches, self._manifest = folder, folder / LAUNCHES, folder / manifest
        self.description = read_description(folder, manifest)
        self.points: dict[str, Point] = {}  # all that have a record or a problem, by id
        self._records: dict[str, list[Record]] = defaultdict(list)
        self._problems: dict[str, list[Problem]] = defaultdict(list)
        self._unsaved: dict[str, list[Record]] = {PROBLEMS: [], RECORDS: []}
        for record in without_repeats(read_records(folder / RECORDS)):
            if not (record.get("point_id") and record.get("point") and self.description):
                raise InputError(
                    f"{folder / RECORDS} holds a record that the sweep did not write; move it, or give another --out"
                )
            if record["point_id"] not in self.points:
                self.points[record["point_id"]] = checked(Point, record.get("point"), folder / RECORDS)
            self._records[record["point_id"]].append(record)
        for problem in read_problems(folder):
            self._learn(problem)

    def records_of(self, point_id: str) -> list[Record]:
        """A launch that broke at its end has no time, but a wrong result stays wrong."""
        void = {(each.launch_id, each.attempt) for each in self.problems_of(point_id) if each.voids_record}
        return [each for each in self._records.get(point_id, ()) if _attempt(each) not in void or "wrong" in each]

    def problems_of(self, point_id: str) -> list[Problem]:
        superseded = self.description.get(_SUPERSEDED, ())
        return [each for each in self._problems.get(point_id, ()) if each.launch_id not in superseded]

    def check(self, identity: Record) -> None:
        """Refuses a folder whose measurements were made in another way: they must not share a curve with new ones."""
        if not self.description:
            if left := next((name for name in (LAUNCHES, JOBS) if any(self.folder.glob(f"{name}/*/"))), None):
                raise InputError(
                    f"{self.folder / left} is not empty, and no {self._manifest.name} says how it was made; "
                    "give another --out"
                )
        elif changed := self._changes(identity):
            if self._records or any(path.stat().st_size for path in self.launches.glob(f"*/{RECORDS}")):
                raise InputError(
                    f"{self.folder} holds points measured with different {changed}; "
                    "give another --out, so that old and new are not mixed"
                )
            if not all(job.over for job in Job.find_all(self.folder)):
                raise InputError(f"{self.folder} has jobs with different {changed}; run 'gyrobench cancel' on it first")

    def _changes(self, identity: Record) -> str:
        before = dict(self.description.get("identity", {}))
        before[INPUTS] = identity[INPUTS] | altered(before.get(INPUTS, {}), identity[INPUTS])
        names = [name for name, value in identity.items() if before.get(name) != value]
        return " and ".join(name + _differing_keys(before.get(name), identity[name]) for name in names)

    def describe(self, description: Record) -> None:
        """Input files stay known when the study drops them, since their points stay."""
        identity = description["identity"]
        self.check(identity)
        superseded = self.description.get(_SUPERSEDED, [])
        if self._changes(identity):
            superseded = sorted(path.name for path in self.launches.glob("*/"))
        inputs = self.description.get("identity", {}).get(INPUTS, {}) | identity[INPUTS]
        self.description = {"schema": SCHEMA, **description, "identity": identity | {INPUTS: inputs}}
        self.description[_SUPERSEDED] = superseded
        write_json(self._manifest, self.description)

    def take(self, records: Iterable[Record], problems: Iterable[Problem], waiting: Container[str] = ()) -> None:
        """Keeps whatever is new, in memory until `save`. Points that are `waiting` have launches still to come."""
        self._note(problems)
        # One node that is short of memory must not settle a point that other launches can measure.
        for record in sorted(records, key=lambda each: "unavailable" in each):
            point = Point(**record["point"])
            known = self.records_of(point.id)
            same_attempt = (each for each in self._records.get(point.id, ()) if _attempt(each) == _attempt(record))
            is_old = any(_same_run(record, other) for other in (*known, *same_attempt))
            if is_old or ("unavailable" in record and point.id in waiting):
                continue
            if reason := self._objection(record, known):
                self._note([Problem(point, "failed", reason, *_attempt(record))])
            else:
                self.points[point.id] = point
                self._records[point.id].append(record)
                self._unsaved[RECORDS].append(record)

    def _note(self, problems: Iterable[Problem]) -> None:
        for problem in filter(self._learn, problems):
            self._unsaved[PROBLEMS].append({"schema": SCHEMA, **asdict(problem), "point_id": problem.point.id})

    def _learn(self, problem: Problem) -> bool:
        """Whether it is new."""
        name = problem.point_id or problem.point.id
        self.points.setdefault(name, problem.point)
        known = self._problems[name]
        if any((each.launch_id, each.attempt) == (problem.launch_id, problem.attempt) for each in known):
            return False
        known.append(problem)
        return True

    def _objection(self, record: Record, known: list[Record]) -> str | None:
        ran = (other for other in known if "unavailable" not in other and other.get("launch_id") != record["launch_id"])
        if status_of(record) == "unavailable" and any(ran):
            return f"other launches ran, but this one could not: {record['unavailable']}"
        first = next((own[0] for own in self._records.values()), record)
        for key, name in _SITE.items():
            ours, theirs = dig(first, f"provenance.{key}"), dig(record, f"provenance.{key}")
            if ours != theirs and status_of(record) != "wrong" and self._manifest.name == SWEEP:
                return f"it ran with the {name} '{theirs}', but this folder's points with '{ours}'"
        return None

    def save(self) -> None:
        """Problems go first, so that no record is ever on disk without the problem that voids it."""
        for name, entries in self._unsaved.items():
            if entries:
                append_lines(self.folder / name, entries)
                entries.clear()


def altered(old: Record, new: Record) -> Record:
    """Those of the `old` input files that have lost a part."""
    return {name: parts for name, parts in old.items() if name in new and not set(parts) <= set(new[name])}


def _differing_keys(old: object, new: object) -> str:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return ""
    return f" ({', '.join(key for key in old | new if old.get(key) != new.get(key))})"


def _attempt(record: Record) -> tuple[str | None, int]:
    return record.get("launch_id"), record.get("attempt", 1)


def _same_run(one: Record, other: Record) -> bool:
    """A job script may repeat a launch that was cut short. The first record stands, but never hides a wrong one."""
    same_place = all(one.get(key) == other.get(key) for key in ("launch_id", "position"))
    return same_place and ("wrong" in one) == ("wrong" in other)
