import json
import random
import re

import numpy as np
import pytest
from scipy.stats import ttest_ind

from gyrobench.stats.ratios import Criteria, judge
from procurement.fabricated import read_lines, record, write_lines, write_sweep

DEFAULTS = Criteria(threshold=0.05, detect=0.2)


def trials(seed, slowdown, criteria=DEFAULTS):
    """1,000 comparisons of 50 points, 12 launches a side, with 5% log-normal noise. Point 0 is slowed."""
    noise = np.random.default_rng(seed)
    for _ in range(1000):
        times = noise.lognormal(0, 0.05, (50, 2, 12))
        times[0, 1] *= slowdown
        yield [ratio.finding for ratio in judge(times, criteria)]


def test_false_alarms_stay_under_5_percent():
    assert sum(bool({"slower", "undecided"} & set(findings)) for findings in trials(1, 1.0)) <= 50


def test_one_point_slowed_by_20_percent_is_caught():
    assert sum(findings[0] == "slower" for findings in trials(2, 1.2)) >= 950


@pytest.mark.parametrize(("m", "n", "points"), [(4, 4, 1), (6, 6, 20), (12, 12, 50), (3, 40, 2), (9, 17, 500)])
def test_the_interval_is_scipys_trimmed_welch_interval(m, n, points):
    noise = np.random.default_rng(m)
    base, new = noise.lognormal(0, 0.3, m), noise.lognormal(0, 0.1, n)
    ratio = judge([(base, new)] * points, DEFAULTS)[0]
    expected = ttest_ind(np.log(new), np.log(base), equal_var=False, trim=1 / 8).confidence_interval(1 - 0.05 / points)
    assert (ratio.low, ratio.high) == pytest.approx(tuple(np.exp(expected)))


def test_very_many_launches_give_a_narrow_interval_round_the_truth():
    noise = np.random.default_rng(0)
    (ratio,) = judge([(noise.lognormal(0, 0.05, 50_000), 1.03 * noise.lognormal(0, 0.05, 50_000))], DEFAULTS)
    assert 1.02 < ratio.low < 1.03 < ratio.high < 1.04
    assert ratio.finding == "passed"  # certain, but under the threshold


def side(folder, factors, launches=8, noise=0.01, **changes):
    """`factors` gives each rank count's time, in hundredths of a second."""
    draws = random.Random(folder.name)
    return write_sweep(
        folder,
        [
            record("transpose", "xor", [factor / 100 * draws.lognormvariate(0, noise)], ranks=ranks, **changes)
            for ranks, factor in factors.items()
            for _ in range(launches)
        ],
    )


@pytest.fixture
def base(tmp_path):
    return side(tmp_path / "base", {2: 1, 4: 1})


@pytest.mark.parametrize(
    ("factors", "options", "status", "words"),
    [
        ({2: 1, 4: 1}, [], 0, "No significant slowdown past 5% in 2 points"),
        ({2: 0.5, 4: 1.03}, [], 0, "Faster: 1"),
        ({2: 1, 4: 1, 8: 9}, [], 0, "the base has no such point"),
        ({2: 1, 4: 1.1}, [], 1, "The worst is transpose xor 4×1"),
        ({2: 1, 4: 1.1}, ["--threshold", 15], 0, "past 15%"),
        ({2: 1}, [], 3, "Missing: 1 point"),
        ({2: 2}, [], 1, "Missing: 1 point"),
        ({8: 1}, [], 3, "no point in common"),
    ],
)
def test_exit_status(gyrobench, base, tmp_path, factors, options, status, words):
    outcome = gyrobench("compare", base, side(tmp_path / "new", factors), *options)
    assert (outcome.status, words in outcome.out) == (status, True), outcome.out


@pytest.mark.parametrize(("launches", "noise"), [(2, 0.01), (10, 0.4)])
def test_it_says_how_many_launches_are_needed_and_that_many_settle_it(gyrobench, tmp_path, launches, noise):
    def compare(launches):
        return gyrobench("compare", *(side(tmp_path / name, {2: 1}, launches, noise) for name in ("base", "new")))

    outcome = compare(launches)
    assert outcome.status == 3
    needed = int(re.search(r"(\d+) launches a side are needed", outcome.out)[1])
    assert launches < needed < 400
    if noise < 0.1:
        assert (compare(needed - 1).status, compare(needed).status) == (3, 0)
    else:
        assert compare(3 * needed).status == 0  # an estimate, from noisy launches


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"verified": False, "wrong": "element 7 differs"}, 1, "element 7 differs"),
        ({"verified": False}, 3, "unverified on one side only"),
        ({"conditions": ["simulated"]}, 3, "simulated on one side only"),
        ({"parameters": {"grid": [32, 32]}}, 3, "ran it with grid 32,32"),
        ({"conditions": ["oversubscribed"]}, 0, "oversubscribed (new)"),
        ({"parameters": {"grid": [64, 64], "an_option_of_a_later_version": 1}}, 0, "an_option_of_a_later_version"),
    ],
)
def test_only_equal_work_is_compared(gyrobench, base, tmp_path, changes, status, words):
    outcome = gyrobench("compare", base, side(tmp_path / "new", {2: 0.5, 4: 0.5}, **changes))
    assert (outcome.status, words in outcome.out) == (status, True), outcome.out


def test_nodes_of_twice_the_cores_are_paired_by_nodes(gyrobench, tmp_path):
    small = side(tmp_path / "small", {4: 2}, nodes=2)
    large = side(tmp_path / "large", {6: 1.5, 8: 1}, nodes=2)
    assert gyrobench("compare", small, large).status == 3
    assert gyrobench("compare", small, large, "--by", "nodes", "--out", "out").status == 0
    (point,) = json.loads((tmp_path / "out/comparison.json").read_text())["points"]
    assert (point["new"]["ranks"], point["ratio"]) == (8, pytest.approx(0.5, rel=0.03))


def test_two_sweeps_with_one_point_are_not_pooled(gyrobench, tmp_path):
    for name, weak in (("base", 1), ("new", 2)):
        side(tmp_path / name / "strong", {2: 1})
        side(tmp_path / name / "weak", {2: weak})
    outcome = gyrobench("compare", "base", "new")
    assert (outcome.status, "1 of 2 points" in outcome.out) == (1, True)


def test_the_report_has_a_plot_and_what_differs_as_text(gyrobench, base, tmp_path):
    new = side(tmp_path / "new", {2: 1, 4: 1.3})
    records = read_lines(new / "records.jsonl")
    for each in records:
        each["provenance"]["mpi_library"] = "<b>Other\x1b[2J MPI"
        each["provenance"]["environment"]["UCX_TLS"] = "tcp"
    write_lines(new / "records.jsonl", records)
    outcome = gyrobench("compare", base, new, draw=True)
    assert re.search(r"environment.UCX_TLS +not set +tcp", outcome.out)
    assert "compiler" not in outcome.out and "\x1b" not in outcome.out
    page = (tmp_path / "results/base-vs-new/comparison.html").read_text()
    assert "&lt;b&gt;Other" in page and "data:image/png;base64,iVBOR" in page


@pytest.mark.parametrize("words", [["nowhere"], ["base", "--threshold", "inf"], ["base", "--detect", 3]])
def test_bad_input_is_status_2(gyrobench, base, words):
    outcome = gyrobench("compare", base, *words)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
