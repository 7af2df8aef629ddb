"""The harness with the real programs and this machine's MPI."""

import json
import os
from fractions import Fraction
from math import prod

import psutil
import pytest

from gyrobench.running.batch.dealing import deal_jobs
from gyrobench.running.executables import Executables
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import Machine
from gyrobench.study.programs import Capacity, all_programs
from gyrobench.study.study import Study, load_study, shipped_studies
from gyrobench.suites.smoke.trial_job import joint_sweep


@pytest.fixture
def real(site):
    site.use_real_programs()
    return site


def planned(study, folder):
    """Making a sweep has the program check every case's options."""
    return Sweep(study, Machine(nodes=100_000, cores_per_node=64), folder)


@pytest.mark.parametrize("name", shipped_studies())
def test_a_shipped_study_is_valid_at_every_point(real, name):
    study = load_study(name)
    points = [point for case in planned(study, real.out).expansion.cases for point in case.points.values()]
    assert {point.vary.get("nodes", point.ranks) for point in points} == set(study.counts)


@pytest.mark.parametrize("name", all_programs())
def test_the_demo_is_valid_on_a_large_node(real, name):
    for study in all_programs()[name].demo_studies(Capacity(16, 2**36, (1, 2, 4, 8, 16))).values():
        assert planned(study, real.out).remaining() > 0


# For each program, a small case to grow from: its ranks and options.
WEAK = {
    "transpose": (128, {"grid": [32768, 32768]}),
    "nemorb": (8, {"grid": [512, 2048, 8], "spectrum": "r2c"}),
    "gyro": (4, {"grid": [128, 20, 4, 8, 8]}),
    "gkv": (32, {"grid": [128, 128, 16, 16, 16, 2], "procs": [2, 2, 2, 2, 2]}),
    "fluxtube": (32, {"grid": [128, 128, 16, 16, 16, 2], "procs": [2, 2, 2, 2, 2]}),
    "gts": (64, {"particles": 96_000_000, "procs": [64, 1]}),
    "pic": (64, {"particles": 96_000_000, "grid": [16, 64, 64]}),
}


def plans_at_both_ends(real, name, ranks, options, largest):
    study = Study(program=name, scaling="weak", ranks=[ranks, largest], options=options)
    # GYRO's first variant pads its packages, which at this scale takes more memory than the data.
    variant = "fused" if name == "gyro" else Executables(all_programs()[name], {}).variants[0]
    sweep = planned(study.model_copy(update={"variants": [variant]}), real.out)
    return [sweep.executables.plans(case.setup, [variant])[0] for case in sweep.expansion.cases]


@pytest.mark.parametrize("name", sorted(all_programs().keys() - {"replay"}))  # a deck is one problem
def test_weak_scaling_holds_the_data_a_rank_constant_with_none_idle_at_65536_ranks(real, name):
    small, large = plans = plans_at_both_ends(real, name, *WEAK[name], 65536)
    assert large["ranks"] == 65536 <= large["most_busy_ranks"]
    assert not large["idle_ranks"]
    before, after = (Fraction(total_data(plan), plan["ranks"]) for plan in plans)
    # GYRO takes odd extents, which its own transposes need not pad.
    assert before == (pytest.approx(after, rel=0.02) if name == "gyro" else after)
    assert large["memory_bytes_per_rank"] == pytest.approx(small["memory_bytes_per_rank"], rel=0.25)


def total_data(plan):
    """Particles, or else grid points. Each of NEMORB's clones has the whole grid."""
    parameters = plan["parameters"]
    clones = parameters["procs"][1] if plan["program"] == "nemorb" else 1
    return parameters.get("particles") or prod(parameters["grid"]) * clones


def test_weak_scaling_of_the_pruned_filter_keeps_a_ranks_traffic(real):
    small, large = plans_at_both_ends(real, "nemorb", 64, {"grid": [64, 2048, 64], "spectrum": "pruned"}, 1024)
    assert large["bytes_sent"] / 1024 == pytest.approx(small["bytes_sent"] / 64, rel=0.1)


@pytest.mark.parametrize(("program", "grid"), [("transpose", [24, 20]), ("nemorb", [3, 16, 8])])
def test_a_weak_sweep_of_the_four_layouts_ends_in_a_report(real, program, grid):
    layouts = ["xor", "hybrid", "shared", "two-level"]
    options = f"[options]\ngrid = {grid}\nranks_per_node = 2\nsteps = 2"
    study = real.study(options, program=program, scaling="weak", ranks=[2, 4], variants=layouts, launches=1)
    outcome = real.gyrobench("sweep", study, "--out", real.out)
    assert outcome.status == 0, outcome.out + outcome.err
    records = {(record["point"]["variant"], record["point"]["ranks"]): record for record in real.records()}
    assert len(records) == 8
    assert all(record["verified"] for record in records.values())
    flat, hybrid = records["xor", 4], records["hybrid", 4]
    assert (hybrid["ranks"], hybrid["threads"], hybrid["nodes"]) == (2, 2, flat["nodes"])
    assert hybrid["checksum"] == pytest.approx(flat["checksum"])
    assert "emulated-nodes" in (real.out / "report.html").read_text()


@pytest.mark.parametrize("name", ["transpose", "nemorb"])
def test_smoke_passes(real, name):
    outcome = real.gyrobench("smoke", name)
    assert outcome.status == 0, outcome.out
    assert outcome.out.count(" passed") == len(list(all_programs()[name].smoke_cases())) + 1


def test_a_clusters_study_is_refused_on_one_node_for_its_size(real):
    outcome = real.gyrobench("sweep", "transpose-layouts")
    assert outcome.status == 2
    assert "give 'nodes' and 'cores_per_node'" in outcome.err


def test_two_threads_confined_to_one_core_are_flagged(real):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        results = real.sweep(real.study("[options]\ngrid = [8, 8]", ranks=1, threads=2, variants="xor", launches=1))
    finally:
        os.sched_setaffinity(0, allowed)
    assert {"oversubscribed", "threads-share-core"} <= set(results.points[0].conditions)


def test_a_timeout_leaves_no_rank_running(real):
    endless = "[options]\ngrid = [512, 512]\nsteps = 10000000"
    (point,) = real.sweep(real.study(endless, variants="xor", launches=1, timeout=1.5)).points
    assert point.reason == "timed out after 1.5 s"
    launch_id = point.problem.launch_id
    real.wait_for(lambda: not any(launch_id in (p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"])))


def test_run_with_no_options_but_a_size_shifts_by_every_variant(real):
    real.machine.write_text("cores_per_node = 2\nbind = false")
    outcome = real.gyrobench("run", "gts", "--particles", 1000, "--steps", 1, "--output", "records.jsonl")
    records = list(map(json.loads, (real.folder / "records.jsonl").read_text().splitlines()))
    assert (outcome.status, len(records)) == (0, 8)
    assert all(record["bytes_sent"] > 0 for record in records if "unavailable" not in record)


@pytest.mark.parametrize("cores", [1, 3, 7, 128])
def test_doctors_trials_of_all_programs_are_one_short_job_on_two_nodes(real, cores):
    (job,) = deal_jobs(joint_sweep(Machine(nodes=64, cores_per_node=cores), real.out))
    assert (job.nodes, job.minutes < 10) == (2, True)
    assert {each.vary["program"] for case, _ in job.launches for each in case.points.values()} == set(all_programs())
