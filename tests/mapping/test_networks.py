"""Routes, against distances that are worked out another way; and the texts and files that name networks."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gyromap.allocation import Allocation, Speeds
from gyromap.base import MappingError
from gyromap.hostlist import expand_hosts
from gyromap.networks import parse_network
from gyromap.networks.torus import Torus
from gyromap.topology import leaf_switches

TOPOLOGY = """\
# two leaves under parallel spines, and an island
SwitchName=leaf0 Nodes=n[01-04]
SwitchName=leaf1 Nodes=n[05-07,09] LinkSpeed=100
SwitchName=spine0 Switches=leaf[0-1]
SwitchName=spine1 Switches=leaf0,leaf1
SwitchName=alone Nodes=gpu[1-2]
"""


def route(network, source, target):
    return network.routes(np.array([source]), np.array([target]))[1].tolist()


def all_pairs(network):
    sources, targets = np.array(list(product(range(network.nodes), repeat=2))).T
    messages, links = network.routes(sources, targets)
    return sources, targets, np.bincount(messages, minlength=len(sources)), np.bincount(links)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.booleans(), st.data())
def test_a_route_on_a_torus_is_a_shortest_walk_between_its_ends(shape, wraps, data):
    torus = Torus(tuple(shape), wraps)
    source, target = (data.draw(st.integers(0, torus.nodes - 1)) for _ in range(2))
    here, goal = (list(np.unravel_index(node, shape, order="F")) for node in (source, target))
    gaps = [abs(a - b) for a, b in zip(here, goal, strict=True)]
    steps = {}
    for link in route(torus, source, target):
        way, lower = divmod(link, torus.nodes)
        lower = np.unravel_index(lower, shape, order="F")
        upper = tuple((place + (axis == way // 2)) % shape[axis] for axis, place in enumerate(lower))
        assert wraps or upper > lower
        steps.update({lower: upper} if way % 2 else {upper: lower})
    assert len(steps) == sum(min(gap, size - gap) if wraps else gap for gap, size in zip(gaps, shape, strict=True))
    while steps:
        here = steps.pop(tuple(here))
    assert list(here) == goal


def test_a_full_fat_tree_carries_any_shift_without_sharing_a_link():
    tree = parse_network("fat-tree:4x3x2")
    nodes = np.arange(tree.nodes)
    assert [len(route(tree, 0, node)) for node in (0, 3, 4, 12)] == [0, 2, 4, 6]
    assert all(np.bincount(tree.routes(nodes, np.roll(nodes, step))[1]).max() == 1 for step in nodes[1:])
    tapered = parse_network("fat-tree:4x6:1")
    assert np.bincount(tapered.routes(nodes, np.roll(nodes, 4))[1]).max() == 4


def test_a_dragonfly_takes_one_global_link_between_groups():
    dragonfly = parse_network("dragonfly:2x4x3:5")
    sources, targets, hops, loads = all_pairs(dragonfly)
    assert set(hops[sources // 8 != targets // 8]) == {3, 4, 5}
    assert set(hops[sources // 8 == targets // 8]) == {0, 2, 3}
    assert sorted(loads[dragonfly.widths[: len(loads)] == 5])[-6:] == [8 * 8] * 6


@pytest.mark.parametrize("text", ["torus:8x4", " Torus: 8 X 4", "TORUS:8,4", "torus:8×4"])
def test_a_network_may_be_typed_in_several_ways(text):
    assert parse_network(text).title == "torus:8x4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ring:8", "not a network; write one like torus:8x8x8"),
        ("torus", "not a torus"),
        ("torus:8x0", "not a torus"),
        ("mesh:8x8:2", "not a mesh"),
        ("fat-tree:4x4:2x2", "like fat-tree:16x32:8"),
        ("dragonfly:4x4", "like dragonfly:4x16x8:2"),
        ("torus:9999x9999x9999", "more than 1,048,576 nodes"),
        ("slurm:/no/such/file", "No such file"),
    ],
)
def test_a_bad_network_is_refused_with_an_example(text, message):
    with pytest.raises(MappingError, match=message):
        parse_network(text)


def test_host_lists_keep_their_padding_and_order():
    assert expand_hosts("n[08-10,3],login r[1-2]c[0-1]x") == [
        "n08",
        "n09",
        "n10",
        "n3",
        "login",
        "r1c0x",
        "r1c1x",
        "r2c0x",
        "r2c1x",
    ]
    assert expand_hosts("7, 0-2") == ["7", "0", "1", "2"]


@pytest.mark.parametrize("text", ["n[1-", "n]", "n[3-1]", "n[a]", "n[]", "n[1-99999999999]", "a[1-9999]b[1-9999]"])
def test_a_bad_host_list_is_refused(text):
    with pytest.raises(MappingError):
        expand_hosts(text)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("n019-,[] x:", max_size=12))
def test_no_text_breaks_the_parsers(text):
    for parse in (expand_hosts, lambda text: parse_network(f"fat-tree:{text}")):
        try:
            parse(text)
        except MappingError as refusal:
            assert str(refusal)


@pytest.mark.parametrize(
    "saved",
    [
        TOPOLOGY.encode(),
        TOPOLOGY.replace("\n", "\r\n").encode("utf-8-sig"),
        TOPOLOGY.encode("utf-16"),
        TOPOLOGY.replace("SwitchName", "switchname").replace(" Nodes", " \\\n\tNODES").encode(),
        TOPOLOGY.replace("Switches=leaf[0-1]", "Level=1 Nodes=n[01-07,09] Switches=leaf[0-1]").encode(),
    ],
    ids=["plain", "windows", "wide", "case-and-continuation", "scontrol"],
)
def test_topology_conf(tmp_path, saved):
    (tmp_path / "topology.conf").write_bytes(saved)
    tree = parse_network(f"slurm:{tmp_path}/topology.conf:4")
    node = {name: number for number, name in enumerate(tree.names)}
    assert [len(route(tree, node["n01"], node[name])) for name in ("n01", "n04", "n09")] == [0, 2, 4]
    assert tree.widths[route(tree, node["n01"], node["n09"])].tolist() == [1] * 4
    assert leaf_switches(tmp_path / "topology.conf")["leaf1"] == ["n05", "n06", "n07", "n09"]
    assert len(Allocation.parse(tree, "n[03-06]", "", 1, Speeds()).nodes) == 4
    with pytest.raises(MappingError, match="no switch joins n01 and gpu1"):
        Allocation.parse(tree, "n01,gpu1", "", 1, Speeds())
    with pytest.raises(MappingError, match="'n08' is not a node"):
        Allocation.parse(tree, "n08", "", 1, Speeds())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line such as"),
        ("SwitchName=a Node=n1", "line 1: expected SwitchName=NAME"),
        ("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "line 2: the switch a is defined twice"),
        ("SwitchName=a Switches=b", "b is listed but not defined"),
        ("SwitchName=a Switches=b\nSwitchName=b Switches=a", "below each other"),
    ],
)
def test_a_bad_topology_conf_is_refused_by_line(tmp_path, text, message):
    (tmp_path / "topology.conf").write_text(text)
    with pytest.raises(MappingError, match=message):
        parse_network(f"slurm:{tmp_path}/topology.conf")
