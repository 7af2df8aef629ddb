from pathlib import Path
from typing import Annotated

import typer

from gyrobench.cli.commands._shared import publish


def command(
    sources: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Sweeps' folders, or files of records.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write. [default: the first DIR]")] = None,
    all_figures: Annotated[bool, typer.Option("--all-figures", help="Even for over 10,000 records.")] = False,
) -> None:
    """Write report.html, PNG and PDF figures, and summary.csv."""
    publish(sources, out or (sources[0] if sources[0].is_dir() else sources[0].parent), all_figures=all_figures)
