"""The Fortran sources: a clone's own, or the copy that a wheel carries.

The wheel's build runs this file alone, so it imports only the standard library.
"""

import hashlib
import shutil
import subprocess
from pathlib import Path

CARRIED = "fortran"  # the folder inside an installed package
COMMIT = "COMMIT"  # a file that stands in for git

_FOLDERS = ("make", "common", "collectives", "shifter", "skeletons", "solver", "examples")
_SUFFIXES = {".f90", ".inc", ".c", ".h", ".mk", ".sh", ".awk", ".in"}


def clone() -> Path | None:
    """The checkout that this package runs from, if it does."""
    root = Path(__file__).resolve().parents[2]
    return root if (root / "Makefile").is_file() and (root / "harness").is_dir() else None


def source_tree() -> Path:
    return clone() or Path(__file__).parent / CARRIED


def source_files(tree: Path) -> list[Path]:
    """All that `make` and `make install` need, relative to the tree."""
    found = (path for name in _FOLDERS for path in sorted((tree / name).rglob("*")) if path.is_file())
    wanted = (path for path in found if path.suffix in _SUFFIXES or path.name == "Makefile")
    return [Path("Makefile"), *(path.relative_to(tree) for path in wanted)]


def commit_of(tree: Path) -> str:
    if (tree / COMMIT).is_file():
        return (tree / COMMIT).read_text().strip()
    if not (tree / ".git").exists() or not shutil.which("git"):
        return "unknown"
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude", "*"]
    return subprocess.run(describe, cwd=tree, capture_output=True, text=True).stdout.strip() or "unknown"


def digest_of(tree: Path) -> str:
    digest = hashlib.sha256(commit_of(tree).encode())
    for path in source_files(tree):
        digest.update(b"\0" + bytes(path) + b"\0" + (tree / path).read_bytes())
    return digest.hexdigest()


def copy_sources(tree: Path, target: Path) -> None:
    """The commit goes last, so a copy that has it is whole."""
    for path in source_files(tree):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tree / path, target / path)
    (target / COMMIT).write_text(commit_of(tree) + "\n")
