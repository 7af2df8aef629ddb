"""Whatever a release stored opens whole. README.md here says what the samples are."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import gyrobench
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study

SAMPLES = Path(__file__).parent / "308fa92"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def unpacked(site, name):
    shutil.unpack_archive(SAMPLES / f"{name}.tar.gz", site.folder)
    return site.folder / name


def steps_of(records):
    return sorted((each["launch_id"], each["variant"], tuple(each["step_seconds"])) for each in records)


def launched(sweep):
    return [record for path in sweep.glob("launches/*/records.jsonl") for record in lines(path)]


def loaded(path):
    return steps_of(gyrobench.load(path).to_dict("records"))


def test_records_open(site):
    assert loaded(SAMPLES / "records.jsonl") == steps_of(lines(SAMPLES / "records.jsonl"))
    assert site.gyrobench("report", SAMPLES / "records.jsonl", "--out", site.out).status == 0
    summary = pd.read_csv(site.out / "summary.csv")
    assert (len(summary), set(summary["status"]), summary["program"].nunique()) == (11, {"verified"}, 7)


def test_a_sweep_opens(site):
    sweep = unpacked(site, "sweep")
    assert loaded(sweep) == steps_of(launched(sweep))
    assert site.gyrobench("report", sweep, "--out", site.out).status == 0
    then, now = (pd.read_csv(folder / "summary.csv").set_index("point_id") for folder in (sweep, site.out))
    kept = ["variant", "ranks", "vary", "parameters", "status", "launches", "median_seconds", "speedup", "bytes_sent"]
    assert len(then) == 8
    pd.testing.assert_frame_equal(now[kept].sort_index(), then[kept].sort_index())


def test_a_batch_sweep_is_collected(site, cluster):
    sweep = unpacked(site, "batch-sweep")
    assert len(lines(sweep / "records.jsonl")) == 4
    assert site.gyrobench("status", sweep).status == 0
    assert loaded(sweep) == steps_of(launched(sweep))
    assert len(launched(sweep)) == 8


def test_a_kit_is_imported(site):
    kit = unpacked(site, "kit")
    assert site.gyrobench("import", kit, "--out", site.out).status == 0
    assert loaded(site.out) == steps_of(launched(kit / "sweep"))
    assert len(loaded(site.out)) == 8


def test_a_bundle_unpacks_and_scores_as_it_did(site):
    bundle = shutil.copy(SAMPLES / "bundle.tar.gz", site.folder)
    assert site.gyrobench("unpack", bundle, "--out", "offer").status == 0
    records = [record for sweep in (site.folder / "offer/sweeps").iterdir() for record in launched(sweep)]
    assert loaded(bundle) == steps_of(records)
    assert len(records) == 36
    scored = site.gyrobench("score", bundle, "--reference", bundle, "--out", site.out)
    assert scored.status == 0
    assert "1.000" in scored.out and "0.794" in scored.out


def test_validations_runs_open(site):
    outcome = site.gyrobench("validate", "pic", "--from", unpacked(site, "validation"), "--out", site.out)
    assert "pic-ky0.5" in outcome.out
    assert "pic-alone" not in outcome.out  # only missing runs are named


@pytest.mark.parametrize(("name", "load"), [("study", lambda path: load_study(str(path))), ("machine", load_machine)])
def test_every_setting_is_read(name, load):
    path = SAMPLES / f"{name}.toml"
    respelt = {"memory_per_node": "16384 MiB", "time_limit": "3600s"}
    typed, read = tomllib.loads(path.read_text()), load(path).model_dump(mode="json")
    assert {key: read[key] for key in typed} == {key: respelt.get(key, value) for key, value in typed.items()}


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("fluxtube", "--variant blocking --grid 8,8,4,8,4,1 --steps 2 --fftw-effort estimate"),
        ("pic", "--variant mpi-ms --particles 200 --steps 3"),
    ],
)
def test_a_checkpoint_continues_as_in_its_release(launch, program, options):
    (then,) = (record for record in lines(SAMPLES / "restarts.jsonl") if record["program"] == program)
    checkpoint = SAMPLES / f"{program}.checkpoint"
    (now,) = launch(program, *options.split(), "--warmup", 0, "--restart", checkpoint, ranks=2).records
    assert now["verified"]
    assert now["checksum"] == pytest.approx(then["checksum"], rel=1e-9)
    assert now["results"]["time"] == pytest.approx(then["results"]["time"], rel=1e-12)


def test_times_that_the_release_accepted_stay(site, cluster):
    sweep = unpacked(site, "batch-sweep")
    for status in sweep.glob("launches/*/exit-status"):
        status.write_text("139\n")
    assert site.gyrobench("status", sweep).status == 0
    assert len(loaded(sweep)) == 8
