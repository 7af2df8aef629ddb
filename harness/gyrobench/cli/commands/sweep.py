from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.terminal import say
from gyrobench.cli.commands._jobs import Wait, conclude, seconds_to_wait
from gyrobench.cli.commands._preview import preview
from gyrobench.cli.commands._shared import MachineFile, publish
from gyrobench.running.batch.tracking import wait_for
from gyrobench.running.campaign import STILL_QUEUED, carry_out
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study, shipped_studies


def command(
    study: Annotated[str, typer.Argument(help=f"A TOML file, or one of: {', '.join(shipped_studies())}.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder. [default: results/STUDY]")] = None,
    machine: MachineFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what it would run and cost, and stop.")] = False,
    wait: Wait = None,
) -> None:
    """Run a study and write its report, or with a scheduler, submit it as jobs.

    Run again, it does only what is missing. Exits with status 1 if a point was wrong or failed, and 3 if jobs
    remain after --wait.
    """
    seconds = seconds_to_wait(wait)
    sweep = Sweep(load_study(study), load_machine(machine), out or Path("results") / Path(study).stem)
    sweep.check_fits()
    if dry_run:
        preview(sweep)
        return
    carry_out([sweep])
    if sweep.launcher.machine.queued:
        status = conclude(sweep.folder, wait_for(sweep.folder, sweep.launcher.machine.batch_system(), seconds))
        raise typer.Exit(0 if status == STILL_QUEUED and not wait else status)
    if not publish([sweep.folder], sweep.folder):
        say(f"Not every point succeeded. Each launch's output is under {sweep.store.launches}.", stderr=True)
        raise typer.Exit(1)
