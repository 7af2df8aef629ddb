"""What goes into a bundle."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from gyrobench import __version__
from gyrobench.errors import InputError
from gyrobench.procurement.bundles import MANIFEST, SOURCE, SWEEPS
from gyrobench.procurement.classes import CLASS_FILE
from gyrobench.records import SCHEMA, Record, dig
from gyrobench.results import Results, load_results, sweep_folders

_SOURCE_FOLDERS = ("common", "collectives", "shifter", "skeletons", "solver", "make")
_PRODUCTS = {".o", ".mod", ".smod", ".a", ".so"}
_MADE_AGAIN = {"report.html", "figures"}
_BUILD_FACTS = ("version", "commit", "compiler", "flags", "mpi_library", "cpu")


def bundle_files(folders: Sequence[Path], tree: Path, name: str, notes: Path | None) -> dict[str, Path | bytes]:
    """By their names in the bundle."""
    files: dict[str, Path | bytes] = {"notes.txt": notes} if notes else {}
    builds = {}
    for folder in folders:
        sweeps = sweep_folders(folder)
        if not sweeps:
            raise InputError(f"{folder} is not a sweep's folder, and holds none")
        for sweep in sweeps:
            label = sweep.resolve().name
            if label in builds:
                raise InputError(f"two sweeps are called {label}; rename one")
            builds[label] = [_build(results) for results in load_results(sweep)]
            files |= {f"{SWEEPS}/{label}/{path.relative_to(sweep).as_posix()}": path for path in _files_in(sweep)}
        if (folder / CLASS_FILE).is_file():
            files[CLASS_FILE] = folder / CLASS_FILE

    if not (tree / "skeletons").is_dir():
        raise InputError(f"{tree} does not hold gyrobench's Fortran sources; give their folder with --source")
    sources = [tree / "Makefile", *(path for part in _SOURCE_FOLDERS for path in _files_in(tree / part))]
    files |= {f"{SOURCE}/{path.relative_to(tree).as_posix()}": path for path in sources if path.suffix not in _PRODUCTS}
    if patch := _uncommitted(tree):
        files["changes.patch"] = patch
    manifest = {"schema": SCHEMA, "harness": __version__, "name": name, "builds": builds}
    return files | {MANIFEST: json.dumps(manifest, indent=1).encode()}


def _build(results: Results) -> Record:
    records = [record for each in results.points for record in each.records]
    facts = {key: sorted({str(dig(record, f"provenance.{key}")) for record in records}) for key in _BUILD_FACTS}
    return {"program": results.program.name, **facts}


def _files_in(folder: Path) -> Iterator[Path]:
    """A link could carry a private file to the buyer, so none is followed."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name.startswith(".") or path.name.endswith("~") or path.name in _MADE_AGAIN:
            continue
        if path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise InputError(f"{path} is a link or a special file; a bundle holds plain files only")
        yield from _files_in(path) if path.is_dir() else [path]


def _uncommitted(tree: Path) -> bytes:
    if not ((tree / ".git").exists() and shutil.which("git")):
        return b""
    words = ["git", "diff", "--no-color", "--no-ext-diff", "HEAD", "--", "Makefile", *_SOURCE_FOLDERS]
    return subprocess.run(words, cwd=tree, stdin=subprocess.DEVNULL, capture_output=True).stdout
