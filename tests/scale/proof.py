"""`make scale-proof`: on two simulated machines, `scale` against an exhaustive search. It takes minutes."""

import json
import shutil
import subprocess
import sys

import pytest

from gyrobench.data.results import load_results
from gyrobench.running.campaign import carry_out
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import read_machine
from gyrobench.study.decks import as_option, read_deck, shipped_decks
from gyrobench.study.study import Study

RANKS = 32
HEADER = """module GKV_header
   integer, parameter :: nxw = 24, nyw = 48, nx = 15, global_ny = 31
   integer, parameter :: global_nz = 16, global_nv = 16, global_nm = 31, nzb = 2, nvb = 2
   integer, parameter :: nprocw = 4, nprocz = 2, nprocv = 2, nprocm = 2, nprocs = 1
end module GKV_header
"""
# With the deck's own settings, the transposes stay within a node, and the halos cross the cables.
MACHINES = {
    "thin-cables": "link_gb_per_second = 0.5\nnode_gb_per_second = 50",
    "slow-nodes": "link_gb_per_second = 50\nnode_gb_per_second = 0.5",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """By machine: its folder, and the verdict of `scale`."""
    found = {}
    for name, network in MACHINES.items():
        folder = tmp_path_factory.mktemp(name)
        deck = shutil.copytree(shipped_decks()["gkv-small"], folder / "deck")
        (deck / "gkvp_header.f90").write_text(HEADER)
        (folder / "site.toml").write_text(
            f"launcher = 'simgrid'\nnetwork = 'torus:2x2x2'\ncores_per_node = 4\n{network}\n"
        )
        words = ["scale", "deck", "--machine", "site.toml", "--only", "communication", "--out", "scale"]
        subprocess.run([sys.executable, "-m", "gyrobench", *words], cwd=folder, check=True, timeout=3600)
        found[name] = folder, json.loads((folder / "scale/verdict.json").read_text())[0]
    return found


def test_the_verdict_names_each_machines_bottleneck(runs):
    bottlenecks = {name: verdict["limited_by"] for name, (_, verdict) in runs.items()}
    print(f"\nLimited by: {bottlenecks}")
    assert bottlenecks["thin-cables"].endswith(":sendrecv") and bottlenecks["slow-nodes"] == "nlterm:transpose"


@pytest.mark.parametrize("name", MACHINES)
def test_its_settings_are_near_the_best_of_all_for_a_quarter_of_the_launches(runs, name):
    folder, verdict = runs[name]
    deck = read_deck(folder / "deck")
    every = {"set": list(map(as_option, deck.tunings()[RANKS])), "placement": ["linear", "segmented", "optimised"]}
    study = Study(deck=deck, ranks=RANKS, options={"only": "communication"}, vary=every, timeout=600)
    carry_out([Sweep(study, read_machine(folder / "site.toml"), folder / "all")], quiet=True)
    times = {tuple(each.point.vary.values()): each.time.median for each in load_results(folder / "all")[0].select()}

    best = verdict["best"]
    chosen = as_option({key: best[key] for key in deck.settings}), best.get("placement", "linear")
    launches = [len(list(folder.glob(f"{path}/launches/*"))) for path in ("scale/*", "all")]
    excess = times[chosen] / min(times.values()) - 1
    print(f"\n{name}: {chosen} is {excess:.1%} slower than the best, after {launches[0]} of {launches[1]} launches")
    assert best["ranks"] == RANKS and excess <= 0.05
    assert 4 * launches[0] <= launches[1]
