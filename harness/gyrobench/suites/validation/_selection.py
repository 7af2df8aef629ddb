"""The sets of checks that a user asks for: their runs, and their verdicts."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.terminal import say, show_table
from gyrobench.report.checks import tally
from gyrobench.running.campaign import STILL_QUEUED
from gyrobench.running.kit import Kit
from gyrobench.site.machine import Machine
from gyrobench.suites import validation
from gyrobench.suites.validation import Kept, Run, Tier
from gyrobench.suites.validation._report import HEADER, rows, write_report
from gyrobench.suites.validation._running import make_runs, take_imported, write_kit
from gyrobench.suites.validation._topics import judge


class Selection:
    """No names choose every set. With `patterns`, only runs of such names are due."""

    def __init__(self, names: Sequence[str], tier: Tier, patterns: Sequence[str]) -> None:
        sets = validation.all_sets()
        if strangers := [name for name in names if name not in sets]:
            raise InputError(unknown("set of checks", strangers[0], sets))
        by_set = {name: list(sets[name](tier)) for name in names or sets}
        self.tier, self.patterns = tier, patterns
        self.topics = [topic for own in by_set.values() for topic in own]
        self.runs = {run.name: (name, run) for name, own in by_set.items() for topic in own for run in topic.runs}

    def show(self) -> None:
        shapes = ([name, run.name, run.program, str(run.ranks), str(run.launches)] for name, run in self.runs.values())
        show_table(["Set", "Run", "Program", "Ranks", "Launches"], shapes)

    def due(self) -> list[Run]:
        for pattern in self.patterns:
            if self.runs and not any(fnmatchcase(name, pattern) for name in self.runs):
                raise InputError("--runs: " + unknown("run", pattern, self.runs))
        patterns = self.patterns or ["*"]
        return [run for _, run in self.runs.values() if any(fnmatchcase(run.name, pattern) for pattern in patterns)]

    def run(self, machine: Machine, out: Path) -> int:
        """Gives the exit status."""
        return STILL_QUEUED if make_runs(self.due(), self.topics, machine, out, self.tier) else self._publish(out, out)

    def write_kit(self, kit: Kit) -> None:
        write_kit(self.due(), kit, self.tier)

    def judge_kept(self, source: Path, out: Path) -> int:
        take_imported([run for _, run in self.runs.values()], source, self.tier)
        if not (source / self.tier).is_dir():
            advice = "drop --full" if self.tier == "full" else "try --full"
            raise InputError(f"{source} keeps no runs of the {self.tier} tier; {advice}")
        return self._publish(source, out)

    def _publish(self, source: Path, out: Path) -> int:
        judged = [each for topic in self.topics for each in judge(topic, Kept(source / self.tier))]
        for each in judged:
            say(f"\n{each.title}")
            show_table(HEADER, rows(each.checks))
        checks = [check for each in judged for check in each.checks]
        say(f"\nIn all: {tally(checks)}.\nReport: {write_report(judged, self.tier, out)}")
        verdicts = {check.verdict for check in checks}
        incomplete = not self.patterns and ("not run" in verdicts or "passed" not in verdicts)
        return 1 if "failed" in verdicts or incomplete else 0
