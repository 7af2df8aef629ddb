"""`gyrobench scale` on the mock programs. A step takes 0.08 s / ranks + 0.004 s, so the truth is known."""

import csv
import json
import re
import shlex
import shutil

import pytest

from gyrobench.base.quantities import seconds_in
from gyrobench.data.scale import Journal
from gyrobench.report import page

SCALE = ("scale", "transpose", "--grid", "64,64")


def efficiency(base, ranks):
    return (0.08 + 0.004 * base) / (0.08 + 0.004 * ranks)


@pytest.fixture(autouse=True)
def known_times(site):
    site.monkeypatch.setenv("MOCK_SUM", "0.004")
    site.monkeypatch.setenv("MOCK_SECONDS", '{"alltoall": 0.04, "fftw": 0.001}')


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes longer than all else here."""
    monkeypatch.setattr(page._Figures, "save", lambda *_: ("", ""))
    monkeypatch.setattr(page, "write_proposal", lambda *_: None)


@pytest.fixture
def queue(site, undrawn, request):
    """The mock cluster, with its reports written."""
    write_report = page.write_report
    cluster = request.getfixturevalue("cluster")
    site.monkeypatch.setattr(page, "write_report", write_report)
    return cluster


def verdicts(site):
    return json.loads((site.out / "verdict.json").read_text())


def asked_of_the_scheduler(site):
    scripts = [path.read_text() for path in site.out.glob("*/jobs/*/job.sh")]
    sizes = [(re.search(r"--nodes=(\d+)", text)[1], re.search(r"--time=(\S+)", text)[1]) for text in scripts]
    return sum(int(nodes) * seconds_in(limit) for nodes, limit in sizes) / 3600


def finish(site, queue):
    for _ in range(12):
        queue.run_all()
        if (outcome := site.gyrobench("status", site.out)).status != 3:
            return outcome
    pytest.fail("the campaign never ended")


def test_one_command_gives_the_verdict_in_every_form_though_it_is_killed_on_the_way(site):
    site.machine.write_text(site.machine.read_text() + "nodes = 8\n")
    words = (*SCALE, "--out", site.out, "--launches", 6)
    site.kill_at_random_moments(site.command(*words), 1)
    outcome = site.gyrobench(*words)
    assert outcome.status == 0, outcome
    assert re.search(r"\[\d+/\d+\] final: .*\(about \d+ s left\)", outcome.err)

    strong, weak = verdicts(site)
    assert strong["scales_to"] == {"nodes": 2, "ranks": 8, "efficiency": pytest.approx(efficiency(4, 8))} | {
        "asked": 0.7,
        "at_least": False,
    }
    assert strong["limited_by"] == "sum"
    assert strong["best"].items() >= {"ranks": 8, "threads": 1, "variant": "alltoall"}.items()
    assert strong["gain"]["low"] == pytest.approx(0.014 / 0.009)
    assert strong["library"]["settings"]["variant"] == "direct", "a peer and a limit are faster, but are no settings"
    assert strong["library"]["gain"]["median"] == pytest.approx(0.009 / 0.0065)
    assert not any("you gave cannot run" in sentence for sentence in strong["sentences"])
    assert (weak["study"], weak["best"]) == ("transpose, weak scaling", None)
    assert not any("settings" in sentence for sentence in weak["sentences"])
    assert outcome.out.index(strong["sentences"][0]) > outcome.out.index("Verdict: transpose, weak")

    with (site.out / "scaling.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["study"] == strong["study"]]
    assert {int(row["nodes"]): float(row["node_hours_per_1000_steps"]) for row in rows} == {
        nodes: pytest.approx(nodes * (0.02 / nodes + 0.004) / 3.6) for nodes in (1, 2, 4, 8)
    }
    assert {row["times_are"] for row in rows} == {"the whole step"}
    assert len(re.findall(rb"/Type /Page\b", (site.out / "scaling.pdf").read_bytes())) == 2
    text = (site.out / "report.html").read_text()
    assert text.index("scales to 2 nodes") < text.index("<figure>") < text.index("<table>") < text.index("<pre>")
    assert re.search(r"-n 8 -ppn 4 .* --variant alltoall\n", (site.out / "best-job.sh").read_text())

    launched = len(site.launches())
    site.monkeypatch.setattr(page._Figures, "save", lambda *_: ("", ""))
    site.monkeypatch.setattr(page, "write_proposal", lambda *_: None)
    assert site.gyrobench(*words).status == site.gyrobench("status", site.out).status == 0
    site.gyrobench("report", site.out, "--efficiency", 60)
    assert verdicts(site)[0]["scales_to"]["nodes"] == 4
    assert "begun with another nodes" in site.gyrobench(*words, "--nodes", 2).err
    assert len(site.launches()) == launched


@pytest.mark.usefixtures("undrawn")
def test_the_job_script_names_the_file_of_fft_plans_that_the_harness_chose(site):
    assert site.gyrobench("scale", "nemorb", "--wisdom", "--nodes", 1, "--launches", 1, "--out", site.out).status == 0
    words = shlex.split((site.out / "best-job.sh").read_text().splitlines()[-1])
    assert words[words.index("--wisdom") + 1] == str(site.out / "final/fftw-wisdom-default")


def test_in_a_queue_status_carries_it_on_within_the_budget_which_may_then_be_raised(site, queue):
    outcome = site.gyrobench(*SCALE, "--out", site.out, "--budget", 1.6, "--launches", 1, "--wait", "0s")
    assert (outcome.status, len(queue.jobs())) == (3, 1), "one pilot job sets the others' time limits"
    site.monkeypatch.delenv("GYROBENCH_MACHINE")
    copy = shutil.copytree(site.out, site.folder / "copy")
    assert "give its machine file with --machine" in site.gyrobench("status", copy).err

    assert finish(site, queue).status == 0
    verdict = verdicts(site)[0]
    assert [rung["nodes"] for rung in verdict["rungs"]] == [1, 2, 4]
    assert "a search on more than 4 ranks, for the budget" in verdict["left_out"]
    assert "#SBATCH --nodes=1\n#SBATCH --ntasks-per-node=4\n" in verdict["job_script"]
    assert Journal.find(site.out).node_hours == pytest.approx(asked_of_the_scheduler(site))
    assert asked_of_the_scheduler(site) <= 1.6

    def with_budget(node_hours):
        words = ("--machine", site.machine, "--out", site.out, "--budget", node_hours, "--launches", 1, "--wait", "0s")
        return site.gyrobench(*SCALE, *words)

    assert "has a budget of 1.6" in with_budget(1.5).err
    assert (with_budget(1.61).status, queue.jobs(), verdicts(site)[0]) == (0, {}, verdict), "it covers nothing more"
    kept = {path: path.read_bytes() for path in site.out.glob("*/records.jsonl")}
    assert (with_budget(20).status, finish(site, queue).status) == (3, 0)
    verdict = verdicts(site)[0]
    assert (verdict["best"]["ranks"], "budget" in str(verdict["left_out"])) == (8, False)
    assert "#SBATCH --nodes=2\n" in (site.out / "best-job.sh").read_text()
    assert kept == {path: path.read_bytes() for path in kept}, "nothing is lost, or measured again"
    assert Journal.find(site.out).node_hours == pytest.approx(asked_of_the_scheduler(site))


def test_cancelled_jobs_are_submitted_again_only_by_scale_and_count_against_the_budget(site, queue):
    words = (*SCALE, "--out", site.out, "--budget", 0.2, "--launches", 1, "--wait", "0s")
    for _ in range(15):
        site.gyrobench(*words)
        if not queue.jobs():
            break
        assert "Cancelled 1 job" in site.gyrobench("cancel", site.out).out
        assert (site.gyrobench("status", site.out).status, queue.jobs()) == (1, {})
    assert 0.15 < asked_of_the_scheduler(site) <= 0.2


def test_finalists_that_the_budget_cannot_launch_again_are_left_out_until_it_is_raised(site, queue):
    words = (*SCALE, "--out", site.out, "--budget", 1.6, "--launches", 1, "--wait", "0s")
    for _ in range(30):
        if site.gyrobench(*words).status != 3:
            break
        if (site.out / "final").exists():
            site.gyrobench("cancel", site.out)
        queue.run_all()
    verdict = verdicts(site)[0]
    assert verdict["best"] is None and asked_of_the_scheduler(site) <= 1.6
    assert "launches of the trial 'final', whose jobs ran out" in verdict["left_out"]

    site.gyrobench(*words, "--budget", 1.9)
    assert (finish(site, queue).status, verdicts(site)[0]["best"]["ranks"]) == (0, 4)
    assert asked_of_the_scheduler(site) <= 1.9


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(("fault", "status"), [("wrong", 1), ("crash", 0)])
def test_a_faulty_rival_is_never_advised(site, fault, status):
    site.faults(alltoall=fault)
    assert site.gyrobench(*SCALE, "--out", site.out, "--launches", 1).status == status
    assert verdicts(site)[0]["best"]["variant"] == "xor"
    assert verdicts(site)[0]["scales_to"] is None
    assert "6 launches instead of 1 would give an interval" in verdicts(site)[0]["sentences"][0]
    assert "variant alltoall" in (site.out / "report.html").read_text()


@pytest.mark.usefixtures("undrawn")
def test_a_case_that_cannot_run_has_a_page_that_says_why_and_may_be_tried_again(site):
    site.faults(xor="crash")
    outcome = site.gyrobench(*SCALE, "--out", site.out)
    assert (outcome.status, verdicts(site)[0]["best"]) == (1, None)
    assert "ended by signal 9" in outcome.out
    site.faults()
    assert site.gyrobench(*SCALE, "--out", site.out, "--launches", 1).status == 0
    site.machine.write_text(site.machine.read_text().replace("bind = true", "bind = false"))
    assert "different machine settings" in site.gyrobench(*SCALE, "--out", site.out, "--launches", 1).err


def test_in_a_queue_a_failed_pilot_gets_one_more_job_and_then_waits_for_the_user(site, queue):
    site.faults(xor="crash")
    site.gyrobench(*SCALE, "--out", site.out, "--wait", "0s")
    assert (finish(site, queue).status, len(site.launches())) == (1, 2)
    assert (site.gyrobench("status", site.out).status, queue.jobs()) == (1, {})
    assert (site.gyrobench(*SCALE, "--out", site.out, "--wait", "0s").status, len(queue.jobs())) == (3, 1)


def test_programs_that_were_rebuilt_between_two_trials_are_not_mixed(site, queue):
    site.gyrobench(*SCALE, "--out", site.out, "--wait", "0s")
    queue.run_all()
    program = site.folder / "build/bin/gyrobench-transpose"
    program.write_text(program.read_text() + "# rebuilt\n")
    assert "different executables" in site.gyrobench("status", site.out).err
    assert not queue.jobs()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["transposee"], "did you mean 'transpose'"),
        (["no/deck"], "there is no deck"),
        (["transpose", "--gird", "4,4"], "unknown option --gird"),
        (["transpose", "--variant", "xer"], "did you mean 'xor'"),
        (["transpose", "--nodes", 5], "--nodes is 5, and there are 4"),
        (["transpose", "--threads", 5], "5 threads does not fit"),
        (["transpose", "--budget", "nan"], "--budget must be a number above 0"),
        (["transpose", "--budget", 0.1], "covers no rung; the first, on 1 node, needs about 0.49"),
        (["transpose", "--ranks", 4], "scale chooses the ranks"),
        (["transpose", "--output", "x"], "'output' is set by the harness"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(site, cluster, words, message):
    outcome = site.gyrobench("scale", *words, "--out", site.out)
    assert (outcome.status, outcome.err.count("\n"), site.out.exists()) == (2, 1, False)
    assert message in outcome.err
