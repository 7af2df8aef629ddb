"""The part of a network that a job has, and how fast it is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from gyromap.base import Ints, MappingError
from gyromap.hostlist import expand_hosts, same_hosts
from gyromap.networks.network import Network

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Speeds:
    """In bytes a second, and seconds."""

    bandwidth: float = 5e9  # of a cable, each way
    latency: float = 1e-7  # of a hop
    node_bandwidth: float = 1e10  # of each message within a node


@dataclass(frozen=True)
class Allocation:
    """A slot holds one rank. Slots count through the first node, then the second: as a launcher fills them.

    A placement is an array that gives each rank a slot of its own.
    """

    network: Network
    nodes: Ints
    ranks_per_node: int = 1
    speeds: Speeds = field(default_factory=Speeds)
    names: Sequence[str] = ()  # of all the network's nodes, if known

    @classmethod
    def parse(cls, network: Network, nodes: str, hosts: str, ranks_per_node: int, speeds: Speeds) -> Self:
        """`hosts` names all the network's nodes. `nodes` lists the job's, by name or number. Either may be empty."""
        if hosts and network.names:
            raise MappingError("the topology file names its own hosts; give only the job's, as the allocation")
        names = network.names or _distinct(expand_hosts(hosts))
        if names and len(names) != network.nodes:
            raise MappingError(f"{len(names)} hosts are named, but {network.title} has {network.nodes} nodes")
        numbers = {name: node for node, name in enumerate(names)}
        listed = expand_hosts(nodes)
        spelling = same_hosts(listed, names)
        chosen = [_node(word, numbers, network) for word in _distinct([spelling.get(each, each) for each in listed])]
        members = np.array(_distinct(chosen)) if chosen else np.arange(network.nodes)
        network.check_connected(members)
        return cls(network, members, ranks_per_node, speeds, names)

    @property
    def slots(self) -> int:
        return len(self.nodes) * self.ranks_per_node

    def node_of(self, slots: Ints) -> Ints:
        return self.nodes[slots // self.ranks_per_node]

    def check_holds(self, ranks: int) -> None:
        if ranks > self.slots:
            raise MappingError(
                f"{ranks} ranks need {-(-ranks // self.ranks_per_node)} nodes at {self.ranks_per_node} a node, "
                f"but there are {len(self.nodes)} on {self.network.title}; give more nodes, or more ranks a node"
            )

    def just_enough(self, ranks: int) -> Self:
        """The first nodes: those on which a launcher would start that many ranks."""
        self.check_holds(ranks)
        return replace(self, nodes=self.nodes[: -(-ranks // self.ranks_per_node)])


def _node(word: str, numbers: dict[str, int], network: Network) -> int:
    if word in numbers:
        return numbers[word]
    if word.isascii() and word.isdecimal() and len(word) < 9 and int(word) < network.nodes and not network.names:
        return int(word)
    known = f"hosts such as {next(iter(numbers))}" if numbers else f"nodes 0 to {network.nodes - 1}, with no names"
    raise MappingError(f"'{word}' is not a node of {network.title}, which has {known}")


def _distinct(items: list[_Item]) -> list[_Item]:
    if repeated := [item for item, times in Counter(items).items() if times > 1]:
        raise MappingError(f"the node {repeated[0]} is listed twice")
    return items
