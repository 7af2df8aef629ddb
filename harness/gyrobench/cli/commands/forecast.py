"""Probing a network, and forecasting larger runs from smaller ones."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.options import arguments, parse_arguments, spelled
from gyrobench.cli.commands._shared import PASSES_OPTIONS_ON, DeckSettings, DryRun, MachineFile, app
from gyrobench.running.preview import preview
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import load_machine, read_machine
from gyrobench.study.probe import NODES, probe_study
from gyrobench.suites.forecast.probing import run_probe
from gyromap.hostlist import MOST_NODES


class Memory(StrEnum):
    host = "host"
    device = "device"
    staged = "staged"


def _counts(option: str, typed: str) -> list[int]:
    words = [word.strip() for word in typed.split(",")]
    if not all(word.isdecimal() and len(word) < 9 and 0 < int(word) <= MOST_NODES for word in words):
        raise InputError(f"{option} takes whole numbers from 1 to {MOST_NODES:,}, such as 32,128, not {typed!r}")
    return sorted(set(map(int, words)))


@app.command("probe")
def probe(
    nodes: Annotated[str, typer.Option(metavar="a,b", help="Node counts to measure.")] = spelled(NODES),
    threads: Annotated[str, typer.Option(metavar="a,b", help="Cores a rank, which set the ranks a node.")] = "1",
    memory: Annotated[Memory, typer.Option(help="Where the messages lie.")] = Memory.host,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder.")] = Path("results/probe"),
    machine: MachineFile = None,
    dry_run: DryRun = False,
) -> None:
    """Measure ping-pong, all-to-all and all-reduce over message sizes, for 'gyrobench forecast'.

    Run again, it does only what is missing. Exit status 1: a launch failed. 3: its jobs are still queued.
    """
    site = load_machine(machine)
    if memory != Memory.host:
        site = site.with_rank_a_gpu()
    widths = _counts("--threads", threads)
    most_a_node = max(1, site.ranks_to_fill_node(widths[0]))
    sweep = Sweep(probe_study(_counts("--nodes", nodes), most_a_node, widths, memory.value), site, out)
    sweep.check_fits()
    if dry_run:
        preview(sweep)
    else:
        raise typer.Exit(run_probe(sweep))


@app.command("forecast", context_settings=PASSES_OPTIONS_ON)
def forecast(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="MEASURED...", help="The probe's folder, outputs of the OSU or Intel benchmarks, or CSV."
        ),
    ],
    nodes: Annotated[str, typer.Option(metavar="a,b", help="Node counts to forecast.")],
    case: Annotated[str | None, typer.Option("--for", metavar="DECK|PROGRAM", help="Forecast its step too.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder.")] = Path("results/forecast"),
    measured_on: Annotated[
        list[str] | None, typer.Option(metavar="[FILE=]NODES", help="For a file that does not say. May be repeated.")
    ] = None,
    ranks_per_node: Annotated[
        int | None,
        typer.Option(
            min=1, max=4096, metavar="N", help="For files that do not say, and for --for. [default: measured]"
        ),
    ] = None,
    select: Annotated[str | None, typer.Option(metavar="NAME", help="One of the machines that the files name.")] = None,
    machine: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A machine file, for its network's topology.")
    ] = None,
    settings: DeckSettings = None,
    network_out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the model as a machine file, for map and simulation.")
    ] = None,
) -> None:
    """Fit a model of the machine to small runs, and forecast larger ones, each with an 80% interval.

    Every other option goes to the deck or program of --for.
    """
    from gyrobench.suites.forecast import command

    files = next((place for place, word in enumerate(words) if word.startswith("--")), len(words))
    options = {**parse_arguments(words[files:]), **({"set": settings} if settings else {})}
    if options and not case:
        raise InputError(f"forecast has no option {arguments(options)[0]}; that of a deck or a program needs --for")
    if not files:
        raise InputError("name the files of timings before the options of --for")
    request = command.Request(
        sources=[Path(word) for word in words[:files]],
        measured_on=measured_on or [],
        ranks_per_node=ranks_per_node,
        select=select,
        nodes=_counts("--nodes", nodes),
        machine=read_machine(machine, elsewhere=True) if machine else None,
        case=case,
        options=options,
        out=out,
        network_out=network_out,
    )
    command.forecast(request)
