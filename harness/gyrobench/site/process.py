"""Runs a command so that nothing of it outlives its time limit, or the harness."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from gyrobench.site.launchers import Command

_GRACE_SECONDS = 3  # for a launcher to end its ranks on other nodes
_PR_SET_PDEATHSIG = 1


def run_command(
    command: Command, timeout: float | None, *, folder: Path | None = None, log: IO[bytes] | None = None
) -> int | None:
    """Gives the exit status, or None if time ran out."""
    process = subprocess.Popen(
        command.words,
        env=os.environ | command.environment,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
        preexec_fn=_end_with_parent(),
    )
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        _end(process)


def _end_with_parent() -> Callable[[], None] | None:
    """If the harness is killed outright, the launch must not run on and disturb the resumed sweep's timings."""
    if sys.platform != "linux":
        return None
    prctl, harness = ctypes.CDLL(None).prctl, os.getpid()

    def in_child() -> None:
        prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))
        if os.getppid() != harness:  # it died before the request was in place
            os._exit(1)

    return in_child


def _end(process: subprocess.Popen[bytes]) -> None:
    # Launchers put ranks in process groups of their own, so the group alone is not enough.
    descendants = []
    if process.poll() is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    process.wait()
