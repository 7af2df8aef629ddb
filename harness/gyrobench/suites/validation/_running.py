"""Launches the runs that are not kept yet."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.data.records import SCHEMA, Record, status_of
from gyrobench.running.cases import Case, Expansion, expand
from gyrobench.running.executables import Executables
from gyrobench.running.identity import site_checksum
from gyrobench.running.launch import Launch
from gyrobench.site.launchers import Launcher
from gyrobench.study.programs import program_or_plain
from gyrobench.study.study import Study
from gyrobench.suites.validation._kept import Kept, Run, kept_form
from gyrobench.suites.validation._topics import Topic

_FACTS = ("version", "commit", "compiler", "flags", "mpi_library", "cpu")


def _trimmed(record: Record, run: Run) -> Record:
    """Small enough to publish: no host names or paths, and of a long run's steps only the number and total time."""
    kept = {key: value for key, value in record.items() if key not in ("point", "point_id", "memory", "setup_seconds")}
    if record.get("step_seconds"):
        kept["provenance"] = {key: record.get("provenance", {}).get(key) for key in _FACTS}
        kept["phases"] = {
            name: {key: value for key, value in phase.items() if key != "slowest_host"}
            for name, phase in record.get("phases", {}).items()
        }
        if not run.timed:
            steps = kept.pop("step_seconds")
            kept |= {"steps": len(steps), "seconds": sum(steps)}
    else:
        kept.pop("provenance", None)
    return kept


def _times_alone(record: Record, run: Run) -> Record:
    """A timed run's first launch describes the case. Hundreds more need only what can differ, to five digits."""
    if status_of(record) != "verified":
        return _trimmed(record, run)
    return {key: record[key] for key in ("variant", "started", "verified", "conditions", "bytes_sent")} | {
        "parameters": {key: value for key, value in record["parameters"].items() if key in run.options},
        "step_seconds": [float(f"{seconds:.5g}") for seconds in record["step_seconds"]],
        "phases": {name: {"mean": float(f"{phase['mean']:.5g}")} for name, phase in record["phases"].items()},
    }


def _located(name: str, folders: list[Path]) -> Path:
    earlier = name.removeprefix("{before}/")
    return folders[-1] / name if earlier == name else folders[-2] / earlier


class Runner:
    """A launch's own folder, under `scratch`, is removed unless something went wrong in it."""

    def __init__(self, launcher: Launcher, kept: Kept, scratch: Path) -> None:
        self.launcher, self.kept, self.scratch = launcher, kept, scratch
        self._executables: dict[str, Executables] = {}
        self._site = site_checksum(launcher)

    def pending(self, runs: Sequence[Run]) -> Iterator[Run]:
        """Each run once for every launch that it lacks, in rounds, so that a change in the machine hits all alike."""
        lacking = {run.name: self._lacking(run) for run in runs}
        for turn in range(max((turns.stop for turns in lacking.values()), default=0)):
            yield from (run for run in runs if turn in lacking[run.name])

    def further(self, topic: Topic) -> Iterator[tuple[Run, int]]:
        """The next run to launch and that launch's number, for as long as the topic wants more."""
        while all(map(self.kept.has, topic.runs)) and topic.wants_more(self.kept):
            done = [len(self._current(run)) for run in topic.runs]
            yield topic.runs[done.index(min(done))], min(done) + 1

    def launch(self, run: Run) -> None:
        earlier = self._current(run)
        entry: Record = {"schema": SCHEMA, "run": run.definition, "machine": self.kept.machine, "records": []}
        entry |= {"executables": self._of(run).fingerprints(), "site": self._site}
        folders: list[Path] = []
        try:
            shorten = _times_alone if run.timed and earlier else _trimmed
            entry["records"] = [shorten(record, run) for record in self._records(run, len(earlier), folders)]
            entry["files"] = {name: kept_form(_located(name, folders)) for name in run.files if folders}
            if run.timed and not earlier:
                entry["plans"] = self._plans(run, entry["records"])
        except (InputError, FileNotFoundError) as error:
            entry["failure"] = str(error)
        self.kept.add(run, entry, keeping=earlier)
        if "failure" not in entry and not any("wrong" in record for record in entry["records"]):
            for folder in folders:
                shutil.rmtree(folder)

    def _lacking(self, run: Run) -> range:
        done = len(self._current(run))
        broke = any("failure" in each for each in self.kept.launches(run))
        return range(done, max(run.launches, done + broke))

    def _current(self, run: Run) -> list[Record]:
        """Launches of another build say nothing of this one, and those that broke are tried again."""
        built = self._of(run).fingerprints()
        found = [each for each in self.kept.launches(run) if each.get("executables") == built and "failure" not in each]
        if run.timed and any(each.get("site") != self._site for each in found):
            raise InputError(
                f"{self.kept.folder} holds times of '{self.kept.machine}' with other machine settings, variables or "
                "input files; give another --out, or another 'name' in the machine file"
            )
        return found

    def _of(self, run: Run) -> Executables:
        if run.program not in self._executables:
            environment = self.launcher.machine.environment
            self._executables[run.program] = Executables(program_or_plain(run.program), environment)
        return self._executables[run.program]

    def _expand(self, run: Run, before: Path | None = None) -> Expansion:
        options = {
            key: value.replace("{before}", str(before)) if isinstance(value, str) else value
            for key, value in run.options.items()
        }
        shape = {"program": run.program, "ranks": run.ranks, "threads": run.threads, "options": options}
        study = Study.model_validate({**shape, "variants": list(run.variants) or self._of(run).variants[:1]})
        return expand(study, self._of(run), self.launcher)

    def _records(self, run: Run, turn: int, folders: list[Path]) -> list[Record]:
        """Adds the folders that it makes to `folders`."""
        self.launcher.check_fits(run.ranks, run.threads)
        if run.before and not all(record.get("verified") for record in self._records(run.before, turn, folders)):
            raise InputError(f"it continues from {run.before.name}, which gave no verified result")
        expansion = self._expand(run, folders[-1] if run.before else None)
        records = [{"variant": point.variant, "unavailable": why} for point, why in expansion.unavailable]
        for case in expansion.cases:
            records += self._run_case(case, turn, run.timeout, folders)
        return records

    def _run_case(self, case: Case, turn: int, timeout: float, folders: list[Path]) -> list[Record]:
        variants = list(case.points)
        first = turn % len(variants)
        launch = Launch.prepare(self.scratch, self.launcher, case, variants[first:] + variants[:first], {})
        folders.append(launch.folder)
        status = launch.execute(timeout)
        records, distrust = launch.collect()
        accounted_for = status == 0 or (status in (1, 2) and not all(record["verified"] for record in records))
        if distrust or not accounted_for or {record["variant"] for record in records} != set(variants):
            raise InputError(distrust or launch.explain(status, timeout))
        return records

    def _plans(self, run: Run, records: list[Record]) -> list[Record]:
        ran = {record["variant"] for record in records if record.get("verified")}
        per_node = {"ranks_per_node": self.launcher.machine.ranks_per_node(run.ranks, run.threads)}
        plans = []
        for case in self._expand(run).cases:
            setup = replace(case.setup, options={**per_node, **case.setup.options})
            plans += self._of(run).plans(setup, list(case.points))
        return [plan for plan in plans if plan.get("variant") in ran]
