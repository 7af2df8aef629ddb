"""Scores as sentences, tables, a figure and JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from functools import partial

from matplotlib.figure import Figure

from gyrobench.base.options import described
from gyrobench.base.units import counted, format_seconds
from gyrobench.data.differences import differences, period
from gyrobench.data.records import SCHEMA, Record
from gyrobench.report import charts, style
from gyrobench.report.blocks import Attachment, Block, Paragraph, Plot, Section, Table
from gyrobench.report.tables import values_of
from gyrobench.stats.estimates import Estimate
from gyrobench.study.skeletons import BASELINE, TIERS, TUNED, rules_of, vendors_options
from gyrobench.suites.procurement.classes import SizeClass
from gyrobench.suites.procurement.entries import Bid
from gyrobench.suites.procurement.score import Score, deciding, ratio

_MOST_SCORES_DRAWN = 32
_EARLY = (
    "Made by gyrobench 0.1.0, and held only to its rules: {}. Such a bundle predates the rules on operations, bytes "
    "off the node, logs and elapsed times, the sources' digest, precision, repeated attempts, rounds and the nodes "
    "on offer. Its times are medians over launches, and its intervals leave out drift."
)
_METHOD = "Work a second over the reference's baseline, with 95% intervals. The score is the weighted geometric mean."


@dataclass(frozen=True)
class Tender:
    """Without a reference, bids are only checked and their figures of merit shown."""

    size_class: SizeClass
    reference: Bid | None
    bids: Sequence[Bid]
    scores: Sequence[Score]
    pack: Bid | None = None  # what they were checked against instead

    @property
    def accepted(self) -> list[Bid]:
        return [bid for bid in self.bids if not bid.faults]


def sections(tender: Tender) -> Iterator[Section]:
    reference = tender.reference
    for bid in [*filter(None, [reference]), *tender.accepted]:
        role = "Reference" if bid is reference else "Bid"
        blocks = [*_merits(bid, tender), *(_disclosures(bid, reference) if reference and bid is not reference else ())]
        yield Section(f"{role} {bid.label}" + (f": {bid.name}" if bid.name else ""), blocks)
    if refusals := [[bid.label, fault] for bid in tender.bids for fault in bid.faults]:
        yield Section("Refused", [Table(["Bid", "Fault"], refusals)])
    if tender.scores and reference:
        rows = [
            [each.bid.label, str(each.bid.nodes_offered or ""), each.tier, _figure(each.whole), _figure(each.per_node)]
            for each in tender.scores
        ]
        yield Section(
            f"Scores in class {tender.size_class.name}, against {reference.label}",
            [
                Table(["Bid", "Nodes offered", "Tier", "Whole (95%)", "Per node (95%)"], rows),
                *(
                    Paragraph(sentence, prominent=True)
                    for sentence in (_decision(tender), *_rankings(tender), *_caveats(tender, reference))
                ),
                Plot("score", _METHOD, partial(_draw, tender, reference)),
            ],
        )
    elif tender.accepted:
        names = ", ".join(bid.label for bid in tender.accepted)
        checked = "A score, and the check of sources and answers, need --reference."
        if tender.pack and tender.pack.entries:
            checked = "Their sources and answers are the pack's, as far as the rules ask."
        elif tender.pack:
            checked = "Their sources were checked, but the pack has no answers."
        sentence = f"Within the rules of class {tender.size_class.name}: {names}. {checked}"
        yield Section("Verdict", [Paragraph(each, prominent=True) for each in (sentence, *_doubts(tender))])


def _caveats(tender: Tender, reference: Bid) -> Iterator[str]:
    """The page opens with the scores, so what qualifies them is repeated there."""
    if refused := [bid.label for bid in tender.bids if bid.faults]:
        yield f"Refused, and so not ranked: {', '.join(refused)}."
    if changed := [bid.label for bid in tender.accepted if bid.changed_sources(reference)]:
        yield f"Scored on changed sources, which you must read: {', '.join(changed)}."
    yield from _early([reference, *tender.accepted])


def _early(bids: Sequence[Bid]) -> Iterator[str]:
    if labels := dict.fromkeys(bid.label for bid in bids if bid.early):
        yield _EARLY.format(", ".join(labels))


def _decision(tender: Tender) -> str:
    size_class = tender.size_class
    found = [(score.bid.label, figure) for score, figure in deciding(tender.scores, size_class)]
    listed = ", ".join(f"{label} {figure.median:.3f}" for label, figure in found) or "no bid has one"
    return f"The {size_class.decides} score of the {size_class.deciding_tier} tier decides: {listed}."


def _doubts(tender: Tender) -> Iterator[str]:
    """What the buyer's reference is likely to refuse, while the vendor can still mend it."""
    yield from _early(tender.accepted)
    for bid in tender.accepted:
        for commit in values_of((each.records[0] for each in bid.tier(BASELINE).values()), "provenance.commit"):
            if commit.endswith("-dirty"):
                yield f"{bid.label}'s baseline was built from changed files ({commit}); it needs the buyer's commit."


def _figure(figure: Estimate) -> str:
    doubt = "" if figure.conclusive else f"; only {figure.coverage:.0%}, from {counted(figure.count, figure.noun)}"
    return f"{figure.median:.3f} ({figure.low:.3f}–{figure.high:.3f}{doubt})"


def _spelt(figure: Estimate) -> Record:
    return {"value": figure.median, "low": figure.low, "high": figure.high}


def _merits(bid: Bid, tender: Tender) -> Iterator[Block]:
    rows, choices = [], []
    for (program, tier), entry in bid.entries.items():
        if bid is tender.reference and tier != BASELINE:
            continue
        first, merit = entry.records[0], entry.merit
        chosen = values_of(entry.records, "results.chosen")
        remarks = values_of(entry.records, "conditions")
        remarks += [f"{counted(entry.lost, 'launch')} lost"] if entry.lost else []
        rows.append(
            [
                program,
                tier,
                first["variant"] + (f" ({', '.join(chosen)})" if chosen else ""),
                f"{first['ranks']}×{first['threads']}",
                str(entry.nodes),
                f"{entry.off_node_share:.1%}",
                format_seconds(entry.seconds.median),
                f"{merit.median:.4g} {rules_of(program).unit}/s",
                f"{merit.low / merit.median - 1:+.1%} {merit.high / merit.median - 1:+.1%}",
                ", ".join(remarks),
            ]
        )
        tuning = {key: value for key, value in first["parameters"].items() if key in vendors_options(program) and value}
        choices.append([program, tier, described(tuning)])
    header = [
        "Skeleton",
        "Tier",
        "Variant",
        "Ranks×threads",
        "Nodes",
        "Bytes off node",
        "Mean step",
        "Figure of merit",
        "Interval",
        "Remarks",
    ]
    yield Table(header, rows, f"Run {period(bid.records)}. SHA-256 {bid.checksum}")
    yield Table(["Skeleton", "Tier", "Options"], choices, "The options chosen", folded=True)
    if bid.notes:
        yield Table(["Notes"], [[line] for line in bid.notes.splitlines()], "The vendor's notes", folded=True)


def _disclosures(bid: Bid, reference: Bid) -> Iterator[Block]:
    rows = [row for row in differences(reference.records, bid.records) if not row[0].startswith("parameters.")]
    yield Table(["Fact", "Reference", "Bid"], rows, "How its build and site differ from the reference's", folded=True)
    if changed := bid.changed_sources(reference):
        yield Paragraph(f"Read the source changes before you trust this bid: {', '.join(changed)}.", prominent=True)
        patch = "".join(
            line
            for name in changed
            for line in unified_diff(
                _lines(reference.sources, name), _lines(bid.sources, name), f"a/{name}", f"b/{name}"
            )
        )
        yield Attachment(f"{bid.label}.patch", "The source changes", patch.encode())


def _lines(sources: Mapping[str, bytes], name: str) -> list[str]:
    return [line + "\n" for line in sources.get(name, b"").decode(errors="backslashreplace").splitlines()]


def _rankings(tender: Tender) -> Iterator[str]:
    """Bids are set against each other directly: the reference's noise is common to them, and cancels."""
    for tier in TIERS:
        rivals = [score for score in tender.scores if score.tier == tier]
        if tier == TUNED and rivals:  # a bid that tuned nothing stays in the race, with its baseline
            rivals += [score for score in tender.scores if not score.bid.tier(TUNED)]
        for measure, per_node in (("whole", False), ("per node", True)) if len(rivals) > 1 else ():
            best, *others = sorted(rivals, key=lambda score: -(score.per_node if per_node else score.whole).median)
            leads = [
                ratio(best.bid.tier(best.tier), other.bid.tier(other.tier), tender.size_class.scored, per_node=per_node)
                for other in others
            ]
            close = [
                other.bid.label
                for other, lead in zip(others, leads, strict=True)
                if lead.low <= 1 or not lead.conclusive
            ]
            yield f"{tier.capitalize()}, {measure}: " + (
                f"the intervals cannot separate {best.bid.label} from {', '.join(close)}."
                if close
                else f"{best.bid.label} leads {others[0].bid.label} by a factor of {_figure(leads[0])}."
            )


def _draw(tender: Tender, reference: Bid) -> Figure:
    weights, base = tender.size_class.scored, reference.tier(BASELINE)
    parts = [*({program: 1.0} for program in weights), weights]
    entries = [*base.values(), *(entry for bid in tender.accepted for entry in bid.entries.values())]
    scores, title = tender.scores, f"Class {tender.size_class.name}, against {reference.label}"
    if len(scores) > _MOST_SCORES_DRAWN:
        title += f": the {_MOST_SCORES_DRAWN} highest of {len(scores)} whole scores"
        scores = sorted(scores, key=lambda score: -score.whole.median)[:_MOST_SCORES_DRAWN]
    figure, panels = charts.new_figure(
        title,
        ", ".join(values_of((record for entry in entries for record in entry.records), "conditions")),
        2,
        0.9 + len(parts) * (0.12 + 0.09 * len(scores)),
    )
    for axes, per_node in zip(panels, (False, True), strict=True):
        for place, score in enumerate(scores):
            found = [ratio(score.bid.tier(score.tier), base, part, per_node=per_node) for part in parts]
            colour = style.PALETTE[[bid.path for bid in tender.bids].index(score.bid.path) % len(style.PALETTE)]
            axes.errorbar(
                [each.median for each in found],
                [row + 0.7 * ((place + 0.5) / len(scores) - 0.5) for row in range(len(parts))],
                xerr=charts.whiskers(found),
                fmt="o" if score.tier == BASELINE else "s",
                color=colour,
                markerfacecolor="white" if score.tier == BASELINE else colour,
                elinewidth=0.7,
                label=f"{charts.shortened(score.bid.label)}, {score.tier}",
            )
        axes.axvline(1, color="black", linewidth=0.6)
        axes.axhspan(len(weights) - 0.5, len(weights) + 0.6, color="0.94", zorder=0)
        charts.name_rows(axes, [*(f"{program} ({weight:.0%})" for program, weight in weights.items()), "Score"])
        charts.logarithmic(axes, "x")
        axes.set(title="Per node" if per_node else "Whole", xlabel="Work a second, over the reference's (×)")
    charts.add_legend(figure)
    return figure


def as_json(tender: Tender) -> Record:
    def summary(bid: Bid) -> Record:
        own = [score for score in tender.scores if score.bid is bid]
        entries = [
            {
                "program": entry.program,
                "tier": entry.tier,
                **{key: entry.records[0][key] for key in ("variant", "ranks", "threads", "nodes")},
                "off_node_share": entry.off_node_share,
                "work": entry.work,
                "seconds": entry.seconds.median,
                "merit": _spelt(entry.merit),
                "coverage": entry.merit.coverage,
                "lost_launches": entry.lost,
                "conditions": values_of(entry.records, "conditions"),
            }
            for entry in bid.entries.values()
        ]
        return {
            "file": str(bid.path),
            "sha256": bid.checksum,
            "name": bid.name,
            "nodes_offered": bid.nodes_offered,
            "predates_rules": bid.early,
            "deciding_score": next((_spelt(figure) for _, figure in deciding(own, tender.size_class)), None),
            "faults": bid.faults,
            "entries": [] if bid.faults else entries,
            "scores": {score.tier: {"whole": _spelt(score.whole), "per_node": _spelt(score.per_node)} for score in own},
        }

    return {
        "schema": SCHEMA,
        "class": tender.size_class.name,
        "weights": tender.size_class.scored,
        "decides": {"score": tender.size_class.decides, "tier": tender.size_class.deciding_tier},
        "reference": tender.reference and summary(tender.reference),
        "bids": [summary(bid) for bid in tender.bids],
    }
