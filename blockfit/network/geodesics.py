"""How many pairs of nodes lie at each distance, by breadth-first search from 512 sources at once."""

import numpy as np

from blockfit.arrays import Bits, Ints
from blockfit.bits import popcount
from blockfit.compiled import lean_kernel
from blockfit.progress import Progress
from blockfit.threads import parallel_map

_WORDS = 8
SOURCES_A_SEARCH = 64 * _WORDS
_SEARCHES_A_TASK = 8
_ARCS_A_CALL = 1 << 22


def distance_counts(starts: Ints, neighbours: Ints, sources: Ints, progress: Progress) -> Ints:
    """Entry d counts the nodes at distance d from each source, summed over the sources.

    Node v's ties lead to `neighbours[starts[v] : starts[v + 1]]`. Sources that lie near each other search fastest.
    """
    n_nodes, step = len(starts) - 1, SOURCES_A_SEARCH * _SEARCHES_A_TASK

    def search_from(first: int) -> Ints:
        counts = np.zeros(n_nodes + 1, np.int64)
        seen, front, arriving = (_aligned_zeros(n_nodes) for _ in range(3))
        active, touched = np.empty((2, n_nodes + 1), np.int32)
        visited = np.zeros(n_nodes, np.bool_)
        for at in range(first, min(first + step, len(sources)), SOURCES_A_SEARCH):
            batch = sources[at : at + SOURCES_A_SEARCH]
            words, bits = np.divmod(np.arange(len(batch)), 64)
            front[batch] = 0
            seen[batch, words] = front[batch, words] = np.uint64(1) << bits.astype(np.uint64)
            active[: len(batch)], visited[batch] = batch, True
            n_active, distance = len(batch), 0
            while n_active:
                progress.check()
                state = seen, front, arriving, active, touched, visited
                n_active, distance = _spread(starts, neighbours, *state, n_active, distance, counts)
            seen[visited], visited[:] = 0, False
        return counts

    total = np.sum(parallel_map(search_from, range(0, len(sources), step)), axis=0)
    return total[: np.flatnonzero(total).max(initial=0) + 1]


def _aligned_zeros(n_nodes: int) -> Bits:
    """A row for each node, each on one cache line."""
    words = np.zeros((n_nodes + 1) * _WORDS, np.uint64)
    return words[-words.ctypes.data // 8 % _WORDS :][: n_nodes * _WORDS].reshape(n_nodes, _WORDS)


@lean_kernel
def _spread(
    starts: Ints,
    neighbours: Ints,
    seen: Bits,
    front: Bits,
    arriving: Bits,
    active: Ints,
    touched: Ints,
    visited: np.ndarray,
    n_active: int,
    distance: int,
    counts: Ints,
) -> tuple[int, int]:
    """Go on for some steps. Bit s of a node's row in `front` says that source s has just reached it."""
    work = 0
    while n_active and work < _ARCS_A_CALL:
        distance += 1
        n_touched = 0
        for place in range(n_active):
            node = np.uint32(active[place])
            for arc in range(starts[node], starts[node + 1]):
                other, before = np.uint32(neighbours[np.uint64(arc)]), np.uint64(0)
                for word in range(_WORDS):
                    before |= arriving[other, word]
                    arriving[other, word] |= front[node, word]
                touched[n_touched] = other
                n_touched += before == 0
            work += starts[node + 1] - starts[node] + 1
        n_active = 0
        for place in range(n_touched):
            node, reached = np.uint32(touched[place]), 0
            for word in range(_WORDS):
                front[node, word] = arriving[node, word] & ~seen[node, word]
                seen[node, word] |= arriving[node, word]
                arriving[node, word] = 0
                reached += popcount(front[node, word])
            counts[distance] += reached
            active[n_active], visited[node] = node, True
            n_active += reached > 0
    return n_active, distance
