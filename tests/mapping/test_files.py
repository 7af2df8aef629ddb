"""Placement files: their text, and that programs and launchers follow them."""

import numpy as np
import pytest

from gyromap.base import MappingError
from gyromap.formats import placement_file
from mapping.support import allocation_of, gyrobench

pytest_plugins = ["testbed.fixture"]

# Not its own inverse: ranks 0, 2 and 4 are on the first node.
SLOTS = np.array([0, 3, 1, 4, 2, 5])
SMALL = ["--grid", "24,20", "--variant", "two-level,direct", "--steps", "1", "--warmup", "0"]


@pytest.mark.parametrize(
    ("name", "names", "lines"),
    [
        ("openmpi", "ABCD", ["rank 0=B slot=0-1", "rank 1=C slot=0-1", "rank 2=B slot=2-3", "rank 3=C slot=2-3"]),
        ("openmpi", "", ["rank 0=+n0 slot=0-1", "rank 1=+n1 slot=0-1"]),
        ("slurm", "ABCD", list("BCBCBC")),
        ("cray", "", ["0,2,4", "1,3,5"]),
        ("fujitsu", "", ["(1,0)", "(0,1)", "(1,0)"]),
        ("simgrid", "ABCD", ["node-1", "node-2", "node-1"]),
        ("rank-map", "ABCD", list("BCBCBC")),
        ("rank-map", "", list("031425")),
    ],
)
def test_formats(name, names, lines):
    text = placement_file(name, allocation_of("torus:2x2", 3, [1, 2], names=names), SLOTS, cores_per_rank=2)
    assert text.splitlines()[: len(lines)] == lines
    assert text.count("\n") == (2 if name == "cray" else 6)


@pytest.mark.parametrize(
    ("name", "network", "message"),
    [("slurm", "torus:8", "host names"), ("fujitsu", "fat-tree:8", "torus"), ("cray", "torus:8", "only reorder")],
)
def test_a_format_that_cannot_say_it_refuses(name, network, message):
    with pytest.raises(MappingError, match=message):
        placement_file(name, allocation_of(network), np.array([0, 7]))


def hosts_by_rank(record):
    return [record["provenance"]["hosts"][host] for host in record["provenance"]["host_of_rank"]]


def test_a_rankfile_and_a_rank_map_put_ranks_where_the_map_says(make_cluster, launch_across, tmp_path):
    cluster = make_cluster(hosts=5, slots=1)
    names = [host.name for host in cluster.hosts]
    for name in ("openmpi", "rank-map"):
        words = f"map transpose --ranks 5 --network mesh:5 --placement random --format {name} --hosts {','.join(names)}"
        gyrobench(words, "--out", tmp_path / name)
    wanted = (tmp_path / "rank-map").read_text().split()
    assert sorted(wanted) == names
    assert [wanted[names.index(host)] for host in wanted] != names, "the map must not be its own inverse"

    rankfile = {"OMPI_MCA_rmaps_rank_file_path": str(tmp_path / "openmpi"), "OMPI_MCA_rmaps": "rank_file"}
    by_launcher = launch_across(cluster, "transpose", *SMALL, env=rankfile)
    by_program = launch_across(cluster, "transpose", *SMALL, "--rank-map", tmp_path / "rank-map")
    for record in by_launcher.records + by_program.records:
        assert record["verified"]
        assert hosts_by_rank(record) == wanted
    assert len(by_launcher.records) == len(by_program.records) == 2


def test_a_rank_map_moves_ranks_between_nodes_and_keeps_the_answer(launch, tmp_path):
    (tmp_path / "map").write_bytes(b"\xef\xbb\xbf# saved on Windows\r\n2\r\n 0\t\r\n\r\n03 # third\r\n1")
    options = [*SMALL, "--ranks-per-node", 2]
    plain = launch("transpose", *options, ranks=4).records
    mapped = launch("transpose", *options, "--rank-map", tmp_path / "map", ranks=4, checked=True).records
    assert [record["provenance"]["host_of_rank"] for record in (plain[0], mapped[0])] == [[0, 0, 1, 1], [0, 1, 0, 1]]
    assert mapped[0]["parameters"]["rank_map"] == "map"
    assert [(r["verified"], r["checksum"]) for r in mapped] == [(True, pytest.approx(r["checksum"])) for r in plain]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n", "it places 1 rank(s), but there are 2"),
        ("1\n1\n", "no line says 0; list each of 0 to 1"),
        ("elsewhere\nelsewhere\n", "so that name needs as many lines"),
        ("rank 0=a slot=0\n", "is not one host or one number"),
        (None, "/map': No such file"),
    ],
)
def test_a_bad_rank_map_is_refused_once(launch, tmp_path, text, message):
    if text:
        (tmp_path / "map").write_text(text)
    outcome = launch("transpose", *SMALL, "--rank-map", tmp_path / "map", ranks=2, expect=2, checked=True)
    assert outcome.stderr.count(message) == 1
    assert not outcome.records
