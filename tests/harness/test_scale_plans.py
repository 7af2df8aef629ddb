"""What `scale` decides, with nothing launched: its ladder, its spending, and whether a gain is real."""

import random
import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gyrobench.data.results import Measurement
from gyrobench.data.scale import Request
from gyrobench.report.tuning import tuning_of
from gyrobench.running.batch.dealing import deal_jobs, minutes_for
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import Machine, load_machine
from gyrobench.study.points import Point
from gyrobench.study.programs import Setup
from gyrobench.study.study import load_study
from gyrobench.suites.scale.budget import Budget, climb
from gyrobench.suites.scale.ladder import Rung, spaced
from gyrobench.suites.scale.outline import Launches, outline_of
from gyrobench.suites.scale.programs import ProgramSubject
from gyrobench.suites.scale.search import Search

LARGE_DECK = """N_RADIAL=480
N_THETA=32
N_XI=16
N_ENERGY=8
N_SPECIES=3
N_TOROIDAL=64
NONLINEAR_FLAG=1
"""


@pytest.mark.parametrize(
    ("own", "others", "node", "ladder"),
    [
        ([64, 128, 192, 256, 384, 512, 768, 1024], [96], 96, [64, 192, 384, 768, 1024]),
        ([48], [6, 12, 16, 24, 32, 64, 96, 100, 192], 12, [6, 12, 24, 48, 96, 192]),
        ([1, 2, 4, 8, 9], [], 8, [1, 2, 4, 8]),
        ([3, 300], [], 4, [3, 300]),
    ],
)
def test_a_ladder_doubles_and_keeps_the_users_settings_and_whole_nodes_where_it_can(own, others, node, ladder):
    assert spaced(dict.fromkeys(others, False) | dict.fromkeys(own, True), node) == ladder


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(1, 10_000), st.booleans(), min_size=1), st.integers(1, 128))
def test_a_ladder_has_only_legal_counts_and_spans_them(counts, node):
    ladder = spaced(counts, node)
    assert set(ladder) <= set(counts) and all(above >= 1.3 * below for below, above in pairwise(ladder))
    assert ladder[0] < 1.9 * min(counts) and 1.3 * ladder[-1] > max(counts)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    hours=st.floats(-2, 5).map(lambda power: 10**power),
    nodes=st.lists(st.integers(1, 5000), min_size=1, max_size=10, unique=True).map(sorted),
    launches=st.integers(1, 30),
    spread=st.integers(1, 12),
    time_limit=st.sampled_from(["", "5m", "12h"]),
    draw=st.randoms(use_true_random=False),
)
def test_no_plan_exceeds_its_budget(hours, nodes, launches, spread, time_limit, draw):
    machine = Machine(scheduler="slurm", nodes=5000, cores_per_node=4, spread=spread, time_limit=time_limit)
    rungs = [
        Rung(scaling, count, Point("xor", 4 * count, 1, {}), {}, 0, draw.uniform(0, 100))
        for count in nodes
        for scaling in (["strong"] if count == nodes[0] else ["strong", "weak"])
    ]
    assert outline_of(rungs, Launches(launches, launches), Budget(machine, hours)).budget.spent <= hours * (1 + 1e-9)

    budget, measured = Budget(machine, hours), []

    def measure(trials):
        measured.extend(trials)
        budget.spent += sum(map(budget.cost, trials))
        return {trial.name: draw.uniform(0, trial.timeout) for trial in trials}

    climb(rungs, launches, budget, measure)
    assert budget.spent <= hours * (1 + 1e-9)
    strong = [trial.nodes for trial in measured if trial.role == "strong"]
    assert strong == nodes[: len(strong)], "the cheap rungs come first"
    assert strong == nodes or any(reason.startswith("strong") for reason in budget.left_out)


@pytest.mark.parametrize(("more", "launches"), [("", 6), ("spread = 2\ntime_limit = '7m'", 7), ("spread = 1", 3)])
def test_the_cost_that_it_reckons_with_is_that_of_the_jobs(site, cluster, more, launches):
    cluster.configure(more)
    machine = load_machine(site.machine)
    sweep = Sweep(load_study(site.study(launches=launches, isolate=True, timeout=100)), machine, site.out)
    assert minutes_for(machine, 2, launches, 100) == sum(job.minutes for job in deal_jobs(sweep))


@pytest.mark.parametrize(
    ("scheduler", "harmless", "resizing"),
    [
        ("slurm", "--time-min=5 --threads-per-core=2 --nodefile=f", ["--time=12:00:00", "#SBATCH -t 60", "-q a -N4"]),
        ("pbs", "-N mine -W group_list=a", ["-l filesystems=home,walltime=1:00:00", "-l select=4"]),
        ("lsf", "-N -We 10", ["-W 2:00", "-nnodes 4"]),
    ],
)
def test_a_directive_cannot_take_a_job_past_the_budget(site, scheduler, harmless, resizing):
    def dry_run(directive):
        keys = f"scheduler = '{scheduler}'\nlauncher = 'srun'\nnodes = 2\ncores_per_node = 4\n"
        site.machine.write_text(f"{keys}directives = ['{directive}']\n")
        return site.gyrobench("scale", "transpose", "--grid", "64,64", "--dry-run")

    assert dry_run(harmless).status == 0
    assert all(f"take {each!r} out" in dry_run(each).err for each in resizing)


def test_a_large_deck_is_planned_for_a_cluster_that_is_not_here(site):
    site.use_real_programs()
    (site.folder / "input.cgyro").write_text(LARGE_DECK)
    site.machine.write_text(
        "scheduler = 'pbs'\nlauncher = 'pals'\nmodules = ['none-such']\n"
        "nodes = 300\ncores_per_node = 96\nmemory_per_node = '384 GiB'\n"
    )
    outcome = site.gyrobench("scale", "input.cgyro", "--budget", 500, "--dry-run", "--out", site.out)
    assert (outcome.status, site.out.exists()) == (0, False), outcome
    rungs = [tuple(map(int, row)) for row in re.findall(r"(?m)^strong +(\d+) +(\d+) ranks", outcome.out)]
    assert len(rungs) >= 5 and all(ranks == 96 * nodes and 24576 % ranks == 0 for nodes, ranks in rungs)
    assert 100 < float(re.search(r"ask for ([\d.]+) node-hours", outcome.out)[1]) <= 500


@pytest.mark.parametrize(("gain", "least", "most"), [(1, 0, 0.05), (1.3, 0.9, 1)])
def test_a_gain_is_seldom_claimed_among_equal_settings_and_is_found_where_it_is_real(site, gain, least, most):
    subject = ProgramSubject(Request("transpose"), load_machine(site.machine))
    subject.variants = ["xor", "alltoall", "gather", "shared", "two-level", "pipelined", "direct", "bruck"]
    subject.setup = lambda point, _: Setup(point.variant, point.ranks, point.threads, {})  # spares a study a call
    own, draw = subject.own_at(4), random.Random(1)

    def time(name, points, launches):
        def record(point, turn):
            seconds = draw.lognormvariate(0, 0.05) / (gain if point.variant == "shared" else 1)
            return {"variant": "", "verified": True, "launch_id": f"{point.id}{turn}", "step_seconds": [seconds]}

        return {each.id: Measurement(each, Path(), [record(each, n) for n in range(launches)]) for each in points}

    def claims_a_gain(launches):
        finalists = Search(subject, own, time).finalists()
        final = time("final", finalists.values(), launches)
        tuning = tuning_of({name: final[point.id] for name, point in finalists.items()})
        if gain > 1:
            return tuning.best.point.variant == "shared"
        return tuning.best is not tuning.own or tuning.library_gains

    trials = 300 if gain == 1 else 50
    for launches in (6, 9):
        assert least <= sum(claims_a_gain(launches) for _ in range(trials)) / trials <= most
