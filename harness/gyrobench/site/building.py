"""Compiles the programs: in a clone's build/, or for an installed package in a cache with a folder a toolchain."""

import hashlib
import json
import os
import platform
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from gyrobench.base.asking import ask
from gyrobench.base.errors import InputError
from gyrobench.base.files import held
from gyrobench.base.process import started
from gyrobench.base.terminal import say
from gyrobench.site import host
from gyrobench.site.sources import COMMIT, clone, commit_of, copy_sources, digest_of, source_tree

# What make reads, then what changes a compiler wrapper without changing its path.
_TOOLCHAIN_VARIABLES = (
    *("FC", "CC", "FFLAGS", "CFLAGS", "CAFFLAGS", "LDFLAGS", "OPENMP", "CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH"),
    *("FFTW_ROOT", "FFTW_INC", "FFTW_LIBS", "FFTW_MPI_LIBS", "SCALAPACK_LIBS"),
    *("PE_ENV", "CRAY_CPU_TARGET", "CRAY_MPICH_VERSION", "I_MPI_F90", "I_MPI_FC", "I_MPI_ROOT"),
    *("OMPI_FC", "OMPI_FCFLAGS", "OMPI_LDFLAGS", "OMPI_LIBS", "MPICH_FC"),
)
_FINISHED = "toolchain.json"
_BUILD_SECONDS = 3600  # that we wait for another process's build


def named_build() -> Path | None:
    named = os.environ.get("GYROBENCH_BUILD")
    return Path(named).absolute() if named else None


def build_folder() -> Path:
    return named_build() or (clone() or _cache_folder()) / "build"


def mpi_compiler() -> str:
    """As the Makefile chooses it."""
    return (shlex.split(os.environ.get("FC", "")) or [*filter(shutil.which, ["mpifort", "mpif90"]), "mpifort"])[0]


def toolchain() -> dict[str, str]:
    settings = {name: os.environ[name] for name in _TOOLCHAIN_VARIABLES if name in os.environ}
    compilers = {"Fortran compiler": mpi_compiler(), "C compiler": (shlex.split(settings.get("CC", "")) or ["cc"])[0]}
    described = {role: _describe(shutil.which(name)) for role, name in compilers.items()}
    # A home folder may be shared by several kinds of node.
    processor = host.processor() if _targets_this_processor(settings | described) else platform.machine()
    return {**settings, **described, "processor": processor, "sources": _source_digest()}


def _targets_this_processor(toolchain: dict[str, str]) -> bool:
    """As our default flags do, some flags ask for, and NVIDIA's compiler does unasked."""
    said = " ".join(toolchain.get(name, "") for name in ("FC", "CC", "FFLAGS", "CFLAGS", "Fortran compiler"))
    return "FFLAGS" not in toolchain or bool(re.search(r"(?i)native\b|[-=]x?host\b|-fast\b|nvfortran", said))


@cache
def _describe(compiler: str | None) -> str:
    if not compiler:
        return "none"
    version = ""
    with suppress(OSError, InputError):
        version = ask([compiler, "--version"], seconds=30, check=False).stdout
    return f"{Path(compiler).resolve()}: {version.strip().partition(chr(10))[0]}"


@cache
def _source_digest() -> str:
    return digest_of(source_tree())


def _cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gyrobench"
    key = hashlib.sha256(json.dumps(toolchain()).encode()).hexdigest()[:16]
    return Path(os.environ.get("GYROBENCH_CACHE") or default).absolute() / key


def make(settings: Sequence[str] = (), jobs: int | None = None, log: IO[bytes] | None = None) -> int:
    """Gives make's exit status."""
    if not shutil.which("make"):
        raise InputError("cannot find make; install GNU make")
    if tree := clone():
        return _run_make(tree, settings, jobs, log)
    tree = _cache_folder()
    tree.mkdir(parents=True, exist_ok=True)
    with held(tree / ".lock", _BUILD_SECONDS, f"another gyrobench is building in {tree}; wait for it"):
        # Beside a copy of the sources, make sees only relative paths, and so no space in a folder's name.
        if not (tree / COMMIT).exists():
            copy_sources(source_tree(), tree)
        status = _run_make(tree, [f"COMMIT={commit_of(tree)}", *settings], jobs, log)
        if status == 0 and any(tree.glob("build/bin/*")):
            (tree / _FINISHED).write_text(json.dumps(toolchain(), indent=1))
    return status


def _run_make(tree: Path, settings: Sequence[str], jobs: int | None, log: IO[bytes] | None) -> int:
    folder = build_folder()
    # Spelt as a plain `make` spells it, so that the two share what they have compiled.
    build = folder.relative_to(tree) if folder.is_relative_to(tree) else folder
    words = ["make", "--no-print-directory", f"-j{jobs or min(host.usable_cores(), 16)}", f"BUILD={build}", *settings]
    with started(words, {}, cwd=tree, stdout=log, stderr=log) as process:
        return process.wait()


def build_if_new(simulated: bool) -> None:
    """An installed package compiles itself when it first meets a toolchain. The simulator waits until it is wanted."""
    if clone() or named_build() or (shutil.which("gyrobench-transpose") and not simulated):
        return
    tree = _cache_folder()
    done = tree / ("build/simgrid/bin/gyrobench-simulate" if simulated else _FINISHED)
    if done.exists():
        return
    if not simulated and not shutil.which(mpi_compiler()):
        raise InputError(f"cannot find {mpi_compiler()} to build the programs with; load an MPI, or set FC")
    tree.mkdir(parents=True, exist_ok=True)
    say(f"Building the programs, once for this toolchain, in {tree}", stderr=True)
    log = tree / "make.log"
    with log.open("wb") as file:
        status = make(["simgrid" if simulated else "SIMGRID=no"], log=file)
    if status or not done.exists():
        cause = re.search(r"(?im)^(skipped gyrobench|.*(error|not found)).*", log.read_text(errors="replace"))
        raise InputError(f"the build failed: {cause[0] if cause else 'no program was made'}; see {log}")


def programs_folder(simulated: bool) -> Path:
    return build_folder() / ("simgrid/bin" if simulated else "bin")


def find_executable(name: str, simulated: bool = False) -> Path | None:
    """In the build folder, or else on the path. A folder that the user names is the only place looked in."""
    found = shutil.which(name, path=programs_folder(simulated))
    if not found and not simulated and not named_build():
        found = shutil.which(name)
    if not found:
        build_if_new(simulated)
        found = shutil.which(name, path=programs_folder(simulated))
    return Path(found).absolute() if found else None
