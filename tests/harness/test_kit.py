"""A kit's round trip, with mock programs and a mock queue. tests/install builds a real one."""

import json
import shutil
import subprocess

import pytest

from gyrobench.data.results import load_results


def bash(script):
    return subprocess.run(["bash", script], capture_output=True, text=True, timeout=120)


@pytest.fixture
def kit(site, cluster):
    """Exported, moved, and built by a make that copies the mock program."""
    cluster.configure("launcher = 'mpich'", "pbs")
    assert site.gyrobench("kit", site.study(ranks=[2, 8]), "--out", "kit").status == 0
    site.script("mocks/make", '#!/bin/sh\necho "$@" > make.log; cp -r "$GYROBENCH_BUILD" source/\n')
    return (site.folder / "kit").rename(site.folder / "on the $(cluster)")


def test_a_kit_submits_only_what_has_not_finished_and_is_imported_in_parts(site, cluster, kit, monkeypatch):
    assert "bash build.sh" in bash(kit / "submit.sh").stderr
    assert "has not been built" in site.gyrobench("import", kit).err
    assert bash(kit / "build.sh").returncode == 0
    assert bash(kit / "submit.sh").returncode == 0
    assert bash(kit / "submit.sh").stdout.count("is in the queue") == len(cluster.jobs()) == 4
    cluster.drop("102")
    cluster.run_all()
    assert site.gyrobench("import", kit, "--out", site.out).status == 1
    assert load_results(site.out)[0].pending == 2

    assert "two builds are not mixed" in bash(kit / "build.sh").stderr
    with monkeypatch.context() as shell:
        shell.setenv("UCX_TLS", "tcp")
        assert "variables are not those of the records" in bash(kit / "submit.sh").stderr
    assert bash(kit / "submit.sh").stdout.count("has finished") == 3
    cluster.run_all()
    shutil.rmtree(kit / "source")
    assert site.gyrobench("import", kit, "--out", site.out).status == 0
    assert (len(site.launches()), len(site.records())) == (4, 8)

    (kit / "sweep/executables.sha256").write_text("0  gyrobench-transpose\n")
    assert "different executables" in site.gyrobench("import", kit, "--out", site.out).err


def test_sources_edited_on_the_cluster_are_marked_in_the_commit(kit):
    (kit / "source/COMMIT").write_text("abc\n")
    bash(kit / "build.sh")
    assert "COMMIT=abc " in (kit / "make.log").read_text()
    (kit / "source/common/kinds.f90").write_text("! tuned\n")
    bash(kit / "build.sh")
    assert "COMMIT=abc-dirty " in (kit / "make.log").read_text()


def test_a_kit_needs_the_clusters_launcher_and_an_empty_folder(site, cluster):
    assert "must give 'launcher'" in site.gyrobench("kit", site.study()).err
    assert "is not empty" in site.gyrobench("kit", site.study(), "--out", ".").err
    assert "is not a kit" in site.gyrobench("import", ".").err


@pytest.mark.parametrize("name", ["jobs", "launches", "launches/link", "problems.jsonl"])
def test_import_follows_no_link(site, kit, name):
    bash(kit / "build.sh")
    diary = site.script("private/folder/diary", "canary\n")
    link = kit / "sweep" / name
    shutil.rmtree(link, ignore_errors=True)
    link.symlink_to(diary if link.suffix else site.folder / "private")
    site.gyrobench("import", kit, "--out", site.out)
    assert (site.out / "sweep.json").exists()
    assert not [path for path in site.out.rglob("*") if path.is_file() and "canary" in path.read_text()]


def test_import_neither_loses_records_nor_mixes_the_clusters_set_ups(site, cluster, kit):
    bash(kit / "build.sh")
    bash(kit / "submit.sh")
    cluster.run_all()
    assert site.gyrobench("import", kit, "--out", site.out).status == 0
    next(kit.glob("sweep/launches/*/records.jsonl")).write_text("")
    assert "that this copy of the kit lacks" in site.gyrobench("import", kit, "--out", site.out).err
    (kit / "sweep/tuning.txt").write_text("UCX_TLS=tcp\n")
    assert "different input files (tuning.txt)" in site.gyrobench("import", kit, "--out", site.out).err


def test_a_kit_is_not_resumed_with_a_changed_wrapper(site, cluster, kit):
    bash(kit / "build.sh")
    bash(kit / "submit.sh")
    cluster.run_all()
    assert bash(kit / "submit.sh").returncode == 0
    site.launcher.write_text(site.launcher.read_text() + "# tuned\n")
    assert "an input file has changed" in bash(kit / "submit.sh").stderr


def test_smoke_goes_through_a_kit_that_is_built_once(site, cluster):
    cluster.configure("launcher = 'mpich'", "pbs")
    programs = ["transpose", "nemorb"]
    assert site.gyrobench("smoke", *programs, "--kit", "kit").status == 0
    kit = cluster.build_and_submit("kit")
    assert len((kit / "make.log").read_text().splitlines()) == len(programs)
    assert len(cluster.jobs()) == len(list(kit.glob("sweeps/*/jobs/*"))) > len(programs)
    cluster.drop("101")
    cluster.run_all()
    assert site.gyrobench("import", kit, "--out", site.out).status == 1
    judged = site.gyrobench("smoke", *programs, "--from", site.out)
    assert (judged.status, "xor failed: it has not run" in judged.out) == (1, True)

    bash(kit / "submit.sh")
    assert len(cluster.jobs()) == 1
    cluster.run_all()
    shutil.rmtree(site.folder / "build")
    assert site.gyrobench("import", kit / "sweeps", "--out", site.out).status == 0
    assert site.gyrobench("smoke", *programs, "--from", site.out).status == 0
    assert site.gyrobench("smoke", *programs, "gts", "--from", site.out).status == 1
    assert "keeps no smoke test" in site.gyrobench("smoke", "gts", "--from", site.out).err


def test_a_bid_goes_through_a_kit_with_its_class(site, cluster):
    cluster.configure("launcher = 'mpich'", "pbs")
    site.script("tender.toml", "launches = 6\n[problems.transpose]\ngrid = [8, 8]")
    words = ["bid", "tender.toml", "--out", "bid", "--ranks", 2, "--tier", "baseline", "--kit", "kit"]
    assert site.gyrobench(*words).status == 0
    assert not cluster.jobs()
    kit = cluster.build_and_submit("kit")
    cluster.run_all()
    assert site.gyrobench("import", kit, "--out", site.out).status == 0
    assert site.gyrobench("bundle", site.out, "--out", "bid.tar.gz").status == 0
    assert site.gyrobench("unpack", "bid.tar.gz", "--out", "offer").status == 0
    assert (site.folder / "offer/class.json").read_text() == (site.folder / "bid/class.json").read_text()
    campaign = json.loads((site.folder / "offer/campaign.json").read_text())["id"]
    assert json.loads((site.folder / "offer/sweeps/transpose-baseline/sweep.json").read_text())["campaign"] == campaign
    (point,) = load_results(site.folder / "offer/sweeps/transpose-baseline")[0].points
    assert (point.status, len(point.launches)) == ("verified", 6)
    assert [path.read_text().strip().isdecimal() for path in point.files("elapsed-seconds")] == [True] * 6


@pytest.mark.parametrize("way", [(), ("--kit", "kit")])
def test_a_bids_jobs_are_submitted_in_rounds(site, cluster, way):
    cluster.configure("launcher = 'mpich'", "pbs")
    site.script("tender.toml", "launches = 6\n[problems.transpose]\ngrid = [8, 8]")
    assert site.gyrobench("bid", "tender.toml", "--out", "bid", "--ranks", 2, *way).status == (0 if way else 3)
    folder = cluster.build_and_submit("kit") / "sweeps" if way else site.folder / "bid"
    assert [job.parts[-3] for job in cluster.jobs().values()] == ["transpose-baseline", "transpose-tuned"] * 6
    listed = json.loads((folder / "campaign.json").read_text())["launches"]
    assert [len(launches) for launches in listed.values()] == [6, 6]
