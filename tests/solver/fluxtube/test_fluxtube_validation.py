"""The solver's part of `gyrobench validate`."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

from gyrobench.suites.validation._fluxtube_reference import MODES

ROOT = Path(__file__).resolve().parents[3]


def validate(out, *options):
    command = [sys.executable, "-m", "gyrobench", "validate", "fluxtube", "--out", out, *options]
    env = {**os.environ, "PYTHONPATH": f"{ROOT / 'harness'}:{ROOT / 'mapping'}"}
    done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return {path.stem for path in (out / "figures").glob("*.png")}


def test_the_quick_tier_passes(tmp_path):
    assert validate(tmp_path) == {"growth-rates", "zonal-decay"}


def test_the_kept_full_tier_passes(tmp_path):
    figures = validate(tmp_path, "--full", "--from", "results/reference/validation")
    assert figures == {"growth-rates", "zonal-decay", "turbulence", "potential"}


def test_the_published_table_is_what_the_harness_checks():
    table = pd.read_csv(ROOT / "results/published/cyclone-linear-modes.csv", comment="#")
    columns = ["code", "mass_ratio", "beta", "ky", "frequency", "growth_rate"]
    assert table[columns].to_numpy().tolist() == [[getattr(mode, name) for name in columns] for mode in MODES]
