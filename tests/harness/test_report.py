"""The report's numbers, words and figures, from records whose right answer is known."""

import csv
import json
import re
from itertools import combinations
from math import exp, hypot, log

import matplotlib.style
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from gyrobench.base.errors import InputError
from gyrobench.data.results import load_results
from gyrobench.report.blocks import Plot
from gyrobench.report.sections import all_sections
from gyrobench.report.sections.costs import start_up
from gyrobench.report.style import STYLE
from gyrobench.report.summary import problems_table
from gyrobench.report.verdict import verdict_of
from gyrobench.report.views import views_of
from gyrobench.report.winner import winner_sentence


def launches(variant, ranks, seconds, count=6, **keys):
    """Their times are spread evenly over 10% either side of `seconds`."""
    times = [seconds * (0.9 + 0.2 * n / (count - 1)) for n in range(count)]
    common = {"schema": 1, "program": "transpose", "variant": variant, "ranks": ranks, "threads": 1, "verified": True}
    return [{**common, "launch_id": str(n), "step_seconds": [time], **keys} for n, time in enumerate(times)]


@pytest.fixture
def load(tmp_path):
    def load(*groups):
        (tmp_path / "records.jsonl").write_text("".join(json.dumps(r) + "\n" for group in groups for r in group))
        return load_results(tmp_path)[0]

    return load


@pytest.mark.parametrize(
    ("rival", "sentence"),
    [
        (launches("xor", 2, 3), "At 2 ranks, direct won: 1.00 s a step, 3.00 times as fast as the next, xor."),
        (launches("xor", 2, 1.2), "direct won: 1.00 s a step, 1.20 times as fast"),
        (
            launches("xor", 2, 1.2, step_seconds=[1.05]),
            "direct and xor tie, at 1.00 s a step: take any of these, within 17%",
        ),
        (launches("xor", 2, 1.05)[:5] + launches("xor", 2, 0.5)[5:], "the noise hides up to 100% between them"),
        (launches("xor", 2, 3, count=5), "no winner is named: a 95% interval needs 6 launches"),
        (launches("xor", 2, 3, count=3) * 2, "only 3 launches"),
        (launches("xor", 2, 3, conditions=["emulated-nodes"]), "At 2 ranks (emulated-nodes), direct won"),
        (launches("fftw", 2, 0.5, role="peer"), "fftw won"),
        (launches("copy", 2, 0.1, role="bound"), "nothing to compare it with"),
        (launches("xor", 2, 0.1, verified=False), "nothing to compare it with"),
        (launches("xor", 2, 0.1, conditions=["simulated"]), "nothing to compare it with"),
        (launches("xor", 2, 0.1) + launches("xor", 2, 0.1, verified=False, wrong="x")[:1], "nothing to compare"),
        (launches("xor", 2, 0.1, step_seconds=[None, float("nan")]), "nothing to compare it with"),
    ],
)
def test_the_verdict(load, rival, sentence):
    assert sentence in winner_sentence(views_of(load(launches("direct", 2, 1), rival))[0], 2)


@pytest.mark.parametrize(("rival", "sentence"), [(1.0001, "direct and xor tie"), (1.02, "1.02 times as fast")])
def test_a_simulation_names_no_winner_by_a_hair(load, rival, sentence):
    exact, times = {"conditions": ["simulated"]}, {"direct": 1, "xor": rival}
    results = load(*(launches(name, 2, 1, step_seconds=[time], **exact) for name, time in times.items()))
    assert sentence in winner_sentence(views_of(results)[0], 2)


@pytest.mark.parametrize(("scaling", "speedup", "efficiency"), [("strong", 2, 0.5), ("weak", 8, 2)])
def test_speed_up_is_against_the_best_base_so_a_slow_start_gains_nothing(load, scaling, speedup, efficiency):
    results = load(
        launches("direct", 2, 4), launches("xor", 2, 40), launches("xor", 8, 2), launches("copy", 2, 1, role="bound")
    )
    results.study["scaling"] = scaling
    (view,) = views_of(results)
    (curve, base), ((_, point),) = view.base(), view.at(8)
    assert curve.label == "direct"
    assert view.speedup(point, base).median == pytest.approx(speedup)
    assert view.speedup(point, base).low == pytest.approx(speedup * exp(-hypot(log(1.1), log(0.9))))
    assert view.efficiency(point, base).median == pytest.approx(efficiency)


def test_spectra_compete_but_different_grids_do_not(load):
    groups = [
        launches("xor", 2, seconds, program="nemorb", parameters={"grid": grid, "spectrum": spectrum})
        for grid, spectrum, seconds in (([8, 8], "c2c", 4), ([8, 8], "r2c", 2), ([4, 4], "c2c", 1))
    ]
    labels = {view.title: [curve.label for curve in view.curves] for view in views_of(load(*groups))}
    assert labels == {"grid 8,8": ["xor (c2c)", "xor (r2c)"], "grid 4,4": ["xor (c2c)"]}


def test_a_numeric_option_becomes_the_axis_at_a_fixed_rank_count(load):
    (view,) = views_of(load(*(launches("xor", 2, 1, parameters={"batch": batch}) for batch in (64, 8))))
    assert (view.axis, view.xs, view.base()) == ("batch", [8, 64], None)


def test_start_up_is_the_papers_t_init():
    assert start_up({"setup_seconds": {"mpi_init": 10, "first_step": 5}, "step_seconds": [2, 2, 2]}) == 13
    assert start_up({"setup_seconds": {"mpi_init": 10, "first_step": None}, "step_seconds": [2]}) is None


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (launches("xor", 2, 1, schema=2), "format 2.*update gyrobench"),
        (launches("xor", "two", 1), "record 7 has no valid 'ranks'"),
        (launches("xor", 2, 1, provenance={"cpu": "another"}), "different machines"),
        (["text"], "line 7 is not a JSON object"),
    ],
)
def test_records_that_cannot_be_trusted_are_refused(load, other, message):
    with pytest.raises(InputError, match=message):
        load(launches("xor", 2, 1), other)


def test_absurd_times_are_listed_and_not_ranked(load):
    results = load(launches("xor", 1, 1e300), launches("xor", 2, 1e-300), launches("direct", 2, 1))
    assert [each.point.variant for each in results.select()] == ["direct"]
    assert "absurd" in problems_table(results).rows[0][2]


def test_a_limit_timed_within_the_run_is_drawn_and_compared(load):
    limit = {"results": {"limits": {"poloidal_ffts_seconds": 0.5}}}
    results = load(launches("xor", 1, 2, **limit), launches("xor", 2, 1, **limit))
    blocks = all_sections(results)[1].blocks
    assert "At 2 ranks, xor takes 2.00 times as long as the limit 'poloidal ffts', 500 ms." in [
        getattr(block, "text", "") for block in blocks
    ]
    lines = {line.get_label(): list(line.get_ydata()) for line in plots_of(results)[0].draw().axes[0].lines}
    assert lines["poloidal ffts (limit)"] == pytest.approx([0.5, 0.5])
    assert lines["ideal"] == pytest.approx([2, 1])


def plots_of(results):
    return [block for section in all_sections(results) for block in section.blocks if isinstance(block, Plot)]


def test_the_whiskers_of_an_efficiency_are_the_verdicts_interval(load):
    results = load(launches("xor", 1, 4), launches("xor", 2, 2.5, step_seconds=[2.5]))  # only the base is noisy
    (whiskers,) = plots_of(results)[0].draw().axes[2].collections
    assert [list(each[:, 1]) for each in whiskers.get_segments()] == [[100, 100], pytest.approx([72, 88])]
    assert "80% (72% to 88%) at 2 ranks" in verdict_of(results).sentences[0]


@pytest.mark.parametrize(
    ("holds", "where"),
    [
        (lambda variant, ranks: True, ""),
        (lambda variant, ranks: ranks == 1, " at 1 rank"),
        (lambda variant, ranks: ranks in (1, 2, 3, 8), " at 1 to 3, 8 ranks"),
        (lambda variant, ranks: ranks % 2, " at some of 1 to 7 ranks"),
        (lambda variant, ranks: variant == "b", " for b"),
        (lambda variant, ranks: variant < "e" and ranks > 6, " for some variants at 7, 8 ranks"),
        (lambda variant, ranks: (variant, ranks) != ("h", 8), " at 1 to 7 ranks, and for all but h at 8 ranks"),
        (lambda variant, ranks: variant == "-abcdefgh"[ranks], " for some variants"),
    ],
)
def test_a_condition_says_in_a_few_words_where_it_holds(load, holds, where):
    groups = (
        launches(variant, ranks, 1, count=2, conditions=["idle-ranks"] if holds(variant, ranks) else [])
        for variant in "abcdefgh"
        for ranks in range(1, 9)
    )
    assert views_of(load(*groups))[0].conditions() == f"idle-ranks{where}"


@pytest.mark.parametrize("counts", [[2], [2**power for power in range(3, 17)]])
def test_crowded_figures_keep_labels_inside_and_apart(load, counts):
    phases = {name: {"mean": 0.001} for name in ("poloidal_fft", "transpose", "toroidal_fft")}
    extras = {"phases": phases, "conditions": ["oversubscribed"], "memory": {"program_bytes": 2**30}}
    names = [f"two-level-alltoall-{n}" for n in range(15)]
    results = load(
        *(launches(name, ranks, (n + 1) / ranks, **extras) for n, name in enumerate(names) for ranks in counts)
    )
    plots = plots_of(results)
    assert len(plots) == 3
    for plot in plots:
        with matplotlib.style.context(STYLE):
            figure = plot.draw()
            FigureCanvasAgg(figure).draw()
            boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends, *figure.texts)]
        assert "oversubscribed" in figure.get_suptitle()
        assert all(re.search(r"\(.+\)", axes.get_xlabel() + axes.get_ylabel()) for axes in figure.axes)
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        for axes in figure.axes:
            ticks = [label.get_window_extent() for label in axes.get_xticklabels()]
            assert not any(one.overlaps(other) for one, other in combinations(ticks, 2))


def test_a_sweep_ends_in_an_offline_report_in_which_text_stays_text(site, monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    site.faults(fftw="wrong")
    title = "=1+1 <script>$\\bad$ [/red]"
    study = site.study(title=title, ranks=[1, 8], variants=["xor", "direct", "fftw", "copy"], launches=6)
    outcome = site.gyrobench("sweep", study, "--out", site.out)
    assert outcome.status == 1
    assert title in outcome.out

    page = (site.out / "report.html").read_text()
    assert "At 8 ranks (oversubscribed), direct won: 2.50 ms a step, 4.00 times as fast as the next, xor." in page
    assert "against direct on 1 rank: 20.0 ms a step" in page
    assert "element 7 differs" in page
    assert not re.search(r'<script|<b>|src="(?!data:)|https?://', page)
    links = set(re.findall(r'href="([^"]+)"', page))
    figures = {f"figures/{name}.{kind}" for name in ("scaling", "phases", "costs") for kind in ("png", "pdf")}
    assert links == {*figures, "summary.csv"}
    assert all((site.out / link).stat().st_size for link in links)

    with (site.out / "summary.csv").open() as file:
        rows = {(row["variant"], row["ranks"]): row for row in csv.DictReader(file)}
    expected = {"study": "'" + title, "median_seconds": "0.01", "speedup": "2.0", "conditions": "oversubscribed"}
    assert rows["xor", "8"].items() >= expected.items()
    assert (rows["fftw", "8"]["status"], rows["fftw", "8"]["median_seconds"]) == ("wrong", "")
    assert rows["copy", "8"]["speedup"] == ""


@pytest.mark.parametrize(("work", "equal"), [(1000, True), (1090, True), (1200, False), (500, False), (None, True)])
def test_a_weak_study_has_an_efficiency_only_if_its_plans_give_a_rank_equal_work(load, work, equal):
    results = load(launches("xor", 2, 1, work_per_rank=1000), launches("xor", 4, 2, work_per_rank=work))
    results.study = {"scaling": "weak"}
    (view,) = views_of(results)
    assert bool(view.base()) == equal
    assert ("By its plans, xor gives a rank" in view.unequal_work) != equal


@pytest.mark.parametrize(
    ("study", "title"),
    [
        ({"ranks": [2, 4], "scaling": "weak"}, "transpose, weak scaling"),
        ({"ranks": [2], "threads": [1, 2]}, "transpose, strong scaling"),
        ({"ranks": [2], "scaling": "weak"}, "transpose"),
        ({"ranks": [2], "title": "The shift, weak scaling"}, "The shift"),
    ],
)
def test_a_study_with_one_count_is_not_titled_a_scaling(load, study, title):
    results = load(launches("xor", 2, 1))
    results.study = study
    assert results.title == title
