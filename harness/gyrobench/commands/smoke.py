import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.commands._shared import MachineFile
from gyrobench.launchers import find_launcher
from gyrobench.machine import load_machine
from gyrobench.programs import all_programs, find_program
from gyrobench.smoke import Check, smoke, write_junit
from gyrobench.terminal import say


def command(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Programs. [default: all]")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    machine: MachineFile = None,
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="For each launch.")] = 120,
) -> None:
    """Verify every program and variant at small rank counts.

    A variant that cannot run here is skipped. Exits with status 1 if a check failed, or none passed.
    """
    programs = [find_program(name) for name in names or all_programs()]
    site = load_machine(machine)
    launcher = find_launcher(site)
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_text("")  # a bad path fails now, and an old file cannot pass for this run's
    # Other nodes cannot see this one's temporary folder.
    folder = Path(tempfile.mkdtemp(prefix="gyrobench-smoke-", dir=Path.cwd() if site.nodes > 1 else None))
    checks: list[Check] = []
    try:
        for program in programs:
            for case in smoke(program, program.smoke_cases(), launcher, folder, timeout):
                _show(case)
                checks += case
    finally:
        failed = any(check.verdict == "failed" for check in checks)
        if not failed:
            shutil.rmtree(folder)
    if junit:
        write_junit(junit, checks)
    say(f"In all: {_tally(checks)}." + f" Each launch's output is under {folder}." * failed)
    if failed or all(check.verdict == "skipped" for check in checks):
        raise typer.Exit(1)


def _tally(checks: list[Check]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(check.verdict for check in checks).items())


def _show(checks: list[Check]) -> None:
    say(f"{checks[0].program} at {checks[0].case}: {_tally(checks)}")
    for check in checks:
        if check.verdict != "passed":
            say(f"  {check.variant} {check.verdict}: {check.reason}")
