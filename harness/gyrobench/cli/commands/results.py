"""Reading what was measured."""

from pathlib import Path
from typing import Annotated

import typer

from gyrobench.cli.commands._shared import Efficiency, app
from gyrobench.report.exports.files import Format, write_export
from gyrobench.report.publishing import publish
from gyrobench.suites.comparison.pairing import Match


@app.command("report")
def report(
    sources: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Sweeps' folders, or files of records.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write. [default: the first DIR]")] = None,
    all_figures: Annotated[bool, typer.Option("--all-figures", help="Draw all, even in a large report.")] = False,
    efficiency: Efficiency = None,
) -> None:
    """Write report.html, verdict.json, PNG and PDF figures, and tables as CSV."""
    folder = out or (sources[0] if sources[0].is_dir() else sources[0].parent)
    publish(sources, folder, all_figures=all_figures, efficiency=efficiency and efficiency / 100)


@app.command("export")
def export(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Folders, files of records or bundles.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    form: Annotated[
        Format, typer.Option("--format", help="A row for each record, or Extra-P's JSON Lines.")
    ] = Format.csv,
) -> None:
    """Write records as CSV, or a sweep for Extra-P."""
    write_export(sources, out, form)


@app.command("compare")
def compare(
    base: Annotated[Path, typer.Argument(help="A sweep's folder, a folder of those, a file of records or a bundle.")],
    new: Annotated[Path, typer.Argument(help="The same, for the other machine or date.")],
    threshold: Annotated[float, typer.Option(min=0, metavar="PERCENT", help="A smaller change is no slowdown.")] = 5,
    detect: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="A slowdown that each point must rule out. [default: threshold + 15]"),
    ] = None,
    by: Annotated[
        Match | None, typer.Option(help="What paired points share. [default: ranks; for two bundles, problem]")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: results/BASE-vs-NEW]")] = None,
) -> None:
    """Set two machines or two dates side by side.

    Exit status 0: no slowdown. 1: a significant one past the threshold, or a point that is wrong or fails.
    3: points are missing, launches were lost, or they are too few.
    """
    from gyrobench.suites.comparison.judging import compare_paths

    raise typer.Exit(compare_paths(base, new, threshold, detect, by, out))
