"""Packs a bundle for its sender, and unpacks it for its reader."""

import re
from collections import Counter
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import checksum
from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import counted, format_bytes
from gyrobench.data.bundles import SOURCE, pack, unpacked
from gyrobench.data.launches import LAUNCHES


def write_bundle(path: Path, files: dict[str, Path | bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pack(path, files)
    groups = Counter(map(_group, sorted(files)))
    show_table(["Packed", "Files"], ([name, str(count)] for name, count in groups.items()))
    say("Settings and folder names that are private to the site are withheld. 'gyrobench unpack' shows every byte.")
    say(f"{path}: {counted(len(files), 'file')}, {format_bytes(path.stat().st_size)}\nSHA-256 {checksum(path)}")


def _group(name: str) -> str:
    name = re.sub(rf"^({SOURCE}/[^/]+)/.*", r"\1/", name)
    return re.sub(rf"/{LAUNCHES}/[^/]+/", f"/{LAUNCHES}/*/", name)


def unpack_bundle(bundle: Path, out: Path) -> None:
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
