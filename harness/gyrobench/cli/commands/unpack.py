from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.data.bundles import checksum, unpacked


def command(
    bundle: Annotated[Path, typer.Argument(help="A file that 'gyrobench bundle' made.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Check a bundle and unpack it, to read its logs and sources. A refused bundle leaves nothing behind."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; give another --out")
    was_there = out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with unpacked(bundle, out) as folder:
            for path in folder.iterdir():
                path.rename(out / path.name)
    except (InputError, OSError):
        if not was_there:
            out.rmdir()
        raise
    say(f"Unpacked into {out}. Every checksum holds.\nSHA-256 {checksum(bundle)}")
