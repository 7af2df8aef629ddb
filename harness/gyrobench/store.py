"""A sweep's folder. Records are only ever added to it, so a sweep can be killed at any moment."""

import errno
import fcntl
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gyrobench.errors import InputError
from gyrobench.points import Point
from gyrobench.records import SCHEMA, Record, Status, append_lines, read_json, read_records, write_json

RECORDS = "records.jsonl"
PROBLEMS = "problems.jsonl"
SWEEP = "sweep.json"
LAUNCHES = "launches"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another sweep is writing to {folder}; wait for it, or give another --out") from None
        except OSError as error:
            # Some parallel file systems are mounted without locks.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
        yield


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.launches = folder / LAUNCHES
        self._by_point: dict[str, list[Record]] = defaultdict(list)
        for record in read_records(folder / RECORDS):
            self._by_point[record.get("point_id", "")].append(record)

    def records_of(self, point: Point) -> list[Record]:
        return self._by_point.get(point.id, [])

    def check(self, identity: Record) -> None:
        """Refuses a folder whose measurements were made in another way: they must not share a curve with new ones."""
        if not (self.folder / SWEEP).exists():
            if self._by_point:
                raise InputError(f"{self.folder / RECORDS} was not written by a sweep; give another --out")
        elif self._by_point or any(path.stat().st_size for path in self.launches.glob(f"*/{RECORDS}")):
            before = read_json(self.folder / SWEEP).get("identity", {})
            changed = [name for name, value in identity.items() if before.get(name) != value]
            if changed:
                raise InputError(
                    f"{self.folder} holds points measured with different {' and '.join(changed)}; "
                    "give another --out, so that old and new are not mixed"
                )

    def describe(self, description: Record) -> None:
        write_json(self.folder / SWEEP, {"schema": SCHEMA, **description})

    def add(self, records: Iterable[Record]) -> None:
        """Keeps those that it does not have yet."""
        new = []
        for record in records:
            known = self._by_point[record["point_id"]]
            if all(other["launch_id"] != record["launch_id"] for other in known):
                known.append(record)
                new.append(record)
        if new:
            append_lines(self.folder / RECORDS, new)

    def note(self, point: Point, status: Status, reason: str, launch_id: str | None = None) -> None:
        """Keeps why a point has no record."""
        problem = {"point_id": point.id, "point": vars(point), "status": status, "reason": reason}
        append_lines(self.folder / PROBLEMS, [{"schema": SCHEMA, **problem, "launch_id": launch_id}])
