"""What `sweep --dry-run` shows."""

from gyrobench.base.quantities import clock
from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import counted, format_bytes
from gyrobench.running.batch.dealing import cost_of, deal_jobs, rounded_up
from gyrobench.running.batch.scripts import draft_job
from gyrobench.running.batch.tracking import look
from gyrobench.running.cases import Case
from gyrobench.running.launch import launch_command
from gyrobench.running.sweep import Sweep, case_title
from gyrobench.site import host
from gyrobench.site.schedulers import Scheduler
from gyrobench.study.points import point_title


def preview(sweep: Sweep) -> None:
    for point, reason in sweep.expansion.unavailable:
        say(f"Unavailable: {point_title(point)}: {reason}")
    scheduler = sweep.launcher.machine.batch_system()
    if scheduler and not scheduler.inside_job:
        _show_jobs(sweep, scheduler)
    else:
        _show_launches(sweep)


def _memory(sweep: Sweep, cases: list[Case]) -> str:
    sizes = [size for case in cases for size in sweep.memory_per_node(case).values()]
    return format_bytes(max(sizes)) if sizes else "unknown"


def _shortfall(sweep: Sweep, case: Case) -> str:
    """With no machine file to say otherwise, the node is this computer."""
    machine, available = sweep.launcher.machine, host.usable_memory()
    here = machine.nodes == 1 and not (machine.batch or machine.simulated or machine.memory_bytes)
    if here and max(sweep.memory_per_node(case).values(), default=0) > available:
        return f"; this computer has {format_bytes(available)}, and what does not fit will be unavailable"
    return ""


def _show_launches(sweep: Sweep) -> None:
    total = 0
    for case in sweep.expansion.cases:
        variants = [variant for variant, point in case.points.items() if sweep.missing(point)]
        if variants:
            launches = max(map(sweep.missing, case.points.values()))
            total += launches
            crowded = sweep.launcher.resources(case.setup.ranks, case.setup.threads).oversubscribed
            needs = f"up to {_memory(sweep, [case])} a node" + (", oversubscribed" if crowded else "")
            say(f"{case_title(case)}: {counted(launches, 'launch')}, {needs}{_shortfall(sweep, case)}")
            say(f"  {launch_command(sweep.launcher, case, variants, sweep.shared_options(case)).shell_line()}")
    say(f"{counted(total, 'launch')} to do, of at most {sweep.study.timeout:g} s each.")


def _show_jobs(sweep: Sweep, scheduler: Scheduler) -> None:
    progress = look(sweep.store, scheduler)
    jobs = deal_jobs(sweep, progress.queued)
    if jobs:
        say(f"The first job's script:\n\n{draft_job(sweep, scheduler, jobs[0], (0, 0)).script}")
        rows = [
            [
                *map(str, (number, job.nodes, job.ranks_per_node, job.threads, len(job.launches))),
                _memory(sweep, [case for case, _ in job.launches]),
                clock(60 * job.minutes),
                rounded_up(job.node_hours),
            ]
            for number, job in enumerate(jobs, start=1)
        ]
        shape = ["Job", "Nodes", "Ranks a node", "Threads", "Launches"]
        show_table([*shape, "Memory a node", "Time limit", "Node-hours"], rows)
    say(f"It would submit {cost_of(jobs)}.")
    if jobs and not sweep.launcher.machine.memory_per_node:
        say("The machine file gives no memory_per_node, so memory was not checked.")
