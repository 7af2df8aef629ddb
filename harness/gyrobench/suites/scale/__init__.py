"""From a case to a verdict: how far it scales, what limits it, and how to run it. See docs/scale.md."""

from contextlib import ExitStack
from math import inf
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say
from gyrobench.data.scale import Journal, Request
from gyrobench.data.store import locked
from gyrobench.report.publishing import publish
from gyrobench.running.batch.jobs import cancel_jobs, scheduler_of, show_jobs
from gyrobench.running.batch.tracking import wait_for
from gyrobench.running.campaign import STILL_QUEUED
from gyrobench.site.machine import Machine, load_machine, read_machine
from gyrobench.suites.scale.bench import Unfinished
from gyrobench.suites.scale.scaling import Scaling


def preview_scale(request: Request, machine_file: Path | None, folder: Path) -> None:
    """It needs neither the machine's launcher nor its scheduler, and can do without its modules."""
    try:
        machine = load_machine(machine_file)
    except InputError as error:
        machine = read_machine(machine_file) if machine_file else Machine()
        say(f"Going on without the machine's modules: {error}", stderr=True)
    Scaling(request, machine, folder).preview()


def run_scale(request: Request, machine_file: Path | None, folder: Path, seconds: float | None) -> int:
    """Gives the exit status. Unless the `seconds` are given, it waits for a queue to the end."""
    scaling = Scaling(request, load_machine(machine_file), folder)
    with locked(folder):
        scaling.journal = scaling.journal_for(request)  # another run may have held the lock until now
        if machine_file and machine_file.is_file() and scaling.machine.queued:
            scaling.journal.machine_file, scaling.journal.origin = str(machine_file.resolve()), _origin(folder)
        return _conclude(scaling, machine_file, inf if seconds is None else seconds, resubmit=True)


def carry_on(folder: Path, journal: Journal, machine_file: Path | None, seconds: float) -> int:
    """For `status`. It submits the next trials when the last have ended, but nothing that was stopped."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder))
        except InputError:
            _show_open_jobs(folder, journal, machine_file)
            say("Another 'gyrobench scale' or 'status' is carrying this campaign on.")
            return STILL_QUEUED
        if journal.machine_file and not journal.finished:
            machine = load_machine(machine_file or _own_machine_file(folder, journal))
            if machine.queued:
                return _conclude(Scaling(journal.request, machine, folder), machine_file, seconds, resubmit=False)
        return 0 if publish([folder], folder) and journal.finished else 1


def cancel_scale(folder: Path, journal: Journal, machine_file: Path | None) -> None:
    for sweep in _open_sweeps(folder, journal):
        cancel_jobs(sweep, scheduler_of(sweep, machine_file))


def _conclude(scaling: Scaling, machine_file: Path | None, seconds: float, *, resubmit: bool) -> int:
    folder = scaling.folder
    try:
        scaling.advance(seconds, resubmit=resubmit)
    except Unfinished as reason:
        _show_open_jobs(folder, scaling.journal, machine_file or Path(scaling.journal.machine_file))
        if reason.queued:
            say(f"Jobs remain. 'gyrobench status' on {folder} carries on; 'gyrobench cancel' stops.")
            return STILL_QUEUED
        say("Jobs were stopped before their end. Run 'gyrobench scale' again to submit what they lack.")
        return 1
    return 0 if publish([folder], folder) else 1


def _open_sweeps(folder: Path, journal: Journal) -> list[Path]:
    return [sweep for sweep in journal.sweeps(folder) if not journal.trials[sweep.name].done]


def _show_open_jobs(folder: Path, journal: Journal, machine_file: Path | None) -> None:
    for sweep in _open_sweeps(folder, journal):
        if scheduler := scheduler_of(sweep, machine_file):
            say(f"\n{sweep.name}")
            show_jobs(wait_for(sweep, scheduler, 0))


def _origin(folder: Path) -> str:
    return f"{folder.resolve()}:{folder.stat().st_ino}"


def _own_machine_file(folder: Path, journal: Journal) -> Path:
    """A machine file holds commands, so a folder that may come from anyone does not get to name one."""
    if journal.origin != _origin(folder):
        raise InputError(f"{folder} was moved or copied since it began; give its machine file with --machine")
    return Path(journal.machine_file)
