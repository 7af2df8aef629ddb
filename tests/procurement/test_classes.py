"""The size classes against the real programs' plans, and the worked example on real launches."""

import json
import math
import tarfile
import tomllib
from pathlib import Path
from statistics import fmean, median

import pytest

from conftest import BUILD
from gyrobench.base.errors import InputError
from gyrobench.base.options import arguments
from gyrobench.site import host
from gyrobench.study.skeletons import SKELETONS, TIERS
from gyrobench.suites.procurement.bids import study_text
from gyrobench.suites.procurement.classes import load_class, shipped_classes

MOST_RANKS = {"smoke": 16, "node": 256, "paper": 1024, "large": 16_384, "full": 131_072}


@pytest.mark.parametrize("program", SKELETONS)
@pytest.mark.parametrize("name", shipped_classes())
def test_a_class_keeps_its_ranks_busy(ask, name, program):
    ranks = MOST_RANKS[name]
    for tier in TIERS if ranks < 2000 else TIERS[:1]:
        study = tomllib.loads(study_text(load_class(name), program, tier, ranks, 1))
        words = arguments({**study["options"], "variant": study["variants"], "ranks": ranks})
        (plan,) = ask(program, "--plan", *words).records
        assert (plan["most_busy_ranks"] >= ranks, plan["idle_ranks"]) == (True, False)
        assert plan["memory_bytes_per_rank"] < 2**31
        assert plan["bytes_sent"] > 0


@pytest.mark.parametrize("program", SKELETONS)
def test_the_rules_name_real_variants_and_options(ask, program):
    skeleton = SKELETONS[program]
    variants = {line.split()[0] for line in ask(program, "--list-variants").stdout.splitlines()}
    assert {*skeleton.baseline, skeleton.tuned} <= variants
    offered = ask(program, "--help").stdout.split()
    assert all(f"--{key.replace('_', '-')}" in offered for key in skeleton.tunable)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('extends = "papers"', "did you mean 'paper'"),
        ('extends = "paper"\nlaunches = 3', "launches: input should be greater than or equal to 6"),
        ('extends = "paper"\n[weights]\ngvk = 2', "unknown skeleton 'gvk'"),
        ('extends = "paper"\n[weights]\ngkv = -1', "weights.gkv"),
        ('extends = "paper"\n[weights]\ngkv = nan', "weights.gkv"),
        ("[weights]\ngkv = 1", "there is no [problems.gkv]"),
        ("", "no skeleton is scored"),
        ("[problems.gts]\nparticles = 1000", "needs procs = [N, 0], for N toroidal domains"),
        ("[problems.gkv]\nfields = 1", "needs 'grid'"),
        ("[problems.transpose]\ngrid = [8, 8]\nonly = 'compute'", "never scored"),
        ("[problems.gyro]\ngrid = [8, 8, 8, 8, 8]\nbracket = 'fft'", "the vendor's to choose"),
    ],
)
def test_a_bad_class_is_refused_with_its_cause(tmp_path, text, words):
    (tmp_path / "tender.toml").write_text(text)
    with pytest.raises(InputError) as refusal:
        load_class(str(tmp_path / "tender.toml"))
    assert words in str(refusal.value)


def test_bid_refuses_before_it_runs_what_score_would_refuse(gyrobench, monkeypatch):
    monkeypatch.setenv("GYROBENCH_BUILD", str(BUILD))
    Path("tender.toml").write_text("[problems.nemorb]\ngrid = [4, 32, 16]\nprocs = [0, 1]")
    Path("machine.toml").write_text("cores_per_node = 2")
    bid = ["bid", "tender.toml", "--out", "bid", "--machine", "machine.toml"]
    assert "give --ranks" in gyrobench(*bid).err
    assert gyrobench(*bid, "--ranks", 4, "--prepare").status == 0
    assert "oversubscribe 2 cores" in gyrobench(*bid).err
    assert "has 4 ranks x 1 threads; edit it" in gyrobench(*bid, "--ranks", 2).err
    with Path("bid/nemorb-tuned.toml").open("a") as study:
        study.write("m_max = 1\n")
    assert "nemorb-tuned.toml: it sets 'm_max'" in gyrobench(*bid).err
    assert not list(Path("bid").glob("*/launches"))


def test_a_bid_shows_its_cost_and_queues_nothing_if_one_entry_cannot_fit(gyrobench, monkeypatch):
    monkeypatch.setenv("GYROBENCH_BUILD", str(BUILD))
    monkeypatch.delenv("PBS_JOBID", raising=False)
    Path("tender.toml").write_text(
        "[problems]\ntranspose = { grid = [64, 64] }\nnemorb = { grid = [512, 2048, 1024], procs = [0, 1] }"
    )
    site = "scheduler = 'pbs'\nlauncher = 'pals'\nnodes = 2\ncores_per_node = 4\ntime_limit = '30m'\n"
    Path("machine.toml").write_text(site)
    bid = ["bid", "tender.toml", "--out", "bid", "--tier", "baseline", "--machine", "machine.toml"]
    # Each launch may take a whole job: 18 of half an hour, on 2 nodes.
    assert "18 launches in 18 jobs, costing at most 18.00 node-hours" in gyrobench(*bid, "--ranks", 8, "--prepare").out
    Path("machine.toml").write_text(site + "memory_per_node = '1 GiB'")
    assert "nemorb-baseline.toml: at 8 ranks, 1 thread, xor needs" in gyrobench(*bid).err
    assert not list(Path("bid").glob("*/jobs"))


def by_hand(bundle, program):
    """Seconds a step, from the launches' own records."""
    with tarfile.open(bundle) as archive:
        names = [name for name in archive.getnames() if name.startswith(f"sweeps/{program}-baseline/launches/")]
        records = [json.load(archive.extractfile(name)) for name in names if name.endswith("records.jsonl")]
    assert len(records) == 6
    return median(fmean(record["step_seconds"]) for record in records)


@pytest.mark.skipif(host.usable_cores() < 2, reason="oversubscribed runs are never scored")
def test_two_real_runs_score_as_worked_out_by_hand(gyrobench, monkeypatch):
    for name, value in {"GYROBENCH_BUILD": str(BUILD), "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}.items():
        monkeypatch.setenv(name, value)
    Path("tender.toml").write_text(
        "launches = 6\nsteps = 3\n[weights]\nnemorb = 2\n[problems]\ntranspose = { grid = [256, 256] }\n"
        "nemorb = { grid = [4, 64, 32], procs = [0, 1] }"
    )
    for name, cores in (("thin", 1), ("fat", 2)):
        Path("machine.toml").write_text(f"cores_per_node = {cores}")
        words = ["--ranks", cores, "--tier", "baseline", "--machine", "machine.toml"]
        assert gyrobench("bid", "tender.toml", "--out", name, *words).status == 0
        assert gyrobench("bundle", name).status == 0
    outcome = gyrobench("score", "fat.tar.gz", "--reference", "thin.tar.gz")
    assert outcome.status == 0, outcome.err
    (bid,) = json.loads(Path("results/score/score.json").read_text())["bids"]
    gain = {
        program: by_hand("thin.tar.gz", program) / by_hand("fat.tar.gz", program) for program in ("transpose", "nemorb")
    }
    expected = math.cbrt(gain["transpose"] * gain["nemorb"] ** 2)
    assert bid["scores"]["baseline"]["whole"]["value"] == pytest.approx(expected, rel=1e-12)
    assert bid["entries"][0]["merit"]["value"] == pytest.approx(256 * 256 / by_hand("fat.tar.gz", "transpose"))
    assert f"{expected:.3f}" in outcome.out
