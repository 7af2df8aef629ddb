from typing import Annotated

import typer

from gyrobench.base.options import parse_arguments, spelled
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.single import run_once
from gyrobench.site.machine import load_machine
from gyrobench.study.programs import Setup, all_programs, find_program

CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}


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
    site, options = load_machine(machine), parse_arguments(context.args)
    setup = Setup(spelled(options.get("variant", "all")), ranks or 0, threads, options)
    raise typer.Exit(run_once(find_program(name), site, setup, timeout, dry_run))
