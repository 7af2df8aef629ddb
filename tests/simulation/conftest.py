import json
import subprocess
from itertools import count

import numpy as np
import pytest

from gyromap.formats import placement_file, simgrid_platform
from mapping.support import BUILD

PROGRAMS = BUILD / "simgrid" / "bin"


@pytest.fixture(autouse=True)
def _needs_simgrid():
    if not (PROGRAMS / "gyrobench-simulate").exists():
        pytest.skip("SimGrid is not installed, or `make simgrid` was not run")


@pytest.fixture
def simulate(tmp_path):
    """Runs a program on an allocation, without the harness, and gives its records. `slots` may be a rank count."""
    numbers = count()

    def run(name, options, allocation, slots, fold=False, expect=0):
        slots = np.arange(slots) if isinstance(slots, int) else slots
        folder = tmp_path / f"launch {next(numbers)}, of several"
        folder.mkdir()
        (folder / "platform.xml").write_text(simgrid_platform(allocation))
        (folder / "hosts").write_text(placement_file("simgrid", allocation, slots))
        words = [PROGRAMS / "gyrobench-simulate", str(len(slots)), folder / "platform.xml", folder / "hosts"]
        words += [*["--fold"] * fold, PROGRAMS / f"gyrobench-{name}", "--output", folder / "records"]
        done = subprocess.run(
            [*words, "--steps", "1", "--warmup", "0", *options.split()], capture_output=True, text=True, timeout=600
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return [json.loads(line) for line in (folder / "records").read_text().splitlines()]

    return run
