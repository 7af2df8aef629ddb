"""Studies that count in nodes, or vary MPI's environment."""

import pytest

from gyrobench.base.errors import InputError
from gyrobench.report.views import views_of


@pytest.fixture
def four_nodes(site):
    site.machine.write_text(site.machine.read_text() + "nodes = 4\n")
    return site


def test_flat_and_hybrid_launches_fill_the_same_nodes_and_share_a_plot(four_nodes):
    site = four_nodes
    results = site.sweep(site.study(ranks=[], nodes=[1, 4], threads=[1, 4], variants="xor", launches=1))
    assert [line.partition(" -bind")[0] for line in site.launches()] == [
        *("-n 4 -ppn 4", "-n 1 -ppn 1"),
        *("-n 16 -ppn 4", "-n 4 -ppn 1"),
    ]
    (view,) = views_of(results)
    assert (view.axis, view.xs, view.scales) == ("nodes", [1, 4], True)
    assert {curve.label for curve in view.curves} == {"xor (threads 1)", "xor (threads 4)"}


def test_weak_scaling_in_nodes_gives_every_thread_count_the_same_problem(four_nodes):
    site = four_nodes
    keys = {"ranks": [], "nodes": [1, 2, 4], "threads": [1, 2], "variants": "xor", "launches": 1, "scaling": "weak"}
    results = site.sweep(site.study("[options]\ngrid = [8, 8]\n[at.2]\ngrid = [3, 3]", **keys))
    grids = {(record["point"]["vary"]["nodes"], record["parameters"]["grid"]) for record in site.records()}
    assert grids == {(1, "8,8"), (2, "3,3"), (4, "16,16")}
    assert views_of(results)[0].weak
    assert results.size.endswith("at 1 node")


def test_more_nodes_than_the_machine_has_are_refused(site):
    with pytest.raises(InputError, match="needs 2 nodes, and there are 1"):
        site.sweep(site.study(ranks=[], nodes=[1, 2]))


@pytest.mark.parametrize("keys", [{"ranks": [], "nodes": 1, "threads": [1, 2], "scaling": "weak"}, {"ranks": [1, 2]}])
def test_a_load_for_each_rank_is_refused_where_the_problem_should_be_fixed(site, keys):
    site.use_real_programs()
    site.machine.write_text("cores_per_node = 4")
    for load, refused in (("", True), ("particles_per_rank = 100", True), ("particles = 400", False)):
        study = site.study(f"[options]\n{load}", program="gts", variants="mpi-ss", **keys)
        outcome = site.gyrobench("sweep", study, "--dry-run")
        assert (outcome.status, "give the total particles" in outcome.err) == (2 * refused, refused)


def test_a_varied_variable_overrides_the_machine_and_its_values_share_a_plot(site):
    site.machine.write_text(site.machine.read_text() + "[environment]\nUCX_Tls = 'site'\n")
    tables = "[environment]\nUCX_N = 2\n[vary.environment]\nUCX_Tls = ['rc,sm', 1, false]"
    (view,) = views_of(site.sweep(site.study(tables, variants="xor", launches=1)))
    seen = {curve.label: curve.points[0].measurement.records[0]["provenance"]["environment"] for curve in view.curves}
    assert seen == {
        "xor (UCX_Tls=rc,sm)": {"UCX_N": "2", "UCX_Tls": "rc,sm"},
        "xor (UCX_Tls=1)": {"UCX_N": "2", "UCX_Tls": "1"},
        "xor (UCX_Tls=default)": {"UCX_N": "2", "UCX_Tls": "site"},
    }
    with pytest.raises(InputError, match="different variables"):
        site.sweep(site.study(tables.replace("= 2", "= 3"), variants="xor"))
