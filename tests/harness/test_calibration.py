"""Seeded simulations, in which the truth is known: intervals, verdicts and comparisons mean what they print."""

import random
from pathlib import Path

import pytest

from gyrobench.data.results import Measurement, Results
from gyrobench.report.summary import stalls_table, times_table
from gyrobench.report.views import views_of
from gyrobench.report.winner import winner_sentence
from gyrobench.site.machine import Machine
from gyrobench.stats.estimates import estimate
from gyrobench.stats.masking import Halves, masking_rates
from gyrobench.stats.ratios import Criteria
from gyrobench.stats.samples import Sample
from gyrobench.study.points import Point
from gyrobench.study.programs import find_program
from gyrobench.study.study import Study
from gyrobench.suites.comparison.pairing import Match, compare

LAUNCHES = Study.model_fields["launches"].default
SPREAD = Machine.model_fields["spread"].default
CRITERIA = Criteria(threshold=0.05, detect=0.2)


def sweep(draw, seconds, *, jobs=SPREAD, launches=LAUNCHES, job_noise=0.0, launch_noise=0.0, noise=0.01, steps=(1,)):
    """`seconds` has each (variant, ranks)'s true time. A launch has all variants, and a job all rank counts."""
    shifts = [draw.lognormvariate(0, job_noise) for _ in range(max(1, jobs))]
    common = {ranks: [draw.lognormvariate(0, launch_noise) for _ in range(launches)] for _, ranks in seconds}
    points = []
    for (variant, ranks), time in seconds.items():
        records = []
        for turn in range(launches):
            figure = time * shifts[turn % len(shifts)] * common[ranks][turn] * draw.lognormvariate(0, noise)
            record = {"program": "transpose", "variant": variant, "verified": True, "launch_id": f"{ranks}-{turn}"}
            record["provenance"] = {"job_id": str(turn % jobs) if jobs else ""}
            records.append(record | {"step_seconds": [figure * step for step in steps]})
        points.append(Measurement(Point(variant, ranks, 1, {}), Path(), records))
    return Results(Path(), find_program("transpose"), {}, {}, points)


def share(trials, happened):
    draw = random.Random(1)
    return sum(happened(draw) for _ in range(trials)) / trials


def status(draw, base, new, match=Match.ranks, **noise):
    return compare([sweep(draw, base, **noise)], [sweep(draw, new, **noise)], match, CRITERIA).status


def flat(points, time=1.0):
    return {("xor", ranks): time for ranks in range(1, points + 1)}


@pytest.mark.parametrize("job_noise", [0, 0.04, 0.1])
@pytest.mark.parametrize(("jobs", "launches"), [(SPREAD, LAUNCHES), (3, 6), (SPREAD, 30)])
def test_an_interval_covers_what_it_prints(jobs, launches, job_noise):
    draw = random.Random(1)
    times = [
        sweep(draw, flat(1), jobs=jobs, launches=launches, job_noise=job_noise).points[0].time for _ in range(3000)
    ]
    assert sum(time.low <= 1 <= time.high for time in times) / len(times) == pytest.approx(times[0].coverage, abs=0.02)
    assert times[0].conclusive == (jobs == SPREAD)


@pytest.mark.parametrize("job_noise", [0, 0.04, 0.1])
@pytest.mark.parametrize("jobs", [SPREAD, 3])
def test_equal_machines_are_seldom_called_slower(jobs, job_noise):
    assert share(300, lambda draw: status(draw, flat(8), flat(8), jobs=jobs, job_noise=job_noise) == 1) <= 0.05


@pytest.mark.parametrize(("points", "trials"), [(24, 60), (100, 20), (500, 20)])
def test_default_launches_decide_a_large_comparison(points, trials):
    def share_with(wanted, new):
        return share(trials, lambda draw: status(draw, flat(points), new) == wanted)

    assert share_with(0, flat(points)) == 1
    assert share_with(1, flat(points) | flat(1, 3.0)) == 1
    assert share_with(1, flat(points, 3.0)) == 1
    assert share_with(1, flat(points, 1.04)) <= 0.05


def test_stalls_fail_a_comparison_and_show_in_the_report():
    draw = random.Random(1)
    even, stalling = (sweep(draw, flat(2), steps=steps) for steps in ([1] * 10, [1] * 6 + [10] * 4))
    comparison = compare([even], [stalling], Match.ranks, CRITERIA)
    assert (comparison.status, {pair.figure for pair in comparison.pairs}) == (1, {"mean"})
    assert (len(stalls_table(even).rows), len(stalls_table(stalling).rows)) == (0, 2)
    assert stalling.points[0].stalls == pytest.approx(3.6)


def test_a_variant_that_stalls_does_not_win_by_its_median_step():
    draw = random.Random(1)
    results = sweep(draw, {("xor", 2): 1})
    results.points += sweep(draw, {("direct", 2): 0.5}, steps=[1] * 6 + [10] * 4).points
    assert "direct has the fastest median step, but xor stalls less" in winner_sentence(views_of(results)[0], 2)


def winner(draw, seconds, **noise):
    return winner_sentence(views_of(sweep(draw, seconds, jobs=0, **noise))[0], 2)


def test_noise_that_a_launchs_variants_share_does_not_hide_the_faster():
    seconds = {("xor", 2): 1, ("direct", 2): 0.95}
    assert share(1000, lambda draw: "direct won" in winner(draw, seconds, launch_noise=0.1)) >= 0.9


@pytest.mark.parametrize("variants", [2, 13])
def test_of_equal_variants_one_seldom_wins(variants):
    seconds = {(f"v{number}", 2): 1 for number in range(variants)}
    assert share(1000, lambda draw: " won" in winner(draw, seconds, launch_noise=0.1)) <= 0.05


def test_the_best_of_many_is_not_judged_by_the_luck_that_chose_it():
    """By its own median, the best of 30 equal shapes would seem 8% faster."""
    draw, ratios = random.Random(1), []
    for _ in range(300):
        sides = ([sweep(draw, flat(shapes), jobs=0, noise=0.1)] for shapes in (1, 30))
        ratios.append(compare(*sides, Match.problem, CRITERIA).pairs[0].ratio.value)
    assert sum(ratios) / len(ratios) == pytest.approx(1, abs=0.015)


def test_inside_one_allocation_the_interval_says_so():
    (view,) = views_of(sweep(random.Random(1), {("xor", 2): 1, ("direct", 2): 0.5}, jobs=1))
    assert "(96.9%, in this allocation)" in times_table(view).rows[0][3]
    assert "direct won in this allocation" in winner_sentence(view, 2)


def test_a_rare_launch_that_is_far_slower_is_not_trimmed_away():
    draw = random.Random(1)
    base, new = (sweep(draw, flat(1), launches=8) for _ in range(2))
    new.points[0].records[0]["step_seconds"] = [100]
    assert compare([base], [new], Match.ranks, CRITERIA).status == 3


@pytest.mark.parametrize("error", [0, 0.2])
@pytest.mark.parametrize("rounds", [6, 20])
def test_the_masking_rates_interval_covers_what_it_prints(rounds, error):
    draw = random.Random(1)

    def halves(masked):
        return Halves(*([Sample(time * draw.gauss(1, 0.02)) for _ in range(rounds)] for time in (1, 1, 2 - masked)))

    found = [estimate(masking_rates(halves(0.6 + error), halves(error))) for _ in range(2000)]
    assert sum(each.low <= 0.6 <= each.high for each in found) / len(found) >= found[0].coverage - 0.02
