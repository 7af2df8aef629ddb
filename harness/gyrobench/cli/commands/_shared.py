"""The application, and what several of its commands declare alike."""

import time
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.options import Options, parse_arguments
from gyrobench.base.quantities import seconds_in
from gyrobench.site.machine import shipped_machines
from gyrobench.study.programs import Program, all_programs, program_or_deck

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

PASSES_OPTIONS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

MachineFile = Annotated[
    Path | None,
    typer.Option(
        "--machine",
        metavar="FILE",
        envvar="GYROBENCH_MACHINE",
        help=f"A machine file: how to launch. Or a simulated machine: {', '.join(shipped_machines())}.",
    ),
]
Programs = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Programs. [default: all]")]
KitFolder = Annotated[
    Path | None, typer.Option("--kit", metavar="DIR", help="Run nothing, and write a kit for --machine here.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what it would run and cost, and stop.")]
Efficiency = Annotated[
    float | None,
    typer.Option(min=1, max=100, metavar="PERCENT", help="The parallel efficiency to judge by. [default: 70]"),
]
Wait = Annotated[
    str | None, typer.Option(metavar="DURATION", help="Wait for the queued jobs, at most so long: 90s, 30m, 12h.")
]
ProgramOrDeck = Annotated[
    str, typer.Argument(metavar="NAME|DECK", help=f"A deck, or one of: {', '.join(all_programs())}.")
]
DeckSettings = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a deck's key.")]


def asked(name: str, settings: list[str] | None, context: typer.Context) -> tuple[Program, Options]:
    program, implied = program_or_deck(name)
    return program, {**parse_arguments(context.args), **implied, **({"set": settings} if settings else {})}


def wait_seconds(wait: str | None) -> int | None:
    try:
        return seconds_in(wait) if wait else None
    except ValueError as error:
        raise InputError(f"--wait: {error}") from None


def dated_folder(name: str) -> Path:
    return Path("results") / time.strftime(f"{name}-%Y%m%d-%H%M%S")
