"""Runs each program's smoke cases, and judges every variant by its records."""

import shutil
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.base.options import described
from gyrobench.base.terminal import say
from gyrobench.data.launches import Launch
from gyrobench.data.results import Measurement, results_in
from gyrobench.data.store import Store
from gyrobench.report.checks import Check, Verdict, tally, verified, write_junit
from gyrobench.running.campaign import STILL_QUEUED, carry_out
from gyrobench.running.executables import BrokenProgram, is_built
from gyrobench.running.kit import Kit
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import Machine
from gyrobench.study.programs import Program, SmokeCase, program_or_deck
from gyrobench.study.programs.replay import Replay
from gyrobench.study.study import Study


@dataclass(frozen=True)
class Trial:
    """One case of one program."""

    name: str  # of its sweep's folder
    title: str
    study: Study

    def checks(self, parent: Path) -> list[Check]:
        """One for each variant, and titled by it."""
        store = Store(parent / self.name)
        if (
            not self.study.model_dump(mode="json", exclude={"timeout"}).items()
            <= store.description.get("study", {}).items()
        ):
            return [verified("all", "failed", "it has not run")]
        found = {each.point.id: _judged(each) for each in results_in(store).points}
        names = {point.id: name for each in Launch.find_all(store.launches) for name, point in each.points.items()}
        missing = [names.get(point, "a variant") for point in store.description["point_ids"] if point not in found]
        return [*found.values(), *(verified(name, "failed", "it has not run") for name in missing)]


def programs_to_try(names: Iterable[str]) -> list[Program]:
    """The decks among the names are the cases of one replay."""
    found = [program_or_deck(name) for name in dict.fromkeys(names)]
    programs = {program.name: program for program, _ in found}
    if decks := [options["deck"] for _, options in found if options]:
        programs[Replay.name] = Replay(decks)
    return list(programs.values())


def trials_of(program: Program, cases: Iterable[SmokeCase], timeout: float) -> list[Trial]:
    trials = []
    for number, case in enumerate(cases, start=1):
        shape = {"ranks": case.ranks, "threads": case.threads}
        keys = {"program": program.name, "variants": list(case.variants), "options": dict(case.options)}
        study = Study.model_validate({**keys, **shape, "launches": 1, "timeout": timeout})
        trials.append(Trial(f"{program.name}-{number}", described({**shape, **case.options}), study))
    return trials


def run_trials(trials: Iterable[Trial], machine: Machine, folder: Path) -> bool:
    """Says whether jobs remain in a queue."""
    if not machine.queued:  # only a scheduler forbids more ranks than cores
        machine = machine.model_copy(update={"scheduler": "none"})
    return carry_out([Sweep(trial.study, machine, folder / trial.name, choices=True) for trial in trials], quiet=True)


class SmokeTest:
    """With `may_skip`, other variants and programs than those fail if they cannot run."""

    def __init__(
        self, programs: Iterable[Program], timeout: float, may_skip: Collection[str] | None, junit: Path | None
    ) -> None:
        self.trials = [(each, trials_of(each, each.smoke_cases(), timeout)) for each in programs]
        self.may_skip, self.junit = may_skip, junit
        self.checks: dict[str, list[Check]] = {}  # by program
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            write_output(junit, "")  # a bad path fails now, and an old file cannot pass for this run's

    def run(self, site: Machine, out: Path | None) -> int:
        """Gives the exit status."""
        if not out:
            site.check_direct()
        folder, queued = out or Path(tempfile.mkdtemp(prefix="gyrobench-smoke-", dir=site.scratch_parent())), False
        try:
            for program, trials in self.trials:
                queued |= self._try(program, trials, site, folder)
        finally:
            if not out and not self._any("failed"):
                shutil.rmtree(folder)
        return STILL_QUEUED if queued else self._conclude(folder)

    def write_kit(self, kit: Kit) -> None:
        sweeps = [kit.sweep(each.study, each.name, choices=True) for _, trials in self.trials for each in trials]
        kit.write("smoke test", sweeps)

    def judge_kept(self, folder: Path) -> int:
        if not any((folder / trial.name).is_dir() for _, trials in self.trials for trial in trials):
            raise InputError(f"{folder} keeps no smoke test of these programs; give the --out of 'import' or 'smoke'")
        for program, trials in self.trials:
            for trial in trials:
                self._judge(program, trial.title, trial.checks(folder))
        return self._conclude(folder)

    def _try(self, program: Program, trials: list[Trial], site: Machine, folder: Path) -> bool:
        """Says whether jobs remain in a queue."""
        if not is_built(program, site.simulated):
            self._judge(program, "any case", [verified("all", "unavailable", "it is not built")])
            return False
        try:
            if run_trials(trials, site, folder):
                return True
        except BrokenProgram as error:
            self._judge(program, "any case", [verified("all", "failed", str(error))])
            return False
        for trial in trials:
            self._judge(program, trial.title, trial.checks(folder))
        return False

    def _judge(self, program: Program, title: str, found: Iterable[Check]) -> None:
        checks = [_required(check, program.name, self.may_skip) for check in found]
        say(f"{program.name} at {title}: {tally(checks)}")
        for check in checks:
            if check.verdict != "passed":
                say(f"  {check.title} {check.verdict}: {check.found}")
            self.checks.setdefault(program.name, []).append(replace(check, title=f"{check.title} [{title}]"))

    def _any(self, verdict: Verdict) -> bool:
        return any(check.verdict == verdict for check in chain(*self.checks.values()))

    def _conclude(self, folder: Path) -> int:
        if self.junit:
            write_junit(self.junit, "gyrobench smoke", self.checks)
        say(f"In all: {tally(chain(*self.checks.values()))}.")
        if self._any("failed"):
            say(f"Each launch's output is under {folder}.")
        return 0 if self._any("passed") and not self._any("failed") else 1


def _judged(each: Measurement) -> Check:
    seconds = sum(step for record in each.records for step in record["step_seconds"] if isinstance(step, float))
    return replace(verified(each.point.variant, each.status, each.reason), seconds=seconds)


def _required(check: Check, program: str, may_skip: Collection[str] | None) -> Check:
    if check.verdict != "skipped" or may_skip is None or program in may_skip or check.title in may_skip:
        return check
    return replace(check, verdict="failed", found=f"required, but unavailable: {check.found}")
