import os
import shutil
import subprocess
from typing import Annotated

import typer

from gyrobench import host
from gyrobench.commands._shared import MachineFile
from gyrobench.errors import InputError
from gyrobench.executables import build_folder, source_tree
from gyrobench.machine import load_machine


def command(
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[VARIABLE=VALUE]...", help="For make, such as FC=mpifort.")
    ] = None,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="[default: the usable cores]")] = None,
    machine: MachineFile = None,
) -> None:
    """Compile the programs, into GYROBENCH_BUILD or build/."""
    tree = source_tree()
    if not tree:
        raise InputError(
            "the Fortran sources are not beside this package; run make in a clone, and set GYROBENCH_BUILD"
        )
    if not shutil.which("make"):
        raise InputError("cannot find make; install GNU make")
    folder = build_folder()
    # Spelt as a plain `make` spells it, so that the two share what they have compiled.
    build = folder.relative_to(tree) if folder.is_relative_to(tree) else folder
    words = ["make", "--no-print-directory", f"-j{jobs or host.usable_cores()}", f"BUILD={build}", *(settings or [])]
    raise typer.Exit(subprocess.run(words, cwd=tree, env=os.environ | load_machine(machine).environment).returncode)
