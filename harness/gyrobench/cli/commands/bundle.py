import re
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import counted, format_bytes
from gyrobench.data.bundles import SOURCE, checksum, pack
from gyrobench.data.launches import LAUNCHES
from gyrobench.site.sources import source_tree
from gyrobench.suites.procurement.contents import bundle_files


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="A bid's folder, or sweeps' folders.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: the first DIR, with .tar.gz]")] = None,
    name: Annotated[str, typer.Option(help="The machine on offer.")] = "",
    notes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What records cannot tell: hardware, settings, changes.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The tree that the programs were built from. [default: this one]")
    ] = None,
) -> None:
    """Pack records, logs, build details, sources and checksums into one file to hand in."""
    files = bundle_files(folders, source or source_tree(), name, notes)
    path = out or Path(f"{folders[0].resolve()}.tar.gz")
    path.parent.mkdir(parents=True, exist_ok=True)
    pack(path, files)
    groups = Counter(map(_group, sorted(files)))
    show_table(["Packed", "Files"], ([name, str(count)] for name, count in groups.items()))
    say("Settings and folder names that are private to the site are withheld. 'gyrobench unpack' shows every byte.")
    say(f"{path}: {counted(len(files), 'file')}, {format_bytes(path.stat().st_size)}\nSHA-256 {checksum(path)}")


def _group(name: str) -> str:
    name = re.sub(rf"^({SOURCE}/[^/]+)/.*", r"\1/", name)
    return re.sub(rf"/{LAUNCHES}/[^/]+/", f"/{LAUNCHES}/*/", name)
