"""One block's ties, in the form that kernels read and change.

Every node has a list of neighbours on each side (out and in; one side if undirected). A small or dense block also has
its adjacency matrix as rows of bits, so that shared partners are an AND and a popcount.
"""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Ints
from blockfit.bits import ENTRIES_AT_ONCE, WORDS_AT_ONCE, common_bits, lowest_bit, matches
from blockfit.compiled import inlined, lean_kernel

OUT, IN, EITHER = 0, 1, 2  # a node's sides
GHOSTS = 2  # nodes without ties after the real ones, for asking what a tie to a stranger would change
_FEW_WORDS = 16
_WORDS_A_SEARCH = 12  # comparing so many words costs about as much as searching a list for one neighbour
_WORDS_A_BIT = 8  # and so many, as much as testing one bit
_MOST_WORDS = 1 << 23  # of a matrix that is larger than the lists
_START, _DEGREE, _ROOM = 0, 1, 2
_NO_TIES = np.empty((0, 2), np.int32)


class Graph(NamedTuple):
    """Row `side * in_offset + node` of `bits` and `lists` belongs to one side of a node.

    `bits` has no columns if there is no matrix. `lists` holds each list's start, length and room in `neighbours`, whose
    first entry is where its free space begins.
    """

    n_nodes: int
    in_offset: int
    bits: Bits
    lists: Ints
    neighbours: Ints


def build_graph(n_nodes: int, ties: Ints, directed: bool, spare: int = 0, room_for: Ints = _NO_TIES) -> Graph:
    """The graph of `ties` (int32, a row each). Its lists can take `room_for` in place, and `spare` more by moving."""
    size = n_nodes + GHOSTS
    words = -(-size // (64 * WORDS_AT_ONCE)) * WORDS_AT_ONCE
    rows = size * (2 if directed else 1)
    has_matrix = words <= _FEW_WORDS or (
        rows * words <= max(_MOST_WORDS, 8 * len(ties)) and words <= _WORDS_A_SEARCH * _searches(ties, directed)
    )
    graph = Graph(
        n_nodes,
        size if directed else 0,
        np.zeros((rows, words * has_matrix), np.uint64),
        np.zeros((rows, 3), np.int32),
        np.empty(1 + 2 * (len(ties) + len(room_for)) + spare + ENTRIES_AT_ONCE, np.int32),
    )
    _fill(graph, np.ascontiguousarray(ties), np.ascontiguousarray(room_for))
    return graph


def _searches(ties: Ints, directed: bool) -> float:
    """The mean length of the shorter list at a tie's two ends."""
    at_ends = np.bincount(ties.ravel())[ties]
    return np.minimum(*at_ends.T).sum() / max(len(ties), 1) / (2 if directed else 1)


def out_lists(graph: Graph) -> tuple[Ints, Ints]:
    """Of a graph as it was built: where each node's out-neighbours start in the second array, and one more."""
    return graph.lists[: graph.n_nodes + 1, _START].astype(np.int64), graph.neighbours


def ties_of(graph: Graph) -> Ints:
    """The ties of a directed graph as it is now."""
    starts, lengths = graph.lists[: graph.n_nodes, [_START, _DEGREE]].T
    places = np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
    return np.column_stack([np.repeat(np.arange(graph.n_nodes, dtype=np.int32), lengths), graph.neighbours[places]])


@lean_kernel
def _fill(graph: Graph, ties: Ints, room_for: Ints) -> None:
    for listed in (ties, room_for):
        for tie in range(len(listed)):
            graph.lists[listed[tie, 0], _ROOM] += 1
            graph.lists[graph.in_offset + listed[tie, 1], _ROOM] += 1
    graph.neighbours[0] = 1
    for row in range(len(graph.lists)):
        graph.lists[row, _START] = graph.neighbours[0]
        graph.neighbours[0] += graph.lists[row, _ROOM]
    for tie in range(len(ties)):
        add_tie(graph, ties[tie, 0] + 0, ties[tie, 1] + 0)


@lean_kernel
def refill(graph: Graph, ties: Ints) -> bool:
    """Replace the graph's ties, and give each list half as much room again. False, and no ties, if they do not fit."""
    for row in range(len(graph.lists)):
        for place in range(degree(graph, row)):
            _flip(graph, row, neighbour(graph, row, place))
        graph.lists[row, _DEGREE], graph.lists[row, _ROOM] = 0, 2
    if 3 * len(ties) + 2 * len(graph.lists) + ENTRIES_AT_ONCE >= len(graph.neighbours):
        return False
    _fill(graph, ties, ties[: len(ties) // 2])
    return True


@inlined
def row_of(graph: Graph, side: int, node: int) -> int:
    return side * graph.in_offset + node


@inlined
def degree(graph: Graph, row: int) -> int:
    return graph.lists[np.uint64(row), _DEGREE] + 0


@inlined
def neighbour(graph: Graph, row: int, place: int) -> int:
    return graph.neighbours[np.uint64(graph.lists[np.uint64(row), _START] + place)] + 0


@inlined
def holds(graph: Graph, row: int, node: int) -> bool:
    """Whether the node is among the row's neighbours."""
    if graph.bits.shape[1]:
        return graph.bits[np.uint64(row), np.uint64(node >> 6)] >> np.uint64(node & 63) & np.uint64(1) != 0
    if degree(graph, row) > 4 * ENTRIES_AT_ONCE:
        side = IN if 0 < graph.in_offset <= row else OUT
        mirror = row_of(graph, 1 - side, node)
        if degree(graph, mirror) < degree(graph, row):
            row, node = mirror, row - side * graph.in_offset
    return _place(graph, row, node) < degree(graph, row)


@inlined
def _place(graph: Graph, row: int, node: int) -> int:
    """Where the node is in the row's list; at or past its end if it is not there."""
    start, first = graph.lists[np.uint64(row), _START], 0
    while True:
        found = matches(graph.neighbours, start + first, node)
        if (first + ENTRIES_AT_ONCE >= degree(graph, row)) | (found != 0):
            return first + lowest_bit(np.uint64(found))
        first += ENTRIES_AT_ONCE


@inlined
def _by_words(graph: Graph, first: int, second: int) -> bool:
    """Whether two rows are quicker compared by their bits than through the shorter list."""
    words = graph.bits.shape[1]
    return words > 0 and (
        words <= _FEW_WORDS or words <= _WORDS_A_BIT * min(degree(graph, first), degree(graph, second))
    )


@inlined
def count_common(graph: Graph, first: int, second: int) -> int:
    """How many neighbours two rows share."""
    total = 0
    if _by_words(graph, first, second):
        for word in range(0, graph.bits.shape[1], WORDS_AT_ONCE):
            total += common_bits(graph.bits, first, second, word)
        return total
    if degree(graph, first) > degree(graph, second):
        first, second = second, first
    for place in range(degree(graph, first)):
        total += holds(graph, second, neighbour(graph, first, place))
    return total


@inlined
def list_common(graph: Graph, first: int, second: int, found: Ints) -> int:
    """Write the neighbours that two rows share into `found`, and return how many they are."""
    total = 0
    if _by_words(graph, first, second):
        for words in range(0, graph.bits.shape[1], WORDS_AT_ONCE):
            for word in range(words, words + WORDS_AT_ONCE * (common_bits(graph.bits, first, second, words) > 0)):
                both = graph.bits[np.uint64(first), np.uint64(word)] & graph.bits[np.uint64(second), np.uint64(word)]
                while both:
                    found[np.uint64(total)] = 64 * word + lowest_bit(both)
                    both &= both - np.uint64(1)
                    total += 1
        return total
    if degree(graph, first) > degree(graph, second):
        first, second = second, first
    for place in range(degree(graph, first)):
        node = neighbour(graph, first, place)
        found[np.uint64(total)] = node
        total += holds(graph, second, node)
    return total


@inlined
def free_space(graph: Graph) -> int:
    """What is left for lists that outgrow their room. Each then takes twice its length, plus 4."""
    return len(graph.neighbours) - graph.neighbours[0] - ENTRIES_AT_ONCE


@inlined
def add_tie(graph: Graph, source: int, target: int) -> None:
    _append(graph, source, target)
    _append(graph, row_of(graph, IN, target), source)


@inlined
def remove_tie(graph: Graph, source: int, target: int) -> None:
    _remove(graph, source, target)
    _remove(graph, row_of(graph, IN, target), source)


@inlined
def _append(graph: Graph, row: int, node: int) -> None:
    about, length = graph.lists[np.uint64(row)], degree(graph, row)
    if length == about[_ROOM]:
        start = graph.neighbours[0]
        for place in range(length):
            graph.neighbours[start + place] = neighbour(graph, row, place)
        about[_START], about[_ROOM] = start, 2 * length + 4
        graph.neighbours[0] += 2 * length + 4
    graph.neighbours[np.uint64(about[_START] + length)] = node
    about[_DEGREE] = length + 1
    _flip(graph, row, node)


@inlined
def _remove(graph: Graph, row: int, node: int) -> None:
    about, last = graph.lists[np.uint64(row)], degree(graph, row) - 1
    graph.neighbours[np.uint64(about[_START] + _place(graph, row, node))] = neighbour(graph, row, last)
    about[_DEGREE] = last
    _flip(graph, row, node)


@inlined
def _flip(graph: Graph, row: int, node: int) -> None:
    if graph.bits.shape[1]:
        graph.bits[np.uint64(row), np.uint64(node >> 6)] ^= np.uint64(1) << np.uint64(node & 63)
