"""A launch whose ranks did not land as planned is not timed."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from gyrobench.data.launches import Launch, Layout
from gyrobench.running.cases import Case
from gyrobench.running.launch import outcome_of
from gyrobench.running.layout import planned_layout
from gyrobench.site.launchers import Command, find_launcher
from gyrobench.site.machine import Machine
from gyrobench.study.points import Point
from gyrobench.study.programs import Setup


def outcome(folder, layout, nodes, hosts="ab", **more):
    launch = Launch(folder / "one", Command([], {}), 6, 1, {"xor": Point("xor", 6, 1, {})}, [])
    replace(launch, layout=layout).write()
    record = {"schema": 1, "program": "transpose", "variant": "xor", "ranks": 6, "threads": 1, "launch_id": "one"}
    provenance = {"hosts": list(hosts), "host_of_rank": list(map(int, nodes))}
    record |= {"verified": True, "step_seconds": [1.0], "provenance": provenance, **more}
    (launch.folder / "records.jsonl").write_text(json.dumps(record) + "\n")
    launch.note_end(0, 1)
    return outcome_of(*Launch.find_all(folder))


@pytest.mark.parametrize(
    ("layout", "nodes", "reason"),
    [
        (Layout(4), "000011", None),
        (Layout(4), "000111", "as 3 + 3, not as the planned 4 + 2"),
        (Layout(2), "000000", "as 6, not as the planned 3 x 2"),
        (Layout(4), "001111", "rank 2 is on node 1, not on node 0"),
        (Layout(3), "010101", "rank 1 is on node 1, not on node 0"),
        (Layout(3, any_order=True), "010101", None),
        (Layout(4, any_order=True), "010101", "as 3 + 3"),
        (Layout(3, [0, 1, 0, 1, 0, 1]), "010101", None),
        (Layout(3, [0, 1, 0, 1, 0, 1]), "000111", "rank 1 is on node 0, not on node 1"),
        (None, "010101", None),
        (Layout(4), "", None),
    ],
)
def test_only_the_planned_layout_is_timed(tmp_path, layout, nodes, reason):
    found = outcome(tmp_path, layout, nodes)
    assert len(found.records) == (0 if reason else 1)
    assert [reason in each.reason for each in found.failures] == ([True] if reason else [])


@pytest.mark.parametrize(("hosts", "timed"), [("aab", True), ("abb", False), ("aaa", False)])
def test_emulated_nodes_count_as_their_hosts(tmp_path, hosts, timed):
    assert bool(outcome(tmp_path, Layout(4), "001122", hosts, conditions=["emulated-nodes"]).records) == timed


def test_a_wrong_result_stays_wrong_wherever_it_ran(tmp_path):
    assert [each["wrong"] for each in outcome(tmp_path, Layout(4), "000111", wrong="by 7").records] == ["by 7"]


@pytest.mark.parametrize(
    ("keys", "options", "any_order"),
    [
        ({}, {}, False),
        ({}, {"rank_map": "ours"}, True),
        ({"command": "mpirun --rankfile /ours"}, {}, True),
        ({"environment": {"MPICH_RANK_REORDER_METHOD": "3"}}, {}, True),
        ({"setup": 'export MPICH_RANK_REORDER_METHOD="3"'}, {}, True),
        ({"environment": {"MPICH_RANK_REORDER_METHOD": "0"}}, {}, False),
    ],
)
def test_only_a_users_own_map_frees_the_order(keys, options, any_order):
    launcher = find_launcher(Machine(launcher="openmpi", nodes=2, cores_per_node=4, **keys), elsewhere=True)
    assert planned_layout(launcher, Case(Path(), Setup("xor", 6, 1, options), {})) == Layout(4, any_order=any_order)
