"""Deals the launches that a sweep lacks into jobs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from gyrobench.base.errors import InputError
from gyrobench.base.quantities import clock
from gyrobench.base.units import counted
from gyrobench.running.cases import Case
from gyrobench.running.sweep import Sweep, rotated
from gyrobench.site.machine import Machine
from gyrobench.site.schedulers import Scheduler

MOST_JOBS = 1000
GRACE_SECONDS = 10  # for a launch that has timed out to end
_START_SECONDS = 60  # for a job to start and load its modules


@dataclass(frozen=True)
class JobSpec:
    """What a job asks for, and what it launches. Its launches have one shape, since its header gives one."""

    nodes: int
    ranks_per_node: int
    threads: int
    cores_per_rank: int
    minutes: int  # enough for every launch to time out
    launches: list[tuple[Case, list[str]]]  # with their variants, in order
    turn: int  # the round of its first launch

    @property
    def node_hours(self) -> float:
        return self.nodes * self.minutes / 60


def deal_jobs(sweep: Sweep, queued: Mapping[str, int] | None = None) -> list[JobSpec]:
    """`queued` counts, by point, the launches in jobs that may still run."""
    launcher, machine = sweep.launcher, sweep.launcher.machine
    groups: dict[tuple[int, int, int, int], list[tuple[int, Case, list[str]]]] = defaultdict(list)
    for turn, case, variants in _missing_launches(sweep, queued or {}):
        needs = launcher.resources(case.setup.ranks, case.setup.threads)
        # An allocation's place in the network shifts all of its timings alike, so a point must see several.
        groups[turn % machine.spread, needs.nodes, needs.threads, needs.cores_per_rank].append((turn, case, variants))

    most = _launches_a_job(machine, sweep.study.timeout) or sum(map(len, groups.values()))
    jobs = []
    for (_, nodes, threads, cores), launches in sorted(groups.items()):
        per_node = max(launcher.resources(case.setup.ranks, threads).ranks_per_node for _, case, _ in launches)
        for first in range(0, len(launches), most):
            share = [(case, variants) for _, case, variants in launches[first : first + most]]
            minutes = job_minutes(len(share), sweep.study.timeout)
            jobs.append(JobSpec(nodes, per_node, threads, cores, minutes, share, launches[first][0]))
    if len(jobs) > MOST_JOBS:
        raise InputError(
            f"the study needs {len(jobs):,} jobs, and the limit is {MOST_JOBS:,}; lower its 'timeout', or split it"
        )
    if scheduler := machine.batch_system():
        for job in {job.nodes: job for job in jobs}.values():
            header_of(job, machine, scheduler, "")  # which may refuse, and must do so before any job is queued
    return jobs


def header_of(spec: JobSpec, machine: Machine, scheduler: Scheduler, name: str) -> str:
    placed = next((case.placed.allocation for case, _ in spec.launches if case.placed), None)
    # A topology file covers all partitions, so it alone is no reason to ask for its first nodes.
    hosts = machine.named_hosts() if placed or machine.hosts or machine.allocation else []
    return scheduler.directives(
        machine.directives,
        **{key: getattr(spec, key) for key in ("nodes", "ranks_per_node", "threads", "cores_per_rank", "minutes")},
        name=name,
        walltime=clock(60 * spec.minutes),
        cores_per_node=machine.cores_per_node,
        gpus_per_node=machine.gpus_per_node,
        memory_mib=(machine.memory_bytes or 0) // 2**20,
        account=machine.account,
        partition=machine.partition_for(spec.nodes),
        hosts=hosts[: spec.nodes],
        network=placed.network.title if placed else "",
        network_nodes=placed.network.nodes if placed else 0,
    )


def in_rounds(specs: Mapping[Sweep, Sequence[JobSpec]]) -> list[tuple[Sweep, int, JobSpec]]:
    """The order in which to submit several sweeps' jobs, each with its number in its own sweep."""
    jobs = [(sweep, number, spec) for sweep, own in specs.items() for number, spec in enumerate(own, start=1)]
    return sorted(jobs, key=lambda job: job[2].turn)


def _missing_launches(sweep: Sweep, queued: Mapping[str, int]) -> Iterator[tuple[int, Case, list[str]]]:
    turns = sweep.study.launches
    lacking = {
        (number, variant): sweep.missing(point) - queued.get(point.id, 0)
        for number, case in enumerate(sweep.expansion.cases)
        for variant, point in case.points.items()
    }
    for turn in range(turns):
        for number, case in enumerate(sweep.expansion.cases):
            due = [name for name in rotated(list(case.points), turn, turns) if lacking[number, name] >= turns - turn]
            if due:
                # A crash takes the variants after it along, so those that have crashed go last.
                suspects = [name for name in due if sweep.store.problems_of(case.points[name].id)]
                yield turn, case, [name for name in due if name not in suspects] + suspects


def job_minutes(launches: int, timeout: float) -> int:
    return ceil((_START_SECONDS + (timeout + GRACE_SECONDS) * launches) / 60)


def minutes_for(machine: Machine, cases: int, rounds: int, timeout: float) -> int:
    """The sum of the time limits that `deal_jobs` gives to cases of one shape, without making their sweep."""
    groups = [cases * len(range(first, rounds, machine.spread)) for first in range(min(rounds, machine.spread))]
    most = _launches_a_job(machine, timeout) or max(1, cases * rounds)
    return sum(job_minutes(min(most, count - first), timeout) for count in groups for first in range(0, count, most))


def _launches_a_job(machine: Machine, timeout: float) -> int | None:
    limit = machine.time_limit_seconds
    if limit is None:
        return None
    most = int((limit // 60 * 60 - _START_SECONDS) // (timeout + GRACE_SECONDS))
    if most < 1:
        raise InputError(
            f"a job of one launch needs {clock(job_minutes(1, timeout) * 60)}, but the machine's "
            f"time_limit is {clock(limit)}; lower the study's 'timeout'"
        )
    return most


def longest_timeout(machine: Machine) -> int | None:
    """Of a launch that fits one of the machine's jobs, if they have a limit."""
    limit = machine.time_limit_seconds
    return limit and max(1, limit // 60 * 60 - _START_SECONDS - GRACE_SECONDS)


def cost_of(jobs: Collection[JobSpec]) -> str:
    launches = counted(sum(len(job.launches) for job in jobs), "launch")
    hours = rounded_up(sum(job.node_hours for job in jobs))
    return f"{launches} in {counted(len(jobs), 'job')}, costing at most {hours} node-hours"


def rounded_up(hours: float) -> str:
    return f"{ceil(round(hours * 100, 6)) / 100:,.2f}"
