"""Surveys a machine's hosts, and publishes what it finds."""

from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import show_table
from gyrobench.data.records import check_not_records
from gyrobench.data.store import check_no_sweep, locked
from gyrobench.report.findings import publish_findings
from gyrobench.site.machine import Machine
from gyrobench.suites.acceptance.checks import Thresholds
from gyrobench.suites.acceptance.hosts import check_allocated, hosts_to_test, switches_of
from gyrobench.suites.acceptance.report import as_json, sections
from gyrobench.suites.acceptance.runner import Launches
from gyrobench.suites.acceptance.survey import exit_status, ordered_checks, survey
from gyrobench.suites.acceptance.trials import trials_of


def accept_hosts(
    thresholds: Thresholds,
    site: Machine,
    hosts: str | None,
    topology: Path | None,
    parallel: int,
    folder: Path,
    dry_run: bool,
) -> int:
    """Gives the exit status."""
    names = hosts_to_test(site, hosts)
    switches = switches_of(names, topology) if topology else {}
    check_no_sweep(folder)
    checks = ordered_checks(thresholds)
    launches = Launches(checks, site, folder, thresholds.timeout, parallel)
    rows = []
    for name, check in checks.items():
        if trials := trials_of(check.stage, names, switches, thresholds.partners):
            ranks = max(launches.case(name, trial.hosts).setup.ranks for trial in trials)
            rows.append([name, f"{check.program} {check.variant}", str(ranks), str(len(trials) * thresholds.launches)])
        elif check.has_threshold:
            needs = "more hosts" if switches or check.stage == "pair" else "--topology"
            raise InputError(f"check {name} has a threshold, but cannot run without {needs}; or set enabled = false")
    if not rows:
        raise InputError("no check is enabled that can run on these hosts")
    if dry_run:
        show_table(["Check", "Program", "Most ranks", "Launches, before retests"], rows)
        return 0
    site.check_direct()
    check_allocated(site, names)
    with locked(folder):
        launches.open()
        check_not_records(folder / "accept.json")
        (folder / "accept.json").unlink(missing_ok=True)  # an old verdict must not pass for this run's
        outcomes = list(survey(thresholds, names, switches, launches.run))
        publish_findings(
            "accept", "Acceptance", list(sections(outcomes, names, launches.recalled)), as_json(outcomes, names), folder
        )
    return exit_status(outcomes)
