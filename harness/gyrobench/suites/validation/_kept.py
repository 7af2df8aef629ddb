"""Runs, and their published form: a file for each run, to which each launch adds a line."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.options import Options
from gyrobench.data.records import SCHEMA, Record, append_lines, read_records, status_of
from gyrobench.data.shapes import KeptShape


@dataclass(frozen=True)
class Run:
    """One case of one program, for some of its variants. Topics may share one."""

    name: str  # of its file; unique among all sets
    program: str
    options: Options = field(default_factory=dict)
    ranks: int = 1
    threads: int = 1
    variants: tuple[str, ...] = ()  # by default the program's first; or ("all",)
    files: tuple[str, ...] = ()  # small files that it writes, to be kept: text, unless they end in .bin
    timeout: float = 600
    # Timed runs are kept for each machine, with their plans, and a topic's take turns.
    timed: bool = False
    launches: int = 1  # at least
    # Runs that continue from its files, such as a checkpoint, name its folder as "{before}" in their options and files.
    before: "Run | None" = None

    @property
    def definition(self) -> Record:
        """What shapes its result, as JSON gives it back. A launch of another definition is not this run's."""
        shape = [self.program, self.options, self.ranks, self.threads, self.variants, self.files]
        keys = ["program", "options", "ranks", "threads", "variants", "files"]
        definition: Record = json.loads(json.dumps(dict(zip(keys, shape, strict=True))))
        return definition | ({"before": self.before.definition} if self.before else {})


def _stands_for(run: Run, launches: list[Record]) -> bool:
    """Of launches with one definition. An option left to its default counts with the value that their records show."""
    shown = [record["parameters"] for each in launches for record in each["records"] if "parameters" in record]
    first, *others = shown or [{}]
    shared = {key: value for key, value in first.items() if all(other.get(key, value) == value for other in others)}

    def completed(kept: Record, wanted: Record) -> Record:
        kept = kept | {"options": {key: shared[key] for key in wanted["options"] if key in shared} | kept["options"]}
        if "before" in kept and "before" in wanted:
            kept["before"] = completed(kept["before"], wanted["before"])
        return kept

    return completed(launches[0]["run"], run.definition) == run.definition


def kept_form(file: Path) -> str:
    return b64encode(file.read_bytes()).decode() if file.suffix == ".bin" else file.read_text()


class Missing(Exception):
    """A run has no usable result. The report says why, so a topic need not."""


class Kept:
    """What is kept in a folder. For timed runs, it shows the launches of one machine."""

    def __init__(self, folder: Path, machine: str = "") -> None:
        self.folder = folder
        self.machine = machine
        self._parsed: dict[Path, tuple[bytes, list[Record]]] = {}

    @contextmanager
    def judging(self, title: str) -> Iterator[None]:
        """Only a topic knows which results and files it needs, so only there does damage to those show."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{self.folder}: the runs of '{title}' are damaged: {error!r:.200}") from None

    def machines(self, runs: Iterable[Run]) -> list["Kept"]:
        """A view for each machine on which any of these was launched."""
        names = {line["machine"] for run in runs for line in self._own_lines(run)}
        return [Kept(self.folder, name) for name in sorted(names)]

    def attempts(self, run: Run) -> list[Record]:
        """Every launch of the build that ran last. Those of earlier builds stay in the file, and say nothing of it."""
        lines = [line for line in self._own_lines(run) if not run.timed or line["machine"] == self.machine]
        return [line for line in lines if line.get("executables") == lines[-1].get("executables")]

    def launches(self, run: Run) -> list[Record]:
        """Without those that broke and have been made up for."""
        lines = self.attempts(run)
        return [line for line in lines if "failure" not in line or line is lines[-1]]

    def lost(self, run: Run) -> int:
        return sum("failure" in line for line in self.attempts(run))

    def all_records(self, run: Run) -> list[Record]:
        return [record for launch in self.launches(run) for record in launch["records"]]

    def has(self, run: Run) -> bool:
        statuses = {status_of(record) for record in self.all_records(run)} - {"unavailable"}
        return statuses == {"verified"} and not any("failure" in launch for launch in self.launches(run))

    def records(self, run: Run) -> list[Record]:
        """Those of the variants that could run, from every launch. All are verified."""
        if not self.has(run):
            raise Missing(run.name)
        return [record for record in self.all_records(run) if status_of(record) == "verified"]

    def record(self, run: Run) -> Record:
        return self.records(run)[0]

    def text(self, run: Run, name: str) -> str:
        """One of the run's `files`."""
        self.records(run)
        return str(self.launches(run)[0]["files"][name])

    def data(self, run: Run, name: str) -> bytes:
        """One of the run's `files` that is not text."""
        return b64decode(self.text(run, name))

    def plans(self, run: Run) -> list[Record]:
        """Of a timed run: one for each variant."""
        self.records(run)
        return list(self.launches(run)[0]["plans"])

    def add(self, run: Run, launch: Record) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        append_lines(self._path(run), [{"schema": SCHEMA, "run": run.definition, "machine": self.machine, **launch}])

    def _path(self, run: Run) -> Path:
        return self.folder / f"{run.name}.jsonl"

    def _lines(self, path: Path) -> list[Record]:
        """Parsed only when the file has changed, since each of hundreds of launches asks for it dozens of times."""
        content = path.read_bytes() if path.exists() else b""
        if path not in self._parsed or self._parsed[path][0] != content:
            self._parsed[path] = content, read_records(path, KeptShape)
        return self._parsed[path][1]

    def _own_lines(self, run: Run) -> list[Record]:
        lines = self._lines(self._path(run))
        alike: dict[str, list[Record]] = {}
        for line in lines:
            alike.setdefault(repr(line["run"]), []).append(line)
        own = {definition for definition, launches in alike.items() if _stands_for(run, launches)}
        return [line for line in lines if repr(line["run"]) in own]
