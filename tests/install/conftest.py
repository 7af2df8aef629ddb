"""An ordinary user, with an empty home, who installs gyrobench and builds it."""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class User:
    def __init__(self, home):
        self.home = home
        dropped = ("GYROBENCH_", "OMPI_ALLOW", "XDG_", "MAKE", "MFLAGS", "PYTHON", "GIT_", "SLURM_", "BUILD")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        # What is tested is that the sources are complete, so the quickest build will do.
        self.environment |= {"HOME": str(home), "TMPDIR": str(home.parent), "FFLAGS": "-O0", "CFLAGS": "-O0"}
        self.environment |= {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
        self.become = []
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            for folder in (home, home.parent):
                os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self.become = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
            needed = (Path(sys.executable).resolve(), Path(sysconfig.get_path("purelib")), ROOT)
            if any(not folder.stat().st_mode & 0o001 for path in needed for folder in path.parents):
                # The interpreter or the clone lies in root's home. This lets the user read there, and not write.
                self.become += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]

    def run(self, *words, cwd=None, env=None, around=(), expect=0):
        done = subprocess.run(
            [*around, *self.become, *map(str, words)], cwd=cwd or self.home, env=self.environment | (env or {}),
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1800,
        )  # fmt: skip
        assert done.returncode == expect, f"{words} gave status {done.returncode}\n{done.stdout}"
        return done.stdout

    def folder(self, name):
        self.run("mkdir", name)
        return self.home / name

    def pip(self, *words, python=sys.executable):
        """With no index. The dependencies are those that the tests themselves run on."""
        offline = ("--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")
        self.run(python, "-m", "pip", *words, *offline)

    def install(self, name, requirement):
        """Gives the `gyrobench` of a new environment."""
        self.run(sys.executable, "-m", "venv", "--without-pip", name)
        (packages,) = (self.home / name).glob("lib/python*/site-packages")
        (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        self.pip("install", "--ignore-installed", requirement, python=self.home / name / "bin/python")
        return self.home / name / "bin/gyrobench"


@pytest.fixture(scope="package")
def user():
    # Outside pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="gyrobench-") as parent:
        home = Path(parent, "home")
        home.mkdir()
        yield User(home)


@pytest.fixture(scope="package")
def installs(user):
    """The work tree as a new repository, installed from a wheel and from its URL. Then the repository is deleted."""
    if not (ROOT / ".git").exists():
        pytest.skip("these tests need a git clone")
    listing = ["git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split("\0")
    repository = user.folder("repository")
    user.run("cp", "--parents", *(name for name in names if (ROOT / name).is_file()), repository, cwd=ROOT)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Test"]):
        user.run("git", *words, cwd=repository)
    commit = user.run("git", "rev-parse", "--short=12", "HEAD", cwd=repository).strip()
    user.pip("wheel", repository, "--wheel-dir", "dist")
    (wheel,) = user.home.glob("dist/*.whl")
    found = {"wheel": user.install("from-wheel", wheel), "git": user.install("from-git", f"git+{repository.as_uri()}")}
    shutil.rmtree(repository)
    return found | {"commit": commit}
