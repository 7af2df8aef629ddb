"""However its input is shaped, a page draws a bounded number of figures."""

from itertools import product

import pytest

from gyrobench.data.results import load_results
from gyrobench.report import page
from gyrobench.report.blocks import Plot, Section
from gyrobench.study.programs import Capacity, all_programs
from gyrobench.study.study import load_study, shipped_studies
from procurement.fabricated import record, write_sweep


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Of sweeps' records: the number of figures drawn, the number left out, and the page."""
    monkeypatch.setattr(page._Figures, "save", lambda *_: ("", ""))

    def made(*sweeps, **options):
        results = [load_results(write_sweep(tmp_path / str(n), own))[0] for n, own in enumerate(sweeps)]
        text = page.write_report(results, tmp_path, **options).read_text()
        return text.count("<figure>"), text.count("is not drawn"), text

    return made


def plots(count):
    """Each has three figures: times, phases and costs."""
    return [record("nemorb", "xor", [1], vary={"grid": [n, 1]}) for n in range(count)]


def test_a_sweep_of_many_plots_keeps_every_table_but_draws_only_its_first_figures(report):
    assert report(plots(16))[:2] == (48, 0)
    drawn, left_out, text = report(plots(20))
    assert (drawn, left_out, "grid 19,1" in text) == (6, 54, True)
    assert report(plots(20), all_figures=True)[:2] == (60, 0)


def test_many_records_count_over_all_sweeps(report, monkeypatch):
    monkeypatch.setattr(page, "_MANY_RECORDS", 5)
    assert report(plots(3), plots(3))[:2] == (12, 6)


def test_many_small_sweeps_share_one_limit(report):
    assert report(*[plots(1)] * 30)[:2] == (48, 42)
    assert report(*[plots(1)] * 30, all_figures=True)[:2] == (90, 0)


def test_a_figure_of_very_many_rows_counts_as_many(report):
    rivals = [record("nemorb", f"variant-{n}", [1]) for n in range(500)]
    assert report(rivals)[:2] == (0, 3)
    assert report(rivals, all_figures=True)[:2] == (3, 0)


@pytest.mark.usefixtures("report")
def test_other_commands_pages_have_the_limit_too(tmp_path):
    chapter = page.Chapter("Checks", [Section("Each", [Plot("check", "", None)] * 100)])
    text = page.write_page(tmp_path / "accept.html", [chapter], "accept.json").read_text()
    assert (text.count("<figure>"), text.count("is not drawn"), "--all-figures" in text) == (48, 52, False)


def records_of(study):
    axes = product(study.variants, study.ranks or [1], study.threads, product(*study.vary.values()))
    return [
        record(study.program, variant, [1], ranks=ranks, threads=threads, vary=dict(zip(study.vary, own, strict=True)))
        for variant, ranks, threads, own in axes
    ]


def test_the_demo_and_every_shipped_study_keep_all_their_figures(report):
    capacity = Capacity(16, 2**36, (1, 2, 4, 8, 16))
    demo = [study for program in all_programs().values() for study in program.demo_studies(capacity).values()]
    for studies in [demo, *([load_study(name)] for name in shipped_studies())]:
        drawn, left_out, _ = report(*map(records_of, studies))
        assert drawn and not left_out, studies[0].title
