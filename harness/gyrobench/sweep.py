"""Runs whatever a study still lacks in its folder."""

from collections.abc import Callable
from pathlib import Path

from gyrobench import __version__
from gyrobench.errors import InputError
from gyrobench.executables import Executables
from gyrobench.launch import Launch
from gyrobench.launchers import find_launcher
from gyrobench.machine import Machine
from gyrobench.options import described
from gyrobench.points import Case, Point, expand
from gyrobench.programs import find_program
from gyrobench.records import Record, status_of
from gyrobench.store import PROBLEMS, Store, locked
from gyrobench.study import Study
from gyrobench.units import counted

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
    """Making one checks the study, and writes nothing."""

    def __init__(self, study: Study, machine: Machine, folder: Path) -> None:
        if machine.simulated:  # a second launch would only repeat the first
            study = study.model_copy(update={"launches": 1})
        self.study = study
        self.folder = folder
        self.program = find_program(study.program)
        self.executables = Executables(self.program, machine.environment, machine.simulated)
        self.launcher = find_launcher(machine)
        self.expansion = expand(study, self.executables, self.launcher)
        self.shared_options = self.program.sweep_options(folder.absolute())
        self.identity = self._identity()
        self.store = Store(folder)
        self.store.check(self.identity)
        self.failed: set[str] = set()
        self._check_options()

    def missing(self, point: Point) -> int:
        """Launches that a point still needs. One that was wrong or unavailable is settled: more would not mend it."""
        records = self.store.records_of(point)
        if point.id in self.failed or any(status_of(record) in ("wrong", "unavailable") for record in records):
            return 0
        return max(0, self.study.launches - len(records))

    def remaining(self) -> int:
        return sum(self.missing(point) for case in self.expansion.cases for point in case.points.values())

    def check_fits(self) -> None:
        for case in self.expansion.cases:
            self.launcher.check_fits(case.setup.ranks, case.setup.threads)

    def run(self, observe: Observer) -> None:
        with locked(self.folder):
            self._open()
            # Rounds go over all the cases, so that a machine's drift falls on every point alike.
            for turn in range(self.study.launches):
                for case in self.expansion.cases:
                    while variants := self._due(case, turn):
                        observe(case_title(case), self.remaining())
                        self._launch(case, variants)

    def _open(self) -> None:
        self.store = Store(self.folder)
        self.store.check(self.identity)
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
        # Variants that finished while an earlier sweep was being killed.
        self.store.add(record for launch in Launch.find_all(self.store.launches) for record in launch.collect()[0])
        # Whatever had no record is about to be tried again, and would otherwise be held against a changed study.
        (self.folder / PROBLEMS).unlink(missing_ok=True)
        for point, reason in self.expansion.unavailable:
            self.store.note(point, "unavailable", reason)

    def _due(self, case: Case, turn: int) -> list[str]:
        later_turns = self.study.launches - turn - 1
        order = rotated(list(case.points), turn, self.study.launches)
        return [variant for variant in order if self.missing(case.points[variant]) > later_turns]

    def _launch(self, case: Case, variants: list[str]) -> None:
        if self.executables.fingerprints() != self.identity["executables"]:
            raise InputError(f"{case.executable} was rebuilt during the sweep; start again with another --out")
        launch = Launch.prepare(self.store.launches, self.launcher, case, variants, self.shared_options)
        status = launch.execute(self.study.timeout)
        records, distrust = launch.collect()
        self.store.add(records)
        absent = [variant for variant in variants if all(record["variant"] != variant for record in records)]
        if status in (1, 2) and records and status_of(records[-1]) in ("wrong", "unavailable"):
            return  # the last record accounts for the status
        # Variants run in order, so the first without a record is the one that failed. The rest get a new launch.
        for variant in absent if distrust else absent[:1]:
            point = case.points[variant]
            self.failed.add(point.id)
            self.store.note(point, "failed", distrust or launch.explain(status, self.study.timeout), launch.folder.name)

    def _check_options(self) -> None:
        """The program's plan refuses a bad option now, not after hours of sweeping."""
        checked = set()
        for case in self.expansion.cases:
            key = (case.setup.ranks, repr(case.setup.options))
            if key in checked or not any(map(self.missing, case.points.values())):
                continue
            checked.add(key)
            try:
                plans = self.executables.plans(case.setup, [])
            except InputError as error:
                self.launcher.check_fits(case.setup.ranks, case.setup.threads)  # the deeper cause, if it applies
                raise InputError(f"at {case_title(case)}: {error}") from None
            if len(plans) > 1:
                raise InputError("an option lists several choices; move it to [vary], so that each is its own point")

    def _identity(self) -> Record:
        """What must stay the same within a folder. More ranks, variants, values or launches may be added."""
        study, machine = self.study.model_dump(mode="json"), self.launcher.machine
        return {
            "program": study["program"],
            "scaling": [study["scaling"], study["ranks"][0] if study["scaling"] == "weak" else None],
            "options": [study["options"], study["at"], sorted(study["vary"]), study["isolate"]],
            "machine settings": machine.model_dump(mode="json", exclude={"name", "nodes"}),
            "launcher": self.launcher.version,
            "executables": self.executables.fingerprints(),
        }
