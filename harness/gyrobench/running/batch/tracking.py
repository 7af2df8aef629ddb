"""Finds what has become of a sweep's jobs, and collects their records. It needs only the folder."""

import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.data.job import Job
from gyrobench.data.records import Record, status_of
from gyrobench.data.store import Store, locked
from gyrobench.running.launch import Launch
from gyrobench.site.schedulers import Queued, Scheduler

PATIENCE_SECONDS = 30  # for the folder's lock, which another harness holds only while it collects or submits
_LONGEST_PAUSE = 60  # between questions to the scheduler


@dataclass
class Progress:
    jobs: list[Job]
    active: dict[str, Queued]  # by name, the jobs that may still launch something
    launches_ended: Counter[str] = field(default_factory=Counter)  # by job
    queued: Counter[str] = field(default_factory=Counter)  # by point: launches in active jobs, with no record yet
    failures: dict[str, Record] = field(default_factory=dict)  # by point, in its latest submission

    @property
    def submissions(self) -> int:
        return max((job.submission for job in self.jobs), default=0)


def look(store: Store, scheduler: Scheduler | None) -> Progress:
    """Hands the jobs' records to the store, and writes nothing. With no scheduler, every job is taken to be over."""
    jobs = Job.find_all(store.folder)
    # The queue first: a job that ends in between is then merely thought to be active.
    progress = Progress(jobs, _active(jobs, scheduler) if scheduler else {})
    launches = {launch.folder.name: launch for launch in Launch.find_all(store.launches)}
    for _, submission in groupby(jobs, key=lambda job: job.submission):
        own = [(job, launches[name]) for job in submission for name in job.launches if name in launches]
        for point in (point for _, launch in own for point in launch.points.values()):
            progress.failures.pop(point.id, None)
        records = [record for job, launch in own for record in _read(job, launch, progress)]
        # One node that is short of memory must not settle a point that other launches can measure.
        unable = [record for record in records if status_of(record) == "unavailable"]
        refused = store.take(record for record in records if status_of(record) != "unavailable")
        refused += store.take(record for record in unable if not progress.queued[record["point_id"]])
        progress.failures |= {each["point_id"]: each for each in refused}
    return progress


def _read(job: Job, launch: Launch, progress: Progress) -> list[Record]:
    ended, status = launch.status_from_script()
    records, distrust = launch.collect()
    if job.name in progress.active:
        progress.queued.update(launch.points[variant].id for variant in launch.absent(records))
    if ended:
        progress.launches_ended[job.name] += 1
        progress.failures |= {
            each["point_id"]: each for each in launch.failures(records, distrust, status, job.timeout)
        }
    return records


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
    if progress.jobs:
        store.save()
        store.replace_failures(progress.failures.values())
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
