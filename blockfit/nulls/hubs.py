"""A move that redraws the ties among hubs, for vertex-labelled multigraphs.

There hubs share heavy multi-edges, which swaps change by about one tie a sweep: a multiplicity of 100 would take
10,000 sweeps to forget. This move makes the same swap many times over at once.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.nulls.moves import State, key_of_tie, put_tie
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.nulls.tally import remove
from blockfit.rng import below

_MOST_HUBS, _LEAST_DEGREE = 1024, 8
_LEAST_MOVES, _MOST_MOVES = 32, 1 << 20
_LOT_BITS = 13


class Hubs(NamedTuple):
    """`ranks[node]` is the node's place in `nodes`, or -1. `lots` lists ranks as often as they are to be drawn.

    `counts` is room for the multiplicities by rank, and `ties` for the numbers of the ties among hubs.
    """

    nodes: Ints
    ranks: Ints
    lots: Ints
    counts: Ints
    ties: Ints


def find_hubs(graph: Multigraph, space: Space) -> Hubs:
    """None, unless the space and the degrees make for heavy multi-edges."""
    ends = np.add(*graph.degrees) / (1 if graph.directed else 2)
    scale = math.sqrt(2 * graph.n_ties)  # two nodes of this degree expect one tie under stub labels
    heavy = space.multi_edges and space.labels == "vertex" and ends.max() >= scale / 2
    nodes = np.flatnonzero(heavy & (ends >= max(scale / 8, _LEAST_DEGREE)))
    nodes = nodes[np.argsort(-ends[nodes], kind="stable")[:_MOST_HUBS]]
    ranks = np.full(graph.n_nodes if heavy else 0, -1, np.int32)
    ranks[nodes] = np.arange(len(nodes))
    degrees = ends[nodes]
    chances = (degrees**2 / (degrees**2).sum() + degrees**4 / (degrees**4).sum()) / 2
    lots = chances.cumsum().searchsorted((np.arange(1 << _LOT_BITS) + 0.5) / (1 << _LOT_BITS)).astype(np.int16)
    return Hubs(nodes, ranks, lots, np.zeros(len(nodes) ** 2, np.int32), np.empty(int(degrees.sum()) // 2, np.int32))


@lean_kernel
def redraw_hubs(state: State, hubs: Hubs) -> None:
    """Take out the ties among hubs, change their multiplicities, and put them back in random order."""
    stubs, n_hubs, n_taken = state.stubs, len(hubs.nodes), 0
    for tie in range(len(stubs) // 2):
        source, target = hubs.ranks[stubs[2 * tie]], hubs.ranks[stubs[2 * tie + 1]]
        if source | target >= 0:
            hubs.counts[_cell(state, hubs, source, target)] += 1
            remove(state.tally, key_of_tie(state, tie))
            hubs.ties[n_taken] = tie
            n_taken += 1
    for _ in range(min(len(stubs) // 4 + _LEAST_MOVES, _MOST_MOVES)):
        _slide(state, hubs)
    for cell in range(len(hubs.counts)):
        while hubs.counts[cell]:
            hubs.counts[cell] -= 1
            drawn = below(state.random, n_taken)
            put_tie(state, hubs.ties[drawn], hubs.nodes[cell // n_hubs], hubs.nodes[cell % n_hubs])
            n_taken -= 1
            hubs.ties[drawn] = hubs.ties[n_taken]


@inlined
def _cell(state: State, hubs: Hubs, source: int, target: int) -> np.uint64:
    first, second = (source, target) if state.rules.directed else (min(source, target), max(source, target))
    return np.uint64(first * len(hubs.nodes) + second)


@inlined
def _slide(state: State, hubs: Hubs) -> None:
    """Move any number of ties from ab and cd to ad and cb, or back. All outcomes are equally likely graphs."""
    drawn, mask, counts = below(state.random, 1 << 4 * _LOT_BITS), (1 << _LOT_BITS) - 1, hubs.counts
    a, b = hubs.lots[drawn & mask], hubs.lots[drawn >> _LOT_BITS & mask]
    c, d = hubs.lots[drawn >> 2 * _LOT_BITS & mask], hubs.lots[drawn >> 3 * _LOT_BITS & mask]
    if a == c or b == d or (not state.rules.loops and (a == b) | (c == d) | (a == d) | (c == b)):
        return
    ab, cd = _cell(state, hubs, a, b), _cell(state, hubs, c, d)
    ad, cb = _cell(state, hubs, a, d), _cell(state, hubs, c, b)
    most, least = min(counts[ab], counts[cd]) >> (ab == cd), -(min(counts[ad], counts[cb]) >> (ad == cb))
    moved = least + below(state.random, most - least + 1)
    counts[ab] -= moved
    counts[cd] -= moved
    counts[ad] += moved
    counts[cb] += moved
