import shutil
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.report.checks import tally, write_junit
from gyrobench.running.campaign import STILL_QUEUED
from gyrobench.site.machine import load_machine
from gyrobench.study.programs import all_programs, find_program
from gyrobench.suites.smoke import judge, run_trials, scratch_folder, trials_of


def command(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Programs. [default: all]")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    machine: MachineFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the launches here, to resume them or submit them as jobs.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.001, max=1e6, metavar="SECONDS", help="For each launch.")] = 120,
    require: Annotated[bool, typer.Option("--require", help="Fail where a variant would be skipped.")] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Variants or programs that --require lets be skipped.")
    ] = None,
) -> None:
    """Verify every program and variant at small rank counts.

    A variant that cannot run here is skipped. Exits with status 1 if a check failed, or none passed,
    and 3 while a scheduler still has its jobs.
    """
    programs = [find_program(name) for name in names or all_programs()]
    site = load_machine(machine)
    if not out:
        site.check_direct()
    if allow and not require:
        raise InputError("--allow is an exception to --require; give both")
    may_skip = {name.strip().lower() for names in allow or [] for name in names.split(",")} if require else None
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        write_output(junit, "")  # a bad path fails now, and an old file cannot pass for this run's
    folder, checks, queued = out or scratch_folder(site), {}, False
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
        raise typer.Exit(STILL_QUEUED)
    if junit:
        write_junit(junit, "gyrobench smoke", checks)
    say(f"In all: {tally(chain(*checks.values()))}.")
    if "failed" in verdicts:
        say(f"Each launch's output is under {folder}.")
    if "failed" in verdicts or "passed" not in verdicts:
        raise typer.Exit(1)
