from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.batch.planning import cost_of
from gyrobench.running.kit import export_kit
from gyrobench.site.machine import read_machine
from gyrobench.study.study import load_study


def command(
    study: Annotated[str, typer.Argument(help="A TOML file, or the name of a shipped study.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder. [default: STUDY-kit]")] = None,
    machine: MachineFile = None,
) -> None:
    """Write a study's sources and job scripts, for a cluster with no Python.

    'gyrobench import' reads the records that come back.
    """
    if not machine:
        raise InputError("a kit needs the cluster's machine file; give --machine FILE")
    folder = out or Path(f"{Path(study).stem}-kit")
    jobs = export_kit(load_study(study), read_machine(machine), folder)
    say(f"{folder}: {cost_of(jobs)}. Copy it to the cluster, and follow its README.txt.")
