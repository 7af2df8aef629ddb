"""The placement that the model likes best, of all that several searches find."""

from collections.abc import Sequence

import numpy as np

from gyromap.allocation import Allocation
from gyromap.base import Ints
from gyromap.model import predict
from gyromap.placements.cuts import changed_cuts, cheapest_cuts, place_by_cuts
from gyromap.placements.partition import place_by_partition
from gyromap.placements.swaps import improve_by_swaps
from gyromap.plan import Plan
from gyromap.traffic import Traffic

# Searches are bounded by their work and not by the clock, so that the same input always gives the same placement.
_HOPS_FOR_CUTS = 60_000_000
_HOPS_FOR_SWAPS = 40_000_000
_TRIALS_A_CUT = 60
_MOST_MESSAGES_FOR_GRAPHS = 1_000_000


def optimised(
    plan: Plan, traffic: Traffic, allocation: Allocation, rivals: Sequence[Ints], slots: Ints, effort: float
) -> Ints:
    """Never worse in the model than any of the `rivals`. Beyond theirs, it uses only `slots`."""

    def seconds(placement: Ints) -> float:
        return predict(traffic, allocation, placement).seconds

    if not traffic.sizes.any():
        return rivals[0]
    # Where the job has nodes to spare, the nodes of each rival are worth a try, as is a compact choice.
    choices = [_compact(allocation, slots, plan.ranks), *(np.sort(rival) for rival in rivals)]
    choices = list({choice.tobytes(): choice for choice in choices}.values())
    candidates = [*rivals, *(_search_cuts(plan, traffic, allocation, each, effort / len(choices)) for each in choices)]
    if len(traffic.sizes) > _MOST_MESSAGES_FOR_GRAPHS:
        return min(candidates, key=seconds)
    best = min([*candidates, place_by_partition(traffic, allocation, choices[0])], key=seconds)
    if allocation.ranks_per_node > 1:  # a gain must not come from spreading over more nodes
        slots = slots[np.isin(allocation.node_of(slots), allocation.node_of(best))]
    return min([best, *improve_by_swaps(traffic, allocation, best, slots, int(effort * _HOPS_FOR_SWAPS))], key=seconds)


def _compact(allocation: Allocation, slots: Ints, ranks: int) -> Ints:
    """The slots in the smallest cube that has a corner where the job's nodes begin."""
    places = allocation.network.coordinates(allocation.node_of(slots))
    reach = (places - places.min(axis=1, keepdims=True)).max(axis=0)
    return np.sort(slots[np.argsort(reach, kind="stable")[:ranks]])


def _search_cuts(plan: Plan, traffic: Traffic, allocation: Allocation, slots: Ints, effort: float) -> Ints:
    """Changes the cuts at random, and keeps each change that does no harm."""
    generator = np.random.default_rng(0)
    dimensions = len(allocation.network.coordinates(allocation.nodes[:1]))
    cuts = trial = cheapest_cuts(plan, traffic)
    best, least, work = slots, np.inf, 0
    for _ in range(1 + int(effort * _TRIALS_A_CUT * len(cuts))):
        placement = place_by_cuts(plan, allocation, slots, trial)
        prediction = predict(traffic, allocation, placement)
        if prediction.seconds <= least:
            cuts, best, least = trial, placement, prediction.seconds
        work += prediction.hops_routed + len(traffic.repeats) * len(allocation.network.widths) // 4
        if work > effort * _HOPS_FOR_CUTS:
            break
        trial = changed_cuts(cuts, dimensions, generator)
    return best
