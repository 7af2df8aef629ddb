"""Wheel, git URL, `make install` and the kit, each as an ordinary user."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conftest import ROOT
from gyrobench import __version__
from gyrobench.site.building import build_folder
from gyrobench.study.programs import all_programs

STUDY = 'program = "nemorb"\nranks = [1, 2]\nvariants = ["xor", "direct"]\nlaunches = 1\n[options]\ngrid = [2, 16, 8]\n'


def records_in(folder):
    return [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]


def cache(user):
    """With a space in it, which make cannot take in a target's name."""
    return {"GYROBENCH_CACHE": str(user.home / "my cache")}


@pytest.mark.parametrize(("source", "programs"), [("wheel", []), ("git", ["transpose"])])
def test_an_install_runs_smoke_and_a_sweep_in_an_empty_folder(user, installs, source, programs):
    folder = user.folder(f"empty-{source}")
    assert user.run("id", "-u").strip() != "0"
    user.run(installs[source], "smoke", *programs, "--junit", "smoke.xml", cwd=folder, env=cache(user))
    cases = ElementTree.parse(folder / "smoke.xml").iter("testcase")
    assert {case.get("classname") for case in cases if not len(case)} == set(programs or all_programs())

    (folder / "study.toml").write_text(STUDY)
    user.run(installs[source], "sweep", "study.toml", cwd=folder, env=cache(user))
    records = records_in(folder / "results/study")
    assert [(each["verified"], each["provenance"]["commit"]) for each in records] == [(True, installs["commit"])] * 4
    assert (folder / "results/study/report.html").exists()
    # The key covers every source file. So one folder for both installs shows that they carry the same sources.
    assert len(list(user.home.glob("my cache/*"))) == 1


def test_each_toolchain_has_its_own_build_and_a_failed_one_says_why(user, installs):
    settings = {"GYROBENCH_CACHE": str(user.home / "other cache"), "FC": "false"}
    for flags in ("-O0", "-O1"):
        complaint = user.run(installs["wheel"], "smoke", env=settings | {"FFLAGS": flags}, expect=2)
        assert re.search("the build failed: .*false cannot build a program that uses mpi_f08", complaint)
    assert len(list(user.home.glob("other cache/*"))) == 2


CROWDED = {"OMPI_MCA_rmaps_base_oversubscribe": "1", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
CROWDED |= {"OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def prefix(user, installs):
    """An installed tree that was then moved."""
    staged = user.home / "staged tree"
    user.run(installs["wheel"], "build", "install", "SIMGRID=no", f"PREFIX={staged}", env=cache(user))
    return staged.rename(user.home / "prefix")


def copy_of_examples(user, name):
    user.run("cp", "-r", *user.home.glob("my cache/*/examples/libraries"), name)
    return user.home / name


def is_linked_dynamically(user, program):
    return "libgyrobench.so" in user.run("ldd", program)


@pytest.mark.parametrize("package", ["gyrobench", "gyrobench-shared", "gyrobench-caf"])
def test_an_example_outside_the_tree_uses_the_installed_libraries(user, prefix, package):
    assert __version__ in user.run(prefix / "bin/gyrobench-transpose", "--version")
    if package.endswith("caf") and not (prefix / "bin/gyrobench-gts-caf").exists():
        pytest.skip("there are no coarrays here")
    example = copy_of_examples(user, f"example-{package}")
    user.run("make", f"PACKAGE={package}", cwd=example, env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")})
    assert is_linked_dynamically(user, example / "transpose_and_shift") == package.endswith("shared")
    output = user.run("mpirun", "-n", 3, example / "transpose_and_shift", env=CROWDED)
    assert re.search(r"Transposed 60000 elements with \w.*\nShifted 3000 particles", output)


@pytest.mark.parametrize("static", [False, True])
def test_the_examples_build_with_cmake_and_pass_their_tests(user, prefix, static):
    example = copy_of_examples(user, f"cmake-{static}")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-Dgyrobench_USE_STATIC_LIBS={static}"]
    user.run("cmake", "-B", "build", *options, cwd=example)
    user.run("cmake", "--build", "build", cwd=example)
    assert is_linked_dynamically(user, example / "build/from_c") != static
    summary = user.run("ctest", "--test-dir", "build", "--output-on-failure", "--timeout", 90, cwd=example, env=CROWDED)
    assert "0 tests failed out of 4" in summary


def test_a_project_without_fortran_finds_the_shared_library(user, prefix):
    example = copy_of_examples(user, "only-c")
    (example / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(only_c C)\nfind_package(gyrobench 0.1 REQUIRED)\n"
        "add_executable(from_c from_c.c)\ntarget_link_libraries(from_c gyrobench::collectives)\n"
    )
    user.run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=example)
    user.run("cmake", "--build", "build", cwd=example)
    assert "Transposed 60000 floats" in user.run("mpirun", "-n", 2, example / "build/from_c", env=CROWDED)


def test_only_the_libraries_own_code_is_installed(user, prefix):
    def modules_in(*folders):
        texts = [path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.f90")]
        return {name.lower() for text in texts for name in re.findall(r"(?m)^module (\w+)$", text)}

    installed = {path.stem for path in (prefix / "include/gyrobench").iterdir()}
    assert {"gyrobench_collectives", "gyrobench_shifter"} < installed <= modules_in("common", "collectives", "shifter")
    linked = set(re.findall(r"__(\w+?)_MOD_", user.run("nm", *(prefix / "lib").glob("libgyrobench*"))))
    assert "gb_group" in linked
    assert linked & modules_in("driver", "kernels", "skeletons", "solver") == set()


def path_without_python(folder):
    for directory in map(Path, os.environ["PATH"].split(os.pathsep)):
        for program in directory.glob("*"):
            link = folder / program.name
            if not re.match("py|pip|git|gyrobench", program.name) and not link.is_symlink():
                link.symlink_to(program)
    return str(folder)


def test_a_kit_builds_and_runs_with_no_network_and_no_python(user, installs):
    # Only root can make a network namespace without also becoming root inside it.
    offline = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("ip") or subprocess.run([*offline, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    laptop, built = user.folder("laptop"), {"GYROBENCH_BUILD": str(build_folder())}
    (laptop / "study.toml").write_text(STUDY)
    user.run(installs["wheel"], "doctor", "--draft", "site.toml", "--scheduler", "none", cwd=laptop)
    user.run(installs["wheel"], "kit", "study.toml", "--machine", "site.toml", cwd=laptop, env=built)

    kit = (laptop / "study-kit").rename(user.home / "the 'kit' $(touch x)")
    bare = {"PATH": path_without_python(user.folder("bare")), "JOBS": "2"}
    assert user.run("sh", "-c", "command -v python3 python || echo none", env=bare) == "none\n"
    for script in ("build.sh", "submit.sh"):
        user.run("bash", kit / script, env=bare, around=offline)

    user.run(installs["wheel"], "import", kit, "--out", "back", cwd=laptop)
    records = records_in(laptop / "back")
    assert [(each["verified"], each["provenance"]["commit"]) for each in records] == [(True, installs["commit"])] * 4
    assert (laptop / "back/report.html").exists()
