"""A model with local dependence: one ERGM inside each block. A plain ERGM is the case of a single block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.counts import Counts, add_counts, pack_counts, workspace
from blockfit.ergms.features import Features, add_features, pack_features
from blockfit.ergms.model import Model
from blockfit.ergms.pseudolikelihood.rows import Rows
from blockfit.ergms.restriction import UNRESTRICTED, Restriction
from blockfit.ergms.statistics import check_size
from blockfit.network.graph import Graph, build_graph
from blockfit.network.levels import Levels
from blockfit.network.pairs import pair_count
from blockfit.progress import Progress
from blockfit.threads import parallel_map

Answer = TypeVar("Answer")
BlockTerms = Literal["none", "intercepts", "covariates"]

_NODES_A_CALL = 2048


@dataclass(frozen=True, eq=False)
class Block:
    """`ties` (int32, a row each) number the nodes by their place in `nodes`.

    Here, the formula's statistic s times `scales[s]` counts towards coefficient `columns[s]`.
    """

    index: int
    nodes: Ints
    ties: Ints
    columns: Ints
    scales: Floats
    restriction: Restriction = UNRESTRICTED

    def own(self, coefficients: Floats) -> Floats:
        """The coefficient that each of the formula's statistics has in this block."""
        return coefficients[self.columns] * self.scales

    def pooled(self, rows: Rows) -> Rows:
        """Rows of the formula's statistics, as rows of the coefficients' statistics."""
        if (self.columns == np.arange(len(self.columns))).all() and (self.scales == 1).all():
            return rows
        return Rows(self.columns.astype(np.int32)[rows.columns], rows.values * self.scales[rows.columns], rows.tallies)


@dataclass(frozen=True, eq=False)
class LocalModel:
    """`blocks` leaves out those with fewer than two nodes. Coefficient c belongs to statistic `statistic_of[c]`."""

    model: Model
    membership: Levels
    blocks: list[Block]
    names: list[str]
    statistic_of: Ints

    @property
    def directed(self) -> bool:
        return self.model.network.directed

    @property
    def dependent(self) -> Flags:
        return self.model.statistics.dependent[self.statistic_of]

    @property
    def offsets(self) -> Flags:
        return self.model.offsets[self.statistic_of]

    @cached_property
    def pairs(self) -> Ints:
        """The number of pairs in each block."""
        return pair_count(np.array([len(block.nodes) for block in self.blocks], np.int64), self.directed)

    @cached_property
    def n_ties(self) -> int:
        return sum(len(block.ties) for block in self.blocks)

    @cached_property
    def n_free(self) -> tuple[int, int]:
        """The pairs that no restriction fixes, and the ties among them."""
        pairs = sum(block.restriction.free_pairs(int(self.pairs[block.index])) for block in self.blocks)
        return pairs, self.n_ties - sum(len(block.restriction.held) for block in self.blocks)

    @cached_property
    def density(self) -> float:
        return self.n_ties / max(int(self.pairs.sum()), 1)

    @cached_property
    def features(self) -> Features:
        return pack_features(self.model.statistics.features, self.model.network)

    def counts(self, largest_degree: int) -> Counts:
        """The dependent statistics, for degrees up to at least the given one."""
        rounded = 1 << max(largest_degree, 15).bit_length()
        if rounded not in self._counts:
            self._counts[rounded] = pack_counts(self.model.statistics.counts, rounded)
        return self._counts[rounded]

    @cached_property
    def _counts(self) -> dict[int, Counts]:
        return {}

    def graph(self, block: Block, ties: Ints) -> tuple[Graph, Counts]:
        return build_graph(len(block.nodes), ties, self.directed), self.counts(largest_degree(ties))

    def measure(self, block: Block, ties: Ints, progress: Progress) -> Floats:
        """The formula's statistics, unscaled, were the block to have these ties."""
        totals = np.zeros(len(block.columns))
        add_features(self.features.among(block.nodes), ties, totals)
        if self.model.statistics.counts:
            graph, counts = self.graph(block, ties)
            histogram, scratch = np.zeros(counts.weights.shape[1], np.int64), workspace(graph)
            for start in range(0, graph.n_nodes, _NODES_A_CALL):
                progress.check()
                add_counts(graph, counts, start, min(start + _NODES_A_CALL, graph.n_nodes), totals, histogram, scratch)
        return totals

    def observed(self, progress: Progress) -> Floats:
        """The formula's statistics, unscaled, in each block."""
        measured = self.map(lambda block: self.measure(block, block.ties, progress))
        return np.reshape(measured, (len(self.blocks), len(self.model.statistics)))

    def total(self, by_block: Sequence[Floats] | Floats) -> Floats:
        """Add up the blocks' statistics (on the last axis) into those of the coefficients."""
        totals = np.zeros((*np.shape(by_block[0] if self.blocks else [0])[:-1], len(self.names)))
        for block, statistics in zip(self.blocks, by_block, strict=True):
            totals[..., block.columns] += statistics * block.scales
        return totals

    def total_matrix(self, by_block: Sequence[Floats] | Floats) -> Floats:
        """Likewise for the blocks' covariance matrices."""
        total = np.zeros((len(self.names), len(self.names)))
        for block, matrix in zip(self.blocks, by_block, strict=True):
            total[np.ix_(block.columns, block.columns)] += matrix * np.outer(block.scales, block.scales)
        return total

    def map(self, function: Callable[[Block], Answer]) -> list[Answer]:
        return parallel_map(function, self.blocks)


def largest_degree(ties: Ints) -> int:
    return int(np.bincount(ties.ravel()).max(initial=0))


def localize(model: Model, membership: Levels | None = None, block_terms: BlockTerms = "none") -> LocalModel:
    """Cut the model's network into blocks. `block_terms` says which coefficients each block has for itself."""
    network = model.network
    if membership is None:
        membership = Levels(np.zeros(network.n_nodes, np.int32), ["1"])
    codes, labels = membership
    members = _grouped(np.arange(network.n_nodes), codes, len(labels))
    place = np.empty(network.n_nodes, np.int32)
    for nodes in members:
        place[nodes] = np.arange(len(nodes))

    def by_block(sources: Ints, targets: Ints) -> list[Ints]:
        block_of_pair = codes[sources]
        inside = np.flatnonzero(block_of_pair == codes[targets])
        pairs = np.column_stack([place[sources[inside]], place[targets[inside]]])
        return _grouped(pairs, block_of_pair[inside], len(labels))

    ties, restrictions = by_block(network.sources, network.targets), [UNRESTRICTED] * len(labels)
    if model.restriction is not UNRESTRICTED:
        fixed, only = model.restriction
        restrictions = [Restriction(pairs, only) for pairs in by_block(fixed[:, 0], fixed[:, 1])]

    kept = [code for code, nodes in enumerate(members) if len(nodes) > 1]
    names, statistic_of, columns = _coefficients(model, [labels[code] for code in kept], block_terms)
    scales = model.scales(np.array([len(members[code]) for code in kept]))
    blocks = [
        Block(b, members[code], restrictions[code].held_first(ties[code]), columns[b], scales[b], restrictions[code])
        for b, code in enumerate(kept)
    ]
    return LocalModel(model, membership, blocks, names, statistic_of)


def block_specific(model: Model, block_terms: BlockTerms) -> Flags:
    """Flags the statistics that get a coefficient for each block."""
    plain = ~(model.statistics.dependent | model.offsets | model.sized)
    if block_terms == "covariates":
        return plain
    return plain & (np.array(model.statistics.names) == "edges") & (block_terms == "intercepts")


def _coefficients(model: Model, labels: list[str], block_terms: BlockTerms) -> tuple[list[str], Ints, Ints]:
    specific = block_specific(model, block_terms)
    copies = np.where(specific, len(labels), 1)
    check_size(int(copies.sum()))
    names = []
    for name, is_specific in zip(model.statistics.names, specific, strict=True):
        suffix = "" if name == "edges" else f":{name}"
        names += [f"nodematch.block.{label}{suffix}" for label in labels] if is_specific else [name]
    columns = np.cumsum(copies) - copies + np.outer(np.arange(len(labels)), specific)
    return names, np.repeat(np.arange(len(copies)), copies), columns


def _grouped(items: Ints, groups: Ints, n_groups: int) -> list[Ints]:
    # NumPy sorts the narrowest integers by radix.
    order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")
    return np.split(items.take(order, axis=0), np.cumsum(np.bincount(groups, minlength=n_groups))[:-1])
