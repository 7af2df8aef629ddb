"""What each placement gains over the linear one, and how well the model foresaw it."""

from collections.abc import Iterator
from itertools import product

from matplotlib.figure import Figure

from gyrobench.base.units import format_seconds, time_unit
from gyrobench.data.records import dig
from gyrobench.data.results import Measurement, Results
from gyrobench.report import charts, views
from gyrobench.report.blocks import Block, Paragraph, Section, Table
from gyrobench.report.style import PALETTE
from gyrobench.report.views import Timed, View, views_of
from gyrobench.stats.estimates import Estimate
from gyromap.placements import PLACEMENTS

ORDER = 15

_MOST_PHASES = 3
_CAPTION = "The step, and its longest phases. Each is on its own slowest rank, and includes waiting for others."
_TABLE_CAPTION = "In brackets: the change from linear, for the same variant. The model predicts communication alone."


def sections(results: Results) -> Iterator[Section]:
    for view in views_of(results):
        if all("placement" in point.measurement.records[0] for point in view.points):
            phases = _longest_phases(view.points)
            plot = charts.view_plot(view, "placement", _CAPTION, _draw, phases)
            blocks: list[Block] = [plot] if len(view.xs) > 1 else []
            blocks += [_table(view, phases), *_joint_gains(view, phases)]
            yield Section(view.heading("Placement"), blocks)


def _seconds(measurement: Measurement, name: str) -> Estimate | None:
    """Of a phase, or of the whole step if none is named."""
    return measurement.estimate(views.phase(name)) if name else measurement.time


def _longest_phases(points: list[Timed]) -> list[str]:
    longest: dict[str, float] = {}
    for point in points:
        for phase in point.phases:
            if (seconds := _seconds(point.measurement, phase)) and seconds.median > 0:
                longest[phase] = max(seconds.median, longest.get(phase, 0))
    return sorted(longest, key=lambda phase: -longest[phase])[:_MOST_PHASES] if len(longest) > 1 else []


def _draw(view: View, phases: list[str]) -> Figure:
    length, unit = time_unit(max(point.time.median for point in view.points))
    figure, panels = charts.view_figure(view, 1 + len(phases))
    variants = list(dict.fromkeys(curve.variant for curve in view.curves))
    for axes, phase in zip(panels, ["", *phases], strict=True):
        for curve in view.curves:
            timed = [(point.x, _seconds(point.measurement, phase)) for point in curve.points]
            found = [(x, seconds) for x, seconds in timed if seconds and seconds.median > 0]
            look = charts.curve_style(view, curve)
            name = dig(curve.points[0].measurement.records[0], "placement.name")
            if len(variants) == 1 and name in PLACEMENTS:  # colour is free to tell placements apart
                look["color"] = PALETTE[PLACEMENTS.index(name)]
            axes.plot([x for x, _ in found], [seconds.median / length for _, seconds in found], **look)
        charts.count_axis(axes, view.xs, view.axis_title)
        if axes.dataLim.ymax > 0:
            charts.logarithmic(axes)
        axes.set_title(phase.replace("_", " ") or "step")
    panels[0].set_ylabel(f"Time per step ({unit})")
    charts.add_legend(figure)
    return figure


def _table(view: View, phases: list[str]) -> Table:
    rows = []
    conditions = {point.conditions for point in view.points}
    for curve, point in view.rows:
        own = point.measurement
        linear = view.results.beside(own, placement="linear")
        times = [_against(own, None if linear is own else linear, phase) for phase in ("", *phases)]
        placement = own.records[0]["placement"]
        predicted = format_seconds(placement["predicted_seconds"])
        rows.append([f"{point.x:.10g}", curve.label, placement["network"], *times, predicted, point.conditions])
    titles = [phase.replace("_", " ").capitalize() for phase in phases]
    header = [view.axis_title, "Variant", "Network", "Step", *titles, "Model", "Conditions"]
    if len(conditions) > 1:
        return Table(header, rows, _TABLE_CAPTION)
    # Their column would not fit on the page.
    return Table(header[:-1], [row[:-1] for row in rows], f"Conditions: {conditions.pop() or 'none'}. {_TABLE_CAPTION}")


def _joint_gains(view: View, phases: list[str]) -> Iterator[Paragraph]:
    """Of the best variant and placement together, over each other variant's linear one: as the GKV paper counts."""
    for x in view.xs:
        ranked = view.ranking(x)
        for (best_curve, best), (curve, point) in product(ranked[:1], ranked[1:]):
            linear = dig(point.measurement.records[0], "placement.name") == "linear"
            if linear and curve.variant != best_curve.variant:
                times = (
                    f"{phase or 'step'} {_against(best.measurement, point.measurement, phase)}"
                    for phase in ("", *phases)
                )
                yield Paragraph(f"At {view.place(x)}, {best_curve.label} against {curve.label}: {', '.join(times)}.")


def _against(own: Measurement, linear: Measurement | None, phase: str) -> str:
    seconds, base = _seconds(own, phase), linear and _seconds(linear, phase)
    if not seconds:
        return ""
    change = f" ({seconds.median / base.median - 1:+.0%})" if base and base.median else ""
    return format_seconds(seconds.median) + change
