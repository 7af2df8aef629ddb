"""A tree of switches, from Slurm's topology.conf or from `scontrol show topology`."""

from pathlib import Path

import numpy as np

from gyromap.base import Ints, MappingError
from gyromap.networks.network import Network, Routes, joined
from gyromap.topology import read_topology


class SwitchTree(Network):
    """The file counts no cables. So a switch's ways up are pooled, and carry 1/`taper` of what its nodes can send."""

    def __init__(self, path: Path, taper: float) -> None:
        self.title = f"{path.name}, tapered {taper:g}:1"
        reaches = [switch.reached for switch in read_topology(path).values()]
        # Switches that reach the same nodes are parallel, and count as one.
        switches = sorted(dict.fromkeys(map(frozenset, reaches)), key=len)
        above: dict[str, list[int]] = {name: [] for names in reaches for name in names}
        for number, names in enumerate(switches):
            for name in names:
                chain = above[name]
                if not chain or switches[chain[-1]] < names:
                    chain.append(number)

        self.names = sorted(above, key=lambda name: above[name][::-1])
        self.nodes = len(self.names)
        # For each node, itself and its switches upwards, padded with the last.
        chains = [[node, *(self.nodes + switch for switch in above[name])] for node, name in enumerate(self.names)]
        height = max(map(len, chains))
        self._chains = np.array([chain + chain[-1:] * (height - len(chain)) for chain in chains])
        self.widths = np.tile([1.0] * self.nodes + [max(1, len(names) / taper) for names in switches], 2)

    def routes(self, sources: Ints, targets: Ints) -> Routes:
        hops = []
        for first_link, own, other in ((0, sources, targets), (len(self.widths) // 2, targets, sources)):
            others = self._chains[other]
            for steps in self._chains[own].T:
                climbing = np.flatnonzero((others != steps[:, np.newaxis]).all(axis=1))
                hops.append((climbing, first_link + steps[climbing]))
        return joined(hops)

    def check_connected(self, nodes: Ints) -> None:
        apart = nodes[self._chains[nodes, -1] != self._chains[nodes[0], -1]]
        if len(apart):
            raise MappingError(
                f"no switch joins {self.names[nodes[0]]} and {self.names[apart[0]]}; give nodes of one fabric"
            )
