"""What this computer lets us use, which in a container is less than it has."""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ROOT = Path("/")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """Our control group and its ancestors, in version 1 and 2: a limit on any of them binds."""
    mount = root / "sys/fs/cgroup"
    yield from (mount, mount / controller)
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, name = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (mount / controllers / level for level in (group, *group.parents))


def _allowed_cpus() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def usable_cores(root: Path = _ROOT) -> int:
    """Physical cores within our affinity mask and CPU quota. Hardware threads do not count."""
    cpus = root / "sys/devices/system/cpu"
    limits = [len({tuple(_words(cpus / f"cpu{n}/topology/thread_siblings_list")) or n for n in _allowed_cpus()})]
    for group in _control_groups(root, "cpu"):
        quota = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if len(quota) == 2 and quota[0].isdecimal():
            limits.append(max(1, int(quota[0]) // int(quota[1])))
    return min(limits)


def processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^(?:model name|CPU part)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.machine()


def confined() -> bool:
    """Whether we may run on only some of the CPUs. A launcher that binds ranks could move them off those."""
    return len(_allowed_cpus()) < (os.cpu_count() or 1)


def usable_memory(root: Path = _ROOT) -> int:
    limits = [int(psutil.virtual_memory().available)]
    for group in _control_groups(root, "memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdecimal():
            limits.append(int(limit[0]))
    return min(limits)


def shared_memory() -> int | None:
    """Free bytes where MPI keeps shared windows, on systems that have such a place."""
    return int(psutil.disk_usage("/dev/shm").free) if Path("/dev/shm").is_dir() else None
