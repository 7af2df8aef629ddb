"""How make finds a toolchain and its libraries. Stand-ins wrap the real compiler, and one small file is compiled."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from gyrobench.site import building, host

ROOT = Path(__file__).parents[2]
MPIFORT = shutil.which("mpifort")
OBJECT = "obj/common/kinds.f90.o"
UNSOUGHT = ["HAVE_CAF=", "SCALAPACK_LIBS="]  # Each search takes a second.


@pytest.fixture
def make(tmp_path):
    def run(*words, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
        command = ["make", "-C", ROOT, f"BUILD={tmp_path}/build", "SIMGRID=no", *UNSOUGHT, *words]
        done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def found(make):
    """The values that make gives to some variables, with single spaces."""

    def values(names, *words, **variables):
        recipe = "; ".join(f"echo '$({name})'" for name in names.split())
        lines = make("-s", "--eval", f"show: ; @{recipe}", "show", *words, **variables).splitlines()
        return [" ".join(line.split()) for line in lines]

    return values


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def library(path, code, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", *flags]
    subprocess.run(command, input=code, text=True, check=True, timeout=60)
    return path


def test_any_change_of_compiler_rebuilds_and_nothing_else_does(make, tmp_path):
    def compiles(**variables):
        return "compile common/kinds.f90" in make(f"{tmp_path}/build/{OBJECT}", "FFLAGS=-O0", "HAVE_FFTW=", **variables)

    assert compiles()
    assert not compiles(UNRELATED="1", PATH=f"{tmp_path}/empty:{os.environ['PATH']}")
    behind = str(script(tmp_path / "other-gfortran", 'exec gfortran "$@"'))
    assert compiles(OMPI_FC=behind, MPICH_FC=behind)
    assert compiles()

    module = {"PATH": f"{tmp_path}/module:{os.environ['PATH']}"}
    script(tmp_path / "module/mpifort", f'exec {MPIFORT} "$@"')
    assert compiles(**module)
    assert not compiles(**module)
    script(tmp_path / "module/mpifort", f'exec {MPIFORT} -DUPGRADED "$@"')
    assert compiles(**module)


def test_flags_are_found_by_trial_for_a_compiler_that_only_warns_of_unknown_ones(make, found, tmp_path):
    compiler = script(tmp_path / "ftn", f"""
        for word; do
            shift
            case $word in
                -J*|-W[ae]*|-march*|-[fq]openmp) echo "ignoring an unknown option" >&2 ;;
                -module) set -- "$@" -J ;;
                -mp) set -- "$@" -fopenmp ;;
                *) set -- "$@" "$word" ;;
            esac
        done
        exec {MPIFORT} "$@" """)  # fmt: skip
    assert found("MODULE_FLAG OPENMP WARNINGS", f"FC={compiler}") == ["-module", "-mp", ""]
    assert "-march" not in found("FFLAGS", f"FC={compiler}")[0]
    make(f"{tmp_path}/build/{OBJECT}", f"FC={compiler}")
    assert (tmp_path / "build/mod/gb_kinds.mod").exists()


def test_a_library_of_another_mpi_is_left_out(found, tmp_path):
    code = "int PMPI_Init(void *, void *); void pztranu_(void) { PMPI_Init(0, 0); }"
    other = library(tmp_path / "libmpi_other.so", "int PMPI_Init(void) { return 0; }", "-Wl,-soname,libmpi_other.so")
    theirs = library(tmp_path / "libtheirs.so", code, other, f"-Wl,-rpath,{tmp_path}")
    assert found("HAVE_SCALAPACK", f"SCALAPACK_LIBS={theirs}") == [""]
    assert "belongs to another MPI" in (tmp_path / "build/probe/scalapack.log").read_text()

    ours = tmp_path / "libours.so"
    subprocess.run(["mpicc", "-shared", "-fPIC", "-o", ours, "-xc", "-"], input=code, text=True, check=True, timeout=60)
    assert found("HAVE_SCALAPACK", f"SCALAPACK_LIBS={ours}") == [f"{ours} found"]


@pytest.fixture
def fftw(tmp_path):
    """A serial FFTW as RHEL lays it out, as far as the probe looks."""
    prefix = tmp_path / "fftw"
    library(prefix / "lib64/libfftw3.so", "void fftw_cleanup(void) {}")
    (prefix / "include").mkdir()
    (prefix / "include/fftw3.f03").write_text("interface\nsubroutine fftw_cleanup() bind(c)\nend\nend interface\n")
    return prefix


@pytest.mark.parametrize(("variable", "folder"), [("FFTW_ROOT", ""), ("CPATH", "include"), ("FFTW_INC", "include")])
def test_fftw_is_taken_whole_from_where_a_module_points(found, fftw, variable, folder):
    flags, peer = found("HAVE_FFTW HAVE_FFTW_MPI", **{variable: str(fftw / folder)})
    assert flags == f"-I{fftw}/include -L{fftw}/lib64 -Wl,-rpath,{fftw}/lib64 -lfftw3 found"
    assert not peer


def test_the_systems_fftw_does_not_stand_in_for_a_missing_one(found, fftw):
    shutil.rmtree(fftw / "lib64")
    flags, complaint = found("HAVE_FFTW NO_FFTW", f"FFTW_ROOT={fftw}")
    assert not flags
    assert str(fftw) in complaint


@pytest.mark.parametrize(
    ("settings", "shared"),
    [
        ({}, False),
        ({"FFLAGS": "-O3 -xHost -heap-arrays"}, False),
        ({"FFLAGS": "-O2 -mcpu=native"}, False),
        ({"FFLAGS": "-O2", "CFLAGS": "-march=native"}, False),
        ({"FFLAGS": "-O3 -march=znver3 -ffast-math"}, True),
    ],
)
def test_processors_share_a_cached_build_only_if_it_is_not_made_for_one(monkeypatch, settings, shared):
    for name in ("FFLAGS", "CFLAGS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    keys = []
    for processor in ("Xeon", "EPYC"):
        monkeypatch.setattr(host, "processor", lambda name=processor: name)
        keys.append(building.toolchain())
    assert (keys[0] == keys[1]) == shared


def test_the_spack_recipe_asks_make_for_what_its_variants_say(monkeypatch, make, fftw):
    """Spack itself is not here: a stand-in reads the recipe, and the real make reads its arguments."""
    monkeypatch.setitem(sys.modules, "spack.package", MagicMock())
    monkeypatch.setitem(
        sys.modules, "spack_repo.builtin.build_systems.makefile", SimpleNamespace(MakefilePackage=object)
    )
    recipe = runpy.run_path(ROOT / "tools/spack/spack_repo/gyrobench/packages/gyrobench/package.py")["Gyrobench"]()
    recipe.prefix = "/opt/spack/gyrobench"
    recipe.spec = MagicMock(satisfies=lambda _: False)
    recipe.spec.__getitem__.side_effect = {"mpi": MagicMock(mpifc=MPIFORT), "fftw": MagicMock(prefix=fftw)}.get

    commands = make("--dry-run", *recipe.install_targets)
    assert recipe.git == ROOT.resolve().as_uri()
    assert "/opt/spack/gyrobench/bin" in commands and f"-L{fftw}/lib64" in commands
    assert "-march" not in commands
    assert {"SCALAPACK_LIBS=", "FFTW_MPI_LIBS=", "CAFFLAGS="} < set(recipe.install_targets)
