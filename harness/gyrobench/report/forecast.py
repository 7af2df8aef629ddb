"""A machine's model and its forecasts, as parts of a page. A forecast is always dashed, in the band of its interval."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gyrobench.base.units import counted, format_bytes, format_seconds, three_figures
from gyrobench.data.scale import ForecastRung
from gyrobench.report import style
from gyrobench.report.blocks import Block, Paragraph, Section, Table
from gyrobench.stats.forecast.curves import Curve, Forecast
from gyrobench.stats.forecast.loads import load_of_benchmark
from gyrobench.stats.forecast.model import Model
from gyrobench.stats.forecast.timings import ALLREDUCE, ALLTOALL, PINGPONG, TRANSPOSE, Statistic

UNTESTED_MARK = "†"
UNTESTED = (
    f"A forecast marked {UNTESTED_MARK} lies further from the measured runs than real machines have tested this "
    "model, so its interval is itself a guess."
)
STEPS_UNTESTED = "No step's forecast has been held against a real machine. Its interval is that of single collectives."
# For each family, the cost that is a latency, and that which gives the rate between nodes.
_LATENCY = {ALLTOALL: "call", ALLREDUCE: "round", PINGPONG: "call"}
_NOT_SEEN = "not seen"


def forecast_of(rung: ForecastRung) -> Forecast:
    return Forecast(rung.seconds, rung.low, rung.high, rung.untested)


def with_interval(forecast: Forecast) -> str:
    ends = f"{format_seconds(forecast.low)} to {format_seconds(forecast.high)}"
    return f"{format_seconds(forecast.seconds)} ({ends}){UNTESTED_MARK if forecast.untested else ''}"


def curve_title(curve: Curve) -> str:
    if curve.family == PINGPONG:
        return "pingpong within a node" if curve.most_nodes == 1 else "pingpong between nodes"
    mean = ", mean over ranks" if curve.statistic == Statistic.mean else ""
    return f"{curve.family}, {counted(curve.ranks_per_node, 'rank')} a node{mean}"


def draw_forecast(
    axes: Axes, forecasts: Mapping[int, Forecast], unit: float = 1, start: tuple[int, float] | None = None, **look: Any
) -> None:
    """Against nodes. The line leaves from `start`, the last measured point."""
    points = {start[0]: Forecast(start[1], start[1], start[1])} if start else {}
    nodes, values = zip(*sorted({**points, **forecasts}.items()), strict=True)
    seconds, low, high = np.array([(each.seconds, each.low, each.high) for each in values]).T / unit
    marked = [place for place, count in enumerate(nodes) if count in forecasts]
    axes.plot(nodes, seconds, linestyle=style.DASHES[1], marker="o", markevery=marked, fillstyle="none", **look)
    axes.fill_between(nodes, low, high, color=look["color"], alpha=0.15, linewidth=0)
    if len(nodes) == 1:
        axes.vlines(nodes, low, high, color=look["color"], linewidth=0.7)


def model_table(model: Model, nodes: int) -> Table:
    return Table(
        ["Operation", "Nodes", "Sizes", "Latency", "Message rate", "Injection rate", f"Taper on {nodes} nodes"],
        [_model_row(curve, nodes) for curve in model.curves],
        "The rates are a node's; an all-reduce's latency and rate are those of a round between nodes. The taper is how "
        "many times slower the largest messages are than under one switch. A cost that is not seen is too small to "
        "show at these sizes.",
    )


def model_section(model: Model, nodes: int) -> Section:
    blocks: list[Block] = [model_table(model, nodes)]
    return Section("The machine's model", [*blocks, *map(Paragraph, caveats(model))])


def caveats(model: Model) -> Iterator[str]:
    if model.conditions:
        yield f"The forecast shares the conditions of its timings: {', '.join(model.conditions)}."
    if any(curve.statistic == Statistic.mean for curve in model.curves):
        yield "Some timings are means over ranks, and so are their forecasts. The slowest rank takes longer."
    if few := [curve_title(curve) for curve in model.curves if curve.family != PINGPONG and curve.most_nodes < 4]:
        yield f"The intervals were tested from 4 measured nodes or more. Measure on 4 nodes: {'; '.join(few)}."
    if any(curve.topology for curve in model.curves):
        yield "The taper is that of the given network with no other job on it, which no real machine has tested."
    yield from (f"{sentence[0].upper()}{sentence[1:]}." for sentence in model.left_out)


def _model_row(curve: Curve, nodes: int) -> Sequence[str]:
    def shown(cost: str, unit: str, scale: float) -> str:
        if cost not in curve.costs:
            return ""
        if not curve.seen(cost):
            return _NOT_SEEN
        return f"{three_figures(1 / curve.costs[cost] / scale)} {unit}" if unit else format_seconds(curve.costs[cost])

    sizes = np.concatenate([run.sizes for run in curve.runs])
    return [
        curve_title(curve),
        ", ".join(map(str, sorted({run.nodes for run in curve.runs}))),
        f"{format_bytes(sizes.min())} to {format_bytes(sizes.max())}",
        shown(_LATENCY.get(curve.family, ""), "", 1),
        shown("message", "million/s", 1e6),
        shown("byte", "GB/s", 1e9),
        "" if curve.family in (PINGPONG, TRANSPOSE) else _taper(curve, nodes, sizes.max()),
    ]


def _taper(curve: Curve, nodes: int, size: float) -> str:
    load = load_of_benchmark(curve.family, nodes, curve.ranks_per_node, curve.topology)
    source = f"{curve.own_weight:.0%} from these runs" if curve.own_weight else "from other machines"
    return f"{curve.taper(load, np.array([size]))[0]:.2f}, {'from the network' if curve.topology else source}"
