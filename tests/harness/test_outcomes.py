"""Every command judges a launch by one rule, and no lost launch is forgotten."""

import csv
import json
from pathlib import Path

import pytest

from gyrobench.data.results import load_results

ONE_CHECK = """launches = {launches}
[checks.node-compute]
enabled = false
[checks.machine-shift]
enabled = false
"""


def accept(site, launches=1):
    site.script("limits.toml", ONE_CHECK.format(launches=launches))
    site.install("gyrobench-transpose").write_text(
        (site.folder / "build/bin/gyrobench-transpose").read_text().replace('{"xor"', '{"pipelined": 0.08, "xor"')
    )
    return ["accept", "--thresholds", "limits.toml", "--out", site.out]


@pytest.mark.parametrize("command", ["sweep", "smoke", "accept", "run"])
def test_a_crash_after_the_last_record_fails(site, monkeypatch, command):
    words = {
        "sweep": ["sweep", site.study(), "--out", site.out],
        "smoke": ["smoke", "transpose"],
        "accept": accept(site),
        "run": ["run", "transpose"],
    }[command]
    monkeypatch.setenv("MOCK_LAUNCHER", "fails-at-the-end")
    outcome = site.gyrobench(*words)
    assert outcome.status == (139 if command == "run" else 1)
    assert command == "run" or "exit status 139" in outcome.out


def test_a_job_whose_launch_crashes_after_its_records_were_collected_fails_it_too(site, cluster):
    cluster.sweep(site.study(launches=1))
    cluster.start("101").wait(60)
    (status,) = site.out.glob("launches/*/exit-status")
    status.unlink()
    cluster.status()
    assert len(site.records()) == 2
    status.write_text("139\n")
    assert cluster.status().status == 1
    assert {(each.status, each.time) for each in load_results(site.out)[0].points} == {("failed", None)}


def test_timeouts_outlive_the_run_that_makes_up_for_them(site):
    study = site.study(variants="xor", launches=6, timeout=2)
    site.sweep(study)
    base = site.out.rename(site.folder / "base")
    site.faults(xor="stall")
    for _ in range(2):
        site.sweep(study)
    site.faults()
    outcome = site.gyrobench("sweep", study, "--out", site.out)
    assert (outcome.status, outcome.out.count("timed out after 2 s")) == (1, 2)
    assert "Lost launches" in (site.out / "report.html").read_text()
    (row,) = csv.DictReader((site.out / "summary.csv").read_text().splitlines())
    assert (row["status"], row["launches"], row["lost_launches"]) == ("verified", "6", "2")

    compared = site.gyrobench("compare", base, site.out)
    assert (compared.status, "lost 2 launches" in compared.out) == (3, True)
    assert site.sweep(site.study(variants="xor", launches=6, timeout=60)).succeeded


def test_a_point_that_now_always_crashes_fails_the_comparison(site):
    study = site.study(launches=3)
    site.sweep(study)
    base = site.out.rename(site.folder / "base")
    site.faults(direct="crash")
    site.sweep(study)
    compared = site.gyrobench("compare", base, site.out)
    assert (compared.status, "Crashed or timed out on the new side: 1 point" in compared.out) == (1, True)


def test_the_stores_files_are_only_ever_added_to(site):
    study, before = site.study(), {"records.jsonl": "", "problems.jsonl": ""}
    for faults in ({"direct": "crash"}, {"direct": "crash"}, {}):
        site.faults(**faults)
        site.sweep(study)
        after = {name: (site.out / name).read_text() for name in before}
        assert all(after[name].startswith(before[name]) for name in before)
        before = after
    assert len(before["problems.jsonl"].splitlines()) == 2


def test_accept_killed_at_random_moments_loses_and_repeats_nothing(site):
    words = accept(site, launches=10)
    site.kill_at_random_moments(site.command(*words), times=4)
    outcome = site.gyrobench(*words)
    assert (outcome.status, "An earlier run into this folder" in outcome.out) == (3, True)  # one host has no peers
    written = [line for path in site.out.glob("launches/*/records.jsonl") for line in path.read_text().splitlines()]
    assert len(written) == len(site.records()) == 20
    checks = json.loads((site.out / "accept.json").read_text())["checks"]
    assert [len(trial["seconds"]) for check in checks.values() for trial in check["trials"]] == [10, 10]

    site.script("limits.toml", Path("limits.toml").read_text() + "[checks.node-memory]\noptions = { grid = [8, 8] }")
    assert "different checks (node-memory)" in site.gyrobench(*words).err


def test_smoke_goes_through_a_queue(site, cluster):
    words = ["smoke", "transpose", "--out", site.out, "--junit", "smoke.xml"]
    assert (site.gyrobench(*words).status, site.gyrobench(*words).status, site.launches()) == (3, 3, [])
    jobs = len(cluster.jobs())
    cluster.run_all()
    assert (site.gyrobench(*words).status, cluster.jobs()) == (0, {})
    assert len(site.launches()) >= jobs >= 4
    assert "<testcase" in Path("smoke.xml").read_text()


def test_a_variant_that_cannot_run_does_not_explain_a_crash(site):
    site.launcher.write_text(site.launcher.read_text().replace('\nexec "$@"', '\n"$@"; exit 1'))
    site.faults(xor="unavailable")
    assert site.sweep(site.study()).select(variant="direct") == []


def test_a_script_that_is_run_again_makes_up_for_a_crash_at_the_end(site, cluster, monkeypatch):
    cluster.sweep(site.study(launches=1))
    for launcher, status in ("fails-at-the-end", 1), ("", 0):
        monkeypatch.setenv("MOCK_LAUNCHER", launcher)
        cluster.start("101").wait(60)
        assert cluster.status().status == status
    assert [(len(each.records), len(each.lost)) for each in load_results(site.out)[0].points] == [(1, 1), (1, 1)]


def test_a_hang_that_must_be_killed_is_a_timeout_too(site, cluster, monkeypatch):
    monkeypatch.setattr("gyrobench.running.batch.scripts.GRACE_SECONDS", 1)
    site.launcher.write_text(site.launcher.read_text().replace("shift 6", "trap '' TERM; exec sleep 100"))
    cluster.sweep(site.study(variants="xor", launches=1, timeout=1))
    cluster.run_all()
    assert "timed out after 1 s" in cluster.status().out
