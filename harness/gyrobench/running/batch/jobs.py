"""A sweep's jobs as its user meets them: in a table, and to be cancelled."""

from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import counted
from gyrobench.data.job import Job
from gyrobench.data.records import dig
from gyrobench.data.store import SWEEP, read_description
from gyrobench.running.batch.tracking import Progress, wait_for
from gyrobench.site.machine import load_machine
from gyrobench.site.schedulers import NONE, Scheduler, load_scheduler, shipped_schedulers

_SECONDS_TO_END = 15


def scheduler_of(folder: Path, machine: Path | None) -> Scheduler | None:
    """A folder may come from anyone, so it chooses only among the shipped schedulers, never a file of commands."""
    if not (folder / SWEEP).exists():
        raise InputError(f"{folder} is not a sweep's folder: it has no {SWEEP}")
    name = dig(read_description(folder), "machine.scheduler") or NONE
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


def cancel_jobs(folder: Path, scheduler: Scheduler | None) -> None:
    ids = [job.id for job in wait_for(folder, scheduler, 0).active.values() if job.id]
    if scheduler and ids:
        scheduler.cancel_jobs(ids)
        show_jobs(wait_for(folder, scheduler, _SECONDS_TO_END))
    say(f"Cancelled {counted(len(ids), 'job')}.")
