"""Gathers the commands, and turns bad input into a message and an exit status."""

import io
import sys
from typing import Annotated

import typer

from gyrobench.base import __version__
from gyrobench.base.discovery import modules_in
from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.cli.commands._shared import app
from gyromap.base import MappingError


def _show_version(asked: bool) -> None:
    if asked:
        say(f"gyrobench {__version__}")
        raise typer.Exit


@app.callback()
def _gyrobench(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Communication benchmarks and skeleton applications for gyrokinetic fusion codes."""


def application() -> typer.Typer:
    modules_in("gyrobench.cli.commands")
    app.registered_commands.sort(key=lambda command: str(command.name))
    return app


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a batch job's locale may have no µ
    try:
        application()(prog_name="gyrobench")
    except (InputError, MappingError) as error:
        say(f"gyrobench: {error}", stderr=True)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"gyrobench: {place}{error.strerror or error}", stderr=True)
        sys.exit(2)
