from math import prod

import numpy as np

from gyromap.base import Ints, counting_within, shape_text
from gyromap.networks.network import Network, Routes, joined


class Torus(Network):
    """Or a mesh, if it does not wrap. Nodes count along x fastest, and routes take the dimensions in order."""

    def __init__(self, shape: tuple[int, ...], wraps: bool = True) -> None:
        self.shape = shape
        self.wraps = wraps
        self.title = f"{'torus' if wraps else 'mesh'}:{shape_text(shape)}"
        self.nodes = prod(shape)
        self.widths = np.ones(2 * len(shape) * self.nodes)
        self.strides = np.cumprod([1, *shape[:-1]])
        self._places = np.array(np.unravel_index(np.arange(self.nodes), shape, order="F"))

    def coordinates(self, nodes: Ints) -> Ints:
        return self._places[:, nodes]

    def routes(self, sources: Ints, targets: Ints) -> Routes:
        hops = []
        here = sources
        for dimension, (size, stride) in enumerate(zip(self.shape, self.strides, strict=True)):
            start, end = self._places[dimension][sources], self._places[dimension][targets]
            ahead = (end - start) % size
            # Half way round, both ways are as long. SimGrid goes up, except from the middle to 0.
            up = (2 * ahead < size) | ((2 * ahead == size) & (end > 0)) if self.wraps else end > start
            lengths = np.where(up, ahead, (size - ahead) % size)
            # A link is named by its lower end, so a way down is counted upwards from where it ends.
            first_link = (2 * dimension + up) * self.nodes + here - start * stride
            messages = np.repeat(np.arange(len(sources)), lengths)
            places = np.where(up, start, end)[messages] + counting_within(lengths)
            hops.append((messages, first_link[messages] + (np.arange(2 * size) % size * stride)[places]))
            here = here + (end - start) * stride
        return joined(hops)

    def simgrid_topology(self) -> dict[str, str]:
        if not self.wraps:
            return super().simgrid_topology()
        return {"topology": "TORUS", "topo_parameters": ",".join(map(str, self.shape))}
