"""A sweep loses no finished point, repeats none, and mixes none with those of another study."""

import json
import signal
import subprocess
from collections import Counter

import pytest

from gyrobench.base.errors import InputError
from gyrobench.data.records import read_lines
from gyrobench.data.results import load_results
from gyrobench.running.campaign import carry_out
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study


def finished(site):
    """What the programs themselves wrote, whether or not the harness lived to see it."""
    lines = [line for path in site.out.glob("launches/*/records.jsonl") for line in path.read_text().splitlines()]
    return sorted((record["launch_id"], record["variant"]) for record in map(json.loads, lines))


def kept(site):
    return sorted((record["launch_id"], record["variant"]) for record in site.records())


def test_a_sweep_killed_at_random_moments_loses_and_repeats_nothing(site):
    study = site.study(ranks=[1, 2, 3, 4], variants=["xor", "direct", "copy"], launches=8)
    site.kill_at_random_moments(site.command("sweep", study, "--out", site.out), times=5)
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


def test_two_sweeps_at_once_lose_and_repeat_nothing(site):
    study = site.study(ranks=[1, 2, 3], launches=6)
    with site.launches_held_after(1):
        first = site.start("sweep", study, "--out", site.out)
        site.wait_for(site.launches)
        second = site.gyrobench("sweep", study, "--out", site.out)
    assert (first.wait(), second.status) == (0, 2)
    assert "another sweep" in second.err
    assert kept(site) == finished(site)
    assert len(site.records()) == 36


# The first sweep fills a real file system, which is then enlarged. Only this shell sees the mount.
ON_A_SMALL_DISK = """
mkdir disk && mount -t tmpfs -o size=$1 tmpfs disk || exit 77
shift
"$@" --out disk/out 2> complaint
cp -r disk/out when-full && mount -o remount,size=64m disk && "$@" --out disk/out && cp -r disk/out out
"""


def test_a_full_disk_loses_no_finished_record(site):
    study = site.study(ranks=[1, 2, 3], launches=4)
    sweep = site.command("sweep", study)
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK, "sh", "128k", *sweep]
    outcome = subprocess.run(shell, capture_output=True, text=True, timeout=240)
    if outcome.returncode == 77 or outcome.stderr.startswith("unshare:"):
        pytest.skip("this user may not mount a file system")
    assert outcome.returncode == 0, outcome.stderr
    assert (site.folder / "complaint").read_text().endswith("No space left on device\n")
    written = [each for path in site.folder.glob("when-full/launches/*/records.jsonl") for each in read_lines(path)]
    assert 0 < len(written) < len(site.records()) == 24
    assert {(record["launch_id"], record["variant"]) for record in written} <= set(kept(site))


@pytest.mark.parametrize("command", ["sweep", "report", "status"])
def test_a_record_from_a_newer_format_gets_a_clear_message(site, command):
    site.sweep(site.study(launches=1))
    with (site.out / "records.jsonl").open("a") as file:
        file.write('{"schema": 2}\n')
    outcome = site.gyrobench(command, *([site.study(), "--out"] if command == "sweep" else []), site.out)
    assert outcome.status == 2
    assert "is in format 2, and this gyrobench reads format 1; update gyrobench" in outcome.err


def test_changed_options_are_not_mixed_with_old_points(site):
    site.sweep(site.study("[options]\ngrid = [8, 8]"))
    with pytest.raises(InputError, match="different options"):
        site.sweep(site.study("[options]\ngrid = [8, 16]"))


def test_the_shells_mpi_settings_are_not_mixed_with_old_points(site, monkeypatch):
    site.sweep(site.study(launches=1))
    monkeypatch.setenv("OMP_NUM_THREADS", "9")
    site.sweep(site.study(launches=2))
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    with pytest.raises(InputError, match=r"different variables \(OMPI_MCA_btl\)"):
        site.sweep(site.study(launches=3))


def test_launches_on_another_processor_are_not_mixed_with_old_points(site, monkeypatch):
    site.sweep(site.study(launches=1))
    monkeypatch.setenv("MOCK_CPU", "Other CPU")
    results = site.sweep(site.study(launches=3))
    assert {each.reason for each in results.points} == {
        "it ran with the processor 'Other CPU', but this folder's points with 'Mock CPU'"
    }
    monkeypatch.delenv("MOCK_CPU")
    assert site.sweep(site.study(launches=3)).succeeded
    assert [record["provenance"]["cpu"] for record in site.records()] == ["Mock CPU"] * 6


def test_one_launch_that_is_short_of_memory_does_not_settle_a_point_that_has_run(site):
    site.sweep(site.study(launches=1))
    site.faults(xor="unavailable")
    assert [each.status for each in site.sweep(site.study()).points] == ["failed", "verified"]
    site.faults()
    assert [each.time.count for each in site.sweep(site.study()).points] == [2, 2]


def test_a_rebuilt_program_is_not_mixed_with_old_points(site):
    def rebuild(sweep):
        if sweep.remaining() == 2:
            with (site.folder / "build/bin/gyrobench-transpose").open("a") as file:
                file.write("# rebuilt\n")

    with pytest.raises(InputError, match="rebuilt during the sweep"):
        carry_out([Sweep(load_study(site.study()), load_machine(site.machine), site.out)], rebuild)
    with pytest.raises(InputError, match="different executables"):
        site.sweep(site.study())
    assert len(site.launches()) == 1


def test_a_folder_that_holds_only_failures_takes_the_mended_study(site):
    site.faults(xor="crash", direct="crash")
    site.sweep(site.study("[options]\ngrid = [8, 8]"))
    site.faults()
    mended = site.sweep(site.study("[options]\ngrid = [4, 4]", ranks=[1, 2]))
    assert mended.succeeded
    assert not any(each.lost for each in mended.points)


def test_a_record_that_was_copied_twice_is_one_launch(site):
    site.sweep(site.study(launches=1))
    path = site.out / "records.jsonl"
    path.write_text(path.read_text() * 2)
    assert site.sweep(site.study(launches=2)).pending == 0
    assert len(site.launches()) == 2
