from gyrobench.base.terminal import say
from gyrobench.base.units import counted
from gyrobench.cli.commands._jobs import SweepFolder, scheduler_of, show_jobs
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.batch.tracking import wait_for

_SECONDS_TO_END = 15


def command(folder: SweepFolder, machine: MachineFile = None) -> None:
    """Cancel a sweep's jobs. Finished launches are kept, and the sweep can be run again."""
    scheduler = scheduler_of(folder, machine)
    ids = [job.id for job in wait_for(folder, scheduler, 0).active.values() if job.id]
    if scheduler and ids:
        scheduler.cancel_jobs(ids)
        show_jobs(wait_for(folder, scheduler, _SECONDS_TO_END))
    say(f"Cancelled {counted(len(ids), 'job')}.")
