"""GPUs in machine files, job scripts and drafts. The headers are as each scheduler's manual spells the request."""

import json
import re

import pytest

from gyrobench.base.errors import InputError
from gyrobench.data.results import Measurement, Results
from gyrobench.data.timings.probed import read_probe
from gyrobench.running.batch.dealing import JobSpec, header_of
from gyrobench.running.cases import machine_for, ranks_at
from gyrobench.running.identity import site_identity
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import read_machine
from gyrobench.stats.forecast.timings import Timing
from gyrobench.study.decks import read_deck
from gyrobench.study.points import Point
from gyrobench.study.probe import TITLE
from gyrobench.study.programs import find_program
from gyrobench.study.study import Study
from gyrobench.suites.forecast.command import _of_one_machine


@pytest.fixture
def machine(tmp_path):
    def read(keys="gpus_per_node = 4", scheduler="slurm"):
        path = tmp_path / "machine.toml"
        path.write_text(f"scheduler = '{scheduler}'\nlauncher = 'srun'\nnodes = 8\ncores_per_node = 64\n{keys}\n")
        return read_machine(path)

    return read


def header(machine):
    return header_of(JobSpec(2, 4, 1, 16, 10, [], 0), machine, machine.batch_system(), "job")


def for_study(machine, **keys):
    study = Study(deck="cgyro-small", nodes=[2], **keys)
    return study, machine_for(study, find_program("replay"), machine)


@pytest.mark.parametrize(
    ("scheduler", "line"),
    [
        ("slurm", "#SBATCH --gpus-per-node=4"),
        ("pbs", "#PBS -l select=2:ncpus=64:mpiprocs=4:ompthreads=1:ngpus=4"),
        ("lsf", '#BSUB -gpu "num=4/host"'),
    ],
)
def test_a_job_asks_for_the_gpus(machine, scheduler, line):
    assert line in header(machine(scheduler=scheduler)).splitlines()
    assert "gpu" not in header(machine("", scheduler))


@pytest.mark.parametrize(
    ("scheduler", "directive", "requests"),
    [
        ("slurm", "--gres=gpu:a100:4", 1),
        ("slurm", "--gres=nvme:100,gpu:4", 1),
        ("slurm", "--gpus-per-node=a100:4", 1),
        ("slurm", "--constraint=gpu", 2),
        ("lsf", '-gpu "num=4:mps=yes"', 1),
    ],
)
def test_a_sites_own_request_replaces_ours(machine, scheduler, directive, requests):
    assert header(machine(f"gpus_per_node = 4\ndirectives = '{directive}'", scheduler)).count("gpu") == requests


@pytest.mark.parametrize(
    ("keys", "ranks", "cores"),
    [
        ({}, 128, 1),
        ({"options": {"memory": "host"}}, 128, 1),
        ({"options": {"memory": "device"}}, 8, 16),
        ({"vary": {"memory": ["host", "staged"]}}, 8, 16),
    ],
)
def test_a_study_on_gpus_has_a_rank_a_gpu_spread_over_the_cores(machine, keys, ranks, cores):
    study, site = for_study(machine(), **keys)
    assert ranks_at(study, site, 2, 1) == ranks
    needs = find_launcher(site, elsewhere=True).resources(ranks, 1)
    assert (needs.nodes, needs.cores_per_rank) == (2, cores)


def test_gpus_that_a_job_would_not_have_are_refused(machine):
    with pytest.raises(InputError, match="gpus_per_node"):
        for_study(machine(""), options={"memory": "staged"})
    with pytest.raises(InputError, match="gpus_per_node"):
        machine("memory_per_gpu = '40 GiB'")


def test_the_gpus_are_part_of_a_folders_identity_only_if_it_uses_them(machine):
    def settings(memory):
        site = for_study(machine(), options={"memory": memory})[1]
        return site_identity(find_launcher(site, elsewhere=True), {}, {})["machine settings"]

    assert not [key for key in settings("host") if "gpu" in key]
    assert settings("device")["gpus_per_node"] == 4


GPU_CLUSTER = "scheduler = 'pbs'\nlauncher = 'pals'\nnodes = 8\ncores_per_node = 64\ngpus_per_node = 4\n"
LARGE_DECK = "N_RADIAL=256\nN_THETA=32\nN_XI=16\nN_ENERGY=8\nN_SPECIES=2\nN_TOROIDAL=4\nNONLINEAR_FLAG=1\n"


def test_a_study_that_overfills_a_gpu_is_refused(site):
    site.use_real_programs()
    site.machine.write_text("cores_per_node = 4\ngpus_per_node = 1\nmemory_per_gpu = '48 MiB'\n")
    schedule = "schedule,1/axis,x,0,open/communicator,x,x/alltoall,a,t,x,1048576,double"
    study = site.study(f"[options]\nmemory = 'staged'\nschedule = '{schedule}'", program="replay", variants="original")
    outcome = site.gyrobench("sweep", study, "--dry-run", "--out", site.out)
    assert outcome.status == 2
    assert "needs 64.0 MiB a GPU, and a GPU has 48.0 MiB" in " ".join(outcome.err.split())


def test_scale_takes_a_rank_a_gpu_from_the_first_count_that_fits(site):
    site.use_real_programs()
    (site.folder / "input.cgyro").write_text(LARGE_DECK)

    def rungs(keys):
        site.machine.write_text(GPU_CLUSTER + keys)
        outcome = site.gyrobench("scale", "input.cgyro", "--memory", "device", "--dry-run", "--out", site.out)
        assert outcome.status == 0, outcome
        return [tuple(map(int, row)) for row in re.findall(r"(?m)^strong +(\d+) +(\d+) ranks", outcome.out)]

    assert rungs("") == [(1, 4), (2, 8), (4, 16), (8, 32)]
    too_little = read_deck(site.folder / "input.cgyro").memory_per_rank(4) // 2**20 - 1
    assert rungs(f"memory_per_gpu = '{too_little} MiB'")[0][0] > 1


def test_the_test_devices_times_are_shown_but_never_ranked(site, monkeypatch):
    site.use_real_programs()
    monkeypatch.setenv("GYROBENCH_TEST_DEVICES", "1")
    keys = {"program": "replay", "deck": "cgyro-small", "variants": ["original", "xor"], "launches": 1}
    outcome = site.gyrobench("sweep", site.study("[options]\nmemory = 'staged'", **keys), "--out", site.out)
    assert outcome.status == 0, outcome
    assert "no winner is named. Not ranked, since the test device is no GPU" in (site.out / "report.html").read_text()


def test_scale_on_the_test_device_gives_no_verdict(site, monkeypatch):
    monkeypatch.setenv("MOCK_CONDITIONS", "test-device")
    outcome = site.gyrobench("scale", "transpose", "--launches", 1, "--out", site.out)
    assert outcome.status == 0, outcome
    for verdict in json.loads((site.out / "verdict.json").read_text()):
        assert (verdict["scales_to"], verdict["best"], verdict["rungs"]) == (None, None, [])
        assert "the test device is no GPU" in verdict["sentences"][0]
    assert not (site.out / "scaling.pdf").exists()


def test_a_staged_probes_times_include_its_copies(tmp_path):
    def timings(conditions):
        record = {"variant": "original", "verified": True, "nodes": 2, "ranks": 2, "conditions": conditions}
        record |= {"phases": {"pingpong:16:10": {"max": 40}, "alltoall:16:10": {"max": 50}, "copy": {"max": 30}}}
        record |= {"results": {"copy_seconds": {"pingpong:16:10": 10, "alltoall:16:10": 20}}}
        point = Measurement(Point("original", 2, 1, {}), tmp_path, [record | {"parameters": {"memory": "staged"}}])
        found, _ = read_probe([Results(tmp_path, find_program("replay"), {"title": TITLE}, {"name": "a"}, [point])])
        return [(*each.conditions, each.operation, each.seconds) for each in found]

    assert timings([]) == [("staged-memory", "pingpong", 3), ("staged-memory", "alltoall", 7)]
    assert timings(["test-device"]) == []


def test_a_forecast_never_mixes_memories():
    host, staged = (Timing("alltoall", 2, 1, 16, 1e-6, conditions=each) for each in ((), ("staged-memory",)))
    assert _of_one_machine([staged, staged], None) == [staged, staged]
    with pytest.raises(InputError, match="differ in --memory"):
        _of_one_machine([host, staged], None)
