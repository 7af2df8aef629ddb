"""Ends the harness by an exception when it is told to stop. The default action would orphan its launches."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RETRY_SECONDS = 0.01

# Held from before a fork until the child is on record. The exception waits for that.
forking = threading.Lock()


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """The exit status is 128 plus the first signal. Later ones are ignored, lest they cut the clearing up short."""
    received: list[int] = []

    def on_signal(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            leave()

    def leave(*_: object) -> None:
        if not forking.locked():
            sys.exit(128 + received[0])
        leave_soon()

    def leave_soon() -> None:
        signal.signal(signal.SIGALRM, leave)
        signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)

    # Python prints and then drops an exception that is raised in a finaliser.
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: leave_soon() if received and lost.exc_type is SystemExit else report(lost)
    heeded = [
        each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN
    ]
    for number in heeded:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        sys.unraisablehook = report
        for number in heeded:
            signal.signal(number, signal.SIG_IGN if received else signal.SIG_DFL)
        if received:  # a library may have turned the exception into one of its own
            signal.setitimer(signal.ITIMER_REAL, 0)
            sys.exit(128 + received[0])
