"""Trims a sweep's launches into its run's file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.data.records import Record, status_of
from gyrobench.data.results import results_in
from gyrobench.data.store import Store
from gyrobench.report.tables import BUILD
from gyrobench.suites.validation._kept import Kept, Run, kept_form

_SETTLED = ("wrong", "unavailable")
_LEFT_OUT = ("point", "point_id", "job", "memory", "setup_seconds")
_FACTS = ("version", *BUILD.values())


def _trimmed(record: Record, run: Run) -> Record:
    """Small enough to publish: no host names or paths, and of a long run's steps only the number and total time."""
    kept = {key: value for key, value in record.items() if key not in _LEFT_OUT}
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


@dataclass(frozen=True)
class Keeper:
    """Keeps a run's launches of one build on one site."""

    kept: Kept
    run: Run
    built: Record
    site: str

    def current(self) -> list[Record]:
        launches = self.kept.launches(self.run)
        found = [each for each in launches if each.get("executables") == self.built and "failure" not in each]
        if self.run.timed and any(each.get("site") != self.site for each in found):
            raise InputError(
                f"{self.kept.folder} holds times of '{self.kept.machine}' with other machine settings, variables or "
                "input files; give another --out, or another 'name' in the machine file"
            )
        return found

    def publish(self, store: Store, plans: Callable[[], list[Record]], before: Store | None = None) -> None:
        run, lines = self.run, self.current()
        done = sum(line.get("sweep") == store.folder.name for line in lines)
        for records in list(_rounds(store))[done:]:
            shorten = _times_alone if run.timed and lines else _trimmed
            lines.append({"sweep": store.folder.name, "records": [shorten(record, run) for record in records]})
            try:
                lines[-1]["files"] = {name: kept_form(self._file(name, store, before)) for name in run.files}
            except (InputError, FileNotFoundError) as error:
                if all(record.get("verified") for record in records):
                    lines[-1]["failure"] = str(error)
            if run.timed and len(lines) == 1:
                ran = {record["variant"] for record in records if record.get("verified")}
                lines[-1]["plans"] = [plan for plan in plans() if plan.get("variant") in ran]
            self.add(lines[-1])

    def note_failures(self, store: Store) -> None:
        known = {line.get("launch_id") for line in self.kept.attempts(self.run)}
        for problem in filter(None, (each.problem for each in results_in(store).points)):
            if problem.status == "failed" and problem.launch_id not in known:
                self.add({"failure": problem.reason, "launch_id": problem.launch_id})

    def add(self, launch: Record) -> None:
        self.kept.add(self.run, {"records": [], "executables": self.built, "site": self.site, **launch})

    def _file(self, name: str, store: Store, before: Store | None) -> Path:
        if self.run.before and name.startswith("{before}/"):
            return launch_folder(self.run.before, before) / name.removeprefix("{before}/")
        return launch_folder(self.run, store) / name


def launch_folder(run: Run, store: Store | None) -> Path:
    records = next(_rounds(store), []) if store and store.description else []
    if not (store and records and all(record.get("verified") for record in records)):
        raise InputError(f"it continues from {run.name}, which gave no verified result")
    return store.launches.absolute() / str(records[-1]["launch_id"])


def _rounds(store: Store) -> Iterator[list[Record]]:
    """The records of each round that is complete. A wrong or unavailable variant has none after its first."""
    points = {each.point.id: each for each in results_in(store).points}
    wanted = [points.get(point) for point in store.description["point_ids"]]
    launches = [each.launches if each else [] for each in wanted]
    going_on = [own for own, each in zip(launches, wanted, strict=True) if not each or each.status not in _SETTLED]
    rounds = min(map(len, going_on), default=max(map(len, launches), default=1))
    problems = [each.problem for each in points.values() if each.problem and each.problem.status == "unavailable"]
    absent = [{"variant": problem.point.variant, "unavailable": problem.reason} for problem in problems]
    for turn in range(rounds):
        yield [*absent, *(record for own in launches if turn < len(own) for record in own[turn])]
