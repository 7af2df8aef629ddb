import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import format_bytes, format_seconds
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.data.results import load_results, mean_step_time
from gyrobench.running.batch.planning import PlannedJob, cost_of, plan_jobs
from gyrobench.running.campaign import STILL_QUEUED, carry_out
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import load_machine
from gyrobench.study.skeletons import TIERS, entry_name
from gyrobench.suites.procurement.bids import entry_study
from gyrobench.suites.procurement.classes import keep_class, load_class, shipped_classes


class Tier(StrEnum):
    baseline = "baseline"
    tuned = "tuned"
    both = "both"


def command(
    size: Annotated[str, typer.Argument(metavar="CLASS", help=f"A file, or one of: {', '.join(shipped_classes())}.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The bid's folder.")],
    ranks: Annotated[int | None, typer.Option(min=1, help="For the studies that are not written yet.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="Likewise. [default: 1]")] = None,
    tier: Annotated[Tier, typer.Option(help="A reference needs only the baseline.")] = Tier.both,
    machine: MachineFile = None,
    prepare: Annotated[bool, typer.Option("--prepare", help="Write the studies, to edit, and run nothing.")] = False,
) -> None:
    """Run a size class under the run rules, as a bid or as the buyer's reference.

    Run again, it does only what is missing. Exits with status 1 if an entry was wrong, failed or could not run,
    and 3 while a scheduler still has its jobs.
    """
    size_class, site = load_class(size), load_machine(machine)
    if site.simulated:
        raise InputError("a simulated run is never scored; give a real machine")
    out.mkdir(parents=True, exist_ok=True)
    studies = {
        entry_name(program, each): entry_study(size_class, program, each, out, site, ranks, threads)
        for each in (TIERS if tier == Tier.both else [tier.value])
        for program in size_class.scored
    }
    keep_class(size_class, out)
    sweeps = []
    for name, study in studies.items():
        with _about(out / name):
            sweeps.append(Sweep(study, site, out / name))
    if prepare:
        show_table(["Study", "Variant", "Ranks×threads", "Memory a rank", "Most busy ranks"], map(_planned, sweeps))
    # Of every entry, before the first is run or queued.
    jobs: list[PlannedJob] = []
    for sweep in sweeps:
        with _about(sweep.folder):
            sweep.check_fits()
            jobs += plan_jobs(sweep) if site.queued else []
    if prepare:
        if jobs:
            say(f"It would submit {cost_of(jobs)}. That bound falls with each study's timeout.")
        say(f"Edit the studies in {out}, then run this again without --prepare, --ranks and --threads.")
        return
    for sweep in sweeps:
        shape = sweep.study.ranks[0], sweep.study.threads[0]
        if sweep.launcher.resources(*shape).oversubscribed:
            raise InputError(
                f"{sweep.folder}.toml: {shape[0]} ranks x {shape[1]} threads oversubscribe {site.cores} cores, which "
                "is never scored; use fewer, or give 'nodes' and 'cores_per_node' in a machine file"
            )
    if carry_out(sweeps):
        raise typer.Exit(STILL_QUEUED)
    points = {sweep.folder.name: load_results(sweep.folder)[0].points[0] for sweep in sweeps}
    rows = []
    for name, each in points.items():
        time = each.estimate(mean_step_time)
        rows.append(
            [name, each.status, format_seconds(time.median) if time else each.reason, ", ".join(each.conditions)]
        )
    show_table(["Entry", "Status", "Mean step", "Conditions"], rows)
    if any(each.status != "verified" for each in points.values()):
        raise typer.Exit(1)
    say(f"Next: gyrobench bundle {shlex.quote(str(out))}")


@contextmanager
def _about(entry: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{entry}.toml: {error}") from None


def _planned(sweep: Sweep) -> list[str]:
    name, study = f"{sweep.folder.name}.toml", sweep.study
    row = [name, study.variants[0], f"{study.ranks[0]}×{study.threads[0]}"]
    if not sweep.expansion.cases:
        return [*row, sweep.expansion.unavailable[0][1], ""]
    (case,) = sweep.expansion.cases
    (plan,) = sweep.executables.plans(case.setup, list(case.points))
    return [*row, format_bytes(plan["memory_bytes_per_rank"]), f"{plan['most_busy_ranks']:,}"]
