"""No output replaces what a user stored, and a write that fails keeps the old file."""

import resource
import subprocess

import pytest

from gyrobench.report import page

WRITERS = {
    "export": ["export", "out", "--out"],
    "extrap": ["export", "out", "--format", "extrap", "--out"],
    "bundle": ["bundle", "out", "--name", "new", "--out"],
    "smoke": ["smoke", "transpose", "--junit"],
    "map": ["map", "transpose", "--ranks", "2", "--network", "torus:2x2", "--out"],
    "doctor": ["doctor", "--scheduler", "none", "--draft"],
}


@pytest.fixture
def stored(site, monkeypatch):
    monkeypatch.setattr(page._Figures, "save", lambda *_: ("", ""))
    site.sweep(site.study(ranks=[1, 2], launches=1))
    assert site.gyrobench("bundle", "out").status == 0
    (site.folder / "single.txt").write_bytes((site.out / "records.jsonl").read_bytes())
    (site.folder / "site").write_bytes(site.machine.read_bytes())
    (site.folder / "state").write_bytes(bytes(range(256)))
    names = ["out/sweep.json", "out/records.jsonl", "out.tar.gz", "single.txt", "study.toml", "site", "state"]
    return [*(site.folder / name for name in names), next(site.out.glob("launches/*/output.log"))]


@pytest.mark.parametrize("writer", WRITERS)
def test_no_file_option_replaces_a_stored_thing(site, stored, writer):
    for number, path in enumerate(stored):
        before, link = path.read_bytes(), site.folder / f"link{number}"
        link.symlink_to(path)
        for name in (path, link):
            outcome = site.gyrobench(*WRITERS[writer], name)
            assert (outcome.status, path.read_bytes()) == (2, before)
            assert "would replace" in outcome.err or "exists; give a new file" in outcome.err


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["report", "out"], "summary.csv"),
        (["report", "out"], "report.html"),
        (["compare", "out", "out"], "comparison.html"),
        (["compare", "out", "out"], "comparison.json"),
    ],
)
def test_no_report_is_written_through_a_link_to_records(site, stored, words, name):
    records = site.out / "records.jsonl"
    before = records.read_bytes()
    (site.folder / name).symlink_to(records)
    assert (site.gyrobench(*words, "--out", ".").status, records.read_bytes()) == (2, before)


@pytest.mark.parametrize(("writer", "name"), [("export", "a.csv"), ("export", "a.csv.gz"), ("extrap", "a.jsonl")])
def test_an_export_replaces_its_own_earlier_file(site, stored, writer, name):
    assert site.gyrobench(*WRITERS[writer], name).status == 0
    before = (site.folder / name).read_bytes()
    site.sweep(site.study(ranks=[1, 2, 4], launches=1))
    assert site.gyrobench(*WRITERS[writer], name).status == 0
    assert (site.folder / name).read_bytes() != before


def test_a_write_that_fails_names_the_file_and_the_reason_and_keeps_the_old_one(site, stored):
    old = site.folder / "old.csv"
    old.write_text("the earlier export\n")
    outcome = subprocess.run(
        site.command(*WRITERS["export"], old),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (outcome.returncode, outcome.stderr) == (2, f"gyrobench: {old}: File too large\n")
    assert old.read_text() == "the earlier export\n"
    assert not list(site.folder.glob(".draft*"))


def test_a_report_does_not_replace_another_sweeps(site):
    site.sweep(site.study(launches=1))
    site.out.rename("other")
    site.sweep(site.study(launches=1))
    outcome = site.gyrobench("report", "other", "--out", site.out)
    assert (outcome.status, "is a sweep's folder" in outcome.err) == (2, True)
