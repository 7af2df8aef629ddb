"""The verdict that opens a report, from records whose truth is known."""

from pathlib import Path

import pytest

from gyrobench.data.results import Measurement, Results
from gyrobench.data.scale import ForecastRung, Journal, Ladder, Outlook, Request
from gyrobench.data.store import Problem
from gyrobench.report.sections import outlook
from gyrobench.report.verdict import verdict_of
from gyrobench.study.points import Point
from gyrobench.study.programs import find_program


def point(ranks, phases, variant="xor", spread=0.01, launches=6, **keys):
    factors = [1 + spread * (2 * n / (launches - 1) - 1) for n in range(launches)]
    records = [
        {
            "variant": variant,
            "verified": True,
            "nodes": -(-ranks // 4),
            "launch_id": f"{ranks}-{n}",
            "step_seconds": [factor * sum(phases.values())],
            "phases": {name: {"mean": factor * seconds} for name, seconds in phases.items()},
            **keys,
        }
        for n, factor in enumerate(factors)
    ]
    return Measurement(Point(variant, ranks, 1, {}), Path(), records)


def amdahl(ranks, **keys):
    """The FFT is the longest phase on every rung, and scales. Efficiency is 0.72 at 8 ranks, 0.55 at 16."""
    return point(ranks, {"fft": 17 / ranks, "halo": 1}, **keys)


def verdict(points, **study):
    return verdict_of(Results(Path(), find_program("nemorb"), study, {}, points))


@pytest.mark.parametrize(
    ("points", "ranks", "at_least", "text"),
    [
        ([amdahl(n) for n in (1, 2, 4, 8, 16)], 8, False, "scales to 8 ranks. Against 1 rank, it has 72% (71% to 73%)"),
        ([amdahl(n) for n in (1, 2, 4)], 4, True, "at least 4 ranks, the most that ran"),
        ([amdahl(1), amdahl(2), amdahl(8, spread=0.1)], 2, True, "18 launches instead of 6, or a quieter machine"),
        ([amdahl(1), amdahl(16)], 1, False, "does not scale past 1 rank"),
        ([amdahl(1), amdahl(2), amdahl(16, conditions=["oversubscribed"])], 2, True, "at least 2 ranks"),
    ],
)
def test_it_scales_only_as_far_as_the_intervals_show(points, ranks, at_least, text):
    found = verdict(points)
    assert (found.facts["scales_to"]["ranks"], found.facts["scales_to"]["at_least"]) == (ranks, at_least)
    assert found.facts["limited_by"] == "halo"
    assert text in found.sentences[0]


@pytest.mark.parametrize(
    ("points", "text"),
    [
        ([amdahl(4)], "needs two counts"),
        ([amdahl(1), amdahl(8, spread=0.1)], "may settle it"),
        ([amdahl(1, spread=0.1), amdahl(8)], "72% (65% to 79%)"),
        ([amdahl(1, launches=3), amdahl(2)], "6 launches instead of 3"),
    ],
)
def test_what_the_data_cannot_say_is_null_and_the_verdict_says_what_would_settle_it(points, text):
    found = verdict(points)
    assert found.facts["scales_to"] is None and text in found.sentences[0]


def test_a_weak_scaling_is_limited_by_what_grows_and_an_ideal_one_by_nothing():
    growing = [point(n, {"fft": 9, "sum": n / 8}) for n in (1, 2, 64)]
    assert verdict(growing, scaling="weak").facts["limited_by"] == "sum"
    assert verdict([point(n, {"fft": 8 / n}) for n in (1, 2)]).facts["limited_by"] is None


def test_a_curve_that_recovers_is_explained_where_it_fell_short():
    times = {32: 1, 128: 2, 512: 0.9}
    points = [point(n, {"exchange": each}, parameters={"only": "communication"}) for n, each in times.items()]
    cause = verdict(points, scaling="weak").sentences[1]
    assert cause == "The phase that limits it is 'exchange': it takes 100% of the time that is lost at 128 ranks."


def test_a_simulation_is_not_sent_to_a_quieter_machine():
    exact = {"conditions": ["simulated"], "spread": 0}
    xor = [point(1, {"sum": 1}, **exact), point(2, {"sum": 2}, **exact)]
    direct = [point(1, {"sum": 4}, "direct", **exact), point(2, {"sum": 1}, "direct", **exact)]
    cause = verdict([*xor, *direct]).sentences[1]
    assert cause == "No phase is shown to limit it at 2 ranks; more ranks would show one."


def test_node_hours_say_what_they_are_for():
    found = verdict([amdahl(8, parameters={"only": "communication"})])
    assert found.facts["rungs"][0]["node_hours_per_1000_steps"] == pytest.approx(2 * 3.125 / 3.6)
    assert "1.74 at 8 ranks. That is communication alone" in found.sentences[-1]


def test_each_figure_names_its_variant_and_that_ones_conditions():
    xor = [point(1, {"fft": 2}, conditions=["fits-in-cache"]), point(2, {"fft": 2}, conditions=["fits-in-cache"])]
    direct = [point(1, {"fft": 3}, "direct"), point(2, {"fft": 1}, "direct", conditions=["idle-ranks"])]
    reach, *_, cost = verdict([*xor, *direct]).sentences
    assert "direct scales to at least 2 ranks" in reach and "Against xor on 1 rank (fits-in-cache), it has" in reach
    assert "steps of direct are" in cost and cost.endswith("That is the whole step (idle-ranks at 2 ranks).")


def test_a_tie_names_no_best_and_a_winner_of_ours_is_said_to_need_a_change():
    tie = verdict([point(2, {"fft": 1}), point(2, {"fft": 0.99}, "direct", spread=-0.01)]).facts
    assert (tie["best"], len(tie["any_of"]["settings"])) == (None, 2)
    assert tie["any_of"]["within"] == pytest.approx(1.01 / 0.99**2 - 1)
    ours = verdict([point(2, {"fft": 1}), point(2, {"fft": 0.5}, "direct")]).facts
    assert (ours["best"]["variant"], ours["library"]["gain"]["median"]) == ("direct", pytest.approx(2))
    assert verdict([point(2, {"fft": 1}), point(2, {"fft": 0.5}, "shared")]).facts["library"] is None


def ladder_of(points, searched=(), **finalists):
    journal = Journal(Request("nemorb"), "nemorb", "nemorb", 4, None, finished=True)
    program, layouts = find_program("nemorb"), {each.point.ranks: {} for each in points}
    ladder = Ladder(Path(), program, {}, {}, points, journal=journal, layouts=layouts, finalists=finalists)
    ladder.searched = [Results(Path(), program, {}, {}, list(searched))]
    return ladder


def scaled(*points, **finalists):
    return verdict_of(ladder_of(*points, **finalists))


@pytest.mark.parametrize("computation", ["none", "timed"])
def test_a_gain_in_communication_alone_does_not_pass_for_a_steps(computation):
    own, rival, ours = (
        point(2, {"sum": seconds}, variant, results={"computation": computation})
        for variant, seconds in (("xor", 4), ("alltoall", 2), ("direct", 1))
    )
    gains = [each for each in scaled([own], own=own, rival=rival, library=ours).sentences if "2.00 times" in each]
    assert ["for communication alone" in each for each in gains] == 2 * [computation == "none"]


def test_faster_settings_that_stall_are_neither_advised_nor_said_to_tie():
    own, rival = point(2, {"sum": 1.2}), point(2, {"sum": 1}, "alltoall")
    for record in rival.records:
        record["step_seconds"] = [*2 * record["step_seconds"], 9]
    found = scaled([own], own=own, rival=rival)
    assert (found.facts["best"]["variant"], found.facts["any_of"]) == ("xor", None)
    assert any(each.endswith("as fast at the median step, but stall more.") for each in found.sentences)


def test_a_wrong_rung_or_rival_is_told_in_the_verdict():
    wrong = {"verified": False, "wrong": "a sum differs"}
    found = scaled([amdahl(1), amdahl(2), amdahl(4, **wrong)], [amdahl(2, variant="direct", **wrong)])
    rung, rival = found.facts["faults"]
    assert "ranks 4" in rung and "direct" in rival and rung.endswith("(wrong)")
    assert any(rung in each for each in found.sentences)
    assert "faults" not in scaled([amdahl(1), amdahl(2)]).facts


@pytest.mark.parametrize(("timeout", "cut_off"), [(30, True), (60, False)])
def test_a_rung_that_timed_out_is_told_in_the_verdict_until_it_has_run_with_more_time(timeout, cut_off):
    ladder = ladder_of([amdahl(1), slow := amdahl(2)])
    slow.lost = [Problem(slow.point, "failed", "timed out", timeout=30)]
    ladder.rungs = [Results(Path(), ladder.program, {"timeout": timeout}, {}, [slow])]
    assert ladder.succeeded != cut_off
    assert any("may flatter" in each for each in verdict_of(ladder).sentences) == cut_off


@pytest.mark.parametrize("untested", [False, True])
def test_a_forecast_beyond_what_was_tested_says_so_in_the_verdict_and_its_table(untested):
    ladder = ladder_of([amdahl(32), amdahl(64)])
    ladder.outlook = Outlook([ForecastRung(128, 512, "", 1, 0.5, 2, untested)], 64, 2, [])
    (section,) = outlook.sections(ladder)
    assert ("further than real machines" in verdict_of(ladder).sentences[-1]) == untested
    assert str(section.blocks).count("†") == 2 * untested
