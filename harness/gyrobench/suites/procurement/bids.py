"""The studies that a vendor runs: one for each skeleton and tier, written once and then the vendor's to edit."""

import json
from collections.abc import Iterator
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.data.launches import RECORDS
from gyrobench.data.records import read_records
from gyrobench.running.batch.planning import longest_timeout
from gyrobench.site.machine import Machine
from gyrobench.study.skeletons import BASELINE, SKELETONS, entry_name, tunable_options
from gyrobench.study.study import Study, load_study
from gyrobench.suites.procurement.classes import SizeClass
from gyrobench.suites.procurement.rules import study_faults

_TIMEOUT = 3600  # generous, since a launch that is cut off counts as the slowest


def study_text(
    size_class: SizeClass, program: str, tier: str, ranks: int, threads: int, timeout: int = _TIMEOUT
) -> str:
    skeleton = SKELETONS[program]
    baseline = tier == BASELINE
    options = dict(size_class.options(program))
    options |= {key: choices[0] for key, choices in skeleton.paper_choices.items() if baseline}
    keys = {
        "title": f"{program}, {tier} tier, class {size_class.name}",
        "program": program,
        "ranks": ranks,
        "threads": threads,
        "variants": skeleton.baseline[0] if baseline else skeleton.tuned,
        "launches": size_class.launches,
        "timeout": timeout,
    }
    lines = [
        f"# Yours to choose: ranks, threads, timeout, and {'one of' if baseline else 'any one variant.'}"
        + f" {', '.join(skeleton.baseline)}." * baseline,
        f"# In [options]: {', '.join(sorted(tunable_options(program)))}.",
        *_assignments(keys),
        "\n[options]",
        *_assignments(options),
    ]
    return "\n".join(lines) + "\n"


def _assignments(table: dict[str, object]) -> Iterator[str]:
    return (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())


def entry_study(
    size_class: SizeClass,
    program: str,
    tier: str,
    folder: Path,
    machine: Machine,
    ranks: int | None,
    threads: int | None,
) -> Study:
    """Writes the study if it is not there. Refuses one whose runs `score` would refuse, before they cost anything."""
    name = entry_name(program, tier)
    path = folder / f"{name}.toml"
    if not path.exists():
        if not ranks:
            raise InputError(f"there is no {path} yet; give --ranks, and it will be written")
        timeout = min(_TIMEOUT, longest_timeout(machine) or _TIMEOUT)
        write_output(path, study_text(size_class, program, tier, ranks, threads or 1, timeout))
    study = load_study(str(path))
    for fault in study_faults(study.model_dump(mode="json"), size_class, program, tier):
        raise InputError(f"{path}: {fault}")
    if ranks not in (None, *study.ranks) or threads not in (None, *study.threads):
        shape = f"{study.ranks[0]} ranks x {study.threads[0]} threads"
        raise InputError(f"{path} has {shape}; edit it, or leave out --ranks and --threads")
    entry = {"variant": study.variants[0], "ranks": study.ranks[0], "threads": study.threads[0], "vary": {}}
    if any(record.get("point") != entry for record in read_records(folder / name / RECORDS)):
        raise InputError(f"{folder / name} holds runs of another variant or shape; move it away to start afresh")
    return study
