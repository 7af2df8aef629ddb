"""The shipped ReFrame check, run by ReFrame."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / os.environ.get("GYROBENCH_BUILD", "build") / "bin"

VARIABLES = {
    **{"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_mpi_yield_when_idle": "1"},
    **{"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_hwloc_base_binding_policy": "none"},
}


def reframe(folder, *words):
    """Gives the report's test cases."""
    examples, report = ROOT / "examples/reframe", folder / "report.json"
    command = [Path(sys.executable).with_name("reframe"), "-C", examples / "settings.py", "--run", *words]
    command += ["-c", examples / "gyrobench_check.py", "-S", f"bin_dir={PROGRAMS}", "--report-file", report]
    environment = os.environ | VARIABLES | {"HOME": str(folder), "TMPDIR": str(folder), "RFM_AUTODETECT_FQDN": "n"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=400)
    assert report.exists(), done.stdout + done.stderr
    return json.loads(report.read_text())["runs"][0]["testcases"]


def test_every_skeleton_passes_and_gives_a_time(tmp_path):
    cases = reframe(tmp_path, "-S", "options=--steps 1 --warmup 0")
    assert [(case["result"], case["fail_reason"]) for case in cases] == [("pass", None)] * 5
    assert all(value[0] > 0 for case in cases for value in case["perfvalues"].values())
    assert all(len(case["perfvalues"]) == 1 for case in cases)


def test_a_run_that_is_not_verified_fails(tmp_path):
    (case,) = reframe(tmp_path, "-n", "%program=nemorb", "-S", "options=--only compute --grid 16,256,64")
    assert (case["result"], case["fail_phase"]) == ("fail", "sanity")
    assert "unverified" in case["fail_reason"]
