"""The segmented mapping of Maeyama et al., section 3.2, for any plan on a torus or mesh of any dimension.

The ranks of one all-to-all fill a box, the segment. Each axis with a shift piles segments along dimensions of its own,
so that neighbours lie in adjacent boxes. The other axes repeat the pile, within the cross-section that the reduction
already spans. Ranks that share a node count as one more dimension, which is free to cross.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import prod

import numpy as np

from gyromap.allocation import Allocation
from gyromap.base import Ints, MappingError, shape_text
from gyromap.model import predict
from gyromap.networks.torus import Torus
from gyromap.plan import Plan
from gyromap.traffic import Traffic

_MOST_LAYOUTS = 3000
_MOST_STEPS = 300_000  # of the search for layouts
_SAMPLED_MESSAGES = 1000
_HOPS_TO_ROUTE = 100_000_000
_MOST_FINALISTS = 100

Factors = tuple[int, ...]  # by dimension, with the ranks of a node first


@dataclass(frozen=True)
class _Layer:
    """Axes of the process grid that are laid out together, around the layers before them."""

    axes: tuple[int, ...]
    size: int
    shifts: bool
    reduces: bool


@dataclass(frozen=True)
class Layout:
    layers: tuple[_Layer, ...]
    factors: tuple[Factors, ...]

    @property
    def extent(self) -> Factors:
        return tuple(map(prod, zip(*self.factors, strict=True)))

    @property
    def segment(self) -> Factors:
        return self.factors[0][1:]

    def places(self, plan: Plan, ranks: Ints) -> Ints:
        """A row for each dimension."""
        along = np.unravel_index(ranks, plan.shape, order="F")
        places = np.zeros((len(self.extent), len(ranks)), dtype=np.int64)
        strides = [1] * len(places)
        for layer, factors in zip(self.layers, self.factors, strict=True):
            index = np.zeros_like(ranks)
            for axis in reversed(layer.axes):
                index = index * plan.shape[axis] + along[axis]
            for dimension, factor in enumerate(factors):
                if factor > 1:
                    index, digit = np.divmod(index, factor)
                    if layer.shifts:  # to and fro, so that a step in the index is a step on the network
                        digit = np.where(index % 2, factor - 1 - digit, digit)
                    places[dimension] += digit * strides[dimension]
                    strides[dimension] *= factor
        return places


def segmented(plan: Plan, traffic: Traffic, allocation: Allocation) -> tuple[Ints, Layout]:
    """Of the layouts that fit, those with the shortest routes go to the model, which picks one."""
    torus = allocation.network
    if not isinstance(torus, Torus):
        raise MappingError(f"the segmented placement needs a torus or a mesh, not {torus.title}; try optimised")
    layers = _layers(plan)
    layouts = _layouts(layers, (allocation.ranks_per_node, *torus.shape))
    corners = {box: _free_corner(allocation, torus, box) for box in {layout.extent[1:] for layout in layouts}}
    fitting = [layout for layout in layouts if corners[layout.extent[1:]] is not None]
    if not fitting:
        raise MappingError(_what_would_fit(layers, layouts, allocation, torus))
    # Half-empty nodes would be faster than linear's full ones only by being more.
    fullest = max(layout.extent[0] for layout in fitting)
    fitting = [layout for layout in fitting if layout.extent[0] == fullest]

    position = np.zeros(torus.nodes, dtype=np.int64)
    position[allocation.nodes] = np.arange(len(allocation.nodes))

    def slots(layout: Layout, ranks: Ints) -> Ints:
        places = layout.places(plan, ranks)
        shifted = places[1:] + np.array(corners[layout.extent[1:]])[:, np.newaxis]
        nodes = np.ravel_multi_index(tuple(shifted), torus.shape, mode="wrap", order="F")
        return np.asarray(position[nodes] * allocation.ranks_per_node + places[0])

    if traffic.sizes.any():
        weights = traffic.weights
        sample = np.random.default_rng(0).choice(len(weights), _SAMPLED_MESSAGES, p=weights / weights.sum())
        ends = np.concatenate([traffic.sources[sample], traffic.targets[sample]])
        fitting.sort(key=lambda each: len(torus.routes(*np.split(allocation.node_of(slots(each, ends)), 2))[0]))

    finalists, work = [], 0
    for layout in fitting[:_MOST_FINALISTS]:
        prediction = predict(traffic, allocation, slots(layout, np.arange(plan.ranks)))
        finalists.append((prediction.seconds, layout))
        work += prediction.hops_routed
        if work > _HOPS_TO_ROUTE:
            break
    _, best = min(finalists, key=lambda finalist: finalist[0])
    return slots(best, np.arange(plan.ranks)), best


def _layers(plan: Plan) -> tuple[_Layer, ...]:
    """The segment, then the axes with shifts, then the rest."""
    segment = plan.segment_axes
    shifting = {axis for kind in plan.messages if kind.pattern == "shift" for axis in kind.axes}
    reducing = {axis for kind in plan.messages if kind.pattern == "reduction" for axis in kind.axes}
    others = [axis for axis, size in enumerate(plan.shape) if axis not in segment and size > 1]
    others.sort(key=lambda axis: axis not in shifting)
    piles = (_Layer((axis,), plan.shape[axis], axis in shifting, axis in reducing) for axis in others)
    return (_Layer(segment, plan.extent(segment), shifts=False, reduces=False), *piles)


def _layouts(layers: tuple[_Layer, ...], room: Factors) -> list[Layout]:
    steps = iter(range(_MOST_STEPS))

    def complete(done: tuple[Factors, ...], left: Factors) -> Iterator[Layout]:
        if len(done) == len(layers):
            yield Layout(layers, done)
            return
        if next(steps, None) is None or prod(left) < prod(layer.size for layer in layers[len(done) :]):
            return
        layer = layers[len(done)]
        allowed = list(left)
        for earlier, factors in zip(layers, done, strict=False):
            if earlier.shifts and (layer.shifts or (layer.reduces and not earlier.reduces)):
                allowed[1:] = [1 if taken > 1 else most for taken, most in zip(factors[1:], allowed[1:], strict=True)]
        for factors in _factorisations(layer.size, tuple(allowed)):
            yield from complete((*done, factors), tuple(a // b for a, b in zip(left, factors, strict=True)))

    return list(islice(complete((), room), _MOST_LAYOUTS))


def _factorisations(number: int, room: Factors) -> list[Factors]:
    """Those that keep most within a node come first, and then the most compact."""
    partial: list[tuple[Factors, int]] = [((), number)]
    divisors = [divisor for divisor in range(1, number + 1) if number % divisor == 0]
    for place, most in enumerate(room):
        beyond = prod(room[place + 1 :])
        partial = [
            ((*factors, divisor), rest // divisor)
            for factors, rest in partial[:_MOST_STEPS]
            for divisor in divisors
            if divisor <= most and rest % divisor == 0 and rest // divisor <= beyond
        ]
    return sorted((factors for factors, _ in partial), key=lambda factors: (-factors[0], sum(factors[1:])))


def _free_corner(allocation: Allocation, torus: Torus, box: Factors) -> Factors | None:
    """Where a box begins that lies wholly on the job's nodes."""
    free = np.isin(np.arange(torus.nodes), allocation.nodes).reshape(torus.shape, order="F")
    for dimension, side in enumerate(box):
        free = np.logical_and.reduce([np.roll(free, -step, dimension) for step in range(side)])
        if not torus.wraps:
            np.moveaxis(free, dimension, 0)[torus.shape[dimension] - side + 1 :] = False
    return tuple(np.argwhere(free)[0]) if free.any() else None


def _what_would_fit(layers: tuple[_Layer, ...], layouts: list[Layout], allocation: Allocation, torus: Torus) -> str:
    if layouts:
        boxes = sorted({layout.extent[1:] for layout in layouts}, key=lambda box: (prod(box), sum(box), box))
        return (
            f"no box of segments fits between the holes of this allocation. One of "
            f"{', '.join(map(shape_text, boxes[:3]))} free nodes would; or try the optimised placement"
        )
    ranks = prod(layer.size for layer in layers)
    shape = torus.shape + (1,) * (sum(layer.shifts for layer in layers) - len(torus.shape))
    roomy = _layouts(layers, (allocation.ranks_per_node, *[ranks] * len(shape)))
    grown = {tuple(map(max, shape, layout.extent[1:])) for layout in roomy}
    nearest = sorted(grown, key=lambda sides: (prod(sides), sum(sides), sides))[:3]
    kind = torus.title.partition(":")[0]
    return (
        f"no box of {layers[0].size} ranks piles up to fit {torus.title}. It would fit "
        f"{' or '.join(f'{kind}:{shape_text(sides)}' for sides in nearest)}; or try the optimised placement"
    )
