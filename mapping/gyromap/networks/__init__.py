"""Networks, by the text that names them."""

import re
from math import prod
from pathlib import Path

from gyromap.base import MappingError
from gyromap.hostlist import MOST_NODES
from gyromap.networks.dragonfly import Dragonfly
from gyromap.networks.fat_tree import FatTree
from gyromap.networks.network import Network
from gyromap.networks.slurm import SwitchTree
from gyromap.networks.torus import Torus

EXAMPLES = {
    "torus": "torus:8x8x8",
    "mesh": "mesh:16x16",
    "fat-tree": "fat-tree:16x32:8",
    "dragonfly": "dragonfly:4x16x8:2",
    "slurm": "slurm:topology.conf",
}
_MOST_DIMENSIONS = 12
_MOST_LINKS = 32 * MOST_NODES


def parse_network(text: str) -> Network:
    kind, _, rest = text.strip().partition(":")
    kind = re.sub("fat[ _]?tree", "fat-tree", kind.strip().lower())
    if kind not in EXAMPLES:
        raise MappingError(f"'{text}' is not a network; write one like {', '.join(EXAMPLES.values())}")
    if kind == "slurm":
        tapered = re.fullmatch(r"(.+):([1-9][0-9]{0,3}(?:\.[0-9]+)?)", rest)
        return SwitchTree(Path(tapered[1] if tapered else rest.strip()), float(tapered[2]) if tapered else 2)

    rows = [[word.strip() for word in re.split("[xX×,]", part)] for part in rest.split(":")]
    if all(re.fullmatch("0*[1-9][0-9]{0,8}", word) for row in rows for word in row) and len(rows) <= 2:
        sizes, extra = (tuple(map(int, row)) for row in (*rows, ())[:2])
        if prod(sizes) > MOST_NODES or len(sizes) > _MOST_DIMENSIONS:
            raise MappingError(f"'{text}' has more than {MOST_NODES:,} nodes or {_MOST_DIMENSIONS} dimensions")
        if kind in ("torus", "mesh") and not extra:
            return Torus(sizes, wraps=kind == "torus")
        if kind == "fat-tree" and len(extra) in (0, len(sizes) - 1) and prod(extra) <= prod(sizes[:-1]):
            return FatTree(sizes, extra or sizes[:-1])
        if kind == "dragonfly" and len(sizes) == 3 and len(extra) <= 1:
            if sizes[2] * (sizes[1] ** 2 + sizes[2]) > _MOST_LINKS:
                raise MappingError(f"'{text}' has more than {_MOST_LINKS:,} links")
            return Dragonfly(sizes[0], sizes[1], sizes[2], cables=extra[0] if extra else 1)
    raise MappingError(f"'{text}' is not a {kind}; write one like {EXAMPLES[kind]}")
