import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gyrobench import load
from procurement.fabricated import read_lines, record, write_lines, write_sweep

RANKS = [2, 4, 8, 16, 32]


def scaling(folder, seconds, **study):
    records = [
        record("nemorb", variant, [factor * seconds(ranks) * noise] * 3, ranks=ranks, vary={"spectrum": spectrum})
        for ranks in RANKS
        for variant, spectrum, factor in (("xor", "c2c", 2), ("xor", "r2c", 1), ("direct", "r2c", 1))
        for noise in (0.999, 1, 1.001)
        if (variant, ranks) != ("direct", 32)
    ]
    del records[0]["phases"]["transpose"]
    return write_sweep(folder, records, **study)


def test_one_call_gives_a_row_for_each_record(tmp_path):
    sweep = scaling(tmp_path / "sweep", lambda ranks: 8 / ranks)
    by_hand = [record("gts", "rma", [3, 1, 2]), record("gts", "direct", [1e-6], verified=False, wrong="lost one")]
    write_lines(tmp_path / "own.jsonl", [{k: v for k, v in r.items() if "point" not in k} for r in by_hand])
    frame = load(sweep, str(tmp_path / "own.jsonl"))
    assert len(frame) == 14 * 3 + 2
    medians = frame.groupby(["variant", "parameters.spectrum", "parameters.grid", "ranks"]).seconds.median()
    assert medians["xor", "c2c", (64, 64), 4] == 4
    rma, wrong = frame[frame.program == "gts"].itertuples()
    assert (rma.seconds, rma.step_seconds, rma.status, wrong.status) == (2, (3, 1, 2), "verified", "wrong")
    assert frame.seconds.isna().sum() == 1  # a wrong run has no time


def test_csv_keeps_numbers_exact_and_text_as_text(gyrobench, tmp_path):
    odd = record("transpose", "=cmd()", [0.1 + 0.2, 1e-7, 5], conditions=["oversubscribed", "idle-ranks"])
    odd["provenance"]["cpu"] = 'a "quoted", µ\nname'
    odd["bytes_sent"] = 2**45 + 1
    write_sweep(tmp_path / "sweep", [odd, record("transpose", "xor", [1], bytes_sent=None)])
    assert gyrobench("export", "sweep", "--out", "all.csv").status == 0
    with Path("all.csv").open(newline="", encoding="utf-8") as file:
        row, _ = csv.DictReader(file)
    assert (row["variant"], row["provenance.cpu"]) == ("'=cmd()", odd["provenance"]["cpu"])
    assert (float(row["seconds"]), row["bytes_sent"]) == (0.1 + 0.2, str(2**45 + 1))
    assert (row["parameters.grid"], row["conditions"]) == ("64,64", "oversubscribed idle-ranks")
    assert gyrobench("export", "sweep", "--out", "sweep/records.jsonl").status == 2


def test_every_call_path_has_every_point(gyrobench, tmp_path):
    outcome = gyrobench("export", scaling(tmp_path / "s", lambda ranks: 8 / ranks), "--format", "extrap", "--out", "x")
    assert "Left out direct, spectrum r2c" in outcome.err
    lines = read_lines(Path("x"))
    paths = {line["callpath"] for line in lines}
    assert sorted((line["callpath"], line["params"]["p"]) for line in lines) == [
        (c, p) for c in sorted(paths) for p in RANKS
    ]
    assert {line["value"][1] for line in lines if line["callpath"] == "xor, spectrum r2c"} == {8}
    assert ({line["metric"] for line in lines}, len(paths)) == ({"time_x_ranks"}, 8)


def test_a_study_in_nodes_is_exported_by_nodes_and_threads(gyrobench, tmp_path):
    records = [
        record("transpose", "xor", [8 / nodes], ranks=4 * nodes // threads, threads=threads, vary={"nodes": nodes})
        for nodes in RANKS
        for threads in (1, 4)
    ]
    gyrobench("export", write_sweep(tmp_path / "s", records), "--format", "extrap", "--out", "x")
    lines = [line for line in read_lines(Path("x")) if line["callpath"] == "xor"]
    assert [line["params"] for line in lines] == [{"threads": t, "nodes": n} for t in (1, 4) for n in RANKS]
    assert {(line["metric"], *line["value"]) for line in lines} == {("time_x_nodes", 8)}


@pytest.mark.parametrize(
    ("study", "seconds"), [("weak", lambda ranks: 3 + 0.5 * ranks), ("strong", lambda ranks: 3 / ranks + 0.5)]
)
def test_the_real_extra_p_reads_the_export_and_finds_the_law(gyrobench, tmp_path, study, seconds):
    extrap = shutil.which(os.environ.get("GYROBENCH_EXTRAP", "extrap"))
    if not extrap:
        pytest.skip("Extra-P is not installed; `make extrap-test` installs it and runs this")
    gyrobench("export", scaling(tmp_path / "s", seconds, scaling=study), "--format", "extrap", "--out", "x.jsonl")
    done = subprocess.run([extrap, "--json", "x.jsonl"], capture_output=True, text=True, timeout=300, check=True)
    model = re.search(r"Callpath: xor, spectrum r2c\n.*?Model: (\S+) \+ (\S+) \* p\^\(1\)\n", done.stdout, re.DOTALL)
    assert [float(term) for term in model.groups()] == pytest.approx([3, 0.5]), done.stdout


@pytest.mark.parametrize("key", ["conditions", "phases", "parameters", "provenance", "point", "nodes", "launch_id"])
@pytest.mark.parametrize("value", [1.5, [[]], {"a": 1}, "text"])
def test_a_record_of_the_wrong_shape_is_refused_or_read(gyrobench, tmp_path, key, value):
    write_sweep(tmp_path / "sweep", [record("transpose", "xor", [1])])
    write_lines(tmp_path / "sweep/records.jsonl", [json.loads(Path("sweep/records.jsonl").read_text()) | {key: value}])
    assert gyrobench("export", "sweep", "--format", "extrap", "--out", "x").status in (0, 2)
    assert gyrobench("compare", "sweep", "sweep").status in (2, 3)
