"""A sweep for a cluster with no Python: sources and job scripts go out, and records come back."""

import json
import shutil
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import check_plain, plain_files, replacing
from gyrobench.data.job import JOBS
from gyrobench.data.launches import LAUNCHES, RECORDS
from gyrobench.data.records import checked, read_json, read_lines
from gyrobench.data.store import INPUTS, PROBLEMS, SWEEP, Problem, Store, locked
from gyrobench.running.batch.planning import PlannedJob, cost_of, plan_jobs
from gyrobench.running.batch.scripts import draft_job, render
from gyrobench.running.batch.tracking import collect
from gyrobench.running.executables import fingerprint
from gyrobench.running.identity import machine_files, names_in
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import Machine
from gyrobench.site.sources import copy_sources, source_files, source_tree
from gyrobench.site.tuning import INCIDENTAL, TUNING
from gyrobench.study.study import Study

_CHECKSUMS = "executables.sha256"
_TUNING = "tuning.txt"  # the cluster's variables and input files, as submit.sh found them


def export_kit(study: Study, machine: Machine, kit: Path) -> list[PlannedJob]:
    if kit.exists() and any(kit.iterdir()):
        raise InputError(f"{kit} is not empty; give another --out")
    for key in ("launcher", "cores_per_node"):
        if key not in machine.model_fields_set or getattr(machine, key) == "auto":
            raise InputError(f"a kit's machine file must give '{key}': this computer cannot tell the cluster's")
    check_plain(source_tree(), source_files(source_tree()))
    sweep = Sweep(study, machine, kit / "sweep", elsewhere=True)
    sweep.check_fits()
    plans, scheduler = plan_jobs(sweep), machine.batch_system()
    drafts = [draft_job(sweep, scheduler, plan, (1, number), movable=True) for number, plan in enumerate(plans, 1)]

    sweep.folder.mkdir(parents=True)
    sweep.open()
    values = {
        "title": study.title or study.program,
        "cost": cost_of(plans),
        "jobs": [draft.write() for draft in drafts],
        "scheduler": scheduler,
        "prelude": machine.prelude(),
        "build": machine.build,
        "executables": sweep.program.executables(),
        "tuning": TUNING,
        "incidental": INCIDENTAL,
        "checksums": _CHECKSUMS,
        "inputs": sorted(name for name in names_in(machine, sweep.expansion.cases, {}) if "/" in name),
    }
    _drop_local_folders(sweep)
    source = kit / "source"
    copy_sources(source_tree(), source)
    (source / "SHA256SUMS").write_text("".join(f"{fingerprint(source / p)}  {p}\n" for p in source_files(source)))
    for name in ("README.txt", "build.sh", "submit.sh"):
        (kit / name).write_text(render(name, **values), encoding="utf-8")
        if name.endswith(".sh"):
            (kit / name).chmod(0o755)
    return plans


def import_kit(kit: Path, folder: Path) -> None:
    """May be repeated as more jobs finish."""
    returned = kit if (kit / SWEEP).exists() else kit / "sweep"
    files = plain_files(returned, SWEEP, PROBLEMS, _CHECKSUMS, _TUNING, f"{LAUNCHES}/*/**/*", f"{JOBS}/*/*")
    if Path(SWEEP) not in files:
        raise InputError(f"{kit} is not a kit: it has no sweep/{SWEEP}")
    if Path(_CHECKSUMS) not in files:
        raise InputError(f"{kit} has not been built and run; its README.txt gives the steps")
    if folder.resolve().is_relative_to(returned.resolve()):
        raise InputError(f"{folder} is inside the kit's sweep; give another --out")
    description = read_json(returned / SWEEP)
    sums = (line.partition("  ") for line in (returned / _CHECKSUMS).read_text().splitlines())
    description["identity"]["executables"] = {name: checksum for checksum, _, name in sums}
    inputs = description["identity"].setdefault(INPUTS, {})
    if Path(_TUNING) in files:
        inputs[_TUNING] = [fingerprint(returned / _TUNING)]
    with locked(folder):
        store = Store(folder)
        store.check(description["identity"])
        for path in files:
            if path.name == RECORDS and not _extends(returned / path, folder / path):
                raise InputError(f"{folder / path} holds records that this copy of the kit lacks; give another --out")
        store.describe(description)
        if Path(PROBLEMS) in files:
            store.take([], (checked(Problem, entry, returned / PROBLEMS) for entry in read_lines(returned / PROBLEMS)))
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
