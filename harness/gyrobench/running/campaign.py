"""Carries out sweeps together: here and now, or as jobs in a queue."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from gyrobench.base.terminal import console, say
from gyrobench.data.store import Store, locked
from gyrobench.running.batch.submitting import submit
from gyrobench.running.batch.tracking import wait_for
from gyrobench.running.sweep import Sweep, case_title

STILL_QUEUED = 3  # an exit status


def carry_out(
    sweeps: Sequence[Sweep],
    collected: Callable[[Sweep], None] = lambda _: None,
    *,
    quiet: bool = False,
    in_step: bool = False,
) -> bool:
    """Does what they lack, and says whether jobs remain in a queue.

    `collected` hears whenever a store may have grown. A terminal shows a bar, and a log a line a launch unless `quiet`.
    Sweeps that keep `in_step` all stop after a round in which a launch failed, so that none is left to run alone.
    """
    machines = {sweep: sweep.launcher.machine for sweep in sweeps}
    schedulers = {sweep: system for sweep, site in machines.items() if site.queued and (system := site.batch_system())}
    submit(schedulers)
    queued = False
    for sweep, scheduler in schedulers.items():
        queued |= bool(wait_for(sweep.folder, scheduler, 0).active)
        sweep.store = Store(sweep.folder)
        collected(sweep)
    if queued:
        say("Jobs are still queued. Run this again to collect them.", stderr=True)
    _run_rounds([sweep for sweep, site in machines.items() if not site.queued], collected, quiet, in_step)
    return queued


def _run_rounds(sweeps: Sequence[Sweep], collected: Callable[[Sweep], None], quiet: bool, in_step: bool) -> None:
    """A round goes over every case of every sweep, so that a machine's drift falls on all points alike."""
    terminal = console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    # Redrawing takes a core from the ranks, so it is done between launches only.
    bar = Progress(*columns, console=terminal, auto_refresh=False, transient=True, disable=not terminal.is_terminal)
    with ExitStack() as stack, bar:
        for sweep in sweeps:
            stack.enter_context(locked(sweep.folder))
            sweep.open()
            collected(sweep)
        total = sum(sweep.remaining() for sweep in sweeps)
        task = bar.add_task("", total=total)
        for turn in range(max((sweep.study.launches for sweep in sweeps), default=0)):
            for sweep, (case, variants) in ((each, launch) for each in sweeps for launch in each.due(turn)):
                done, text = (
                    total - sum(each.remaining() for each in sweeps),
                    f"{sweep.folder.name}: {case_title(case)}",
                )
                bar.update(task, description=text, completed=done, refresh=True)
                if not (terminal.is_terminal or quiet):
                    say(f"[{done}/{total}] {text}", stderr=True)
                sweep.launch(case, variants)
                collected(sweep)
            if in_step and any(sweep.failed for sweep in sweeps):
                return
