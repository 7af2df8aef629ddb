"""The papers' findings, put to the test. Each file here is one paper, and defines `PAPER`."""

from collections.abc import Sequence
from dataclasses import replace

from gyrobench.base.discovery import modules_in
from gyrobench.base.errors import InputError, unknown
from gyrobench.suites.claims._claim import Paper
from gyrobench.suites.claims._experiment import Experiment


def all_papers() -> list[Paper]:
    return [module.PAPER for module in modules_in(__name__)]


def chosen_papers(names: Sequence[str]) -> list[Paper]:
    """The papers that are named, and of the others only the claims that are. No name chooses everything."""
    papers = all_papers()
    valid = [paper.name for paper in papers] + [claim.name for paper in papers for claim in paper.claims]
    wanted = [name.strip().lower() for name in names]
    for name in wanted:
        if name not in valid:
            raise InputError(unknown("paper or claim", name, valid))
    narrowed = (
        replace(paper, claims=[claim for claim in paper.claims if not wanted or {paper.name, claim.name} & {*wanted}])
        for paper in papers
    )
    return [paper for paper in narrowed if paper.claims]


def experiments_of(papers: Sequence[Paper]) -> list[Experiment]:
    return list(dict.fromkeys(each for paper in papers for claim in paper.claims for each in claim.experiments))
