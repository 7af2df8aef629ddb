"""Launches the Fortran programs for the tests, without the harness, so that a fault in one cannot hide in the other."""

import itertools
import json
import os
import signal
import subprocess
from collections import namedtuple
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("GYROBENCH_BUILD", "build")

# One destination of one MPI call in a timed step. Steps count from 1 through the launch; a reduction has peer -1.
Message = namedtuple("Message", "step rank call peer bytes")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    records: list
    messages: list


def executable(name, checked=False):
    """`transpose` is a program; `tests/NAME` is a test program."""
    tree = BUILD / "checked" if checked else BUILD
    path = tree / name if name.startswith("tests/") else tree / "bin" / f"gyrobench-{name}"
    assert path.exists(), f"{path} is missing: run `make test-programs`"
    return path


@cache
def is_open_mpi():
    version = subprocess.run(["mpirun", "--version"], capture_output=True, text=True, timeout=30, check=True)
    return "Open MPI" in version.stdout


def environment(threads):
    variables = {
        **os.environ,
        "OMP_NUM_THREADS": str(threads),
        "OMP_WAIT_POLICY": "passive",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_osc": "sm,pt2pt",
        # Probing for fabrics takes most of a small launch's time, as does the pause after a non-zero exit.
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
    }
    if os.geteuid() == 0:
        variables |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return variables


def run_to_end(command, env, timeout):
    with subprocess.Popen(
        command, env=env, text=True, errors="replace", start_new_session=True,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    ) as process:  # fmt: skip
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            stdout, stderr = process.communicate(timeout=30)
            pytest.fail(f"timed out after {timeout} s: {command}\n{stdout}\n{stderr}")
    return process.returncode, stdout, stderr


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


@pytest.fixture
def launch(tmp_path):
    """Runs a program under mpirun, requires exit status `expect` (None for any), and gives its Outcome.

    `checked` takes the build with run-time checks. `spy` fills `messages`. `fault` and `fault_calls` are described
    in interposer.c. `around` is a command that wraps mpirun, and `each` one that wraps every rank.
    """
    numbers = itertools.count()

    def run(name, *options, ranks=1, threads=1, expect=0, checked=False, spy=False, fault=None, fault_calls=None,
            env=None, around=(), each=(), timeout=240):  # fmt: skip
        folder = tmp_path / f"launch{next(numbers)}"
        folder.mkdir()
        output = folder / "records.jsonl"
        variables = {"INTERPOSER_LOG": spy and folder / "calls", "INTERPOSER_FAULT": fault}
        variables |= {"INTERPOSER_CALLS": fault_calls, "LD_PRELOAD": (spy or fault) and BUILD / "tests/interposer.so"}
        command = [*around, "mpirun", "-n", ranks, *(["--oversubscribe", "--bind-to", "none"] if is_open_mpi() else [])]
        command += ["env", *(f"{key}={value}" for key, value in variables.items() if value)]
        command += [*each, executable(name, checked)]
        command += [*([] if name.startswith("tests/") else ["--output", output]), *options]
        status, stdout, stderr = run_to_end(
            [str(word) for word in command], environment(threads) | (env or {}), timeout
        )
        assert expect in (None, status), f"exit status {status}\n{stdout}\n{stderr}"

        lines = output.read_text().splitlines() if output.exists() else []
        messages = [
            Message(int(step), int(log.suffix[1:]), call, int(peer), int(size))
            for log in folder.glob("calls.*")
            for step, call, peer, size in map(str.split, log.read_text().splitlines())
        ]
        return Outcome(status, stdout, stderr, [json.loads(x, parse_constant=refuse_constant) for x in lines], messages)

    return run


@pytest.fixture
def ask():
    """Runs a program with no launcher, and gives its Outcome. With --plan, `records` holds the plans."""

    def run(name, *options, expect=0, checked=False, env=None, around=(), timeout=60):
        command = [str(word) for word in (*around, executable(name, checked), *options)]
        status, stdout, stderr = run_to_end(command, environment(1) | (env or {}), timeout)
        assert expect in (None, status), f"exit status {status}\n{stdout}\n{stderr}"
        plans = [json.loads(line) for line in stdout.splitlines()] if "--plan" in options else []
        return Outcome(status, stdout, stderr, plans, [])

    return run
