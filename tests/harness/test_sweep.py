"""What a sweep launches, and what it makes of launches that go wrong."""

import subprocess

import pytest

from gyrobench.base.errors import InputError
from gyrobench.running.sweep import rotated


def statuses(results):
    return {each.point.variant: each.status for each in results.points}


def test_every_point_gets_its_launches_and_variants_take_turns(site):
    results = site.sweep(site.study("[vary]\nbatch = [8, 16]", ranks=[1, 2], threads=[1, 2]))
    assert len(site.launches()) == 2 * 2 * 2 * 2
    assert len(results.points) == 16
    for each in results.points:
        assert sorted(record["position"] for record in each.records) == [1, 2]
        assert {(r["ranks"], r["threads"]) for r in each.records} == {(each.point.ranks, each.point.threads)}
        assert each.time.median == {"xor": 0.08, "direct": 0.02}[each.point.variant] / each.point.ranks
    assert all("--expect-ranks" in line and "--wisdom" not in line for line in site.launches())


def test_with_more_variants_than_launches_none_stays_early_or_late():
    variants = list("abcdefghijkl")
    for variant in variants:
        places = [rotated(variants, turn, 6).index(variant) for turn in range(6)]
        assert 5 <= sum(places) / 6 <= 6


def test_weak_scaling_grows_the_problem_and_at_overrides_it(site):
    site.sweep(
        site.study("[options]\ngrid = [8, 8]\n[at.8]\ngrid = [3, 3]", scaling="weak", ranks=[4, 1, 8], launches=1)
    )
    assert {r["ranks"]: r["parameters"]["grid"] for r in site.records()} == {1: "8,8", 4: "16,16", 8: "3,3"}


def test_isolate_gives_every_variant_the_first_turn(site):
    site.sweep(site.study(isolate=True))
    assert [record["position"] for record in site.records()] == [1] * 4


def test_hybrid_is_xor_with_a_rank_a_node_on_the_same_data(site):
    results = site.sweep(
        site.study("[options]\ngrid = [8, 8]\nranks_per_node = 2", ranks=[3, 4], variants=["xor", "hybrid"], launches=1)
    )
    (hybrid,) = results.select(variant="hybrid")
    (record,) = hybrid.records
    assert (hybrid.point.ranks, record["variant"], record["ranks"], record["threads"]) == (4, "xor", 2, 2)
    assert record["parameters"] == {"grid": "8,8", "ranks-per-node": "1"}
    assert ["equal nodes" in each.reason for each in results.points if each.status == "unavailable"] == [True]


def test_a_wrong_point_has_no_time_and_is_not_tried_until_it_passes(site):
    site.faults(direct="wrong")
    study = site.study()
    site.sweep(study)
    site.faults()
    results = site.sweep(study)
    assert statuses(results) == {"xor": "verified", "direct": "wrong"}
    assert not results.succeeded
    assert not results.select(variant="direct")


def test_an_unavailable_variant_is_listed_and_fails_nothing(site):
    site.faults(xor="unavailable")
    results = site.sweep(site.study())
    assert statuses(results) == {"xor": "unavailable", "direct": "verified"}
    assert results.succeeded


def test_a_sweep_in_which_nothing_can_run_does_not_succeed(site):
    site.faults(xor="unavailable", direct="unavailable")
    assert not site.sweep(site.study()).succeeded


def test_a_crash_fails_only_its_variant_which_the_next_sweep_tries_again(site):
    site.faults(alltoall="crash")
    study = site.study(variants=["xor", "alltoall", "direct"])
    assert statuses(site.sweep(study)) == {"xor": "verified", "alltoall": "failed", "direct": "verified"}
    assert len(site.records()) == 4
    site.faults()
    assert site.sweep(study).succeeded
    assert len(site.records()) == 6


def test_a_launch_that_never_ends_is_ended_whole_and_the_sweep_goes_on(site, monkeypatch):
    plain_wait = subprocess.Popen.wait

    def wait_once_hung_or_ended(process, timeout=None):
        """The limit does not count the mock's start, which a busy machine can drag out."""
        if process.args[0] == str(site.launcher) and "--variant" in process.args:
            site.wait_for(lambda: process.poll() is not None or process.pid in site.hung_processes())
        return plain_wait(process, timeout)

    monkeypatch.setattr(subprocess.Popen, "wait", wait_once_hung_or_ended)
    site.faults(xor="hang")
    results = site.sweep(site.study(timeout=0.5))
    site.wait_until_gone(site.hung_processes())
    assert statuses(results) == {"xor": "failed", "direct": "verified"}
    assert [each.reason for each in results.points if each.reason] == ["timed out after 0.5 s"]


def test_a_launcher_that_runs_nothing_fails_the_point_despite_old_results(site, monkeypatch):
    site.sweep(site.study(launches=1))
    monkeypatch.setenv("MOCK_LAUNCHER", "idle")
    outcome = site.gyrobench("sweep", site.study(launches=2), "--out", site.out)
    assert outcome.status == 1
    assert "exited with status 0, but the program wrote no record" in outcome.out
    assert len(site.records()) == 2


def test_many_worlds_of_size_one_are_explained(site, monkeypatch):
    monkeypatch.setenv("MOCK_LAUNCHER", "singletons")
    results = site.sweep(site.study())
    assert set(statuses(results).values()) == {"failed"}
    assert all("the world has 1" in each.reason for each in results.points)


def test_the_output_of_a_launch_has_no_effect(site, monkeypatch):
    monkeypatch.setenv("MOCK_LAUNCHER", "noisy")
    assert [each.time.median for each in site.sweep(site.study()).points] == [0.04, 0.01]


def test_more_threads_than_cores_is_flagged_even_if_the_program_cannot_tell(site):
    results = site.sweep(site.study(threads=[2, 3], variants=["xor"], launches=1))
    assert [each.conditions for each in results.points] == [[], ["oversubscribed"]]


@pytest.mark.parametrize(
    ("tables", "keys", "message"),
    [
        ("[options]\ngird = 4", {}, "unknown option --gird"),
        ("", {"variants": ["xro"]}, "did you mean 'xor'"),
        ("", {"program": "nemrob"}, "did you mean 'nemorb'"),
        ("[options]\nspectrum = ['c2c', 'r2c']", {}, "move it to [vary]"),
        ("", {"scaling": "weak"}, "grid = [rows, columns]"),
        ("", {"ranks": [1, 4096]}, "far more than 4 cores"),
        ("", {"launches": 30000, "variants": "all"}, "150,000 measurements"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_launched(site, tables, keys, message):
    outcome = site.gyrobench("sweep", site.study(tables, **keys), "--out", site.out)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not site.launches()
    assert not site.out.exists()


def test_a_dry_run_shows_the_launches_and_writes_nothing(site):
    outcome = site.gyrobench("sweep", site.study(ranks=[2, 8]), "--out", site.out, "--dry-run")
    assert "2 ranks, 1 thread: 2 launches, up to 16.0 MiB a node\n" in outcome.out
    assert "8 ranks, 1 thread: 2 launches, up to 16.0 MiB a node, oversubscribed\n" in outcome.out
    assert "4 launches to do" in outcome.out
    assert not site.launches()
    assert not site.out.exists()


def test_a_dry_run_warns_of_what_this_computer_cannot_hold(site, monkeypatch):
    assert "will be unavailable" not in site.gyrobench("sweep", site.study(), "--dry-run").out
    monkeypatch.setattr("gyrobench.site.host.usable_memory", lambda: 2**20)
    assert "this computer has 1.00 MiB" in site.gyrobench("sweep", site.study(), "--dry-run").out


def test_a_program_that_is_not_built_says_how_to_build_it(site):
    (site.folder / "build/bin/gyrobench-transpose").unlink()
    with pytest.raises(InputError, match="gyrobench build"):
        site.sweep(site.study())
