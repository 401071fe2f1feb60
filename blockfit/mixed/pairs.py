"""Rates of the form left_i . right_j: their values at given pairs, and draws whose cost follows what is drawn."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from blockfit.arrays import Floats, Ints
from blockfit.bits import dot, prefetch
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.network.network import simple_ties
from blockfit.progress import Progress

_NEARLY_CERTAIN = 1 - 1e-6
_Rows = tuple[Ints, Ints, Floats]  # a sparse matrix: its starts, columns and values


def pair_rates(left: Floats, right: Floats, sources: Ints, targets: Ints, progress: Progress) -> Floats:
    rates = np.empty(len(sources))
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    sources, targets = (np.require(end, np.int32, ["C", "W"]) for end in (sources, targets))
    for first, last in chunks(len(rates), len(rates) * (1 + left.shape[1] / 16), progress):
        _write_rates(left, right, sources[first:last], targets[first:last], rates[first:last])
    return rates


@lean_kernel
def _write_rates(left: Floats, right: Floats, sources: Ints, targets: Ints, rates: Floats) -> None:
    for pair in range(len(rates)):
        soon = targets[min(pair + 4, len(rates) - 1)] * right.shape[1]
        for entry in range(0, right.shape[1], 8):
            prefetch(right, soon + entry)
        rates[pair] = dot(left[sources[pair]], right[targets[pair]])


def draw_events(left: Floats, right: Floats, random: np.random.Generator, progress: Progress) -> tuple[Ints, Ints]:
    """Each pair (i, j) appears Poisson(left_i . right_j) times."""
    sources, targets = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for sending, receiving in zip(left.T, right.T, strict=True):
        progress.check()
        if (total := receiving.sum()) > 0:
            sources.append(np.repeat(np.arange(len(left), dtype=np.int32), random.poisson(sending * total)))
            received = random.multinomial(len(sources[-1]), receiving / total)
            targets.append(random.permutation(np.repeat(np.arange(len(right), dtype=np.int32), received)))
    return np.concatenate(sources), np.concatenate(targets)


def draw_ties(left: Floats, right: Floats, directed: bool, seed: int, progress: Progress) -> Ints:
    """Each pair is tied with probability min(1, left_i . right_j)."""
    return _thinned(
        lambda boost, random: draw_events(boost * left, right, random, progress),
        lambda sources, targets: pair_rates(left, right, sources, targets, progress),
        left.max() * right.sum(axis=1).max(),
        directed,
        seed,
    )


def _thinned(
    events: Callable[[float, np.random.Generator], tuple[Ints, Ints]],
    rates_of: Callable[[Ints, Ints], Floats],
    greatest: float,
    directed: bool,
    seed: int,
) -> Ints:
    """Events at `boost` times its rate reach a pair at least so often, and thinning those reached makes it exact."""
    random, greatest = np.random.default_rng(seed), min(max(greatest, 1e-9), _NEARLY_CERTAIN)
    boost = -np.log1p(-greatest) / greatest
    sources, targets = events(boost, random)
    ordered = directed | (sources < targets)
    sources, targets = simple_ties(sources[ordered], targets[ordered], directed)
    rates = rates_of(sources, targets)
    kept = random.random(len(rates)) * -np.expm1(-boost * rates) < rates
    return np.column_stack([sources[kept], targets[kept]])


class SparseRates:
    """left_i' B right_j, where a node has few of the communities."""

    def __init__(self, left: sparse.csr_array, matrix: Floats, right: sparse.csr_array, progress: Progress) -> None:
        self._ends, self._matrix, self._progress = (left, right), np.ascontiguousarray(matrix), progress
        self._rows = [
            (end.indptr.astype(np.int64), end.indices.astype(np.int32), end.data.astype(float)) for end in self._ends
        ]

    def at(self, sources: Ints, targets: Ints) -> Floats:
        rates, left = np.empty(len(sources)), self._ends[0]
        sources, targets = (np.require(end, np.int32, ["C", "W"]) for end in (sources, targets))
        for first, last in chunks(len(rates), len(rates) * (1 + (left.nnz / left.shape[0]) ** 2 / 8), self._progress):
            part = slice(first, last)
            _write_sparse_rates(self._rows[0], self._rows[1], self._matrix, sources[part], targets[part], rates[part])
        return rates

    def draw(self, directed: bool, seed: int) -> Ints:
        """Each pair is tied with its rate, up to 1."""
        left, right = self._ends
        greatest = (left @ self._matrix.max(axis=1)).max() * right.sum(axis=1).max()
        return _thinned(self._events, self.at, greatest, directed, seed)

    @cached_property
    def _members(self) -> list[sparse.csc_array]:
        return [end.tocsc() for end in self._ends]

    def _events(self, boost: float, random: np.random.Generator) -> tuple[Ints, Ints]:
        sending, receiving = (end.sum(axis=0) for end in self._ends)
        counts = random.poisson(boost * np.outer(sending, receiving) * self._matrix)
        sources = self._drawn_members(self._members[0], counts.sum(axis=1), random)
        targets = np.empty_like(sources)
        receivers = np.repeat(np.tile(np.arange(len(counts), dtype=np.int16), len(counts)), counts.ravel())
        targets[np.argsort(receivers, kind="stable")] = self._drawn_members(
            self._members[1], counts.sum(axis=0), random
        )
        return sources, targets

    def _drawn_members(self, members: sparse.csc_array, counts: Ints, random: np.random.Generator) -> Ints:
        """So many of each community in turn, by their weights and in random order."""
        drawn = [np.empty(0, np.int32)]
        for community in np.flatnonzero(counts):
            self._progress.check()
            own = slice(*members.indptr[community : community + 2])
            repeats = random.multinomial(counts[community], members.data[own] / members.data[own].sum())
            drawn.append(random.permutation(np.repeat(members.indices[own].astype(np.int32), repeats)))
        return np.concatenate(drawn)


@lean_kernel
def _write_sparse_rates(left: _Rows, right: _Rows, matrix: Floats, sources: Ints, targets: Ints, rates: Floats) -> None:
    for pair in range(len(rates)):
        rate = 0.0
        for near in range(left[0][sources[pair]], left[0][sources[pair] + 1]):
            for far in range(right[0][targets[pair]], right[0][targets[pair] + 1]):
                rate += left[2][near] * matrix[left[1][near], right[1][far]] * right[2][far]
        rates[pair] = rate
