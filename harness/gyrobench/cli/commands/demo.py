import time
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import MachineFile, publish
from gyrobench.running.campaign import carry_out
from gyrobench.running.executables import is_built
from gyrobench.running.sweep import Sweep
from gyrobench.site import host
from gyrobench.site.machine import Machine, load_machine
from gyrobench.study.programs import Capacity, all_programs, find_program

_MOST_RANKS = 16  # keeps the demo to minutes on a large node


def capacity_of(machine: Machine) -> Capacity:
    cores = min(machine.cores_per_node, _MOST_RANKS)
    ranks = tuple(2**power for power in range(max(cores, 2).bit_length()))
    # Arrays in shared windows count against /dev/shm, which containers keep small.
    memory = min(host.usable_memory(), 4 * (host.shared_memory() or host.usable_memory()))
    return Capacity(cores, memory, ranks)


def command(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Programs. [default: all]")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: results/demo-DATE-TIME]")] = None,
    machine: MachineFile = None,
) -> None:
    """Run short strong and weak sweeps, sized to this machine, into one report."""
    folder = out or Path("results") / time.strftime("demo-%Y%m%d-%H%M%S")
    site = load_machine(machine)
    capacity = capacity_of(site)
    sweeps = []
    for program in map(find_program, names or all_programs()):
        if is_built(program):
            sweeps += [Sweep(study, site, folder / name) for name, study in program.demo_studies(capacity).items()]
        else:
            say(f"Leaving out {program.name}: it is not built.", stderr=True)
    if not sweeps:
        raise InputError("there is nothing to run; 'gyrobench build' compiles the programs")
    site.check_direct()
    carry_out(sweeps)
    if not publish([sweep.folder for sweep in sweeps], folder):
        raise typer.Exit(1)
