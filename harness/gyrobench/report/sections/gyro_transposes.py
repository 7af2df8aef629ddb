"""Figs. 4 to 6 of the GYRO paper: the rate, the column transpose's time, and its ratio to the bracket's."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gyrobench.base.units import format_seconds, three_figures
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Results
from gyrobench.report import charts
from gyrobench.report.blocks import Block, Section, Table
from gyrobench.report.style import IDEAL
from gyrobench.report.views import Timed, View, views_of
from gyrobench.stats.estimates import Estimate

ORDER = 51
PROGRAMS = ("gyro",)

_RATE = "As Fig. 4 of the GYRO paper, in absolute terms. The ideal line starts from the fastest variant."
_TRANSPOSES = (
    "As Figs. 5 and 6 of the GYRO paper. A step has three column transposes (two fields forward, the bracket back) "
    "and three row transposes. Both are timed alone, from a barrier, so they hold no waiting and no overlap."
)
_TABLE = (
    "Medians over launches of the slowest rank's time. In the step, the columns' time includes waiting for slower "
    "ranks, and under overlapped it leaves out what the bracket hides."
)


def sections(results: Results) -> Iterator[Section]:
    views = views_of(results)
    for view in views:
        blocks: list[Block] = []
        if view.scales and not view.weak:
            blocks.append(charts.view_plot(view, "rate", _RATE, _draw_rate))
        rows = [row for curve, point in view.rows if (row := _row(view, curve.label, point))]
        if rows:
            if len(view.xs) > 1 or len(views) == 1:
                blocks.append(charts.view_plot(view, "transposes", _TRANSPOSES, _draw_transposes))
            header = ["At", "Variant", "Rows", "Columns", "Columns in the step", "Bracket", "Column / bracket"]
            blocks.append(Table(header, rows, _TABLE))
        if blocks:
            yield Section(view.heading("Transposes"), blocks)


def _milliseconds(stage: str, point: Timed) -> Estimate | None:
    return point.positive(f"results.{stage}_seconds", 1000)


def _ratio(point: Timed) -> Estimate | None:
    def of_launch(record: Record) -> float | None:
        column, bracket = dig(record, "results.column_seconds"), dig(record, "results.bracket_seconds")
        return float(column / bracket) if column and bracket else None

    return point.measurement.estimate(of_launch)


def _row(view: View, label: str, point: Timed) -> list[str]:
    ratio = _ratio(point)
    if not ratio:
        return []
    times = [_milliseconds(stage, point) for stage in ("row", "column", "column_in_step", "bracket")]
    shown = [format_seconds(time.median / 1000) if time else "" for time in times]
    place = ", ".join([view.place(point.x), *point.measurement.conditions])
    return [place, label, *shown, three_figures(ratio.median)]


def _draw_rate(view: View) -> Figure:
    figure, (axes,) = charts.view_figure(view)
    charts.draw_curves(axes, view, lambda point: point.time.dividing(1), "Steps a second")
    if base := view.base():
        _, first = base
        axes.plot(view.xs, [x / first.x / first.time.median for x in view.xs], **IDEAL)
    charts.logarithmic(axes)
    charts.add_legend(figure)
    return figure


def _draw_transposes(view: View) -> Figure:
    figure, panels = charts.quantities_figure(view, 3)
    for axes, stage, label in ((panels[0], "column", "Columns, both ways (ms)"), (panels[2], "row", "Rows (ms)")):
        charts.draw(axes, view, partial(_milliseconds, stage), label)
        _draw_limit_and_ideal(axes, view, stage)
    charts.draw(panels[1], view, _ratio, "Column time / bracket time (×)")
    if len(view.xs) > 1:
        charts.from_zero(panels[1])
    charts.add_legend(figure)
    return figure


def _draw_limit_and_ideal(axes: Axes, view: View, stage: str) -> None:
    charts.draw_limit(axes, view, "memcpy", view.limits().get(f"{stage} memcpy", {}), 1e-3, "--")
    if len(view.xs) == 1:
        return
    first = [time.median for _, point in view.at(view.xs[0]) if (time := _milliseconds(stage, point))]
    if view.scales and first:
        axes.plot(view.xs, [min(first) * view.ideal(view.xs[0], x) for x in view.xs], **IDEAL)
    charts.logarithmic(axes)
