import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.base.terminal import say
from gyrobench.base.units import counted
from gyrobench.data.inputs import opened
from gyrobench.report.exports import extrap


class Format(StrEnum):
    csv = "csv"
    extrap = "extrap"


def command(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Folders, files of records or bundles.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    form: Annotated[
        Format, typer.Option("--format", help="A row for each record, or Extra-P's JSON Lines.")
    ] = Format.csv,
) -> None:
    """Write records as CSV, or a sweep for Extra-P."""
    if any(out.resolve() == source.resolve() for source in sources):
        raise InputError(f"--out {out} would overwrite records; give another name")
    out.parent.mkdir(parents=True, exist_ok=True)
    if form == Format.csv:
        from gyrobench.report.exports.frames import load, write_csv

        frame = load(*sources)
        write_csv(frame, out)
        say(f"{out}: {counted(len(frame), 'record')}")
        return
    with opened(sources[0]) as everything:
        if len(sources) > 1 or len(everything) > 1:
            raise InputError("an Extra-P file holds one sweep of one program; export each by its own folder")
        exported = extrap.export(everything[0])
    write_output(out, "".join(json.dumps(line) + "\n" for line in exported.lines))
    for note in exported.notes:
        say(note, stderr=True)
    say(f"{out}: {counted(len({line['callpath'] for line in exported.lines}), 'call path')}")
