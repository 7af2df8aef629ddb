"""The harness's knowledge of GKV: the paper's equations, weak scaling, and the report."""

import json
from math import prod

import pytest

from gyrobench.data.results import load_results
from gyrobench.report.blocks import Attachment, Plot, Table
from gyrobench.report.sections import all_sections
from gyrobench.report.sections import gkv_overlap as overlap
from gyrobench.stats.masking import Halves, masking_rates
from gyrobench.stats.samples import Sample
from gyrobench.study.programs import find_program


def halves(*parts):
    return Halves(*(list(map(Sample, times)) for times in parts))


def rates(own, control):
    return [sample.value for sample in masking_rates(own, control)]


def test_the_papers_own_figures():
    times = (73728, 9.127, 589824, 1.485)
    assert f"{overlap.efficiency(*times):.1%}" == "76.8%"
    assert f"{overlap.parallel_fraction(*times):.5%}" == "99.99994%"
    ideal = halves([3], [2], [overlap.ideal_step(3, 2, threads=8)])
    assert rates(ideal, control=halves([3], [2], [5])) == [0.875]


def test_neither_a_long_communication_nor_the_controls_error_counts_as_masking():
    control = halves([3, 3, 3], [4, 4, 4], [5, 5, 5])
    assert rates(control, control) == [0, 0, 0]
    assert rates(halves([3, 3], [2, 2], [4, 5]), control) == [0.5, 0]
    assert rates(halves([3], [8], [4]), control) == [0.25]


@pytest.mark.parametrize("factor", [1, 2, 6, 16, 35, 4096])
def test_weak_scaling_keeps_each_ranks_block(factor):
    options = {"grid": [256, 128, 16, 16, 16, 2], "modes": [161, 40], "procs": [2, 2, 2, 2, 2]}
    grown = find_program("gkv").grow(options, 32, 32 * factor)
    assert prod(grown["procs"]) == 32 * factor
    extents = [grown["modes"][1], *grown["grid"][2:]]
    assert [extent / parts for extent, parts in zip(extents, grown["procs"], strict=True)] == [20, 8, 8, 8, 1]


def test_the_report_has_masking_rates_a_breakdown_and_a_timeline(launch, tmp_path):
    options = ["--grid", "8,10,4,4,4,1", "--procs", "2,1,1,1,1", "--variant", "blocking,polled", "--steps", 1]
    records = [
        record
        for half in ([], ["--only", "compute,communication"])
        for record in launch("gkv", *options, "--trace", "--fftw-effort", "estimate", *half, ranks=2).records
    ]
    # Whole, compute and communication; blocking and then polled in each.
    for record, seconds in zip(records, (1.6, 1.1, 1.2, 1.0, 0.5, 0.9), strict=True):
        record["step_seconds"] = [seconds]
    (tmp_path / "runs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    (results,) = load_results(tmp_path / "runs.jsonl")
    blocks = [block for section in all_sections(results, only_its_own=True) for block in section.blocks]
    (table,) = (block for block in blocks if isinstance(block, Table))
    assert [row[1:7] for row in table.rows] == [
        ["polled", "1.00 s", "500 ms", "1.10 s", "1.50 s", "60%"],
        ["blocking", "1.20 s", "500 ms", "1.60 s", "1.70 s", "0%"],
    ]
    breakdown, timeline = (block.draw().axes[0] for block in blocks if isinstance(block, Plot))
    bars = [container.get_label() for container in breakdown.containers]
    assert (bars.count("hidden"), bars.count("progress")) == (1, 1)
    assert timeline.has_data()
    (chrome,) = (json.loads(block.content) for block in blocks if isinstance(block, Attachment))
    spans = [event for event in chrome["traceEvents"] if event["ph"] in "Xb"]
    assert len(spans) == sum(len(record["results"]["trace"]) for record in records[:2])
