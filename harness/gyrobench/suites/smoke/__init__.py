"""Runs each program's smoke cases, and judges every variant by its records."""

import shutil
import tempfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from gyrobench.base.files import write_output
from gyrobench.base.options import described
from gyrobench.base.terminal import say
from gyrobench.data.results import Measurement, results_in
from gyrobench.report.checks import Check, tally, verified, write_junit
from gyrobench.running.campaign import STILL_QUEUED, carry_out
from gyrobench.running.executables import is_built
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import Machine
from gyrobench.study.programs import Program, SmokeCase
from gyrobench.study.study import Study


@dataclass(frozen=True)
class Trial:
    """One case of one program. It has no sweep if the program is not built."""

    program: str
    title: str
    sweep: Sweep | None

    def checks(self) -> list[Check]:
        """One for each variant, and titled by it."""
        if not self.sweep:
            return [verified("all", "unavailable", "it is not built")]
        found = {each.point.id: _judged(each) for each in results_in(self.sweep.store).points}
        planned = [point for case in self.sweep.expansion.cases for point in case.points.values()]
        missing = [verified(point.variant, "failed", "it has not run") for point in planned if point.id not in found]
        return [*found.values(), *missing]


def trials_of(
    program: Program, cases: Iterable[SmokeCase], machine: Machine, folder: Path, timeout: float
) -> list[Trial]:
    if not is_built(program, machine.simulated):
        return [Trial(program.name, "any case", None)]
    if not machine.queued:  # only a scheduler forbids more ranks than cores
        machine = machine.model_copy(update={"scheduler": "none"})
    trials = []
    for number, case in enumerate(cases, start=1):
        shape = {"ranks": case.ranks, "threads": case.threads}
        keys = {"program": program.name, "variants": list(case.variants), "options": dict(case.options)}
        study = Study.model_validate({**keys, **shape, "launches": 1, "timeout": timeout})
        sweep = Sweep(study, machine, folder / f"{program.name}-{number}", choices=True)
        trials.append(Trial(program.name, described({**shape, **case.options}), sweep))
    return trials


def run_trials(trials: Iterable[Trial]) -> bool:
    """Says whether jobs remain in a queue."""
    return carry_out([trial.sweep for trial in trials if trial.sweep], quiet=True)


def smoke_test(
    programs: list[Program],
    site: Machine,
    out: Path | None,
    timeout: float,
    may_skip: Collection[str] | None,
    junit: Path | None,
) -> int:
    """Gives the exit status."""
    if not out:
        site.check_direct()
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        write_output(junit, "")  # a bad path fails now, and an old file cannot pass for this run's
    folder = out or Path(tempfile.mkdtemp(prefix="gyrobench-smoke-", dir=site.scratch_parent()))
    checks, queued = {}, False
    try:
        for program in programs:
            trials = trials_of(program, program.smoke_cases(), site, folder, timeout)
            if run_trials(trials):
                queued = True
            else:
                checks[program.name] = judge(trials, may_skip)
    finally:
        verdicts = {check.verdict for check in chain(*checks.values())}
        if not out and "failed" not in verdicts:
            shutil.rmtree(folder)
    if queued:
        return STILL_QUEUED
    if junit:
        write_junit(junit, "gyrobench smoke", checks)
    say(f"In all: {tally(chain(*checks.values()))}.")
    if "failed" in verdicts:
        say(f"Each launch's output is under {folder}.")
    return 1 if "failed" in verdicts or "passed" not in verdicts else 0


def judge(trials: Sequence[Trial], may_skip: Collection[str] | None) -> list[Check]:
    """Shows each trial's verdicts. With `may_skip`, other variants and programs than those fail if they cannot run."""
    judged = []
    for trial in trials:
        checks = [_required(check, trial.program, may_skip) for check in trial.checks()]
        say(f"{trial.program} at {trial.title}: {tally(checks)}")
        for check in checks:
            if check.verdict != "passed":
                say(f"  {check.title} {check.verdict}: {check.found}")
            judged.append(replace(check, title=f"{check.title} [{trial.title}]"))
    return judged


def _judged(each: Measurement) -> Check:
    seconds = sum(step for record in each.records for step in record["step_seconds"] if isinstance(step, float))
    return replace(verified(each.point.variant, each.status, each.reason), seconds=seconds)


def _required(check: Check, program: str, may_skip: Collection[str] | None) -> Check:
    if check.verdict != "skipped" or may_skip is None or program in may_skip or check.title in may_skip:
        return check
    return replace(check, verdict="failed", found=f"required, but unavailable: {check.found}")
