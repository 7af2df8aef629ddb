"""What shapes a measurement besides the study: the machine's settings, and the files that a launch reads."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

from gyrobench.base.files import checksum
from gyrobench.base.paths import INPUT_OPTIONS, WRITTEN
from gyrobench.data.records import Record
from gyrobench.running.cases import Case
from gyrobench.site.launchers import Launcher
from gyrobench.site.machine import Machine
from gyrobench.site.tuning import tuning_variables

# A machine's keys that have no bearing on a time.
_INCIDENTAL = {"name", "nodes", "memory_per_node", "memory_per_gpu", "scheduler", "account", "time_limit", "spread"}

# By a file's name as given, the checksums of its parts. A file may gain parts, but never lose one.
Contents = dict[str, list[str]]


def site_identity(launcher: Launcher, inherited: Mapping[str, str], own: Mapping[str, str]) -> Record:
    """Of the `inherited` variables, only those count that neither the machine nor the study's `own` override."""
    machine = launcher.machine
    incidental = _INCIDENTAL if machine.rank_a_gpu else _INCIDENTAL | {"gpus_per_node"}
    return {
        "variables": {name: value for name, value in inherited.items() if name not in machine.environment} | dict(own),
        "machine settings": machine.model_dump(mode="json", exclude=incidental),
        "launcher": launcher.version,
    }


def site_checksum(launcher: Launcher) -> str:
    """For results that are published, and so must not spell the settings out."""
    shell = tuning_variables()
    files = input_contents(launcher.machine, [], shell, Path())
    return _checksum(repr([site_identity(launcher, dict(sorted(shell.items())), {}), files]).encode())


def names_in(machine: Machine, cases: Sequence[Case], variables: Mapping[str, str]) -> set[str]:
    """Every word that may name an input file, such as a rank map, a host file, a wrapper or a preloaded library."""
    settings = {*variables.items(), *machine.environment.items(), *pairwise(["", *machine.command])}
    settings.update(setting for case in cases for setting in case.variables.items())
    for line in (*machine.setup, *machine.directives):
        with suppress(ValueError):
            settings.update(pairwise(["", *shlex.split(line)]))
    read = {str(case.setup.options.get(key) or "") for case in cases for key in INPUT_OPTIONS}
    written = {""}
    for label, text in settings:
        names = written if WRITTEN.search(text.rpartition("=")[0] or label) else read
        names.update([text, *re.split(r"[=:,]", text), *text.split()])
    return read - written


def input_contents(machine: Machine, cases: Sequence[Case], variables: Mapping[str, str], launches: Path) -> Contents:
    on_path = (shutil.which(word, path=machine.environment.get("PATH")) for word in machine.command)
    return contents({*names_in(machine, cases, variables), *filter(None, on_path), *machine_files(machine)}, launches)


def machine_files(machine: Machine) -> Iterator[str]:
    """Those that the harness itself reads."""
    yield from (each.partition(":")[2].strip() for each in machine.network if each.lower().startswith("slurm:"))
    if machine.scheduler.endswith(".toml"):
        yield machine.scheduler


def contents(names: Iterable[str], launches: Path) -> Contents:
    """Of those `names` that are files."""
    found = {name: path for name in sorted(names) if (path := _located(name, launches))}
    return {name: [_fingerprint(path, path.stat().st_ctime_ns)] for name, path in found.items()}


def wisdom_contents(cases: Iterable[Case], launches: Path) -> Contents:
    """Launches add their FFT plans to a user's wisdom file, a line each. So its lines are its parts."""
    names = {name for case in cases if isinstance(name := case.setup.options.get("wisdom"), str)}
    lines = {name: path.read_bytes().splitlines() if (path := _located(name, launches)) else [] for name in names}
    return {name: sorted(map(_checksum, lines[name])) for name in sorted(names)}


def _located(name: str, launches: Path) -> Path | None:
    """A name that leads upwards starts from a launch's own folder. The machine's set-up may use variables."""
    from_launch = [os.path.normpath(launches.resolve() / "launch" / name)] if name.startswith("..") else []
    for path in (*from_launch, name, os.path.expanduser(os.path.expandvars(name))):  # noqa: PTH111
        if os.access(path, os.R_OK) and Path(path).is_file():
            return Path(path).resolve()
    return None


@cache
def _fingerprint(path: Path, _changed: int) -> str:
    """A checkpoint is too large to read again before every launch."""
    return checksum(path)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
