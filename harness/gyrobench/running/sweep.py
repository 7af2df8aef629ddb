"""Runs whatever a study still lacks in its folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gyrobench.base import __version__
from gyrobench.base.errors import InputError
from gyrobench.base.options import Options, described
from gyrobench.base.units import counted
from gyrobench.data.job import Job
from gyrobench.data.launches import LAUNCHES, Launch
from gyrobench.data.records import Record, status_of
from gyrobench.data.store import INPUTS, Problem, Store, altered
from gyrobench.running.cases import Case, expand, machine_for, ranks_at
from gyrobench.running.executables import Executables
from gyrobench.running.fit import Needs, SizeCheck, check_memory, memory_needs
from gyrobench.running.identity import Contents, contents, input_contents, machine_files, site_identity, wisdom_contents
from gyrobench.running.launch import draft_launch, execute, keep
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import Machine
from gyrobench.site.tuning import tuning_variables
from gyrobench.study.points import Point
from gyrobench.study.programs import find_program
from gyrobench.study.study import Study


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
    """Making one checks the study, and writes nothing. A machine that is `elsewhere` will build its own programs.

    With `choices`, an option may list several. Such a point has a record for each, and so no one time.
    `points` stand in for all the combinations of the study's axes, for a search that wants only some.
    """

    def __init__(
        self,
        study: Study,
        machine: Machine,
        folder: Path,
        *,
        elsewhere: bool = False,
        choices: bool = False,
        points: Sequence[Point] = (),
    ) -> None:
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
        self.expansion = expand(study, self.executables, self.launcher, points)
        self.elsewhere = elsewhere
        self.identity = self._identity()
        self.store = Store(folder)
        self.store.check(self.identity)
        self.failed: set[str] = set()
        self._memory: dict[str, Needs] = {}
        self._check_options(choices)

    def missing(self, point: Point) -> int:
        """Launches that a point still needs. One that was wrong or unavailable is settled: more would not mend it."""
        records = self.store.records_of(point.id)
        if point.id in self.failed or any(status_of(record) in ("wrong", "unavailable") for record in records):
            return 0
        return max(0, self.study.launches - len({record.get("launch_id") for record in records}))

    def remaining(self) -> int:
        return sum(self.missing(point) for case in self.expansion.cases for point in case.points.values())

    def shared_options(self, case: Case) -> Options:
        return self.program.sweep_options(case.setup.options, self.folder.absolute())

    def check_fits(self) -> None:
        for case in self.expansion.cases:
            self.launcher.check_fits(case.setup.ranks, case.setup.threads)
        machine = self.launcher.machine
        if machine.memory_bytes or (machine.gpu_bytes and machine.rank_a_gpu):
            for case in self.expansion.cases:
                if any(map(self.missing, case.points.values())):
                    check_memory(self._needs(case).gpu, machine.gpu_bytes, "GPU", case_title(case))
                    check_memory(self._needs(case).node, machine.memory_bytes, "node", case_title(case))

    def memory_per_node(self, case: Case) -> dict[str, int]:
        return self._needs(case).node

    def _needs(self, case: Case) -> Needs:
        key = repr((case.setup, list(case.points)))
        if key not in self._memory:
            self._memory[key] = memory_needs(self.executables, self.launcher, case)
        return self._memory[key]

    def open(self) -> None:
        """The caller holds the folder's lock."""
        self.store = Store(self.folder)
        self._describe()
        self.store.take([], (Problem(point, "unavailable", reason) for point, reason in self.expansion.unavailable))
        # Launches that ended while an earlier sweep was being killed.
        queued = {name for job in Job.find_all(self.folder) if not job.over for name in job.launches}
        keep(self.store, (each for each in Launch.find_all(self.store.launches) if each.folder.name not in queued))

    def due(self, turn: int) -> Iterator[tuple[Case, list[str]]]:
        """The launches of one round, from 0. Each is to be made before the next is asked for."""
        later_turns = self.study.launches - turn - 1
        for case in self.expansion.cases if later_turns >= 0 else ():
            order = rotated(list(case.points), turn, self.study.launches)
            while variants := [name for name in order if self.missing(case.points[name]) > later_turns]:
                yield case, variants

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

    def launch(self, case: Case, variants: list[str]) -> None:
        if self.executables.fingerprints() != self.identity["executables"]:
            raise InputError(f"{case.executable} was rebuilt during the sweep; start again with another --out")
        if changed := altered(self.identity[INPUTS], self._inputs()):
            raise InputError(f"{', '.join(changed)} changed during the sweep; start again with another --out")
        launch = draft_launch(self.store, self.launcher, case, variants, self.shared_options(case), self.study.timeout)
        keep(self.store, [execute(launch)])
        for point in launch.points.values():
            if any(problem.launch_id == launch.folder.name for problem in self.store.problems_of(point.id)):
                self.failed.add(point.id)
        if not (wisdom := wisdom_contents([case], self.store.launches)).items() <= self.identity[INPUTS].items():
            self.identity[INPUTS] |= wisdom
            self._describe()

    def _check_options(self, choices: bool) -> None:
        """The program's plan refuses a bad option now, not after hours of sweeping."""
        counts, sizes = {}, SizeCheck(self.study)
        for case in self.expansion.cases:
            key = (case.setup.ranks, repr(case.setup.options))
            if key not in counts:
                try:
                    plans = self.executables.plans(case.setup, [])
                except InputError as error:
                    raise type(error)(f"at {case_title(case)}: {error}") from None
                if len(plans) > 1 and not choices:
                    raise InputError(
                        "an option lists several choices; move it to [vary], so that each is its own point"
                    )
                sizes.add(next(iter(case.points.values())), plans[0]["parameters"])
                counts[key] = len(plans)
            case.choices = counts[key]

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
            "deck": self.study.deck and self.study.deck.model_dump(mode="json", exclude={"name"}),
            "scaling": [study["scaling"], self.study.counts[0] if study["scaling"] == "weak" else None],
            "options": [study["options"], study["at"], sorted(study["vary"]), study["isolate"], bool(study["nodes"])],
            "FFT planning": "afresh" if self.program.plans_ffts and "wisdom" not in study["options"] else None,
            **site_identity(self.launcher, {} if self.elsewhere else tuning_variables(), self.study.environment),
            INPUTS: self._inputs(),
            "executables": self.executables.fingerprints(),
        }
