"""GYRO's weak-scaling rule, and the sections of its report."""

from math import prod
from pathlib import Path

import pytest

from gyrobench.base.errors import InputError
from gyrobench.base.options import arguments
from gyrobench.data.results import Measurement, Results
from gyrobench.report.blocks import Paragraph, Plot, Table
from gyrobench.report.sections import all_sections
from gyrobench.report.views import views_of
from gyrobench.report.winner import distances_to_limits
from gyrobench.study.points import Point
from gyrobench.study.programs import find_program
from gyrobench.study.study import load_study

GYRO = find_program("gyro")


def plans_at(ask, options, *more):
    return ask("gyro", "--plan", "--ranks-per-node", 128, *more, *arguments(options), timeout=20).records


@pytest.mark.parametrize(("nn", "base"), [(1, 1), (16, 16), (16, 64)])
def test_weak_scaling_keeps_every_rank_busy_with_the_same_data_up_to_65536(ask, nn, base):
    options = GYRO.grow({"grid": [128, 20, nn, 8, 8]}, base, 65536)
    assert prod(options["grid"]) * base == pytest.approx(128 * 20 * nn * 64 * 65536, rel=0.02)
    plans = plans_at(ask, options, "--variant", "all")
    assert [(plan["ranks"], plan["idle_ranks"]) for plan in plans] == [(65536, False)] * 4
    assert all(message["count"] > 0 for plan in plans for message in plan["messages"])
    assert plans[1]["memory_bytes_per_rank"] < 6 * 16 * 2 * 128 * 20 * nn * 64 / base + 2**25


def test_in_the_weak_study_the_papers_transposes_send_as_much_a_rank_at_any_scale(ask):
    study = load_study("gyro-weak")
    sent = {}
    for ranks in study.ranks:
        (plan,) = plans_at(ask, GYRO.grow(study.options, study.ranks[0], ranks), "--variant", "paper")
        sent[ranks] = plan["bytes_sent"] / ranks / 2**20
        assert (plan["lacks"], plan["idle_ranks"]) == ([], False)
    assert max(sent) == 65536
    assert all(33 < mebibytes < 38 for mebibytes in sent.values()), sent


def test_so_they_do_in_a_study_that_starts_from_one_column(ask):
    grown = (GYRO.grow({"grid": [128, 20, 16, 8, 8]}, 16, ranks) for ranks in (16, 1024, 65536))
    first, middle, last = (plans_at(ask, options, "--variant", "paper")[0] for options in grown)
    assert last["work_per_rank"] == pytest.approx(first["work_per_rank"], rel=0.02)
    assert last["bytes_sent"] / 65536 == pytest.approx(middle["bytes_sent"] / 1024, rel=0.02)


def test_the_plans_work_shows_the_papers_padding(ask):
    even, padded = ({"grid": [128, 20, 16, n, n], "procs": [16, n * n // 64]} for n in (64, 512))
    ratios = [
        after["work_per_rank"] / before["work_per_rank"]
        for before, after in zip(
            *(plans_at(ask, each, "--variant", "paper,fused") for each in (even, padded)), strict=True
        )
    ]
    assert ratios[0] > 6 and ratios[1] == 1


@pytest.mark.parametrize(
    ("options", "procs", "extents"),
    [
        ({}, [[2, 1], [2, 3], [8, 2], [16, 4]], [[2, 4, 4], [2, 12, 4], [8, 8, 4], [16, 8, 8]]),
        ({"procs": [0, 1]}, [[2, 1], [6, 1], [16, 1], [16, 4]], [[2, 4, 4], [6, 4, 4], [16, 4, 4], [16, 8, 8]]),
        (
            {"grid": [32, 20, 16, 4, 4]},
            [[2, 1], [2, 3], [4, 4], [4, 16]],
            [[16, 4, 4], [16, 12, 4], [16, 16, 8], [16, 32, 16]],
        ),
    ],
)
def test_modes_grow_only_where_the_column_needs_them(options, procs, extents):
    grown = [GYRO.grow({"grid": [32, 20, 2, 4, 4], **options}, 2, ranks) for ranks in (2, 6, 16, 64)]
    assert [each["procs"] for each in grown] == procs
    assert [each["grid"][2:] for each in grown] == extents
    with pytest.raises(InputError, match="multiples"):
        GYRO.grow({"grid": [32, 20, 2, 4, 4]}, 2, 3)


TIMED = {"variant": "fused", "verified": True, "step_seconds": [4.0]}


def sweep(fft_seconds, launches=6):
    """The direct bracket takes 1 s at every mode count."""
    points = []
    for nn, fft in fft_seconds.items():
        for bracket, seconds in (("direct", 1.0), ("fft", fft)):
            vary = {"grid": [8, 20, nn, 2, 2], "bracket": bracket}
            stages = {"bracket_seconds": seconds, "column_seconds": 0.5, "row_seconds": 0.25}
            record = {**TIMED, "parameters": vary, "results": stages}
            points.append(Measurement(Point("fused", 2, 1, vary), Path(), [record] * launches))
    return Results(Path(), GYRO, {}, {}, points)


def blocks(results, kind):
    return [
        block
        for section in all_sections(results, only_its_own=True)
        for block in section.blocks
        if isinstance(block, kind)
    ]


@pytest.mark.parametrize(
    ("fft_seconds", "launches", "told"),
    [
        ({8: 2, 16: 1.5, 32: 1, 64: 0.5}, 6, "crossover lies between 16 and 64 modes"),
        ({8: 2, 16: 1.5}, 6, "crossover lies above 16 modes"),
        ({8: 0.9, 16: 0.5}, 6, "crossover lies below 8 modes"),
        ({8: 2, 16: 0.5, 20: 1.5, 32: 0.5}, 6, "no single crossover"),
        ({8: 2, 64: 0.5}, 3, "do not separate"),
    ],
)
def test_the_crossover_is_named_only_where_the_intervals_show_one(fft_seconds, launches, told):
    (sentence,) = blocks(sweep(fft_seconds, launches), Paragraph)
    assert told in sentence.text


def test_the_ratio_is_column_time_over_bracket_time_and_every_figure_draws():
    results = sweep({8: 2, 16: 0.5})
    ratios = [row[-1] for table in blocks(results, Table) if "Column / bracket" in table.header for row in table.rows]
    assert sorted(map(float, ratios)) == [0.25, 0.5, 0.5, 1]
    assert all(plot.draw().axes for plot in blocks(results, Plot))


@pytest.mark.parametrize(("modes", "warned"), [((8, 16), True), ((16, 16), False)])
def test_a_weak_study_whose_modes_grow_disowns_its_efficiency(modes, warned):
    points = []
    for ranks, nn in zip((8, 16), modes, strict=True):
        record = {**TIMED, "parameters": {"grid": [8, 20, nn, 2, 2]}}
        points.append(Measurement(Point("fused", ranks, 1, {}), Path(), [record]))
    opening, section, *_ = all_sections(Results(Path(), GYRO, {"scaling": "weak"}, {}, points))
    (plot,) = (block for block in opening.blocks if isinstance(block, Plot))
    (table,) = (block for block in section.blocks if isinstance(block, Table))
    assert ("do not apply" in plot.caption and "from 8 to 16" in plot.caption) == warned
    assert ("ideal" in plot.draw().axes[0].get_legend_handles_labels()[1]) != warned
    assert ("Efficiency" in table.header) != warned


def test_a_whole_step_is_not_held_against_the_memcpy_of_one_transpose():
    record = {**TIMED, "results": {"limits": {"row_memcpy_seconds": 0.1}}}
    (view,) = views_of(Results(Path(), GYRO, {}, {}, [Measurement(Point("fused", 2, 1, {}), Path(), [record])]))
    assert (list(view.limits()), distances_to_limits(view, 2)) == (["row memcpy"], [])
