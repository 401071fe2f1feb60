"""The triad census of a directed network, from degrees and triangles alone."""

import itertools
import math

import numpy as np
from scipy import sparse

from blockfit.arrays import Ints
from blockfit.compiled import lean_kernel
from blockfit.progress import Progress

# The state of a pair (u, v): 0 untied, 1 for u -> v, 2 for v -> u, 3 for both. A triad is those of ab, ac and bc.
_REVERSED = (0, 2, 1, 3)
_EXAMPLES = {
    "003": (0, 0, 0), "012": (1, 0, 0), "102": (3, 0, 0), "021D": (1, 1, 0),
    "021U": (2, 2, 0), "021C": (1, 2, 0), "111D": (3, 2, 0), "111U": (3, 1, 0),
    "030T": (1, 1, 1), "030C": (1, 2, 1), "201": (3, 3, 0), "120D": (1, 1, 3),
    "120U": (2, 2, 3), "120C": (1, 2, 3), "210": (3, 3, 1), "300": (3, 3, 3),
}  # fmt: skip
TRIAD_TYPES = list(_EXAMPLES)
_NODES_A_CALL = 1 << 14


def _type_of_triads() -> dict[tuple[int, int, int], int]:
    types = {}
    for number, (ab, ac, bc) in enumerate(_EXAMPLES.values()):
        state = [[0, ab, ac], [_REVERSED[ab], 0, bc], [_REVERSED[ac], _REVERSED[bc], 0]]
        for a, b, c in itertools.permutations(range(3)):
            types[state[a][b], state[a][c], state[b][c]] = number
    return types


TYPE_OF = _type_of_triads()


def triad_census(n_nodes: int, ties: Ints, progress: Progress) -> list[int]:
    """The number of triads of each of `TRIAD_TYPES`."""
    arcs = sparse.csr_array((np.ones(len(ties), np.int8), tuple(ties.T)), (n_nodes, n_nodes))
    states = (arcs + 2 * arcs.T).tocoo()
    by_state = np.bincount(4 * states.row.astype(np.int64) + states.data, minlength=4 * n_nodes).reshape(-1, 4)
    degrees = by_state.sum(axis=1)

    # Count every two ties at a node as an open triad, and every tie with each third node; triangles then correct both.
    census = [0] * len(TRIAD_TYPES)
    wedges = by_state.T @ by_state - np.diag(by_state.sum(axis=0))
    for ab, ac in itertools.combinations_with_replacement((1, 2, 3), 2):
        census[TYPE_OF[ab, ac, 0]] += int(wedges[ab, ac]) // (2 if ab == ac else 1)
    rank = degrees * n_nodes + np.arange(n_nodes)
    upward = rank[states.row] < rank[states.col]
    lower, upper, state = states.row[upward], states.col[upward].astype(np.int32), states.data[upward].astype(np.int8)
    for ab in (1, 2, 3):
        census[TYPE_OF[ab, 0, 0]] += int((n_nodes - degrees[lower] - degrees[upper])[state == ab].sum())

    triangles = count_triangles(n_nodes, lower, upper, state, progress)
    for ab, ac, bc in itertools.product((1, 2, 3), repeat=3):
        count = int(triangles[ab, ac, bc])
        census[TYPE_OF[ab, ac, bc]] += count
        for opened in ((ab, ac, 0), (ab, 0, bc), (0, ac, bc)):
            census[TYPE_OF[opened]] -= count
        for alone in (ab, ac, bc):
            census[TYPE_OF[alone, 0, 0]] += count
    census[0] = math.comb(n_nodes, 3) - sum(census)
    return census


def count_triangles(n_nodes: int, lower: Ints, upper: Ints, states: Ints, progress: Progress) -> Ints:
    """By the `states` (int8, 1 to 3) of their pairs, which come in order of their node of lower degree.

    Cells with a state of 0 count nothing of use.
    """
    starts = np.append(0, np.bincount(lower, minlength=n_nodes).cumsum())
    triangles, marks = np.zeros((4, 4, 4), np.int64), np.zeros(n_nodes, np.int8)
    for first in range(0, n_nodes, _NODES_A_CALL):
        progress.check()
        _add_triangles(starts, upper, states, first, min(first + _NODES_A_CALL, n_nodes), marks, triangles)
    return triangles


@lean_kernel
def _add_triangles(
    starts: Ints, uppers: Ints, states: Ints, first: int, stop: int, marks: Ints, triangles: Ints
) -> None:
    """Count triangles a < b < c by their states. Each node lists the tied nodes of higher rank."""
    for a in range(first, stop):
        for place in range(starts[a], starts[a + 1]):
            marks[uppers[place]] = states[place]
        for place in range(starts[a], starts[a + 1]):
            b = uppers[place]
            for onward in range(starts[b], starts[b + 1]):
                triangles[states[place], marks[uppers[onward]], states[onward]] += 1
        for place in range(starts[a], starts[a + 1]):
            marks[uppers[place]] = 0
