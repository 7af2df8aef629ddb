"""A run with no options measures the paper's communication, past the cache, and says what it lacks."""

import pytest

from gyrobench.base.options import arguments
from gyrobench.study.points import Point, options_at
from gyrobench.study.programs import find_program
from gyrobench.study.programs._growth import unequal_plans
from gyrobench.study.study import load_study, shipped_studies
from gyrobench.suites.acceptance.checks import load_thresholds

MIB = 2**20
SKELETONS = ["transpose", "nemorb", "gyro", "gkv", "gts"]
SMALL = {
    "transpose": "--variant xor --grid 8,8",
    "nemorb": "--variant xor --grid 2,16,8",
    "gyro": "--variant paper --grid 8,4,2,2,2",
    "pic": "--variant mpi-ss --particles 100",
    "gts": "--variant mpi-ss --particles 100",
}


def plan_of(ask, program, ranks, *options):
    return ask(program, "--plan", "--ranks", ranks, *options).records[0]


@pytest.mark.parametrize("program", SKELETONS)
def test_the_default_problem_is_past_a_cache_of_300_mib(ask, program):
    plans = ask(program, "--plan", "--ranks", 2, "--variant", "all").records
    assert 320 * MIB < min(plan["memory_bytes_per_node"] for plan in plans) < 1024 * MIB


def test_every_check_of_accept_gives_a_rank_160_mib(ask):
    for check in load_thresholds(None).checks.values():
        plan = plan_of(ask, check.program, 1, "--variant", check.variant, *arguments(check.options))
        assert plan["memory_bytes_per_rank"] >= 160 * MIB


@pytest.mark.parametrize(("grid", "fits"), [("8,8", True), ("8192,5120", False)])
def test_a_run_that_fits_in_the_cache_says_so(launch, grid, fits):
    """The larger holds 1.25 GiB, more than any processor's caches that one thread can use."""
    (record,) = launch("transpose", "--variant", "copy", "--grid", grid, "--steps", 1, "--warmup", 0).records
    assert ("fits-in-cache" in record["conditions"]) == fits


@pytest.mark.parametrize("program", ["nemorb", "pic"])
def test_the_filter_is_the_papers_best(ask, program):
    assert plan_of(ask, program, 2)["parameters"]["spectrum"] == "partial"


def test_an_option_of_our_filter_is_not_dropped_in_silence(ask):
    assert "--spectrum pruned" in ask("nemorb", "--plan", "--batch", 4, expect=2).stderr


@pytest.mark.parametrize(("ranks", "procs"), [(4, [2, 2]), (6, [2, 3]), (8, [4, 2]), (16, [8, 2]), (64, [16, 4])])
def test_gyro_has_both_transposes_where_the_ranks_allow(ask, ranks, procs):
    plan = plan_of(ask, "gyro", ranks)
    assert (plan["parameters"]["procs"], plan["lacks"]) == (procs, [])
    assert {message["name"] for message in plan["messages"]} == {"row transpose", "column transpose", "field sum"}


@pytest.mark.parametrize(
    ("program", "ranks", "lacks"),
    [
        ("transpose", 1, {"no-transpose"}),
        ("nemorb", 1, {"no-transpose"}),
        ("nemorb", 2, set()),
        ("gts", 1, {"no-shift"}),
        ("pic", 1, {"no-shift", "no-transpose"}),
        ("gyro", 1, {"no-row-transpose", "no-column-transpose", "no-field-sum"}),
        ("gyro", 2, {"no-row-transpose", "no-field-sum"}),
    ],
)
def test_a_condition_names_each_operation_that_a_run_lacks(launch, program, ranks, lacks):
    (record,) = launch(program, *SMALL[program].split(), "--steps", 1, ranks=ranks).records
    assert sorted(name for name in record["conditions"] if name.startswith("no-")) == sorted(lacks)


@pytest.mark.parametrize("program", [*SKELETONS, "fluxtube", "pic"])
def test_a_ranks_planned_work_halves_with_twice_the_ranks(ask, program):
    size = ["--particles", 80_000] if program in ("gts", "pic") else []
    one, two = (plan_of(ask, program, ranks, *size)["work_per_rank"] for ranks in (1, 2))
    assert one == pytest.approx(2 * two, rel=0.15) and two > 0


@pytest.mark.parametrize(
    "name", [name for name in shipped_studies() if load_study(name).scaling == "weak" and "brackets" not in name]
)
def test_every_weak_study_plans_equal_work(ask, name):
    study = load_study(name)
    program, vary = find_program(study.program), {key: values[0] for key, values in study.vary.items()}
    variant, work = study.variants[0], {}
    for ranks in study.ranks[0], study.ranks[-1]:
        options = options_at(study, program, Point(variant, ranks, 1, vary))
        options = {key: value for key, value in options.items() if key != "placement"}
        work[ranks] = plan_of(ask, study.program, ranks, "--variant", variant, *arguments(options))["work_per_rank"]
    assert all(work.values())
    assert unequal_plans(variant, work) == ""
