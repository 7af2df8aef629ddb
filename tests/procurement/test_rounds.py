"""A bid as one campaign, and what that does to drift."""

import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from conftest import BUILD
from gyrobench.site.sources import copy_sources, source_tree
from gyrobench.stats.drift import drift
from gyrobench.stats.samples import Sample
from gyrobench.suites.procurement import bids
from gyrobench.suites.procurement.entries import Entry
from gyrobench.suites.procurement.score import ratio
from gyrobench.suites.procurement.timing import entry_time

BASELINE = ("--tier", "baseline")
ROUND = ["transpose-baseline", "gyro-baseline"]
DRIFTS = {
    "walk": lambda noise, times: np.cumsum(noise.normal(0, 0.03 / math.sqrt(len(times)), len(times))),
    "wave": lambda noise, times: 0.03 * np.sin(2 * np.pi * (times / noise.uniform(0.5, 2) + noise.random())),
    "none": lambda noise, times: 0 * times,
}


def simulated_bid(noise, order, kind, campaign, seconds=1):
    """Launches scatter by 1%. Over a bid, a walk strays by 3%; a wave of ±3% takes half a bid to two."""
    times = seconds * np.exp(DRIFTS[kind](noise, np.linspace(0, 1, len(order))) + noise.normal(0, 0.01, len(order)))
    records = {name: [] for name in order}
    for number, (name, time) in enumerate(zip(order, times.tolist(), strict=True)):
        records[name].append({"started": f"{number:04}", "step_seconds": [time], "nodes": 1})
    spent = {name: entry_time([Sample(*each["step_seconds"]) for each in own], 0) for name, own in records.items()}
    return {name: Entry(name, "baseline", own, 0, 1, spent[name], campaign=campaign) for name, own in records.items()}


def share_with_a_leader(order, kind, campaign="one", rivals_seconds=1, tenders=500):
    noise, weights, led = np.random.default_rng(15), dict.fromkeys(order, 1 / len(set(order))), 0
    for _ in range(tenders):
        rivals = [simulated_bid(noise, order, kind, campaign, seconds) for seconds in (1, rivals_seconds)]
        lead = ratio(*rivals, weights, per_node=False)
        led += not lead.low <= 1 <= lead.high
    return led / tenders


@pytest.mark.parametrize("kind", ["walk", "wave"])
def test_with_drift_one_of_two_equal_machines_seldom_leads(bench, kind):
    bench.bid("offer", *BASELINE, size="smoke")
    order = [name for name, _ in bench.launched]
    assert order == order[:5] * 9
    assert share_with_a_leader(order, kind) <= 0.05
    assert share_with_a_leader(order[:2] * 6, kind) <= 0.05
    # Back to back, and in rounds with only the entries' own widths.
    assert share_with_a_leader(sorted(order), kind, campaign="", tenders=100) > 0.2
    assert share_with_a_leader(order, kind, campaign="", tenders=100) > 0.1


def test_a_queue_that_ran_the_entries_back_to_back_makes_no_leader():
    assert share_with_a_leader(sorted("abcde" * 9), "walk") <= 0.05


def test_on_steady_machines_three_percent_still_leads():
    assert share_with_a_leader("abcde" * 9, "none", rivals_seconds=1.03, tenders=100) >= 0.9


def test_drift_is_what_entries_share_and_one_disturbed_launch_is_none():
    steps = [math.exp(0.01 * sign) for sign in (1, -1, 1, -1, 1, -1)]
    assert drift([steps, steps]) == pytest.approx(4.303 * math.sqrt(2 * 6 / 5) * 0.01, rel=1e-3)
    assert drift([steps, steps[::-1]]) == 0
    assert drift([[1, 1, 1, 10, 1, 1]] * 2) == 0


@pytest.fixture
def refusal(bench):
    reference = bench.offer("reference", *BASELINE)
    bench.launched.clear()

    def run(name):
        outcome = bench.gyrobench("score", bench.bundle(name), "--reference", reference)
        assert outcome.status == (2 if outcome.err else 0)
        return outcome.err

    return run


def test_an_entry_cannot_be_deleted_and_run_again(bench, refusal):
    bench.bid("offer")
    shutil.rmtree("offer/gyro-tuned")
    assert "gyro-tuned: these launches were taken out of the campaign" in bench.bid("offer").err
    assert "all run together" in bench.bid("offer", *BASELINE).err
    assert "gyro-tuned: these launches were taken out of the campaign" in refusal("offer")
    Path("offer/campaign.json").unlink()
    assert "measured with different campaign" in bench.bid("offer").err
    assert len(bench.launched) == 36
    Path("offer.tar.gz").unlink()
    assert "part of no campaign" in refusal("offer")


def test_an_entry_cannot_be_swapped_in_even_with_the_list_of_launches_mended(bench, refusal):
    bench.bid("offer", *BASELINE)
    bench.bid("lucky", *BASELINE)
    shutil.rmtree("offer/gyro-baseline")
    shutil.copytree("lucky/gyro-baseline", "offer/gyro-baseline")
    assert "taken out of the campaign" in bench.bid("offer", *BASELINE).err
    ours, theirs = (json.loads(Path(name, "campaign.json").read_text()) for name in ("offer", "lucky"))
    for listed, fault in (([], "from another run"), (theirs["launches"]["gyro-baseline"], "did not run in rounds")):
        ours["launches"]["gyro-baseline"] = listed
        Path("offer/campaign.json").write_text(json.dumps(ours))
        assert "measured with different campaign" in bench.bid("offer", *BASELINE).err
        assert fault in refusal("offer")
        Path("offer.tar.gz").unlink()


def test_an_entry_cannot_be_swapped_in_where_a_queue_chose_the_order(bench, refusal):
    bench.changes = {"job": "17"}
    bench.bid("offer", *BASELINE)
    bench.bid("lucky", *BASELINE)
    shutil.rmtree("offer/gyro-baseline")
    shutil.copytree("lucky/gyro-baseline", "offer/gyro-baseline")
    ours, theirs = (json.loads(Path(name, "campaign.json").read_text()) for name in ("offer", "lucky"))
    ours["launches"]["gyro-baseline"] = theirs["launches"]["gyro-baseline"]
    Path("offer/campaign.json").write_text(json.dumps(ours))
    assert "gyro-baseline: it was run in another campaign" in refusal("offer")


@pytest.mark.parametrize("mishap", ["interrupt_at", "crash_at"])
def test_a_bid_resumes_in_rounds_and_owns_up_to_the_launch_that_it_lost(bench, refusal, mishap):
    setattr(bench, mishap, 4)
    assert bench.bid("offer", *BASELINE).status != 0
    assert len(bench.launched) <= 6
    shutil.copytree("offer", "tidied")
    (lost,) = (each for each in Path("tidied").glob("*/launches/*") if not (each / "records.jsonl").exists())
    shutil.rmtree(lost)
    assert "taken out of the campaign" in bench.bid("tidied", *BASELINE).err

    assert bench.bid("offer", *BASELINE).status == 0
    assert [name for name, _ in bench.launched[-12:]] == ROUND * 6
    assert refusal("offer") == ""
    (bid,) = json.loads(Path("results/score/score.json").read_text())["bids"]
    assert [entry["lost_launches"] for entry in bid["entries"]] == [1, 0]


def test_a_bid_needs_a_job_for_each_of_six_rounds(bench):
    Path("site.toml").write_text("spread = 1")
    assert "'spread' must be at least 6" in bench.bid("offer").err


def test_a_bid_says_whether_it_can_go_on_after_a_crash(bench):
    for words in ("Run this again to go on", "lost 2 launches, and may lose 1"):
        bench.crash_at = len(bench.launched)
        outcome = bench.bid("offer", *BASELINE)
        assert (outcome.status, words in " ".join(outcome.out.split())) == (1, True), outcome
    assert bench.bid("offer", *BASELINE).status == 1


def test_a_deleted_tuned_study_is_left_out_until_the_campaign_begins(bench):
    bench.bid("offer", "--prepare")
    again = ("bid", "tender.toml", "--out", "offer", "--machine", "site.toml")
    Path("offer/gyro-tuned.toml").unlink()
    assert "there is no offer/gyro-tuned.toml" in bench.gyrobench(*again, "--tier", "tuned").err
    assert bench.gyrobench(*again).status == 0
    assert {name for name, _ in bench.launched} == {*ROUND, "transpose-tuned"}
    assert bench.gyrobench("score", bench.bundle("offer")).status == 0
    Path("offer/transpose-tuned.toml").unlink()
    assert "a bid's entries all run together" in bench.gyrobench(*again).err


def test_no_campaign_begins_with_an_entry_that_cannot_run(bench):
    Path("tender.toml").write_text("[problems]\ngts = { particles = 5000, procs = [2, 0] }")
    Path("build/bin").mkdir(parents=True)
    shutil.copy(BUILD / "bin/gyrobench-gts", "build/bin")
    bench.bid("offer", "--prepare")
    study = Path("offer/gts-tuned.toml")
    study.write_text(re.sub("variants = .*", 'variants = "caf-atomic"', study.read_text()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GYROBENCH_BUILD", "build")
        assert ("gts-tuned cannot run" in bench.bid("offer").err, bench.launched) == (True, [])


def test_no_campaign_begins_on_programs_older_than_the_sources(bench, monkeypatch):
    copy_sources(source_tree(), Path("tree"))
    monkeypatch.setattr(bids, "source_tree", lambda: Path("tree"))
    monkeypatch.setattr(bids, "named_build", lambda: None)
    assert bench.bid("offer", "--prepare").status == 0
    Path("tree/collectives/faster.f90").touch()
    assert ("run 'gyrobench build'" in bench.bid("offer").err, bench.launched) == (True, [])
