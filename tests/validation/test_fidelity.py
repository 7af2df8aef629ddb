"""The judge of a skeleton's fidelity, on made-up launches."""

from copy import deepcopy
from itertools import cycle

import pytest

from gyrobench.suites.validation import Check, Kept, Run
from gyrobench.suites.validation._fidelity import Pair, is_too_noisy, judge_pair

SKELETON, SOLVER = (Run(name, name, variants=("slow", "fast"), timed=True, launches=6) for name in ("gts", "pic"))
PAIR = Pair(SKELETON, SOLVER, 0.02)
MESSAGE = {"name": "halo", "operation": "MPI_Isend", "count": 1000, "element_bytes": 8, "calls_per_step": 2}


def launches(count=6):
    plans = [{"variant": variant, "bytes_sent": 16000, "messages": [dict(MESSAGE)]} for variant in SOLVER.variants]
    for turn in range(count):
        records = [
            {"variant": variant, "verified": True, "conditions": [], "bytes_sent": 16000, "step_seconds": [9]}
            | {"phases": {"halo": {"mean": seconds + turn / 1000}}}
            for variant, seconds in (("slow", 1.05), ("fast", 1))
        ]
        yield {"schema": 1, "machine": "", "records": records, "plans": deepcopy(plans)}


def keep(folder, spoil, count=6):
    kept = Kept(folder)
    for run in (SKELETON, SOLVER):
        made = [launch | {"run": run.definition} for launch in launches(count)]
        for launch in made if run is SOLVER else []:
            spoil(launch)
        for launch in made:
            kept.add(run, launch)
    return kept


def unpassed(tmp_path, spoil, count=6):
    checks = [each for each in judge_pair(PAIR, keep(tmp_path, spoil, count)) if isinstance(each, Check)]
    return {check.title: check.verdict for check in checks if check.verdict != "passed"}


def slower(variant, factor):
    def spoil(launch):
        phase = launch["records"][SOLVER.variants.index(variant)]["phases"]["halo"]
        phase["mean"] *= factor

    return spoil


def changed(**keys):
    return lambda launch: launch["plans"][0]["messages"][0].update(keys)


@pytest.mark.parametrize(
    ("spoil", "failure"),
    [
        (slower("slow", 1.1), None),
        (slower("slow", 1.2), "Time of halo in slow"),
        (slower("fast", 1.1), "Ranking of the variants"),
        (changed(count=1015), None),
        (changed(count=1025), "Messages of slow"),
        (changed(calls_per_step=3), "Messages of slow"),
        (changed(name="other"), "Messages of slow"),
        (lambda launch: launch["records"][1].update(bytes_sent=16008), "Bytes that pic sent, relative to its plan's"),
    ],
)
def test_each_kind_of_mismatch_fails_its_own_check(tmp_path, spoil, failure):
    assert unpassed(tmp_path, spoil) == ({failure: "failed"} if failure else {})


def test_few_launches_or_shared_cores_decide_nothing(tmp_path):
    assert unpassed(tmp_path / "few", slower("slow", 2), count=5) == {"Times": "inconclusive"}
    crowded = unpassed(tmp_path / "crowded", lambda launch: launch["records"][0].update(conditions=["oversubscribed"]))
    assert crowded == {"Times": "inconclusive"}


def scattered(*factors):
    turns = cycle(factors)
    return lambda launch: slower("fast", next(turns))(launch)


@pytest.mark.parametrize(
    ("factors", "count", "noisy"),
    [
        ((0.95, 1.05), 12, False),
        ((1.9, 2.1), 12, False),
        ((0.9, 1.1), 12, True),
        ((1.8, 2.2), 12, True),
        ((0.5, 2), 399, True),
        ((0.5, 2), 400, False),
        ((0.5, 2), 5, False),
    ],
)
def test_only_the_width_of_an_interval_asks_for_more_launches(tmp_path, factors, count, noisy):
    assert is_too_noisy(PAIR, keep(tmp_path, scattered(*factors), count)) is noisy


def test_shared_cores_are_not_worth_more_launches(tmp_path):
    scatter = scattered(0.5, 2)

    def crowd(launch):
        scatter(launch)
        launch["records"][0]["conditions"] = ["oversubscribed"]

    assert not is_too_noisy(PAIR, keep(tmp_path, crowd))
