"""Short sweeps of each program, sized to this machine."""

from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.report.publishing import publish
from gyrobench.running.campaign import carry_out
from gyrobench.running.executables import is_built
from gyrobench.running.sweep import Sweep
from gyrobench.site import host
from gyrobench.site.machine import Machine
from gyrobench.study.programs import Capacity, all_programs, find_program

_MOST_RANKS = 16  # keeps the demo to minutes on a large node


def capacity_of(machine: Machine) -> Capacity:
    cores = min(machine.cores_per_node, _MOST_RANKS)
    ranks = tuple(2**power for power in range(max(cores, 2).bit_length()))
    # Arrays in shared windows count against /dev/shm, which containers keep small.
    memory = min(host.usable_memory(), 4 * (host.shared_memory() or host.usable_memory()))
    return Capacity(cores, memory, ranks)


def run_demo(names: list[str] | None, site: Machine, folder: Path) -> int:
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
    return 0 if publish([sweep.folder for sweep in sweeps], folder) else 1
