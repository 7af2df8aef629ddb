import tempfile
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.options import Options, arguments, parse_arguments, spelled
from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.executables import Executables
from gyrobench.running.placement import place, split_placement
from gyrobench.site.launchers import Command, Launcher, find_launcher
from gyrobench.site.machine import load_machine
from gyrobench.site.process import run_command
from gyrobench.study.programs import Setup, Unavailable, all_programs, find_program

CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}

_NEED_NO_LAUNCHER = {"help", "plan", "list_variants", "version"}


def command(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(all_programs())}.")],
    ranks: Annotated[
        int | None, typer.Option(min=1, help="MPI ranks. [default: those of --procs, or as many as fit, up to 4]")
    ] = None,
    threads: Annotated[int, typer.Option(min=1, help="OpenMP threads a rank.")] = 1,
    machine: MachineFile = None,
    timeout: Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="End the launch after this.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the command, and run nothing.")] = False,
) -> None:
    """Launch a program once, with the right flags and binding.

    --placement NAME places the ranks as 'gyrobench map' would.

    Every other option goes to the program: 'gyrobench run NAME -- --help' lists them. The exit status is the
    program's, or 124 after a timeout.
    """
    site = load_machine(machine)
    executables = Executables(find_program(name), site.environment, site.simulated)
    options = parse_arguments(context.args)
    ranks = ranks or _usual_ranks(options, site.cores // threads)
    if options.keys() & _NEED_NO_LAUNCHER:
        sizes = {"ranks": ranks, "threads": threads} if "plan" in options else {}
        words = [str(next(iter(executables.paths.values()))), *arguments({**options, **sizes})]
        _start(Command(words, site.environment), timeout, dry_run)
    if not dry_run:
        site.check_direct()
    variants = spelled(options.get("variant", "all")).split(",")
    if not site.simulated and any(executables.program.has_progress_thread(each, options) for each in variants):
        site = site.with_spare_cores(spread_out=site.holds_spare_cores(ranks, threads))
    launcher = find_launcher(site)
    launcher.check_fits(ranks, threads)
    shared = site.scratch_parent() if "placement" in options else None
    with tempfile.TemporaryDirectory(prefix="gyrobench-", dir=shared) as folder:
        try:
            launch = _launch(executables, launcher, ranks, threads, options, Path(folder))
        except Unavailable as reason:
            raise InputError(str(reason)) from None
        _start(launch, timeout, dry_run)


def _usual_ranks(options: Options, fitting: int) -> int:
    """A lone rank sends nothing, and four are the fewest that split two axes."""
    usual = max(1, min(4, fitting))
    entries = [int(word) for word in spelled(options.get("procs", 0)).split(",") if word.strip().isdecimal()]
    fixed = prod(filter(None, entries))
    return fixed * max(1, usual // fixed) if 0 in entries else fixed


def _start(launch: Command, timeout: float | None, dry_run: bool) -> NoReturn:
    if dry_run:
        say(launch.shell_line())
        raise typer.Exit
    launch.write_files()
    status = run_command(launch, timeout)
    if status is None:
        say(f"gyrobench: timed out after {timeout:g} s", stderr=True)
        raise typer.Exit(124)
    raise typer.Exit(status if status >= 0 else 128 - status)


def _launch(
    executables: Executables, launcher: Launcher, ranks: int, threads: int, options: Options, folder: Path
) -> Command:
    placement, options = split_placement(options)
    program = executables.program
    variants = spelled(options.get("variant", "all")).split(",")
    setup = Setup(variants[0], ranks, threads, options)
    if shapes := [variant for variant in variants if variant in program.shapes]:
        if len(variants) > 1:
            raise InputError(f"{shapes[0]} is launched in a shape of its own; give --variant {shapes[0]} alone")
        setup = program.shapes[setup.variant](setup, launcher.machine.ranks_per_node(ranks, threads))
        variants = [setup.variant]
    if variants == ["all"]:
        variants = [variant for variant in executables.variants if executables.has(variant)]
    else:
        setup = replace(setup, options={**setup.options, "variant": variants})
    paths = {executables.holding(variant) for variant in variants}
    if len(paths) > 1:
        raise InputError("these variants are in different executables; choose some with --variant")
    environment = launcher.coarray_environment(setup.ranks) if set(variants) & set(program.coarray_variants) else {}
    words = [str(paths.pop()), *arguments({**setup.options, "expect_ranks": setup.ranks})]
    placed = place(placement, executables, replace(setup, variant=variants[0]), launcher.machine) if placement else None
    return launcher.command(setup.ranks, setup.threads, words, environment, placed, folder)
