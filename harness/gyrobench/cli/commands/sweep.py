from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.terminal import say
from gyrobench.base.units import counted
from gyrobench.cli.commands._jobs import STILL_QUEUED, Wait, conclude, seconds_to_wait
from gyrobench.cli.commands._preview import preview
from gyrobench.cli.commands._shared import MachineFile, publish, run_with_progress
from gyrobench.data.job import Job
from gyrobench.running.batch.planning import PlannedJob, cost_of
from gyrobench.running.batch.submitting import submit
from gyrobench.running.batch.tracking import wait_for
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
    else:
        status = carry_out(sweep, seconds)
        raise typer.Exit(0 if status == STILL_QUEUED and not wait else status)


def carry_out(sweep: Sweep, seconds_to_wait: float = 0) -> int:
    """Runs the sweep or submits it, and gives the exit status."""
    scheduler = sweep.launcher.machine.batch_system()
    if not scheduler or scheduler.inside_job:
        run_with_progress(sweep)
        if publish([sweep.folder], sweep.folder):
            return 0
        say(f"Not every point succeeded. Each launch's output is under {sweep.store.launches}.", stderr=True)
        return 1

    submitted = []

    def observe(job: Job, plan: PlannedJob) -> None:
        submitted.append(plan)
        say(f"Job {job.id}: {counted(len(plan.launches), 'launch')} on {counted(plan.nodes, 'node')}", stderr=True)

    submit(sweep, scheduler, observe)
    if submitted:
        say(f"Submitted {cost_of(submitted)}. They need no harness, so you may log out.")
    return conclude(sweep.folder, wait_for(sweep.folder, scheduler, seconds_to_wait))
