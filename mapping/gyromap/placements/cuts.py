"""Placements by recursive cuts: the process grid and the job's nodes are cut into equal parts, again and again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gyromap.allocation import Allocation
from gyromap.base import Ints, prime_factors
from gyromap.plan import Plan
from gyromap.traffic import Traffic

LONGEST = -1


class Cut(NamedTuple):
    axis: int  # of the process grid
    parts: int
    dimension: int  # of the network; or LONGEST, for whichever the parts span furthest
    mirrored: bool = False  # whether every second block is cut from its far end, which folds a ring flat


def place_by_cuts(plan: Plan, allocation: Allocation, slots: Ints, cuts: Sequence[Cut]) -> Ints:
    """`slots` holds one for each rank. Holes do no harm, since slots are counted and not measured."""
    places = allocation.network.coordinates(allocation.node_of(slots))
    along = np.unravel_index(np.arange(plan.ranks), plan.shape, order="F")
    left = list(plan.shape)
    order = np.argsort(allocation.node_of(slots), kind="stable")
    position = np.zeros(plan.ranks, dtype=np.int64)
    blocks = 1
    for cut in cuts:
        rows = order.reshape(blocks, -1)
        dimension = cut.dimension
        if dimension == LONGEST:
            dimension = int(np.ptp(places[:, rows], axis=2).sum(axis=1).argmax())
        order = np.take_along_axis(rows, np.argsort(places[dimension][rows], axis=1, kind="stable"), axis=1).ravel()
        left[cut.axis] //= cut.parts
        block, part = np.divmod(along[cut.axis] // left[cut.axis], cut.parts)
        position = position * cut.parts + np.where(cut.mirrored & (block % 2 == 1), cut.parts - 1 - part, part)
        blocks *= cut.parts
    return slots[order[position]]


def cheapest_cuts(plan: Plan, traffic: Traffic) -> list[Cut]:
    """Each cut is the one that parts the fewest bytes for the blocks that it makes."""
    sample = slice(None, None, 1 + 2 * (len(traffic.sizes) // 400_000))
    weights = traffic.weights[sample]
    sources = np.unravel_index(traffic.sources[sample], plan.shape, order="F")
    targets = np.unravel_index(traffic.targets[sample], plan.shape, order="F")
    left = list(plan.shape)
    cuts = []
    while options := [(axis, prime) for axis, size in enumerate(left) for prime in sorted(set(prime_factors(size)))]:
        parted = [sources[axis] // (left[axis] // n) != targets[axis] // (left[axis] // n) for axis, n in options]
        best = int(np.argmin([weights[mask].sum() / np.log(n) for mask, (_, n) in zip(parted, options, strict=True)]))
        axis, parts = options[best]
        cuts.append(Cut(axis, parts, LONGEST))
        left[axis] //= parts
        weights = np.where(parted[best], 0, weights)
    return cuts


def changed_cuts(cuts: Sequence[Cut], dimensions: int, generator: np.random.Generator) -> list[Cut]:
    """The same cuts, with a few moved, turned or mirrored."""
    changed = list(cuts)
    for _ in range(generator.integers(1, 4)):
        one, other = generator.integers(len(changed), size=2)
        change = generator.integers(4 if dimensions > 1 else 2)
        if change == 0:
            changed.insert(other, changed.pop(one))
        elif change == 1:
            changed[one] = changed[one]._replace(mirrored=not changed[one].mirrored)
        else:
            dimension, axis = int(generator.integers(LONGEST, dimensions)), changed[one].axis
            for place, cut in enumerate(changed):
                if place == one or (change == 3 and cut.axis == axis):
                    changed[place] = cut._replace(dimension=dimension)
    return changed
