"""A progress thread gets a core of its own, at equal cores for all variants, or its variant is not ranked."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from gyrobench.data.results import load_results
from gyrobench.report.views import views_of
from gyrobench.report.winner import winner_sentence
from gyrobench.running.batch.dealing import deal_jobs
from gyrobench.running.batch.scripts import draft_job
from gyrobench.running.launch import launch_command
from gyrobench.running.sweep import Sweep
from gyrobench.site import host
from gyrobench.site.machine import Machine
from gyrobench.study.study import Study, load_study

SMALL = ["--grid", "8,10,4,4,4,1", "--steps", 1, "--warmup", 0, "--fftw-effort", "estimate"]
BOTH = ["polled", "assistant-static"]


@pytest.fixture
def sweep(tmp_path):
    def sweep(study, launcher="mpich", nodes=4, cores=8, **machine):
        study = load_study(study) if isinstance(study, str) else Study(program="gkv", **{"variants": BOTH, **study})
        site = Machine(launcher=launcher, nodes=nodes, cores_per_node=cores, bind=True, **machine)
        return Sweep(study, site, tmp_path / "out", elsewhere=True)

    return sweep


def shapes(sweep):
    """Ranks, ranks a node and cores a rank, for each case."""
    found = (sweep.launcher.resources(case.setup.ranks, case.setup.threads) for case in sweep.expansion.cases)
    return [(each.ranks, each.ranks_per_node, each.cores_per_rank) for each in found]


@pytest.mark.parametrize(
    ("launcher", "binding"),
    [
        ("openmpi", "ppr:4:node:PE=2"),
        ("mpich", "-ppn 4 -bind-to core:2"),
        ("intel", "I_MPI_PIN_DOMAIN=2:compact"),
        ("pals", "--ppn 4 --depth 2"),
        ("srun", "--ntasks-per-node=4 --cpus-per-task=2"),
    ],
)
def test_every_variant_is_bound_one_core_wider(sweep, launcher, binding):
    made = sweep({"ranks": [8], "isolate": True}, launcher)
    lines = [launch_command(made.launcher, case, list(case.points), {}).shell_line() for case in made.expansion.cases]
    assert len(lines) == 2
    assert all(binding in line and "OMP_NUM_THREADS=1" in line for line in lines)


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ({"ranks": [2, 8], "threads": [3]}, [(2, 2, 4), (8, 2, 4)]),
        ({"ranks": [8, 16]}, [(8, 4, 2), (16, 4, 2)]),
        ({"ranks": [4, 8, 32]}, [(4, 4, 2), (8, 8, 1), (32, 8, 1)]),
        ({"nodes": [2], "threads": [1, 3, 8]}, [(8, 4, 2), (4, 2, 4), (2, 1, 8)]),
        ({"nodes": [2], "variants": ["blocking", "polled"]}, [(16, 8, 1)]),
        ({"ranks": [8], "options": {"assistant_cpus": [8, 9]}}, [(8, 8, 1)]),
    ],
)
def test_on_four_nodes_of_eight_cores(sweep, study, expected):
    assert shapes(sweep(study)) == expected


@pytest.mark.parametrize("name", ["gkv-breakdown", "gkv-chunk", "gkv-pipeline", "gkv-strong", "gkv-weak"])
def test_the_cluster_studies_ask_for_the_spare_core_in_their_jobs(sweep, name):
    made = sweep(name, "srun", nodes=2000, cores=128, scheduler="slurm")
    (threads,) = made.study.threads
    jobs = deal_jobs(made)
    assert {(job.cores_per_rank, job.ranks_per_node) for job in jobs} == {(threads + 1, 128 // (threads + 1))}
    script = draft_job(made, made.launcher.machine.batch_system(), jobs[0], (1, 1)).script
    assert f"#SBATCH --cpus-per-task={threads + 1}\n" in script


def test_run_puts_the_progress_thread_on_a_core_of_its_own(tmp_path):
    if host.usable_cores() < 2 or host.confined():
        pytest.skip("needs to bind two physical cores")
    words = "run gkv --ranks 1 --timeout 120 --variant assistant-static --grid 32,32,4,4,4,1 --steps 300 --output"
    command = [sys.executable, "-m", "gyrobench", *words.split(), tmp_path / "records"]
    apart = False
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as running:
        while not apart and running.poll() is None:
            with suppress(psutil.Error, ProcessLookupError):
                for rank in psutil.Process(running.pid).children(recursive=True):
                    if rank.name().startswith("gyrobench-gkv"):
                        computing = os.sched_getaffinity(rank.pid)
                        apart = any(computing.isdisjoint(os.sched_getaffinity(each.id)) for each in rank.threads())
    assert apart
    assert "threads-share-core" not in json.loads((tmp_path / "records").read_text())["conditions"]


def test_auto_does_not_try_a_progress_thread_that_has_no_core(launch):
    def reaches_ialltoall(variant):
        """Only the assistant variants call it, and the loader reports a routine's first call."""
        one_core = ["taskset", "-c", min(os.sched_getaffinity(0)), "env", "LD_DEBUG=bindings"]
        log = launch("gkv", *SMALL, "--variant", variant, ranks=2, each=one_core).stderr
        return bool(re.search(r"binding file \S*gyrobench-gkv .*`mpi_ialltoall_", log))

    if reaches_ialltoall("blocking"):
        pytest.skip("this build binds its routines before they are called")
    assert reaches_ialltoall("assistant-static")
    assert not reaches_ialltoall("auto")


@pytest.mark.parametrize(
    ("conditions", "winner"), [([], "assistant-static"), (["threads-share-core"], "polled")], ids=["core", "none"]
)
def test_a_progress_thread_without_a_core_is_shown_but_not_ranked(launch, tmp_path, conditions, winner):
    records = [
        record | {"ranks": ranks, "step_seconds": [seconds], "conditions": conditions, "launch_id": f"{ranks}-{turn}"}
        for record, seconds in zip(launch("gkv", *SMALL, "--variant", ",".join(BOTH)).records, (2, 1), strict=True)
        for ranks in (1, 2)
        for turn in range(6)
    ]
    (tmp_path / "runs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    (view,) = views_of(*load_results(tmp_path / "runs.jsonl"))
    assert len(view.at(1)) == 2
    assert view.base()[0].variant == winner
    assert f", {winner} " in winner_sentence(view, 2)
    assert ("Not ranked" in winner_sentence(view, 2)) == bool(conditions)
