"""Sweeps through a real Slurm, on four hosts in network namespaces."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

from cluster.slurm import GYROBENCH, ROOT, machine_file

# The job that `stall` names hangs at its launch of 8 ranks.
SRUN = """#!/bin/sh
case "$SLURM_JOB_ID $*" in
    "$(cat "$0.stall") "*--ntasks=8*) touch "$0.stalled"; exec sleep 600 ;;
esac
exec srun "$@"
"""


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "a 'site' $(touch x)"
    path.mkdir()
    return path


def records_in(out):
    return [json.loads(line) for line in (out / "records.jsonl").read_text().splitlines()]


def test_after_a_cancelled_job_a_timed_out_one_and_a_killed_harness_only_the_missing_is_run(slurm, folder):
    srun, study, out = folder / "srun", folder / "study.toml", folder / "out"
    srun.write_text(SRUN)
    srun.chmod(0o755)
    srun.with_suffix(".stall").write_text("none")
    machine = machine_file(slurm, folder, launcher="srun", command=[str(srun), "--mpi=pmix"], network="torus:2x2")
    study.write_text(
        'program = "transpose"\nranks = [7, 8]\nvariants = "xor"\nlaunches = 3\ntimeout = 600\n'
        '[options]\ngrid = [32, 24]\nsteps = 2\nplacement = "random"\n'
    )
    sweep = (*GYROBENCH, "sweep", study, "--machine", machine, "--out", out)

    slurm.run("scontrol", "update", "PartitionName=work", "State=DOWN")
    with slurm.start(*sweep, "--wait", "1h") as harness:
        slurm.wait_for(lambda: len(slurm.states()) == 3 or harness.poll())
        harness.kill()
    finishes, cancelled, times_out = sorted(slurm.states())
    srun.with_suffix(".stall").write_text(str(times_out))
    slurm.run("scancel", cancelled)
    slurm.run("scontrol", "update", "PartitionName=work", "State=UP")
    slurm.wait_for(srun.with_suffix(".stalled").exists)
    # The controller refuses a time that has passed by when it reads it.
    slurm.wait_for(lambda: not slurm.run("scontrol", "update", f"JobId={times_out}", "EndTime=now+2", expect=None))
    slurm.wait_for(lambda: slurm.states() == {finishes: "COMPLETED", cancelled: "CANCELLED", times_out: "TIMEOUT"})

    status = slurm.run(*GYROBENCH, "status", out, expect=1)
    assert re.search("(?s)2 of 2 +finished.*0 of 2 +never started.*of 2 +stopped early.*TIME LIMIT", status), status
    before = records_in(out)
    assert len(before) == 3, status

    assert "Submitted 3 launches in 2 jobs" in slurm.run(*sweep, "--wait", "5m")
    records = records_in(out)
    assert records[:3] == before
    assert Counter(record["ranks"] for record in records if record["verified"]) == {7: 3, 8: 3}
    assert "Submitted" not in slurm.run(*sweep)
    assert "random" in (out / "report.html").read_text()
    assert not list(folder.parent.rglob("x"))

    names = [node.name for node in slurm.nodes]
    for record in records:
        assert (record["nodes"], sorted(record["provenance"]["hosts"])) == (4, names)
        # Line r of the placement file is the launched process that became rank r; each host starts two.
        launched = (out / "launches" / record["launch_id"] / "random.map").read_text().split()
        wanted = [names[int(process) // 2] for process in launched]
        assert wanted != sorted(wanted)
        assert [record["provenance"]["hosts"][node] for node in record["provenance"]["host_of_rank"]] == wanted


def test_inside_an_allocation_flat_and_hybrid_run_on_its_nodes_under_mpirun(slurm, folder):
    study, out = folder / "study.toml", folder / "out"
    machine = machine_file(slurm, folder, bind=False)
    study.write_text(
        'program = "transpose"\nnodes = 2\nthreads = [1, 2]\nvariants = "xor"\nlaunches = 1\n[options]\ngrid = [8, 8]\n'
    )
    jobs = len(slurm.states())
    allocation = ("salloc", "--nodes=2", "--exclusive", "--ntasks-per-node=2")
    slurm.run(*allocation, *GYROBENCH, "sweep", study, "--machine", machine, "--out", out)
    shapes = {(each["nodes"], each["ranks"], each["threads"], each["verified"]) for each in records_in(out)}
    assert shapes == {(2, 4, 1, True), (2, 2, 2, True)}
    assert len(slurm.states()) == jobs + 1


def doctor(slurm, folder, *, expect, wait="5m", **keys):
    """Its findings, by item. Two programs share its one job. The test bed's Slurm cannot bind."""
    (programs := folder / "build/bin").mkdir(parents=True, exist_ok=True)
    for name in ("gyrobench-transpose", "gyrobench-gts"):
        shutil.copy(ROOT / os.environ.get("GYROBENCH_BUILD", "build") / "bin" / name, programs)
    (folder / "site.toml").unlink(missing_ok=True)
    machine = machine_file(slurm, folder, **{"launcher": "srun", "command": "srun --mpi=pmix", "bind": False} | keys)
    variables = (f"GYROBENCH_BUILD={programs.parent}", "COLUMNS=2000")
    command = (*GYROBENCH, "doctor", "--submit", "--machine", machine, "--wait", wait)
    return slurm.run("env", *variables, *command, cwd=folder, expect=expect)


def test_doctors_one_job_is_collected_later_and_passes(slurm, folder):
    jobs = len(slurm.states())
    slurm.run("scontrol", "update", "PartitionName=work", "State=DOWN")
    try:
        doctor(slurm, folder, wait="1s", expect=3, memory_per_node="500 MiB")
    finally:
        slurm.run("scontrol", "update", "PartitionName=work", "State=UP")
    report = doctor(slurm, folder, expect=0, memory_per_node="500 MiB")
    assert len(slurm.states()) == jobs + 1
    for line in (r"Layout +ok +2 \+ 1 ranks", "Memory +ok", "Variables +.*OMPI_MCA_btl=", "MPI +ok +Open MPI"):
        assert re.search(line, report), report
    assert re.search(r"(?s)serialized.*\d\d verified.*gts caf-lock cannot run: .*needs coarrays", report), report


def test_doctor_names_the_key_that_mends_each_fault(slurm, folder, tmp_path):
    srun, prolog = tmp_path / "srun", tmp_path / "prolog"
    prolog.write_text('#!/bin/sh\n[ "$SLURM_NODEID" = 0 ] || echo unset OMP_WAIT_POLICY\n')
    srun.write_text(f'#!/bin/bash\nexec srun --task-prolog={prolog} "${{@/--distribution=*/--distribution=cyclic}}"\n')
    for script in (srun, prolog):
        script.chmod(0o755)
    faults = {"command": [str(srun), "--mpi=pmix"], "memory_per_node": "900 TiB", "bind": True}
    report = doctor(slurm, folder, expect=1, **faults)
    report += doctor(slurm, folder, expect=1, cores_per_node=64)
    report += doctor(slurm, folder, expect=1, launcher="fujitsu", command="srun --mpi=none")
    assert "PENDING" not in slurm.states().values()
    for line in (
        "Layout +problem .*rank 1 is on node 1.*'launcher'",
        "Binding +problem .*not bound.*'bind'",
        "Memory +problem .*'memory_per_node'",
        r"Variables +problem +OMP_WAIT_POLICY did not reach.*\[environment\]",
        "Job +problem +cancelled.*PartitionConfig.*'cores_per_node'",
        "Variants +problem .*exit status.*'launcher'",
    ):
        assert re.search(line, report), report


def test_cancel_ends_running_and_pending_jobs(slurm, folder):
    study, out = folder / "study.toml", folder / "out"
    machine = machine_file(slurm, folder, setup=['[ -z "$SLURM_JOB_ID" ] || sleep 600'])
    study.write_text('program = "transpose"\nranks = 4\nthreads = 2\nvariants = "xor"\nlaunches = 2\n')
    slurm.run(*GYROBENCH, "sweep", study, "--machine", machine, "--out", out)
    slurm.wait_for(lambda: {"RUNNING", "PENDING"} <= set(slurm.states().values()))
    job = slurm.run("scontrol", "show", "job", max(slurm.states()))
    assert re.search("(?s)NumNodes=4.*CPUs/Task=2.*OverSubscribe=NO", job)
    # A user's filter for squeue must hide no job.
    assert "Cancelled 2 jobs" in slurm.run("env", "SQUEUE_STATES=RUNNING", *GYROBENCH, "cancel", out)
    assert not {"RUNNING", "PENDING"} & set(slurm.states().values())
