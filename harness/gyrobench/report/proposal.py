"""A ladder's scaling plot, and the plot with its table as a page for a proposal."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from gyrobench.base.files import output
from gyrobench.base.units import time_unit
from gyrobench.data.scale import Ladder
from gyrobench.report import charts
from gyrobench.report.blocks import Plot
from gyrobench.report.forecast import draw_forecast, forecast_of
from gyrobench.report.reach import leading_curve, main_view, scope_of
from gyrobench.report.rungs import rungs_table
from gyrobench.report.style import IDEAL, PALETTE, STYLE
from gyrobench.report.summary import base_sentence
from gyrobench.report.tuning import tuning_of
from gyrobench.report.views import Timed, View

_PLOT_INCHES = 2.0
_ROW_INCHES = 0.19
_CAPTION_CHARACTERS = 125


def ladder_plot(view: View, ladder: Ladder) -> Plot:
    caption = f"{charts.SCALING_METHOD} {base_sentence(view)}"
    return charts.view_plot(view, "scaling", caption, _draw, ladder)


def write_proposal(path: Path, ladders: Sequence[Ladder]) -> None:
    """A page for each ladder that has a time which may be ranked."""
    views = [(view, ladder) for ladder in ladders if (view := main_view(ladder)) and leading_curve(view)]
    if not views:
        return
    metadata = {"CreationDate": None}
    with matplotlib.style.context(["default", STYLE]), output(path) as draft, PdfPages(draft, metadata=metadata) as pdf:
        for view, ladder in views:
            pdf.savefig(_with_table(_draw(view, ladder), view), bbox_inches="tight")


def _draw(view: View, ladder: Ladder) -> Figure:
    base, (length, unit) = view.base(), time_unit(median(point.time.median for point in view.points))
    figure, panels = charts.view_figure(view, 2 if base else 1, _PLOT_INCHES)
    times = panels[0]
    charts.draw_curves(times, view, lambda point: point.time.times(1 / length), f"Time per step ({unit})")
    times.get_lines()[0].set_label("your settings")
    times.set_title(f"Times are {scope_of(view.points[0].measurement)}")
    _draw_finalists(times, view, ladder, length)
    xs = [*view.xs, *_draw_outlook(times, view, ladder, length)]
    if base:
        first = base[1]
        times.plot(xs, [first.time.median / length * view.ideal(first.x, x) for x in xs], **IDEAL)
        _draw_efficiency(panels[1], view, first, ladder.efficiency)
    charts.logarithmic(times)
    charts.add_legend(figure)
    return figure


def _draw_finalists(axes: Axes, view: View, ladder: Ladder, length: float) -> None:
    """At the rung of the search, and only those that were shown to gain."""
    if not (tuning := tuning_of(ladder.finalists)):
        return
    x = next(each.x for each in view.points if each.measurement.point.ranks == tuning.own.point.ranks)
    marks = [
        ("best settings", tuning.best is not tuning.own and tuning.best, "s", PALETTE[1]),
        ("with our library", tuning.library_gains and tuning.library, "D", PALETTE[2]),
    ]
    for label, point, marker, colour in marks:
        if point and point.time:
            time = point.time.times(1 / length)
            axes.errorbar(
                x, time.median, charts.whiskers([time]), fmt=marker, color=colour, label=label, elinewidth=0.7
            )


def _draw_outlook(axes: Axes, view: View, ladder: Ladder, length: float) -> list[int]:
    """Gives the places that it adds to the axis."""
    if not ladder.outlook:
        return []
    last = view.at(view.xs[-1])[0][1]
    in_nodes = "nodes" in last.measurement.point.vary
    forecasts = {each.nodes if in_nodes else each.ranks: forecast_of(each) for each in ladder.outlook.rungs}
    draw_forecast(
        axes, forecasts, length, (int(last.x), last.time.median), color="0.35", label="forecast, 80% interval"
    )
    charts.count_axis(axes, [*view.xs, *forecasts], view.axis_title)
    return list(forecasts)


def _draw_efficiency(axes: Axes, view: View, base: Timed, wanted: float) -> None:
    charts.draw_efficiency(axes, view, base)
    axes.get_lines()[0].set_label("your settings")
    axes.axhline(100 * wanted, color="0.3", linestyle="--", linewidth=0.8, label=f"{wanted:.0%} efficiency")
    axes.set_title(f"Against {view.place(base.x)}")


def _with_table(figure: Figure, view: View) -> Figure:
    """The table hangs below the figure, whose page then grows to hold it."""
    table = rungs_table(view)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    figure.legends[0].set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)  # or it would sink with the page's edge
    height = _ROW_INCHES * (len(table.rows) + 1) / figure.get_figheight()
    axes = figure.add_axes((0.02, -height - 0.03, 0.96, height))
    axes.set_axis_off()
    cells = axes.table(
        [row[:-1] for row in table.rows], colLabels=table.header[:-1], bbox=Bbox.unit(), edges="horizontal"
    )
    cells.auto_set_font_size(False)
    cells.auto_set_column_width(range(len(table.header) - 1))
    for cell in cells.get_celld().values():
        cell.set(linewidth=0.3, fontsize=7.5)
        cell.set_text_props(ha="right")
    figure.text(0.02, -height - 0.06, textwrap.fill(table.caption, _CAPTION_CHARACTERS), va="top", fontsize=7.5)
    return figure
