"""Asks a command a question, such as a scheduler for its queue or a program for its plan."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE, CompletedProcess, TimeoutExpired

from gyrobench.base.errors import InputError
from gyrobench.base.process import started


def ask(
    words: Sequence[str],
    name: str = "",
    environment: Mapping[str, str] = {},
    folder: Path | None = None,
    *,
    seconds: float = 120,
    check: bool = True,
) -> CompletedProcess[str]:
    """An error calls the command by its `name`, or else by its first two words. With `check`, a failure is one."""
    name = name or " ".join(words[:2])
    try:
        with started(words, environment, cwd=folder, stdout=PIPE, stderr=PIPE) as process:
            output, errors = map(os.fsdecode, process.communicate(timeout=seconds))
    except TimeoutExpired:
        raise InputError(f"{name} gave no answer in {seconds} s") from None
    if check and process.returncode:
        complaint = " ".join((errors or output).split()) or f"exit status {process.returncode}"
        if len(complaint) > 400:
            complaint = f"{complaint[:200]} ... {complaint[-200:]}"
        raise InputError(f"{name} failed: {complaint}")
    return CompletedProcess(words, process.returncode, output, errors)
