"""One launch's folder: what was to run, what the program wrote, and how each attempt ended.

Preparing, executing and collecting meet only here. So a job's script can execute a launch, and a later run of the
harness collect it.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from gyrobench.data.records import SCHEMA, Record, checked, read_json, read_records, write_json
from gyrobench.site.launchers import Command
from gyrobench.study.points import Point

LAUNCHES = "launches"
RECORDS = "records.jsonl"
TIMED_OUT = 124  # the exit status of timeout(1)

_MANIFEST = "launch.json"
_STATUS = "exit-status"
_ELAPSED = "elapsed-seconds"  # of the last attempt, by the clock of whoever ran it
_EARLIER = "earlier-attempts"  # a script that repeats a launch adds a line: the records so far, and the status if any


@dataclass(frozen=True)
class Layout:
    """Where the ranks are to land. Unless they are placed, they fill one node after another."""

    ranks_per_node: Annotated[int, Field(ge=1)]
    node_of_rank: list[int] | None = None  # of a placement
    any_order: bool = False  # the user's own file orders them


@dataclass(frozen=True)
class Launch:
    folder: Path
    command: Command
    ranks: int
    threads: int
    points: Mapping[str, Point]  # by the variant that runs, in order
    conditions: list[str]  # that the harness knows of, and the program may not
    placement: Record | None = None  # its name and predicted times
    timeout: float = 0
    choices: int = 1  # records that each variant writes
    job: str = ""
    layout: Layout | None = None

    @classmethod
    def find_all(cls, parent: Path) -> list[Self]:
        paths = sorted(parent.glob(f"*/{_MANIFEST}"))
        return [checked(cls, read_json(path) | {"folder": path.parent}, path) for path in paths]

    def write(self) -> None:
        self.folder.mkdir(parents=True)
        self.command.write_files()
        manifest = asdict(self)
        del manifest["folder"], manifest["command"]["files"]
        write_json(self.folder / _MANIFEST, {"schema": SCHEMA, **manifest})

    @property
    def log(self) -> Path:
        return self.folder / "output.log"

    @property
    def status(self) -> int | None:
        """None unless it was seen to end. A signal's is negative."""
        found = re.fullmatch(r"-?\d{1,9}", self._text(_STATUS).strip())
        return int(found[0]) if found else None

    @property
    def elapsed(self) -> float | None:
        """A job's script counts whole seconds."""
        found = re.fullmatch(r"\d{1,9}(\.\d+)?", self._text(_ELAPSED).strip())
        return float(found[0]) if found else None

    def note_end(self, status: int, elapsed: float) -> None:
        (self.folder / _ELAPSED).write_text(f"{elapsed:.3f}\n")
        (self.folder / _STATUS).write_text(f"{status}\n")

    def attempts(self) -> Iterator[tuple[list[Record], int | None]]:
        """The records and the status of each time that it was started."""
        latest = self.status  # first: a launch that ends in between is then merely thought to be running
        records, start = read_records(self.folder / RECORDS), 0
        for end, status in re.findall(r"(?m)^ *(\d{1,9}) (\d{0,9})$", self._text(_EARLIER)):
            yield records[start : int(end)], int(status) if status else None
            start = int(end)
        yield records[start:], latest

    def _text(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace") if (self.folder / name).exists() else ""
