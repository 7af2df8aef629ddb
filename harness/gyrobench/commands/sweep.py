from pathlib import Path
from typing import Annotated

import typer

from gyrobench.commands._shared import MachineFile, publish, run_with_progress
from gyrobench.errors import InputError
from gyrobench.launch import launch_command
from gyrobench.machine import load_machine
from gyrobench.points import Case
from gyrobench.results import point_title
from gyrobench.study import load_study, shipped_studies
from gyrobench.sweep import Sweep, case_title
from gyrobench.terminal import say
from gyrobench.units import counted, format_bytes


def command(
    study: Annotated[str, typer.Argument(help=f"A TOML file, or one of: {', '.join(shipped_studies())}.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder. [default: results/STUDY]")] = None,
    machine: MachineFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the launches, and run nothing.")] = False,
) -> None:
    """Run a study and write its report.

    Run again, it does only what is missing. Exits with status 1 if a point was wrong or failed.
    """
    folder = out or Path("results") / Path(study).stem
    sweep = Sweep(load_study(study), load_machine(machine), folder)
    if dry_run:
        _preview(sweep)
        return
    sweep.check_fits()
    run_with_progress(sweep)
    if not publish([folder], folder):
        say(f"Not every point succeeded. Each launch's output is under {sweep.store.launches}.", stderr=True)
        raise typer.Exit(1)


def _preview(sweep: Sweep) -> None:
    total = 0
    for case in sweep.expansion.cases:
        variants = [variant for variant, point in case.points.items() if sweep.missing(point)]
        if variants:
            launches = max(map(sweep.missing, case.points.values()))
            total += launches
            crowded = sweep.launcher.resources(case.setup.ranks, case.setup.threads).oversubscribed
            say(
                f"{case_title(case)}: {counted(launches, 'launch')}{_memory(sweep, case)}{', oversubscribed' * crowded}"
            )
            say(f"  {launch_command(sweep.launcher, case, variants, sweep.shared_options).shell_line()}")
    for point, reason in sweep.expansion.unavailable:
        say(f"Unavailable: {point_title(point)}: {reason}")
    say(f"{counted(total, 'launch')} to do, of at most {sweep.study.timeout:g} s each.")
    try:
        sweep.check_fits()
    except InputError as refusal:
        say(f"It would be refused: {refusal}.")


def _memory(sweep: Sweep, case: Case) -> str:
    try:
        plans = sweep.executables.plans(case.setup, list(case.points))
    except InputError:
        return ""  # a variant is unavailable, which its launch will record
    return f", up to {format_bytes(max(plan.get('memory_bytes_per_rank', 0) for plan in plans))} a rank"
