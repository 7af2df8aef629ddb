"""Each file in `commands/` adds the command of its name."""

import io
import sys
from typing import Annotated

import typer

from gyrobench.base import __version__
from gyrobench.base.discovery import modules_in
from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyromap.base import MappingError


def _show_version(asked: bool) -> None:
    if asked:
        say(f"gyrobench {__version__}")
        raise typer.Exit


def _gyrobench(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Communication benchmarks and skeleton applications for gyrokinetic fusion codes."""


def application() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_gyrobench)
    for module in modules_in("gyrobench.cli.commands"):
        name = module.__name__.rpartition(".")[2]
        app.command(name, context_settings=getattr(module, "CONTEXT", None))(module.command)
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
