"""What goes into a bundle: only the files that are listed here."""

import json
from collections.abc import Sequence
from pathlib import Path

from gyrobench.base import __version__
from gyrobench.base.errors import InputError
from gyrobench.base.files import check_plain
from gyrobench.data.bundles import MANIFEST, SOURCE, SWEEPS
from gyrobench.data.launches import LAUNCHES, RECORDS
from gyrobench.data.records import SCHEMA, Record, dig
from gyrobench.data.results import Results, load_results, sweep_folders
from gyrobench.data.store import PROBLEMS, SWEEP
from gyrobench.report.tables import BUILD
from gyrobench.site.sources import git, source_files
from gyrobench.suites.procurement.classes import CLASS_FILE
from gyrobench.suites.procurement.notes import NOTES, notes_to_pack
from gyrobench.suites.procurement.privacy import Censor
from gyrobench.suites.procurement.rounds import CAMPAIGN_FILE
from gyromap.placements import PLACEMENTS

_LAUNCH_FILES = (
    "launch.json",
    RECORDS,
    "output.log",
    "exit-status",
    "elapsed-seconds",
    "earlier-attempts",
    *(f"{name}.map" for name in PLACEMENTS),
)
_SWEEP_FILES = (SWEEP, RECORDS, PROBLEMS, *(f"{LAUNCHES}/*/{name}" for name in _LAUNCH_FILES))
_BUILD_FACTS = ("version", *BUILD.values())


def bundle_files(folders: Sequence[Path], tree: Path, name: str, notes: Path | None) -> dict[str, Path | bytes]:
    """By their names in the bundle."""
    files: dict[str, Path | bytes] = {NOTES: notes_to_pack(notes)} if notes else {}
    builds = {}
    for folder in folders:
        sweeps = sweep_folders(folder)
        if not sweeps:
            raise InputError(f"{folder} is not a sweep's folder, and holds none")
        for sweep in sweeps:
            label = sweep.resolve().name
            if label in builds:
                raise InputError(f"two sweeps are called {label}; rename one")
            censor = Censor(sweep)
            files |= {f"{SWEEPS}/{label}/{path.as_posix()}": censor.public(sweep / path) for path in _listed(sweep)}
            builds[label] = [censor.value(_build(results)) for results in load_results(sweep)]
        for note in (CLASS_FILE, CAMPAIGN_FILE):
            if (folder / note).is_file():
                check_plain(folder, [Path(note)])
                files[note] = folder / note

    if not (tree / "skeletons").is_dir():
        raise InputError(f"{tree} does not hold gyrobench's Fortran sources; give their folder with --source")
    sources = bundled_sources(tree)
    files |= {f"{SOURCE}/{path}": content for path, content in sources.items()}
    if patch := git(tree, "diff", "--no-color", "--no-ext-diff", "HEAD", "--", *sources):
        files["changes.patch"] = patch
    manifest = {"schema": SCHEMA, "harness": __version__, "name": name, "builds": builds}
    return files | {MANIFEST: json.dumps(manifest, indent=1).encode()}


def bundled_sources(tree: Path) -> dict[str, bytes]:
    paths = [path for path in source_files(tree) if path.parts[0] != "examples"]
    check_plain(tree, paths)
    return {path.as_posix(): (tree / path).read_bytes() for path in paths}


def _build(results: Results) -> Record:
    records = [record for each in results.points for record in each.records]
    facts = {key: sorted({str(dig(record, f"provenance.{key}")) for record in records}) for key in _BUILD_FACTS}
    return {"program": results.program.name, **facts}


def _listed(sweep: Path) -> list[Path]:
    paths = sorted(path.relative_to(sweep) for pattern in _SWEEP_FILES for path in sweep.glob(pattern))
    check_plain(sweep, paths)
    return paths
