import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from forecast.machines import SIZES, allreduce, alltoall, timings
from gyrobench.base.errors import InputError
from gyrobench.running.steps import deck_step, topology_of
from gyrobench.site.machine import Machine
from gyrobench.stats.forecast.beyond import LastRun, most_telling, spread, steps_beyond
from gyrobench.stats.forecast.loads import load_of_benchmark, load_of_collective
from gyrobench.stats.forecast.model import fit_model
from gyrobench.stats.forecast.pricing import Step, price
from gyrobench.stats.forecast.prior import learnt_prior
from gyrobench.stats.forecast.timings import Statistic, Timing
from gyrobench.study.decks import read_deck
from gyrobench.suites.forecast.accuracy import Lessons, accuracy_table, trials_of
from gyromap.plan import MessageKind, Plan

UNTAPERED = replace(learnt_prior(), exponents=np.zeros(4))
MEBIBYTE = 2**20


def forecast(model, operation, nodes, size=MEBIBYTE):
    return model.nearest(operation.split()[0], 16).forecast(operation, nodes, np.array([size]))[0]


def test_the_fit_finds_a_machines_costs():
    model = fit_model(timings(), prior=UNTAPERED)
    assert model.nearest("alltoall", 16).costs == pytest.approx({"call": 5e-6, "message": 5e-8, "byte": 1e-10}, 0.02)
    for formula, nodes, size in product((alltoall, allreduce), (1, 3, 64), (4, 5000, MEBIBYTE)):
        rounded_up = 4 if (formula, nodes) == (allreduce, 3) else nodes
        assert forecast(model, formula.__name__, nodes, size).seconds == pytest.approx(formula(rounded_up, size), 0.04)


def test_a_change_of_protocol_carries_over():
    given = [replace(each, seconds=each.seconds * (2 if each.bytes >= 4**8 else 1)) for each in timings()]
    model = fit_model(given, prior=UNTAPERED)
    for size, factor in ((4**7, 1), (4**8, 2)):
        assert forecast(model, "alltoall", 64, size).seconds == pytest.approx(factor * alltoall(64, size), 0.05)


def test_one_disturbed_size_does_not():
    given = [replace(t, seconds=t.seconds * (5 if (t.bytes, t.nodes) == (1024, 4) else 1)) for t in timings()]
    found = forecast(fit_model(given, prior=UNTAPERED), "alltoall", 64, 1024)
    assert found.seconds == pytest.approx(alltoall(64, 1024), 0.05)


@pytest.mark.parametrize("exponent", [0, 0.8])
def test_runs_beyond_one_switch_move_the_taper_halfway_after_two_doublings(exponent):
    model = fit_model(timings((2, 4, 8, 16, 32), exponent=exponent))
    taper = forecast(model, "alltoall", 64).seconds / alltoall(32, MEBIBYTE, exponent=exponent) / (63 / 31)
    assert np.log2(taper) == pytest.approx((exponent + learnt_prior().exponents[2]) / 2, abs=0.01)


def test_the_interval_widens_with_the_distance_and_is_marked_beyond_what_was_tested():
    found = [forecast(fit_model(timings()), "alltoall", nodes) for nodes in (4, 8, 16, 32, 64, 4096)]
    assert all(each.low < each.seconds < each.high for each in found)
    assert all(near.high / near.low < far.high / far.low for near, far in pairwise(found))
    assert [each.untested for each in found] == [False] * 4 + [True] * 2


def test_eight_times_the_nodes_is_tested_only_from_under_one_switch():
    model = fit_model(timings((2, 4, 8, 16)))
    assert [forecast(model, "alltoall", nodes).untested for nodes in (64, 128)] == [False, True]
    assert [spread(nodes, 8 * nodes).untested for nodes in (4, 16)] == [False, True]


def test_means_over_ranks_are_never_mixed_with_the_slowest_ranks_times():
    means = [replace(each, seconds=each.seconds / 2, statistic=Statistic.mean) for each in timings((2, 4, 8))]
    model = fit_model(timings() + means)
    assert forecast(model, "alltoall", 8).seconds == pytest.approx(alltoall(8, MEBIBYTE), 0.02)
    assert "only the slowest rank's times are used" in model.left_out[0]
    with pytest.raises(InputError, match="not mixed"):
        fit_model(timings((2,)) + [each for each in means if each.nodes == 4])


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (timings((1,)), "on 1 node only; measure it on 2 and 4 nodes too"),
        (timings((32,)), "on 32 nodes only; measure it on 16 nodes too"),
        (timings(sizes=[1024]), "one size only; measure sizes from 8 bytes"),
        ([Timing("pingpong", 2, 1, size, 1e-6) for size in SIZES], "measure alltoall on 1, 2 and 4 nodes"),
    ],
)
def test_too_little_data_gets_a_message_that_says_what_to_measure(given, advice):
    with pytest.raises(InputError, match=advice):
        fit_model(given)


def test_a_transpose_that_has_not_left_the_node_yet_learns_from_one_that_has():
    def seconds(nodes, leaving):
        return 2**30 / nodes * (1 / 50e9 + leaving / 10e9)

    given = [Timing("transpose y_to_z auto", nodes, 4, 2**30, seconds(nodes, 0)) for nodes in (2, 4)]
    given += [Timing("transpose x_to_y auto", nodes, 4, 2**30, seconds(nodes, 1 - 1 / nodes)) for nodes in (2, 4)]
    found = forecast(fit_model(given, prior=UNTAPERED), "transpose y_to_z auto", 8, 2**30)
    assert found.seconds == pytest.approx(seconds(8, 1 / 2), 0.02)  # 8 columns lie on two nodes


def test_the_messages_that_leave_a_node_equal_a_count_of_every_pair():
    draw = random.Random(3)
    for _ in range(60):
        shape, per_node = tuple(draw.randint(1, 4) for _ in range(3)), draw.randint(1, 7)
        axes = tuple(sorted(draw.sample(range(3), draw.randint(1, 3))))
        places = list(enumerate(place[::-1] for place in product(*map(range, shape[::-1]))))
        leaving = Counter(
            one // per_node
            for (one, here), (other, there) in product(places, places)
            if one // per_node != other // per_node and all(here[a] == there[a] for a in range(3) if a not in axes)
        )
        kind = MessageKind("", "", "all-to-all", axes, 1, 1)
        assert load_of_collective(Plan(shape, (kind,), per_node), kind, None).leaving == max(
            leaving.values(), default=0
        )


def test_a_topology_gives_the_taper():
    topology = topology_of(Machine(network=["fat-tree:4x4:1"]))
    assert load_of_benchmark("alltoall", 16, 16, topology).crowding == pytest.approx(4 * 12 / 15)
    found = forecast(fit_model(timings(), topology), "alltoall", 16)
    assert found.seconds == pytest.approx(3.2 * alltoall(16, MEBIBYTE), 0.02)


@pytest.mark.parametrize(
    ("kind", "seconds"),
    [
        (MessageKind("", "", "all-to-all", (0,), MEBIBYTE, 3), 3 * alltoall(1, MEBIBYTE)),
        (MessageKind("", "", "all-to-all", (1,), MEBIBYTE, 1), 16 * 31 * MEBIBYTE / 10e9),
        (MessageKind("", "", "all-to-all", (0, 1), MEBIBYTE, 1, "leaders"), 31 * MEBIBYTE / 10e9),
        (MessageKind("", "", "shift", (1,), MEBIBYTE, 6, offsets=(-1, 1)), 6 * 16 * MEBIBYTE / 10e9),
        (MessageKind("", "", "reduction", (0, 1), MEBIBYTE, 1), allreduce(32, MEBIBYTE)),
        (MessageKind("", "", "reduction", (1,), MEBIBYTE, 1), 16 * 5 * MEBIBYTE / 10e9),
    ],
)
def test_a_plan_is_priced_by_what_leaves_a_node(kind, seconds):
    step = Step(32, 512, [("phase", Plan((16, 32), (kind,), 16))])
    assert price(fit_model(timings(), prior=UNTAPERED), step)["phase"].seconds == pytest.approx(seconds, 0.03)


@pytest.mark.parametrize(("told", "messages"), [(0.5, 0.5), (None, alltoall(4, MEBIBYTE)), (3, 2)])
def test_beyond_a_run_its_messages_follow_their_price_and_the_rest_is_shared(told, messages):
    def step(nodes):
        kind = MessageKind("", "", "all-to-all", (0,), MEBIBYTE, 1)
        return Step(nodes, 16 * nodes, [("phase", Plan((16 * nodes,), (kind,), 16))])

    (found,) = steps_beyond(fit_model(timings(), prior=UNTAPERED), LastRun(step(4), 2, told), [step(16)])
    assert found.seconds == pytest.approx(messages * 15 / 3 + (2 - messages) / 4, 0.01)


def test_the_most_telling_run_lies_among_the_far_counts_and_within_reach():
    assert most_telling(8, [16, 32, 64], [16, 32, 64]) == 32
    assert most_telling(8, [16, 512, 1024, 2048], [16, 512, 1024, 2048]) == 1024
    assert most_telling(8, [16, 32, 64], [16]) == 16


def test_a_decks_step_has_every_call_of_its_schedule():
    deck = read_deck("gkv-small")
    assert deck_step(deck, 2, 2).settings == ""
    step = deck_step(deck, 32, 4)
    schedule = deck.with_settings(dict(word.split("=") for word in step.settings.split(","))).schedule(32)
    made, priced = Counter(), Counter()
    for call, times in schedule.calls().items():
        made[call.timer] += times * (2 if call.kind == "halo" else 1)
    for phase, plan in step.parts:
        priced[phase] += sum(kind.calls for kind in plan.messages)
    assert priced == made


def test_a_machine_is_left_out_of_what_is_learnt_with_all_its_files():
    machines = {"plain": 0.2, "other": 0.2, "odd-one": 0.7, "odd-two": 0.7}
    given = [each for name, slope in machines.items() for each in timings((2, 4, 32), 16, slope, name, SIZES[2:8])]
    trials = list(trials_of(given))
    lessons = Lessons(trials)
    assert lessons.prior(without="odd").exponents == pytest.approx(0.2)
    assert lessons.prior().exponents == pytest.approx(0.2)  # a machine weighs the same, however many its files
    odd = [trial for trial in trials if trial.machine == "odd"]
    assert "| All-to-all, from 1 KiB | 4 | 8 or more | 50% | 50% | 0% | 1.1 | 1 |" in accuracy_table(odd, lessons)
