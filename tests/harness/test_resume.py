"""A sweep loses no finished point, repeats none, and mixes none with those of another study."""

import json
import random
import signal
import time
from collections import Counter

import pytest

from gyrobench.errors import InputError
from gyrobench.machine import load_machine
from gyrobench.results import load_results
from gyrobench.store import locked
from gyrobench.study import load_study
from gyrobench.sweep import Sweep


def finished(site):
    """What the programs themselves wrote, whether or not the harness lived to see it."""
    lines = [line for path in site.out.glob("launches/*/records.jsonl") for line in path.read_text().splitlines()]
    return sorted((record["launch_id"], record["variant"]) for record in map(json.loads, lines))


def kept(site):
    return sorted((record["launch_id"], record["variant"]) for record in site.records())


def test_a_sweep_killed_at_random_moments_loses_and_repeats_nothing(site):
    study = site.study(ranks=[1, 2, 3, 4], variants=["xor", "direct", "copy"], launches=8)
    moments = random.Random(1)
    for _ in range(5):
        target = len(site.launches()) + moments.randint(1, 3)
        harness = site.start("sweep", study, "--out", site.out)
        site.wait_for(lambda target=target: len(site.launches()) >= target)
        time.sleep(moments.uniform(0, 0.04))
        harness.kill()
        assert harness.wait() == -signal.SIGKILL
    assert load_results(site.out)[0].pending == 96 - len(site.records())
    results = site.sweep(study)
    assert (results.succeeded, results.pending) == (True, 0)
    assert kept(site) == finished(site)
    assert list(Counter(record["point_id"] for record in site.records()).values()) == [8] * 12


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_in_mid_launch_ends_the_launch_and_keeps_its_finished_variants(site, how):
    site.faults(direct="stall")
    study = site.study(launches=1)
    harness = site.start("sweep", study, "--out", site.out)
    site.wait_for(site.hung_processes)
    harness.send_signal(how)
    harness.wait()
    site.wait_until_gone(site.hung_processes())
    site.faults()
    assert site.sweep(study).succeeded
    assert "--variant direct " in site.launches()[1]
    assert [record["variant"] for record in site.records()] == ["xor", "direct"]


def test_running_again_does_only_what_is_missing(site):
    site.sweep(site.study())
    site.sweep(site.study())
    assert len(site.launches()) == 2
    results = site.sweep(site.study(ranks=[2, 4], launches=3))
    assert len(site.launches()) == 2 + 1 + 3
    assert [each.time.count for each in results.points] == [3] * 4


@pytest.mark.parametrize("lost_bytes", [1, 2, 200])
def test_a_cut_off_last_line_loses_nothing(site, lost_bytes):
    site.sweep(site.study())
    path = site.out / "records.jsonl"
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    site.sweep(site.study(launches=3))
    assert len(site.launches()) == 3
    assert kept(site) == finished(site)


def test_a_second_sweep_into_one_folder_is_refused(site):
    with locked(site.out), pytest.raises(InputError, match="another sweep"):
        site.sweep(site.study())
    assert not site.launches()


def test_changed_options_are_not_mixed_with_old_points(site):
    site.sweep(site.study("[options]\ngrid = [8, 8]"))
    with pytest.raises(InputError, match="different options"):
        site.sweep(site.study("[options]\ngrid = [8, 16]"))


def test_a_rebuilt_program_is_not_mixed_with_old_points(site):
    def rebuild(_, remaining):
        if remaining == 2:
            with (site.folder / "build/bin/gyrobench-transpose").open("a") as file:
                file.write("# rebuilt\n")

    with pytest.raises(InputError, match="rebuilt during the sweep"):
        Sweep(load_study(site.study()), load_machine(site.machine), site.out).run(rebuild)
    with pytest.raises(InputError, match="different executables"):
        site.sweep(site.study())
    assert len(site.launches()) == 1


def test_a_folder_that_holds_only_failures_takes_the_mended_study(site):
    site.faults(xor="crash", direct="crash")
    site.sweep(site.study("[options]\ngrid = [8, 8]"))
    site.faults()
    assert site.sweep(site.study("[options]\ngrid = [4, 4]", ranks=[1])).succeeded
