"""From a case to a verdict."""

from math import isfinite
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.cli.commands._shared import (
    PASSES_OPTIONS_ON,
    DeckSettings,
    DryRun,
    Efficiency,
    MachineFile,
    ProgramOrDeck,
    app,
    asked,
    wait_seconds,
)
from gyrobench.data.results import EFFICIENCY
from gyrobench.data.scale import Request
from gyrobench.study.decks.options import split_deck
from gyrobench.suites.scale import preview_scale, run_scale
from gyrobench.suites.scale.scaling import USUAL_BUDGET


@app.command("scale", context_settings=PASSES_OPTIONS_ON)
def scale(
    context: typer.Context,
    case: ProgramOrDeck,
    machine: MachineFile = None,
    nodes: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most to use. [default: all]")] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="NODE_HOURS", help=f"The most to ask for. [default: {USUAL_BUDGET} in a queue]"),
    ] = None,
    efficiency: Efficiency = None,
    threads: Annotated[int, typer.Option(min=1, metavar="N", help="Your own threads a rank.")] = 1,
    variant: Annotated[str, typer.Option(metavar="NAME", help="Your own variant. [default: the code's]")] = "",
    launches: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="For each rung and finalist. [default: 6 to 9]")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(min=1, max=1e6, metavar="SECONDS", help="For each launch. [default: as measured]")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder. [default: results/scale-NAME]")] = None,
    dry_run: DryRun = False,
    wait: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Wait for a queue at most so long. [default: to the end]")
    ] = None,
    settings: DeckSettings = None,
) -> None:
    """Find how far a case scales, what limits it, and its best settings.

    Every other option is as for 'run', such as a deck's --timing. Run again, it carries on where it was stopped, and
    in a queue so does 'status'. With a larger --budget, it adds what was left out. Exits with status 1 if a point was
    wrong or failed, and 3 if jobs remain after --wait.
    """
    for name, value in (("budget", budget), ("efficiency", efficiency), ("timeout", timeout)):
        if value is not None and not (isfinite(value) and value > 0):
            raise InputError(f"--{name} must be a number above 0")
    _, options = asked(case, settings, context)
    deck, options = split_deck(options) if "deck" in options else (None, options)
    request = Request(
        case=deck.name if deck else case,
        deck=deck.model_dump(mode="json") if deck else None,
        options=dict(options),
        variant=variant.lower(),
        threads=threads,
        nodes=nodes,
        budget=budget,
        efficiency=efficiency / 100 if efficiency else EFFICIENCY,
        launches=launches,
        timeout=timeout,
    )
    folder = out or Path("results") / f"scale-{request.case}"
    if dry_run:
        preview_scale(request, machine, folder)
    else:
        raise typer.Exit(run_scale(request, machine, folder, wait_seconds(wait)))
