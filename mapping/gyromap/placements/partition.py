"""A placement from METIS, which needs no grid: it helps where nodes and switches do not divide the axes evenly."""

from typing import TYPE_CHECKING

import numpy as np
import pymetis
from numpy.typing import NDArray

from gyromap.allocation import Allocation
from gyromap.base import Ints
from gyromap.traffic import Traffic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_HEAVIEST_EDGE = 1000  # METIS takes whole numbers


def place_by_partition(traffic: Traffic, allocation: Allocation, slots: Ints) -> Ints:
    """Halves the nodes where they are furthest apart, and the ranks where they talk least, down to single nodes."""
    from scipy.sparse import coo_array, csr_array  # slow to import, and most commands place nothing

    ranks = len(slots)
    graph = csr_array(coo_array((traffic.weights + 1, (traffic.sources, traffic.targets)), shape=(ranks, ranks)))
    graph = graph + graph.T
    graph.data = np.ceil(graph.data * (_HEAVIEST_EDGE / graph.data.max()))
    placement = np.empty(ranks, dtype=np.int64)
    pending = [(np.arange(ranks), graph, slots)]
    while pending:
        members, edges, own = pending.pop()
        if len(own) <= 2 or len(set(allocation.node_of(own))) == 1:
            placement[members] = own
            continue
        halves = _halve_slots(allocation, own)
        first = _halve_graph(edges, len(halves[0]))
        for side, half in zip((first, ~first), halves, strict=True):
            pending.append((members[side], edges[side][:, side], half))
    return placement


def _halve_slots(allocation: Allocation, slots: Ints) -> list[Ints]:
    """Between two slots that are many hops apart, and of those the nearest to the middle."""
    network = allocation.network
    places = network.coordinates(allocation.node_of(slots))
    slots = slots[np.lexsort((allocation.node_of(slots), places[np.ptp(places, axis=1).argmax()]))]
    nodes = allocation.node_of(slots)
    gaps = np.bincount(network.routes(nodes[:-1], nodes[1:])[0], minlength=len(slots) - 1)
    if len(places) > 1:
        gaps = np.minimum(gaps, 1)
    cuts = 1 + np.flatnonzero(gaps == gaps.max())
    return np.split(slots, [cuts[np.abs(2 * cuts - len(slots)).argmin()]])


def _halve_graph(edges: "csr_array", size: int) -> NDArray[np.bool_]:
    """Which vertices form a part of exactly that size."""
    share = size / edges.shape[0]
    _, parts = pymetis.part_graph(
        2,
        pymetis.CSRAdjacency(edges.indptr.astype(np.int64), edges.indices.astype(np.int64)),
        eweights=edges.data.astype(np.int64) if edges.nnz else None,
        tpwgts=[share, 1 - share],
        recursive=True,
        options=pymetis.Options(seed=1, ufactor=1, ncuts=2),
    )
    first: NDArray[np.bool_] = np.array(parts) == 0
    # METIS balances only roughly. The surplus that is tied most to the other side moves there.
    while surplus := int(first.sum()) - size:
        fuller = first if surplus > 0 else ~first
        pull = edges @ np.where(fuller, -1.0, 1.0)
        first[np.where(fuller, pull, -np.inf).argmax()] ^= True
    return first
