"""Memory and start-up cost, as in section 6 of the NEMORB paper."""

from collections.abc import Callable, Iterator
from functools import partial

from matplotlib.figure import Figure

from gyrobench.base.units import format_bytes, format_seconds
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Quantity, Results, step_time
from gyrobench.report import charts
from gyrobench.report.blocks import Section, Table
from gyrobench.report.views import Timed, View, views_of
from gyrobench.stats.estimates import Estimate

ORDER = 60

_CAPTION = (
    "Memory is the mean over the ranks that ran. Start-up is MPI_Init plus what the first step takes beyond a later "
    "one. Start-up and MPI's memory count only launches in which the variant came first and opened the connections."
)


def start_up(record: Record) -> float | None:
    """The paper's t_init."""
    init, first = dig(record, "setup_seconds.mpi_init"), dig(record, "setup_seconds.first_step")
    later = step_time(record)
    return None if init is None or first is None or later is None else float(init + first - later)


_PANELS: list[tuple[str, Quantity, float]] = [
    ("Program memory (MiB per rank)", "memory.program_bytes", 2**-20),
    ("MPI memory (MiB per rank)", "memory.mpi_bytes", 2**-20),
    ("Start-up (s)", start_up, 1),
]
_COLUMNS: list[tuple[str, Quantity, Callable[[float], str]]] = [
    ("Program memory", "memory.program_bytes", format_bytes),
    ("MPI memory", "memory.mpi_bytes", format_bytes),
    ("Start-up", start_up, format_seconds),
    ("Planning", "setup_seconds.planning", format_seconds),
    ("Sent a step", "bytes_sent", format_bytes),
    ("Off node", "bytes_off_node", format_bytes),
]


def sections(results: Results) -> Iterator[Section]:
    for view in views_of(results):
        plot = charts.view_plot(view, "costs", _CAPTION, _draw)
        yield Section(view.heading("Memory and start-up"), [plot, _table(view)])


def _scaled(source: Quantity, factor: float, point: Timed) -> Estimate | None:
    value = point.measurement.estimate(source)
    return value and value.times(factor)


def _draw(view: View) -> Figure:
    figure, panels = charts.quantities_figure(view, len(_PANELS))
    for axes, (label, source, factor) in zip(panels, _PANELS, strict=True):
        charts.draw(axes, view, partial(_scaled, source, factor), label)
        if len(view.xs) > 1:
            charts.from_zero(axes)
            if not axes.has_data():
                axes.text(0.5, 0.5, "not recorded", ha="center", color="0.4", transform=axes.transAxes)
    charts.add_legend(figure)
    return figure


def _table(view: View) -> Table:
    rows = []
    for curve, point in view.rows:
        each = point.measurement
        cells = [show(value.median) if (value := each.estimate(source)) else "" for _, source, show in _COLUMNS]
        rows.append([view.place(point.x), curve.label, *cells, point.conditions])
    header = ["At", "Variant", *(title for title, _, _ in _COLUMNS), "Conditions"]
    return Table(header, rows, "Memory, start-up and traffic at every point", folded=True)
