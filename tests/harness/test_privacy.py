"""Only listed files leave in a bundle or a kit, and nothing in them is private."""

import json
import subprocess
import tarfile

import pytest

from gyrobench.data.inputs import opened
from gyrobench.running import kit
from gyrobench.site import sources

PRIVATE = """launcher = 'mpich'
account = 'canary-account'
directives = ['-M canary@example.org']
setup = ['export SERVER=canary-setup']
[build]
FFTW_ROOT = '/home/canary/fftw'
[environment]
SERVICE = 'canary-service'
UCX_AUTH_KEY = 'canary-key'
UCX_TLS = 'rc,self'
"""


def members(path):
    with tarfile.open(path) as archive:
        assert {(member.uname, member.gname, member.uid) for member in archive} == {("", "", 0)}
        return {member.name: archive.extractfile(member).read() for member in archive}


def test_a_bundle_holds_no_secret_stray_file_or_folder_name(site, cluster, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "canary-shell")
    talk = 'echo "$SERVICE $SERVER $MY_TOKEN in $PWD"; echo OTHER=canary-dump\nshift 6'
    site.launcher.write_text(site.launcher.read_text().replace("shift 6", talk))
    cluster.configure(PRIVATE, "pbs")
    variables = "[environment]\nID = 'canary-study'\n[vary.environment]\nSITE_DB = ['canary-axis']"
    site.gyrobench("sweep", site.study(f"[options]\nwisdom = true\n{variables}"), "--out", "out")
    cluster.run_all()
    assert site.gyrobench("status", "out").status == 0
    launch = next(site.out.glob("launches/*"))
    assert "canary-service canary-setup canary-shell" in (launch / "output.log").read_text()
    for stray in (launch / "core.17", site.out / "notes.json"):
        stray.write_text("canary")

    outcome = site.gyrobench("bundle", "out")
    files = members("out.tar.gz")
    private = (b"canary", b"$(touch x)", site.folder.parent.name.encode())
    assert [name for name, data in files.items() if any(word in data for word in private)] == []
    machine = json.loads(files["sweeps/out/sweep.json"])["machine"]
    assert machine["environment"] == {"SERVICE": "(withheld)", "UCX_AUTH_KEY": "(withheld)", "UCX_TLS": "rc,self"}
    assert b"xor ran on 2 ranks" in files[f"sweeps/out/launches/{launch.name}/output.log"]
    assert ["sweeps/out/launches/*/output.log", "2"] in map(str.split, outcome.out.splitlines())


@pytest.fixture
def tree(site):
    for name in ("Makefile", "make/rules.mk", "skeletons/step.f90"):
        site.script(f"tree/{name}", "public\n")
    site.script("tree/.gitignore", "ignored.*\n")
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm a"):
        subprocess.run(["git", *words.split()], cwd=site.folder / "tree", check=True, timeout=60)
    return site.folder / "tree"


def test_of_untracked_sources_only_new_code_is_carried(site, tree):
    for name in ("make/site.mk", "make/env.sh", "skeletons/core", "skeletons/ignored.f90", "skeletons/new.f90"):
        site.script(f"tree/{name}", "new\n")
    expected = ["Makefile", "make/rules.mk", "skeletons/new.f90", "skeletons/step.f90"]
    assert list(map(str, sources.source_files(tree))) == expected


def test_a_kit_follows_no_link_and_names_no_folder_of_this_computer(site, cluster, tree, monkeypatch):
    monkeypatch.setattr(kit, "source_tree", lambda: tree)
    (site.folder / "topology.conf").write_text("SwitchName=s Nodes=n[1-4]\n")
    site.machine.write_text("launcher = 'mpich'\ncores_per_node = 2\nnetwork = 'slurm:topology.conf'\n")
    assert site.gyrobench("kit", site.study(), "--out", "kit").status == 0
    files = [path for path in (site.folder / "kit").rglob("*") if path.is_file()]
    assert [path for path in files if site.folder.parent.name in path.read_text()] == []
    (tree / "skeletons/link.f90").symlink_to(site.machine)
    assert "link.f90 is a link" in site.gyrobench("kit", site.study(), "--out", "second").err


def test_a_point_whose_settings_are_withheld_still_shows_as_failed(site):
    site.faults(direct="crash")
    site.sweep(site.study("[vary.environment]\nSITE_DB = ['one-secret', 'another']", launches=1))
    site.gyrobench("bundle", "out")
    with opened(site.folder / "out.tar.gz") as (results,):
        assert sorted(each.status for each in results.points) == ["failed", "failed", "verified", "verified"]
