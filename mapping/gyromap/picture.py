"""Placements side by side: the nodes coloured by segment, as in the GKV paper's Fig. 2, and the loads of the links."""

from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from gyromap.base import Ints, Reals
from gyromap.networks.torus import Torus
from gyromap.placements import Mapper, Placement

_KEY = (
    "A cell is a node, coloured by segment (the ranks of one all-to-all) or grey if unused.\n"
    "Times and loads are predicted, for messages alone."
)
_UNUSED = (0.93, 0.93, 0.93)
_MOST_OUTLINED = 8192  # nodes; beyond this, outlines would hide the colours
# Where a unit step along x, y and z goes on the page, and how much light the face across each gets.
_ON_PAGE = np.array([[1, 0], [0.45, 0.35], [0, 1]])
_LIGHT = (0.72, 1.0, 0.88)


def draw_placements(title: str, mapper: Mapper, placements: Sequence[Placement]) -> Figure:
    figure = Figure(figsize=(max(7.2, 2.7 * len(placements)), 5.6), layout="constrained")
    figure.suptitle(f"{title}\n{_KEY}", size=9)
    above, below = figure.subplots(2, len(placements), squeeze=False, height_ratios=[3, 2])
    network = mapper.allocation.network
    for placement, nodes, links in zip(placements, above, below, strict=True):
        colours = _node_colours(mapper, placement.slots)
        if isinstance(network, Torus) and len(network.shape) == 3:
            _draw_box(nodes, network, colours)
        else:
            _draw_rows(nodes, network.shape[0] if isinstance(network, Torus) else 0, colours)
        nodes.set_title(f"{placement.name}: {placement.prediction.seconds * 1e3:.4g} ms a step", size=9)
        nodes.set_axis_off()
        links.sharey(below[0])
        _draw_loads(links, placement)
    below[0].set_ylim(0, 1.05 * max(1e-6, *(axes.dataLim.ymax for axes in below)))
    below[0].set_ylabel("Load a step (MiB a cable)", size=8)
    if placements[0].prediction.costs:
        figure.legend(
            *below[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, fontsize=8
        )
    return figure


def _node_colours(mapper: Mapper, slots: Ints) -> Reals:
    """A node with several segments shows one of them."""
    segments = mapper.plan.groups(mapper.plan.segment_axes or (0,))
    palette = colormaps["turbo"](0.05 + 0.9 * (np.arange(len(segments)) * 0.6180339887 % 1))[:, :3]
    colours = np.tile(_UNUSED, (mapper.allocation.network.nodes, 1))
    colours[mapper.allocation.node_of(slots[segments])] = palette[:, np.newaxis]
    return colours


def _draw_box(axes: Axes, torus: Torus, colours: Reals) -> None:
    """The three faces that can be seen."""
    places = torus.coordinates(np.arange(torus.nodes)).T
    for across, light in enumerate(_LIGHT):
        near = across == 1
        seen = places[:, across] == (0 if near else torus.shape[across] - 1)
        one, other = np.delete(np.eye(3), across, axis=0)
        square = np.array([0 * one, one, one + other, other]) + np.eye(3)[across] * (not near)
        outlines = (places[seen][:, np.newaxis] + square) @ _ON_PAGE
        width = 0.3 if torus.nodes <= _MOST_OUTLINED else 0
        axes.add_collection(PolyCollection(list(outlines), facecolors=light * colours[seen], edgecolors="w", lw=width))
    axes.set_aspect("equal")
    axes.autoscale_view()


def _draw_rows(axes: Axes, length: int, colours: Reals) -> None:
    """Nodes in the order of their numbers, in rows of about that length."""
    if not 0 < len(colours) <= 4 * length**2:
        length = max(1, length) * 2 ** ceil(np.log2(sqrt(len(colours)) / max(1, length)))
    padding = np.ones((-len(colours) % length, 3))
    axes.imshow(np.concatenate([colours, padding]).reshape(-1, length, 3), interpolation="nearest")


def _draw_loads(axes: Axes, placement: Placement) -> None:
    shares = np.linspace(0, 1, 400)
    for cost in placement.prediction.costs:
        axes.plot(100 * shares, np.quantile(cost.link_bytes, 1 - shares) / 2**20, linewidth=1.2, label=cost.name)
    axes.set_xlabel("Links, busiest first (%)", size=8)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)
