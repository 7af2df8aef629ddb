"""A tree of switches, from Slurm's topology.conf or from `scontrol show topology`."""

import codecs
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np

from gyromap.base import Ints, MappingError
from gyromap.hostlist import MOST_NODES, expand_hosts
from gyromap.networks.network import Network, Routes, joined

_LARGEST_FILE = 2**24
_KEYS = {"switchname", "nodes", "switches", "linkspeed", "level"}
_SETTING = re.compile(r'(\w+)\s*=\s*("[^"]*"|(?:[^\s,]|,(?!\s*\w+\s*=)\s*)*),?\s*')


class SwitchTree(Network):
    """The file counts no cables. So a switch's ways up are pooled, and carry 1/`taper` of what its nodes can send."""

    def __init__(self, path: Path, taper: float) -> None:
        self.title = f"{path.name}, tapered {taper:g}:1"
        try:
            reaches = _nodes_below(_read_switches(path))
        except MappingError as error:
            raise MappingError(f"{path}: {error}") from None
        # Switches that reach the same nodes are parallel, and count as one.
        switches = sorted(dict.fromkeys(map(frozenset, reaches.values())), key=len)
        above: dict[str, list[int]] = {name: [] for names in reaches.values() for name in names}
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


def leaf_switches(path: Path) -> dict[str, list[str]]:
    """The nodes that are cabled to each switch, in the file's order."""
    try:
        return {name: lists["nodes"] for name, lists in _read_switches(path).items() if lists["nodes"]}
    except MappingError as error:
        raise MappingError(f"{path}: {error}") from None


def _read_switches(path: Path) -> dict[str, dict[str, list[str]]]:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise MappingError(error.strerror) from None
    if len(data) > _LARGEST_FILE:
        raise MappingError("larger than 16 MiB, so not a topology.conf")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    switches: dict[str, dict[str, list[str]]] = {}
    carried = ""
    for number, line in enumerate([*data.decode("utf-16" if wide else "utf-8-sig", "replace").splitlines(), ""], 1):
        text = carried + line.partition("#")[0].strip()
        carried = text[:-1] if text.endswith("\\") else ""
        if text and not carried:
            try:
                name, lists = _read_line(text)
                if switches.setdefault(name, lists) is not lists:
                    raise MappingError(f"the switch {name} is defined twice")
            except MappingError as error:
                raise MappingError(f"line {number}: {error}") from None
    if not switches:
        raise MappingError("it has no line such as: SwitchName=leaf0 Nodes=n[01-16]")
    return switches


def _read_line(text: str) -> tuple[str, dict[str, list[str]]]:
    pairs = [(key.lower(), value.strip('"')) for key, value in _SETTING.findall(text)]
    settings = dict(pairs)
    lists = {key: expand_hosts(settings.get(key, "").replace("(null)", "")) for key in ("nodes", "switches")}
    understood = not _SETTING.sub("", text) and settings.keys() <= _KEYS and len(settings) == len(pairs)
    if not (understood and settings.get("switchname") and any(lists.values())):
        raise MappingError(f"expected SwitchName=NAME, then Nodes=LIST or Switches=LIST, but found {text[:60]!a}")
    return settings["switchname"], lists


def _nodes_below(switches: dict[str, dict[str, list[str]]]) -> dict[str, list[str]]:
    """For each switch, in the file's order."""
    below: dict[str, list[str]] = defaultdict(list)
    try:
        for name in TopologicalSorter({name: lists["switches"] for name, lists in switches.items()}).static_order():
            if name not in switches:
                raise MappingError(f"the switch {name} is listed but not defined")
            reached = [*switches[name]["nodes"], *(node for part in switches[name]["switches"] for node in below[part])]
            below[name] = list(dict.fromkeys(reached))
            if len(reached) > 16 * MOST_NODES:
                raise MappingError(f"the switch {name} reaches more than {MOST_NODES:,} nodes")
    except CycleError as error:
        raise MappingError(f"the switches {', '.join(error.args[1][1:])} are below each other") from None
    return {name: below[name] for name in switches}
