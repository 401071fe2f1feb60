"""A start: find more groups than there are blocks, then merge them by likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blockfit.arrays import Ints
from blockfit.blocks.recovery.assortative_groups import AssortativeGroups, implied_resolution
from blockfit.blocks.recovery.general_groups import GeneralGroups
from blockfit.blocks.recovery.graph import Graph, contract, renumber
from blockfit.blocks.recovery.igraph_groups import igraph_groups
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.limits import most_general_blocks
from blockfit.blocks.recovery.merging import Groups, merge_to, merge_to_best, score
from blockfit.blocks.recovery.multilevel import move_vertices, multilevel_groups
from blockfit.blocks.recovery.spectral import spectral_groups
from blockfit.blocks.recovery.views import links_within, shared_neighbour_graph, tie_graph
from blockfit.network.levels import levels_of
from blockfit.network.network import Network
from blockfit.progress import Progress

FINENESS = (1.0, 2.0, 4.0, 1.5, 3.0)
MOST_RESOLUTIONS = 5


@dataclass(frozen=True)
class Start:
    """The start numbered `index`. `n_blocks` is None if it is to be chosen."""

    network: Network
    layout: Layout
    n_blocks: int | None
    index: int
    random: np.random.Generator
    progress: Progress

    def blocks(self) -> Ints:
        if self.n_blocks == 1:
            return np.zeros(self.layout.n_nodes, np.int32)
        labels, n_groups = renumber(self._groups())
        if self.n_blocks is not None and n_groups < self.n_blocks:
            labels = self._split(labels, self.n_blocks)
        return self._merge_general(labels) if self.layout.general else self._merge_assortative(labels, self.n_blocks)[0]

    @cached_property
    def graph(self) -> Graph:
        """Starts take turns among the graphs that suit the model."""
        if self.layout.general and self.index % 2:
            return shared_neighbour_graph(self.layout, self.random, self.progress)
        turn = self.index // 2 if self.layout.general else self.index
        return tie_graph(self.layout, discount_matches=turn % 2 == 1)

    def _groups(self) -> Ints:
        options = self.layout.options
        if options.init_attribute is not None:
            return levels_of(self.network.attribute(options.init_attribute)).codes + 1
        if options.init in ("infomap", "walktrap"):
            return igraph_groups(
                options.init, self.graph, self.n_blocks, int(self.random.integers(2**31)), self.progress
            )
        if self.n_blocks is None:
            return self._groups_at_implied_resolution()
        if options.init == "spectral":
            return spectral_groups(self.network, self.n_blocks, not self.layout.general, self.random, self.progress)
        if options.init == "random":
            # Equal blocks are a fixed point of the sweeps, and random ones are too near it to leave.
            labels = (self.random.permutation(self.layout.n_nodes) % self.n_blocks).astype(np.int32)
            move_vertices(self.graph, labels, 1.0, self.random, self.progress)
            return labels
        return self._enough_groups(self.graph, self.n_blocks)

    @property
    def _fineness(self) -> float:
        return FINENESS[self.index % len(FINENESS)]

    def _enough_groups(self, graph: Graph, n_blocks: int) -> Ints:
        """Raise the resolution, from that of equal blocks that hold 70% of the ties, until groups are not too few."""
        resolution = self._fineness * implied_resolution(0.7 * n_blocks, 0.3)
        while True:
            labels = multilevel_groups(graph, resolution, self.random, self.progress)
            if labels.max() + 1 >= n_blocks:
                return labels
            resolution *= max(2.0, n_blocks / (labels.max() + 1.0))

    def _split(self, labels: Ints, n_blocks: int) -> Ints:
        return self._enough_groups(links_within(self.graph, labels, self.progress), n_blocks)

    def _groups_at_implied_resolution(self) -> Ints:
        """Alternate between finding groups and the resolution that they imply, and keep those that merge best."""
        resolution, tried = 2 * self._fineness, []
        for _ in range(MOST_RESOLUTIONS):
            labels = multilevel_groups(self.graph, resolution, self.random, self.progress)
            merged = self._merge_assortative(labels, None)[1]
            tried.append((score(merged), labels))
            previous, resolution = resolution, self._fineness * merged.resolution()
            if resolution < 1.5 * previous:
                break
        return max(tried, key=lambda attempt: attempt[0])[1]

    def _merge_assortative(self, labels: Ints, n_blocks: int | None) -> tuple[Ints, AssortativeGroups]:
        """The best of merging these groups, and of merging the coarser ones that lower resolutions make of them.

        Merges two at a time do not rebuild a large block from many pieces.
        """
        graph = contract(self.graph, labels, int(labels.max()) + 1, self.progress)
        groups = AssortativeGroups(graph, self.layout.options.degree_corrected, self.progress)
        resolution, tried = groups.resolution(), []
        while True:
            blocks = _merge(groups, n_blocks)
            tried.append((blocks[labels], groups.merged(blocks, int(blocks.max()) + 1)))
            if resolution < 1 or self.layout.options.start_method != "multilevel":
                break
            resolution /= 4
            coarser, n_groups = renumber(multilevel_groups(groups.graph, resolution, self.random, self.progress))
            if n_groups < (n_blocks or 2):
                break
            labels, groups = coarser[labels], groups.merged(coarser, n_groups)
        return max(tried, key=lambda attempt: score(attempt[1]))

    def _merge_general(self, labels: Ints) -> Ints:
        most = most_general_blocks(self.layout.n_patterns) if self.n_blocks is None else 2 * self.n_blocks + 100
        if labels.max() >= most:
            labels = self._merge_assortative(labels, most)[0]
        groups = GeneralGroups.of(self.network, labels, self.layout.options.degree_corrected, self.progress)
        return _merge(groups, self.n_blocks)[labels]


def _merge(groups: Groups, n_blocks: int | None) -> Ints:
    return merge_to_best(groups) if n_blocks is None else merge_to(groups, n_blocks)
