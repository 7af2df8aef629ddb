"""The kept sweeps, which are too long to run here: they are complete, and still those of today's programs."""

import json
from itertools import product
from pathlib import Path

import pytest

from gyrobench.base.options import arguments
from gyrobench.data.results import load_results
from gyrobench.report.blocks import Paragraph
from gyrobench.report.sections.placement import sections
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study
from gyromap.placements import Mapper
from gyromap.plan import Plan
from mapping.support import ROOT

KEPT = ROOT / "results/reference/simulated"


def records_of(name):
    return [json.loads(line) for line in (KEPT / name / "records.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["transposes", "shifters"])
def test_every_variant_verified_up_to_512_ranks(name):
    study, records = load_study(f"simulated-{name}"), records_of(name)
    assert max(study.ranks) == 512
    assert {(r["ranks"], r["variant"]) for r in records if r["verified"]} == set(product(study.ranks, study.variants))


def test_the_gkv_sweep_has_todays_messages_and_the_model_foresees_it(ask):
    records = {(r["ranks"], r["placement"]["name"]): r for r in records_of("gkv-mapping")}
    assert set(records) == set(product([64, 256, 1024, 4096], ["linear", "segmented"]))
    for record in records.values():
        assert record["placement"]["predicted_seconds"] == pytest.approx(record["step_seconds"][0], rel=0.15)
        if record["placement"]["name"] == "linear":
            study = load_study("simulated-gkv-mapping")
            size = {key: study.options[key] for key in ("grid", "modes")} | study.at[record["ranks"]]
            (plan,) = ask("gkv", "--plan", *arguments(size), "--variant", record["variant"]).records
            assert plan["bytes_sent"] == record["bytes_sent"]
            mapper = Mapper(Plan.from_json(plan), load_machine(Path("k-torus")).allocation_for(record["ranks"], 1))
            assert mapper.place("linear").prediction.seconds == pytest.approx(record["placement"]["predicted_seconds"])


def test_the_report_gives_the_cuts_as_the_paper_counts_them():
    (results,) = load_results(KEPT / "gkv-paper")
    (section,) = sections(results)
    (gain,) = (block.text for block in section.blocks if isinstance(block, Paragraph))
    assert "simultaneous (segmented) against blocking (linear)" in gain
    assert "transpose 58.7 ms (-54%), halo 18.5 ms (-76%)" in gain
