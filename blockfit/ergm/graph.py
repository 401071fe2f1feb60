"""One block's ties, in the form that kernels read and change.

Every node has a list of neighbours and a row of bits on each side (out and in; one side if undirected). In a small or
dense block the rows are its adjacency matrix, and shared partners are an AND and a popcount. In a large sparse one the
rows are folded to a few words, so that a clear bit proves a tie absent and only a set one sends us to the list.
"""

from typing import Any, NamedTuple

import numpy as np

from blockfit.arrays import Bits, Ints
from blockfit.bits import lowest_bit, popcount
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergm.statistics import IN, OUT

GHOSTS = 2  # nodes without ties after the real ones, for asking what a tie to a stranger would change
UNFOLDED = -1
_ALWAYS_UNFOLDED = 4096
_LEAST_SAVING = 4
_FEW_WORDS = 8
_START, _DEGREE, _ROOM = 0, 1, 2
_NO_TIES = np.empty((0, 2), np.int32)


class Graph(NamedTuple):
    """Row `side * in_offset + node` of `bits` and `lists` belongs to one side of a node.

    Neighbour v is bit `v & fold` of the row. `lists` holds each list's start, length and room in `neighbours`, whose
    first entry is where its free space begins.
    """

    n_nodes: int
    in_offset: int
    fold: int
    bits: Bits
    lists: Ints
    neighbours: Ints


def pair_count(n_nodes: Any, directed: bool) -> Any:
    return n_nodes * (n_nodes - 1) // (1 if directed else 2)


def build_graph(n_nodes: int, ties: Ints, directed: bool, spare: int = 0, room_for: Ints = _NO_TIES) -> Graph:
    """The graph of `ties` (int32, a row each). Its lists can take `room_for` in place, and `spare` more by moving."""
    size = n_nodes + GHOSTS
    words = -(-size // 64)
    mean_degree = len(ties) * (1 if directed else 2) / size
    folded_words = 1 << int(mean_degree / 2 + 1).bit_length()
    folded = size > _ALWAYS_UNFOLDED and words > _LEAST_SAVING * folded_words
    rows = size * (2 if directed else 1)
    graph = Graph(
        n_nodes,
        size if directed else 0,
        64 * folded_words - 1 if folded else UNFOLDED,
        np.zeros((rows, folded_words if folded else words), np.uint64),
        np.zeros((rows, 3), np.int32),
        np.empty(1 + 2 * (len(ties) + len(room_for)) + spare, np.int32),
    )
    _fill(graph, ties, room_for)
    return graph


def out_lists(graph: Graph) -> tuple[Ints, Ints]:
    """Of a graph as it was built: where each node's out-neighbours start in the second array, and one more."""
    return graph.lists[: graph.n_nodes + 1, _START].astype(np.int64), graph.neighbours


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
        add_tie(graph, int(ties[tie, 0]), int(ties[tie, 1]))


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
    bit = np.uint64(node & graph.fold)
    marked = graph.bits[np.uint64(row), bit >> np.uint64(6)] >> (bit & np.uint64(63)) & np.uint64(1) != 0
    if graph.fold == UNFOLDED or not marked:
        return marked
    side = IN if 0 < graph.in_offset <= row else OUT
    mirror = row_of(graph, 1 - side, node)
    if degree(graph, mirror) < degree(graph, row):
        return _place(graph, mirror, row - side * graph.in_offset) >= 0
    return _place(graph, row, node) >= 0


@inlined
def _place(graph: Graph, row: int, node: int) -> int:
    for place in range(degree(graph, row)):
        if neighbour(graph, row, place) == node:
            return place
    return -1


@inlined
def _by_words(graph: Graph, first: int, second: int) -> bool:
    """Whether two rows are compared faster word by word than by walking the shorter list."""
    words = graph.bits.shape[1]
    return graph.fold == UNFOLDED and (
        words <= _FEW_WORDS or words < 4 * min(degree(graph, first), degree(graph, second))
    )


@inlined
def count_common(graph: Graph, first: int, second: int) -> int:
    """How many neighbours two rows share."""
    total = 0
    if _by_words(graph, first, second):
        for word in range(graph.bits.shape[1]):
            total += popcount(graph.bits[np.uint64(first), word] & graph.bits[np.uint64(second), word])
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
        for word in range(graph.bits.shape[1]):
            both = graph.bits[np.uint64(first), word] & graph.bits[np.uint64(second), word]
            while both:
                found[total] = 64 * word + lowest_bit(both)
                both &= both - np.uint64(1)
                total += 1
        return total
    if degree(graph, first) > degree(graph, second):
        first, second = second, first
    for place in range(degree(graph, first)):
        node = neighbour(graph, first, place)
        found[total] = node
        total += holds(graph, second, node)
    return total


@inlined
def free_space(graph: Graph) -> int:
    """What is left for lists that outgrow their room. Each then takes twice its length, plus 4."""
    return len(graph.neighbours) - graph.neighbours[0]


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
    length = degree(graph, row)
    if length == graph.lists[row, _ROOM]:
        start = graph.neighbours[0]
        for place in range(length):
            graph.neighbours[start + place] = neighbour(graph, row, place)
        graph.lists[row, _START], graph.lists[row, _ROOM] = start, 2 * length + 4
        graph.neighbours[0] += 2 * length + 4
    graph.neighbours[graph.lists[row, _START] + length] = node
    graph.lists[row, _DEGREE] = length + 1
    bit = node & graph.fold
    graph.bits[row, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)


@inlined
def _remove(graph: Graph, row: int, node: int) -> None:
    last = degree(graph, row) - 1
    graph.neighbours[graph.lists[row, _START] + _place(graph, row, node)] = neighbour(graph, row, last)
    graph.lists[row, _DEGREE] = last
    bit = node & graph.fold
    if graph.fold != UNFOLDED:
        for place in range(last):
            if neighbour(graph, row, place) & graph.fold == bit:
                return
    graph.bits[row, bit >> 6] &= ~(np.uint64(1) << np.uint64(bit & 63))
