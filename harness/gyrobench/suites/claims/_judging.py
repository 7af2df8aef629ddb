"""Runs the experiments of some papers' claims, and publishes the verdicts."""

from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.terminal import say, show_table
from gyrobench.running.campaign import STILL_QUEUED, carry_out
from gyrobench.running.preview import preview
from gyrobench.suites.claims import _page as page
from gyrobench.suites.claims import experiments_of
from gyrobench.suites.claims._claim import Paper
from gyrobench.suites.claims._running import Agenda, Means, agenda_for, keep_plan
from gyrobench.suites.claims._verdicts import judge


def list_claims(papers: list[Paper]) -> None:
    rows = ([each.name, c.name, c.title, page.deciding_machine(c)] for each in papers for c in each.claims)
    show_table(["Paper", "Claim", "Finding", "Decided on"], rows)


def run_claims(papers: list[Paper], means: Means, folder: Path, dry_run: bool) -> int:
    """Gives the exit status."""
    agenda = agenda_for(experiments_of(papers), means, folder)
    _announce(agenda, dry_run)
    if dry_run:
        return 0
    for experiment in agenda.plans:
        keep_plan(experiment, means.machine, folder)
    queued = carry_out(agenda.sweeps)
    return _publish(papers, folder, folder) or (STILL_QUEUED if queued else 0)


def judge_kept(papers: list[Paper], source: Path, folder: Path) -> int:
    if not any((source / experiment.name).is_dir() for experiment in experiments_of(papers)):
        raise InputError(f"{source} keeps no records for these claims; give the --out of an earlier run")
    return _publish(papers, source, folder)


def _publish(papers: list[Paper], source: Path, folder: Path) -> int:
    judged = [judge(paper, source) for paper in papers]
    show_table(page.HEADER, page.rows(judged))
    say(f"\n{page.tally(judged)}\nReport: {page.write_claims(judged, folder)}")
    if failed := [results.folder for each in judged for results in page.all_results(each) if page.unsound(results)]:
        say(f"Points were wrong or failed in {', '.join(map(str, failed))}. The page says why.", stderr=True)
        return 1
    return 0


def _announce(agenda: Agenda, dry_run: bool) -> None:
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
