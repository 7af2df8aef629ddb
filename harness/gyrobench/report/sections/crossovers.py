"""Every exchange's time against the bytes a pair of ranks, and the sizes at which the lead changes."""

from collections import defaultdict
from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from matplotlib.figure import Figure

from gyrobench.base.options import described
from gyrobench.base.units import format_bytes
from gyrobench.data.results import Results
from gyrobench.report import charts
from gyrobench.report.blocks import Paragraph, Section
from gyrobench.report.views import Curve, Timed, View
from gyrobench.report.winner import beats

ORDER = 5
PROGRAMS = ("transpose",)

_CAPTION = (
    "Medians over launches of the slowest rank's time. A dashed line marks a crossover: on its left one exchange "
    "beats another by the rule that names a winner, and on its right the other beats it."
)


class Crossover(NamedTuple):
    below: float
    before: str
    above: float
    after: str


def sections(results: Results) -> Iterator[Section]:
    for view in _views(results):
        found = crossovers(view)
        changes = [
            f"{each.after} overtakes {each.before} between {format_bytes(each.below)} and {format_bytes(each.above)}"
            for each in found
        ]
        text = "; ".join(changes) if changes else "no change of the lead stands out from the noise"
        caveat = f" Conditions: {view.conditions()}." if view.conditions() else ""
        plot = charts.view_plot(view, "crossovers", _CAPTION, _draw, found)
        yield Section(view.heading("Crossovers"), [Paragraph(f"As the bytes a pair grow, {text}.{caveat}", True), plot])


def _views(results: Results) -> Iterator[View]:
    found: dict[str, dict[str, list[Timed]]] = defaultdict(lambda: defaultdict(list))
    for each in results.points:
        fixed = {key: value for key, value in each.point.axes.items() if key not in ("variant", "pair_bytes")}
        if each.time and (size := each.point.axes.get("pair_bytes")):
            title = ", ".join([described(fixed), *each.kept_apart])
            found[title][each.point.variant].append(Timed(size, each, each.time))
    for title, variants in found.items():
        curves = [Curve(name, "", sorted(points, key=lambda point: point.x)) for name, points in variants.items()]
        view = View(results, "pair_bytes", title, curves)
        if len(view.xs) > 1:
            yield view


def crossovers(view: View) -> list[Crossover]:
    """The lead changes only where the new leader beats the old one, which must have beaten it at a smaller size."""
    places = [(x, {curve.label: point.measurement for curve, point in view.ranking(x)}) for x in view.xs]
    places = [(x, rivals) for x, rivals in places if rivals]
    found, leader, since = [], "", 0
    for number, (x, rivals) in enumerate(places):
        first = next(iter(rivals))
        if leader in rivals and not beats(rivals[first], rivals[leader]):
            continue
        met = [(size, then) for size, then in places[since:number] if {leader, first} <= then.keys()]
        led = [size for size, then in met if beats(then[leader], then[first])]
        if led and leader in rivals:
            found.append(Crossover(led[-1], leader, x, first))
        leader, since = first, number
    return found


def _draw(view: View, found: list[Crossover]) -> Figure:
    figure, (axes,) = charts.view_figure(view, height=3.6)
    charts.draw_curves(axes, view, lambda point: point.time.times(1e6), "Time per exchange (µs)")
    axes.set_xticks(ticks := axes.get_xticks(), map(format_bytes, ticks))
    axes.set_xlabel("Bytes a pair of ranks")
    for each in found:
        middle = sqrt(each.below * each.above)
        axes.axvline(middle, color="0.3", linestyle="--", linewidth=0.7)
        axes.text(
            middle, 0.98, f"{each.before} → {each.after} ", transform=axes.get_xaxis_transform(), rotation=90,
            ha="right", va="top", fontsize="small",
        )  # fmt: skip
    charts.logarithmic(axes)
    charts.add_legend(figure)
    return figure
