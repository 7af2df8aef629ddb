"""Where a step's time goes."""

from collections.abc import Iterator

from matplotlib import colormaps
from matplotlib.figure import Figure

from gyrobench.base.units import format_seconds, time_unit
from gyrobench.data.results import Results
from gyrobench.report import charts
from gyrobench.report.blocks import Section, Table
from gyrobench.report.views import Timed, View, phase, views_of

ORDER = 20

_CAPTION = (
    "Each phase's mean over ranks and steps, as a median over launches. The tick is the slowest rank's median step, "
    "so a gap before it is imbalance, or time outside the phases. A few slow steps can take a bar past it."
)


def sections(results: Results) -> Iterator[Section]:
    views = views_of(results)
    # One order for the whole sweep, so that a phase keeps its colour from figure to figure.
    names = list(dict.fromkeys(name for view in views for point in view.points for name in point.phases))
    for view in views:
        if any(point.phases for point in view.points):
            plot = charts.view_plot(view, "phases", _CAPTION, _draw, names)
            yield Section(view.heading("Phases"), [plot, _table(view)])


def _seconds(point: Timed, name: str, statistic: str) -> float:
    value = point.measurement.estimate(phase(name, statistic))
    return value.median if value else 0.0


def _draw(view: View, names: list[str]) -> Figure:
    xs = sorted({view.xs[0], view.xs[len(view.xs) // 2], view.xs[-1]})
    length, unit = time_unit(max(point.time.median for _, point in view.at(xs[-1])))
    colours = colormaps["Set2" if len(names) <= 8 else "tab20"]
    figure, panels = charts.view_figure(view, len(xs), 0.2 + charts.bars_height(len(view.curves)))
    for axes, x in zip(panels, xs, strict=True):
        for row, point in ((row, p) for row, curve in enumerate(view.curves) for p in curve.points if p.x == x):
            start = 0.0
            for name in sorted(point.phases, key=names.index):
                width = _seconds(point, name, "mean") / length
                label = name.replace("_", " ")
                axes.barh(row, width, 0.7, left=start, color=colours(names.index(name) % colours.N), label=label)
                start += width
            axes.plot(point.time.median / length, row, "k|", markersize=9, label="whole step")
        charts.name_rows(axes, [charts.curve_style(view, curve)["label"] for curve in view.curves])
        axes.set(title=view.place(x), xlabel=f"Time per step ({unit})", xlim=(0, 1.05 * axes.dataLim.xmax))
    charts.add_legend(figure)
    return figure


def _table(view: View) -> Table:
    x = view.xs[-1]
    rows = []
    for curve, point in view.at(x):
        for name in point.phases:
            hosts = [str(phase(name, "slowest_host")(record) or "") for record in point.measurement.records]
            times = [format_seconds(_seconds(point, name, statistic)) for statistic in ("min", "mean", "max")]
            rows.append([curve.label, name, *times, max(hosts, key=hosts.count), point.conditions])
    header = ["Variant", "Phase", "Fastest rank", "Mean", "Slowest rank", "Slowest host", "Conditions"]
    return Table(header, rows, f"Phases over the ranks, at {view.place(x)}", folded=True)
