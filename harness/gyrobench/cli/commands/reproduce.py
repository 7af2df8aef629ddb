from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say, show_table
from gyrobench.cli.commands._preview import preview
from gyrobench.cli.commands._shared import MachineFile
from gyrobench.running.campaign import STILL_QUEUED, carry_out
from gyrobench.site.machine import load_machine
from gyrobench.stats.estimates import FEWEST_LAUNCHES

if TYPE_CHECKING:
    from gyrobench.suites.claims._running import Agenda


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Papers or claims. [default: all]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="[default: results/claims, or results/claims-MACHINE]")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Launch nothing, and judge the records kept in DIR.")
    ] = None,
    machine: MachineFile = None,
    link: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A machine file of two hosts, for the masking rate.")
    ] = None,
    assistant_cpus: Annotated[
        str, typer.Option(metavar="A,B", help="CPUs of a node that no rank computes on, one for each of its ranks.")
    ] = "",
    simulate: Annotated[bool, typer.Option(help="Run the simulations, on this computer.")] = True,
    launches: Annotated[
        int | None, typer.Option(min=FEWEST_LAUNCHES, max=1000, help="For each point. [default: the study's]")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what it would run and cost, and stop.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Name the claims and what decides each, and stop.")] = False,
) -> None:
    """Test the papers' findings on this machine, and write one page of verdicts.

    Studies at a paper's own scale run only if the machine holds them. Run again, it does only what is missing.
    Whatever the verdicts, it exits with status 0; with 1 if a point was wrong or failed, and 3 while a scheduler
    still has its jobs.
    """
    from gyrobench.suites.claims import _page as page
    from gyrobench.suites.claims import chosen_papers, experiments_of
    from gyrobench.suites.claims._running import Means, agenda_for, keep_plan
    from gyrobench.suites.claims._verdicts import judge

    papers = chosen_papers(names or [])
    experiments = experiments_of(papers)
    if listing:
        rows = ([each.name, c.name, c.title, page.deciding_machine(c)] for each in papers for c in each.claims)
        show_table(["Paper", "Claim", "Finding", "Decided on"], rows)
        return
    folder = out or Path("results") / (f"claims-{machine.stem}" if machine and not source else "claims")
    queued = False
    if source:
        if link or assistant_cpus or launches or dry_run:
            raise InputError("--from launches nothing; leave out --link, --assistant-cpus, --launches and --dry-run")
        if not any((source / experiment.name).is_dir() for experiment in experiments):
            raise InputError(f"{source} keeps no records for these claims; give the --out of an earlier run")
    else:
        means = Means(load_machine(machine), load_machine(link) if link else None, simulate, assistant_cpus, launches)
        agenda = agenda_for(experiments, means, folder)
        _announce(agenda, dry_run)
        if dry_run:
            return
        for experiment in agenda.plans:
            keep_plan(experiment, means.machine, folder)
        queued = carry_out(agenda.sweeps)

    judged = [judge(paper, source or folder) for paper in papers]
    show_table(page.HEADER, page.rows(judged))
    say(f"\n{page.tally(judged)}\nReport: {page.write_claims(judged, folder)}")
    if failed := [results.folder for each in judged for results in page.all_results(each) if page.unsound(results)]:
        say(f"Points were wrong or failed in {', '.join(map(str, failed))}. The page says why.", stderr=True)
        raise typer.Exit(1)
    if queued:
        raise typer.Exit(STILL_QUEUED)


def _announce(agenda: "Agenda", dry_run: bool) -> None:
    for name, reason in agenda.left_out.items():
        say(f"Leaving out {name}: {reason}.", stderr=True)
    if agenda.left_out and not (agenda.plans or agenda.sweeps):
        say("This machine can run nothing for these claims.", stderr=True)
    if dry_run:
        for experiment in agenda.plans:
            say(f"\n{experiment.name}: a plan, with no launch.")
        for sweep in agenda.sweeps:
            say(f"\n{sweep.folder.name}:")
            preview(sweep)
