"""Puts what sweeps lack into the queue, round by round."""

import shutil
import time
from collections.abc import Mapping
from contextlib import ExitStack

from gyrobench.base.errors import InputError
from gyrobench.base.files import checksum
from gyrobench.base.terminal import say
from gyrobench.base.units import counted
from gyrobench.data.job import Job
from gyrobench.data.store import locked
from gyrobench.running.batch.dealing import JobSpec, deal_jobs, in_rounds
from gyrobench.running.batch.scripts import EXECUTABLES, draft_job
from gyrobench.running.batch.tracking import PATIENCE_SECONDS, collect
from gyrobench.running.sweep import Sweep
from gyrobench.site.schedulers import Scheduler

_SECONDS_TO_APPEAR = 10  # some queues list a new job only after a moment


def submit(schedulers: Mapping[Sweep, Scheduler]) -> list[JobSpec]:
    for sweep in schedulers:
        deal_jobs(sweep)  # so that a refusal leaves no folder behind
    with ExitStack() as stack:
        specs, submission = {}, {}
        for sweep, scheduler in schedulers.items():
            stack.enter_context(locked(sweep.folder, PATIENCE_SECONDS))
            progress = collect(sweep.folder, scheduler)
            sweep.open()
            specs[sweep], submission[sweep] = deal_jobs(sweep, progress.queued), progress.submissions + 1
            if specs[sweep]:
                _copy_executables(sweep)
        jobs = in_rounds(specs)
        for done, (sweep, number, spec) in enumerate(jobs):
            job = draft_job(sweep, schedulers[sweep], spec, (submission[sweep], number)).write()
            try:
                job.id = schedulers[sweep].submit_from(job.folder)
            except InputError as error:
                raise InputError(
                    f"{error}. The script is {job.script}. It queued {done} of {counted(len(jobs), 'job')}; "
                    "run the sweep again for the rest"
                ) from None
            job.save()
            say(f"Job {job.id}: {counted(len(spec.launches), 'launch')} on {counted(spec.nodes, 'node')}", stderr=True)
            if not done:
                _check_listed(job, schedulers[sweep])
    return [spec for *_, spec in jobs]


def _check_listed(job: Job, scheduler: Scheduler) -> None:
    """A job that the queue does not list is taken to be over. Every later sweep would pay for it again."""
    deadline = time.monotonic() + _SECONDS_TO_APPEAR
    while True:
        try:
            if job.name in scheduler.unfinished() or job.ending or (job.folder / "output.log").exists():
                return
        except InputError:
            return  # its state is then unknown, and such a job is not submitted again
        if time.monotonic() > deadline:
            raise InputError(
                f"job {job.id} was accepted, but the scheduler's 'queue' command does not list it as {job.name}, so no "
                "more were submitted. Cancel it by hand, and mend that command; with Slurm, choose a cluster by "
                "SLURM_CLUSTERS, not by a directive"
            )
        time.sleep(min(1, _SECONDS_TO_APPEAR))


def _copy_executables(sweep: Sweep) -> None:
    folder = sweep.folder / EXECUTABLES
    folder.mkdir(exist_ok=True)
    for name, path in sweep.executables.paths.items():
        wanted, copy, draft = sweep.identity["executables"][name], folder / path.name, folder / f"{path.name}.draft"
        if not copy.exists() or checksum(copy) != wanted:
            shutil.copy(path, draft)
            if checksum(draft) != wanted:
                raise InputError(f"{path} is being rebuilt; run the sweep again when that is done")
            draft.replace(copy)
