"""A sweep's folder. Records are only ever added to it, so a sweep can be killed at any moment."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.locking import held
from gyrobench.data.job import JOBS, Job
from gyrobench.data.records import (
    SCHEMA,
    Record,
    Status,
    append_lines,
    dig,
    read_json,
    read_lines,
    read_records,
    status_of,
    write_json,
    write_lines,
)
from gyrobench.study.points import Point

RECORDS = "records.jsonl"
PROBLEMS = "problems.jsonl"
SWEEP = "sweep.json"
LAUNCHES = "launches"
INPUTS = "input files"  # the part of an identity that may grow

# What only a launch can tell, and must not change within a folder.
_SITE = {"cpu": "processor", "mpi_library": "MPI library"}


def locked(folder: Path, patience: float = 0) -> AbstractContextManager[None]:
    folder.mkdir(parents=True, exist_ok=True)
    return held(folder / ".lock", patience, f"another sweep is writing to {folder}; wait for it, or give another --out")


def check_no_sweep(folder: Path) -> None:
    """For others who launch into a folder: a sweep there would take their launches for its own."""
    if (folder / SWEEP).exists():
        raise InputError(f"{folder} is a sweep's folder; give another --out")


def problem(point: Point, status: Status, reason: str, launch_id: str | None = None) -> Record:
    """Why a point has no record."""
    place = {"point_id": point.id, "point": vars(point)}
    return {"schema": SCHEMA, **place, "status": status, "reason": reason, "launch_id": launch_id}


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.launches = folder / LAUNCHES
        self._by_point: dict[str, list[Record]] = defaultdict(list)
        records = read_records(folder / RECORDS)
        self._first = records[0] if records else None
        self._unsaved: list[Record] = []
        for record in records:
            self._by_point[record.get("point_id", "")].append(record)

    def records_of(self, point: Point) -> list[Record]:
        return self._by_point.get(point.id, [])

    def check(self, identity: Record) -> None:
        """Refuses a folder whose measurements were made in another way: they must not share a curve with new ones."""
        if not (self.folder / SWEEP).exists():
            if self._by_point:
                raise InputError(f"{self.folder / RECORDS} was not written by a sweep; give another --out")
            if left := next((name for name in (LAUNCHES, JOBS) if any(self.folder.glob(f"{name}/*/"))), None):
                raise InputError(
                    f"{self.folder / left} is not empty, and no {SWEEP} says how it was made; give another --out"
                )
            return
        before = self._identity()
        before[INPUTS] = identity[INPUTS] | altered(before.get(INPUTS, {}), identity[INPUTS])
        names = [name for name, value in identity.items() if before.get(name) != value]
        changed = " and ".join(name + _differing_keys(before.get(name), identity[name]) for name in names)
        if not changed:
            return
        if self._by_point or any(path.stat().st_size for path in self.launches.glob(f"*/{RECORDS}")):
            raise InputError(
                f"{self.folder} holds points measured with different {changed}; "
                "give another --out, so that old and new are not mixed"
            )
        if not all(job.over for job in Job.find_all(self.folder)):
            raise InputError(f"{self.folder} has jobs with different {changed}; run 'gyrobench cancel' on it first")

    def describe(self, description: Record) -> None:
        """Input files stay known when the study drops them, since their points stay."""
        identity = description["identity"]
        identity = identity | {INPUTS: self._identity().get(INPUTS, {}) | identity[INPUTS]}
        write_json(self.folder / SWEEP, {"schema": SCHEMA, **description, "identity": identity})

    def _identity(self) -> Record:
        return dict(read_json(self.folder / SWEEP).get("identity", {})) if (self.folder / SWEEP).exists() else {}

    def take(self, records: Iterable[Record]) -> list[Record]:
        """Keeps the new ones, in memory until `save`. Gives a problem for each that it refuses."""
        refused = []
        for record in records:
            known = self._by_point[record["point_id"]]
            if any(_same_run(record, other) for other in known):
                continue
            if reason := self._objection(record, known):
                refused.append(problem(Point(**record["point"]), "failed", reason, record["launch_id"]))
            else:
                known.append(record)
                self._unsaved.append(record)
                self._first = self._first or record
        return refused

    def _objection(self, record: Record, known: list[Record]) -> str | None:
        if status_of(record) == "unavailable" and any(status_of(other) != "unavailable" for other in known):
            return f"other launches ran, but this one could not: {record['unavailable']}"
        for key, name in _SITE.items():
            ours, theirs = (dig(each, f"provenance.{key}") for each in (self._first or record, record))
            if ours != theirs and status_of(record) != "wrong":
                return f"it ran with the {name} '{theirs}', but this folder's points with '{ours}'"
        return None

    def save(self) -> None:
        if self._unsaved:
            append_lines(self.folder / RECORDS, self._unsaved)
            self._unsaved = []

    def note(self, problems: Iterable[Record]) -> None:
        if entries := list(problems):
            append_lines(self.folder / PROBLEMS, entries)

    def replace_failures(self, failures: Iterable[Record]) -> None:
        """Those of points that the study no longer has are dropped."""
        current = set(read_json(self.folder / SWEEP)["point_ids"])
        before = read_lines(self.folder / PROBLEMS)
        after = [each for each in before if each["status"] != "failed"]
        after += [each for each in failures if each["point_id"] in current]
        if after != before:
            write_lines(self.folder / PROBLEMS, after)


def altered(old: Record, new: Record) -> Record:
    """Those of the `old` input files that have lost a part."""
    return {name: parts for name, parts in old.items() if name in new and not set(parts) <= set(new[name])}


def _differing_keys(old: object, new: object) -> str:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return ""
    return f" ({', '.join(key for key in old | new if old.get(key) != new.get(key))})"


def _same_run(one: Record, other: Record) -> bool:
    """A job script may repeat a launch that was cut short. The first record stands, but never hides a wrong one."""
    return bool(one["launch_id"] == other["launch_id"] and ("wrong" in one) == ("wrong" in other))
