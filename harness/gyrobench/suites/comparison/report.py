"""A comparison as sentences, tables, a figure and JSON."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import isfinite, log
from statistics import median

from matplotlib.figure import Figure

from gyrobench.base.units import counted, format_seconds, some
from gyrobench.data.differences import differences, period
from gyrobench.data.records import SCHEMA, Record
from gyrobench.report import charts
from gyrobench.report.blocks import Block, Paragraph, Plot, Section, Table
from gyrobench.report.summary import by_cause
from gyrobench.stats.samples import unit_of
from gyrobench.suites.comparison.pairing import Comparison, Entry, Pair

_MOST_ROWS_DRAWN = 60
_LOOKS = {
    "slower": ("#d55e00", "s"),
    "undecided": ("#e69f00", "D"),
    "passed": ("0.35", "o"),
    "faster": ("#0072b2", "^"),
}
_METHOD = (
    "A ratio is that of the two sides' geometric means over launches, or over jobs where launches shared them. "
    "Above 1 is slower. The intervals hold all at once, with 95% confidence."
)


def sections(comparison: Comparison, names: tuple[str, str]) -> Iterator[Section]:
    blocks: list[Block] = [Paragraph(sentence, prominent=True) for sentence in verdict(comparison)]
    if comparison.pairs:
        base = [record for pair in comparison.pairs for record in pair.base.measurement.records]
        new = [record for pair in comparison.pairs for record in pair.new.measurement.records]
        changed = Table(["Fact", "Base", "New"], differences(base, new))
        dates = f"{names[0]} ran {period(base)}, and {names[1]} {period(new)}."
        yield Section("Provenance", [Paragraph(dates), changed if changed.rows else Paragraph("Nothing else differs.")])
        yield Section("Ratios", [Plot("ratios", _METHOD, partial(_draw, comparison, names)), _table(comparison.pairs)])
    left_out = {
        "wrong": comparison.wrong,
        "failed": comparison.failed,
        "lost launch": comparison.lost,
        "lost launch (base)": [
            (pair.base, lost.reason) for pair in comparison.pairs for lost in pair.base.measurement.lost
        ],
        "missing": comparison.missing,
        "added": [(entry, "the base has no such point") for entry in comparison.added],
    }
    table = by_cause((status, entry.title, reason) for status, own in left_out.items() for entry, reason in own)
    if table.rows:
        yield Section("Not compared", [table])
    yield Section("Verdict", blocks)


def verdict(comparison: Comparison) -> Iterator[str]:
    threshold, detect = (f"{100 * share:g}%" for share in (comparison.criteria.threshold, comparison.criteria.detect))
    points = counted(len(comparison.pairs), "point")
    if comparison.wrong:
        yield f"Wrong result on the new side at {counted(len(comparison.wrong), 'point')}."
    if comparison.failed:
        yield f"Crashed or timed out on the new side: {counted(len(comparison.failed), 'point')}."
    if comparison.lost:
        yield f"The new side lost {counted(len(comparison.lost), 'launch')}, so its other times may flatter it."
    if slower := comparison.found("slower"):
        worst = max(slower, key=lambda pair: pair.ratio.value)
        yield (
            f"Slower by more than {threshold}: {len(slower)} of {points}. "
            f"The worst is {worst.title}, by {worst.ratio.value - 1:.1%} in the {worst.figure} step."
        )
    if comparison.missing:
        yield f"Missing: {counted(len(comparison.missing), 'point')} of the base could not be compared."
    if not comparison.pairs:
        yield "The sides have no point in common. If their rank counts differ, try --by nodes or --by problem."
    if erratic := [pair.title for pair in comparison.found("undecided") if not pair.ratio.needed]:
        yield f"A few launches are so slow that they add over {detect} to the new side's time: {some(erratic)}."
    if undecided := [pair for pair in comparison.found("undecided") if pair.ratio.needed]:
        needed = max(pair.ratio.needed or 0 for pair in undecided)
        noisy = any(isfinite(pair.ratio.high) for pair in undecided)
        yield (
            f"Too few launches to rule out a slowdown of {detect} at {len(undecided)} of {points}: "
            f"{'about' if noisy else 'at least'} {needed} launches a side are needed."
        )
    units = {unit_of(side.samples(pair.figure)) for pair in comparison.pairs for side in (pair.base, pair.new)}
    if undecided and "job" in units:
        yield "Launches that share a job count as one, so raise the machine file's 'spread' with them."
    if "allocation" in units:
        yield "Some points ran inside one allocation. Their intervals hold for it alone, and another may differ."
    if comparison.status == 0:
        faster = len(comparison.found("faster"))
        yield (
            f"No significant slowdown past {threshold} in {points}, and one of {detect} is ruled out at each."
            + (f" Faster: {faster}." if faster else "")
        )


def as_json(comparison: Comparison) -> Record:
    def side(entry: Entry, times: list[float]) -> Record:
        measured = {"nodes": entry.nodes, "launches": len(entry.measurement.records), "median_seconds": median(times)}
        measured |= {"independent": len(times), "lost_launches": len(entry.measurement.lost)}
        return vars(entry.measurement.point) | measured

    points = [
        {
            "program": pair.base.results.program.name,
            "base": side(pair.base, pair.times[0]),
            "new": side(pair.new, pair.times[1]),
            "figure": pair.figure,
            "ratio": pair.ratio.value,
            "low": pair.ratio.low or None,
            "high": pair.ratio.high if isfinite(pair.ratio.high) else None,
            "finding": pair.ratio.finding,
            "launches_needed": pair.ratio.needed,
            "conditions": pair.conditions,
        }
        for pair in comparison.pairs
    ]
    return {
        "schema": SCHEMA,
        "status": comparison.status,
        **vars(comparison.criteria),
        "points": points,
        "wrong": [{"point": entry.title, "reason": reason} for entry, reason in comparison.wrong],
        "failed": [{"point": entry.title, "reason": reason} for entry, reason in comparison.failed],
        "missing": [{"point": entry.title, "reason": reason} for entry, reason in comparison.missing],
        "added": [entry.title for entry in comparison.added],
    }


def _table(pairs: Sequence[Pair]) -> Table:
    flagged = any(pair.conditions for pair in pairs)
    rows = [
        [
            pair.title,
            pair.figure,
            *(format_seconds(median(times)) for times in pair.times),
            f"{pair.ratio.value:.3f}",
            f"{pair.ratio.low:.3f}–{pair.ratio.high:.3f}" if isfinite(pair.ratio.high) else "none",
            ", ".join(str(len(times)) for times in pair.times),
            pair.ratio.finding + (f", needs {pair.ratio.needed}" if pair.ratio.needed else ""),
            *([", ".join(pair.conditions)] if flagged else []),
        ]
        for pair in pairs
    ]
    header = ["Point (ranks×threads)", "Step", "Base", "New", "Ratio", "Interval", "Launches or jobs", "Finding"]
    return Table([*header, "Conditions"] if flagged else header, rows)


def _draw(comparison: Comparison, names: tuple[str, str]) -> Figure:
    pairs, title = comparison.pairs, f"{names[1]} against {names[0]}"
    if len(pairs) > _MOST_ROWS_DRAWN:
        title += f": the {_MOST_ROWS_DRAWN} of {len(pairs)} points that matter most"
        urgency = list(_LOOKS)
        pairs = sorted(pairs, key=lambda pair: (urgency.index(pair.ratio.finding), -abs(log(pair.ratio.value))))
        pairs = pairs[:_MOST_ROWS_DRAWN]
    conditions = ", ".join(dict.fromkeys(name for pair in pairs for name in pair.conditions))
    figure, (axes,) = charts.new_figure(title, conditions, 1, 0.8 + 0.15 * len(pairs))
    for row, pair in enumerate(pairs):
        ratio, (colour, marker) = pair.ratio, _LOOKS[pair.ratio.finding]
        if isfinite(ratio.high):
            axes.plot([ratio.low, ratio.high], [row, row], color=colour)
        axes.plot(ratio.value, row, marker, color=colour, label=ratio.finding)
    axes.axvline(1, color="black", linewidth=0.6)
    axes.axvline(1 + comparison.criteria.threshold, color="#d55e00", linestyle=":", label="threshold")
    charts.name_rows(axes, [charts.shortened(pair.title) for pair in pairs])
    charts.logarithmic(axes, "x")
    axes.set_xlabel("New time over base time (×)")
    charts.add_legend(figure)
    return figure
