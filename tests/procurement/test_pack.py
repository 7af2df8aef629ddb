"""What a pack holds. tests/cluster/test_tender.py builds one and bids from it."""

import hashlib
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from gyrobench.site.sources import copy_sources, git, source_tree
from gyrobench.suites.procurement import packs
from gyrobench.suites.procurement.classes import load_class, shipped_classes
from procurement.tendering import CLASS
from procurement.wheels import write_wheels


@pytest.fixture
def pack(bench):
    write_wheels(Path("wheels"))
    return lambda *words, size="tender.toml": bench.gyrobench("pack", size, "--wheels", "wheels", *words)


def files_in(path):
    with tarfile.open(path) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive}


def test_a_pack_has_the_references_answers_and_nothing_else_of_it(bench, pack):
    Path("tender.toml").write_text(f"# canary\ndescription = '<b>'\n{CLASS}")
    Path("wheels/canary.txt").write_text("canary")
    bench.seconds, bench.scatter = {"gyro": 0.731731, "transpose": 0.731731}, 0
    outcome = pack("--reference", bench.offer("canary", "--tier", "baseline"))
    assert hashlib.sha256(Path("tender-pack.tar.gz").read_bytes()).hexdigest() in outcome.out, outcome
    # The stand-ins for wheels name a folder of this computer.
    files = {name: content for name, content in files_in("tender-pack.tar.gz").items() if not name.endswith(".whl")}
    for secret in ("canary", "731731", "Fabricated CPU", str(Path.cwd()), str(source_tree())):
        assert not [name for name, content in files.items() if secret.encode() in name.encode() + content]
    assert json.loads(files["bundle.json"])["answers"]["gyro"]["checksum"] == 296.25
    assert (b"&lt;b&gt;" in files["rules.html"], files["source/COMMIT"].decode().strip()) == (True, bench.commit)

    honest = bench.gyrobench("score", bench.offer("honest"), "--pack", "tender-pack.tar.gz")
    assert (honest.status, "sources and answers are the pack's" in " ".join(honest.out.split())) == (0, True), honest
    bench.changes = {"checksum": 1.5}
    assert "its checksum is 1.5" in bench.gyrobench("score", bench.offer("wrong"), "--pack", "tender-pack.tar.gz").err
    assert "is not a pack" in bench.gyrobench("score", "honest.tar.gz", "--pack", "honest.tar.gz").err
    assert "would replace a bundle" in pack("--out", "honest.tar.gz").err
    assert "would replace a bundle" in pack().err


def test_without_a_reference_a_pack_says_so_and_still_checks_sources(bench, pack):
    assert "It has no answers" in pack().out
    outcome = bench.gyrobench("score", bench.offer("offer"), "--pack", "tender-pack.tar.gz")
    assert (outcome.status, "the pack has no answers" in " ".join(outcome.out.split())) == (0, True), outcome
    bench.commit = "another"
    assert "built from commit another" in pack("--reference", bench.offer("old"), "--out", "new.tar.gz").err


def test_a_pack_has_every_file_of_the_harness(pack):
    assert pack().status == 0
    tracked = git(source_tree(), "ls-files", "harness/gyrobench", "mapping/gyromap").decode().splitlines()
    assert {f"source/{name}" for name in tracked} - files_in("tender-pack.tar.gz").keys() == set()


def test_a_pack_takes_no_file_that_git_does_not_track(bench, pack, monkeypatch):
    reference, tree = bench.offer("reference", "--tier", "baseline"), Path("clone").absolute()
    copy_sources(source_tree(), tree)
    (tree / "harness/gyrobench").mkdir(parents=True)
    (tree / "harness/gyrobench/tracked.py").touch()
    subprocess.run("git init -q && git add .", shell=True, cwd=tree, check=True)
    (tree / "harness/gyrobench/site.toml").write_text("account = 'private'")
    for name in ("clone", "source_tree"):
        monkeypatch.setattr(packs, name, lambda: tree)
    monkeypatch.setattr(packs, "_PACKAGES", {"harness/gyrobench": tree / "harness/gyrobench"})
    assert pack().status == 0
    assert [name for name in files_in("tender-pack.tar.gz") if "harness" in name] == [
        "source/harness/gyrobench/tracked.py"
    ]
    (tree / "common/kinds.f90").write_text("! changed")
    assert "these differ: common/kinds.f90" in pack("--reference", reference).err
    (tree / "common/private.f90").touch()
    assert "in no commit: common/private.f90" in pack().err


@pytest.mark.parametrize("name", shipped_classes())
def test_a_class_is_packed_whole(pack, name):
    assert pack(size=name).status == 0
    assert packs.read_pack(Path(f"{name}-pack.tar.gz")).size_class == load_class(name)


def test_pip_gathers_the_wheels_unless_they_are_given(bench, pack, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path("wheels").absolute()))
    assert bench.gyrobench("pack", "smoke").status == 0
    assert {name for name in files_in("smoke-pack.tar.gz") if ".whl" in name} == set(map(str, Path().glob("wheels/*")))
    next(Path("wheels").glob("scipy*")).unlink()
    assert "has no wheel for scipy" in pack().err
