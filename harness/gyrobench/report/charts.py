"""Drawing that sections share. A figure made here carries its title and conditions, so it can stand alone."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import ceil, isfinite, log
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from gyrobench.data.records import KEPT_APART
from gyrobench.report import style
from gyrobench.report.blocks import Plot
from gyrobench.report.views import Curve, Timed, View
from gyrobench.stats.estimates import Estimate

Reading = Callable[[Timed], Estimate | None]  # what a plot shows of a point

SCALING_METHOD = (
    "Medians over launches of the slowest rank's time. A time's whiskers are its interval in the table. "
    "Those of a figure that is relative to the base also hold the base's noise."
)

_CHARACTERS_A_LINE = 105
_LONGEST_LABEL = 60
_MOST_MARKERS = 64  # on a curve; with more points, a band takes the whiskers' place
_LINE_INCHES = 0.16
_DIGIT_INCHES = 0.072
_MARGIN_INCHES = 0.9  # of a panel, beside its data


def new_figure(title: str, conditions: str, panels: int = 1, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    wrapped = partial(textwrap.wrap, width=_CHARACTERS_A_LINE - 10, break_on_hyphens=False)
    lines = wrapped(title) + (wrapped(f"Conditions: {conditions}") if conditions else [])
    figure = Figure(figsize=(style.PAGE_WIDTH, height + _LINE_INCHES * len(lines)), layout="constrained")
    figure.suptitle("\n".join(lines))
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def view_plot(view: View, topic: str, caption: str, figure: Callable[..., Figure], *arguments: Any) -> Plot:
    return Plot(view.heading(topic), caption, partial(figure, view, *arguments), len(view.curves))


def view_figure(view: View, panels: int = 1, height: float = 2.6, topic: str = "") -> tuple[Figure, list[Axes]]:
    size = view.results.size
    settings = ", ".join(part for part in view.title.split(", ") if part not in KEPT_APART)  # the conditions have those
    title = "; ".join(filter(None, [view.results.title, size, settings, "" if size.endswith(f"at {topic}") else topic]))
    return new_figure(title, view.conditions(), panels, height)


def quantities_figure(view: View, panels: int = 1, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    """For `draw`. With a single place on the axis, the title names it, and the bars set the height."""
    if len(view.xs) > 1:
        return view_figure(view, panels, height)
    return view_figure(view, panels, bars_height(len(view.curves)), view.place(view.xs[0]))


def add_legend(figure: Figure) -> None:
    """One legend for all the panels, below them, where it hides no data. The figure grows to hold it."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        entries.update((label, handle) for handle, label in zip(*axes.get_legend_handles_labels(), strict=True))
    if not entries:
        return
    labels = sorted(entries, key=lambda label: label == style.IDEAL["label"])
    rows = ceil(len(labels) / max(1, _CHARACTERS_A_LINE // (max(map(len, labels)) + 8)))
    figure.set_figheight(figure.get_figheight() + _LINE_INCHES * rows + 0.1)
    handles = [entries[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=ceil(len(labels) / rows))


def curve_style(view: View, curve: Curve) -> dict[str, Any]:
    methods = list(dict.fromkeys(each.method for each in view.curves))
    dashes = style.DASHES[methods.index(curve.method) % len(style.DASHES)]
    if not curve.ranked:
        return {"color": style.LIMIT_COLOUR, "linestyle": ":", "marker": "_", "label": f"{curve.label} (limit)"}
    program = view.results.program
    colour, marker = style.colour(program, curve.variant), style.marker(program, curve.variant)
    return {"color": colour, "linestyle": dashes, "marker": marker, "label": curve.label}


def draw(axes: Axes, view: View, quantity: Reading, label: str) -> None:
    (draw_curves if len(view.xs) > 1 else draw_bars)(axes, view, quantity, label)


def draw_limit(axes: Axes, view: View, name: str, places: Mapping[float, Estimate], unit: float, dashes: str) -> None:
    look: dict[str, Any] = {"color": style.LIMIT_COLOUR, "ls": dashes, "linewidth": 0.8, "label": f"{name} (limit)"}
    if len(view.xs) > 1:
        axes.plot(sorted(places), [places[x].median / unit for x in sorted(places)], **look)
    elif places:
        axes.axvline(places[view.xs[0]].median / unit, **look)


def draw_curves(axes: Axes, view: View, quantity: Reading, label: str, curves: Iterable[Curve] | None = None) -> None:
    """Draws a quantity, with its intervals, against the view's axis. A point that has none is left out."""
    for curve in view.curves if curves is None else curves:
        found = [(point.x, value) for point in curve.points if (value := quantity(point))]
        if found:
            xs, values = zip(*found, strict=True)
            look = curve_style(view, curve)
            medians = [value.median for value in values]
            axes.plot(xs, medians, markevery=ceil(len(xs) / _MOST_MARKERS), **look)
            if len(xs) <= _MOST_MARKERS:
                axes.errorbar(xs, medians, whiskers(values), fmt="none", ecolor=look["color"], elinewidth=0.7)
            else:
                lows, highs = [value.low for value in values], [value.high for value in values]
                axes.fill_between(xs, lows, highs, color=look["color"], alpha=0.25, linewidth=0)
    count_axis(axes, view.xs, view.axis_title)
    axes.set_ylabel(label)


def draw_efficiency(axes: Axes, view: View, base: Timed) -> None:
    ranked = [curve for curve in view.curves if curve.ranked]
    draw_curves(axes, view, lambda point: view.efficiency(point, base).times(100), "Efficiency (%)", ranked)
    axes.plot(view.xs, [100] * len(view.xs), **style.IDEAL)
    from_zero(axes)


def draw_bars(axes: Axes, view: View, quantity: Reading, label: str) -> None:
    """As `draw_curves`, for a view that has a single place on its axis."""
    pairs = view.at(view.xs[0])
    for row, (curve, point) in enumerate(pairs):
        if value := quantity(point):
            draw_bar(axes, row, value, color=curve_style(view, curve)["color"], fill=curve.ranked)
        else:  # an empty row would read as zero
            axes.text(0.02, row, "not recorded", va="center", color="0.4", transform=axes.get_yaxis_transform())
    name_rows(axes, [curve_style(view, curve)["label"] for curve, _ in pairs])
    axes.set_xlabel(label)


def draw_bar(axes: Axes, row: int, value: Estimate, **look: Any) -> None:
    axes.barh(row, value.median, 0.7, xerr=whiskers([value]), error_kw={"elinewidth": 0.7}, **look)


def bars_height(rows: int) -> float:
    return 0.7 + 0.2 * rows


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Only the first panel spells the names out."""
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0, labelleft=axes is axes.figure.axes[0])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)


def whiskers(values: Sequence[Estimate]) -> list[list[float]]:
    return [[value.median - value.low for value in values], [value.high - value.median for value in values]]


def count_axis(axes: Axes, xs: Sequence[float], label: str) -> None:
    """A logarithmic axis, ticked where measurements were made, as far as the labels fit."""
    if xs[0] > 0:
        axes.set_xscale("log", base=2)
    scale = log if xs[0] > 0 else float
    digits_that_fit = (style.PAGE_WIDTH / len(axes.figure.axes) - _MARGIN_INCHES) / _DIGIT_INCHES
    digit = (scale(xs[-1]) - scale(xs[0])) / digits_that_fit
    ticks = [xs[-1]]
    for x in reversed(xs[:-1]):
        if scale(ticks[-1]) - scale(x) >= digit * (1 + len(f"{x:.10g}{ticks[-1]:.10g}") / 2):
            ticks.append(x)
    axes.update_datalim([(xs[0], 1), (xs[-1], 1)], updatey=False)
    axes.set_xticks(ticks, [f"{x:.10g}" for x in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)


def from_zero(axes: Axes) -> None:
    """Makes the y axis reach zero. Call it after drawing."""
    if isfinite(axes.dataLim.ymax) and axes.dataLim.ymax > 0:
        axes.set_ylim(min(0, 1.08 * axes.dataLim.ymin), 1.08 * axes.dataLim.ymax)


def logarithmic(axes: Axes, which: Literal["x", "y"] = "y") -> None:
    """Makes an axis logarithmic, with plain numbers on it. Call it after drawing."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axes.get_xlim() if which == "x" else axes.get_ylim()
    if high / low < 6:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.8g}"))
    axis.set_minor_formatter(NullFormatter())


def shortened(label: str) -> str:
    """Leaves the data room beside a user's text."""
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
