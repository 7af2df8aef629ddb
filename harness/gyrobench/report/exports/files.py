"""Writes an export into a file."""

import json
from enum import StrEnum
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.base.terminal import say
from gyrobench.base.units import counted
from gyrobench.data.inputs import opened
from gyrobench.report.exports import extrap


class Format(StrEnum):
    csv = "csv"
    extrap = "extrap"


def write_export(sources: list[Path], out: Path, form: Format) -> None:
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
