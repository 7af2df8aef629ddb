"""Machine files for clusters: their keys, presets and examples."""

import errno
import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gyrobench.base.errors import InputError
from gyrobench.base.quantities import bytes_in, clock, seconds_in
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import load_machine, read_machine

EXAMPLES = Path(__file__).parents[2] / "examples/machines"
SLURM = "scheduler = 'slurm'\nnodes = 2\ncores_per_node = 8\n"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "site.toml").write_text(text)
        return tmp_path / "site.toml"

    return write


@pytest.mark.parametrize("typed", ["'01:30:00'", "01:30:00", "'0-1:30:00'", "'90m'", "'1.5 Hours'", "'5400s'"])
def test_durations(write, typed):
    assert read_machine(write(f"{SLURM}time_limit = {typed}")).time_limit_seconds == 5400


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 10**8))
def test_a_clock_reads_back(seconds):
    assert seconds_in(clock(seconds)) == seconds


def test_amounts_of_memory():
    assert [bytes_in(typed) for typed in ("2 GiB", "2g", "2048M", "2 GB")] == [2**31, 2**31, 2**31, 2 * 10**9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SLURM + "time_limit = 60", "time_limit: '60' is not a duration"),
        (SLURM + "time_limit = '12:00'", "is not a duration"),
        (SLURM + "time_limit = '5ms'", "is not a duration"),
        (SLURM + "memory_per_node = 256", "such as 256 GiB"),
        (SLURM + "account = 'a $(b)'", "must be one word"),
        (SLURM + 'directives = ["--qos=a\\nrm b"]', "must be one line"),
        (SLURM + "preset = 'crey'", "did you mean 'cray'"),
        (SLURM.replace("slurm", "slrum"), "did you mean 'slurm'"),
        (SLURM.replace("slurm", "ours.toml"), "ours.toml: No such file"),
        (SLURM.replace("cores_per_node = 8", ""), "'cores_per_node' is needed"),
        ("", "it sets nothing"),
        ("partition = 'big'", "a scheduler is needed"),
    ],
)
def test_a_mistake_is_named_with_its_file(write, text, message):
    with pytest.raises(InputError, match=r"site\.toml: ") as refusal:
        read_machine(write(text))
    assert message in str(refusal.value)


def test_a_preset_fills_in_what_the_file_leaves_out(write):
    machine = read_machine(write(f"{SLURM}preset = 'Cray'\nmodules = ['PrgEnv-gnu']\n[build]\nFFLAGS = '-O2'"))
    assert (machine.launcher, machine.modules) == ("srun", ["PrgEnv-gnu", "cray-fftw"])
    assert (machine.build["FC"], machine.build["FFLAGS"]) == ("ftn", "-O2")


def test_setup_and_build_variables_reach_the_harness(write):
    load_machine(write("setup = ['echo noise', 'export FFTW_ROOT=\"/opt/a b\"']\n[build]\nFC = 'ftn'"))
    assert (os.environ["FFTW_ROOT"], os.environ["FC"]) == ("/opt/a b", "ftn")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("$ROOT/lib:${ROOT}64", "/opt/lib:/opt64"),
        ("/lib:$PATHS", "/lib"),
        ("${PATHS}:/lib", "/lib"),
        ("/usr/$LIB:${ORIGIN} $$ROOT $(ROOT) 5$", "/usr/$LIB:${ORIGIN} $ROOT $(ROOT) 5$"),
    ],
)
def test_a_variable_may_use_those_of_the_setup(write, typed, meant):
    machine = load_machine(write(f"setup = 'export ROOT=/opt'\n[environment]\nPATHS = '{typed}'"))
    assert machine.environment == {"PATHS": meant}


def test_a_variable_that_cannot_be_filled_in_is_refused(write):
    with pytest.raises(InputError, match=r"A uses \$MISSPELT, which is not set"):
        load_machine(write("[environment]\nA = '$MISSPELT/lib'"))
    with pytest.raises(InputError, match="export A in 'setup'"):
        read_machine(write("[environment]\nA = '$PATH'"), elsewhere=True)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, 524])
def test_a_file_system_without_locks_stops_no_sweep(site, monkeypatch, code):
    monkeypatch.setattr("fcntl.flock", mock.Mock(side_effect=OSError(code, "no locks")))
    assert site.sweep(site.study(launches=1)).points[0].status == "verified"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("slurm", "srun --mpi=pmix --nodes=2 --ntasks=64 --ntasks-per-node=32 --cpus-per-task=4"),
        ("cray-pbs", "mpiexec -n 64 --ppn 32 --depth 4 --cpu-bind depth program"),
        ("intel-lsf", "mpirun -ppn 32 -n 64 program"),
        ("fujitsu-pjm", "mpiexec -n 64 program"),
    ],
)
def test_each_example_launches_64_ranks_of_4_threads(name, start):
    launcher = find_launcher(read_machine(EXAMPLES / f"{name}.toml"), elsewhere=True)
    assert " ".join(launcher.command(64, 4, ["program"], {}).words).startswith(start)


def test_a_draft_for_this_computer_works_as_it_is(site):
    assert site.gyrobench("doctor", "--draft", "new.toml", "--scheduler", "none").status == 0
    assert find_launcher(load_machine(Path("new.toml"))).name in ("openmpi", "mpich", "intel")
    assert "new.toml exists" in site.gyrobench("doctor", "--draft", "new.toml").err


def test_a_draft_takes_the_default_partitions_commonest_node(site, cluster):
    listing = "gpu 900 1 64 512000 30:00 1-4\nmain* 12 2 64 1000 30:00 1-infinite\n"
    listing += "main* 500 2 48 256000 1-00:00:00 1-256"
    site.script("mocks/sinfo", f"#!/bin/sh\necho '{listing}'\n")
    site.script("mocks/srun", "#!/bin/sh\n")
    site.gyrobench("doctor", "--draft", "new.toml", "--scheduler", "slurm")
    machine = read_machine(Path("new.toml"))
    assert (machine.partition, machine.nodes, machine.cores_per_node) == ("main", 256, 96)
    assert (machine.memory_bytes, machine.time_limit_seconds) == (256000 * 2**20, 86400)
