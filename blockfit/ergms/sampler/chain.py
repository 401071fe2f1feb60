"""Markov chains that keep their state while the coefficients change."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.counts import CountTables, workspace
from blockfit.ergms.features import Features
from blockfit.ergms.local import Block, LocalModel, largest_degree
from blockfit.ergms.sampler.degeneracy import Guard
from blockfit.ergms.sampler.limits import Limits
from blockfit.ergms.sampler.proposals import Activity, Proposals, build_proposals
from blockfit.ergms.sampler.sweeps import Graphs, Sweeps, new_walks, put_walk, start_walks, sweep_walks
from blockfit.ergms.sampler.walk import (
    ACCEPTED,
    CENTRE,
    N_TIES,
    STRENGTH,
    TIE_COUNT,
    Histograms,
    NodeEffects,
    Tapering,
    Walk,
    retune,
)
from blockfit.network.graph import build_graph
from blockfit.progress import Progress
from blockfit.rng import derive_seed, stream

_MOST_CELLS = 1 << 22  # in the tables of all blocks together
_NOWHERE = Graphs(np.empty((0, 2), np.int32), np.empty(0, np.int64))
_LONGEST_TRAIL = 16
_NO_EFFECTS = np.empty((0, 0))


def pack_graphs(ties: Sequence[Ints]) -> NamedArrays:
    return {"ties": np.concatenate(ties or [_NOWHERE.ties]), "starts": np.cumsum([0, *map(len, ties)])}


def unpack_graphs(packed: NamedArrays) -> list[Ints]:
    return np.split(np.array(packed["ties"]), packed["starts"][1:])[:-1]


class Ends(NamedTuple):
    """Which of a node's `width` effects a tie takes: `columns[side, end]`, on side 1 if it crosses the `groups`."""

    columns: Ints
    width: int
    groups: Ints

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((2, 2), np.int64), 0, np.empty(0, np.int32))

    def of(self, pairs: Ints) -> Ints:
        """The columns of each pair's two effects."""
        crossing = self.groups[pairs[:, 0]] != self.groups[pairs[:, 1]] if len(self.groups) else np.zeros(len(pairs))
        return self.columns[crossing.astype(int)]


class FixedEffects(NamedTuple):
    """A row of `values` for each node of the network."""

    ends: Ends
    values: Floats

    def log_odds(self, pairs: Ints) -> Floats:
        return self.values[pairs, self.ends.of(pairs)].sum(axis=1)


class _Tables(NamedTuple):
    """What a block's chains share."""

    features: Features
    proposals: Proposals
    groups: Ints
    taper_centres: Floats
    limits: Limits


class Sampler:
    """The tables of one model's chains. After `retune`, each takes up the new coefficients when it is next started.

    Given just the `Ends` of effects, chains are handed their values as they run.
    """

    def __init__(
        self, local: LocalModel, values: Floats, progress: Progress, effects: Ends | FixedEffects | None = None
    ) -> None:
        self.local, self.progress = local, progress
        self.ends = effects.ends if isinstance(effects, FixedEffects) else effects or Ends.none()
        self.effects = effects.values if isinstance(effects, FixedEffects) else _NO_EFFECTS
        self.coefficients = local.parameters.canonical(values)
        self._proposing = self.coefficients.copy()  # proposals must not depend on when a chain is first needed
        self._counts = CountTables(local.tangent(values).model.statistics.counts, local.model.network)
        self._dial = np.array([float(local.parameters.taper is not None)])
        self._tables: dict[int, _Tables] = {}

    def retune(self, values: Floats, taper_share: float = 1.0) -> None:
        self.coefficients[:] = self.local.parameters.canonical(values)
        self._dial[0] = taper_share if self.local.parameters.taper else 0
        if len(self.local.parameters.decays):
            self._counts.reweigh(self.local.tangent(values).model.statistics.counts)

    def chains(self, blocks: Sequence[Block]) -> "Chains":
        return Chains(self, blocks)

    def guard(self, block: Block) -> Guard:
        local = (
            self.local if self._dial[0] else replace(self.local, parameters=replace(self.local.parameters, taper=None))
        )
        return Guard(local, block, self.coefficients[block.index], self.progress)

    def walk(self, block: Block) -> Walk:
        """Yet to be started."""
        tables, n_nodes = self._tables_of(block), len(block.nodes)
        nodes = block.nodes if self.ends.width else block.nodes[:0]
        counts = self._counts.up_to(3 * largest_degree(block.ties) // 2).among(block.nodes)
        about, length = counts.histograms, counts.weights.shape[1]
        spare = 4 * len(block.ties) + 12 * n_nodes + 8 * length
        counters = np.zeros(16, np.int64)
        counters[N_TIES] = -1
        room = max(min(3 * len(block.ties) // 2 + 16, n_nodes**2 // 3), len(block.ties)) + 1
        is_bounded = block.space.bounds is not None
        return Walk(
            graph=build_graph(n_nodes, block.ties, self.local.directed, spare),
            ties=np.empty((room, 2), np.int32),
            n_held=len(block.space.held),
            groups=tables.groups,
            apart=len(block.space.groups) > 0,
            counters=counters,
            random=stream(0),
            features=tables.features,
            counts=counts,
            coefficients=self.coefficients[block.index],
            histograms=_histograms(about, np.zeros((len(about), length), np.int64)),
            tapering=self._tapering(tables.taper_centres, length - 5),
            effects=NodeEffects(nodes, self.ends.columns, np.zeros((len(nodes), self.ends.width))),
            proposals=tables.proposals,
            limits=tables.limits,
            draft=np.empty((2 * _LONGEST_TRAIL * is_bounded, 2), np.int32),
            links=np.empty((n_nodes + room) * is_bounded, np.int32),
        )

    def enlarged(self, block: Block, walk: Walk, ties: Ints, most_ties: int) -> Walk:
        """The same walk, in arrays that hold these ties with room to spare."""
        length = walk.counts.weights.shape[1]
        counts = self._counts.up_to(max(3 * largest_degree(ties) // 2, length - 5)).among(block.nodes)
        more_bins = counts.weights.shape[1] - length
        more_ties = max(min(3 * len(ties) // 2 + 16, most_ties), len(ties) + 1) - len(walk.ties)
        more_room = 2 * len(ties) + len(walk.graph.lists) + 8 * counts.weights.shape[1]
        tapering = self._tapering(self._tables_of(block).taper_centres, counts.weights.shape[1] - 5)
        return walk._replace(
            graph=walk.graph._replace(neighbours=np.pad(walk.graph.neighbours, (0, more_room))),
            ties=np.pad(walk.ties, [(0, max(more_ties, 0)), (0, 0)]),
            links=np.pad(walk.links, (0, max(more_ties, 0) * (block.space.bounds is not None))),
            counts=counts,
            histograms=_histograms(walk.histograms.about, np.pad(walk.histograms.bins, [(0, 0), (0, more_bins)])),
            tapering=tapering._replace(state=walk.tapering.state),
        )

    def _tables_of(self, block: Block) -> _Tables:
        if tables := self._tables.get(block.index):
            return tables
        local, groups = self.local, self.ends.groups[block.nodes] if len(self.ends.groups) else block.space.groups
        fixed = self.effects[block.nodes][:, self.ends.columns] if len(self.effects) else None
        features, centres = local.features.among(block.nodes), np.empty(0)
        activity = Activity.of(block, groups, local.directed, fixed) if self.ends.width else None
        own, most_cells = self._proposing[block.index], _MOST_CELLS // len(local.blocks)
        counts = local.model.statistics.counts
        proposals = build_proposals(features, counts, own, local.directed, block.space, activity, most_cells)
        if taper := local.parameters.taper:
            centres = taper.centres(local.code(block), self.progress)
        limits = Limits.of(block.space, local.directed)
        return self._tables.setdefault(block.index, _Tables(features, proposals, groups, centres, limits))

    def _tapering(self, centres: Floats, largest_degree: int) -> Tapering:
        state, rows = np.zeros((len(centres), 4)), []
        if taper := self.local.parameters.taper:
            state[:, CENTRE], state[:, STRENGTH], rows = centres, taper.strengths(centres), taper.rows
        return Tapering(self._dial, np.array(rows, np.int64), self.local.counts.up_to(largest_degree).weights, state)


def _histograms(about: Ints, bins: Ints) -> Histograms:
    return Histograms(about, bins, np.zeros(bins.shape), np.zeros((len(bins), 2 * bins.shape[1] + 4), np.int32))


class Chains:
    """A chain in each of some blocks, for one thread at a time. No path depends on how it is cut into calls."""

    def __init__(self, sampler: Sampler, blocks: Sequence[Block]) -> None:
        self.sampler, self.blocks, self._moves_a_call, self.moves = sampler, blocks, 1 << 15, 0
        self._walks = list(map(sampler.walk, blocks))
        self.walks = new_walks(self._walks[0])
        for place, walk in enumerate(self._walks):
            put_walk(self.walks, place, walk)
        self.scratch = workspace(max((walk.graph for walk in self._walks), key=lambda graph: graph.n_nodes))

    @property
    def ties(self) -> list[Ints]:
        return [walk.ties[: walk.counters[N_TIES]].copy() for walk in self._walks]

    @property
    def accepted(self) -> int:
        return sum(int(walk.counters[ACCEPTED]) for walk in self._walks)

    def start(self, ties: Sequence[Ints], seed: int) -> Self:
        """From these ties, any held ones first, at the sampler's present coefficients."""
        self._home, self.moves, place = Graphs(*pack_graphs(ties).values()), 0, 0
        seeds = np.random.PCG64(derive_seed(seed, "walks")).random_raw(len(ties))
        while (place := start_walks(self.walks, place, self._home, seeds, self.scratch)) < len(ties):
            self._enlarge(place, ties[place], 2 * len(ties[place]))
        return self

    def sample(
        self,
        draws: int,
        spacings: Ints | int,
        *,
        from_start: bool = False,
        effects: Floats | None = None,
        degrees: Floats = _NO_EFFECTS,
    ) -> Floats:
        """Records by block and draw. `from_start` goes back there after each. See `Sweeps` for the rest."""
        records = np.zeros((len(self.blocks), draws, self.sampler.coefficients.shape[1] - TIE_COUNT))
        effects = self.sampler.effects if effects is None else effects
        spacings = np.full(len(self.blocks), spacings, np.int64)
        sweeps, place = Sweeps(spacings, records, self._home if from_start else _NOWHERE, effects, degrees), 0
        while place < len(self.blocks):
            self.sampler.progress.check()
            began = time.perf_counter()
            place, roomy = sweep_walks(self.walks, place, sweeps, self._moves_a_call, self.scratch)
            if not roomy:
                walk, guard = self._walks[place], self.sampler.guard(self.blocks[place])
                guard.check(ties := walk.ties[: walk.counters[N_TIES]])
                self._enlarge(place, ties, guard.most_ties)
            elif place < len(self.blocks):
                self._moves_a_call = int(self._moves_a_call * min(8, 0.05 / (time.perf_counter() - began))) + 1
        self.moves += draws * int(spacings.sum())
        return records

    def _enlarge(self, place: int, ties: Ints, most_ties: int) -> None:
        self._walks[place] = self.sampler.enlarged(self.blocks[place], self._walks[place], ties, most_ties)
        retune(self._walks[place])
        put_walk(self.walks, place, self._walks[place])
