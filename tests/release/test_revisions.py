"""`compare` never takes a time from before a change of method for one from after it."""

import json

import pytest

from gyrobench.data.results import load_results
from gyrobench.stats.ratios import Criteria
from gyrobench.suites.comparison.pairing import Match, compare
from procurement.fabricated import record, write_lines, write_sweep
from release.test_release import SAMPLES, lines

CRITERIA = Criteria(threshold=0.05, detect=0.2)


def paired(base, new, match=Match.ranks):
    return len(compare(load_results(base), load_results(new), match, CRITERIA).pairs)


@pytest.mark.parametrize("match", Match)
@pytest.mark.parametrize(
    ("program", "variant", "parameters", "conditions", "alike"),
    [
        ("transpose", "xor", {}, [], True),
        ("transpose", "xor", {}, ["simulated"], False),
        ("nemorb", "xor", {}, [], True),
        ("nemorb", "xor", {"spectrum": "partial"}, [], False),
        ("gyro", "paper", {}, [], True),
        ("gyro", "paper", {"procs": [1, 2]}, [], False),
        ("gkv", "blocking", {}, [], True),
        ("gkv", "blocking", {"procs": [2, 1, 1, 1, 1]}, [], False),
        ("gkv", "blocking", {"modes": [21, 10]}, [], False),
        ("gkv", "assistant-static", {}, [], False),
        ("fluxtube", "blocking", {"procs": [2, 1, 1, 1, 1]}, [], False),
        ("gts", "mpi-ms", {}, [], True),
        ("gts", "mpi-ms", {"particles": 3_000_000}, [], False),
        ("gts", "mpi-ss", {}, [], False),
        ("pic", "mpi-ms", {"ring_points": 8}, [], False),
        ("pic", "mpi-ms", {"spectrum": "partial"}, [], False),
        ("pic", "mpi-ss", {}, [], False),
    ],
)
def test_only_what_did_not_change_is_paired(tmp_path, program, variant, parameters, conditions, alike, match):
    records = lines(SAMPLES / "records.jsonl")
    (old,) = (each for each in records if (each["program"], each["variant"]) == (program, variant))
    old["conditions"] = conditions
    write_lines(tmp_path / "old.jsonl", [old])
    write_lines(tmp_path / "new.jsonl", [old | {"revision": 2, "parameters": old["parameters"] | parameters}])
    assert paired(tmp_path / "old.jsonl", tmp_path / "new.jsonl", match) == alike


@pytest.mark.parametrize(
    ("then", "now", "alike"), [({}, {}, False), ({}, {"wisdom": True}, True), ({"wisdom": False}, {}, True)]
)
def test_sweeps_that_shared_fft_plans_pair_only_with_their_like(tmp_path, then, now, alike):
    parameters = {"grid": [4, 32, 16], "fftw_effort": "measure"}
    old = write_sweep(tmp_path / "old", [record("nemorb", "xor", [1], parameters=parameters)], options=then)
    new = write_sweep(tmp_path / "new", [record("nemorb", "xor", [1], parameters=parameters, revision=2)], options=now)
    assert paired(old, new) == alike


def test_todays_shift_is_not_compared_with_the_releases_and_the_reason_is_told(site, launch):
    old, new = site.folder / "old.jsonl", site.folder / "new.jsonl"
    write_lines(old, [each for each in lines(SAMPLES / "records.jsonl") if each["program"] == "gts"])
    write_lines(new, launch("gts", "--particles", 200_000, "--variant", "mpi-ms,mpi-ss", ranks=2).records)
    outcome = site.gyrobench("compare", old, new, "--out", site.out)
    assert outcome.status == 3
    assert "changed the single-stage shift" in " ".join(outcome.out.split())
    assert "mpi-ms" in json.dumps(json.loads((site.out / "comparison.json").read_text())["points"])


def test_no_variant_is_paired_whose_study_now_gets_spare_cores(tmp_path):
    for name, revision in ("old", 1), ("new", 2):
        write_sweep(tmp_path / name, [record("gkv", "blocking", [1], revision=revision)], variants=["all"])
    assert paired(tmp_path / "old", tmp_path / "new") == 0
