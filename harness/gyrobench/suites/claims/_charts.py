"""Figures of an experiment's own measurements."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from matplotlib.figure import Figure

from gyrobench.base.units import time_unit
from gyrobench.data.results import Quantity, Results, step_time
from gyrobench.report import charts, style
from gyrobench.report.blocks import Plot
from gyrobench.report.sections import all_sections
from gyrobench.report.views import Timed, View, views_of

_CAPTION = "Medians over launches, with their intervals."
_SIMULATED = "One launch a point, since a simulation has no noise."
_HALVES = {"compute": "computation, C", "communication": "communication, T", False: "whole step"}

Plots = Callable[[Results], Iterator[Plot]]


def times(panels: Mapping[str, Quantity], axis_label: str = "") -> Plots:
    """A panel for each time: curves along the study's axis, or bars if it has none."""

    def plots(results: Results) -> Iterator[Plot]:
        for view in views_of(results):
            caption = _SIMULATED if "simulated" in view.conditions() else _CAPTION
            yield Plot(view.title, caption, partial(_draw, view, panels, axis_label), len(view.curves))

    return plots


step_times = times({"Time per step": step_time})


def from_report(topic: str) -> Plots:
    """Those figures of the program's own report whose names start so."""

    def plots(results: Results) -> Iterator[Plot]:
        for section in all_sections(results, only_its_own=True):
            yield from (block for block in section.blocks if isinstance(block, Plot) and block.name.startswith(topic))

    return plots


def halves(results: Results) -> Iterator[Plot]:
    if any(each.time for each in results.points):
        yield Plot("halves", _CAPTION, partial(_draw_halves, results))


def _draw_halves(results: Results) -> Figure:
    bars = [
        (each, f"{variant}: {name}", each.time)
        for variant in results.study["variants"]
        for only, name in _HALVES.items()
        for each in results.select(variant=variant, only=only)
        if each.time
    ]
    length, unit = time_unit(max(time.median for *_, time in bars))
    title = "; ".join(filter(None, [results.title, results.machine.get("name"), results.size]))
    conditions = sorted({condition for each, *_ in bars for condition in each.conditions})
    figure, (axes,) = charts.new_figure(title, "; ".join(conditions), height=charts.bars_height(len(bars)))
    for row, (each, _, time) in enumerate(bars):
        charts.draw_bar(axes, row, time.times(1 / length), color=style.colour(results.program, each.point.variant))
    charts.name_rows(axes, [label for _, label, _ in bars])
    axes.set_xlabel(f"Time per step ({unit})")
    return figure


def _draw(view: View, panels: Mapping[str, Quantity], axis_label: str) -> Figure:
    curves = len(view.xs) > 1
    height = 2.3 if curves else charts.bars_height(len(view.curves))
    figure, row = charts.view_figure(view, len(panels), height, "" if curves or view.weak else view.place(view.xs[0]))
    for axes, (name, seconds) in zip(row, panels.items(), strict=True):
        found = (point.positive(seconds) for point in view.points)
        length, unit = time_unit(max((value.median for value in found if value), default=1))
        charts.draw(axes, view, partial(Timed.positive, quantity=seconds, factor=1 / length), f"{name} ({unit})")
        if curves and axes.lines:
            charts.logarithmic(axes)
        if curves and axis_label:
            axes.set_xlabel(axis_label)
    charts.add_legend(figure)
    return figure
