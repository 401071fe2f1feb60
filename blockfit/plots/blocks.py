"""Plots of a partition: its sizes, its rates, the ordered adjacency matrix, and how the fit converged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from blockfit.arrays import Ints
from blockfit.network.network import Network
from blockfit.plots.canvas import (
    ACCENT,
    FILL,
    GREY,
    INK,
    Axes,
    Figure,
    heat_map,
    label,
    panel,
    panels,
    whole_numbers,
)

MOST_NAMED = 60
_MOST_CELLS = 400
_MODES = "Block, in mode 2", "Block, in mode 1"


@dataclass(frozen=True)
class Partition:
    """`blocks[node]` is a place in `labels`."""

    network: Network
    blocks: Ints
    labels: list[str]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.blocks, minlength=len(self.labels))

    def largest(self, most: int) -> Ints:
        """The largest blocks that have nodes, in their own order."""
        return np.sort(np.argsort(-self.sizes, kind="stable")[: min(most, np.count_nonzero(self.sizes))])

    def which(self, shown: Ints) -> str:
        total = np.count_nonzero(self.sizes)
        return f"{total:,} blocks" if len(shown) == total else f"the {len(shown)} largest of {total:,} blocks"

    def ties_among(self, shown: Ints) -> Ints:
        """The ties from each block to each; an undirected tie counts in both directions, unless it joins two modes."""
        ends = self.blocks[self.network.sources], self.blocks[self.network.targets]
        ties = sparse.csr_array((np.ones(self.network.n_edges, np.int64), ends), (len(self.labels),) * 2)
        among = ties[shown][:, shown].toarray()
        return among if self.network.directed or self.network.n_first else among + among.T


def lower_bound(bounds: list[float], nodes_moved: list[int]) -> Figure:
    whole, (climb, moves) = panels(2, columns=1, height=2.3)
    iterations = np.arange(1, len(bounds) + 1)
    climb.plot(iterations, bounds, color=ACCENT, marker="o" if len(bounds) <= 60 else "", markersize=3.5)
    climb.set(title="The lower bound by iteration", ylabel="Lower bound")
    moves.sharex(climb)
    moves.bar(iterations, nodes_moved, color=GREY)
    moves.set(xlabel="Iteration", ylabel="Nodes that changed block", ylim=(0, 1.05 * max(1, *nodes_moved)))
    whole_numbers(moves.xaxis)
    whole_numbers(moves.yaxis)
    return whole


def block_sizes(sizes: list[int], labels: list[str]) -> Figure:
    if len(sizes) <= MOST_NAMED:
        whole, axes = panel("Block sizes", "Block", "Nodes", width=max(6.5, 0.15 * len(sizes)))
        axes.bar(range(len(sizes)), sizes, color=ACCENT)
        name_ticks(axes, labels, "x")
    else:
        whole, axes = panel(f"Sizes of {len(sizes):,} blocks", "Blocks, from the largest to the smallest", "Nodes")
        ordered = np.sort(sizes)[::-1]
        starts = np.flatnonzero(np.diff(ordered, prepend=-1))
        axes.stairs(ordered[starts], np.append(starts, len(sizes)), fill=True, facecolor=FILL, edgecolor=ACCENT, lw=1)
    whole_numbers(axes.yaxis)
    return whole


def block_rates(partition: Partition) -> Figure:
    shown = partition.largest(MOST_NAMED)
    sizes, side = partition.sizes[shown], max(5.2, 0.13 * len(shown) + 1)
    rates = partition.ties_among(shown) / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    ends = ("Receiving block", "Sending block") if partition.network.directed else ("Block", "Block")
    if n_first := partition.network.n_first:
        firsts, ends = np.bincount(partition.blocks[:n_first], minlength=len(partition.labels))[shown], _MODES
        rates = partition.ties_among(shown) / np.maximum(np.outer(firsts, sizes - firsts), 1)
    whole, axes = panel(f"Rates of ties among {partition.which(shown)}", *ends, side + 1.3, side)
    heat_map(axes, rates, "Share of pairs tied")
    for axis in "xy":
        name_ticks(axes, [partition.labels[block] for block in shown], axis)
    return whole


def adjacency(partition: Partition) -> Figure:
    """Large networks are shown in cells of several nodes."""
    network = partition.network
    place = np.empty(network.n_nodes, np.int64)
    place[np.argsort(partition.blocks, kind="stable")] = np.arange(network.n_nodes)
    per_cell = -(-network.n_nodes // _MOST_CELLS)
    side = -(-network.n_nodes // per_cell)
    cell = place // per_cell
    ties = np.bincount(cell[network.sources] * side + cell[network.targets], minlength=side**2).reshape(side, side)
    ties = ties if network.directed else ties + ties.T - np.diag(np.diag(ties))

    ends = ("Receiving nodes", "Sending nodes") if network.directed else ("Nodes", "Nodes")
    whole, axes = panel(
        "The adjacency matrix", f"{ends[0]}, ordered by block", f"{ends[1]}, ordered by block", 6.5, 5.8
    )
    extent = (0, side * per_cell, side * per_cell, 0)
    if per_cell == 1:
        axes.imshow(ties, cmap="Greys", vmin=0, vmax=1.1, interpolation="nearest", extent=extent)
        axes.spines[:].set_visible(True)
    else:
        heat_map(axes, ties, f"Ties in a cell of {per_cell:,} by {per_cell:,} nodes", extent=extent)
    if len(partition.sizes) <= MOST_NAMED:
        for start, size in zip(np.cumsum(partition.sizes) - partition.sizes, partition.sizes, strict=True):
            corners = start + size * np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]])
            axes.plot(*corners, color=ACCENT if per_cell == 1 else INK, linewidth=0.7, scalex=False, scaley=False)
    whole_numbers(axes.xaxis)
    whole_numbers(axes.yaxis)
    return whole


def name_ticks(axes: Axes, labels: list[str], axis: str) -> None:
    names = [label(name, 20) for name in labels]
    upright = axis == "x" and len(names) * max(map(len, names)) > 60
    ticks = axes.xaxis if axis == "x" else axes.yaxis
    ticks.set_ticks(range(len(names)), names, rotation=90 * upright, fontsize=9 if len(names) <= 25 else 7)
