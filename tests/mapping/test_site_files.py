"""Lists of hosts and topologies, as schedulers and launchers write them."""

import tracemalloc

import pytest

from gyrobench.base.errors import InputError
from gyrobench.suites.acceptance.hosts import switches_of
from gyromap.allocation import Allocation, Speeds
from gyromap.base import MappingError
from gyromap.hostlist import expand_hosts, same_hosts
from gyromap.networks import parse_network
from gyromap.topology import leaf_switches

LEAVES = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n"
TREE = LEAVES + "SwitchName=top Switches=a,b\n"


@pytest.fixture
def topology(tmp_path):
    def write(text, name="topology.conf"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("n3:2\nn1:16 ifhn=n1-ib\n", id="hydra"),
        pytest.param("# ours\nn3 slots=2 max_slots=4\nn1\tslots = 2 # new\n", id="open-mpi"),
        pytest.param("n3:2,n1:2", id="host-flag"),
        pytest.param("n3\nn3\nn1\nn1\nn3\n", id="pbs-node-file"),
        pytest.param("n3/0*4+n3/1*4+n1/0", id="pbs-exec-host"),
        pytest.param("n3 n3 n1 n1", id="lsb-hosts"),
        pytest.param("n3 4 n1 4 ", id="lsb-mcpu-hosts"),
        pytest.param("n3*2\nn1*2", id="slurm-host-file"),
        pytest.param("\ufeffn3:2\r\n\r\nn1:2\r\n", id="windows"),
    ],
)
def test_a_host_file_gives_its_hosts_once_and_in_order(text):
    assert expand_hosts(text) == ["n3", "n1"]


@pytest.mark.parametrize("text", ["n1:two", "n1 colour=red", "me@n1", "-n1", "n1;n2", "n{0}"])
def test_what_is_not_understood_never_becomes_a_name(text):
    with pytest.raises(MappingError, match="is not a host's name"):
        expand_hosts(text)


@pytest.mark.parametrize("text", ["a[1-999999]b[1-999999]", "a[1-999999],b[1-999999]", "x" * 999 + "[1-999999]"])
def test_a_list_is_measured_before_it_is_expanded(text):
    tracemalloc.start()
    with pytest.raises(MappingError, match=r"more than 1,048,576|too long"):
        expand_hosts(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def test_a_topology_has_one_limit_for_all_its_lines(topology, monkeypatch):
    monkeypatch.setattr("gyromap.topology._MOST_LISTED", 3)
    with pytest.raises(MappingError, match="line 2: the list has more than"):
        leaf_switches(topology(LEAVES))


def test_case_and_domain_matter_only_where_they_tell_hosts_apart():
    known = ["n1", "n2.site", "n3.east", "n3.west", "10.0.0.1"]
    found = same_hosts(["N1.site", "n2", "n3", "n3.west", "10.0.0.2"], known)
    assert found == {"N1.site": "n1", "n2": "n2.site", "n3.west": "n3.west"}


def test_full_names_are_the_topologys_nodes(topology):
    path = topology(TREE)
    tree = parse_network(f"slurm:{path}")
    assert [tree.names[node] for node in Allocation.parse(tree, "n3.site n1.site", "", 1, Speeds()).nodes] == [
        "n3",
        "n1",
    ]
    assert switches_of(["n3.site", "n1.site"], path) == {"a": ["n1.site", "n2"], "b": ["n3.site", "n4"]}
    with pytest.raises(MappingError, match="n1 is listed twice"):
        Allocation.parse(tree, "n1.site n1", "", 1, Speeds())
    with pytest.raises(InputError, match="listed twice"):
        switches_of(["n1.site", "n1"], path)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=a,b\n" + LEAVES, id="root-first"),
        pytest.param("Include leaves.conf\nSwitchName=top Switches=a,b", id="include"),
        pytest.param(
            LEAVES + "SwitchName=c\nSwitchName=d Nodes= LinkSpeed=1\nSwitchName=top Switches=a,b,c,d", id="empty-leaves"
        ),
        pytest.param("BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockName=c\nBlockSizes=2,4", id="blocks"),
        pytest.param(
            "BlockName=a BlockIndex=0 Nodes=n[1-2] BlockSize=2\nBlockName=b BlockIndex=1 Nodes=n[3-4] BlockSize=2\n"
            "AggregatedBlock=a,b BlockIndex=2 Nodes=n[1-4] BlockSize=4",
            id="blocks-by-scontrol",
        ),
    ],
)
def test_each_spelling_is_the_same_tree(topology, text):
    topology(LEAVES, "leaves.conf")
    path = topology(text)
    assert leaf_switches(path) == {"a": ["n1", "n2"], "b": ["n3", "n4"]}
    tree, plain = (parse_network(f"slurm:{each}") for each in (path, topology(TREE, "plain.conf")))
    nodes = Allocation.parse(tree, "", "", 1, Speeds()).nodes
    assert tree.names == plain.names
    assert len(tree.routes(nodes, nodes[::-1])[1]) == 4 * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Include topology.conf", "include each other"),
        ("Include absent.conf", "absent.conf: No such file"),
        ("RingName=r Nodes=n[1-4]", "only trees and blocks"),
        ("SwitchName=a", "no line such as"),
    ],
)
def test_a_topology_that_cannot_be_read_says_why(topology, text, message):
    with pytest.raises(MappingError, match=message):
        leaf_switches(topology(text))


def test_a_file_that_slurm_ignores_is_not_taken_for_the_network(topology):
    for path in (topology("---\n- topology: ours\n", "topology.yaml"), topology(TREE)):
        with pytest.raises(MappingError, match="scontrol show topology"):
            leaf_switches(path)
