import time
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import show_table
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.data.records import check_not_records
from gyrobench.data.store import check_no_sweep, locked
from gyrobench.site.machine import load_machine
from gyrobench.suites.acceptance.checks import load_thresholds
from gyrobench.suites.acceptance.hosts import check_allocated, hosts_to_test, switches_of
from gyrobench.suites.acceptance.runner import Launches
from gyrobench.suites.acceptance.survey import ordered_checks, survey
from gyrobench.suites.acceptance.trials import trials_of


def command(
    hosts: Annotated[
        str | None, typer.Option(metavar="LIST", help="Such as n[01-64]. [default: the machine file's, or the job's]")
    ] = None,
    topology: Annotated[Path | None, typer.Option(metavar="FILE", help="Slurm's topology.conf: test switches.")] = None,
    thresholds: Annotated[Path | None, typer.Option(metavar="FILE", help="Limits, and changes to the checks.")] = None,
    parallel: Annotated[int, typer.Option(min=1, help="The most launches at once, on different hosts.")] = 32,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: results/accept-DATE-TIME]")] = None,
    machine: MachineFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the checks, and run nothing.")] = False,
) -> None:
    """Run short skeletons on each node, on pairs and switches, and across the machine, and name the outliers.

    Run again into the same folder, it does only what is missing.
    Exits with status 1 if a host, link or switch is named, or a threshold is missed.
    """
    from gyrobench.report.findings import publish_findings
    from gyrobench.suites.acceptance.report import as_json, sections

    limits = load_thresholds(thresholds)
    site = load_machine(machine)
    names = hosts_to_test(site, hosts)
    switches = switches_of(names, topology) if topology else {}
    folder = out or Path("results") / time.strftime("accept-%Y%m%d-%H%M%S")
    check_no_sweep(folder)
    checks = ordered_checks(limits)
    launches = Launches(checks, site, folder, limits.timeout, parallel)
    rows = []
    for name, check in checks.items():
        if trials := trials_of(check.stage, names, switches, limits.partners):
            ranks = max(launches.case(name, trial.hosts).setup.ranks for trial in trials)
            rows.append([name, f"{check.program} {check.variant}", str(ranks), str(len(trials) * limits.launches)])
        elif check.has_threshold:
            needs = "more hosts" if switches or check.stage == "pair" else "--topology"
            raise InputError(f"check {name} has a threshold, but cannot run without {needs}; or set enabled = false")
    if not rows:
        raise InputError("no check is enabled that can run on these hosts")
    if dry_run:
        show_table(["Check", "Program", "Most ranks", "Launches, before retests"], rows)
        return
    site.check_direct()
    check_allocated(site, names)
    with locked(folder):
        launches.open()
        check_not_records(folder / "accept.json")
        (folder / "accept.json").unlink(missing_ok=True)  # an old verdict must not pass for this run's
        outcomes = list(survey(limits, names, switches, launches.run))
        publish_findings(
            "accept", "Acceptance", list(sections(outcomes, names, launches.recalled)), as_json(outcomes, names), folder
        )
    if any(outcome.findings for outcome in outcomes):
        raise typer.Exit(1)
