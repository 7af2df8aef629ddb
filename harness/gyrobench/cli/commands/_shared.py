"""Options and steps that several commands have."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.terminal import say
from gyrobench.data.results import load_results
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


def publish(sources: Sequence[Path], folder: Path, *, all_figures: bool = False) -> bool:
    """Prints the tables and writes the report. Says whether every point succeeded."""
    from gyrobench.report.digest import show_digest
    from gyrobench.report.page import write_report

    everything = [results for source in sources for results in load_results(source)]
    for results in everything:
        show_digest(results)
    say(f"\nReport: {write_report(everything, folder, all_figures=all_figures)}")
    return all(results.succeeded for results in everything)
