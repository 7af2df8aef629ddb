"""A sweep for a cluster with no Python: sources and job scripts go out, and records come back."""

import shutil
from pathlib import Path

from gyrobench.batch.job import JOBS
from gyrobench.batch.planning import PlannedJob, cost_of, plan_jobs
from gyrobench.batch.scripts import draft_job, render
from gyrobench.batch.tracking import collect
from gyrobench.errors import InputError
from gyrobench.executables import fingerprint
from gyrobench.machine import Machine
from gyrobench.records import read_json
from gyrobench.sources import copy_sources, source_files, source_tree
from gyrobench.store import LAUNCHES, PROBLEMS, SWEEP, Store, locked
from gyrobench.study import Study
from gyrobench.sweep import Sweep
from gyrobench.tuning import INCIDENTAL, TUNING

_CHECKSUMS = "executables.sha256"


def export_kit(study: Study, machine: Machine, kit: Path) -> list[PlannedJob]:
    if kit.exists() and any(kit.iterdir()):
        raise InputError(f"{kit} is not empty; give another --out")
    for key in ("launcher", "cores_per_node"):
        if key not in machine.model_fields_set or getattr(machine, key) == "auto":
            raise InputError(f"a kit's machine file must give '{key}': this computer cannot tell the cluster's")
    sweep = Sweep(study, machine, kit / "sweep", elsewhere=True)
    sweep.check_fits()
    plans, scheduler = plan_jobs(sweep, {}, ()), machine.batch_system()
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
    }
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
    if not (returned / SWEEP).exists():
        raise InputError(f"{kit} is not a kit: it has no sweep/{SWEEP}")
    if not (returned / _CHECKSUMS).exists():
        raise InputError(f"{kit} has not been built and run; its README.txt gives the steps")
    if folder.resolve().is_relative_to(returned.resolve()):
        raise InputError(f"{folder} is inside the kit's sweep; give another --out")
    description = read_json(returned / SWEEP)
    sums = (line.partition("  ") for line in (returned / _CHECKSUMS).read_text().splitlines())
    description["identity"]["executables"] = {name: checksum for checksum, _, name in sums}
    with locked(folder):
        store = Store(folder)
        store.check(description["identity"])
        store.describe(description)
        for name in (LAUNCHES, JOBS):
            shutil.copytree(returned / name, folder / name, dirs_exist_ok=True, ignore=_not_plain)
        if (returned / PROBLEMS).exists():
            shutil.copyfile(returned / PROBLEMS, folder / PROBLEMS)
        collect(folder, None)


def _not_plain(folder: str, names: list[str]) -> list[str]:
    """A link in a folder from elsewhere could bring any file of this computer into the results."""
    return [name for name in names if Path(folder, name).is_symlink()]
