import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.files import output, write_output
from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import load_machine
from gyrobench.study.programs import all_programs, find_program
from gyrobench.suites.smoke import Check, smoke, write_junit


def command(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Programs. [default: all]")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    machine: MachineFile = None,
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="For each launch.")] = 120,
    require: Annotated[bool, typer.Option("--require", help="Fail where a variant would be skipped.")] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Variants or programs that --require lets be skipped.")
    ] = None,
) -> None:
    """Verify every program and variant at small rank counts.

    A variant that cannot run here is skipped. Exits with status 1 if a check failed, or none passed.
    """
    programs = [find_program(name) for name in names or all_programs()]
    site = load_machine(machine)
    site.check_direct()
    launcher = find_launcher(site)
    if allow and not require:
        raise InputError("--allow is an exception to --require; give both")
    allowed = {name.strip().lower() for names in allow or [] for name in names.split(",")}
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        write_output(junit, "")  # a bad path fails now, and an old file cannot pass for this run's
    folder = Path(tempfile.mkdtemp(prefix="gyrobench-smoke-", dir=site.scratch_parent()))
    checks: list[Check] = []
    try:
        for program in programs:
            for case in smoke(program, program.smoke_cases(), launcher, folder, timeout):
                judged = [_required(check, allowed) for check in case] if require else case
                _show(judged)
                checks += judged
    finally:
        failed = any(check.verdict == "failed" for check in checks)
        if not failed:
            shutil.rmtree(folder)
    if junit:
        with output(junit) as draft:
            write_junit(draft, checks)
    say(f"In all: {_tally(checks)}." + f" Each launch's output is under {folder}." * failed)
    if failed or all(check.verdict == "skipped" for check in checks):
        raise typer.Exit(1)


def _required(check: Check, allowed: set[str]) -> Check:
    if check.verdict != "skipped" or allowed & {check.program, check.variant}:
        return check
    return replace(check, verdict="failed", reason=f"required, but unavailable: {check.reason}")


def _tally(checks: list[Check]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(check.verdict for check in checks).items())


def _show(checks: list[Check]) -> None:
    say(f"{checks[0].program} at {checks[0].case}: {_tally(checks)}")
    for check in checks:
        if check.verdict != "passed":
            say(f"  {check.variant} {check.verdict}: {check.reason}")
