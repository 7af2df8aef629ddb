"""A site with mock programs and a mock launcher, in which the real command line runs."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil
import pytest

from gyrobench import cli
from gyrobench.data.results import load_results
from gyrobench.running.campaign import carry_out
from gyrobench.running.sweep import Sweep
from gyrobench.site.building import build_folder
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study
from harness.mock_cluster import MockCluster

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

# Hydra's arguments: -n N -ppn R -bind-to B PROGRAM...
MOCK_LAUNCHER = """#!/bin/sh
[ "$1" = --version ] && exec echo HYDRA mock
printf '%s\\n' "$*" >> "$0.log"
while [ -e "$0.most" ] && [ "$(wc -l < "$0.log")" -gt "$(cat "$0.most")" ]; do sleep 0.01; done
export MOCK_WORLD=$2
shift 6
case $MOCK_LAUNCHER in
    idle) exit 0 ;;
    singletons) MOCK_WORLD=1 exec "$@" ;;
    noisy) echo '[1,0]<stdout>: {"schema": 1, "verified": false} FAILED'; exec "$@" >/dev/null 2>&1 ;;
    fails-at-the-end) "$@"; exit 139 ;;
esac
exec "$@"
"""


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Site:
    def __init__(self, folder, monkeypatch, capfd):
        self.folder, self.monkeypatch, self.capfd = folder, monkeypatch, capfd
        self.out = folder / "out"
        self.launcher = self.script("mpirun", MOCK_LAUNCHER)
        self.machine = folder / "machine.toml"
        self.machine.write_text(f"command = [{json.dumps(str(self.launcher))}]\ncores_per_node = 4\nbind = true\n")
        for name in ("transpose", "nemorb"):
            self.install(f"gyrobench-{name}")
        self.real_build = build_folder()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("GYROBENCH_BUILD", str(folder / "build"))
        monkeypatch.setenv("GYROBENCH_MACHINE", str(self.machine))

    def script(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def install(self, name):
        return self.script(f"build/bin/{name}", f"#!{sys.executable} -S\n{(HERE / 'mock_program.py').read_text()}")

    def use_real_programs(self):
        self.monkeypatch.setenv("GYROBENCH_BUILD", str(self.real_build))
        self.machine.write_text("name = 'this computer'\n")

    def faults(self, **by_variant):
        self.monkeypatch.setenv("MOCK_FAULTS", json.dumps(by_variant))

    def study(self, tables="", **keys):
        keys = {"program": "transpose", "ranks": [2], "variants": ["xor", "direct"], "launches": 2, **keys}
        path = self.folder / "study.toml"
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()) + tables)
        return str(path)

    def sweep(self, study):
        """Runs a sweep without its report, which takes longer than the mock launches."""
        carry_out([Sweep(load_study(study), load_machine(self.machine), self.out)])
        return load_results(self.out)[0]

    def gyrobench(self, *words):
        self.monkeypatch.setattr(sys, "argv", ["gyrobench", *map(str, words)])
        self.monkeypatch.setattr(signal, "signal", lambda *_: None)
        self.capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return Outcome(ending.value.code or 0, *self.capfd.readouterr())

    def command(self, *words):
        """The harness as a process of its own."""
        self.monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(ROOT / name) for name in ("harness", "mapping")))
        return [sys.executable, "-m", "gyrobench", *map(str, words)]

    def start(self, *words):
        return subprocess.Popen(self.command(*words), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def records(self):
        return [json.loads(line) for line in (self.out / "records.jsonl").read_text().splitlines()]

    def launches(self):
        log = self.launcher.with_suffix(".log")
        return log.read_text().splitlines() if log.exists() else []

    @contextmanager
    def launches_held_after(self, count):
        """Later ones start and then wait, so that a sweep cannot outrun the test that watches it."""
        most = self.launcher.with_suffix(".most")
        most.write_text(str(count))
        try:
            yield
        finally:
            most.unlink()

    def kill_at_random_moments(self, command, times):
        """Each time, a few launches further on."""
        moments = random.Random(1)
        for _ in range(times):
            target = len(self.launches()) + moments.randint(1, 3)
            with self.launches_held_after(target + 1):
                harness = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                self.wait_for(lambda target=target: len(self.launches()) >= target)
                time.sleep(moments.uniform(0, 0.04))
                harness.kill()
                assert harness.wait() == -signal.SIGKILL

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.005)

    def hung_processes(self):
        return [int(pid) for path in self.out.glob("launches/*/pids") for pid in path.read_text().split()]

    def wait_until_gone(self, pids):
        def gone(pid):
            try:
                return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        assert pids
        self.wait_for(lambda: all(map(gone, pids)))


@pytest.fixture(autouse=True)
def own_environment():
    """A machine file's modules enter the environment. And the tests may themselves be running in a job."""
    with mock.patch.dict(os.environ):
        for name in list(os.environ):
            if name in ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PJM_JOBID") or name.startswith("UCX_"):
                del os.environ[name]
        yield


@pytest.fixture
def cluster(site):
    return MockCluster(site)


@pytest.fixture
def site(tmp_path, monkeypatch, capfd):
    folder = tmp_path / "a 'site' $(touch x)"
    folder.mkdir()
    return Site(folder, monkeypatch, capfd)
