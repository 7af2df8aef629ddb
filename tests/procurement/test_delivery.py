"""`accept --promised`."""

import json
from pathlib import Path

import pytest

from gyrobench.site.sources import copy_sources, source_tree
from gyrobench.suites.procurement import delivery
from gyrobench.suites.procurement.changes import digest
from gyrobench.suites.procurement.contents import bundled_sources
from procurement.fabricated import write_lines
from procurement.tendering import SITE


@pytest.fixture
def accept(bench):
    assert bench.bid("offer", "--prepare").status == 0
    study = Path("offer/gyro-tuned.toml")
    study.write_text(study.read_text().replace('"fused"', '"overlapped"') + "parts = 2\n")
    assert bench.bid("offer").status == 0
    bench.launched.clear()

    def run(*words):
        promise = bench.bundle("offer")
        return bench.gyrobench("accept", "--promised", promise, "--machine", "site.toml", "--out", "site", *words)

    return run


def test_an_equal_machine_passes_on_the_bids_own_choices_and_may_be_interrupted(bench, accept):
    assert (accept("--dry-run").status, bench.launched) == (0, [])
    bench.interrupt_at = 35
    assert accept().status not in (0, 1, 3)
    outcome = accept("--tolerance", 10)
    assert (outcome.status, len(bench.launched)) == (0, 37), outcome
    name, command = bench.launched[-1]
    assert name == "gyro-tuned" and {"overlapped", "--parts"} <= set(command.words)
    found = json.loads(Path("site/delivery.json").read_text())
    assert [each["verdict"] for each in found["findings"]] == ["passed"] * 6


@pytest.mark.parametrize(
    ("machine", "status", "words"),
    [
        ({}, 0, "Passed"),
        ({"seconds": {"gyro": 1.08, "transpose": 1.08}}, 1, "slower than promised in the baseline score, the tuned"),
        ({"seconds": {"gyro": 1.2, "transpose": 0.5}}, 1, "slower than promised in gyro-baseline, gyro-tuned."),
        ({"scatter": 0.2}, 3, "Undecided"),
        ({"seconds": {"gyro": 0.1, "transpose": 0.1}, "changes": {"nodes": 2}}, 1, "2 nodes"),
        ({"changes": {"conditions": ["oversubscribed"]}}, 1, "oversubscribed"),
        ({"changes": {"checksum": 1.5}}, 1, "its checksum is 1.5"),
        ({"changes": {"verified": False, "wrong": "element 7"}}, 1, "element 7"),
        ({"sources": "0" * 64}, 1, "other sources"),
    ],
)
def test_a_delivery_is_held_to_the_promise(bench, accept, machine, status, words):
    vars(bench).update(machine)
    outcome = accept()
    assert (outcome.status, words in " ".join(outcome.out.split())) == (status, True), outcome


@pytest.mark.parametrize(("nodes", "words"), [(1, "oversubscribe"), (2, "2 nodes")])
def test_smaller_nodes_fail_before_anything_runs(bench, accept, nodes, words):
    Path("site.toml").write_text(SITE.replace("= 2", f"= 1\nnodes = {nodes}"))
    outcome = accept()
    assert (outcome.status, words in " ".join(outcome.out.split()), bench.launched) == (1, True, []), outcome


def edit_study(**changes):
    path = Path("offer/gyro-tuned/sweep.json")
    kept = json.loads(path.read_text())
    kept["machine"]["environment"] = {"OMPI_MCA_plm_rsh_agent": "canary"}
    kept["study"] |= {"title": "canary", "environment": {"OMPI_MCA_orte_launch_agent": "canary"}}
    kept["study"]["options"] |= changes
    write_lines(path, [kept])


def test_no_file_or_variable_of_the_bundles_is_taken_over(bench, accept):
    edit_study(rank_map="canary", wisdom="canary")
    outcome = accept()
    assert (outcome.status, "rank_map, wisdom" in outcome.out) == (0, True), outcome
    assert not [path for path in Path("site").rglob("*") if path.is_file() and b"canary" in path.read_bytes()]


@pytest.mark.parametrize("value", ["$(touch x)", "--output", "../x", "a b"])
def test_an_option_that_is_no_plain_word_is_refused(bench, accept, value):
    edit_study(bracket=value)
    outcome = accept()
    assert (outcome.status, "no number or plain word" in outcome.err, Path("site").exists()) == (2, True, False)


def test_a_folder_keeps_to_one_promise(bench, accept):
    assert accept("--dry-run").status == 0
    words = ["accept", "--promised", bench.offer("rival"), "--machine", "site.toml", "--out"]
    assert "is for another promise" in bench.gyrobench(*words, "site").err
    assert "is not empty" in bench.gyrobench(*words, "offer").err
    assert "leave out" in bench.gyrobench(*words, "other", "--hosts", "n1").err


def test_a_promise_on_other_sources_is_not_built_or_run(bench, accept, monkeypatch):
    copy_sources(source_tree(), Path("theirs"))
    Path("theirs/collectives/faster.f90").touch()
    monkeypatch.setattr(delivery, "source_tree", lambda: Path("theirs"))
    monkeypatch.delenv("GYROBENCH_BUILD")
    assert ("other sources than these: collectives/faster.f90" in accept().err, bench.launched) == (True, [])


def test_one_crashed_launch_leaves_it_undecided_until_it_is_made_up_for(bench, accept):
    bench.seconds, bench.crash_at = {"gyro": 0.8, "transpose": 0.8}, 5
    outcome = accept()
    assert (outcome.status, "Run this again" in " ".join(outcome.out.split())) == (3, True), outcome
    assert accept().status == 0


def test_a_second_crash_of_an_entry_fails_it(bench, accept):
    for status in (3, 1):
        bench.crash_at = len(bench.launched)
        assert accept().status == status


def test_the_vendors_copy_of_the_class_cannot_leave_an_entry_out(bench, accept):
    kept = json.loads(Path("offer/class.json").read_text())
    kept["class"]["weights"] = {"gyro": 0}
    write_lines(Path("offer/class.json"), [kept])
    bench.seconds = {"gyro": 10}
    assert "gyro-baseline, gyro-tuned, which its own copy of the class leaves out" in accept().err
    assert accept("--class", "tender.toml").status == 1
    assert json.loads(Path("site/delivery.json").read_text())["weights"] == {"transpose": 0.5, "gyro": 0.5}


def test_a_build_of_other_sources_is_refused_before_it_runs(bench):
    copy_sources(source_tree(), Path("theirs"))
    Path("theirs/collectives/faster.f90").touch()
    bench.sources = digest(bundled_sources(Path("theirs")))
    bench.bid("offer", "--tier", "tuned")
    bench.gyrobench("bundle", "offer", "--source", "theirs")
    bench.launched.clear()
    outcome = bench.gyrobench("accept", "--promised", "offer.tar.gz", "--machine", "site.toml")
    assert ("not built from the promise's sources" in outcome.err, bench.launched) == (True, []), outcome
