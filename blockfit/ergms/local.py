"""A model with local dependence: one ERGM inside each block. A plain ERGM is the case of a single block."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.counts import Counts, CountTables, add_counts, workspace
from blockfit.ergms.features import Features, add_features, pack_features
from blockfit.ergms.model import Model
from blockfit.ergms.parameters import BlockTerms, Parameterisation, Taper
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.valued.tally import Forms, Tally
from blockfit.network.graph import Graph, build_graph
from blockfit.network.levels import Levels
from blockfit.network.pair_sets import NO_PAIRS
from blockfit.network.pairs import pair_count
from blockfit.progress import Progress
from blockfit.threads import parallel_map

Answer = TypeVar("Answer")

_NODES_A_CALL = 2048


@dataclass(frozen=True, eq=False)
class Block:
    """`ties` (int32, a row each) number the nodes by their place in `nodes`. Any count is a third column."""

    index: int
    nodes: Ints
    ties: Ints
    space: SampleSpace


@dataclass(frozen=True, eq=False)
class LocalModel:
    """`blocks` leaves out those without a pair: with fewer than two nodes, or with only one of two modes."""

    model: Model
    membership: Levels
    blocks: list[Block]
    parameters: Parameterisation
    features: Features

    @property
    def names(self) -> list[str]:
        return self.parameters.names

    @property
    def directed(self) -> bool:
        return self.model.network.directed

    @property
    def dependent(self) -> Flags:
        return self.model.statistics.dependent[self.parameters.statistic_of]

    @property
    def offsets(self) -> Flags:
        return self.model.offsets[self.parameters.statistic_of]

    @cached_property
    def pairs(self) -> Ints:
        """The number of pairs in each block."""
        sizes = np.array([len(block.nodes) for block in self.blocks], np.int64)
        if not self.model.network.n_first:
            return pair_count(sizes, self.directed)
        firsts = np.array(list(map(self.n_first, self.blocks)), np.int64)
        return firsts * (sizes - firsts)

    def n_first(self, block: Block) -> int:
        """How many of its nodes are of the first of two modes."""
        return int(block.nodes.searchsorted(self.model.network.n_first))

    @cached_property
    def n_ties(self) -> int:
        return sum(len(block.ties) for block in self.blocks)

    @cached_property
    def n_free(self) -> tuple[int, int]:
        """The observed pairs that the sample space leaves free, and the ties among them."""
        spaces = [(block.space.seen(block.ties), len(block.nodes)) for block in self.blocks]
        pairs = sum(space.n_free(n_nodes, self.directed) for space, n_nodes in spaces)
        return pairs, self.n_ties - sum(len(space.held) for space, _ in spaces)

    @cached_property
    def is_partly_observed(self) -> bool:
        return self.model.space.unobserved is not None and self.given().n_free[0] > 0

    def given(self) -> "LocalModel":
        """The model of the unobserved pairs, given the others."""
        blocks = [replace(block, space=block.space.given(block.ties)) for block in self.blocks]
        return replace(self, blocks=blocks, model=replace(self.model, space=replace(self.model.space, unobserved=None)))

    def with_ties(self, ties: Sequence[Ints]) -> "LocalModel":
        """Of the same space. The ties of unobserved pairs are just a guess, from which chains start."""
        blocks = [replace(block, ties=its) for block, its in zip(self.blocks, ties, strict=True)]
        return replace(self, blocks=blocks)

    def recentred(self, ties: Sequence[Ints]) -> "LocalModel":
        """Likewise, and with any taper centred on them."""
        return self.with_ties(ties).tapered(taper.spread if (taper := self.parameters.taper) else None)

    def cut(self, ties: Ints) -> list[Ints]:
        """The inverse of `whole`, without the ties that no block can have."""
        (codes, labels), places = self.membership, np.zeros(len(self.membership.codes), np.int32)
        for block in self.blocks:
            places[block.nodes] = np.arange(len(block.nodes))
        by_code = _by_block(ties.T, codes, len(labels), places, self.model.space.groups)
        return [by_code[self.code(block)] for block in self.blocks]

    @cached_property
    def density(self) -> float:
        return self.n_ties / max(int(self.pairs.sum()), 1)

    @cached_property
    def counts(self) -> CountTables:
        return CountTables(self.model.statistics.counts, self.model.network)

    def code(self, block: Block) -> int:
        return int(self.membership.codes[block.nodes[0]])

    def label(self, block: Block) -> str:
        return self.membership.labels[self.code(block)]

    def tangent(self, values: Floats) -> "LocalModel":
        """The linear model in which the decays are fixed at these values, and their statistics are like any other."""
        parameters = self.parameters
        if not len(parameters.decays):
            return self
        decays = dict(zip(parameters.statistic_of[parameters.decays].tolist(), values[parameters.decays], strict=True))
        model = replace(self.model, statistics=self.model.statistics.at(decays))
        return replace(self, model=model, parameters=replace(parameters, decays=parameters.decays[:0]))

    def tapered(self, spread: float | None, around: "LocalModel | None" = None) -> "LocalModel":
        """Towards its own ties; or towards those of the same blocks in another model, as far as that has them."""
        if not spread:
            return self
        sources = {model.code(block): (model, block) for model in (self, around or self) for block in model.blocks}

        def centres(code: int, progress: Progress) -> Floats:
            model, block = sources[code]
            if (targets := model.model.targets) is not None:
                n_ties = dict(zip(model.names, targets, strict=True)).get("edges", len(block.ties))
                return np.append(n_ties, targets[taper.statistics])
            return np.append(len(block.ties), model.measure(block, block.ties, progress)[taper.statistics])

        taper = Taper(spread, self.model.statistics.counts, centres)
        return replace(self, parameters=replace(self.parameters, taper=taper))

    def graph(self, block: Block, ties: Ints) -> tuple[Graph, Counts]:
        counts = self.counts.up_to(largest_degree(ties)).among(block.nodes)
        return build_graph(len(block.nodes), ties, self.directed), counts

    def measure(self, block: Block, ties: Ints, progress: Progress) -> Floats:
        """The formula's statistics, unscaled, were the block to have these ties."""
        if ties.shape[1] > 2:
            forms = Forms.of(self.model.statistics, int(ties[:, 2].max(initial=0)))
            return Tally.of(self.features.among(block.nodes), forms, self.directed, ties, progress).totals
        totals = np.zeros(len(self.model.statistics))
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
        if self.model.targets is not None:
            return self.model.targets[None]
        measured = self.map(lambda block: self.measure(block, block.ties, progress))
        return np.reshape(measured, (len(self.blocks), len(self.model.statistics)))

    def whole(self, by_block: list[Ints]) -> Ints:
        """The blocks' ties under the network's numbers."""
        parts = [block.nodes[ties[:, :2]] for block, ties in zip(self.blocks, by_block, strict=True)]
        pairs = np.concatenate([np.empty((0, 2), np.int32), *parts])
        if self.model.network.counts is None:
            return pairs
        return np.column_stack([pairs, np.concatenate([pairs[:0, 0], *(ties[:, 2] for ties in by_block)])])

    def map(self, function: Callable[[Block], Answer]) -> list[Answer]:
        return parallel_map(function, self.blocks)


def largest_degree(ties: Ints) -> int:
    return int(np.bincount(ties.ravel()).max(initial=0))


def localize(model: Model, membership: Levels | None = None, block_terms: BlockTerms = "none") -> LocalModel:
    """Cut the model's network into blocks. `block_terms` says which coefficients each block has for itself."""
    network, space = model.network, model.space
    membership = membership or space.layers or Levels(np.zeros(network.n_nodes, np.int32), ["1"])
    codes, labels = membership
    members = _grouped(np.arange(network.n_nodes, dtype=np.int32), codes, len(labels))
    place = np.empty(network.n_nodes, np.int32)
    for nodes in members:
        place[nodes] = np.arange(len(nodes))

    def by_block(*columns: Ints) -> list[Ints]:
        return _by_block(columns, codes, len(labels), place, space.groups)

    ties = by_block(network.sources, network.targets, *[] if network.counts is None else [network.counts])
    lists = space.held, *(pairs.exceptions if pairs else NO_PAIRS for pairs in (space.free, space.unobserved))
    listed = [by_block(*pairs.T) if len(pairs) else [pairs] * len(labels) for pairs in lists]
    kept = [code for code, nodes in enumerate(members) if len(nodes) > 1]
    kept = [code for code in kept if not network.n_first or members[code][0] < network.n_first <= members[code][-1]]
    blocks = [
        Block(index, members[code], ties[code], space.inside(members[code], *(each[code] for each in listed)))
        for index, code in enumerate(kept)
    ]
    scales = model.scales(codes, np.array([block.nodes[0] for block in blocks], int))
    parameters = Parameterisation.of(model, [labels[code] for code in kept], scales, block_terms)
    return LocalModel(model, membership, blocks, parameters, pack_features(model.statistics.features, network))


def _by_block(columns: Iterable[Ints], codes: Ints, n_codes: int, places: Ints, groups: Ints) -> list[Ints]:
    sources, targets, *counts = columns
    block_of_pair = codes[sources]
    possible = block_of_pair == codes[targets]
    if len(groups):
        possible &= groups[sources] != groups[targets]
    inside = np.flatnonzero(possible)
    pairs = np.column_stack([places[sources[inside]], places[targets[inside]], *(each[inside] for each in counts)])
    return _grouped(pairs, block_of_pair[inside], n_codes)


def _grouped(items: Ints, groups: Ints, n_groups: int) -> list[Ints]:
    if n_groups == 1:
        return [items]
    # NumPy sorts the narrowest integers by radix.
    order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")
    return np.split(items.take(order, axis=0), np.cumsum(np.bincount(groups, minlength=n_groups))[:-1])
