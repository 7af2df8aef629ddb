import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import typer

from gyrobench import host
from gyrobench.commands._shared import MachineFile
from gyrobench.errors import InputError
from gyrobench.executables import Executables, is_built
from gyrobench.launchers import Launcher, find_launcher
from gyrobench.machine import Machine, load_machine
from gyrobench.programs import Program, all_programs
from gyrobench.smoke import smoke
from gyrobench.terminal import show_table
from gyrobench.units import counted, format_bytes

_SMALL_SHARED_MEMORY = 2**30
_TRIAL_SECONDS = 60

Finding = tuple[str, str, str]  # what, `ok`, `note` or `problem`, and the detail


def command(machine: MachineFile = None) -> None:
    """Say what this machine has and lacks, and try a small launch of each program.

    Exits with status 1 if something stands in the way of a sweep.
    """
    site = load_machine(machine)
    findings = [*_hardware(site), *_compilers(site), *_launching(site)]
    show_table(["Item", "State", "Detail"], findings)
    if any(state == "problem" for _, state, _ in findings):
        raise typer.Exit(1)


def _hardware(machine: Machine) -> Iterator[Finding]:
    cores = f"{counted(machine.nodes, 'node')} of {counted(machine.cores_per_node, 'usable core')}"
    yield ("Cores", "ok", cores) if machine.bind else ("Cores", "note", f"{cores}; ranks will not be bound to them")
    yield "Memory", "ok", f"{format_bytes(host.usable_memory())} available"
    shared = host.shared_memory()
    if shared is not None and shared < _SMALL_SHARED_MEMORY:
        yield "/dev/shm", "note", f"{format_bytes(shared)} free; larger shared windows will be unavailable"
    elif shared is not None:
        yield "/dev/shm", "ok", f"{format_bytes(shared)} free"


def _compilers(machine: Machine) -> Iterator[Finding]:
    environment = os.environ | machine.environment
    for item, name in (("Make", "make"), ("Compiler", shlex.split(environment.get("FC") or "mpif90")[0])):
        found = shutil.which(name, path=environment.get("PATH"))
        yield (item, "ok", found) if found else (item, "note", f"no {name}, which building needs")


def _launching(machine: Machine) -> Iterator[Finding]:
    launcher = None
    try:
        launcher = find_launcher(machine)
        yield "Launcher", "ok", f"{launcher.name}: {shlex.join(launcher.words)}; {launcher.version}"
    except InputError as error:
        yield "Launcher", "problem", str(error)
    built = [program for program in all_programs().values() if is_built(program, machine.simulated)]
    for program in all_programs().values():
        if built and program not in built:
            yield program.name, "note", "not built; 'gyrobench build' says why"
            continue
        try:
            paths = Executables(program, machine.environment, machine.simulated).paths
            yield program.name, "ok", ", ".join(map(str, paths.values()))
            if launcher:
                yield from _trial(program, launcher)
        except InputError as error:
            yield program.name, "problem", str(error)


def _trial(program: Program, launcher: Launcher) -> Iterator[Finding]:
    """Only more than one rank shows a launcher that belongs to another MPI."""
    cases = [case for case in program.smoke_cases() if case.ranks > 1]
    cases = [case for case in cases if case.threads == 1 or not launcher.machine.simulated][:1]
    with tempfile.TemporaryDirectory(dir=Path.cwd() if launcher.machine.nodes > 1 else None) as folder:
        checks = [check for case in smoke(program, cases, launcher, Path(folder), _TRIAL_SECONDS) for check in case]
    outcomes: dict[tuple[str, str], list[str]] = {}
    for check in checks:
        outcomes.setdefault((check.verdict, check.reason), []).append(check.variant)
    for (verdict, reason), variants in outcomes.items():
        if verdict == "passed":
            yield "", "ok", f"{counted(len(variants), 'variant')} verified on {cases[0].ranks} ranks"
        else:
            yield "", "problem" if verdict == "failed" else "note", f"{', '.join(variants)}: {reason}"
