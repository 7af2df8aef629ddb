"""Runs a bid's entries again on the delivered machine, and holds it to the promise.

The bundle is a stranger's. Only numbers and plain words are taken from it: no file, variable, setting or source.
"""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.base.paths import INPUT_OPTIONS
from gyrobench.base.terminal import say
from gyrobench.base.tomlfile import assignments, listed
from gyrobench.base.units import counted, some
from gyrobench.data.bundles import SOURCE, SWEEPS, pack, unpacked
from gyrobench.data.differences import differences
from gyrobench.data.records import SCHEMA, dig
from gyrobench.data.store import read_description
from gyrobench.report.blocks import Paragraph, Section, Table
from gyrobench.report.findings import publish_findings
from gyrobench.running.campaign import STILL_QUEUED
from gyrobench.running.sweep import Sweep
from gyrobench.site.building import named_build
from gyrobench.site.machine import Machine
from gyrobench.site.sources import source_tree
from gyrobench.study.skeletons import TIERS, entry_name, program_of
from gyrobench.suites.procurement import bids, rules
from gyrobench.suites.procurement.classes import SizeClass, keep_class
from gyrobench.suites.procurement.contents import bundle_files, bundled_sources
from gyrobench.suites.procurement.entries import Bid, Entry, read_bid
from gyrobench.suites.procurement.rounds import Campaign
from gyrobench.suites.procurement.score import ratio
from gyrobench.suites.procurement.traffic import planned_faults

Verdict = Literal["failed", "undecided", "passed"]

_STATUS: dict[Verdict, int] = {"failed": 1, "undecided": 3, "passed": 0}  # the gravest first
_PROMISE = "promise.sha256"
_FILE_OPTIONS = {*INPUT_OPTIONS, "wisdom"}
_PLAIN_WORD = re.compile(r"(?ai)[a-z0-9]([\w,-]|\.\d){0,200}")
_SHAPE = ("variant", "ranks", "threads")


@dataclass(frozen=True)
class Finding:
    """Speeds are the delivered machine's over the promised ones."""

    name: str
    speed: float
    low: float
    high: float
    least: float

    @property
    def verdict(self) -> Verdict:
        return "passed" if self.low >= self.least else "failed" if self.high < self.least else "undecided"


def accept_delivery(
    promised: Path, size_class: SizeClass | None, site: Machine, out: Path, tolerance: float, dry_run: bool
) -> int:
    """Gives the exit status. A score may fall short by the share `tolerance`, and one entry by twice that."""
    promise = read_bid(promised, size_class)
    if promise.faults or not promise.size_class:
        raise InputError(f"the promise {promised} is refused: {promise.faults[0]}")
    if promise.unscored and not size_class:
        raise InputError(
            f"{promised} holds {some(promise.unscored, 12, ', ')}, which its own copy of the class leaves out; "
            "give your class with --class"
        )
    size_class = promise.size_class
    bids.check_machine(site)
    if not named_build() and (changed := promise.changed_sources(Bid(out, sources=bundled_sources(source_tree())))):
        raise InputError(
            f"{promised} was run on other sources than these: {some(changed, 5, ', ')}. Unpack it, read its sources, "
            "build them if you trust them, and name that build in GYROBENCH_BUILD"
        )
    _write_studies(promise, size_class, site, out)
    studies = {entry_name(*key): bids.entry_study(size_class, *key, out, site, None, None) for key in promise.entries}
    sweeps = bids.entry_sweeps(size_class, studies, site, out, show=dry_run)
    if not promise.early and (stale := bids.built_otherwise(sweeps, promise.sources)):
        raise InputError(f"{stale} was not built from the promise's sources; build those, and run this again")
    campaign = Campaign.of(sweeps, out)
    keep_class(size_class, out, promise.nodes_offered)
    if faults := [*bids.crowding(sweeps), *bids.unavailable(sweeps)] or list(_misfits(sweeps, promise, size_class)):
        return _publish(promise, Bid(out, faults=faults), [], out)
    if dry_run:
        return 0
    if bids.run_campaign(campaign, sweeps, out):
        return STILL_QUEUED
    if bids.resumable(sweeps):
        say("Undecided: a launch failed, and is charged as in a bid. Run this again to go on.")
        return _STATUS["undecided"]
    return _judge(promise, size_class, out, tolerance)


def _write_studies(promise: Bid, size_class: SizeClass, site: Machine, out: Path) -> None:
    """Once. They are then the buyer's, who may add what was left out."""
    if (out / _PROMISE).exists():
        if (out / _PROMISE).read_text().strip() != promise.checksum:
            raise InputError(f"{out} is for another promise; give another --out")
        return
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; give another --out")
    texts, left_out = {}, set()
    with unpacked(promise.path) as folder:
        for (program, tier), entry in promise.entries.items():
            name, first = entry_name(program, tier), entry.records[0]
            given = read_description(folder / SWEEPS / name)["study"]["options"]
            options = {key: value for key, value in given.items() if key not in _FILE_OPTIONS}
            if odd := [each for each in (first["variant"], *options, *options.values()) if not _is_plain(each)]:
                raise InputError(f"{promise.path}: {name} has {odd[0]!a:.80}, which is no number or plain word")
            left_out |= given.keys() & _FILE_OPTIONS
            left_out |= {key for key in dig(first, "provenance.environment") or () if _is_plain(key)}
            keys = {"program": program_of(program), "variants": first["variant"], "ranks": first["ranks"]}
            options |= {key: value for key, value in size_class.problems[program].items() if key == "deck"}
            keys |= {"threads": first["threads"], "launches": size_class.launches, "timeout": bids.timeout_on(site)}
            texts[f"{name}.toml"] = "\n".join([*assignments(keys), "\n[options]", *assignments(options), ""])
    out.mkdir(parents=True, exist_ok=True)
    for name, text in (*texts.items(), (_PROMISE, f"{promise.checksum}\n")):
        write_output(out / name, text)
    if left_out := left_out - {"OMP_NUM_THREADS"}:
        say(
            f"The bid's files and variables are not taken over: {some(sorted(left_out), 20, ', ')}. "
            f"Those that you trust go in your machine file, or in the studies in {out}."
        )


def _misfits(sweeps: list[Sweep], promise: Bid, size_class: SizeClass) -> Iterator[str]:
    """What the machine file and the plans show, before any time is spent."""
    for sweep, promised in zip(sweeps, promise.entries.values(), strict=True):
        nodes = sweep.launcher.resources(sweep.study.ranks[0], sweep.study.threads[0]).nodes
        faults = chain(_node_faults(nodes, promised), planned_faults(sweep, size_class, nodes))
        yield from (f"{sweep.folder.name}: {fault}" for fault in faults)


def _node_faults(nodes: int, promised: Entry) -> Iterator[str]:
    if nodes > promised.nodes:
        yield f"it needs {nodes} nodes, and the promise was made on {promised.nodes}"


def _is_plain(value: Any) -> bool:
    return all(isinstance(each, int | float) or _PLAIN_WORD.fullmatch(str(each)) for each in listed(value))


def _judge(promise: Bid, size_class: SizeClass, out: Path, tolerance: float) -> int:
    # Read as a bid with the promise's sources, so that the records must show that they were built from those.
    own = bundle_files([out], source_tree(), "", None)
    files = {name: content for name, content in own.items() if not name.startswith(f"{SOURCE}/")}
    files |= {f"{SOURCE}/{name}": content for name, content in promise.sources.items()}
    with tempfile.TemporaryDirectory() as scratch:
        pack(Path(scratch, "delivery.tar.gz"), files)
        delivered = read_bid(Path(scratch, "delivery.tar.gz"), size_class)
    delivered.faults = delivered.faults or list(_broken_promises(delivered, promise))
    findings = [] if delivered.faults else list(_speeds(delivered, promise, size_class, tolerance))
    return _publish(promise, delivered, findings, out)


def _broken_promises(delivered: Bid, promise: Bid) -> Iterator[str]:
    for key, promised in promise.entries.items():
        if not (entry := delivered.entries.get(key)):
            yield f"{entry_name(*key)}: it is missing"
            continue
        ours, theirs = entry.records[0], promised.records[0]
        faults = [f"{part} is {ours[part]}, not {theirs[part]}" for part in _SHAPE if ours[part] != theirs[part]]
        faults += rules.reference_faults(entry.records, theirs, entry.program)
        faults += _node_faults(entry.nodes, promised)
        if promise.early and dig(ours, "provenance.commit") != dig(theirs, "provenance.commit"):  # it has no digest
            faults.append("it was built from other sources than the promise's")
        yield from (f"{entry_name(*key)}: {fault}" for fault in faults)


def _speeds(delivered: Bid, promise: Bid, size_class: SizeClass, tolerance: float) -> Iterator[Finding]:
    def finding(name: str, tier: str, weights: dict[str, float], allowed: float) -> Finding:
        found = ratio(delivered.tier(tier), promise.tier(tier), weights, per_node=False)
        low, high = (found.low, found.high) if found.conclusive else (0, 1e9)
        return Finding(name, found.median, low, high, 1 - allowed)

    for program, tier in promise.entries:
        yield finding(entry_name(program, tier), tier, {program: 1}, 2 * tolerance)
    for tier in filter(promise.tier, TIERS):
        yield finding(f"the {tier} score", tier, size_class.scored, tolerance)


def _publish(promise: Bid, delivered: Bid, findings: list[Finding], out: Path) -> int:
    named = {verdict: [each.name for each in findings if each.verdict == verdict] for verdict in _STATUS}
    verdict = "failed" if delivered.faults else next(each for each in _STATUS if named[each])
    sentences = {
        "failed": f"Failed: slower than promised in {', '.join(named['failed'])}.",
        "undecided": f"Undecided: the times scatter or drift too much to judge {', '.join(named['undecided'])}.",
        "passed": "Passed: every entry and score is as promised, within the tolerance.",
    }
    rows = [
        [each.name, f"{each.speed:.3f} ({each.low:.3f}–{each.high:.3f})", f"{each.least:.3f}", each.verdict]
        for each in findings
    ]
    blocks: list[Table | Paragraph] = [
        Table(["Of", "Speed over the promise (95%)", "Least", "Verdict"], rows),
        Paragraph(sentences[verdict], prominent=True),
    ]
    weights = promise.size_class.scored if promise.size_class else {}
    shares = ", ".join(f"{program} {weight:.0%}" for program, weight in weights.items())
    blocks.append(Paragraph(f"The scores weigh {shares}. Without --class, the vendor's copy gives the weights."))
    if delivered.faults:
        blocks = [
            Table(["Fault"], [[fault] for fault in delivered.faults]),
            Paragraph(f"Failed: it breaks {counted(len(delivered.faults), 'rule')}.", prominent=True),
        ]
    if delivered.records:
        changed = list(differences(promise.records, delivered.records))
        blocks.append(Table(["Fact", "Promised", "Delivered"], changed, "How build and site differ", folded=True))
    facts = {"schema": SCHEMA, "promise": promise.checksum, "verdict": verdict, "faults": delivered.faults}
    facts["weights"] = weights
    facts["findings"] = [asdict(each) | {"verdict": each.verdict} for each in findings]
    title = f"The delivered machine against {promise.label}"
    publish_findings("delivery", title, [Section(title, blocks)], facts, out)
    return _STATUS[verdict]
