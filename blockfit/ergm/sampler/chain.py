"""One block's Markov chain."""

import copy
import time
from typing import Self

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergm.counts import workspace
from blockfit.ergm.graph import build_graph
from blockfit.ergm.local import Block, LocalModel, largest_degree
from blockfit.ergm.sampler.degeneracy import Guard
from blockfit.ergm.sampler.mixing import autocorrelation_time
from blockfit.ergm.sampler.proposals import build_proposals
from blockfit.ergm.sampler.steps import ACCEPTED, CLOCK, FINGERPRINT, N_TIES, REMOVING, TIE_COUNT, Walk, record
from blockfit.progress import Progress
from blockfit.rng import stream

MOST_MOVES_A_TIE = 1_000  # a chain that remembers its past for longer than this is hopping between modes
_DRAWS_A_LEG = 16
_NO_HOME = np.empty((0, 0), np.int32)


class Chain:
    """Starts from the given ties, any held ones first. Its path does not depend on how it is cut into calls."""

    def __init__(
        self, local: LocalModel, block: Block, coefficients: Floats, ties: Ints, seed: int, progress: Progress
    ) -> None:
        self.local, self.block, self.progress = local, block, progress
        self._own = block.own(coefficients)
        self._features = local.features.among(block.nodes)
        self._proposals = build_proposals(self._features, local.counts(0), self._own, local.directed, block.restriction)
        self._guard = Guard(local, block, self._own, progress)
        self._most_ties = self._guard.most_ties()
        self._moves_a_call, self._n_held = 1 << 12, len(block.restriction.held)
        self._start(ties, seed)

    def another(self, ties: Ints, seed: int) -> Self:
        """A new chain of the same model, which shares this one's tables."""
        chain = copy.copy(self)
        chain._start(ties, seed)
        return chain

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
            self.progress.check()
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
                    self._guard.check_share_of_drift(self.ties, records[-1][:, TIE_COUNT].mean(), most_drift)
            memory = memory_of(self.local, np.vstack(records)[None])
            if memory <= longest:
                return int(spacing * memory)
            self.check_mixes(int(spacing * memory))

    def check_mixes(self, memory_in_moves: int) -> None:
        if memory_in_moves > MOST_MOVES_A_TIE * max(self._counters[N_TIES], len(self.block.ties), 5000):
            raise self._guard.error(self.ties, "simulated networks drift or hop between modes and never settle")

    def _start(self, ties: Ints, seed: int) -> None:
        self._random, self._counters, self.moves = stream(seed), np.zeros(16, np.int64), 0
        self._counters[REMOVING] = self._random[0] % 2
        self._make_room(ties)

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
