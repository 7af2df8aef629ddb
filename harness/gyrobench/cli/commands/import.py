from pathlib import Path
from typing import Annotated

import typer

from gyrobench.cli.commands._jobs import conclude
from gyrobench.running.batch.tracking import wait_for
from gyrobench.running.kit import import_kit


def command(
    kit: Annotated[Path, typer.Argument(metavar="KIT", help="The kit's folder, back from the cluster.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The sweep's folder. [default: results/KIT]")] = None,
) -> None:
    """Collect the records of a kit, and report on them.

    Exits with status 1 if a point is wrong, failed or missing.
    """
    folder = out or Path("results") / kit.resolve().name
    import_kit(kit, folder)
    raise typer.Exit(conclude(folder, wait_for(folder, None, 0)))
