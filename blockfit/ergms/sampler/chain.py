"""One block's Markov chain."""

import time
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.counts import workspace
from blockfit.ergms.features import Features
from blockfit.ergms.local import Block, LocalModel, largest_degree
from blockfit.ergms.sampler.degeneracy import Guard, drift_in_words, has_drifted
from blockfit.ergms.sampler.proposals import Proposals, build_proposals
from blockfit.ergms.sampler.steps import ACCEPTED, CLOCK, FINGERPRINT, N_TIES, REMOVING, TIE_COUNT, Walk, record
from blockfit.inference.mixing import autocorrelation_time
from blockfit.network.graph import build_graph
from blockfit.progress import Progress
from blockfit.rng import stream

MOST_MOVES_A_TIE = 1_000  # a chain that remembers its past for longer than this is hopping between modes
_DRAWS_A_LEG = 16
_MOST_KEPT_BYTES = 1 << 26
_NO_HOME = np.empty((0, 0), np.int32)


class Sampler:
    """Starts chains of one model. A block's chains share their tables, as far as those fit in memory."""

    def __init__(self, local: LocalModel, coefficients: Floats, progress: Progress) -> None:
        self._local, self._coefficients, self._progress = local, coefficients, progress
        self._kept: dict[int, _Tables] = {}
        self._kept_bytes = 0

    def chain(self, block: Block, ties: Ints, seed: int) -> "Chain":
        tables = self._kept.get(block.index)
        if tables is None:
            local, own = self._local, block.own(self._coefficients)
            features, guard = local.features.among(block.nodes), Guard(local, block, own, self._progress)
            proposals = build_proposals(features, local.counts(0), own, local.directed, block.restriction)
            tables = _Tables(features, proposals, guard, guard.most_ties())
            if self._kept_bytes < _MOST_KEPT_BYTES:
                self._kept[block.index] = tables
                self._kept_bytes += proposals.cells.nbytes + 100 * len(block.nodes) + 5000
        return Chain(tables, ties, seed)


class _Tables(NamedTuple):
    features: Features
    proposals: Proposals
    guard: Guard
    most_ties: int


class Chain:
    """Starts from the given ties, any held ones first. Its path does not depend on how it is cut into calls."""

    def __init__(self, tables: _Tables, ties: Ints, seed: int) -> None:
        self._features, self._proposals, self._guard, self._most_ties = tables
        self.local, self.block, self._own = self._guard.local, self._guard.block, self._guard.own
        self._moves_a_call, self._n_held = 1 << 14, len(self.block.restriction.held)
        self._random, self._counters, self.moves = stream(seed), np.zeros(16, np.int64), 0
        self._counters[REMOVING] = self._random[0] % 2
        self._make_room(ties)

    @property
    def ties(self) -> Ints:
        return self._walk.ties[: self._counters[N_TIES]].copy()

    @property
    def accepted(self) -> int:
        return int(self._counters[ACCEPTED])

    def sample(self, draws: int, spacing: int, *, from_here: bool = False) -> Floats:
        """A record after each `spacing` moves; `from_here` goes back to the present state after each record."""
        home = self.ties if from_here else _NO_HOME
        records = np.zeros((draws, len(self._own) + 2))
        self._counters[CLOCK] = 0
        while self._counters[CLOCK] < draws * spacing:
            self._guard.progress.check()
            stop, began = min(self._counters[CLOCK] + self._moves_a_call, draws * spacing), time.perf_counter()
            if not record(self._walk, self._features, self._counts, home, spacing, stop, records, self._histogram):
                self._guard.check(self.ties, self._most_ties)
                self._make_room(self.ties, home)
            elif stop < draws * spacing:
                self._moves_a_call = int(self._moves_a_call * min(8, 0.05 / (time.perf_counter() - began))) + 1
        self.moves += draws * spacing
        return records

    def settle(self, most_drift: float | None = None) -> int:
        """Run until the start is long forgotten, and return the autocorrelation time in moves.

        Errors in that time average out over many blocks, and a large block is dear, so those get a shorter look.
        """
        briefly = len(self.local.blocks) >= 20 or len(self.block.ties) > 20_000
        legs, longest, moves_a_tie = (4, 4, 4) if briefly else (16, 6, 2)
        spacing = 0
        while True:
            spacing = max(2 * spacing, moves_a_tie * max(int(self._counters[N_TIES]) - self._n_held, 8))
            records = []
            for _ in range(legs):
                records.append(self.sample(_DRAWS_A_LEG, spacing))
                if most_drift:
                    self.check_drift(records[-1][:, TIE_COUNT].mean() - len(self.block.ties), most_drift)
            memory = memory_of(self.local, np.vstack(records)[None])
            if memory <= longest:
                return int(spacing * memory)
            self.check_mixes(int(spacing * memory))

    def check_drift(self, change: float, most_drift: float) -> None:
        """Raise, and blame this block, if such a change in the network's ties is too great."""
        if has_drifted(self.local, self.local.n_ties + change, most_drift):
            raise self._guard.error(self.ties, drift_in_words(self.local, self.local.n_ties + change))

    def check_mixes(self, memory_in_moves: int) -> None:
        if memory_in_moves > MOST_MOVES_A_TIE * max(self._counters[N_TIES], len(self.block.ties), 5000):
            raise self._guard.error(self.ties, "simulated networks drift or hop between modes and never settle")

    def _make_room(self, ties: Ints, home: Ints = _NO_HOME) -> None:
        self._counts = self.local.counts(3 * max(largest_degree(ties), largest_degree(home)) // 2)
        most = max(len(ties), len(home))
        table_length = self._counts.weights.shape[1]
        spare = 8 * most + 24 * len(self.block.nodes) + 8 * table_length
        graph = build_graph(len(self.block.nodes), ties, self.local.directed, spare, room_for=home)
        room = np.empty((max(min(2 * most + 64, self._most_ties), most + 1), 2), np.int32)
        room[: len(ties)], self._counters[N_TIES] = ties, len(ties)
        energy = self._counts.combined(self._own)
        self._walk = Walk(
            graph, room, self._counters, energy, self._proposals, self._random, workspace(graph), self._n_held
        )
        self._histogram = np.zeros(table_length, np.int64)


def memory_of(local: LocalModel, series: Floats) -> float:
    """The longest autocorrelation time, in records, of the statistics and of the ties themselves.

    Among very many statistics the longest is mostly noise, so there the slowest twentieth is passed over.
    """
    times = autocorrelation_time(series)
    watched = [*np.flatnonzero(local.model.statistics.dependent), TIE_COUNT, FINGERPRINT]
    return float(max(1, times[watched].max(), np.quantile(times, 0.95, method="higher")))
