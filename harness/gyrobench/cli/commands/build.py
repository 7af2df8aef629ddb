from typing import Annotated

import typer

from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.site.building import build_folder, make
from gyrobench.site.machine import load_machine


def command(
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[VARIABLE=VALUE]...", help="For make, such as FC=mpifort.")
    ] = None,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="[default: the usable cores]")] = None,
    machine: MachineFile = None,
) -> None:
    """Compile the programs, with the machine file's modules and [build] variables.

    They go into GYROBENCH_BUILD, a clone's build/, or else a cache with a folder for each toolchain.
    """
    load_machine(machine)
    status = make(settings or [], jobs)
    say(f"Build folder: {build_folder()}")
    raise typer.Exit(status)
