"""Options and steps that several commands have."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from gyrobench.base.terminal import console, say
from gyrobench.data.results import load_results
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import shipped_machines

MachineFile = Annotated[
    Path | None,
    typer.Option(
        "--machine",
        metavar="FILE",
        envvar="GYROBENCH_MACHINE",
        help=f"A machine file: how to launch. Or a simulated machine: {', '.join(shipped_machines())}.",
    ),
]


def run_with_progress(sweep: Sweep) -> None:
    """A bar on a terminal, and a line for each launch in a log."""
    total = sweep.remaining()
    terminal = console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    # Redrawing takes a core from the ranks, so it is done between launches only.
    with Progress(
        *columns, console=terminal, auto_refresh=False, transient=True, disable=not terminal.is_terminal
    ) as bar:
        task = bar.add_task("", total=total)

        def observe(title: str, remaining: int) -> None:
            text = f"{sweep.folder.name}: {title}"
            bar.update(task, description=text, completed=total - remaining, refresh=True)
            if not terminal.is_terminal:
                say(f"[{total - remaining}/{total}] {text}", stderr=True)

        sweep.run(observe)


def publish(sources: Sequence[Path], folder: Path, *, all_figures: bool = False) -> bool:
    """Prints the tables and writes the report. Says whether every point succeeded."""
    from gyrobench.report.digest import show_digest
    from gyrobench.report.page import write_report

    everything = [results for source in sources for results in load_results(source)]
    for results in everything:
        show_digest(results)
    say(f"\nReport: {write_report(everything, folder, all_figures=all_figures)}")
    return all(results.succeeded for results in everything)
