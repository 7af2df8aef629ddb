"""Makes the runs that are not kept yet. Each is a sweep, whose launches are trimmed into the run's file."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.data.launches import LAUNCHES
from gyrobench.data.records import Record, status_of
from gyrobench.data.results import results_in
from gyrobench.data.store import check_no_sweep, locked
from gyrobench.running.campaign import carry_out
from gyrobench.running.executables import Executables
from gyrobench.running.identity import site_checksum
from gyrobench.running.sweep import Sweep
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import Machine
from gyrobench.study.programs import find_program
from gyrobench.study.study import Study
from gyrobench.suites.validation._kept import Kept, Run, kept_form
from gyrobench.suites.validation._topics import Tier, Topic

_SETTLED = ("wrong", "unavailable")
_LEFT_OUT = ("point", "point_id", "job", "memory", "setup_seconds")
_FACTS = ("version", "commit", "compiler", "flags", "mpi_library", "cpu")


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


def make_runs(runs: Sequence[Run], topics: Sequence[Topic], machine: Machine, out: Path, tier: Tier) -> bool:
    """Then makes whatever more the topics want of them. Says whether jobs remain in a queue."""
    if machine.simulated:
        raise InputError("validate needs real arithmetic and real times; give a machine that is not simulated")
    name = machine.name or ("one node" if machine.nodes == 1 else f"{machine.nodes} nodes")
    lab = _Lab(machine, Kept(out / tier, name), out / LAUNCHES)
    check_no_sweep(out)
    with locked(out):
        queued = lab.complete(runs)
        for topic in topics:
            while (
                not queued
                and all(run in runs and lab.kept.has(run) for run in topic.runs)
                and topic.wants_more(lab.kept)
            ):
                queued = lab.complete(topic.runs, 1 + min(len(lab.current(run)) for run in topic.runs))
    return queued


class _Lab:
    def __init__(self, machine: Machine, kept: Kept, scratch: Path) -> None:
        self.machine, self.kept, self.scratch = machine, kept, scratch
        self._site = site_checksum(find_launcher(machine))
        self._executables: dict[str, Executables] = {}
        self._sweeps: dict[str, Sweep] = {}  # by the run's name

    def complete(self, runs: Sequence[Run], launches: int = 1) -> bool:
        """Gives each at least so many launches, and another if its last broke. Says whether jobs remain in a queue."""
        due = [run for run in runs if len(self.current(run)) < self._wanted(run, launches)]
        queued = self._carry_out([run.before or run for run in due], launches)
        return queued or self._carry_out([run for run in due if run.before], launches)

    def current(self, run: Run) -> list[Record]:
        built = self._of(run).fingerprints()
        found = [each for each in self.kept.launches(run) if each.get("executables") == built and "failure" not in each]
        if run.timed and any(each.get("site") != self._site for each in found):
            raise InputError(
                f"{self.kept.folder} holds times of '{self.kept.machine}' with other machine settings, variables or "
                "input files; give another --out, or another 'name' in the machine file"
            )
        return found

    def _wanted(self, run: Run, launches: int) -> int:
        broke = any("failure" in each for each in self.kept.launches(run))
        return max(run.launches, launches, len(self.current(run)) + broke)

    def _of(self, run: Run) -> Executables:
        if run.program not in self._executables:
            self._executables[run.program] = Executables(find_program(run.program), self.machine.environment)
        return self._executables[run.program]

    def _carry_out(self, runs: Sequence[Run], launches: int) -> bool:
        by_sweep = {}
        for run in {run.name: run for run in runs}.values():
            try:
                self._sweeps[run.name] = self._sweep(run, self._wanted(run, launches))
                by_sweep[self._sweeps[run.name]] = run
            except InputError as error:
                self._add(run, {"failure": str(error)})
        queued = carry_out(list(by_sweep), lambda sweep: self._publish(by_sweep[sweep], sweep))
        for sweep, run in by_sweep.items():
            known = {line.get("launch_id") for line in self.kept.attempts(run)}
            for problem in filter(None, (each.problem for each in results_in(sweep.store).points)):
                if problem.status == "failed" and problem.launch_id not in known:
                    self._add(run, {"failure": problem.reason, "launch_id": problem.launch_id})
        return queued

    def _sweep(self, run: Run, launches: int) -> Sweep:
        """Another case, build or machine gets a folder of its own."""
        before = str(self._launch_folder(run.before)) if run.before else ""
        options = {k: v.replace("{before}", before) if isinstance(v, str) else v for k, v in run.options.items()}
        keys = {"program": run.program, "ranks": run.ranks, "threads": run.threads, "options": options}
        keys |= {"variants": list(run.variants) or self._of(run).variants[:1]}
        set_up = json.dumps([keys, self.kept.machine, self._site, self._of(run).fingerprints()], sort_keys=True)
        folder = self.scratch / f"{run.name}-{hashlib.sha256(set_up.encode()).hexdigest()[:8]}"
        study = Study.model_validate({**keys, "launches": launches, "timeout": run.timeout})
        return Sweep(study, self.machine, folder, choices=True)

    def _launch_folder(self, run: Run) -> Path:
        sweep = self._sweeps.get(run.name)
        records = next(self._rounds(sweep), []) if sweep else []
        if not (sweep and records and all(record.get("verified") for record in records)):
            raise InputError(f"it continues from {run.name}, which gave no verified result")
        return sweep.store.launches.absolute() / str(records[-1]["launch_id"])

    def _rounds(self, sweep: Sweep) -> Iterator[list[Record]]:
        """The records of each round that is complete. A wrong or unavailable variant has none after its first."""
        points = {each.point.id: each for each in results_in(sweep.store).points}
        planned = [points.get(point.id) for case in sweep.expansion.cases for point in case.points.values()]
        launches = [each.launches if each else [] for each in planned]
        going_on = [own for own, each in zip(launches, planned, strict=True) if not each or each.status not in _SETTLED]
        rounds = min(map(len, going_on), default=max(map(len, launches), default=1))
        absent = [{"variant": point.variant, "unavailable": why} for point, why in sweep.expansion.unavailable]
        for turn in range(rounds):
            yield [*absent, *(record for own in launches if turn < len(own) for record in own[turn])]

    def _publish(self, run: Run, sweep: Sweep) -> None:
        lines = self.current(run)
        done = sum(line.get("sweep") == sweep.folder.name for line in lines)
        for records in list(self._rounds(sweep))[done:]:
            shorten = _times_alone if run.timed and lines else _trimmed
            lines.append({"sweep": sweep.folder.name, "records": [shorten(record, run) for record in records]})
            try:
                lines[-1]["files"] = {name: kept_form(self._file(run, name)) for name in run.files}
            except (InputError, FileNotFoundError) as error:
                if all(record.get("verified") for record in records):
                    lines[-1]["failure"] = str(error)
            if run.timed and len(lines) == 1:
                lines[-1]["plans"] = _plans(sweep, records)
            self._add(run, lines[-1])

    def _file(self, run: Run, name: str) -> Path:
        own = run.before if run.before and name.startswith("{before}/") else run
        return self._launch_folder(own) / name.removeprefix("{before}/")

    def _add(self, run: Run, launch: Record) -> None:
        self.kept.add(run, {"records": [], "executables": self._of(run).fingerprints(), "site": self._site, **launch})


def _plans(sweep: Sweep, records: list[Record]) -> list[Record]:
    ran, plans = {record["variant"] for record in records if record.get("verified")}, []
    for case in sweep.expansion.cases:
        per_node = sweep.launcher.machine.ranks_per_node(case.setup.ranks, case.setup.threads)
        setup = replace(case.setup, options={"ranks_per_node": per_node, **case.setup.options})
        plans += sweep.executables.plans(setup, list(case.points))
    return [plan for plan in plans if plan.get("variant") in ran]
