"""The network drawn by block: node by node if it is small, and else as a graph of its blocks."""

import random
from typing import Any

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.plots.blocks import Partition
from blockfit.plots.canvas import COLOURS, FILL, GREY, INK, MARKERS, Axes, Figure, figure, label

MOST_NODES, MOST_TIES, MOST_BLOCKS = 2500, 40_000, 100
_MOST_LINKS = 300
_MOST_NAMED_NODES = 40
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def network_by_block(partition: Partition) -> Figure:
    network, shown = partition.network, partition.largest(MOST_BLOCKS)
    whole = figure(7, 7.2)
    axes = whole.add_subplot(aspect="equal")
    axes.set_axis_off()
    radii = np.sqrt(partition.sizes[shown])
    centres = _centres(radii)
    if (
        network.n_nodes <= MOST_NODES
        and network.n_edges <= MOST_TIES
        and partition.sizes[shown].sum() == network.n_nodes
    ):
        _draw_nodes(axes, partition, shown, centres, radii)
        key = (
            "Ties inside blocks are dark, and those between blocks grey."
            + " Directions are not shown." * network.directed
            + " Nodes of mode 2 are larger." * bool(network.n_first)
        )
    else:
        key = _draw_blocks(axes, partition, shown, centres, radii)
    axes.set_title(f"{network.n_nodes:,} nodes and {network.n_edges:,} ties: {partition.which(shown)}")
    whole.supxlabel(key, fontsize=9, color=GREY)
    axes.update_datalim([*(centres - 1.2 * radii[:, None]), *(centres + 1.2 * radii[:, None])])
    axes.margins(0.02)
    axes.autoscale_view()
    return whole


def _centres(radii: Floats) -> Floats:
    """A few discs stand in a ring. Many go, largest first, to the first point of a spiral where they are clear."""
    if len(radii) <= 8:
        angles = 2 * np.pi * (np.cumsum(radii) - radii / 2) / radii.sum()
        ring = 1.3 * max(radii.sum() / 2.5, radii.max())
        return ring * np.column_stack([np.cos(angles), np.sin(angles)])
    steps = np.arange(20_000)
    spiral = np.exp(1j * _GOLDEN_ANGLE * steps) * np.sqrt(steps / len(steps))
    gap = 0.45 * np.median(radii)
    spots = spiral * 3 * np.sqrt(((radii + gap) ** 2).sum())
    room, centres = np.full(len(spots), np.inf), np.empty(len(radii), complex)
    for block in np.argsort(-radii, kind="stable"):
        centres[block] = spots[np.argmax(room >= radii[block] + 2 * gap)]
        room = np.minimum(room, abs(spots - centres[block]) - radii[block])
    return np.column_stack([centres.real, centres.imag])


def _draw_nodes(axes: Axes, partition: Partition, shown: Ints, centres: Floats, radii: Floats) -> None:
    network, blocks = partition.network, partition.blocks
    ties = np.column_stack([network.sources, network.targets])
    inside = blocks[ties[:, 0]] == blocks[ties[:, 1]]
    places, dot = np.empty((network.n_nodes, 2)), np.clip(6000 / network.n_nodes, 4, 70)
    for number, (block, centre, radius) in enumerate(zip(shown, centres, radii, strict=True)):
        nodes = np.flatnonzero(blocks == block)
        own_ties = nodes.searchsorted(ties[inside & (blocks[ties[:, 0]] == block)])
        places[nodes] = centre + radius * _layout(len(nodes), own_ties)
        style: dict[str, Any] = {"c": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}
        second = network.modes[nodes]
        axes.scatter(
            places[nodes, 0],
            places[nodes, 1],
            dot * (1 + 2 * second),
            edgecolors=INK,
            linewidths=(0.3 + second).tolist(),
            zorder=3,
            **style,
        )
        _name(axes, partition.labels[block], centre + np.array([0, 1.08 * radius]), len(shown), va="bottom")
    for chosen, colour in ((~inside, "#b4bcc4"), (inside, INK)):
        weight = np.clip(18 / np.sqrt(chosen.sum() + 1), 0.1, 0.9)
        _lines(axes, places[ties[chosen]], colors=colour, linewidths=weight, rasterized=bool(chosen.sum() > 3000))
    if network.n_nodes <= _MOST_NAMED_NODES:
        for name, place in zip(network.ids, places, strict=True):
            axes.annotate(label(name, 16), tuple(place), (5, 3), textcoords="offset points", fontsize=7)


def _layout(n_nodes: int, ties: Ints) -> Floats:
    """A force layout, spread evenly over the unit disc so that stray nodes do not squeeze the rest."""
    import igraph

    igraph.set_random_number_generator(random.Random(1))
    try:
        places = np.array(igraph.Graph(n_nodes, ties.tolist()).layout_fruchterman_reingold(niter=200).coords)
    finally:
        igraph.set_random_number_generator(random)
    places -= np.median(places, axis=0)
    distances = np.hypot(*places.T)
    evenly = np.sqrt((distances.argsort().argsort() + 0.5) / n_nodes)
    return places * (evenly / np.maximum(distances, 1e-9))[:, None]


def _draw_blocks(axes: Axes, partition: Partition, shown: Ints, centres: Floats, radii: Floats) -> str:
    from matplotlib.patches import Circle

    ties = partition.ties_among(shown)
    between = np.triu(ties + ties.T if partition.network.directed or partition.network.n_first else ties, 1)
    strongest = np.argsort(-between, axis=None, kind="stable")[: min(_MOST_LINKS, np.count_nonzero(between))]
    widths = 0.15 + 2.5 * between.ravel()[strongest] / max(between.max(), 1)
    _lines(axes, centres[np.column_stack(np.divmod(strongest, len(shown)))], colors=GREY, linewidths=widths, alpha=0.35)
    for block, centre, radius in zip(shown, centres, radii, strict=True):
        axes.add_patch(Circle(centre, radius, facecolor=FILL, edgecolor=INK, linewidth=0.6, zorder=3))
        if radius > 0.02 * np.ptp(centres, axis=0).max():
            _name(axes, partition.labels[block], centre, len(shown), va="center")
    links = "ties between blocks" if len(strongest) < _MOST_LINKS else f"ties on the {_MOST_LINKS} strongest links"
    return f"A disc is a block, and its area its nodes. A line's width shows the {links}."


def _lines(axes: Axes, segments: Any, **style: Any) -> None:
    from matplotlib.collections import LineCollection

    axes.add_collection(LineCollection(segments, zorder=1, **style))


def _name(axes: Axes, name: str, place: Floats, n_blocks: int, **style: Any) -> None:
    backing = {"facecolor": "white", "alpha": 0.7 * (style["va"] == "bottom"), "linewidth": 0, "pad": 0.6}
    size = 9 if n_blocks <= 20 else 6.5
    axes.text(place[0], place[1], label(name, 16), ha="center", fontsize=size, zorder=4, bbox=backing, **style)
