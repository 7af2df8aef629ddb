"""Sweeps that go through a queue, on mock schedulers. tests/cluster has the real Slurm."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress

import psutil
import pytest

from gyrobench.data.results import load_results
from gyrobench.site.schedulers import shipped_schedulers
from harness.mock_cluster import DIALECTS


def launches_by_point(site):
    return Counter((record["point"]["variant"], record["point"]["ranks"]) for record in site.records())


@pytest.mark.parametrize("scheduler", DIALECTS)
def test_a_sweep_is_submitted_once_cancelled_submitted_again_and_collected(site, cluster, scheduler):
    cluster.configure("account = 'fusion'\npartition = 'big'", scheduler)
    study = site.study(ranks=[8])
    assert cluster.sweep(study).status == 0
    assert cluster.sweep(study).status == 0
    assert list(cluster.jobs()) == ["101", "102"]
    assert all(re.search(r"(?m)^#.*fusion\n#.*big", script) for script in cluster.scripts())
    waiting = cluster.status()
    assert waiting.status == 3
    assert re.search(r"102 +2 +0 of 1 +PENDING", waiting.out)
    assert "Cancelled 2 jobs" in site.gyrobench("cancel", site.out).out
    assert (cluster.jobs(), cluster.status().status, site.launches()) == ({}, 1, [])
    cluster.sweep(study)
    cluster.run_all()
    assert cluster.status().status == 0
    assert launches_by_point(site) == {("xor", 8): 2, ("direct", 8): 2}


@pytest.mark.parametrize(("spread", "shares"), [("", [1] * 6), ("spread = 3", [2, 2, 2])])
def test_a_points_launches_are_spread_over_exclusive_jobs_and_variants_take_turns(site, cluster, spread, shares):
    cluster.configure(spread)
    cluster.sweep(site.study(ranks=[2, 4, 8], launches=6))
    jobs_of_point = defaultdict(list)
    for number, script in enumerate(cluster.scripts()):
        assert "#SBATCH --exclusive\n" in script
        for variants, ranks in re.findall(r"--variant (\S+) --expect-ranks (\d+)", script):
            assert f"#SBATCH --nodes={max(1, int(ranks) // 4)}\n" in script
            jobs_of_point[ranks].append((number, variants))
    for launches in jobs_of_point.values():
        assert sorted(Counter(number for number, _ in launches).values()) == shares
        assert Counter(variants for _, variants in launches) == {"xor,direct": 3, "direct,xor": 3}


def test_threads_are_on_both_the_header_and_the_srun_line(site, cluster):
    srun = site.script("mocks/srun", "#!/bin/sh\necho slurm 22.05.8\n")
    site.machine.write_text("scheduler = 'Slurm'\nlauncher = 'srun'\nnodes = 4\ncores_per_node = 8")
    cluster.sweep(site.study(ranks=6, threads=4, launches=1))
    (script,) = cluster.scripts()
    assert "--nodes=3\n#SBATCH --ntasks-per-node=2\n#SBATCH --cpus-per-task=4\n" in script
    assert f"{srun.name}' --nodes=3 --ntasks=6 --ntasks-per-node=2 --cpus-per-task=4 " in script


def test_a_dry_run_gives_the_jobs_their_memory_and_the_most_that_they_can_cost(site, cluster):
    cluster.configure("time_limit = '7m'\nspread = 1\nmemory_per_node = '1 GiB'")
    study = site.study(ranks=[16], launches=5, timeout=110)
    shown = cluster.sweep(study, "--dry-run").out
    assert not site.out.exists()
    # Three launches of 120 s and a minute to start, and then two: 12 minutes on 4 nodes.
    assert re.search(r"1 +4 +4 +1 +3 +4.00 MiB +00:07:00 +0.47\s+2 +4 +4 +1 +2 +4.00 MiB +00:05:00 +0.34", shown)
    assert "5 launches in 2 jobs, costing at most 0.80 node-hours" in shown
    cluster.sweep(study)
    assert [re.search("--time=(.*)", script)[1] for script in cluster.scripts()] == ["00:07:00", "00:05:00"]


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("machine", "keys", "message"),
    [
        ("", {"ranks": [2, 17]}, "need 5 nodes; the machine has 4"),
        ("", {"threads": [1, 5]}, "5 threads does not fit a node of 4 cores"),
        ("", {"ranks": list(range(1, 8000))}, "need 2000 nodes"),
        ("time_limit = '3m'", {}, "needs 00:04:00, but the machine's time_limit is 00:03:00"),
        ("time_limit = '4m'", {"launches": 1001}, "needs 1,001 jobs"),
        ("memory_per_node = '20M'", {"variants": ["xor", "alltoall"]}, "alltoall needs 32.0 MiB a node, and a node"),
    ],
)
def test_what_cannot_fit_is_refused_before_anything_is_queued(site, cluster, machine, keys, message, dry_run):
    cluster.configure(machine)
    outcome = cluster.sweep(site.study(**keys), *dry_run)
    assert (outcome.status, outcome.err.count("\n"), cluster.jobs(), site.out.exists()) == (2, 1, {}, False)
    assert message in outcome.err


def test_a_crash_and_a_timeout_are_named_and_only_the_missing_is_submitted_again(site, cluster):
    study = site.study(variants=["xor", "alltoall", "direct"], launches=1)
    site.faults(alltoall="crash")
    cluster.sweep(study)
    cluster.run_all()
    assert "Failed: alltoall at ranks 2, threads 1\n  exit status 137" in cluster.status().out

    cluster.sweep(study)
    cluster.run_all()
    assert "--variant direct,alltoall " in site.launches()[1]

    # Only the stalling variant is left, so nothing has to finish within the short limit.
    site.faults(alltoall="stall")
    cluster.sweep(site.study(variants=["xor", "alltoall", "direct"], launches=1, timeout=1))
    cluster.run_all()
    stalled = cluster.status()
    assert stalled.status == 1
    assert "timed out after 1 s" in stalled.out

    site.faults()
    cluster.sweep(study)
    cluster.run_all()
    assert "1, and 3 lost" in cluster.sweep(study).out
    assert cluster.sweep(site.study(variants=["xor", "alltoall", "direct"], launches=1, timeout=60)).status == 0
    assert [record["variant"] for record in site.records()] == ["xor", "direct", "alltoall"]


@pytest.mark.parametrize("short_jobs", [1, 2])
def test_a_variant_is_unavailable_only_if_no_job_could_run_it(site, cluster, short_jobs):
    cluster.sweep(site.study(variants="xor"))
    for place, number in enumerate(cluster.jobs()):
        site.faults(xor="unavailable" if place < short_jobs else None)
        cluster.start(number).wait(60)
        cluster.status()
    assert load_results(site.out)[0].points[0].status == ("failed" if short_jobs == 1 else "unavailable")


def test_a_job_that_is_stopped_in_mid_launch_keeps_its_finished_variants(site, cluster):
    site.faults(direct="stall")
    cluster.sweep(site.study(launches=1))
    job = cluster.start("101")
    site.wait_for(site.hung_processes)
    job.terminate()
    job.wait(60)
    site.wait_until_gone(site.hung_processes())
    cluster.drop("101")
    outcome = cluster.status()
    assert (outcome.status, load_results(site.out)[0].pending) == (1, 1)
    assert "stopped early" in outcome.out


def is_sleeping(script):
    with suppress(psutil.NoSuchProcess):
        return any(child.name() == "sleep" for child in psutil.Process(script.pid).children())


def test_a_launch_that_is_signalled_before_its_script_is_not_blamed(site, cluster):
    site.faults(xor="hang")
    cluster.sweep(site.study(launches=1))
    script = cluster.start("101")
    site.wait_for(site.hung_processes)
    (launch,) = psutil.Process(script.pid).children()
    launch.terminate()
    site.wait_until_gone([launch.pid])
    site.wait_for(lambda: script.poll() is not None or is_sleeping(script))
    script.terminate()
    script.wait(60)
    cluster.drop("101")
    assert re.search(r"0 of 1 +stopped early *\n", cluster.status().out)


def test_a_queue_that_gives_no_answer_causes_no_second_submission_and_hides_no_record(site, cluster, monkeypatch):
    study = site.study()
    cluster.sweep(study)
    monkeypatch.setenv("MOCK_QUEUE_DOWN", "1")
    assert "unknown: squeue failed: Invalid job id" in cluster.sweep(study).out
    assert len(cluster.jobs()) == 2
    cluster.run_all()
    assert cluster.status().status == 0


def test_waiting_for_a_job_that_stays_requeued_is_bounded(site, cluster, monkeypatch):
    monkeypatch.setenv("MOCK_STATE", "REQUEUED")
    outcome = cluster.sweep(site.study(), "--wait", "1s")
    assert (outcome.status, outcome.out.count("REQUEUED")) == (3, 2)


def test_a_full_queue_stops_the_submission_and_the_rest_follows_later(site, cluster, monkeypatch):
    monkeypatch.setenv("MOCK_MOST_JOBS", "2")
    study = site.study(launches=3)
    outcome = cluster.sweep(study)
    assert outcome.status == 2
    assert re.search("sbatch failed: too many jobs.*It queued 2 of 3 jobs", outcome.err)
    cluster.run_all()
    cluster.sweep(study)
    assert len(cluster.jobs()) == 1


def test_a_queue_that_does_not_list_our_jobs_stops_the_submission(site, cluster, monkeypatch):
    monkeypatch.setattr("gyrobench.running.batch.submitting._SECONDS_TO_APPEAR", 0)
    site.script("mocks/squeue", "#!/bin/sh\necho 7 another-job RUNNING\n")
    outcome = cluster.sweep(site.study(launches=3))
    assert (outcome.status, "job 101 was accepted, but" in outcome.err, len(cluster.jobs())) == (2, True, 1)


def test_a_harness_killed_before_it_learns_a_jobs_id_does_not_submit_it_twice(site, cluster):
    submit = site.folder / "mocks/sbatch"
    plain = submit.read_text()
    submit.write_text(plain + 'until [ -s "$QUEUE.harness" ]; do sleep 0.01; done; kill -KILL $(cat "$QUEUE.harness")')
    study = site.study()
    harness = site.start("sweep", study, "--out", site.out)
    (site.folder / "queue.harness").write_text(str(harness.pid))
    assert harness.wait() == -9
    submit.write_text(plain)
    cluster.sweep(study)
    assert list(cluster.jobs()) == ["101", "102"]
    site.gyrobench("cancel", site.out)
    assert not cluster.jobs()


def test_a_rebuild_or_a_changed_study_does_not_reach_queued_jobs(site, cluster):
    cluster.sweep(site.study())
    assert "has jobs with different options" in cluster.sweep(site.study("[options]\ngrid = [4, 4]")).err
    program = site.folder / "build/bin/gyrobench-transpose"
    program.write_text(program.read_text().replace('"xor": 0.08', '"xor": 0.001'))
    assert "different executables" in cluster.sweep(site.study()).err
    cluster.run_all()
    assert cluster.status().status == 0
    assert load_results(site.out)[0].select(variant="xor")[0].time.median == 0.04


def test_a_launch_that_a_script_repeats_counts_once_unless_it_turns_out_wrong(site, cluster):
    cluster.sweep(site.study(launches=1))
    for faults in ({"direct": "crash"}, {"direct": "crash"}, {"xor": "wrong"}, {"direct": "crash"}):
        site.faults(**faults)
        cluster.start("101").wait(60)
    assert len(site.launches()) == 3
    assert cluster.status().status == 1
    outcomes = [(record["variant"], record["verified"]) for record in site.records()]
    assert outcomes == [("xor", True), ("xor", False), ("direct", True)]
    assert [(each.point.variant, len(each.lost)) for each in load_results(site.out)[0].points] == [
        ("xor", 0),
        ("direct", 2),
    ]


def test_inside_an_allocation_it_runs_at_once_on_that_allocations_nodes(site, cluster, monkeypatch):
    for command in (["smoke"], ["run", "transpose"]):
        assert "run it inside a job" in site.gyrobench(*command).err
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_JOB_NODELIST", "a,b")
    assert "need 3 nodes; the allocation has 2" in cluster.sweep(site.study(ranks=12)).err
    assert cluster.sweep(site.study(ranks=8)).status == 0
    assert (cluster.jobs(), len(site.records())) == ({}, 4)


def test_users_text_stays_text_in_a_script(site, cluster):
    nasty = "a 'b' \"c\" $(touch ran) `touch ran`;\ntouch ran #"
    toml = '"' + nasty.replace('"', '\\"').replace("\n", "\\n") + '"'
    cluster.configure(f"[environment]\nUCX_A = {toml}")
    tables = f"[vary]\nbatch = [{toml}]\n[vary.environment]\nUCX_B = [{toml}]"
    cluster.sweep(site.study(tables, title=nasty, launches=1))
    cluster.run_all()
    assert cluster.status().status == 0
    assert f"--batch {nasty} " in site.launcher.with_suffix(".log").read_text()
    assert site.records()[0]["provenance"]["environment"] == {"UCX_A": nasty, "UCX_B": nasty}
    assert not [path for path in site.folder.rglob("*") if path.name in ("ran", "x")]


def test_an_edited_copy_of_a_scheduler_is_used_only_when_a_machine_file_names_it(site, cluster, monkeypatch):
    text = shipped_schedulers()["pbs"].read_text()
    (site.folder / "Our-pbs.toml").write_text(text.replace("place=scatter", "place=vscatter"))
    cluster.configure("directives = ['-l filesystems=home', '#PBS -m n']", "Our-pbs.toml")
    cluster.sweep(site.study(launches=1))
    assert re.search("(?s)vscatter.*\n#PBS -l filesystems=home\n#PBS -m n\n", cluster.scripts()[0])
    assert cluster.status().status == 3
    monkeypatch.delenv("GYROBENCH_MACHINE")
    assert "give its machine file" in cluster.status().err


def test_modules_are_loaded_for_the_harness_and_again_in_the_job(site, cluster, monkeypatch):
    site.script("init/bash", 'module() { [ "$2" = ucx/1.2 ] && export UCX_HOME=/opt/$2 || { echo "no $2"; false; }; }')
    monkeypatch.setenv("MODULESHOME", str(site.folder))
    monkeypatch.delenv("BASH_FUNC_module%%", raising=False)
    cluster.configure("modules = ['ucx/1.3']")
    assert "modules failed: no ucx/1.3" in cluster.sweep(site.study()).err
    cluster.configure("modules = 'ucx/1.2'")
    cluster.sweep(site.study(launches=1))
    assert os.environ.pop("UCX_HOME") == "/opt/ucx/1.2"
    cluster.run_all()
    cluster.status()
    assert site.records()[0]["provenance"]["environment"] == {"UCX_HOME": "/opt/ucx/1.2"}
