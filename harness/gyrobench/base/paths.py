"""Makes the relative paths in a study or a machine file absolute, since each launch runs in a folder of its own.

Files that a launch writes, such as a checkpoint, are left alone, and land in that folder.
"""

import re
from pathlib import Path
from typing import Any

from pydantic import AfterValidator, ValidationInfo

INPUT_OPTIONS = ("rank_map", "restart")
# In a flag or a variable, these words mark a file that is written, not read.
WRITTEN = re.compile(r"(?i)>$|^-[oe]$|(?<![a-z])(log|out|output|err|error|debug|trace|report|stats)(file)?(?![a-z])")
_NAMES_A_FILE = re.compile(r"(?i)file(name)?$|^-f$|^\$?LD_PRELOAD$")


def _anchored(label: str, value: Any, info: ValidationInfo) -> Any:
    """`label` is the option, flag or variable that is given the value."""
    if isinstance(value, list):
        return [_anchored(label, each, info) for each in value]
    if not (info.context and value and isinstance(value, str)) or value.startswith("/"):
        return value
    folder: Path | None = info.context["folder"]
    if label in (*INPUT_OPTIONS, "wisdom"):
        if not folder:
            raise ValueError(f"{label} = {value!r} is on this computer; give its absolute path on the cluster")
        path = folder / value
        if not (path.parent.is_dir() if label == "wisdom" else path.is_file()):
            raise ValueError(f"there is no {str(path)!r} for {label}; a relative path starts from this file's folder")
    # What a launcher or a library makes of a word is not known, so it is taken for a path only if the file is there.
    elif not (folder and _NAMES_A_FILE.search(label) and not WRITTEN.search(label) and (folder / value).is_file()):
        return value
    return str((folder / value).parent.resolve() / Path(value).name)


def _in_table(table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    return {key: _anchored(key, value, info) for key, value in table.items()}


def _in_command(words: list[str], info: ValidationInfo) -> list[str]:
    anchored = []
    for before, word in zip(["", *words], words, strict=False):
        flag, equals, value = word.rpartition("=")
        anchored.append(flag + equals + _anchored(flag or before, value, info))
    return anchored


Anchored = AfterValidator(_in_table)
AnchoredCommand = AfterValidator(_in_command)
