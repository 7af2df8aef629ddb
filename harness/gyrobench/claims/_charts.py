"""Figures of an experiment's own measurements."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from matplotlib.figure import Figure

from gyrobench.records import Record
from gyrobench.report import charts
from gyrobench.report.blocks import Plot
from gyrobench.report.views import Timed, View, views_of
from gyrobench.results import Results, step_time
from gyrobench.statistics import Estimate
from gyrobench.units import time_unit

_CAPTION = "Medians over launches, with their intervals. A simulation has one launch, and no noise."

Seconds = Callable[[Record], float | None]
Plots = Callable[[Results], Iterator[Plot]]


def phase(name: str) -> Seconds:
    """Its seconds a step on the slowest rank."""
    return lambda record: (record.get("phases") or {}).get(name, {}).get("max")


def times(panels: Mapping[str, Seconds], axis_label: str = "") -> Plots:
    """A panel for each time: curves along the study's axis, or bars if it has none."""

    def plots(results: Results) -> Iterator[Plot]:
        for view in views_of(results):
            yield Plot(view.title, _CAPTION, partial(_draw, view, panels, axis_label))

    return plots


step_times = times({"Time per step": step_time})


def from_report(topic: str) -> Plots:
    """Those figures of the program's own report whose names start so."""

    def plots(results: Results) -> Iterator[Plot]:
        for section in results.program.sections(results):
            yield from (block for block in section.blocks if isinstance(block, Plot) and block.name.startswith(topic))

    return plots


def _scaled(seconds: Seconds, length: float, point: Timed) -> Estimate | None:
    value = point.measurement.estimate(seconds)
    return value.times(1 / length) if value and value.low > 0 else None


def _draw(view: View, panels: Mapping[str, Seconds], axis_label: str) -> Figure:
    curves = len(view.xs) > 1
    height = 2.3 if curves else charts.bars_height(len(view.curves))
    figure, row = charts.view_figure(view, len(panels), height, "" if curves or view.weak else view.place(view.xs[0]))
    for axes, (name, seconds) in zip(row, panels.items(), strict=True):
        found = (_scaled(seconds, 1, point) for curve in view.curves for point in curve.points)
        length, unit = time_unit(max((value.median for value in found if value), default=1))
        draw = charts.draw_curves if curves else charts.draw_bars
        draw(axes, view, partial(_scaled, seconds, length), f"{name} ({unit})")
        if curves and axes.lines:
            charts.logarithmic(axes)
        if curves and axis_label:
            axes.set_xlabel(axis_label)
    charts.add_legend(figure)
    return figure
