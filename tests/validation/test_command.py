"""The machinery of `gyrobench validate`, on mock programs."""

import csv
import json
import subprocess
from dataclasses import replace
from math import nan

import pytest

from gyrobench.report.blocks import Paragraph
from gyrobench.suites import validation
from gyrobench.suites.validation import Kept, Run, Topic, at_most, holds, within
from harness.conftest import cluster, own_environment, site  # noqa: F401

PLAIN = Run("plain", "transpose", {"grid": [8, 8]}, ranks=2, files=("trace-xor.json",))
TIMED = Run("timed", "transpose", ranks=2, variants=("xor", "direct"), timed=True, launches=2)
OTHER = replace(TIMED, name="other", program="nemorb")


def judge_plain(kept):
    yield Paragraph("<b>as text</b>")
    yield within("bytes", kept.record(PLAIN)["bytes_sent"], 1000, 0.03)
    yield holds("file", kept.text(PLAIN, "trace-xor.json") == "2", "", "")


def judge_timed(kept):
    yield at_most("step", max(record["step_seconds"][0] for record in kept.records(TIMED)), 1)


@pytest.fixture
def lab(site, monkeypatch):  # noqa: F811
    site.sets = {
        "physics": lambda tier: [Topic(f"Physics, {tier}", [PLAIN], judge_plain)],
        "speed": lambda _: [Topic("Speed", [TIMED, OTHER], judge_timed)],
    }
    monkeypatch.setattr(validation, "all_sets", lambda: site.sets)
    site.validate = lambda *words: site.gyrobench("validate", "--out", site.out, *words)
    return site


def verdicts(lab):
    with (lab.out / "summary.csv").open() as file:
        return {(row["Topic"], row["Check"]): row["Verdict"] for row in csv.DictReader(file)}


def test_it_judges_what_it_ran_and_runs_nothing_twice(lab):
    assert lab.validate().status == 0
    assert set(verdicts(lab).values()) == {"passed"}
    assert "&lt;b&gt;as text" in (lab.out / "report.html").read_text()
    assert len(lab.launches()) == 5
    assert lab.validate().status == 0
    assert len(lab.launches()) == 5


def test_timed_runs_take_turns_and_rotate_their_variants(lab):
    lab.validate("speed")
    turns = [("nemorb" in line, line.partition("--variant ")[2].split()[0]) for line in lab.launches()]
    assert turns == [(False, "xor,direct"), (True, "xor,direct"), (False, "direct,xor"), (True, "direct,xor")]


def wanting(lab, launches):
    topic = Topic("Speed", [TIMED, OTHER], judge_timed, lambda kept: len(kept.launches(OTHER)) < launches)
    lab.sets["speed"] = lambda _: [topic]


def test_a_topic_gets_the_launches_that_it_wants_in_turn(lab):
    wanting(lab, 4)
    assert lab.validate("speed", "--runs", "timed").status == 0
    assert len(lab.launches()) == 2
    assert lab.validate("speed").status == 0
    assert ["nemorb" in line for line in lab.launches()[4:]] == [False, True, False, True]
    first, *_, last = Kept(lab.out / "quick", "one node").records(TIMED)
    assert first["provenance"]
    assert "provenance" not in last


def test_further_launches_are_counted_and_promise_no_time(lab):
    lab.validate("speed")
    wanting(lab, 4)
    assert lab.validate("speed").err.splitlines() == [
        f"Speed: launch {launch} of at most 400, to narrow the intervals." for launch in (3, 4)
    ]


def test_a_further_launch_that_breaks_ends_them_and_is_tried_again(lab):
    lab.validate("speed")
    wanting(lab, 3)
    lab.faults(xor="crash")
    assert lab.validate("speed").status == 1
    assert ["xor" in line for line in lab.launches()[4:]] == [True, False, True, False]
    lab.faults()
    assert lab.validate("speed").status == 0
    assert ["--variant xor " in line for line in lab.launches()[8:]] == [True, True]
    assert Kept(lab.out / "quick", "one node").lost(TIMED) == 1


def test_verdicts_follow_the_kept_data_and_need_no_launcher(lab):
    lab.validate("physics", "--full")
    path = lab.out / "full/plain.jsonl"
    assert "n'0" not in path.read_text()
    launch = json.loads(path.read_text())
    launch["records"][0]["bytes_sent"] = 1031
    path.write_text(json.dumps(launch) + "\n")
    lab.launcher.unlink()
    assert lab.validate("physics", "--full", "--from", lab.out).status == 1
    assert verdicts(lab)["Physics, full", "bytes"] == "FAILED"
    assert "try --full" in lab.validate("--from", lab.out).err


def test_a_tier_can_be_made_in_parts(lab):
    assert lab.validate("--runs", "pl*").status == 0
    assert verdicts(lab)["Speed", "Run timed"] == "not run"
    assert lab.validate("--from", lab.out).status == 1
    assert lab.validate().status == 0
    assert len(lab.launches()) == 5


def test_a_changed_program_or_case_is_run_again(lab):
    lab.validate("physics")
    program = lab.folder / "build/bin/gyrobench-transpose"
    program.write_text(program.read_text() + "\n")
    lab.validate("physics")
    assert len(lab.launches()) == 2
    larger = replace(PLAIN, options={"grid": [9, 9]})
    lab.sets["physics"] = lambda _: [Topic("Physics", [larger], lambda kept: [holds("ran", kept.has(larger), "", "")])]
    assert lab.validate("physics", "--from", lab.out).status == 1
    assert lab.validate("physics").status == 0
    assert len(Kept(lab.out / "quick").launches(larger)) == 1
    assert len((lab.out / "quick/plain.jsonl").read_text().splitlines()) == 3


def test_times_under_other_machine_settings_are_not_mixed_in(lab):
    lab.validate("speed", "--runs", "timed")
    lab.machine.write_text(lab.machine.read_text() + "[environment]\nUCX_TLS = 'tcp'\n")
    outcome = lab.validate("speed")
    assert (outcome.status, "other machine settings" in outcome.err, len(lab.launches())) == (2, True, 2)


def test_each_machine_has_its_own_times(lab):
    lab.validate()
    lab.machine.write_text(lab.machine.read_text() + 'name = "a slow link"\n')
    assert lab.validate().status == 0
    assert {topic for topic, _ in verdicts(lab)} == {"Physics, quick", "Speed, on one node", "Speed, on a slow link"}
    assert len(lab.launches()) == 9


@pytest.mark.parametrize(("fault", "launches"), [("wrong", 1), ("crash", 2)])
def test_a_bad_run_fails_and_only_a_broken_one_is_tried_again(lab, fault, launches):
    lab.faults(xor=fault)
    assert lab.validate("physics").status == 1
    assert list(verdicts(lab).values()) == ["FAILED"]
    lab.faults()
    assert lab.validate("physics").status == (fault == "wrong")
    assert len(lab.launches()) == launches


def test_a_variant_that_cannot_run_is_listed(lab):
    lab.faults(direct="unavailable")
    assert lab.validate("speed").status == 0
    assert verdicts(lab)["Speed, on one node", "Run timed, direct"] == "skipped"


@pytest.mark.parametrize(("words", "advice"), [(["physic"], "'physics'"), (["--runs", "plane"], "'plain'")])
def test_a_misspelt_name_is_refused(lab, words, advice):
    outcome = lab.validate(*words)
    assert (outcome.status, lab.launches()) == (2, [])
    assert advice in outcome.err


@pytest.mark.parametrize("figure", [None, nan, 1.051, 0.949, -1])
def test_a_figure_out_of_tolerance_fails(figure):
    assert within("", figure, 1, 0.05).verdict == "failed"
    assert at_most("", figure and abs(figure), 0.9).verdict == "failed"


def test_shipped_runs_of_one_name_are_the_same_run():
    for tier in ("quick", "full"):
        runs = [run for topics in validation.all_sets().values() for topic in topics(tier) for run in topic.runs]
        by_name = {run.name: run for run in runs}
        assert all(run == by_name[run.name] for run in runs)


def test_killed_at_random_moments_it_loses_and_repeats_nothing(lab):
    runs = [replace(run, launches=8) for run in (TIMED, OTHER)]
    script = f"""
from gyrobench import cli
from gyrobench.suites import validation
from gyrobench.suites.validation import Run, Topic, holds
validation.all_sets = lambda: {{"speed": lambda _: [Topic("Speed", {runs!r}, lambda _: [holds("ran", True, "", "")])]}}
cli.main()
"""
    command = [lab.command()[0], "-c", script, "validate", "--out", str(lab.out)]
    lab.kill_at_random_moments(command, times=4)
    assert subprocess.run(command, capture_output=True, timeout=120).returncode == 0
    kept = Kept(lab.out / "quick", "one node")
    assert [len(kept.records(run)) for run in runs] == [16, 16]
    assert sum(len(path.read_text().splitlines()) for path in lab.out.glob("launches/*/launches/*/records.jsonl")) == 32


def test_with_a_scheduler_it_submits_jobs_and_judges_when_they_have_ended(lab, cluster):  # noqa: F811
    assert (lab.validate().status, lab.validate().status, len(cluster.jobs()), lab.launches()) == (3, 3, 5, [])
    cluster.run_all()
    assert (lab.validate().status, cluster.jobs(), len(lab.launches())) == (0, {}, 5)


def test_a_run_continues_from_the_files_of_another(lab):
    later = Run(
        "later", "transpose", {"restart": "{before}/trace-xor.json"}, files=("{before}/trace-xor.json",), before=PLAIN
    )
    lab.sets = {"restart": lambda _: [Topic("Restart", [later], lambda kept: [holds("ran", kept.has(later), "", "")])]}
    lab.faults(xor="crash")
    assert lab.validate().status == 1
    lab.faults()
    assert lab.validate().status == 0
    assert Kept(lab.out / "quick").text(later, "{before}/trace-xor.json") == "2"
    assert ["--restart" in line for line in lab.launches()] == [False, False, True]


def test_a_kit_brings_back_runs_to_judge_once(lab, cluster):  # noqa: F811
    cluster.configure("launcher = 'mpich'", "pbs")
    resumed = Run("resumed", "transpose", {"restart": "{before}/trace-xor.json"}, ranks=2, before=PLAIN)
    lab.sets["restart"] = lambda _: [Topic("Restart", [resumed], lambda _: [])]
    assert "none of these runs" in lab.validate("restart", "--kit", "kit").err
    assert "Leaving out resumed: it continues from the files of plain" in lab.validate("--kit", "kit").out
    kit = cluster.build_and_submit("kit")
    cluster.run_all()
    for _ in range(2):
        assert lab.gyrobench("import", kit, "--out", lab.out).status == 0
        assert lab.validate("physics", "speed", "--from", lab.out).status == 0
    assert set(verdicts(lab).values()) == {"passed"}
    kept = Kept(lab.out / "quick", "4 nodes")
    assert [len(kept.launches(run)) for run in (PLAIN, TIMED, OTHER)] == [1, 2, 2]
    assert [plan["variant"] for plan in kept.plans(TIMED)] == ["xor", "direct"]
    assert lab.validate("--from", lab.out).status == 1
    assert verdicts(lab)["Restart", "Run resumed"] == "not run"


def test_a_crash_in_a_kit_fails_its_run(lab, cluster):  # noqa: F811
    cluster.configure("launcher = 'mpich'", "pbs")
    lab.validate("physics", "--kit", "kit")
    kit = cluster.build_and_submit("kit")
    lab.faults(xor="crash")
    cluster.run_all()
    assert lab.gyrobench("import", kit, "--out", lab.out).status == 1
    assert lab.validate("physics", "--from", lab.out).status == 1
    assert verdicts(lab)["Physics, quick", "Run plain"] == "FAILED"


def test_a_launch_is_not_judged_before_its_job_has_ended(lab, cluster):  # noqa: F811
    lab.validate("physics")
    cluster.start("101").wait(60)
    (status,), (ended,) = (list(lab.out.glob(f"**/{name}")) for name in ("exit-status", "ended"))
    status.unlink()
    ended.unlink()
    assert lab.validate("physics").status == 3
    status.write_text("139\n")
    cluster.drop("101")
    assert lab.validate("physics").status != 0
