"""Runs a command so that nothing of it outlives its time limit, or the harness."""

import atexit
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psutil

from gyrobench.base.signals import forking

_GRACE_SECONDS = 3  # for a launcher to end its ranks on other nodes
_PR_SET_PDEATHSIG = 1

_running: set[subprocess.Popen[bytes]] = set()
_exiting = threading.Event()


def run_alone(
    words: Sequence[str],
    environment: Mapping[str, str],
    timeout: float | None,
    folder: Path | None = None,
    log: IO[bytes] | None = None,
) -> int | None:
    """In a session of its own, all of which ends with it. Gives the exit status, or None if time ran out."""
    how = {"cwd": folder, "stdout": log, "stderr": log, "start_new_session": True, "preexec_fn": _end_with_parent()}
    with suppress(subprocess.TimeoutExpired), started(words, environment, **how) as process:
        return process.wait(timeout)
    return None


@contextmanager
def started(words: Sequence[str], environment: Mapping[str, str], **how: Any) -> Iterator[subprocess.Popen[bytes]]:
    """`environment` is added to ours, and `how` is for Popen."""
    with forking:
        if _exiting.is_set():
            sys.exit()
        process = subprocess.Popen(words, env={**os.environ, **environment}, stdin=subprocess.DEVNULL, **how)
        _running.add(process)
    try:
        yield process
    finally:
        _end([process])
        _running.discard(process)
    if _exiting.is_set():  # we ended it, so its thread must not take it for a failure
        sys.exit()


@atexit.register
def _end_those_of_other_threads() -> None:
    with forking:
        _exiting.set()
    _end(list(_running))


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


def _end(processes: list[subprocess.Popen[bytes]]) -> None:
    # Launchers put ranks in process groups of their own, so the group alone is not enough.
    descendants, deadline = [], time.monotonic() + _GRACE_SECONDS
    try:
        for process in (each for each in processes if each.poll() is None):
            with suppress(psutil.Error):
                descendants += psutil.Process(process.pid).children(recursive=True)
            _send(process, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            for process in processes:
                process.wait(deadline - time.monotonic())
    finally:
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
        for process in processes:
            _send(process, signal.SIGKILL)
            process.wait()


def _send(process: subprocess.Popen[bytes], number: int) -> None:
    try:
        os.killpg(process.pid, number)
    except (ProcessLookupError, PermissionError):  # it leads no group
        process.send_signal(number)
