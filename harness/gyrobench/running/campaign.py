"""Carries out sweeps together: here and now, or as jobs in a queue."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from gyrobench.base.terminal import say
from gyrobench.data.store import Store, locked
from gyrobench.running.batch.dealing import cost_of
from gyrobench.running.batch.submitting import submit
from gyrobench.running.batch.tracking import wait_for
from gyrobench.running.pace import Pace, progress_bar
from gyrobench.running.sweep import Sweep, case_title

STILL_QUEUED = 3  # an exit status


def carry_out(
    sweeps: Sequence[Sweep],
    collected: Callable[[Sweep], None] = lambda _: None,
    *,
    quiet: bool = False,
    in_step: bool = False,
    pace: Pace | None = None,
) -> bool:
    """Does what they lack, and says whether jobs remain in a queue.

    `collected` hears whenever a store may have grown. A terminal shows a bar, and a log a line a launch unless `quiet`.
    Sweeps that keep `in_step` all stop after a round in which a launch failed, so that none is left to run alone.
    A campaign of several calls gives each the same `pace`, and so has one count and one time left.
    """
    machines = {sweep: sweep.launcher.machine for sweep in sweeps}
    schedulers = {sweep: system for sweep, site in machines.items() if site.queued and (system := site.batch_system())}
    if jobs := submit(schedulers):
        say(f"Submitted {cost_of(jobs)}. They need no harness, so you may log out.")
    queued = False
    for sweep, scheduler in schedulers.items():
        queued |= bool(wait_for(sweep.folder, scheduler, 0).active)
        sweep.store = Store(sweep.folder)
        collected(sweep)
    if queued:
        say("Jobs are still queued. Run this again to collect them.", stderr=True)
    _run_rounds(
        [sweep for sweep, site in machines.items() if not site.queued], collected, quiet, in_step, pace or Pace()
    )
    return queued


def _run_rounds(
    sweeps: Sequence[Sweep], collected: Callable[[Sweep], None], quiet: bool, in_step: bool, pace: Pace
) -> None:
    """A round goes over every case of every sweep, so that a machine's drift falls on all points alike."""
    with ExitStack() as stack, progress_bar(quiet) as show:
        for sweep in sweeps:
            stack.enter_context(locked(sweep.folder))
            sweep.open()
            collected(sweep)
        remaining = sum(sweep.remaining() for sweep in sweeps)
        for turn in range(max((sweep.study.launches for sweep in sweeps), default=0)):
            for sweep, (case, variants) in ((each, launch) for each in sweeps for launch in each.due(turn)):
                title = f"{sweep.folder.name}: {case_title(case)}"
                # A simulation of four times the ranks can take fifteen times as long, so earlier ones foretell nothing.
                left = "" if sweep.launcher.machine.simulated else pace.time_left(remaining)
                show(pace.done, pace.done + remaining + pace.later, title, left)
                began, before = time.monotonic(), remaining
                sweep.launch(case, variants)
                remaining = sum(each.remaining() for each in sweeps)
                pace.note(before - remaining, time.monotonic() - began)
                collected(sweep)
            if in_step and any(sweep.failed for sweep in sweeps):
                return
