"""Runs whatever a study still lacks in its folder."""

from collections.abc import Callable
from pathlib import Path

from gyrobench.base import __version__
from gyrobench.base.errors import InputError
from gyrobench.base.options import Options, described
from gyrobench.base.units import counted
from gyrobench.data.job import Job
from gyrobench.data.records import Record, status_of
from gyrobench.data.store import INPUTS, LAUNCHES, PROBLEMS, Store, altered, locked, problem
from gyrobench.running.cases import Case, expand, machine_for, ranks_at
from gyrobench.running.executables import Executables
from gyrobench.running.fit import SizeCheck, check_memory, memory_per_node
from gyrobench.running.identity import Contents, contents, input_contents, machine_files, site_identity, wisdom_contents
from gyrobench.running.launch import Launch
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import Machine
from gyrobench.site.tuning import tuning_variables
from gyrobench.study.points import Point
from gyrobench.study.programs import find_program
from gyrobench.study.study import Study

# Told what is about to run, and how many measurements are still missing.
Observer = Callable[[str, int], None]


def rotated(variants: list[str], turn: int, launches: int) -> list[str]:
    """Spreads each variant's turns from first to last, however few the launches, so that none gains by its place."""
    start = turn * max(len(variants), launches) // launches % len(variants)
    return variants[start:] + variants[:start]


def case_title(case: Case) -> str:
    point = next(iter(case.points.values()))
    return ", ".join(
        filter(None, [counted(point.ranks, "rank"), counted(point.threads, "thread"), described(point.vary)])
    )


class Sweep:
    """Making one checks the study, and writes nothing. A machine that is `elsewhere` will build its own programs."""

    def __init__(self, study: Study, machine: Machine, folder: Path, *, elsewhere: bool = False) -> None:
        if machine.simulated:  # a second launch would only repeat the first
            study = study.model_copy(update={"launches": 1})
        self.study = study
        self.folder = folder
        self.program = find_program(study.program)
        machine = machine_for(study, self.program, machine)
        self.executables = Executables(self.program, machine.environment, machine.simulated)
        if elsewhere:
            self.executables.assume_all_built()
        self.launcher = find_launcher(machine, elsewhere=elsewhere)
        # Before the points are made and planned, which for an absurd study could take hours.
        self.launcher.check_fits(ranks_at(study, machine, study.counts[-1], study.threads[0]), study.threads[0])
        self.expansion = expand(study, self.executables, self.launcher)
        self.elsewhere = elsewhere
        self.identity = self._identity()
        self.store = Store(folder)
        self.store.check(self.identity)
        self.failed: set[str] = set()
        self._memory: dict[str, dict[str, int]] = {}
        self._check_options()

    def missing(self, point: Point) -> int:
        """Launches that a point still needs. One that was wrong or unavailable is settled: more would not mend it."""
        records = self.store.records_of(point)
        if point.id in self.failed or any(status_of(record) in ("wrong", "unavailable") for record in records):
            return 0
        return max(0, self.study.launches - len(records))

    def remaining(self) -> int:
        return sum(self.missing(point) for case in self.expansion.cases for point in case.points.values())

    def shared_options(self, case: Case) -> Options:
        return self.program.sweep_options(case.setup.options, self.folder.absolute())

    def check_fits(self) -> None:
        for case in self.expansion.cases:
            self.launcher.check_fits(case.setup.ranks, case.setup.threads)
        if available := self.launcher.machine.memory_bytes:
            for case in self.expansion.cases:
                if any(map(self.missing, case.points.values())):
                    check_memory(self.memory_per_node(case), available, case_title(case))

    def memory_per_node(self, case: Case) -> dict[str, int]:
        key = repr((case.setup, list(case.points)))
        if key not in self._memory:
            self._memory[key] = memory_per_node(self.executables, self.launcher, case)
        return self._memory[key]

    def run(self, observe: Observer) -> None:
        self.launcher.machine.check_direct()
        with locked(self.folder):
            self.open()
            # Rounds go over all the cases, so that a machine's drift falls on every point alike.
            for turn in range(self.study.launches):
                for case in self.expansion.cases:
                    while variants := self._due(case, turn):
                        observe(case_title(case), self.remaining())
                        self._launch(case, variants)

    def open(self) -> None:
        """The caller holds the folder's lock."""
        self.store = Store(self.folder)
        self.store.check(self.identity)
        self._describe()
        # Variants that finished while an earlier sweep was being killed.
        queued = {name for job in Job.find_all(self.folder) if not job.over for name in job.launches}
        launches = (launch for launch in Launch.find_all(self.store.launches) if launch.folder.name not in queued)
        records = [record for launch in launches for record in launch.collect()[0]]
        self.store.take(sorted(records, key=lambda record: status_of(record) == "unavailable"))
        self.store.save()
        # Whatever had no record is about to be tried again, and would otherwise be held against a changed study.
        (self.folder / PROBLEMS).unlink(missing_ok=True)
        self.store.note(problem(point, "unavailable", reason) for point, reason in self.expansion.unavailable)

    def _describe(self) -> None:
        self.store.describe(
            {
                "harness": __version__,
                "study": self.study.model_dump(mode="json"),
                "machine": self.launcher.machine.model_dump(mode="json"),
                "launcher": self.launcher.version,
                "identity": self.identity,
                "point_ids": [point.id for case in self.expansion.cases for point in case.points.values()],
            }
        )

    def _due(self, case: Case, turn: int) -> list[str]:
        later_turns = self.study.launches - turn - 1
        order = rotated(list(case.points), turn, self.study.launches)
        return [variant for variant in order if self.missing(case.points[variant]) > later_turns]

    def _launch(self, case: Case, variants: list[str]) -> None:
        if self.executables.fingerprints() != self.identity["executables"]:
            raise InputError(f"{case.executable} was rebuilt during the sweep; start again with another --out")
        if changed := altered(self.identity[INPUTS], self._inputs()):
            raise InputError(f"{', '.join(changed)} changed during the sweep; start again with another --out")
        launch = Launch.prepare(self.store.launches, self.launcher, case, variants, self.shared_options(case))
        status = launch.execute(self.study.timeout)
        records, distrust = launch.collect()
        problems = self.store.take(records)
        self.store.save()
        problems += launch.failures(records, distrust, status, self.study.timeout)
        self.failed.update(each["point_id"] for each in problems)
        self.store.note(problems)
        if not (wisdom := wisdom_contents([case], self.store.launches)).items() <= self.identity[INPUTS].items():
            self.identity[INPUTS] |= wisdom
            self._describe()

    def _check_options(self) -> None:
        """The program's plan refuses a bad option now, not after hours of sweeping."""
        checked, sizes = set(), SizeCheck(self.study)
        for case in self.expansion.cases:
            key = (case.setup.ranks, repr(case.setup.options))
            if key in checked:
                continue
            checked.add(key)
            try:
                plans = self.executables.plans(case.setup, [])
            except InputError as error:
                raise InputError(f"at {case_title(case)}: {error}") from None
            if len(plans) > 1:
                raise InputError("an option lists several choices; move it to [vary], so that each is its own point")
            sizes.add(next(iter(case.points.values())), plans[0]["parameters"])

    def input_files(self) -> Contents:
        """Those that launches only read. A machine that is elsewhere has other files than those of their names here."""
        machine, launches = self.launcher.machine, self.folder / LAUNCHES
        if self.elsewhere:
            return contents(machine_files(machine), launches)
        return input_contents(machine, self.expansion.cases, tuning_variables(), launches)

    def _inputs(self) -> Contents:
        wisdom = {} if self.elsewhere else wisdom_contents(self.expansion.cases, self.folder / LAUNCHES)
        return self.input_files() | wisdom

    def _identity(self) -> Record:
        """What must stay the same within a folder. More ranks, variants, values or launches may be added."""
        study = self.study.model_dump(mode="json")
        return {
            "program": study["program"],
            "scaling": [study["scaling"], self.study.counts[0] if study["scaling"] == "weak" else None],
            "options": [study["options"], study["at"], sorted(study["vary"]), study["isolate"], bool(study["nodes"])],
            "FFT planning": "afresh" if self.program.plans_ffts and "wisdom" not in study["options"] else None,
            **site_identity(self.launcher, {} if self.elsewhere else tuning_variables(), self.study.environment),
            INPUTS: self._inputs(),
            "executables": self.executables.fingerprints(),
        }
