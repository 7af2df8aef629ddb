"""`gyrobench map`, and placement as an axis of a study, on the real programs."""

import json
import re
import sys

import pytest
from matplotlib.image import imread

from mapping.support import gyrobench

PAPER = "map gkv --grid 256,256,32,32,32,2 --procs 4,4,4,4,2 --network torus:8x8x8"
PEAK_KIB = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def test_the_papers_case_gives_a_table_a_file_and_a_picture(tmp_path):
    shown = gyrobench(f"{PAPER} --placement segmented --format fujitsu --out map --picture map.png", cwd=tmp_path)
    assert re.search(r"segmented +transpose-f +1\.33 +2 .* -50%", shown.stdout)
    assert "gkv, blocking: 512 ranks" in shown.stdout
    assert "only a guide" not in shown.stdout
    lines = (tmp_path / "map").read_text().splitlines()
    assert sorted(lines) == [f"({x},{y},{z})" for x in range(8) for y in range(8) for z in range(8)]
    assert imread(tmp_path / "map.png").std() > 0.1


def test_the_papers_largest_case_fits_in_2_gib(tmp_path):
    words = "map gkv --grid 1024,1024,96,96,32,2 --modes 641,320 --procs 64,12,12,4,2 --network torus:48x54x32"
    words += " --placement segmented --format fujitsu --out map"
    shown = gyrobench(words, cwd=tmp_path, around=[sys.executable, "-c", PEAK_KIB]).stdout
    assert "segments of 4x4x4 nodes" in shown
    assert int(shown.split()[-1]) < 2 * 2**20
    assert len(set((tmp_path / "map").read_text().split())) == 73_728


@pytest.mark.parametrize("program", ["transpose --variant two-level", "nemorb", "gyro", "gts"])
def test_every_skeleton_is_placed_on_a_tree_from_slurm(tmp_path, program):
    (tmp_path / "topology.conf").write_text(
        "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-8]\nSwitchName=top Switches=a,b\n"
    )
    words = f"map {program} --ranks 16 --ranks-per-node 4 --network slurm:topology.conf --allocation n[2-5]"
    shown = gyrobench(f"{words} --effort 0.01 --format slurm --out map", cwd=tmp_path).stdout
    assert "Left out: the segmented placement needs a torus" in shown
    assert sorted((tmp_path / "map").read_text().split()) == sorted(["n2", "n3", "n4", "n5"] * 4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"{PAPER} --placement segmnted", "did you mean 'segmented'?"),
        (f"{PAPER} --allocation 0-99", "512 ranks need 512 nodes at 1 a node, but there are 100"),
        (f"{PAPER} --out map --picture absent/map.png", "--picture needs a file's name in a folder that exists"),
        (f"{PAPER} --allocation=", "--allocation is empty"),
        (f"{PAPER} --format slurm --out map", "slurm needs host names"),
        (f"{PAPER} --link-gb-per-second 0", "--link-gb-per-second: input should be greater than 0"),
        ("map gkv --ranks 8", "give --network"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, words, message):
    complaint = gyrobench(words, expect=2, cwd=tmp_path).stderr
    assert message in complaint
    assert complaint.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_times_that_latency_decides_are_called_a_guide():
    words = "map gts --procs 16,2 --particles-per-rank 1000 --variant mpi-ss --machine dragonfly --placement linear"
    assert "only a guide" in gyrobench(words).stdout


def test_a_real_launch_follows_its_placement(tmp_path):
    words = "run transpose --ranks 5 --ranks-per-node 2 --grid 8,8 --variant xor --placement random --output out"
    gyrobench(words, cwd=tmp_path)
    record = json.loads((tmp_path / "out").read_text())
    assert record["verified"]
    assert record["parameters"]["rank_map"] == "random.map"
    assert record["provenance"]["host_of_rank"] != [0, 0, 1, 1, 2]
