"""Sweeps for a cluster with no Python: sources and job scripts go out, and records come back."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import check_plain, checksum, plain_files, replacing, write_output
from gyrobench.base.terminal import say
from gyrobench.data.bundles import SWEEPS
from gyrobench.data.job import JOBS, Job
from gyrobench.data.launches import LAUNCHES, RECORDS
from gyrobench.data.records import Record
from gyrobench.data.store import (
    INPUTS,
    PROBLEMS,
    SWEEP,
    Store,
    check_no_sweep,
    locked,
    read_description,
    read_problems,
)
from gyrobench.running.batch.dealing import JobSpec, cost_of, deal_jobs, in_rounds
from gyrobench.running.batch.scripts import draft_job, render
from gyrobench.running.batch.tracking import collect
from gyrobench.running.identity import machine_files, names_in
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import read_machine
from gyrobench.site.sources import copy_sources, source_files, source_tree
from gyrobench.site.tuning import INCIDENTAL, TUNING
from gyrobench.study.study import Study

_ONLY = "sweep"  # the folder of a study's kit; a campaign's sweeps are in SWEEPS, by name
_CHECKSUMS = "executables.sha256"
_TUNING = "tuning.txt"  # the cluster's variables and input files, as submit.sh found them


class Kit:
    """One source tree and one build, for any number of sweeps. Nothing is on disk before `write`."""

    def __init__(self, folder: Path, machine_file: Path | None) -> None:
        if not machine_file:
            raise InputError("a kit needs the cluster's machine file; give --machine FILE")
        self.folder, self.machine = folder, read_machine(machine_file, elsewhere=True)
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; give the kit another folder")
        for key in ("launcher", "cores_per_node"):
            if key not in self.machine.model_fields_set or getattr(self.machine, key) == "auto":
                raise InputError(f"a kit's machine file must give '{key}': this computer cannot tell the cluster's")
        check_plain(source_tree(), source_files(source_tree()))

    def sweep(self, study: Study, name: str = "", *, choices: bool = False) -> Sweep:
        """One with no name is the kit's only one."""
        folder = self.folder / SWEEPS / name if name else self.folder / _ONLY
        return Sweep(study, self.machine, folder, elsewhere=True, choices=choices)

    def write(self, title: str, sweeps: Sequence[Sweep]) -> None:
        """JSON files that the caller then adds to SWEEPS, for judging them, are imported with them."""
        for sweep in sweeps:
            sweep.check_fits()
        specs = {sweep: deal_jobs(sweep) for sweep in sweeps}
        cost = cost_of([spec for own in specs.values() for spec in own])
        jobs = {sweep: self._write_jobs(sweep, own) for sweep, own in specs.items()}
        values = {
            "title": title,
            "cost": cost,
            "sweeps": [self._summary(sweep) for sweep in sweeps],
            "jobs": [(each.folder.relative_to(self.folder), jobs[each][n - 1]) for each, n, _ in in_rounds(specs)],
            "scheduler": self.machine.batch_system(),
            "prelude": self.machine.prelude(),
            "build": self.machine.build,
            "tuning": TUNING,
            "incidental": INCIDENTAL,
            "checksums": _CHECKSUMS,
        }
        source = self.folder / "source"
        copy_sources(source_tree(), source)
        (source / "SHA256SUMS").write_text("".join(f"{checksum(source / p)}  {p}\n" for p in source_files(source)))
        for name in ("README.txt", "build.sh", "submit.sh"):
            (self.folder / name).write_text(render(name, **values), encoding="utf-8")
            if name.endswith(".sh"):
                (self.folder / name).chmod(0o755)
        say(f"{self.folder}: {cost}. Copy it to the cluster, and follow its README.txt.")

    def _write_jobs(self, sweep: Sweep, specs: list[JobSpec]) -> list[Job]:
        scheduler = self.machine.batch_system()
        drafts = [draft_job(sweep, scheduler, spec, (1, number), movable=True) for number, spec in enumerate(specs, 1)]
        sweep.store.launches.mkdir(parents=True)
        sweep.open()
        jobs = [draft.write() for draft in drafts]
        _drop_local_folders(sweep)
        return jobs

    def _summary(self, sweep: Sweep) -> Record:
        """What the kit's scripts need to know of it."""
        return {
            "folder": sweep.folder.relative_to(self.folder),
            "executables": tuple(sweep.program.executables()),
            "inputs": sorted(name for name in names_in(self.machine, sweep.expansion.cases, {}) if "/" in name),
        }


def import_kit(kit: Path, folder: Path) -> list[Path]:
    """Gives the sweeps' new folders. May be repeated as more jobs finish."""
    parent = kit / SWEEPS if (kit / SWEEPS).is_dir() else kit
    names = [path.parent.name for path in plain_files(parent, f"*/{SWEEP}")]
    if not names or _ONLY in names:
        _import_sweep(kit, kit if (kit / SWEEP).exists() else kit / _ONLY, folder)
        return [folder]
    check_no_sweep(folder)
    for name in names:
        _import_sweep(kit, parent / name, folder / name)
    for note in plain_files(parent, "*.json"):
        write_output(folder / note, (parent / note).read_bytes())
    return [folder / name for name in names]


def _import_sweep(kit: Path, returned: Path, folder: Path) -> None:
    files = plain_files(returned, SWEEP, PROBLEMS, _CHECKSUMS, _TUNING, f"{LAUNCHES}/*/**/*", f"{JOBS}/*/*")
    if Path(SWEEP) not in files:
        raise InputError(f"{kit} is not a kit: it has no sweep/{SWEEP}")
    if Path(_CHECKSUMS) not in files:
        raise InputError(f"{kit} has not been built and run; its README.txt gives the steps")
    if folder.resolve().is_relative_to(returned.resolve()):
        raise InputError(f"{folder} is inside the kit's sweep; give another --out")
    description = read_description(returned)
    if "identity" not in description:
        raise InputError(f"{returned / SWEEP} is damaged: it has no 'identity'")
    sums = (line.partition("  ") for line in (returned / _CHECKSUMS).read_text().splitlines())
    description["identity"]["executables"] = {name: digest for digest, _, name in sums}
    inputs = description["identity"].setdefault(INPUTS, {})
    if Path(_TUNING) in files:
        inputs[_TUNING] = [checksum(returned / _TUNING)]
    with locked(folder):
        store = Store(folder)
        store.check(description["identity"])
        for path in files:
            if path.name == RECORDS and not _extends(returned / path, folder / path):
                raise InputError(f"{folder / path} holds records that this copy of the kit lacks; give another --out")
        store.describe(description)
        if Path(PROBLEMS) in files:
            store.take([], read_problems(returned))
            store.save()
        for path in files:
            if path.parts[0] in (LAUNCHES, JOBS):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with replacing(folder / path) as draft:
                    shutil.copyfile(returned / path, draft)
        collect(folder, None)


def _extends(new: Path, old: Path) -> bool:
    return not old.exists() or new.read_bytes().startswith(old.read_bytes())


def _drop_local_folders(sweep: Sweep) -> None:
    """Where this computer keeps its files is of no use to the cluster."""
    local = [sweep.folder.absolute(), *map(Path, machine_files(sweep.launcher.machine))]
    for path in [sweep.folder / SWEEP, *sweep.store.launches.glob("*/launch.json")]:
        text = path.read_text()
        for each in local:
            text = text.replace(json.dumps(str(each))[1:-1], json.dumps(each.name)[1:-1])
        path.write_text(text)
