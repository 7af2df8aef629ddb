"""Makes the runs that are not kept yet. Each is a sweep: here, in a queue, or in a kit."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.data.job import Job
from gyrobench.data.launches import LAUNCHES
from gyrobench.data.records import SCHEMA, Record, read_json, write_json
from gyrobench.data.store import Store, check_no_sweep, locked
from gyrobench.running.campaign import carry_out
from gyrobench.running.executables import Executables
from gyrobench.running.identity import site_checksum
from gyrobench.running.kit import Kit
from gyrobench.running.sweep import Sweep
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import Machine
from gyrobench.study.programs import find_program
from gyrobench.study.study import Study
from gyrobench.suites.validation._keeping import Keeper, launch_folder
from gyrobench.suites.validation._kept import Kept, Run
from gyrobench.suites.validation._topics import MOST_LAUNCHES, Tier, Topic


def make_runs(runs: Sequence[Run], topics: Sequence[Topic], machine: Machine, out: Path, tier: Tier) -> bool:
    """Then makes whatever more the topics want of them. Says whether jobs remain in a queue."""
    lab = _Lab(machine, Kept(out / tier, _name_of(machine)), out / LAUNCHES)
    check_no_sweep(out)
    with locked(out):
        queued = lab.complete(runs)
        for topic in topics:
            while (
                not queued
                and all(run in runs and lab.kept.has(run) for run in topic.runs)
                and _wants_more(topic, lab.kept)
            ):
                launch = 1 + min(len(lab.keeper(run).current()) for run in topic.runs)
                say(f"{topic.title}: launch {launch} of at most {MOST_LAUNCHES}, to narrow the intervals.", stderr=True)
                queued = lab.complete(topic.runs, launch, quiet=True)
    return queued


def _wants_more(topic: Topic, kept: Kept) -> bool:
    with kept.judging(topic.title):
        return topic.wants_more(kept)


def write_kit(runs: Sequence[Run], kit: Kit, tier: Tier) -> None:
    """Beside each sweep goes what its records will not say, and `take_imported` needs."""
    name, sweeps = _name_of(kit.machine), {}
    for run in runs:
        if run.before:
            say(f"Leaving out {run.name}: it continues from the files of {run.before.name}, which no kit's run can.")
        else:
            study = _study(run, Executables(find_program(run.program), kit.machine.environment), run.launches)
            sweeps[kit.sweep(study, f"{tier}-{run.name}", choices=True)] = run
    if not sweeps:
        raise InputError("none of these runs can be in a kit")
    plans = {sweep: _plans(sweep) if run.timed else [] for sweep, run in sweeps.items()}
    kit.write(f"validation, {tier} tier", list(sweeps))
    for sweep, run in sweeps.items():
        note = {"schema": SCHEMA, "run": run.definition, "machine": name, "plans": plans[sweep]}
        write_json(Path(f"{sweep.folder}.json"), note)


def take_imported(runs: Sequence[Run], folder: Path, tier: Tier) -> None:
    """Keeps whatever is new in the sweeps that a kit brought."""
    for run in runs:
        path = folder / f"{tier}-{run.name}.json"
        if path.is_file() and (note := read_json(path)).get("run") == run.definition:
            with locked(folder):
                store = Store(path.with_suffix(""))
                identity = store.description["identity"]
                keeper = Keeper(Kept(folder / tier, note["machine"]), run, identity["executables"], _digest(identity))
                keeper.publish(store, note["plans"].copy)
                keeper.note_failures(store)


def _name_of(machine: Machine) -> str:
    if machine.simulated:
        raise InputError("validate needs real arithmetic and real times; give a machine that is not simulated")
    return machine.name or ("one node" if machine.nodes == 1 else f"{machine.nodes} nodes")


def _study(run: Run, executables: Executables, launches: int, before: str = "") -> Study:
    options = {k: v.replace("{before}", before) if isinstance(v, str) else v for k, v in run.options.items()}
    keys = {"program": run.program, "ranks": run.ranks, "threads": run.threads, "options": options}
    keys |= {"variants": list(run.variants) or executables.variants[:1]}
    return Study.model_validate({**keys, "launches": launches, "timeout": run.timeout})


class _Lab:
    def __init__(self, machine: Machine, kept: Kept, scratch: Path) -> None:
        self.machine, self.kept, self.scratch = machine, kept, scratch
        self._site = site_checksum(find_launcher(machine))
        self._executables: dict[str, Executables] = {}
        self._sweeps: dict[str, Sweep] = {}  # by the run's name

    def complete(self, runs: Sequence[Run], launches: int = 1, *, quiet: bool = False) -> bool:
        """Gives each at least so many launches, and another if its last broke. Says whether jobs remain in a queue."""
        due = [run for run in runs if len(self.keeper(run).current()) < self._wanted(run, launches)]
        queued = self._carry_out([run.before or run for run in due], launches, quiet)
        return queued or self._carry_out([run for run in due if run.before], launches, quiet)

    def keeper(self, run: Run) -> Keeper:
        return Keeper(self.kept, run, self._of(run).fingerprints(), self._site)

    def _wanted(self, run: Run, launches: int) -> int:
        broke = any("failure" in each for each in self.kept.launches(run))
        return max(run.launches, launches, len(self.keeper(run).current()) + broke)

    def _of(self, run: Run) -> Executables:
        if run.program not in self._executables:
            self._executables[run.program] = Executables(find_program(run.program), self.machine.environment)
        return self._executables[run.program]

    def _carry_out(self, runs: Sequence[Run], launches: int, quiet: bool) -> bool:
        by_sweep = {}
        for run in {run.name: run for run in runs}.values():
            try:
                self._sweeps[run.name] = self._sweep(run, self._wanted(run, launches))
                by_sweep[self._sweeps[run.name]] = run
            except InputError as error:
                self.keeper(run).add({"failure": str(error)})
        queued = carry_out(list(by_sweep), lambda sweep: self._publish(by_sweep[sweep], sweep), quiet=quiet)
        for sweep, run in by_sweep.items():
            self.keeper(run).note_failures(sweep.store)
        return queued

    def _sweep(self, run: Run, launches: int) -> Sweep:
        """Another case, build or machine gets a folder of its own."""
        before = str(launch_folder(run.before, self._store_before(run))) if run.before else ""
        study = _study(run, self._of(run), launches, before)
        case = study.model_dump(mode="json", exclude={"launches", "timeout"})
        set_up = _digest([case, self.kept.machine, self._site, self._of(run).fingerprints()])
        return Sweep(study, self.machine, self.scratch / f"{run.name}-{set_up}", choices=True)

    def _store_before(self, run: Run) -> Store | None:
        return self._sweeps[run.before.name].store if run.before and run.before.name in self._sweeps else None

    def _publish(self, run: Run, sweep: Sweep) -> None:
        """Not while a job may still run: a launch that has written its records can yet crash."""
        if all(job.over for job in Job.find_all(sweep.folder)):
            self.keeper(run).publish(sweep.store, lambda: _plans(sweep), self._store_before(run))


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:8]


def _plans(sweep: Sweep) -> list[Record]:
    plans = []
    for case in sweep.expansion.cases:
        per_node = sweep.launcher.machine.ranks_per_node(case.setup.ranks, case.setup.threads)
        setup = replace(case.setup, options={"ranks_per_node": per_node, **case.setup.options})
        plans += sweep.executables.plans(setup, list(case.points))
    return plans
