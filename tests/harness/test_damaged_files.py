"""Whichever key of a stored file is dropped or given another type, a command copes, or refuses in one line."""

import json
import random
import shutil

import pytest

from conftest import ROOT
from gyrobench.report import page
from gyrobench.suites.acceptance.checks import Thresholds
from validation.test_command import lab  # noqa: F401

DROPPED = "(dropped)"
DAMAGES = [DROPPED, None, "text", 7, [], [None], {}, {"a": None}]


def places(value, above=()):
    """Every key, and the first item of every list. An identity's parts are only compared, so they count as wholes."""
    if above[:1] == ("identity",) and above[1:2] not in ((), ("input files",)):
        return
    inside = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, inner in inside:
        yield (*above, key)
        yield from places(inner, (*above, key))


def damaged(text, place, damage):
    entry = table = json.loads(text)
    for key in place[:-1]:
        table = table[key]
    table[place[-1]] = damage
    if damage is DROPPED:
        del table[place[-1]]
    return json.dumps(entry)


def check_each_key(site, folder, pattern, *commands):
    site.monkeypatch.setattr(page._Figures, "save", lambda *_: ("", ""))
    draws, whole, crashes = random.Random(1), shutil.copytree(folder, site.folder / "whole"), set()
    path = min(folder.glob(pattern))
    first, *rest = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    for place in places(json.loads(first)):
        damage, command = draws.choice(DAMAGES), draws.choice(commands)
        path.write_text("\n".join([damaged(first, place, damage), *rest, ""]))
        try:
            outcome = site.gyrobench(*command)
            assert outcome.status != 2 or outcome.err.splitlines()[-1].startswith("gyrobench: ")
        except Exception as error:
            crashes.add(f"{command[0]}, with {damage} at {place}: {error!r:.100}")
        shutil.rmtree(folder)
        shutil.copytree(whole, folder)
    assert not crashes, "\n".join(sorted(crashes))


@pytest.mark.parametrize("pattern", ["sweep.json", "records.jsonl", "problems.jsonl", "launches/*/launch.json"])
def test_a_sweep(site, pattern):
    site.faults(direct="crash")
    study = site.study("[options]\ngrid = [8, 8]", launches=1, scaling="weak")
    site.sweep(study)
    written = ["--out", site.out / "written"]
    commands = [["sweep", study, "--out", site.out], ["status", site.out], ["bundle", site.out, *written]]
    if "launch" not in pattern:
        commands += [["report", site.out], ["compare", site.out, "whole"], ["export", site.out, *written]]
    check_each_key(site, site.out, pattern, *commands)


def test_a_job(site, cluster):
    cluster.configure("launcher = 'mpich'", "pbs")
    sweep = ["sweep", site.study(launches=1), "--out", site.out]
    site.gyrobench(*sweep)
    cluster.run_all()
    check_each_key(site, site.out, "jobs/*/job.json", sweep, ["status", site.out], ["cancel", site.out])


def test_a_survey(site):
    checks = dict.fromkeys(Thresholds().checks, "enabled = false")
    checks["own"] = "stage = 'node'\nprogram = 'transpose'\nvariant = 'xor'\noptions.grid = [8, 8]"
    limits = site.folder / "limits.toml"
    limits.write_text("launches = 1\n" + "".join(f"[checks.{name}]\n{keys}\n" for name, keys in checks.items()))
    accept = ["accept", "--thresholds", limits, "--out", site.out]
    site.gyrobench(*accept)
    check_each_key(site, site.out, "trials.json", accept)


def test_a_validation(lab):  # noqa: F811
    assert lab.validate("physics").status == 0
    check_each_key(lab, lab.out, "*/plain.jsonl", ["validate", "physics", "--out", lab.out])


def test_a_claims_plan(site):
    kept = site.folder / "kept"
    shutil.copytree(ROOT / "results/reference/claims/gkv-table-1", kept / "gkv-table-1")
    check_each_key(site, kept, "*/plan.json", ["reproduce", "gkv", "--from", kept, "--out", site.out])


def test_a_line_that_was_copied_is_not_a_second_launch(site):
    site.sweep(site.study(launches=1))
    (site.out / "records.jsonl").write_text((site.out / "records.jsonl").read_text() * 2)
    assert (site.sweep(site.study(launches=2)).pending, len(site.launches())) == (0, 2)
