"""What the commands that deal with a queue share."""

from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.quantities import seconds_in
from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import counted
from gyrobench.cli.commands._shared import publish
from gyrobench.data.job import Job
from gyrobench.data.launches import RECORDS
from gyrobench.data.records import dig, read_json, read_lines
from gyrobench.data.results import load_results
from gyrobench.data.store import PROBLEMS, SWEEP
from gyrobench.running.batch.tracking import Progress
from gyrobench.running.campaign import STILL_QUEUED
from gyrobench.site.machine import load_machine
from gyrobench.site.schedulers import NONE, Scheduler, load_scheduler, shipped_schedulers

SweepFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's folder.")]
Wait = Annotated[
    str | None, typer.Option(metavar="DURATION", help="Wait for the queued jobs, at most so long: 90s, 30m, 12h.")
]


def seconds_to_wait(wait: str | None) -> int:
    try:
        return seconds_in(wait) if wait else 0
    except ValueError as error:
        raise InputError(f"--wait: {error}") from None


def scheduler_of(folder: Path, machine: Path | None) -> Scheduler | None:
    """A folder may come from anyone, so it chooses only among the shipped schedulers, never a file of commands."""
    if not (folder / SWEEP).exists():
        raise InputError(f"{folder} is not a sweep's folder: it has no {SWEEP}")
    name = dig(read_json(folder / SWEEP), "machine.scheduler") or NONE
    if name == NONE:
        return None
    site = load_machine(machine)
    if name in shipped_schedulers():
        return load_scheduler(name)
    if not site.batch:
        raise InputError(f"this sweep has a scheduler file of its own, {name}; give its machine file with --machine")
    return site.batch_system()


def show_jobs(progress: Progress) -> None:
    """Those of the latest submission, and any that are still active."""
    jobs = [job for job in progress.jobs if job.submission == progress.submissions or job.name in progress.active]
    rows = [
        [job.name, job.id, str(job.nodes), f"{progress.launches_ended[job.name]} of {len(job.launches)}", state]
        for job in jobs
        if (state := _state(job, progress))
    ]
    if rows:
        show_table(["Job", "Id", "Nodes", "Launches", "State"], rows)


def _state(job: Job, progress: Progress) -> str:
    if job.name in progress.active:
        return progress.active[job.name].state
    if job.ending == "finished":
        return "finished"
    if job.ending or job.last_output or progress.launches_ended[job.name]:
        return f"stopped early: {job.last_output}".removesuffix(": ")
    return "never started"


def conclude(folder: Path, progress: Progress) -> int:
    """Shows the jobs, and reports once none is active. Gives the exit status."""
    show_jobs(progress)
    if progress.active:
        say(f"{counted(len(progress.active), 'job')} to go. 'gyrobench status' collects; 'gyrobench cancel' stops.")
        return STILL_QUEUED
    if not read_lines(folder / RECORDS) and not read_lines(folder / PROBLEMS):
        say("No launch has ended. Run the sweep again to submit them.")
        return 1
    succeeded = publish([folder], folder)
    return 0 if succeeded and not load_results(folder)[0].pending else 1
