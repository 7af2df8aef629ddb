import json
import math
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from gyrobench.stats.estimates import geometric_mean
from gyrobench.stats.samples import Sample
from gyrobench.suites.procurement.classes import load_class
from gyrobench.suites.procurement.entries import read_bid
from gyrobench.suites.procurement.report import Tender, sections
from gyrobench.suites.procurement.score import scores
from gyrobench.suites.procurement.timing import entry_time
from procurement.fabricated import (
    as_a_bid_writes,
    end_launch,
    read_lines,
    record,
    write_launch,
    write_lines,
    write_sweep,
)

CLASS = """
steps = 3
[weights]
nemorb = 3
[problems]
nemorb = { grid = [10, 20, 50], procs = [0, 2] }
gts = { particles = 5000, procs = [2, 0] }
"""
PROBLEMS = {
    "nemorb": {"grid": [10, 20, 50], "procs": [2, 2], "spectrum": "r2c", "m_max": 5},
    "gts": {"particles": 5000, "procs": [2, 2], "near": 0.05},
}
SOURCES = {
    "Makefile": "as released\n",
    "collectives/step.f90": "as released\n",
    "common/group.f90": "module gb_group\nMPI_MAX\n",
    "skeletons/gts/check.f90": "as released\n",
}
VARIANTS = {"nemorb": "xor", "gts": "mpi-ss"}
SPREAD = [0.9, 0.96, 0.98, 0.99, 1, 1.01, 1.02, 1.04, 3]  # of nine launches: the interval is 0.96 to 1.04


class Vendor:
    """Fabricates a bid that keeps the rules, for a test to bend."""

    def __init__(self, gyrobench, name, seconds=(1, 1), nodes=1, sources=()):
        self.gyrobench, self.folder, self.tree, self.nodes = gyrobench, Path(name), Path(f"{name}-tree"), nodes
        self.offer(nodes)
        for path, text in (SOURCES | dict(sources)).items():
            (self.tree / path).parent.mkdir(parents=True, exist_ok=True)
            (self.tree / path).write_text(text)
        for program, time in zip(PROBLEMS, seconds, strict=True):
            self.run(program, "baseline", time)

    def offer(self, nodes):
        write_lines(self.folder / "class.json", [{"schema": 1, "nodes_offered": nodes}])

    def digest(self):
        listing = "find * -type f | LC_ALL=C sort | xargs sha256sum | sha256sum"
        return subprocess.check_output(listing, shell=True, cwd=self.tree, text=True).split()[0]

    def run(
        self,
        program="nemorb",
        tier="baseline",
        seconds=1,
        variant=None,
        parameters=(),
        study=(),
        spread=SPREAD,
        **changes,
    ):
        sweep = self.folder / f"{program}-{tier}"
        shutil.rmtree(sweep, ignore_errors=True)
        problem = PROBLEMS[program] | dict(parameters)
        records = [
            # The mean of a launch's steps is `seconds * factor`, and their median half of that.
            record(program, variant or VARIANTS[program], [seconds * factor * share for share in (0.5, 2, 0.5)],
                   ranks=4, nodes=self.nodes, parameters=problem) | changes
            for factor in spread
        ]  # fmt: skip
        digest = self.digest()
        records = [as_a_bid_writes(each, digest) for each in records]
        options = {key: value for key, value in PROBLEMS[program].items() if key not in ("m_max", "near")}
        write_sweep(sweep, records, **{"options": {"steps": 3, "warmup": 2, **options}, **dict(study)})
        for each in records:
            write_launch(sweep, each["launch_id"], [each])
            end_launch(sweep, each)

    def launches(self, name):
        return sorted(self.folder.glob(f"nemorb-baseline/launches/*/{name}"))

    def edit_everywhere(self, change):
        for path in self.folder.rglob("records.jsonl"):
            write_lines(path, map(change, read_lines(path)))

    def edit(self, change):
        path = self.folder / "nemorb-baseline/records.jsonl"
        write_lines(path, change(read_lines(path)))

    def lose(self, launches):
        for number in range(launches):
            write_launch(self.folder / "nemorb-baseline", f"cut-off-{number}", [])

    def bundle(self):
        Path(f"{self.folder}.tar.gz").unlink(missing_ok=True)
        outcome = self.gyrobench("bundle", self.folder, "--source", self.tree)
        assert outcome.status == 0, outcome.err
        return f"{self.folder}.tar.gz"


@pytest.fixture
def score(gyrobench):
    Path("tender.toml").write_text(CLASS)
    reference = Vendor(gyrobench, "reference").bundle()

    def run(*vendors, **keys):
        bundles = [vendor.bundle() for vendor in vendors]
        outcome = gyrobench("score", *bundles, "--reference", reference, "--class", "tender.toml", **keys)
        return outcome, json.loads(Path("results/score/score.json").read_text())["bids"]

    return run


def test_the_score_is_as_worked_out_by_hand(gyrobench, score):
    thin, fat = Vendor(gyrobench, "thin", (0.25, 0.5), nodes=4), Vendor(gyrobench, "fat", (0.5, 0.125), nodes=2)
    fat.run("nemorb", "tuned", 0.125, "auto", {"spectrum": "pruned"}, results={"chosen": "direct"})
    outcome, (thin, fat) = score(thin, fat, draw=True)
    assert outcome.status == 0, outcome.out
    assert [entry["merit"]["value"] for entry in thin["entries"]] == pytest.approx([10 * 20 * 50 * 2 * 4, 5000 * 2])
    whole = 4**0.75 * 2**0.25
    width = math.sqrt((0.75**2 + 0.25**2) * (math.log(1.04) ** 2 + math.log(0.96) ** 2))
    expected = {"value": whole, "low": whole * math.exp(-width), "high": whole * math.exp(width)}
    assert thin["scores"].keys() == {"baseline"}
    assert thin["scores"]["baseline"]["whole"] == pytest.approx(expected)
    assert thin["scores"]["baseline"]["per_node"] == pytest.approx({key: x / 4 for key, x in expected.items()})
    assert fat["scores"]["baseline"]["per_node"]["value"] == pytest.approx(2**0.75 * 8**0.25 / 2)
    assert fat["scores"]["tuned"]["whole"]["value"] == pytest.approx(8)  # with its baseline gts
    assert "Baseline, whole: thin leads fat by a factor of 1.189" in outcome.out
    assert "Baseline, per node: fat leads thin by a factor of 1.682" in outcome.out
    assert "auto (direct)" in outcome.out and Path("results/score/figures/score.png").exists()


def test_a_bid_that_tuned_nothing_is_still_ranked_with_the_tuned(gyrobench, score):
    plain, tuned = Vendor(gyrobench, "plain", (0.25, 0.25)), Vendor(gyrobench, "tuned")
    tuned.run(tier="tuned", seconds=0.5, variant="direct")
    assert "Tuned, whole: plain leads tuned by a factor of 2.378" in score(plain, tuned)[0].out


def test_close_bids_are_not_ranked(gyrobench, score):
    outcome, _ = score(Vendor(gyrobench, "one", (0.5, 0.5)), Vendor(gyrobench, "other", (0.51, 0.5)))
    assert "cannot separate one from other" in outcome.out and "leads" not in outcome.out


@pytest.mark.parametrize("launches", [6, 9])
def test_the_interval_covers_the_true_score_under_skewed_noise(launches):
    noise = np.random.default_rng(launches)
    weights = [0.5, 0.2, 0.1, 0.1, 0.1]

    def equal_machines_time():
        return entry_time(list(map(Sample, 1 + noise.exponential(0.2, launches))), lost=0)

    found = [
        geometric_mean((weight, equal_machines_time(), equal_machines_time()) for weight in weights)
        for _ in range(1000)
    ]
    assert fmean(each.low <= 1 <= each.high for each in found) >= 0.95


def drop_slowest(vendor):
    """And repeat the fastest under a new name, so that the count is right."""
    vendor.edit(lambda records: [*records[:-1], records[0] | {"launch_id": "again"}])
    write_launch(
        vendor.folder / "nemorb-baseline", "again", read_lines(vendor.folder / "nemorb-baseline/records.jsonl")[-1:]
    )


def provenance(**changes):
    return record("", "", [1])["provenance"] | changes


def tenfold_faster(each):
    return each | {"step_seconds": [step / 10 for step in each["step_seconds"]]}


def as_the_release_wrote(each):
    return each | {"provenance": provenance()}


QUICK = {"transpose": {"min": 0.001, "mean": 0.001, "max": 0.001}}
GAMES = {
    "wrong: element 7": lambda v: v.run(verified=False, wrong="element 7"),
    "unverified": lambda v: v.run(verified=False),
    "wrong: its checksum is 1.5": lambda v: v.run(checksum=1.5),
    "simulated": lambda v: v.run(conditions=["simulated"]),
    "oversubscribed": lambda v: v.run(conditions=["oversubscribed"]),
    "emulated-nodes": lambda v: v.run(conditions=["emulated-nodes"]),
    "it ran with 'only'": lambda v: v.run(parameters={"only": "compute"}),
    "another problem size: grid is 10,20,25": lambda v: v.run(parameters={"grid": [10, 20, 25]}),
    "procs gives 4 clones": lambda v: v.run(parameters={"procs": [1, 4]}),
    "procs gives 1 toroidal domains": lambda v: v.run("gts", parameters={"procs": [1, 4]}),
    "m_max is 1, and the reference's is 5": lambda v: v.run(parameters={"m_max": 1}),
    "near is 0": lambda v: v.run("gts", "tuned", parameters={"near": 0}),
    "a_later_option is on": lambda v: v.run(parameters={"a_later_option": True}),
    "it sets 'band'": lambda v: v.run(study={"options": {"band": 0}}),
    "a launch timed 1 step": lambda v: v.run(step_seconds=[0.1]),
    "warmup is 50": lambda v: v.run(parameters={"warmup": 50}),
    "missing, zero or absurd": lambda v: v.run(step_seconds=[0, None, 10**400]),
    "'auto' belongs in the tuned tier": lambda v: v.run(variant="auto"),
    "spectrum is pruned, and the baseline takes": lambda v: v.run(parameters={"spectrum": "pruned"}),
    "does not solve": lambda v: v.run(tier="tuned", variant="limit", role="bound"),
    "an entry is one variant": lambda v: v.run(study={"ranks": [4, 8]}),
    "its ranks and hosts contradict": lambda v: v.run(provenance=provenance(hosts=["a", "b"])),
    "a bid is one machine": lambda v: v.run(provenance=provenance(cpu="A faster CPU")),
    "built from commit 0123456789ab-dirty": lambda v: v.run(provenance=provenance(commit="0123456789ab-dirty")),
    "gts-baseline: incomplete": lambda v: shutil.rmtree(v.folder / "gts-baseline"),
    "incomplete: 8 launches": lambda v: v.edit(lambda records: records[:-1]),
    "was dropped from records.jsonl": drop_slowest,
    "counted twice": lambda v: v.edit(lambda records: [*records[:-1], records[0] | {"position": 2}]),
    "differs from what launch": lambda v: v.edit(lambda records: [r | {"step_seconds": [0.1] * 3} for r in records]),
    "are missing": lambda v: shutil.rmtree(v.folder / "nemorb-baseline/launches"),
    "3 launches left no record": lambda v: v.lose(3),
    "built from other sources": lambda v: (v.tree / "collectives/step.f90").write_text("as released, it says"),
    "built with -freal-8-real-4": lambda v: v.run(provenance=provenance(flags="-O3 -freal-8-real-4")),
    "built with -cpp": lambda v: v.run(provenance=provenance(flags="-cpp -DMPI_MAX=MPI_MIN")),
    "reals have 24 binary digits": lambda v: v.run(provenance=provenance(real_digits=24)),
    "its checksum is 2.5": lambda v: v.run(
        "gts", parameters={"procs": [2, 1], "rank_order": "transposed"}, checksum=2.5
    ),
    "its phase 'transpose' is longer than its step": lambda v: v.edit_everywhere(tenfold_faster),
    "does not show its record's times": lambda v: v.edit_everywhere(lambda r: tenfold_faster(r) | {"phases": QUICK}),
    "longer than its record accounts for": lambda v: [path.write_text("300") for path in v.launches("elapsed-seconds")],
    "but its launch took": lambda v: v.launches("elapsed-seconds")[0].write_text("1"),
    "the elapsed time of launch": lambda v: v.launches("elapsed-seconds")[0].unlink(),
    "2 launches left no record": lambda v: v.launches("")[0].joinpath("earlier-attempts").write_text("0 124\n0 \n"),
    "does not declare the nodes": lambda v: v.offer(None),
    "it predates rules that the reference keeps": lambda v: v.edit_everywhere(as_the_release_wrote),
    "malformed": lambda v: write_lines(v.folder / "gts-baseline/launches/x/launch.json", [{"schema": 1}]),
}


@pytest.mark.parametrize("fault", GAMES)
def test_a_bid_that_breaks_a_rule_is_refused_by_name(gyrobench, score, fault):
    cheat = Vendor(gyrobench, "cheat")
    GAMES[fault](cheat)
    outcome, (bid,) = score(cheat)
    assert (outcome.status, bid["scores"], "refused cheat.tar.gz" in outcome.err) == (2, {}, True)
    assert any(fault in each for each in bid["faults"]), bid["faults"]


def test_the_other_bids_are_still_scored(gyrobench, score):
    cheat = Vendor(gyrobench, "cheat")
    cheat.run(conditions=["simulated"])
    outcome, (_, honest) = score(cheat, Vendor(gyrobench, "honest"))
    assert "Refused, and so not ranked: cheat." in outcome.out
    assert honest["scores"]["baseline"]["whole"]["value"] == pytest.approx(1)


def repeat_with_a_note(vendor):
    vendor.launches("")[0].joinpath("earlier-attempts").write_text("0 124\n")


def repeat_and_hide_the_note(vendor):
    log = vendor.launches("output.log")[0]
    log.write_text("gyrobench-nemorb: 4 rank(s)\n" + log.read_text())


def repeat_after_a_crash_at_the_end(vendor):
    first, *others = read_lines(vendor.folder / "nemorb-baseline/records.jsonl")
    folder = vendor.folder / "nemorb-baseline/launches" / first["launch_id"]
    (own,) = read_lines(folder / "records.jsonl")
    write_lines(folder / "records.jsonl", [tenfold_faster(own), own])
    (folder / "earlier-attempts").write_text("1 139\n")
    vendor.edit(lambda _: [tenfold_faster(first), first | {"attempt": 2}, *others])
    problem = {"point": first["point"], "status": "failed", "reason": "crashed", "launch_id": first["launch_id"]}
    write_lines(vendor.folder / "nemorb-baseline/problems.jsonl", [{"schema": 1, "voids_record": True, **problem}])


def lose_and_delete_the_folder(vendor):
    point = read_lines(vendor.folder / "nemorb-baseline/records.jsonl")[0]["point"]
    problem = {"schema": 1, "point": point, "status": "failed", "reason": "timed out", "launch_id": "gone"}
    write_lines(vendor.folder / "nemorb-baseline/problems.jsonl", [problem])


@pytest.mark.parametrize(
    "lose",
    [
        lambda v: v.lose(1),
        repeat_with_a_note,
        repeat_and_hide_the_note,
        repeat_after_a_crash_at_the_end,
        lose_and_delete_the_folder,
    ],
)
def test_every_attempt_costs(gyrobench, score, lose):
    vendor = Vendor(gyrobench, "vendor")
    lose(vendor)
    outcome, (bid,) = score(vendor)
    expected = fmean(SPREAD[1:]) * 10 / 9
    assert (bid["entries"][0]["seconds"], "1 launch lost" in outcome.out) == (pytest.approx(expected), True)


def test_slow_launches_cost_but_one_disturbed_launch_does_not(gyrobench, score):
    erratic, disturbed = Vendor(gyrobench, "erratic"), Vendor(gyrobench, "disturbed")
    erratic.run(spread=[1] * 5 + [10] * 4)
    disturbed.run(spread=[*SPREAD[:-1], 100])
    _, (erratic, disturbed) = score(erratic, disturbed)
    assert erratic["deciding_score"]["value"] == pytest.approx((7 / 34) ** 0.75)
    assert disturbed["deciding_score"] == pytest.approx({"value": 1, "low": 0.956, "high": 1.046}, abs=0.001)


def tuner(gyrobench, sources):
    vendor = Vendor(gyrobench, "vendor", sources=sources)
    for program in PROBLEMS:
        vendor.run(program, "tuned", 0.5, "direct", provenance=provenance(commit="theirs"))
        shutil.rmtree(vendor.folder / f"{program}-baseline")
    return vendor


def test_only_the_tuned_tier_may_change_the_timed_work(gyrobench, score):
    faster = {"collectives/step.f90": "faster\n"}
    outcome, (bid,) = score(tuner(gyrobench, faster))
    assert bid["scores"]["tuned"]["whole"]["value"] == pytest.approx(2)
    assert "collectives/step.f90" in outcome.out and "changed sources, which you must read: vendor" in outcome.out
    assert "-as released\n+faster\n" in Path("results/score/figures/vendor.patch").read_text()
    assert "the baseline tier needs the reference's" in score(Vendor(gyrobench, "other", sources=faster))[0].err


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("common/group.f90", "module gb_group\nMPI_MIN\n", "these differ: common/group.f90"),
        ("skeletons/gts/check.f90", "", "no tier may change the measuring code, the checks"),
        ("Makefile", "FFLAGS += -freal-8-real-4", "these differ: Makefile"),
        ("collectives/build.mk", "", "these differ: collectives/build.mk"),
        ("collectives/exchange_plan.f90", "", "these differ: collectives/exchange_plan.f90"),
        ("collectives/own.f90", "MODULE gb_group ! ours\n", "replaces the module gb_group"),
        ("collectives/step.f90", "complex(real32) :: buffer\n", "no tier may change the precision"),
    ],
)
def test_the_tuned_tier_may_change_nothing_else(gyrobench, score, name, text, fault):
    outcome, _ = score(tuner(gyrobench, {name: text}))
    assert (outcome.status, fault in outcome.err) == (2, True), outcome.err


def test_a_reference_must_keep_the_rules_too(gyrobench, score):
    reference = Vendor(gyrobench, "reference")
    reference.run(conditions=["oversubscribed"])
    outcome = gyrobench("score", "x.tar.gz", "--reference", reference.bundle(), "--class", "tender.toml")
    assert (outcome.status, "reference.tar.gz is refused: nemorb-baseline: oversubscribed" in outcome.err) == (2, True)


def test_a_class_can_ask_for_a_network(gyrobench, score):
    Path("tender.toml").write_text("least_nodes = 2" + CLASS)
    assert "needs at least 2" in gyrobench("score", "reference.tar.gz", "--class", "tender.toml").err


@pytest.mark.parametrize(
    ("fault", "changes"),
    [
        ("", {"bytes_off_node": 1536}),
        ("", {"bytes_off_node": 1536, "bytes_sent": 9000, "bytes_direct": 3072, "conditions": ["no-other-halo"]}),
        ("0.00% of its bytes leave the node, and the class needs 40.00%", {}),
        ("leaves it no transpose", {"bytes_off_node": 1536, "conditions": ["no-transpose"]}),
    ],
)
def test_a_class_keeps_the_traffic_on_the_network(gyrobench, fault, changes):
    Path("tender.toml").write_text("least_nodes = 2\nleast_off_node = { nemorb = 0.4, gts = 0 }" + CLASS)
    vendor = Vendor(gyrobench, "vendor", nodes=2)
    vendor.run(**changes)
    outcome = gyrobench("score", vendor.bundle(), "--class", "tender.toml")
    assert (outcome.status, (fault or "50.0%") in outcome.out + outcome.err) == (2 if fault else 0, True), outcome


def test_no_entry_uses_more_nodes_than_are_offered(gyrobench, score):
    vendor = Vendor(gyrobench, "vendor", nodes=4)
    vendor.offer(3)
    assert "it uses 4 nodes, and the bid offers 3" in score(vendor)[0].err


@pytest.mark.parametrize(
    ("keys", "sentence"),
    [
        ("", "The whole score of the tuned tier decides: wide 4.000, narrow 2.000."),
        ("decides = 'per-node'", "The per-node score of the tuned tier decides: narrow 2.000, wide 1.000."),
        ("deciding_tier = 'baseline'", "The whole score of the baseline tier decides: wide 4.000, narrow 1.000."),
    ],
)
def test_the_class_names_the_score_that_decides(gyrobench, score, keys, sentence):
    Path("tender.toml").write_text(keys + CLASS)
    wide, narrow = Vendor(gyrobench, "wide", (0.25, 0.25), nodes=4), Vendor(gyrobench, "narrow")
    for program in PROBLEMS:
        narrow.run(program, "tuned", 0.5, "direct")
    outcome, (wide, _) = score(wide, narrow)
    assert sentence in " ".join(outcome.out.split())
    assert f"wide {wide['deciding_score']['value']:.3f}" in sentence and wide["nodes_offered"] == 4


def test_the_releases_bundle_scores_against_its_like_with_a_note(gyrobench):
    bundle = Path(__file__).parents[1] / "release/308fa92/bundle.tar.gz"
    for reference in ([], ["--reference", bundle]):
        outcome = gyrobench("score", bundle, *reference)
        assert (outcome.status, "bundle predates the rules on" in " ".join(outcome.out.split())) == (0, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "cp1252"])
def test_notes_reach_the_buyer_intact_or_are_refused(gyrobench, encoding):
    Path("tender.toml").write_text(CLASS)
    Path("notes.txt").write_text("Inlet 25 °C", encoding)
    vendor = Vendor(gyrobench, "vendor")
    outcome = gyrobench("bundle", "vendor", "--source", vendor.tree, "--notes", "notes.txt")
    if encoding in ("utf-16-le", "cp1252"):
        assert (outcome.status, "notes.txt is not UTF-8" in outcome.err) == (2, True)
    else:
        assert read_bid(Path("vendor.tar.gz"), load_class("tender.toml")).notes == "Inlet 25 °C"


def test_two_bids_compare_by_skeleton_and_tier(gyrobench):
    one, other = Vendor(gyrobench, "one"), Vendor(gyrobench, "other", nodes=2)
    other.run(seconds=4, variant="alltoall")
    outcome = gyrobench("compare", one.bundle(), other.bundle())
    assert (outcome.status, "The worst is nemorb xor 4×1 against alltoall" in outcome.out) == (1, True)


def test_a_delivered_machine_is_held_to_the_time_that_was_scored(gyrobench):
    """Its median steps are the bid's, but one step in three stalls."""
    bid, delivered = Vendor(gyrobench, "bid"), Vendor(gyrobench, "delivered.1", nodes=2)
    delivered.edit(lambda records: [each | {"step_seconds": [0.5, 20, 0.5]} for each in records])
    outcome = gyrobench("compare", bid.bundle(), delivered.folder)
    assert (outcome.status, "is nemorb xor 4×1, on 2 nodes, not 1, by 600.2%" in outcome.out) == (1, True), outcome.out
    assert Path("results/bid-vs-delivered.1/comparison.json").exists()


def test_the_vendors_own_check_warns_of_a_build_from_changed_files(gyrobench):
    Path("tender.toml").write_text(CLASS)
    vendor = Vendor(gyrobench, "vendor")
    assert "changed files" not in gyrobench("score", vendor.bundle(), "--class", "tender.toml").out
    vendor.run(provenance=provenance(commit="0123456789ab-dirty"))
    assert "changed files (0123456789ab-dirty)" in gyrobench("score", vendor.bundle(), "--class", "tender.toml").out


def test_the_figure_of_many_bids_shows_the_highest_scores(gyrobench):
    size = Path("many.toml")
    size.write_text(CLASS)
    size_class = load_class(str(size))
    reference = read_bid(Path(Vendor(gyrobench, "buyer").bundle()), size_class)
    fast = read_bid(Path(Vendor(gyrobench, "fast", seconds=(0.5, 0.5)).bundle()), size_class)
    bids = [*(replace(reference, path=Path(f"bid-{n}")) for n in range(40)), fast]
    *_, scored = sections(Tender(size_class, reference, bids, scores(bids, reference, size_class.scored)))
    labels = scored.blocks[-1].draw().axes[0].get_legend_handles_labels()[1]
    assert (len(scored.blocks[0].rows), len(labels), labels[0]) == (41, 32, "fast, baseline")
