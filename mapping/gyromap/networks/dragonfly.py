import numpy as np

from gyromap.base import Ints, MappingError
from gyromap.networks.network import Network, Routes, joined


class Dragonfly(Network):
    """Groups of routers, joined all to all at both levels, with minimal routes.

    A group's `cables` to group g all leave from its router g, counting round.
    """

    def __init__(self, per_router: int, routers: int, groups: int, cables: int) -> None:
        self.per_router, self.routers, self.groups, self.cables = per_router, routers, groups, cables
        self.title = f"dragonfly:{per_router}x{routers}x{groups}:{cables}"
        self.nodes = per_router * routers * groups
        self._first_global = 2 * self.nodes + groups * routers**2
        self.widths = np.ones(self._first_global + groups**2)
        self.widths[self._first_global :] = cables

    def routes(self, sources: Ints, targets: Ints) -> Routes:
        group, router = np.divmod(sources // self.per_router, self.routers)
        last_group, last_router = np.divmod(targets // self.per_router, self.routers)
        far = group != last_group
        leaves_at = np.where(far, last_group % self.routers, router)
        enters_at = np.where(far, group % self.routers, router)
        steps = [
            (sources != targets, sources),
            (router != leaves_at, self._local(group, router, leaves_at)),
            (far, self._first_global + group * self.groups + last_group),
            (enters_at != last_router, self._local(last_group, enters_at, last_router)),
            (sources != targets, self.nodes + targets),
        ]
        return joined([(np.flatnonzero(taken), links[taken]) for taken, links in steps])

    def _local(self, group: Ints, start: Ints, end: Ints) -> Ints:
        return np.asarray(2 * self.nodes + (group * self.routers + start) * self.routers + end)

    def simgrid_topology(self) -> dict[str, str]:
        if self.groups > self.routers:
            raise MappingError(f"SimGrid cannot simulate {self.title}: it needs no more groups than routers a group")
        levels = f"{self.groups},{self.cables};1,1;{self.routers},1;{self.per_router}"
        return {"topology": "DRAGONFLY", "topo_parameters": levels}
