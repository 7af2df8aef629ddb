"""tools/set-up, on a path that holds only mock system commands."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "tools/set-up"
TOOLCHAIN = ("cc", "mpifort", "mpirun", "python3")


@pytest.fixture
def set_up(tmp_path):
    for name in ("bash", "env", "dirname", "mktemp", "rm", "realpath", "cp"):
        (tmp_path / name).symlink_to(shutil.which(name))

    def set_up(user, **commands):
        for name, body in {"id": f"echo {user}", **commands}.items():
            path = tmp_path / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{body}\n")
            path.chmod(0o755)
        environment = {"PATH": str(tmp_path), "VENV": str(tmp_path / "venv")}
        return subprocess.run(
            [SCRIPT, "system"], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )

    return set_up


def test_a_toolchain_that_is_present_needs_no_root(set_up):
    tattle = "echo used root"
    outcome = set_up(1000, **dict.fromkeys(TOOLCHAIN, "true"), dpkg_query="false", sudo=tattle, apt_get=tattle)
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (0, "", "")


@pytest.mark.parametrize("commands", [{}, {"apt_get": "true"}, {"apt_get": "true", "sudo": "false"}])
def test_what_cannot_be_installed_is_listed(set_up, commands):
    outcome = set_up(1000, cc="true", python3="true", **commands)
    assert outcome.returncode == 2
    assert ": gfortran libopenmpi-dev openmpi-bin libfftw3-dev\n" in outcome.stderr


def test_it_says_what_it_will_install_before_it_does(set_up):
    apt_get = 'echo "apt-get $*"; [ "$1" = update ] || cp "$PATH/cc" "$PATH/mpirun"'
    outcome = set_up(0, cc="true", mpifort="true", python3="true", apt_get=apt_get)
    assert outcome.returncode == 0
    announcement, _, install = outcome.stdout.splitlines()
    assert announcement.endswith("as root: openmpi-bin")
    assert install.startswith("apt-get install") and install.endswith(" openmpi-bin")
