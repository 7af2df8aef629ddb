"""The job script for the best settings."""

import shlex

from gyrobench.running.batch.dealing import JobSpec, header_of
from gyrobench.running.sweep import Sweep
from gyrobench.site.launchers import Command
from gyrobench.study.points import Point
from gyrobench.suites.scale.subjects import Subject

SCRIPT, RANK_ORDER = "best-job.sh", "best-placement.txt"

_MINUTES = 60


def advice_files(subject: Subject, sweep: Sweep, best: Point) -> dict[str, str]:
    """By name. The `sweep` has measured `best`, so the script starts its ranks in the very same way."""
    case = next(case for case in sweep.expansion.cases if best in case.points.values())
    launcher, machine = sweep.launcher, sweep.launcher.machine
    needs = launcher.resources(best.ranks, best.threads)
    lines, files = ["#!/bin/bash"], {}
    if scheduler := machine.batch_system():
        minutes = min(_MINUTES, (machine.time_limit_seconds or 60 * _MINUTES) // 60)
        shape = needs.nodes, needs.ranks_per_node, best.threads, needs.cores_per_rank
        lines += [header_of(JobSpec(*shape, minutes, [(case, [])], 0), machine, scheduler, "best"), ""]
        lines.append("# Set the time limit above to your run's.")
        lines += [f'cd "${{{scheduler.submit_folder}:-.}}"'] if scheduler.submit_folder else []
    lines += filter(None, [machine.prelude()])
    program = subject.executable(best, {**sweep.shared_options(case), "rank_map": bool(case.placed) and RANK_ORDER})
    if case.placed:
        files[RANK_ORDER] = case.placed.file("rank-map")
        lines.append(f"# The gain needs the ranks placed as in {RANK_ORDER}, a line for each.")
        lines.append(f"# 'gyrobench map --placement {case.placed.name} --format NAME' writes that for a launcher.")
    if machine.simulated:
        lines.append("# This machine is simulated, so the launcher below stands in for your own.")
        command = Command(["mpirun", "-n", str(best.ranks), *program], {})
    else:
        command = launcher.command(best.ranks, best.threads, program, case.environment)
    if subject.request.deck:
        lines.append(f"# Put your own executable in place of {program[0]}.")
    start = len(command.words) - len(program)
    lines += [f"export {name}={shlex.quote(value)}" for name, value in command.environment.items()]
    lines.append(f"{shlex.join(command.words[:start])}{launcher.late_flags()} {shlex.join(program)}")
    return {SCRIPT: "\n".join(lines) + "\n", **files}
