"""Locks that the kernel gives up when their holder dies."""

import errno
import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gyrobench.base.errors import InputError


@contextmanager
def held(path: Path, patience: float, refusal: str) -> Iterator[None]:
    deadline = time.monotonic() + patience
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise InputError(refusal) from None
                time.sleep(0.2)
                continue
            except OSError as error:
                # Some parallel file systems are mounted without locks.
                if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                    raise
            break
        yield
