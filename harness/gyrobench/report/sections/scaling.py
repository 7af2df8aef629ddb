"""Time, speed-up and efficiency, and which variant won."""

from collections.abc import Iterator
from itertools import cycle
from statistics import median

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gyrobench.base.units import format_seconds, time_unit
from gyrobench.data.results import Results
from gyrobench.data.scale import Ladder
from gyrobench.report import charts
from gyrobench.report.blocks import Block, Paragraph, Plot, Section
from gyrobench.report.reach import main_view
from gyrobench.report.style import IDEAL
from gyrobench.report.summary import base_sentence, times_table
from gyrobench.report.views import Timed, View, views_of
from gyrobench.report.winner import distances_to_limits, winner_sentence

ORDER = 10


def sections(results: Results) -> Iterator[Section]:
    """The main view's plot and last winner open the page, and a ladder has nothing else to show."""
    for view in [] if isinstance(results, Ladder) else views_of(results):
        *smaller, largest = view.xs
        lead: list[Block] = [Paragraph(winner_sentence(view, largest), prominent=True), scaling_plot(view)]
        yield Section(
            view.heading("Scaling" if view.scales else "Time"),
            [
                *([] if view is main_view(results) else lead),
                *(Paragraph(winner_sentence(view, x)) for x in smaller),
                *map(Paragraph, distances_to_limits(view, largest)),
                times_table(view),
            ],
        )


def scaling_plot(view: View) -> Plot:
    caption = " ".join([charts.SCALING_METHOD, base_sentence(view), *_shape_notes(view)])
    return charts.view_plot(view, "scaling", caption, _draw)


def _shape_notes(view: View) -> list[str]:
    shapes = dict.fromkeys(curve.variant for curve in view.curves if curve.variant in view.results.program.shapes)
    return [f"{name} is shown at the ranks and threads of a flat launch on the same cores." for name in shapes]


def _draw(view: View) -> Figure:
    base, (length, unit) = view.base(), time_unit(median(point.time.median for point in view.points))
    figure, panels = charts.quantities_figure(view, 3 if base else 1)
    charts.draw(panels[0], view, lambda point: point.time.times(1 / length), f"Time per step ({unit})")
    for (name, places), dashes in zip(view.step_limits().items(), cycle(("--", "-."))):
        charts.draw_limit(panels[0], view, name, places, length, dashes)
    if base:
        curve, point = base
        ideal_times = [point.time.median / length * view.ideal(point.x, x) for x in view.xs]
        panels[0].plot(view.xs, ideal_times, **IDEAL)
        _draw_speedup(panels[1], view, point)
        charts.draw_efficiency(panels[2], view, point)
        base_title = f"Base: {curve.label}\non {view.place(point.x)}, {format_seconds(point.time.median)}"
        panels[1].set_title(base_title, fontsize="small")
    if len(view.xs) > 1:
        charts.logarithmic(panels[0])
    charts.add_legend(figure)
    return figure


def _draw_speedup(axes: Axes, view: View, base: Timed) -> None:
    ranked = [curve for curve in view.curves if curve.ranked]
    label = "Scaled speed-up (×)" if view.weak else "Speed-up (×)"
    charts.draw_curves(axes, view, lambda point: view.speedup(point, base), label, ranked)
    axes.plot(view.xs, [x / base.x for x in view.xs], **IDEAL)
    charts.logarithmic(axes)
