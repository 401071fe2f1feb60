"""Which groups a start finds, and how it makes blocks of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from blockfit.arrays import Ints
from blockfit.blocks.recovery.ascent import Ascent, ascend
from blockfit.blocks.recovery.labels import group_sums, renumber, split_by
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.limits import FEW_BLOCKS, MOST_EIGENVECTOR_VALUES, most_general_blocks, tries_spectral
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.blocks.recovery.starts.assortative_groups import AssortativeGroups, implied_resolution
from blockfit.blocks.recovery.starts.general_groups import GeneralGroups
from blockfit.blocks.recovery.starts.graph import CoarseGraph, contract
from blockfit.blocks.recovery.starts.igraph_groups import igraph_groups
from blockfit.blocks.recovery.starts.merging import Description, Merged, merge
from blockfit.blocks.recovery.starts.multilevel import move_vertices, multilevel_groups
from blockfit.blocks.recovery.starts.spectral import embed, k_means
from blockfit.blocks.recovery.starts.views import links_within, sender_receiver_graph, shared_neighbour_graph, tie_graph
from blockfit.network.levels import levels_of
from blockfit.network.network import Network
from blockfit.progress import Progress

MOST_RESOLUTIONS = 5
GIANT_RESOLUTION = 0.6
GIANT_SHARE = 1 / 8


class Recipe(NamedTuple):
    """What sets one start apart from the others, besides chance.

    `fineness` scales the resolution. `discount` and `shared_neighbours` choose the graph. Where eigenvectors may help,
    a `narrow` start takes one for each block, and a `wide` one takes any in doubt too, and sweeps before it merges.
    A `giant` start joins the groups that may be pieces of one giant block.
    """

    fineness: float
    discount: float
    shared_neighbours: bool = False
    spectral: Literal["narrow", "wide"] | None = None
    giant: bool = False


RECIPES = (
    Recipe(1, 0),
    Recipe(2, 1, shared_neighbours=True),
    Recipe(4, 0, spectral="narrow", giant=True),
    Recipe(1.5, 1, spectral="wide"),
    Recipe(3, 0.5, giant=True),
    Recipe(1, 0.5, shared_neighbours=True),
    Recipe(2, 0.5, spectral="wide"),
    Recipe(0.5, 0),
)


@dataclass(frozen=True)
class Start:
    """`n_blocks` is None if the start is to choose it."""

    network: Network
    layout: Layout
    n_blocks: int | None
    recipe: Recipe
    random: np.random.Generator
    progress: Progress

    def blocks(self) -> Ints:
        options, n_nodes = self.layout.options, self.layout.n_nodes
        if self.n_blocks == 1:
            return np.zeros(n_nodes, np.int32)
        if options.init_attribute is not None:
            groups = levels_of(self.network.attribute(options.init_attribute)).codes + 1
        elif options.init in ("infomap", "walktrap"):
            seed = int(self.random.integers(2**31))
            groups = igraph_groups(options.init, self.graph, self.n_blocks, seed, self.progress)
        elif options.init == "spectral" or (self.recipe.spectral and tries_spectral(n_nodes, self.n_blocks, options)):
            return self._spectral_blocks()
        elif self.n_blocks is None:
            groups = self._groups_at_implied_resolution()
        elif options.init == "random":
            # Equal rates are a fixed point of the sweeps, and those of random blocks are too near it to leave.
            groups = (self.random.permutation(n_nodes) % self.n_blocks).astype(np.int32)
            move_vertices(self.graph, groups, 1.0, self.random, self.progress)
        else:
            groups = self._enough_groups(self.graph, self.n_blocks)
        return self._to_blocks(groups, self.n_blocks)

    def crossed(self, blocks: Ints, others: Ints) -> Ints:
        """Split one fit's blocks where another does, and merge afresh."""
        return self._to_blocks(split_by(blocks, others), self.n_blocks)

    @cached_property
    def graph(self) -> CoarseGraph:
        if self.layout.general and self.recipe.shared_neighbours:
            graph = shared_neighbour_graph(self.layout, self.random, self.progress)
            if len(graph.neighbours):
                return graph
        return tie_graph(self.layout, self.recipe.discount)

    def _spectral_blocks(self) -> Ints:
        """k-means seldom gives each block exactly one centre, so it gets two for each eigenvector."""
        layout, discount, wide = self.layout, self.recipe.discount, self.recipe.spectral == "wide"
        directed = layout.general and self.network.directed
        graph = sender_receiver_graph(layout, discount, self.progress) if directed else tie_graph(layout, discount)
        wanted = self.n_blocks or FEW_BLOCKS * (1 + layout.general)
        if wide and self.n_blocks and layout.n_patterns > 1:
            wanted += FEW_BLOCKS // 2  # covariates have eigenvectors of their own
        n_vectors = min(wanted, max(MOST_EIGENVECTOR_VALUES // graph.n_vertices, 2))
        one_sided = directed or not layout.general  # senders and receivers give eigenvalues in opposite pairs
        points, n_signals = embed(graph, layout.n_nodes, n_vectors, one_sided, self.random, self.progress)
        if wide:
            return self._to_blocks(self._swept(k_means(points, 2 * wanted, self.random, self.progress)), self.n_blocks)
        n_blocks = self.n_blocks or min(max(n_signals, 1), len(points))
        return self._to_blocks(k_means(points, 2 * n_blocks, self.random, self.progress), n_blocks)

    def _enough_groups(self, graph: CoarseGraph, n_blocks: int) -> Ints:
        """Raise the resolution until the groups are not too few."""
        resolution = self._resolution_for(n_blocks)
        while True:
            groups = multilevel_groups(graph, resolution, self.random, self.progress)
            if groups.max() + 1 >= n_blocks:
                return groups
            resolution *= max(2.0, n_blocks / (groups.max() + 1.0))

    def _resolution_for(self, n_blocks: float) -> float:
        """A guess: that of equal blocks that hold 70% of the ties."""
        return self.recipe.fineness * implied_resolution(0.7 * n_blocks, 0.3)

    def _groups_at_implied_resolution(self) -> Ints:
        """Alternate between finding blocks and the resolution that they imply, and keep the best."""
        guessed_blocks = self.layout.n_nodes ** (0.5 if self.recipe.fineness == 1 else 0.7)
        resolution, tried = self._resolution_for(guessed_blocks), []
        for _ in range(MOST_RESOLUTIONS):
            groups = multilevel_groups(self.graph, resolution, self.random, self.progress)
            merged = self._merge_assortative(groups, None)
            tried.append((merged.score, groups if self.layout.general else merged.labels))
            previous, resolution = resolution, self.recipe.fineness * merged.blocks.resolution()
            if previous / 2 < resolution < 2 * previous:
                break
        return max(tried, key=lambda attempt: attempt[0])[1]

    def _to_blocks(self, groups: Ints, n_blocks: int | None) -> Ints:
        groups, n_groups = renumber(groups)
        if n_blocks is not None and n_groups < n_blocks:
            groups = self._enough_groups(links_within(self.graph, groups, self.progress), n_blocks)
        if self.recipe.giant:
            groups = self._with_giant(groups, n_blocks or 1)
        if not self.layout.general:
            return self._merge_assortative(groups, n_blocks).labels
        most = most_general_blocks(self.layout.n_patterns) if n_blocks is None else 2 * n_blocks + 100
        if groups.max() >= most:
            groups = self._merge_assortative(groups, most).labels
        counted = GeneralGroups.of(self.network, groups, self.layout.options.degree_corrected, self.progress)
        return merge(counted, n_blocks, self._description(general=True)).labels[groups]

    def _with_giant(self, groups: Ints, least_groups: int) -> Ints:
        """A resolution that parts small blocks shatters a giant, which one this low gathers up again.

        If that would leave too few groups, the pieces that keep most to themselves stay out.
        """
        graph = contract(self.graph, groups, int(groups.max()) + 1, self.progress)
        coarse = multilevel_groups(graph, GIANT_RESOLUTION, self.random, self.progress)
        sizes = group_sums(coarse, graph.sizes)
        if sizes.max() < GIANT_SHARE * len(groups) or graph.n_vertices <= FEW_BLOCKS:
            return groups
        pieces = np.flatnonzero(coarse == sizes.argmax())
        pieces = pieces[np.argsort(graph.inside[pieces] / np.maximum(graph.volumes[pieces], 1e-9), kind="stable")]
        joined = np.arange(graph.n_vertices)
        joined[pieces[: graph.n_vertices - least_groups + 1]] = pieces[0]
        return renumber(joined)[0][groups]

    def _merge_assortative(self, groups: Ints, n_blocks: int | None) -> Merged[AssortativeGroups]:
        """The best of merging these groups, and of merging the coarser ones that lower resolutions make of them.

        Merges two at a time do not rebuild a large block from many pieces.
        """
        graph = contract(self.graph, groups, int(groups.max()) + 1, self.progress)
        counted = AssortativeGroups(graph, self.layout.options.degree_corrected, self.progress)
        resolution, tried = counted.resolution(), []
        while True:
            merged = merge(counted, n_blocks, self._description(general=False))
            tried.append(merged._replace(labels=merged.labels[groups]))
            if resolution < 0.25 or len(counted.sizes) == (n_blocks or 1):
                break
            resolution /= 4
            coarser, n_groups = renumber(multilevel_groups(counted.graph, resolution, self.random, self.progress))
            if n_groups < (n_blocks or 1):
                break
            groups, counted = coarser[groups], counted.merged(coarser, n_groups)
        return max(tried, key=lambda attempt: attempt.score)

    def _swept(self, groups: Ints) -> Ints:
        """The groups after a few sweeps, which move most stray nodes to where they belong."""
        groups, n_groups = renumber(groups)
        options = self.layout.options.model_copy(update={"max_iterations": 5, "tolerance": 1e-4, "trace_blocks": False})
        ascent = Ascent(n_groups, Memberships.certain(groups))
        ascend(replace(self.layout, options=options), ascent, self.progress, self.progress.check)
        return ascent.blocks

    def _description(self, general: bool) -> Description:
        return Description(self.layout.n_nodes, self.network.n_edges, general, self.network.directed)
