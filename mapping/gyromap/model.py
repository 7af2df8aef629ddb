"""The time that a placement's messages take: for each round, its busiest link's bytes over that link's bandwidth,
plus the latency of its longest route."""

from dataclasses import dataclass

import numpy as np

from gyromap.allocation import Allocation
from gyromap.base import Ints, Reals
from gyromap.traffic import Traffic

_MESSAGES_AT_ONCE = 2**15  # so that their routes stay in cache
_MOST_LATENCY = 0.1  # as a share of the time, for the model to apply


@dataclass
class Cost:
    """Of one kind of message, over a step."""

    name: str
    link_bytes: Reals
    messages: float = 0
    hops: float = 0
    most_hops: int = 0
    seconds: float = 0

    @property
    def mean_hops(self) -> float:
        return self.hops / self.messages


@dataclass(frozen=True)
class Prediction:
    costs: list[Cost]
    latency_seconds: float  # of `seconds`
    hops_routed: int  # the work that it took

    @property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in self.costs)

    @property
    def bound_by_bandwidth(self) -> bool:
        """If not, the model is only a guide: it adds up latencies that hide behind each other."""
        return self.latency_seconds <= _MOST_LATENCY * self.seconds


def predict(traffic: Traffic, allocation: Allocation, placement: Ints) -> Prediction:
    """A cost's `link_bytes` are for each cable of a link."""
    network, speeds = allocation.network, allocation.speeds
    node_of = allocation.node_of(placement)
    costs = [Cost(name, np.zeros(len(network.widths))) for name in traffic.names]
    starts = np.searchsorted(traffic.rounds, np.arange(len(traffic.repeats) + 1))
    latency_seconds, hops_routed = 0.0, 0
    for number, repeats in enumerate(traffic.repeats.tolist()):
        cost = costs[traffic.kinds[number]]
        loads = np.zeros(len(network.widths))
        most_hops, largest_on_node = 0, 0.0
        for first in range(starts[number], starts[number + 1], _MESSAGES_AT_ONCE):
            part = slice(first, min(first + _MESSAGES_AT_ONCE, starts[number + 1]))
            sizes = traffic.sizes[part]
            messages, links = network.routes(node_of[traffic.sources[part]], node_of[traffic.targets[part]])
            loads += np.bincount(links, sizes[messages], len(loads))
            hops = np.bincount(messages, minlength=len(sizes))
            most_hops = max(most_hops, int(hops.max()))
            largest_on_node = max(largest_on_node, float(sizes[hops == 0].max(initial=0)))
            cost.messages += repeats * len(sizes)
            cost.hops += repeats * len(links)
            hops_routed += len(links) + len(sizes)
        loads /= network.widths
        off_node = float(loads.max()) / speeds.bandwidth + most_hops * speeds.latency
        cost.seconds += repeats * max(off_node, largest_on_node / speeds.node_bandwidth)
        latency_seconds += repeats * most_hops * speeds.latency
        cost.link_bytes += repeats * loads
        cost.most_hops = max(cost.most_hops, most_hops)
    return Prediction(costs, latency_seconds, hops_routed)
