"""Reads Slurm's topology.conf, or the output of `scontrol show topology`: a tree of switches, or blocks."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from gyromap.base import MappingError
from gyromap.hostlist import MOST_NODES, expand_list

_LARGEST_FILE = 2**24
_DEEPEST_INCLUDE = 8
_MOST_LISTED = 4 * MOST_NODES  # scontrol lists a node again at each level
_KEYS = {"switchname", "switches", "linkspeed", "level", "blockname", "blockindex", "blocksize", "nodes"}
_SETTING = re.compile(r'(\w+)\s*=\s*((?!\w+\s*=)(?:"[^"]*"|(?:[^\s,]|,(?!\s*\w+\s*=)\s*)*)|),?\s*')
_ASK_SLURM = "save the output of 'scontrol show topology' under another name, and give that"


@dataclass(frozen=True)
class Switch:
    own: list[str]  # the nodes that are cabled to it
    reached: list[str]  # those, and the nodes of all switches below


@dataclass(frozen=True)
class _Entry:
    nodes: list[str]
    switches: list[str]


def read_topology(path: Path) -> dict[str, Switch]:
    """In the file's order. Each block is a leaf, and one switch joins them all."""
    try:
        if path.suffix in (".yaml", ".yml"):
            raise MappingError(f"YAML is not read; {_ASK_SLURM}")
        if path.name == "topology.conf" and path.with_suffix(".yaml").exists():
            raise MappingError(f"Slurm ignores it, since topology.yaml lies beside it; {_ASK_SLURM}")
        switches = _resolved(_entries(path))
        if not any(switch.own for switch in switches.values()):
            raise MappingError("it has no line such as: SwitchName=leaf0 Nodes=n[01-16]")
    except MappingError as error:
        raise MappingError(f"{path}: {error}") from None
    return switches


def leaf_switches(path: Path) -> dict[str, list[str]]:
    return {name: switch.own for name, switch in read_topology(path).items() if switch.own}


def _lines(path: Path, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each with its place, for messages. Comments are dropped, continuations joined, and included files read."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        raise MappingError(str(getattr(error, "strerror", error))) from None
    if len(data) > _LARGEST_FILE:
        raise MappingError("larger than 16 MiB, so not a topology.conf")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    carried = ""
    for number, line in enumerate([*data.decode("utf-16" if wide else "utf-8-sig", "replace").splitlines(), ""], 1):
        text = carried + line.partition("#")[0].strip()
        carried = text[:-1] if text.endswith("\\") else ""
        if not text or carried:
            continue
        if not (included := re.fullmatch(r'(?i)include\s+"?([^"]+)"?', text)):
            yield f"line {number}" + (f" of {path.name}" if depth else ""), text
        elif depth == _DEEPEST_INCLUDE:
            raise MappingError("the files include each other")
        else:
            try:
                yield from _lines(path.parent / included[1], depth + 1)
            except MappingError as error:
                raise MappingError(f"{included[1]}: {str(error).removeprefix(f'{included[1]}: ')}") from None


def _entries(path: Path) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    blocks, room = [], _MOST_LISTED
    for place, text in _lines(path):
        if re.match(r"(?i)(BlockSizes|AggregatedBlock)\s*=", text):  # how jobs are packed, which tells of no cable
            continue
        try:
            settings = _settings(text)
            name = settings.get("switchname") or settings["blockname"]
            if name in entries:
                raise MappingError(f"the switch {name} is defined twice")
            nodes, below = (expand_list(settings.get(key, ""), min(room, MOST_NODES)) for key in ("nodes", "switches"))
        except MappingError as error:
            raise MappingError(f"{place}: {error}") from None
        entries[name] = _Entry(nodes, below)
        room -= len(nodes) + len(below)
        if "blockname" in settings:
            blocks.append(name)
    return entries | {"": _Entry([], blocks)} if blocks else entries


def _settings(text: str) -> dict[str, str]:
    if re.match(r"(?i)(Ring|Torus)Name\s*=", text):
        raise MappingError("only trees and blocks are read; give a ring or a torus as a network such as torus:4x4x4")
    pairs = [(key.lower(), value.strip('"').replace("(null)", "")) for key, value in _SETTING.findall(text)]
    settings = dict(pairs)
    understood = not _SETTING.sub("", text) and settings.keys() <= _KEYS and len(settings) == len(pairs)
    if not (understood and (settings.get("switchname") or settings.get("blockname"))):
        raise MappingError(f"expected SwitchName=NAME, then Nodes=LIST or Switches=LIST, but found {text[:60]!a}")
    return settings


def _resolved(entries: dict[str, _Entry]) -> dict[str, Switch]:
    switches: dict[str, Switch] = {}
    room = 16 * MOST_NODES
    try:
        for name in TopologicalSorter({name: entry.switches for name, entry in entries.items()}).static_order():
            if name not in entries:
                raise MappingError(f"the switch {name} is listed but not defined")
            parts = [switches[part].reached for part in entries[name].switches]
            room -= sum(map(len, parts))
            if room < 0:
                raise MappingError(f"its switches reach more than {16 * MOST_NODES:,} nodes between them")
            below = dict.fromkeys(node for part in parts for node in part)
            own = [node for node in dict.fromkeys(entries[name].nodes) if node not in below]
            switches[name] = Switch(own, [*own, *below])
    except CycleError as error:
        raise MappingError(f"the switches {', '.join(error.args[1][1:])} are below each other") from None
    if len({node for switch in switches.values() for node in switch.own}) > MOST_NODES:
        raise MappingError(f"it has more than {MOST_NODES:,} nodes")
    return {name: switches[name] for name in entries}
