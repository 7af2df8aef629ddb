"""One launch, in a folder of its own.

Preparing, executing and collecting are separate, and meet only in that folder. So a launch can be collected by a
later run of the harness than the one that prepared it.
"""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gyrobench.base.errors import InputError
from gyrobench.base.options import Options, arguments
from gyrobench.data.records import SCHEMA, Record, read_json, read_records, status_of, write_json
from gyrobench.data.store import problem
from gyrobench.running.cases import Case
from gyrobench.site.launchers import Command, Launcher
from gyrobench.site.process import run_command
from gyrobench.study.points import Point

_MANIFEST = "launch.json"
_TIMED_OUT = 124  # the exit status of timeout(1)


def launch_command(
    launcher: Launcher, case: Case, variants: list[str], options: Options, folder: Path = Path()
) -> Command:
    """`options` are those that the harness adds to the case's own, or fills in."""
    setup = case.setup
    every_option = {**setup.options, **options, "variant": variants, "expect_ranks": setup.ranks}
    program = [str(case.executable), *arguments(every_option)]
    launcher = launcher.with_variables(case.variables)
    return launcher.command(setup.ranks, setup.threads, program, case.environment, case.placed, folder)


@dataclass(frozen=True)
class Launch:
    folder: Path
    command: Command
    ranks: int
    threads: int
    points: Mapping[str, Point]  # by the variant that runs, in order
    conditions: list[str]  # that the harness knows of, and the program may not
    placement: Record | None = None  # its name and predicted times

    @classmethod
    def prepare(cls, parent: Path, launcher: Launcher, case: Case, variants: list[str], options: Options) -> Self:
        launch = cls.draft(parent, launcher, case, variants, options)
        launch.write()
        return launch

    @classmethod
    def draft(cls, parent: Path, launcher: Launcher, case: Case, variants: list[str], options: Options) -> Self:
        name = time.strftime("%Y%m%dT%H%M%S-", time.gmtime()) + secrets.token_hex(4)
        folder = parent.absolute() / name
        own_files = {"output": str(folder / "records.jsonl"), "launch_id": name}
        command = launch_command(launcher, case, variants, {**options, **own_files}, folder)
        ranks, threads = case.setup.ranks, case.setup.threads
        points = {variant: case.points[variant] for variant in variants}
        conditions = ["oversubscribed"] if launcher.resources(ranks, threads).oversubscribed else []
        placement = case.placed.summary() if case.placed else None
        return cls(folder, command, ranks, threads, points, conditions, placement)

    def write(self) -> None:
        self.folder.mkdir(parents=True)
        self.command.write_files()
        manifest = {
            "schema": SCHEMA,
            "command": {"words": self.command.words, "environment": self.command.environment},
            "ranks": self.ranks,
            "threads": self.threads,
            "points": {variant: vars(point) for variant, point in self.points.items()},
            "conditions": self.conditions,
            "placement": self.placement,
        }
        write_json(self.folder / _MANIFEST, manifest)

    @classmethod
    def find_all(cls, parent: Path) -> list[Self]:
        launches = []
        for path in sorted(parent.glob(f"*/{_MANIFEST}")):
            kept = read_json(path)
            points = {variant: Point(**point) for variant, point in kept["points"].items()}
            command = Command(**kept["command"])
            shape = kept["ranks"], kept["threads"]
            launches.append(cls(path.parent, command, *shape, points, kept["conditions"], kept.get("placement")))
        return launches

    @property
    def log(self) -> Path:
        return self.folder / "output.log"

    def execute(self, timeout: float) -> int | None:
        """Gives the exit status, or None if time ran out. Files that the program writes land in the folder."""
        with self.log.open("wb") as log:
            return run_command(self.command, timeout, folder=self.folder, log=log)

    def status_from_script(self) -> tuple[bool, int | None]:
        """Whether a job script saw it end, and if so, the status as `execute` gives it."""
        path = self.folder / "exit-status"
        text = path.read_text(errors="replace").strip() if path.exists() else ""
        if not text.isdecimal():
            return False, None
        return True, None if int(text) == _TIMED_OUT else int(text)

    def collect(self) -> tuple[list[Record], str | None]:
        """The launch's records, marked with their points; or none, and why they cannot be trusted."""
        try:
            records = read_records(self.folder / "records.jsonl")
        except InputError as error:
            return [], str(error)
        for record in records:
            if record.get("launch_id") != self.folder.name or record["variant"] not in self.points:
                return [], "the records are not those of this launch"
            if record["ranks"] != self.ranks:
                return [], self._wrong_world(record["ranks"])
            if record["threads"] != self.threads:
                return [], f"it ran with {record['threads']} threads a rank, not {self.threads}; is OpenMP limited?"
            point = self.points[record["variant"]]
            conditions = list(dict.fromkeys([*record.get("conditions", []), *self.conditions]))
            record.update(conditions=conditions, point_id=point.id, point=vars(point))
            if self.placement:
                record["placement"] = self.placement
        return records, None

    def absent(self, records: list[Record]) -> list[str]:
        return [variant for variant in self.points if all(record["variant"] != variant for record in records)]

    def failures(self, records: list[Record], distrust: str | None, status: int | None, timeout: float) -> list[Record]:
        """Variants run in order, so the first without a record is the one that failed. The rest were never tried."""
        if status in (1, 2) and records and status_of(records[-1]) in ("wrong", "unavailable"):
            return []  # the last record accounts for the status
        absent = self.absent(records)
        blamed = absent if distrust else absent[:1]
        reason = distrust or self.explain(status, timeout)
        return [problem(self.points[variant], "failed", reason, self.folder.name) for variant in blamed]

    def explain(self, status: int | None, timeout: float) -> str:
        """Why a launch ended short. The log only words the reason: the records decide what succeeded."""
        if status is None:
            return f"timed out after {timeout:g} s"
        if status == 0:
            return "the launcher exited with status 0, but the program wrote no record"
        output = self.log.read_text(errors="replace") if self.log.exists() else ""
        complaint = re.search(r"gyrobench-[\w-]+: .*", output) or re.search(r"\w.*", output)
        ending = f"ended by signal {-status}" if status < 0 else f"exit status {status}"
        return f"{ending}: {complaint[0][:300]}" if complaint else ending

    def _wrong_world(self, ranks: int) -> str:
        return (
            f"the launcher made a world of {ranks}, not {self.ranks} ranks; "
            "it probably belongs to another MPI than the program was built with"
        )
