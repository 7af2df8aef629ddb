"""The kept run is current, and the manual says what its records give."""

from pathlib import Path

import pytest

from gyrobench.report import page
from gyrobench.suites.claims import all_papers
from gyrobench.suites.claims._experiment import Site
from gyrobench.suites.claims._page import all_results, rows, unsound, write_claims
from gyrobench.suites.claims._verdicts import judge

ROOT = Path(__file__).parents[2]
KEPT = ROOT / "results/reference/claims"


@pytest.fixture(scope="module")
def judged():
    return [judge(paper, KEPT) for paper in all_papers()]


def test_it_has_a_figure_from_every_experiment_that_needs_no_cluster(judged):
    for finding in (finding for each in judged for finding in each.findings):
        wanted = {each.name for each in finding.claim.experiments if each.site is not Site.CLUSTER}
        assert {each.evidence.experiment.name for each in finding.observations} == wanted, finding.gaps
    assert not any(unsound(results) or results.pending for each in judged for results in all_results(each))


def test_the_manual_has_its_verdicts(judged):
    lines = (ROOT / "docs/claims.md").read_text(encoding="utf-8").replace("`", "").splitlines()
    assert not [row for row in rows(judged, titles=True) if f"| {' | '.join(row)} |" not in lines]


def test_its_summary_is_current_and_every_figure_has_its_axes_labelled(judged, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(page._Figures, "save", lambda _, __, plot: (drawn.append(plot.draw()), ""))
    write_claims(judged, tmp_path)
    assert (tmp_path / "summary.csv").read_bytes() == (KEPT / "summary.csv").read_bytes()
    assert len(drawn) > len(judged)
    assert all(axes.get_xlabel() for figure in drawn for axes in figure.axes)
