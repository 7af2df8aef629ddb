"""A placement as the file that a launcher reads."""

from collections.abc import Callable, Iterable
from xml.sax.saxutils import quoteattr

import numpy as np

from gyromap.allocation import Allocation
from gyromap.base import Ints, MappingError
from gyromap.networks.torus import Torus

_SIMULATED_HOST = "node-"


def _rank_map(allocation: Allocation, slots: Ints, cores: int) -> Iterable[str]:
    if allocation.names:
        return _slurm(allocation, slots, cores)
    return map(str, _launch_order(allocation, slots, "rank-map without host names"))


def _open_mpi(allocation: Allocation, slots: Ints, cores: int) -> Iterable[str]:
    for rank, slot in enumerate(slots.tolist()):
        position, seat = divmod(slot, allocation.ranks_per_node)
        host = allocation.names[allocation.nodes[position]] if allocation.names else f"+n{position}"
        own = f"{seat * cores}-{(seat + 1) * cores - 1}" if cores > 1 else seat
        yield f"rank {rank}={host} slot={own}"


def _slurm(allocation: Allocation, slots: Ints, cores: int) -> Iterable[str]:
    if not allocation.names:
        raise MappingError(f"slurm needs host names; give --hosts, such as 'n[1-{allocation.network.nodes}]'")
    return (allocation.names[node] for node in allocation.node_of(slots))


def _cray(allocation: Allocation, slots: Ints, cores: int) -> Iterable[str]:
    """The inverse of the others: the ranks, in the order of their slots."""
    ranks = np.argsort(_launch_order(allocation, slots, "cray")).tolist()
    step = allocation.ranks_per_node
    return (",".join(map(str, ranks[first : first + step])) for first in range(0, len(ranks), step))


def _fujitsu(allocation: Allocation, slots: Ints, cores: int) -> Iterable[str]:
    network = allocation.network
    if not isinstance(network, Torus) or len(network.shape) > 3:
        raise MappingError(f"fujitsu needs the job's own torus of up to three dimensions, not {network.title}")
    return (f"({','.join(map(str, place))})" for place in network.coordinates(allocation.node_of(slots)).T.tolist())


def _simgrid(allocation: Allocation, slots: Ints, cores: int) -> Iterable[str]:
    return (f"{_SIMULATED_HOST}{node}" for node in allocation.node_of(slots))


def _launch_order(allocation: Allocation, slots: Ints, what: str) -> Ints:
    if slots.max() >= len(slots):
        needed = -(-len(slots) // allocation.ranks_per_node)
        raise MappingError(f"{what} can only reorder the slots that a launcher fills; list {needed} full nodes")
    return slots


FORMATS: dict[str, Callable[[Allocation, Ints, int], Iterable[str]]] = {
    "rank-map": _rank_map,
    "openmpi": _open_mpi,
    "slurm": _slurm,
    "cray": _cray,
    "fujitsu": _fujitsu,
    "simgrid": _simgrid,
}


def placement_file(name: str, allocation: Allocation, slots: Ints, cores_per_rank: int = 1) -> str:
    return "".join(f"{line}\n" for line in FORMATS[name](allocation, slots, cores_per_rank))


def only_reorders(name: str, allocation: Allocation) -> bool:
    """Whether the format cannot choose nodes, but only deal out the slots that the launcher fills."""
    return name == "cray" or (name == "rank-map" and not allocation.names)


def simgrid_platform(allocation: Allocation) -> str:
    """The whole network, with the host names of the `simgrid` format."""
    network, speeds = allocation.network, allocation.speeds
    attributes = {
        "id": "machine",
        "prefix": _SIMULATED_HOST,
        "suffix": "",
        "radical": f"0-{network.nodes - 1}",
        "speed": "1Gf",  # required, though computation is not simulated
        "bw": f"{speeds.bandwidth!r}Bps",
        "lat": f"{speeds.latency!r}s",
        "sharing_policy": "SPLITDUPLEX",
        "loopback_bw": f"{speeds.node_bandwidth!r}Bps",
        "loopback_lat": "0s",
        **network.simgrid_topology(),
    }
    cluster = " ".join(f"{key}={quoteattr(value)}" for key, value in attributes.items())
    return (
        '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'
        f'<platform version="4.1">\n  <cluster {cluster}/>\n</platform>\n'
    )
