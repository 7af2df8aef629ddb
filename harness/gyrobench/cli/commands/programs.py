"""Building the programs, and launching or placing one of them."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gyrobench.base.options import spelled
from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import PASSES_OPTIONS_ON, DeckSettings, MachineFile, ProgramOrDeck, app, asked
from gyrobench.running.single import run_once
from gyrobench.site.building import build_folder, make
from gyrobench.site.machine import load_machine
from gyrobench.study.programs import Setup
from gyrobench.suites.mapping import Outputs, machine_with, map_ranks
from gyromap.formats import FORMATS
from gyromap.networks import EXAMPLES
from gyromap.placements import PLACEMENTS


@app.command("build")
def build(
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


@app.command("run", context_settings=PASSES_OPTIONS_ON)
def run(
    context: typer.Context,
    name: ProgramOrDeck,
    ranks: Annotated[
        int | None, typer.Option(min=1, help="MPI ranks. [default: those of --procs, or as many as fit, up to 4]")
    ] = None,
    threads: Annotated[int, typer.Option(min=1, help="OpenMP threads a rank.")] = 1,
    machine: MachineFile = None,
    timeout: Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="End the launch after this.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the command, and run nothing.")] = False,
    settings: DeckSettings = None,
) -> None:
    """Launch a program once, with the right flags and binding.

    A deck also takes --timing FILE, the real code's timing output, and any of its keys as an option.

    --placement NAME places the ranks as 'gyrobench map' would.

    Every other option goes to the program: 'gyrobench run NAME -- --help' lists them. The exit status is the
    program's, or 124 after a timeout.
    """
    site, (program, options) = load_machine(machine), asked(name, settings, context)
    setup = Setup(spelled(options.get("variant", program.default_variant)), ranks or 0, threads, options)
    raise typer.Exit(run_once(program, site, setup, timeout, dry_run))


def _option(metavar: str, text: str, *names: str, **bounds: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, **bounds)


@app.command("map", context_settings=PASSES_OPTIONS_ON)
def map_(
    context: typer.Context,
    name: ProgramOrDeck,
    network: Annotated[str | None, _option("TEXT", f"Such as {', '.join(EXAMPLES.values())}.")] = None,
    placement: Annotated[str, _option("a,b", f"Of {', '.join(PLACEMENTS)}. [default: all]")] = "all",
    format_name: Annotated[
        str, _option("NAME", f"Of {', '.join(FORMATS)}. [default: rank-map]", "--format")
    ] = "rank-map",
    out: Annotated[Path | None, _option("FILE", "Write the placement here: of several, the fastest.")] = None,
    picture: Annotated[Path | None, _option("FILE", "Draw the segments and link loads, as PNG, PDF or SVG.")] = None,
    ranks: Annotated[int | None, _option("N", "MPI ranks, unless --procs says.", min=1)] = None,
    threads: Annotated[int, _option("N", "Cores a rank. [default: 1]", min=1)] = 1,
    ranks_per_node: Annotated[int | None, _option("N", "[default: the machine file's, or 1]", min=1)] = None,
    variant: Annotated[str, _option("NAME", "Whose messages to place. [default: the first]")] = "",
    hosts: Annotated[str | None, _option("LIST", "The names of all the network's nodes: n[001-512].")] = None,
    allocation: Annotated[str | None, _option("LIST", "The job's nodes, by name or number: 0-99,128-283.")] = None,
    link_gb_per_second: Annotated[float | None, _option("X", "A cable's bandwidth each way. [default: 5]")] = None,
    hop_microseconds: Annotated[float | None, _option("X", "A hop's latency. [default: 0.1]")] = None,
    effort: Annotated[float, _option("X", "How long 'optimised' searches. [default: 1]", min=0, max=1000)] = 1,
    machine: MachineFile = None,
    settings: DeckSettings = None,
) -> None:
    """Place a program's ranks on a network, predict what its messages cost, and write a launcher's file.

    Every other option goes to the program, whose plan says who talks to whom.
    """
    site = machine_with(machine, context.params | {"name": None})  # that name is the program's
    program, options = asked(name, settings, context)
    setup = Setup(variant, ranks or 0, threads, options)
    per_node = ranks_per_node or (max(1, site.cores_per_node // threads) if machine else 1)
    map_ranks(program, setup, site, per_node, placement, effort, Outputs(format_name.lower(), out, picture))
