"""Simulated machines through the harness."""

import json

import pytest

from gyrobench.base.errors import InputError
from gyrobench.site.machine import load_machine, shipped_machines
from mapping.support import gyrobench

STUDY = """\
program = "gkv"
ranks = [16, 32]
threads = [1, 2]
variants = ["simultaneous"]
[options]
grid = [256, 256, 32, 32, 32, 2]  # 15 GB an array, so its memory must be folded
only = "communication"
steps = 1
warmup = 0
[vary]
placement = ["linear", "Segmented"]
[at]
16.procs = [4, 2, 2, 1, 1]
32.procs = [4, 2, 2, 2, 1]
"""


def records_in(folder):
    return [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]


def test_a_sweep_plots_linear_against_segmented(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    out = tmp_path / "my results, simulated"
    outcome = gyrobench("sweep study.toml --machine k-torus --out", out, cwd=tmp_path)
    assert "32 ranks, 1 thread, placement linear\n" in outcome.stderr  # with no time left: small runs do not tell it
    records = records_in(out)
    assert [(r["ranks"], r["placement"]["name"], r["placement"]["network"]) for r in records] == [
        (ranks, name, network)
        for ranks, network in ((16, "torus:4x2x2"), (32, "torus:4x4x2"))
        for name in ("linear", "segmented")
    ]
    for record in records:
        hosts = (out / "launches" / record["launch_id"] / "hosts.txt").read_text().split()
        assert [record["provenance"]["hosts"][host] for host in record["provenance"]["host_of_rank"]] == hosts
        assert record["conditions"][:2] == ["simulated", "partial-step"]
    assert "simultaneous (Segmented) won" in outcome.stdout
    assert "a simulated rank has one thread" in outcome.stdout
    assert list(out.rglob("*placement*.png"))


@pytest.mark.parametrize("name", shipped_machines())
def test_a_shipped_machine_runs(tmp_path, name):
    words = f"run transpose --machine {name} --ranks 16 --grid 32,32 --variant xor --output records.jsonl"
    gyrobench(words, cwd=tmp_path)
    (record,) = records_in(tmp_path)
    assert record["verified"]
    assert (len(record["step_seconds"]), record["parameters"]["warmup"]) == (1, 0)
    assert record["nodes"] == 16 // load_machine(shipped_machines()[name]).cores_per_node


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('launcher = "simgrid"', "needs a network"),
        ('network = "torus:4y4"', "like torus:8x8x8"),
        ('network = "torus:4"\nallocation = [1, "0-2"]', "the node 1 is listed twice"),
        ('network = "torus:4"\nhosts = "n[1-3]"', "3 hosts are named, but torus:4 has 4 nodes"),
    ],
)
def test_a_bad_machine_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "machine.toml").write_text(text)
    with pytest.raises(InputError, match=f"machine.toml: .*{message}"):
        load_machine(tmp_path / "machine.toml")


def test_a_solver_is_refused_for_its_skeleton():
    assert "try gkv" in gyrobench("run fluxtube --machine k-torus --ranks 2", expect=2).stderr


def test_more_ranks_than_the_machine_holds_are_refused():
    assert "holds 256" in gyrobench("run gts --machine torus-with-holes --ranks 257", expect=2).stderr
