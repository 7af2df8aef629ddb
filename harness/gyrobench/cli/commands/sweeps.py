"""Running studies: here, in a queue, or through a kit."""

from pathlib import Path
from typing import Annotated

import typer

from gyrobench.cli.commands._shared import DryRun, MachineFile, Programs, Wait, app, dated_folder, wait_seconds
from gyrobench.data.scale import Journal
from gyrobench.report.publishing import conclude, conclude_import, run_and_publish
from gyrobench.running.batch.jobs import cancel_jobs, scheduler_of
from gyrobench.running.batch.tracking import wait_for
from gyrobench.running.kit import Kit, import_kit
from gyrobench.running.preview import preview
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study, shipped_studies
from gyrobench.suites.scale import cancel_scale, carry_on
from gyrobench.suites.scale.demo import run_demo

SweepFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's folder.")]


@app.command("sweep")
def sweep(
    study: Annotated[str, typer.Argument(help=f"A TOML file, or one of: {', '.join(shipped_studies())}.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder. [default: results/STUDY]")] = None,
    machine: MachineFile = None,
    dry_run: DryRun = False,
    wait: Wait = None,
) -> None:
    """Run a study and write its report, or with a scheduler, submit it as jobs.

    Run again, it does only what is missing. Exits with status 1 if a point was wrong or failed, and 3 if jobs
    remain after --wait.
    """
    seconds = wait_seconds(wait)
    measuring = Sweep(load_study(study), load_machine(machine), out or Path("results") / Path(study).stem)
    measuring.check_fits()
    if dry_run:
        preview(measuring)
    else:
        raise typer.Exit(run_and_publish(measuring, seconds))


@app.command("status")
def status(folder: SweepFolder, wait: Wait = None, machine: MachineFile = None) -> None:
    """Show a sweep's jobs, collect their records, and report once all have ended.

    It submits nothing, except the next trials of 'scale'. Exit status: 0 the sweep is complete, 1 points are wrong,
    failed or missing, 3 jobs remain.
    """
    if journal := Journal.find(folder):
        raise typer.Exit(carry_on(folder, journal, machine, wait_seconds(wait) or 0))
    raise typer.Exit(conclude(folder, wait_for(folder, scheduler_of(folder, machine), wait_seconds(wait) or 0)))


@app.command("cancel")
def cancel(folder: SweepFolder, machine: MachineFile = None) -> None:
    """Cancel a sweep's jobs. Finished launches are kept, and the sweep can be run again."""
    if journal := Journal.find(folder):
        cancel_scale(folder, journal, machine)
    else:
        cancel_jobs(folder, scheduler_of(folder, machine))


@app.command("kit")
def kit(
    study: Annotated[str, typer.Argument(help="A TOML file, or the name of a shipped study.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder. [default: STUDY-kit]")] = None,
    machine: MachineFile = None,
) -> None:
    """Write a study's sources and job scripts, for a cluster with no Python.

    'gyrobench import' reads the records that come back.
    """
    loaded, made = load_study(study, elsewhere=True), Kit(out or Path(f"{Path(study).stem}-kit"), machine)
    made.write(loaded.title or loaded.program, [made.sweep(loaded)])


@app.command("import")
def import_(
    kit: Annotated[Path, typer.Argument(metavar="KIT", help="The kit's folder, back from the cluster.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The sweep's folder. [default: results/KIT]")] = None,
) -> None:
    """Collect the records of a kit, and report on them.

    Exits with status 1 if a point is wrong, failed or missing.
    """
    folder = out or Path("results") / kit.resolve().name
    raise typer.Exit(conclude_import(folder, import_kit(kit, folder)))


@app.command("demo")
def demo(
    names: Programs = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: results/demo-DATE-TIME]")] = None,
    machine: MachineFile = None,
) -> None:
    """Run short sweeps and 'scale nemorb', sized to this machine, into one report that opens with a verdict."""
    raise typer.Exit(run_demo(names, load_machine(machine), out or dated_folder("demo")))
