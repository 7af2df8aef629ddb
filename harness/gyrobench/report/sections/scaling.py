"""Time, speed-up and efficiency, and which variant won."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gyrobench.report import charts
from gyrobench.report.blocks import Paragraph, Plot, Section
from gyrobench.report.style import IDEAL
from gyrobench.report.summary import base_sentence, times_table
from gyrobench.report.verdict import verdict
from gyrobench.report.views import Timed, View, views_of
from gyrobench.results import Results
from gyrobench.units import format_seconds, time_unit

ORDER = 10

_METHOD = "Medians over launches of the slowest rank's time. Whiskers are the intervals in the table."


def sections(results: Results) -> Iterator[Section]:
    for view in views_of(results):
        *smaller, largest = view.xs
        yield Section(
            view.heading("Scaling" if view.scales else "Time"),
            [
                Paragraph(verdict(view, largest), prominent=True),
                Plot(view.heading("scaling"), f"{_METHOD} {base_sentence(view)}", partial(_draw, view)),
                *(Paragraph(verdict(view, x)) for x in smaller),
                times_table(view),
            ],
        )


def _draw(view: View) -> Figure:
    length, unit = time_unit(min(point.time.median for curve in view.curves for point in curve.points))
    label = f"Time per step ({unit})"
    if len(view.xs) == 1:
        figure, (bars,) = charts.view_figure(view, 1, charts.bars_height(len(view.curves)), view.place(view.xs[0]))
        charts.draw_bars(bars, view, lambda point: point.time.times(1 / length), label)
        return figure

    base = view.base()
    figure, panels = charts.view_figure(view, 3 if base else 1)
    charts.draw_curves(panels[0], view, lambda point: point.time.times(1 / length), label)
    if base:
        curve, point = base
        ideal_times = [point.time.median / length * (1 if view.weak else point.x / x) for x in view.xs]
        panels[0].plot(view.xs, ideal_times, **IDEAL)
        _draw_gains(panels[1], panels[2], view, point)
        panels[1].set_title(
            f"Base: {curve.label} on {view.place(point.x)}, {format_seconds(point.time.median)}", fontsize="small"
        )
    charts.logarithmic(panels[0])
    charts.add_legend(figure)
    return figure


def _draw_gains(speedup: Axes, efficiency: Axes, view: View, base: Timed) -> None:
    ranked = [curve for curve in view.curves if curve.ranked]
    label = "Scaled speed-up (×)" if view.weak else "Speed-up (×)"
    charts.draw_curves(speedup, view, lambda point: view.speedup(point, base), label, ranked)
    speedup.plot(view.xs, [x / base.x for x in view.xs], **IDEAL)
    charts.logarithmic(speedup)
    charts.draw_curves(
        efficiency, view, lambda point: view.efficiency(point, base).times(100), "Efficiency (%)", ranked
    )
    efficiency.plot(view.xs, [100] * len(view.xs), **IDEAL)
    efficiency.set_ylim(0, 1.03 * efficiency.get_ylim()[1])
