"""What a step's messages would take on a modelled machine, phase by phase."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gyrobench.base.errors import InputError
from gyrobench.stats.forecast.curves import Curve, Forecast, interpolated
from gyrobench.stats.forecast.loads import Load, load_of_collective, load_of_shifts
from gyrobench.stats.forecast.model import Model
from gyrobench.stats.forecast.timings import ALLREDUCE, ALLTOALL
from gyromap.plan import MessageKind, Plan

NOTHING = Forecast(0, 0, 0)
_LEAST_SPREAD = 1.25  # a step's calls are not those that were measured, even on the same nodes


@dataclass(frozen=True)
class Step:
    """A case on one number of nodes. Each part is a phase's name, and the plan of one collective or of some shifts."""

    nodes: int
    ranks: int
    parts: Sequence[tuple[str, Plan]]
    settings: str = ""  # what had to change for it to run there


def parts_of(plan: Plan) -> Iterator[tuple[str, Plan]]:
    """A program's plan names its messages, and those names stand for phases."""
    shifts = tuple(kind for kind in plan.messages if kind.pattern == "shift")
    yield from ((kind.name, replace(plan, messages=(kind,))) for kind in plan.messages if kind not in shifts)
    if shifts:
        yield " + ".join(dict.fromkeys(kind.name for kind in shifts)), replace(plan, messages=shifts)


def price(model: Model, step: Step) -> dict[str, Forecast]:
    """Each phase's messages, with nothing to hide behind."""
    phases: dict[str, Forecast] = {}
    for phase, plan in step.parts:
        if sent := tuple(kind for kind in plan.messages if kind.calls and plan.extent(kind.axes) > 1):
            cost = _Pricer(model, replace(plan, messages=sent), step.nodes).cost()
            phases[phase] = phases.get(phase, NOTHING) + with_least_spread(cost)
    return phases


def with_least_spread(cost: Forecast) -> Forecast:
    low, high = min(cost.low, cost.seconds / _LEAST_SPREAD), max(cost.high, cost.seconds * _LEAST_SPREAD)
    return replace(cost, low=low, high=high)


class _Pricer:
    def __init__(self, model: Model, plan: Plan, nodes: int) -> None:
        self.model, self.plan, self.nodes = model, plan, nodes
        self.exchanges = self._curve(ALLTOALL)

    def cost(self) -> Forecast:
        kind = self.plan.messages[0]
        if kind.pattern == "shift":
            load, size, rounds = load_of_shifts(self.plan, self.exchanges.topology)
            return _longest(self._within(load, size), self._between(load, size)).times(rounds)
        load = load_of_collective(self.plan, kind, self.exchanges.topology)
        return self._collective(kind, load, max(1, kind.bytes)).times(kind.calls)

    def _collective(self, kind: MessageKind, load: Load, size: float) -> Forecast:
        if kind.pattern == "reduction":
            return self._reduction(load, size)
        if kind.pattern == "gather-scatter":
            return self._within(replace(load, together=min(2, load.together)), size)
        within = self._within(load, size) if kind.between in ("ranks", "on-node") else NOTHING
        return within if kind.between == "on-node" else _longest(within, self._between(load, size))

    def _between(self, load: Load, size: float) -> Forecast:
        """No faster than a lone message."""
        if not load.leaving:
            return NOTHING
        (together,) = self.exchanges.priced(ALLTOALL, load, self.nodes, np.array([size]))
        return _at_least(together, self._lone_message(size, within_node=False))

    def _within(self, load: Load, size: float) -> Forecast:
        """In proportion to an all-to-all on one node. If none was measured, as if the messages left the node."""
        messages = self.plan.ranks_per_node * (load.together - 1)
        if not messages:
            return NOTHING
        run, sizes = self.exchanges.on_one_node(ALLTOALL), np.array([size])
        if run is None or run.load.ranks == 1:
            return self.exchanges.priced(ALLTOALL, Load(2, 1, 2, 2, messages), self.nodes, sizes)[0]
        share = messages / (run.load.ranks * (run.load.ranks - 1))
        seconds = np.maximum(share * interpolated(run, sizes), self._lone_message(size, within_node=True))
        anchors = np.array([min(self.nodes, self.exchanges.most_nodes)])
        return self.exchanges.with_intervals(seconds, sizes, anchors, self.nodes)[0]

    def _reduction(self, load: Load, size: float) -> Forecast:
        """A library may sum within a node first. That saves nothing where a group has a single rank on each node."""
        curve, sizes = self._curve(ALLREDUCE), np.array([size])
        if not load.leaving:
            return curve.priced(ALLREDUCE, load, self.nodes, sizes)[0]
        measured_vectors = curve.costs["byte"] / self.exchanges.costs["byte"]  # that left a node in a round
        share = max(load.together / curve.ranks_per_node, min(1, load.together / measured_vectors))
        (modelled,) = curve.priced(ALLREDUCE, replace(load, leaving=load.leaving * share), self.nodes, sizes)
        # However it is done, each group's vector leaves a node about twice.
        least = replace(load, leaving=load.leaving * 2 * (load.nodes - 1) / load.nodes)
        return _at_least(modelled, self.exchanges.byte_seconds(least, size))

    def _lone_message(self, size: float, *, within_node: bool) -> float:
        curve = self.model.pingpong(within_node=within_node)
        return float(interpolated(curve.runs[0], np.array([size]))[0]) if curve else 0

    def _curve(self, family: str) -> Curve:
        curve = self.model.nearest(family, self.plan.ranks_per_node)
        if curve is None:
            raise InputError(
                f"this case is priced by {family}; measure that on 1, 2 and 4 nodes, as 'gyrobench probe' does"
            )
        return curve


def _longest(*forecasts: Forecast) -> Forecast:
    """Messages within a node and between nodes travel at the same time."""
    longest = max(forecasts, key=lambda each: each.seconds)
    return replace(longest, low=max(each.low for each in forecasts), high=max(each.high for each in forecasts))


def _at_least(forecast: Forecast, seconds: float) -> Forecast:
    return forecast.times(max(1, seconds / forecast.seconds))
