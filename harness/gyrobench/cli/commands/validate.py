from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.terminal import say, show_table
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.campaign import STILL_QUEUED
from gyrobench.site.machine import load_machine

if TYPE_CHECKING:
    from gyrobench.suites.validation import Run, Tier


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SET]...", help="Sets of checks. [default: all]")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="The full tier, instead of the quick one.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the runs and the report.")] = Path("results/validation"),
    patterns: Annotated[
        list[str] | None, typer.Option("--runs", metavar="PATTERN", help="Launch only runs of such names. Repeatable.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Launch nothing, and judge the runs kept in DIR.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Name the sets and their runs, and stop.")] = False,
    machine: MachineFile = None,
) -> None:
    """Check the solvers against theory and other codes, and the skeletons against the solvers.

    Finished runs are kept, and made again only if the program has changed. Exits with status 1 if a check failed,
    none passed, or a run is missing that --runs did not leave out; and 3 while a scheduler still has its jobs.
    """
    from gyrobench.report.checks import tally
    from gyrobench.suites.validation import Kept, all_sets
    from gyrobench.suites.validation._report import HEADER, rows, write_report
    from gyrobench.suites.validation._running import make_runs
    from gyrobench.suites.validation._topics import judge

    tier: Tier = "full" if full else "quick"
    sets = all_sets()
    for name in names or []:
        if name not in sets:
            raise InputError(unknown("set of checks", name, sets))
    topics = {name: list(sets[name](tier)) for name in names or sets}
    runs = {run.name: (name, run) for name, own in topics.items() for topic in own for run in topic.runs}
    if listing:
        shapes = ([name, run.name, run.program, str(run.ranks), str(run.launches)] for name, run in runs.values())
        show_table(["Set", "Run", "Program", "Ranks", "Launches"], shapes)
        return
    if source and not (source / tier).is_dir():
        raise InputError(f"{source} keeps no runs of the {tier} tier; " + ("drop --full" if full else "try --full"))
    if not source:
        chosen = _chosen([run for _, run in runs.values()], patterns or ["*"])
        if make_runs(chosen, [topic for own in topics.values() for topic in own], load_machine(machine), out, tier):
            raise typer.Exit(STILL_QUEUED)

    kept = Kept((source or out) / tier)
    judged = [each for own in topics.values() for topic in own for each in judge(topic, kept)]
    for each in judged:
        say(f"\n{each.title}")
        show_table(HEADER, rows(each.checks))
    checks = [check for each in judged for check in each.checks]
    say(f"\nIn all: {tally(checks)}.\nReport: {write_report(judged, tier, out)}")
    verdicts = {check.verdict for check in checks}
    if "failed" in verdicts or (not patterns and ("not run" in verdicts or "passed" not in verdicts)):
        raise typer.Exit(1)


def _chosen(runs: Sequence["Run"], patterns: Sequence[str]) -> list["Run"]:
    for pattern in patterns:
        if runs and not any(fnmatchcase(run.name, pattern) for run in runs):
            raise InputError("--runs: " + unknown("run", pattern, (run.name for run in runs)))
    return [run for run in runs if any(fnmatchcase(run.name, pattern) for pattern in patterns)]
