"""Equations 7 to 10 and Fig. 4 of the GKV paper: how much communication is hidden, and how well the step scales."""

from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.figure import Figure

from gyrobench.base.units import format_seconds, time_unit
from gyrobench.data.results import Measurement, Results
from gyrobench.report import charts
from gyrobench.report.blocks import Block, Paragraph, Section, Table
from gyrobench.report.views import Timed, View, views_of
from gyrobench.stats.estimates import Estimate, estimate
from gyrobench.stats.masking import CONTROL, Halves, masking_rates, shorter_communication

ORDER = 50
PROGRAMS = ("gkv", "fluxtube")

# In the order of the paper's stacks. Computation is pale and communication strong.
PHASE_COLOURS = {
    "field": "#d9c7e8",
    "reduction": "#7b4fa3",
    "stencil": "#b5dfcb",
    "halo": "#00805c",
    "spectral": "#b3d7ee",
    "transpose": "#0061a0",
    "update": "#d4d4d4",
    "progress": "#c4500a",
}
_NO_OVERLAP = (CONTROL, "simultaneous")
_BREAKDOWN = (
    "As Fig. 4 of the GKV paper: the master thread's time in each phase, as a mean over ranks. Strong colours are its "
    "time in MPI, of which progress is its polls between tasks. Where the study has runs of each half, the hatched "
    "part is the communication that overlap hid."
)
_MASKING = (
    "The masking rate is (C + T − step) / T (equation 7), as a median over rounds of launches. C is the variant's own "
    "step under --only compute, since a pipeline can also compute faster, and that is not masking. T is the shorter "
    "of its own step and blocking's under --only communication. Blocking overlaps nothing, so whatever it seems to "
    "mask is error, and is taken off. A step that is longer than C + T masks 0%; its range may be negative. The ideal "
    "for a master that communicates is C + T / threads (equation 9)."
)
_NO_HALVES = (
    'For masking rates, add only = [false, "compute", "communication"] to the study\'s [vary], and have blocking '
    "among its variants."
)
_SCALING = (
    "From m to n cores, each variant against itself: the parallel efficiency m Tm / (n Tn) (equation 8), and the "
    "parallel fraction that Amdahl's law implies (equation 10)."
)


def ideal_step(compute: float, communication: float, threads: int) -> float:
    return compute + communication / threads


def efficiency(m: int, time_m: float, n: int, time_n: float) -> float:
    return m * time_m / (n * time_n)


def parallel_fraction(m: int, time_m: float, n: int, time_n: float) -> float | None:
    denominator = (n - 1) * time_m / n - (m - 1) * time_n / m
    return (time_m - time_n) / denominator if denominator > 0 else None


@dataclass(frozen=True)
class _Overlap:
    compute: float
    communication: float
    rate: Estimate

    @property
    def share(self) -> float:
        return max(0, self.rate.median)


def _halves(results: Results, whole: Measurement) -> Halves | None:
    parts = (results.beside(whole, only="compute"), results.beside(whole, only="communication"), whole)
    times = [part.samples() for part in parts if part]
    return Halves(*times) if len(times) == len(parts) else None


def _overlap(results: Results, point: Timed) -> _Overlap | None:
    baseline = results.beside(point.measurement, variant=CONTROL)
    own, control = _halves(results, point.measurement), baseline and _halves(results, baseline)
    if not own or not control or not point.measurement.records[0].get("bytes_sent"):
        return None
    halves = own.compute, shorter_communication(own, control)
    compute, communication = (estimate(times).median for times in halves)
    return _Overlap(compute, communication, estimate(masking_rates(own, control)))


def sections(results: Results) -> Iterator[Section]:
    for view in views_of(results):
        if any("partial-step" in point.measurement.conditions for point in view.curves[0].points):
            continue
        blocks: list[Block] = [charts.view_plot(view, "cost breakdown", _BREAKDOWN, _draw_breakdown)]
        if rows := list(_masking_rows(view)):
            header = ["At", "Variant", "C", "T", "Step", "Ideal", "Masking rate", "Range", "Conditions"]
            blocks.append(Table(header, rows, _MASKING))
        elif not results.select(only="compute") or not results.select(only="communication", variant=CONTROL):
            blocks.append(Paragraph(_NO_HALVES))
        if view.scales and not view.weak and (rows := list(_scaling_rows(view))):
            header = ["Variant", "m", "n", "Tm", "Tn", "Efficiency", "Parallel fraction", "Conditions"]
            blocks.append(Table(header, rows, _SCALING))
        yield Section(view.heading("Overlap"), blocks)


def _masking_rows(view: View) -> Iterator[list[str]]:
    for curve, point in view.rows:
        if found := _overlap(view.results, point):
            ideal = ideal_step(found.compute, found.communication, point.measurement.point.threads)
            times = map(format_seconds, (found.compute, found.communication, point.time.median, ideal))
            spread = f"{found.rate.low:.0%} to {found.rate.high:.0%}" if found.rate.count > 1 else "one launch"
            yield [view.place(point.x), curve.label, *times, f"{found.share:.0%}", spread, point.conditions]


def _cores(measurement: Measurement) -> int:
    return measurement.point.ranks * measurement.point.threads


def _scaling_rows(view: View) -> Iterator[list[str]]:
    for curve in view.curves:
        first, *rest = curve.points
        for point in rest:
            m, n = _cores(first.measurement), _cores(point.measurement)
            pair = (m, first.time.median, n, point.time.median)
            fraction = parallel_fraction(*pair)
            figures = [f"{efficiency(*pair):.1%}", f"{fraction:.5%}" if fraction and fraction > 0 else "no gain"]
            conditions = ", ".join(sorted({*first.measurement.conditions, *point.measurement.conditions}))
            times = map(format_seconds, (first.time.median, point.time.median))
            yield [curve.label, str(m), str(n), *times, *figures, conditions]


def _draw_breakdown(view: View) -> Figure:
    x = view.xs[-1]
    pairs = view.curves_at(x)
    length, unit = time_unit(max(point.time.median for _, point in pairs))
    figure, (axes,) = charts.view_figure(view, 1, 0.2 + charts.bars_height(len(pairs)), view.place(x))
    for row, (curve, point) in enumerate(pairs):
        start = 0.0
        for phase, colour in PHASE_COLOURS.items():
            if seconds := point.measurement.estimate(f"phases.{phase}.mean"):
                axes.barh(row, seconds.median / length, 0.7, left=start, color=colour, label=phase)
                start += seconds.median / length
        if curve.variant not in _NO_OVERLAP and (found := _overlap(view.results, point)) and found.share > 0:
            hidden = min(1, found.share) * found.communication / length
            axes.barh(row, hidden, 0.7, left=start, fill=False, hatch="////", linewidth=0.5, label="hidden")
            axes.annotate(f" {found.share:.0%}", (start + hidden, row), va="center")
    charts.name_rows(axes, [curve.label for curve, _ in pairs])
    axes.set(xlabel=f"Time per step ({unit})", xlim=(0, 1.08 * axes.dataLim.xmax if axes.patches else 1))
    charts.add_legend(figure)
    return figure
