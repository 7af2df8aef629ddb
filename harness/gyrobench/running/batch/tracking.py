"""Finds what has become of a sweep's jobs, and collects their records. It needs only the folder."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.data.job import Job
from gyrobench.data.launches import Launch
from gyrobench.data.store import Store, locked
from gyrobench.running.launch import outcome_of, take
from gyrobench.site.schedulers import Queued, Scheduler

PATIENCE_SECONDS = 30  # for the folder's lock, which another harness holds only while it collects or submits
_LONGEST_PAUSE = 60  # between questions to the scheduler


@dataclass
class Progress:
    jobs: list[Job]
    active: dict[str, Queued]  # by name, the jobs that may still launch something
    launches_ended: Counter[str] = field(default_factory=Counter)  # by job
    queued: Counter[str] = field(default_factory=Counter)  # by point: launches in active jobs, with no record yet

    @property
    def submissions(self) -> int:
        return max((job.submission for job in self.jobs), default=0)


def look(store: Store, scheduler: Scheduler | None) -> Progress:
    """Hands what the jobs left to the store, and writes nothing. With no scheduler, every job is taken to be over."""
    jobs = Job.find_all(store.folder)
    # The queue first: a job that ends in between is then merely thought to be active.
    progress = Progress(jobs, _active(jobs, scheduler) if scheduler else {})
    launches = {launch.folder.name: launch for launch in Launch.find_all(store.launches)}
    outcomes = []
    for job, launch in ((each, launches[name]) for each in jobs for name in each.launches if name in launches):
        outcomes.append(outcome_of(replace(launch, job=job.name)))
        progress.launches_ended[job.name] += launch.status is not None
        if job.name in progress.active:
            recorded = {record["variant"] for record in outcomes[-1].records}
            progress.queued.update(point.id for name, point in launch.points.items() if name not in recorded)
    take(store, outcomes, waiting=progress.queued)
    return progress


def _active(jobs: list[Job], scheduler: Scheduler) -> dict[str, Queued]:
    open_jobs = [job for job in jobs if not job.over]
    try:
        queue = scheduler.unfinished() if open_jobs else {}
    except InputError as error:
        # Taking silence for an empty queue would submit everything twice.
        return {job.name: Queued(job.id, f"unknown: {error}") for job in open_jobs if not job.ending}
    return {job.name: queue[job.name] for job in open_jobs if job.name in queue}


def collect(folder: Path, scheduler: Scheduler | None) -> Progress:
    """The caller holds the folder's lock."""
    store = Store(folder)
    progress = look(store, scheduler)
    store.save()
    for job in progress.jobs:
        if job.name not in progress.active and not job.over:
            job.close()
    return progress


def wait_for(folder: Path, scheduler: Scheduler | None, seconds: float) -> Progress:
    """Collects until no job is active, or time is up."""
    deadline, pause = time.monotonic() + seconds, 1.0
    while True:
        with locked(folder, PATIENCE_SECONDS):
            progress = collect(folder, scheduler)
        left = deadline - time.monotonic()
        if not progress.active or left <= 0:
            return progress
        time.sleep(min(pause, left))
        pause = min(1.25 * pause, _LONGEST_PAUSE)
