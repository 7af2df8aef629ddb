"""Every claim can hold and can fail, and nothing but a fit measurement decides one."""

import json

import pytest

from claims.synthetic import EXPERIMENTS, finding, keep, slower
from gyrobench.suites.claims import all_papers
from gyrobench.suites.claims._verdicts import Verdict
from procurement.fabricated import read_lines, write_lines


def masked(variant, rate, control=0.0, communication=0.8):
    def seconds(**axes):
        hidden = rate if axes["variant"] == variant else control
        return {"compute": 1.0, "communication": communication, False: 1 + communication * (1 - hidden)}[axes["only"]]

    return seconds


def tuned(time):
    return slower(time, placement="segmented", variant="simultaneous")


def column(efficiency):
    return lambda ranks, **_: 1 / ranks / (efficiency if ranks == 64 else 1)


def brackets(winner, modes):
    return slower(0.9, bracket=winner, grid=[128, 20, modes, 2, 2])


# For each claim, times just within its threshold, and times just outside.
CASES = {
    "gkv-mapping-transposes": (tuned(0.68), tuned(0.69)),
    "gkv-mapping-halos": (tuned(0.39), tuned(0.41)),
    "gkv-masking": (masked("master-dynamic", 0.61), masked("master-dynamic", 0.59)),
    "gkv-masking-polled": (masked("polled", 0.61), masked("polled", 0.59)),
    "gkv-strong-scaling": (slower(8 * 0.915, ranks=512), slower(8 * 0.905, ranks=512)),
    "gkv-static-schedule": tuple(slower(time, variant="master-dynamic", chunk=False) for time in (1.17, 1.16)),
    "gkv-dynamic-chunk": tuple(slower(time, variant="assistant-dynamic", chunk=16) for time in (1.04, 1.06)),
    "gts-coarrays": (slower(1 / 1.44, variant="caf-atomic"), slower(1 / 1.43, variant="caf-atomic")),
    "gts-coarrays-early": (slower(0.99, variant="caf-atomic"), slower(0.99, variant="mpi-ms")),
    "gts-single-stage": (slower(1.21, variant="mpi-ss"), slower(1.20, variant="mpi-ss")),
    "gts-locks": (slower(1.06, variant="caf-lock"), slower(1.07, variant="caf-lock")),
    "gts-batch": (slower(0.96, batch=8192), slower(0.94, batch=128)),
    "gyro-column-scaling": (column(0.76), column(0.74)),
    **{f"gyro-direct-{modes}": (brackets("direct", modes), brackets("fft", modes)) for modes in (16, 32, 48)},
    "gyro-fft-128": (brackets("fft", 128), brackets("direct", 128)),
    "nemorb-real-transforms": (slower(1.38, spectrum="c2c"), slower(1.37, spectrum="c2c")),
    "nemorb-partial-transpose": (slower(1.04, spectrum="r2c"), slower(1.03, spectrum="r2c")),
    "nemorb-both-gains": (slower(1 / 1.53, spectrum="partial"), slower(1 / 1.52, spectrum="partial")),
    "nemorb-xor-fastest": (slower(0.99, variant="xor"), slower(0.99, variant="alltoall-datatype")),
    "nemorb-xor-gather": tuple(slower(time, variant="gather", ranks=256) for time in (1.01, 0.99)),
    "nemorb-xor-flat": tuple(slower(time, variant="xor", ranks=256) for time in (1.24, 1.26)),
    "nemorb-gather-linear": tuple(slower(time, variant="gather", ranks=256) for time in (6.3, 6.2)),
    "nemorb-fftw": (slower(2.6, variant="fftw"), slower(2.4, variant="fftw")),
    "nemorb-scalapack": (slower(44, variant="scalapack"), slower(43, variant="scalapack")),
    "nemorb-flat-layout": (slower(1 / 1.38, variant="xor"), slower(1 / 1.37, variant="xor")),
    "nemorb-hybrid-layout": (slower(0.99, variant="shared"), slower(0.99, variant="hybrid")),
    "nemorb-start-up": (slower(7.8, variant="xor"), slower(0.1, variant="hybrid")),
    "nemorb-mpi-memory": (slower(1 / 7.8, variant="hybrid"), slower(1 / 7.7, variant="hybrid")),
}
CLAIMS = {claim.name: claim for paper in all_papers() for claim in paper.claims}
REAL_TRANSFORMS, TWICE = "nemorb-real-transforms", slower(2, spectrum="c2c")


@pytest.mark.parametrize("name", sorted(CLAIMS.keys() - {"gkv-table-1"}))
def test_the_first_experiment_of_a_claim_decides_it_either_way(tmp_path, name):
    for seconds, verdict in zip(CASES[name], (Verdict.HOLDS, Verdict.FAILS), strict=True):
        keep(tmp_path, CLAIMS[name].experiments[0].name, seconds)
        found = finding(tmp_path, name)
        assert (found.verdict, found.settled) == (verdict, True), found.reason


def test_table_1_fails_if_one_entry_differs(tmp_path):
    rows = [("transpose-f", 40960, 12), ("transpose-fields", 5120, 16), ("reduction", 25640, 8)]
    rows += [(f"halo-{axis}", 410240, 8) for axis in ("z", "v", "mu")]
    messages = [{"name": name, "count": count, "calls_per_step": calls} for name, count, calls in rows]
    plan = {"schema": 1, "parameters": EXPERIMENTS["gkv-table-1"].study.options, "messages": messages}
    (tmp_path / "gkv-table-1").mkdir()

    def verdict(kept):
        (tmp_path / "gkv-table-1/plan.json").write_text(json.dumps(kept))
        return finding(tmp_path, "gkv-table-1").verdict

    assert verdict(plan) is Verdict.HOLDS
    assert verdict(plan | {"parameters": {"grid": [8, 8, 8, 8, 8, 1]}}) is Verdict.OPEN
    assert verdict(plan | {"messages": None}) is Verdict.OPEN
    messages[0]["calls_per_step"] = 13
    assert verdict(plan) is Verdict.FAILS


@pytest.mark.parametrize(
    ("experiment", "keys", "reason"),
    [
        ("node", {"nodes": 1}, "2 of the 1,024 ranks"),
        ("simulated", {"conditions": ["simulated"]}, "times only messages"),
        ("cluster", {"nodes": 1}, "crossed no network"),
        ("cluster", {"conditions": ["oversubscribed"]}, "oversubscribed"),
        ("cluster", {"conditions": ["threads-share-core"]}, "shared a core"),
        ("cluster", {"conditions": ["emulated-atomics"]}, "was emulated"),
        ("cluster", {"conditions": ["emulated-nodes"]}, "emulated hosts"),
        ("cluster", {"launches": 5}, "it has 5 launches"),
        ("cluster", {"wrong": "a point differs"}, "nothing was measured"),
    ],
)
def test_the_published_figure_does_not_hold_on_unfit_evidence(tmp_path, experiment, keys, reason):
    keep(tmp_path, f"nemorb-spectra-{experiment}", TWICE, **keys)
    found = finding(tmp_path, REAL_TRANSFORMS)
    assert (found.verdict, found.settled) == (Verdict.OPEN, False)
    assert reason in found.reason


def test_an_interval_that_spans_the_threshold_decides_nothing(tmp_path):
    keep(tmp_path, "nemorb-libraries-cluster", slower(3, variant="fftw"), noise=[1, 1, 1.5, 1, 1, 1])
    found = finding(tmp_path, "nemorb-fftw")
    assert (found.verdict, found.observations[0].reading.value.median) == (Verdict.OPEN, 3)
    assert "spans 2.50×" in found.reason


def test_a_point_whose_slow_launches_were_cut_off_decides_nothing(tmp_path):
    folder = keep(tmp_path, "nemorb-spectra-cluster", TWICE)
    assert finding(tmp_path, REAL_TRANSFORMS).verdict is Verdict.HOLDS
    point = next(each["point"] for each in read_lines(folder / "records.jsonl") if "r2c" in str(each["point"]))
    cut_off = {"schema": 1, "point": point, "status": "failed", "reason": "timed out", "launch_id": "x", "timeout": 60}
    write_lines(folder / "problems.jsonl", [cut_off])
    found = finding(tmp_path, REAL_TRANSFORMS)
    assert (found.verdict, "cut slow launches off" in found.reason) == (Verdict.OPEN, True)


def test_a_simulation_decides_messages_until_a_cluster_has_run(tmp_path):
    keep(tmp_path, "gkv-mapping-simulated", tuned(0.1), conditions=["simulated"], launches=1)
    found = finding(tmp_path, "gkv-mapping-transposes")
    assert (found.verdict, found.settled) == (Verdict.HOLDS, False)
    assert "larger than published" in found.reason
    keep(tmp_path, "gkv-mapping-cluster", tuned(0.6), noise=[1, 1, 0.7, 1, 1, 1])
    assert finding(tmp_path, "gkv-mapping-transposes").verdict is Verdict.OPEN


def test_masking_is_not_flattered_by_its_control_nor_blamed_for_a_slow_link(tmp_path):
    for seconds, verdict in [
        (masked("polled", 0.7, control=0.2), Verdict.FAILS),
        (masked("polled", 0.5, control=-0.2), Verdict.FAILS),
        (masked("polled", 0.4, communication=2), Verdict.OPEN),
    ]:
        keep(tmp_path, "gkv-masking-link", seconds, conditions=["emulated-nodes"])
        assert finding(tmp_path, "gkv-masking-polled").verdict is verdict


def test_a_control_with_slow_messages_does_not_lengthen_t(tmp_path):
    def seconds(**axes):
        slow = axes["variant"] == "blocking" and axes["only"] != "compute"
        return masked("polled", 0.5, communication=0.45)(**axes) + 0.45 * slow

    keep(tmp_path, "gkv-masking-link", seconds, conditions=["emulated-nodes"])
    assert finding(tmp_path, "gkv-masking-polled").observations[0].reading.value.median == pytest.approx(0.5)


def test_records_of_another_case_are_not_judged(tmp_path):
    path = keep(tmp_path, "nemorb-spectra-cluster", TWICE) / "sweep.json"
    path.write_text(path.read_text().replace("[512, 2048, 1024]", "[8, 2048, 1024]"))
    found = finding(tmp_path, REAL_TRANSFORMS)
    assert (found.verdict, found.gaps) == (
        Verdict.OPEN,
        ["nemorb-spectra-cluster: its records are those of another case"],
    )
