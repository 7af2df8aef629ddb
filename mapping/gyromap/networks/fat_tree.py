from math import prod

import numpy as np

from gyromap.base import Ints, shape_text
from gyromap.networks.network import Network, Routes, joined


class FatTree(Network):
    """`children` of each switch, from the leaves up, and `parents` of each below the top.

    On its way up, a message picks each parent by the number of its destination (D-mod-k).
    """

    def __init__(self, children: tuple[int, ...], parents: tuple[int, ...]) -> None:
        self.children = children
        self.parents = (1, *parents)  # a node has one
        self.title = f"fat-tree:{shape_text(children)}" + (f":{shape_text(parents)}" if parents else "")
        self.nodes = prod(children)
        # For each level of links: the nodes below one subtree, and the links that leave it.
        self._levels = [(prod(children[:level]), prod(self.parents[: level + 1])) for level in range(len(children))]
        self.widths = np.ones(sum(2 * self.nodes // below * leaving for below, leaving in self._levels))

    def routes(self, sources: Ints, targets: Ints) -> Routes:
        hops = []
        first_link = 0
        for below, leaving in self._levels:
            climbing = np.flatnonzero(sources // below != targets // below)
            for ends in (sources, targets):
                hops.append((climbing, first_link + ends[climbing] // below * leaving + targets[climbing] % leaving))
                first_link += self.nodes // below * leaving
        return joined(hops)

    def simgrid_topology(self) -> dict[str, str]:
        rows = [(len(self.children),), self.children, self.parents, (1,) * len(self.children)]
        return {"topology": "FAT_TREE", "topo_parameters": ";".join(",".join(map(str, row)) for row in rows)}
