"""The quick tier, on the real programs; and the kept full tier."""

import csv
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import j0

from conftest import BUILD, ROOT, environment
from gyrobench.suites.validation import Kept, all_sets
from gyrobench.suites.validation._slab import SlabWave
from gyrobench.suites.validation._topics import judge
from validation.slow_link import validate_on

pytest_plugins = ["testbed.fixture"]
VARIABLES = {"GYROBENCH_BUILD": str(BUILD), "PYTHONPATH": os.pathsep.join(sys.path)}


def checks_in(folder):
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_dispersion_relation_agrees_with_its_integral_form():
    assert SlabWave().omega() == pytest.approx(-1.76153 + 0.77332j, abs=1e-5)
    wave = SlabWave(kx=0.3, ky=0.6, kz=0.5, rlt=14, rln=1, tau=2)
    omega = wave.omega()
    v, (mu, weights) = np.linspace(-9, 9, 2001)[:, None], np.polynomial.laguerre.laggauss(40)
    drift = -wave.ky * (wave.rln + wave.rlt * (v**2 / 2 + mu - 1.5))
    response = j0(np.sqrt(2 * mu * (0.3**2 + 0.6**2))) ** 2 * (omega - drift) / (omega - wave.kz * v)
    maxwellian = np.exp(-(v**2) / 2) / np.exp(-(v**2) / 2).sum()
    assert (maxwellian * weights * response).sum() == pytest.approx(1 + wave.tau, abs=1e-7)


def test_the_particle_solver_and_the_skeletons_pass(tmp_path):
    command = [sys.executable, "-m", "gyrobench", "validate", "pic", "fidelity", "--out", tmp_path]
    done = subprocess.run(command, env=environment(1) | VARIABLES, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    checks = checks_in(tmp_path)
    assert {check["Check"] for check in checks if check["Verdict"] == "inconclusive"} == {"Times"}
    assert len({check["Topic"] for check in checks if check["Verdict"] == "passed"}) == 8
    assert "ghost charge" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures/pic-waves.png").stat().st_size > 0


def test_fidelity_runs_over_the_slow_link(make_cluster, tmp_path, monkeypatch):
    if "(Open MPI) 4." not in subprocess.run(["mpirun", "--version"], capture_output=True, text=True).stdout:
        pytest.skip("the test bed knows only Open MPI 4's launcher")
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    cluster = make_cluster(hosts=2, slots=1, megabits=400)
    assert validate_on(cluster, ["fidelity", "--runs", "shift-*", "--out", tmp_path]) == 0
    own = [check for check in checks_in(tmp_path) if check["Topic"].endswith("Mbit/s link")]
    assert [check["Verdict"] for check in own] == ["passed"] * 5 + ["inconclusive"]
    assert cluster.bytes_sent(1) > 2 * 3 * 4 * 5000 * 112  # programs, shifters, steps, movers, bytes


def test_the_kept_full_tier_is_complete_and_passes():
    kept = Kept(ROOT / "results/reference/validation/full")
    judged = [each for name in ("pic", "fidelity") for topic in all_sets()[name]("full") for each in judge(topic, kept)]
    assert all(each.checks for each in judged)
    others = {(check.found, check.verdict) for each in judged for check in each.checks if check.verdict != "passed"}
    assert others <= {("no two differ significantly", "inconclusive")}
