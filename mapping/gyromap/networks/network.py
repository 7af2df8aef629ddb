from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gyromap.base import Ints, MappingError, Reals

# Each hop of each message: the message's place in the arguments, and the link that it takes.
Routes = tuple[Ints, Ints]


class Network(ABC):
    """Nodes and one-way links, both numbered from 0, with one fixed route for each pair of nodes."""

    title: str
    nodes: int
    widths: Reals  # by link: how many cables it is
    names: Sequence[str] = ()  # by node, if the description gives them

    @abstractmethod
    def routes(self, sources: Ints, targets: Ints) -> Routes:
        """A message from a node to itself has no hops."""

    def coordinates(self, nodes: Ints) -> Ints:
        """A row for each dimension. Nodes that are close in every row are close on the network."""
        return nodes[np.newaxis]

    def check_connected(self, nodes: Ints) -> None:
        return

    def simgrid_topology(self) -> dict[str, str]:
        """The attributes that make a SimGrid cluster this network, with the same node numbers and routes."""
        raise MappingError(f"SimGrid cannot simulate {self.title}; use a torus, a fat-tree or a dragonfly")


def joined(hops: Sequence[Routes]) -> Routes:
    nothing = np.empty(0, dtype=np.int64)
    return np.concatenate([nothing, *(hop[0] for hop in hops)]), np.concatenate([nothing, *(hop[1] for hop in hops)])
