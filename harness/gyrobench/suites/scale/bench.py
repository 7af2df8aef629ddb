"""Carries trials out as sweeps, and notes in the journal which are done."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count
from math import inf
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.data.job import Job
from gyrobench.data.launches import LAUNCHES, Launch
from gyrobench.data.results import Measurement, results_in
from gyrobench.data.scale import Entry, Journal, lacks_launches
from gyrobench.data.store import SWEEP, Store
from gyrobench.running.batch.dealing import cost_of, deal_jobs, job_minutes, longest_timeout
from gyrobench.running.batch.submitting import submit
from gyrobench.running.batch.tracking import wait_for
from gyrobench.running.campaign import carry_out
from gyrobench.running.pace import Pace, progress_bar
from gyrobench.running.sweep import Sweep
from gyrobench.site.schedulers import Scheduler
from gyrobench.study import probe
from gyrobench.study.study import REPLAY, Study
from gyrobench.suites.scale.budget import Budget, Trial
from gyrobench.suites.scale.subjects import Subject

_SHARED = ("executables", "machine settings", "launcher", "variables")  # of a sweep's identity
_MOST_SUBMISSIONS = 3  # of a trial, in one run of the harness
_SECONDS_BETWEEN_LOOKS = 30


class Unfinished(Exception):
    """Jobs remain in the queue, or were stopped."""

    def __init__(self, *, queued: bool) -> None:
        self.queued = queued


@dataclass
class Bench:
    subject: Subject
    budget: Budget
    journal: Journal
    folder: Path
    deadline: float = inf  # for waiting on a queue, by time.monotonic
    resubmit: bool = True  # what jobs left undone that were stopped before this run
    pace: Pace = field(default_factory=Pace)

    def __post_init__(self) -> None:
        self.budget.begun = self.journal.trials
        self._charge(self.journal.trials)

    def named_apart(self, trial: Trial) -> Trial:
        """Under a raised budget, a search may come to other points than an earlier trial of this name had."""
        names = chain([trial.name], (f"{trial.name}-{number}" for number in count(2)))
        taken = {name for name, entry in self.journal.trials.items() if entry.points != trial.point_ids}
        return replace(trial, name=next(name for name in names if name not in taken))

    def measure(self, trials: Sequence[Trial]) -> dict[str, float]:
        """Gives the seconds of the longest launch of each trial that has a time. Raises Unfinished."""
        entries = self.journal.trials
        for trial in trials:
            entries.setdefault(trial.name, Entry(trial.role, trial.nodes, trial.point_ids))
        if due := [trial for trial in trials if not entries[trial.name].done]:
            self.journal.save(self.folder)
            scheduler = self.subject.machine.batch_system()
            if scheduler and self.subject.machine.queued:
                self._queue(due, scheduler)
            else:
                carry_out([self.sweep(trial) for trial in due], pace=self.pace)
            for trial in due:
                entries[trial.name].done = True
            self._charge(trial.name for trial in due)
        if self.subject.machine.queued:
            short = (trial.name for trial in trials if lacks_launches(self.folder / trial.name))
            self.budget.left_out += [f"launches of the trial '{name}', whose jobs ran out" for name in short]
        self.journal.save(self.folder)
        timed = (trial for trial in trials if any(each.time for each in self.results(trial).values()))
        return {trial.name: max(_elapsed_in(self.folder / trial.name), default=trial.timeout) for trial in timed}

    def results(self, trial: Trial) -> dict[str, Measurement]:
        """By the point's id."""
        folder = self.folder / trial.name
        return {each.point.id: each for each in results_in(Store(folder)).points} if (folder / SWEEP).exists() else {}

    def sweep(self, trial: Trial, timeout: float | None = None) -> Sweep:
        points, machine = trial.points, self.subject.machine
        probing = trial.role == "probe"
        study_of: Callable[..., Study] = partial(Study, program=REPLAY) if probing else self.subject.study
        study = study_of(
            title=probe.TITLE if probing else f"{self.subject.title}: {trial.name}",
            ranks=list({point.ranks for point in points}),
            threads=list({point.threads for point in points}),
            variants=list(dict.fromkeys(point.variant for point in points)),
            options=dict(trial.options),
            launches=trial.launches,
            timeout=timeout or trial.timeout,
            isolate=self.budget.node_hours is not None,
        )
        if any(self.subject.program.has_progress_thread(name, study.options) for name in study.variants):
            machine = machine.model_copy(update={"nodes": trial.nodes})  # its spare cores must not take more
        sweep = Sweep(study, machine, self.folder / trial.name, points=points)
        shared = {key: sweep.identity[key] for key in _SHARED if not (probing and key == "executables")}
        if changed := [key for key, value in self.journal.identity.items() if shared.get(key, value) != value]:
            raise InputError(
                f"{self.folder} holds points measured with different {' and '.join(changed)}; "
                "give another --out, so that old and new are not mixed"
            )
        self.journal.identity = self.journal.identity or shared
        return sweep

    def _queue(self, trials: Sequence[Trial], scheduler: Scheduler) -> None:
        for _ in range(_MOST_SUBMISSIONS):
            self._wait(trials, scheduler)
            if not self.resubmit and any(map(self._stopped, trials)):
                raise Unfinished(queued=False)
            afresh, self.resubmit = self.resubmit, False
            self._charge(trial.name for trial in trials)
            sweeps, left = [], self.budget.left()
            for trial in trials:
                sweep = self._retry(trial, afresh)
                cost = sum(job.node_hours for job in deal_jobs(sweep))
                if 0 < cost <= left + 1e-9:  # the one gate through which every job passes
                    sweeps.append(sweep)
                    left -= cost
            if not sweeps:
                return
            jobs = submit(dict.fromkeys(sweeps, scheduler))
            say(f"Submitted {cost_of(jobs)}. If you stop here, 'gyrobench status' on {self.folder} carries on.")
        self._wait(trials, scheduler)

    def _retry(self, trial: Trial, afresh: bool) -> Sweep:
        """A search drops what fails. Another trial's point gets a second chance, and twice the time if it ran out."""
        store = Store(self.folder / trial.name)
        problems = {point.id: found for point in trial.points if (found := store.problems_of(point.id))}
        slow = any(each.timeout for found in problems.values() for each in found) and trial.role != "search"
        sweep = self.sweep(
            trial, min(2 * trial.timeout, longest_timeout(self.subject.machine) or inf) if slow else None
        )
        retried = any(job.submission > 1 for job in Job.find_all(sweep.folder))
        if trial.role == "search" or (retried and not (afresh and trial.role == "pilot")):
            sweep.failed.update(problems)
        return sweep

    def _wait(self, trials: Sequence[Trial], scheduler: Scheduler) -> None:
        folders = [path for trial in trials if Job.find_all(path := self.folder / trial.name)]
        with progress_bar() as show:
            while True:
                seen = {folder: wait_for(folder, scheduler, 0) for folder in folders}
                if not (active := [folder for folder in folders if seen[folder].active]):
                    return
                if (left := self.deadline - time.monotonic()) <= 0:
                    raise Unfinished(queued=True)
                ended = sum(each.launches_ended.total() for each in seen.values())
                total = sum(len(job.launches) for each in seen.values() for job in each.jobs)
                known = [seconds for name in self.journal.trials for seconds in _elapsed_in(self.folder / name)]
                pace = Pace(len(known), sum(known), self.pace.later)
                time_left = (text := pace.time_left(total - ended)) and f"{text}, besides the queue's wait"
                done = pace.done
                show(done, done + total - ended + pace.later, ", ".join(each.name for each in active), time_left)
                wait_for(active[0], scheduler, min(left, _SECONDS_BETWEEN_LOOKS))

    def _stopped(self, trial: Trial) -> bool:
        """Whether someone cancelled one of its latest jobs, or the scheduler ended one."""
        jobs = Job.find_all(self.folder / trial.name)
        return any(job.id and job.ending != "finished" and job.submission == jobs[-1].submission for job in jobs)

    def _charge(self, names: Iterable[str]) -> None:
        for name in names:
            entry = self.journal.trials[name]
            entry.node_hours = self._node_hours(self.folder / name, entry.nodes)
        self.budget.spent = self.journal.node_hours

    def _node_hours(self, trial: Path, nodes: int) -> float:
        """The time limits of its jobs that the queue may have taken; or else the time that its launches took."""
        if not (jobs := Job.find_all(trial)):
            return 0 if self.subject.machine.simulated else nodes * sum(_elapsed_in(trial)) / 3600
        taken = (job for job in jobs if job.id or job.ending or job.last_output or not job.over)
        return sum(job.nodes * job_minutes(len(job.launches), job.timeout) / 60 for job in taken)


def _elapsed_in(folder: Path) -> list[float]:
    return [seconds for each in Launch.find_all(folder / LAUNCHES) if (seconds := each.elapsed) is not None]
