"""The default size, modes and process grid, and the weak-scaling rule that must agree with them."""

import random
from math import gcd

import pytest

from gyrobench.base.options import arguments
from gyrobench.study.programs import find_program
from gyrobench.study.study import load_study

PAPER = ["--grid", "1024,1024,96,96,32,2"]
OPERATIONS = {"transpose", "z-halo", "v-halo", "mu-halo", "field-sum"}
PAPERS_VARIANTS = "blocking,simultaneous,master-spectral,master-dynamic,assistant-dynamic,assistant-static"
MIB = 2**20


def transposes(plans):
    return {each["operation"] for plan in plans for each in plan["messages"] if each["pattern"] == "all-to-all"}


@pytest.mark.parametrize(
    ("ranks", "procs"),
    [
        (2, [2, 1, 1, 1, 1]),
        (3, [3, 1, 1, 1, 1]),
        (4, [2, 1, 2, 1, 1]),
        (8, [2, 2, 2, 1, 1]),
        (16, [2, 2, 2, 2, 1]),
        (512, [16, 4, 4, 2, 1]),
        (73728, [64, 12, 12, 4, 2]),
    ],
)
def test_the_papers_grid_is_split_in_xy_first_and_then_in_its_proportions(ask, ranks, procs):
    (plan,) = ask("gkv", "--plan", *PAPER, "--ranks", ranks).records
    assert plan["parameters"]["procs"] == procs
    assert plan["parameters"]["modes"][1] == 320


@pytest.mark.parametrize("program", ["gkv", "fluxtube"])
@pytest.mark.parametrize("ranks", [2, 3, 4, 6, 8, 12, 16, 32, 48, 64])
def test_the_defaults_transpose_by_alltoall(ask, program, ranks):
    plans = ask(program, "--plan", "--ranks", ranks, "--variant", PAPERS_VARIANTS).records
    assert transposes(plans) == {"MPI_Alltoall", "MPI_Ialltoall"}


@pytest.mark.parametrize(("size", "nxy"), [(32, 8), (64, 16), (96, 32), (256, 64), (1024, 64)])
def test_the_default_modes_divide_by_a_given_nxy(ask, size, nxy):
    plans = ask("gkv", "--plan", "--grid", f"{size},{size},4,4,4,1", "--procs", f"{nxy},1,1,1,1").records
    assert transposes(plans) == {"MPI_Alltoall"}


def test_the_modes_follow_the_grid_alone_and_weak_scaling_knows_them(ask):
    draw = random.Random(2)
    for _ in range(30):
        grid = [draw.choice([8, 12, 30, 64, 97, 384, 1024]), draw.randint(1, 1100), 8, 8, 8, 1]
        (plan,) = ask("gkv", "--plan", "--ranks", draw.randint(1, 64), *arguments({"grid": grid}), checked=True).records
        modes, most = plan["parameters"]["modes"], (grid[1] - 1) // 3 + 1
        assert modes == find_program("gkv").grow({"grid": grid}, 1, 1)["modes"]
        assert 0.7 * most <= modes[1] <= most
        assert gcd(grid[0], modes[1]) >= min(64, gcd(grid[0], most))


@pytest.mark.parametrize("grid", [[256, 256, 4, 4, 4, 1], [8, 10, 4, 4, 4, 1]])
@pytest.mark.parametrize("ranks", [2, 4, 16, 96, 1024])
def test_weak_scaling_grows_xy_first_and_keeps_alltoall(ask, grid, ranks):
    grown = find_program("gkv").grow({"grid": grid}, 1, ranks)
    plans = ask("gkv", "--plan", *arguments(grown)).records
    assert transposes(plans) == ({"MPI_Alltoallv"} if ranks == 96 else {"MPI_Alltoall"})  # 3 does not divide nx


@pytest.mark.parametrize(
    ("program", "options", "lacks"),
    [
        ("gkv", "--ranks 1", OPERATIONS),
        ("gkv", "--ranks 4", {"z-halo", "mu-halo"}),
        ("gkv", "--ranks 16", set()),
        ("gkv", "--procs 1,2,1,1,2 --mu-halo off", {"transpose", "v-halo"}),
        ("fluxtube", "--ranks 8", set()),
        ("fluxtube", "--ranks 8 --collisions 0.1", {"mu-halo"}),
        ("fluxtube", "--ranks 2 --case linear", {"z-halo"}),
    ],
)
def test_a_plan_names_the_operations_that_it_lacks(ask, program, options, lacks):
    assert set(ask(program, "--plan", *options.split()).records[0]["lacks"]) == lacks


def test_a_record_has_a_condition_for_each_operation_that_it_lacks(launch):
    options = "--grid 8,10,4,4,4,1 --steps 1 --variant blocking --fftw-effort estimate"
    (record,) = launch("gkv", *options.split(), ranks=2).records
    lacking = {condition[3:] for condition in record["conditions"] if condition.startswith("no-")}
    assert lacking == OPERATIONS - {"transpose"}


@pytest.mark.parametrize(
    ("ranks", "study", "least", "most"), [(1, "", 320, 400), (2, "", 320, 400), (2, "gkv-node", 64, 128)]
)
def test_the_default_sizes_are_past_the_cache(ask, ranks, study, least, most):
    options = arguments(load_study(study).options) if study else []
    variants = ["--variant", f"{PAPERS_VARIANTS},polled", "--scheme", "all"]
    plans = ask("gkv", "--plan", "--ranks", ranks, *options, *variants).records
    assert least * MIB < min(ranks * plan["memory_bytes_per_rank"] for plan in plans) < most * MIB


def test_a_restart_keeps_the_checkpoints_modes(launch, tmp_path):
    options = ["--grid", "8,16,9,8,5,1", "--steps", 1, "--warmup", 0, "--sample-every", 1, "--variant", "blocking"]
    launch("fluxtube", *options, "--modes", "3,5", "--checkpoint", tmp_path / "state")
    (record,) = launch("fluxtube", *options, "--restart", tmp_path / "state", ranks=2).records
    assert record["parameters"]["modes"] == [3, 5]
