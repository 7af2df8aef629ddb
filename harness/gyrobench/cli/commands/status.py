import typer

from gyrobench.cli.commands._jobs import SweepFolder, Wait, conclude, scheduler_of, seconds_to_wait
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.batch.tracking import wait_for


def command(folder: SweepFolder, wait: Wait = None, machine: MachineFile = None) -> None:
    """Show a sweep's jobs, collect their records, and report once all have ended.

    It submits nothing. Exit status: 0 the sweep is complete, 1 points are wrong, failed or missing, 3 jobs remain.
    """
    raise typer.Exit(conclude(folder, wait_for(folder, scheduler_of(folder, machine), seconds_to_wait(wait))))
