"""Drafts a machine file from what this computer, and its scheduler, say of themselves."""

import json
import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gyrobench.base.asking import ask
from gyrobench.base.errors import InputError
from gyrobench.site import host
from gyrobench.site.building import mpi_compiler
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import Machine

_SUBMITTERS = {"pjm": "pjsub", "lsf": "bsub", "pbs": "qsub"}
_SLURM_FILES = ("/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf")

Entry = tuple[str, Any, str]  # the key; its value, or None if the user must give it; a remark


def detect_scheduler() -> str | None:
    """Clients with no configuration would search the network for a controller, and so do not count."""
    if sinfo := shutil.which("sinfo"):
        folders = [*map(Path, _SLURM_FILES), Path(sinfo).resolve().parents[1] / "etc"]
        if os.environ.get("SLURM_CONF") or any((folder / "slurm.conf").exists() for folder in folders):
            return "slurm"
    return next((name for name, command in _SUBMITTERS.items() if shutil.which(command)), None)


def draft_machine(scheduler: str | None) -> str:
    entries = [("name", socket.gethostname().partition(".")[0], "")]
    shape = _slurm() if scheduler == "slurm" else _unknown_cluster() if scheduler else _this_computer()
    lines = ["# A draft by `gyrobench doctor`. docs/clusters.md describes every key."]
    for key, value, remark in [*entries, ("scheduler", scheduler or "none", ""), *shape, *_toolchain(scheduler)]:
        line = f"# {key} =" if value is None else f"{key} = {json.dumps(value, ensure_ascii=False)}"
        lines.append(f"{line:<32} # {remark}" if remark else line)
    return "\n".join(lines) + "\n"


def _output(*words: str) -> str:
    with suppress(OSError, InputError):
        answer = ask(words)
        return answer.stdout + answer.stderr
    return ""


def _this_computer() -> Iterator[Entry]:
    yield "nodes", 1, ""
    yield "cores_per_node", host.usable_cores(), "physical cores"


def _unknown_cluster() -> Iterator[Entry]:
    yield "nodes", None, "needed: the most that a job may have"
    yield "cores_per_node", None, "needed: physical cores of a compute node"
    yield "memory_per_node", None, 'such as "256 GiB"'
    yield "time_limit", None, 'of a job, such as "12:00:00"'
    yield "partition", None, "the queue"
    yield "account", None, "if the site charges one"


def _slurm() -> Iterator[Entry]:
    """The default partition's commonest kind of node."""
    listing = _output("sinfo", "--noheader", "--exact", "--format=%P %D %X %Y %m %l %s")
    rows = re.findall(r"^(\S+) (\d+) (\d+) (\d+) (\d+) (\S+) \d+-?(\S*)$", listing, re.MULTILINE)
    if not rows:
        raise InputError("sinfo lists no partition; is Slurm's controller up?")
    partition, nodes, sockets, cores, megabytes, limit, most = max(rows, key=lambda row: ("*" in row[0], int(row[1])))
    others = ", ".join(dict.fromkeys(row[0].rstrip("*") for row in rows if row[0] != partition))
    yield "partition", partition.rstrip("*"), others and f"there are also: {others}"
    yield "account", os.environ.get("SBATCH_ACCOUNT"), "if the site charges one"
    yield "nodes", min(int(nodes), int(most if most.isdecimal() else nodes)), "the most that a job may have"
    yield "cores_per_node", int(sockets) * int(cores), "physical cores"
    # A node whose memory was never configured has 1 MiB.
    yield "memory_per_node", f"{megabytes} MiB" if int(megabytes) > 1 else None, ""
    hours = f"00:{limit.zfill(5)}" if limit.count(":") == 1 else limit
    yield "time_limit", hours if ":" in limit else None, "of a job; a QOS may allow less"


def _toolchain(scheduler: str | None) -> Iterator[Entry]:
    if os.environ.get("PE_ENV") and shutil.which("ftn"):
        yield "preset", "cray", ""
        yield "launcher", "srun" if scheduler == "slurm" else "pals", ""
    elif shutil.which("mpiifx") and shutil.which("ifx"):
        yield "preset", "intel", ""
    elif scheduler == "pjm":
        yield "launcher", "fujitsu", ""
    else:
        yield from _launcher(scheduler)
    modules = [name for name in os.environ.get("LOADEDMODULES", "").split(":") if name]
    yield "modules", modules, "those loaded now"


def _launcher(scheduler: str | None) -> Iterator[Entry]:
    """The MPI's own launcher always suits its library. srun does only with the right plug-in."""
    try:
        name = find_launcher(Machine()).name
    except InputError:
        yield "launcher", "srun" if scheduler == "slurm" else None, f"no mpirun was found for {mpi_compiler()}"
        return
    pmix = scheduler == "slurm" and name == "openmpi" and "pmix" in _output("srun", "--mpi=list")
    yield "launcher", name, 'or "srun", with command = ["srun", "--mpi=pmix"]' if pmix else ""
