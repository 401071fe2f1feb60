"""Swaps that hold the number of fragments near its usual value, so that most windows can be kept.

A fragment is a component that is small enough for a short search to find its end. These moves are reversible for the
space's weights times exp(-penalty), where the penalty grows with each fragment more or fewer than usual.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.nulls.moves import SWAPS_MADE, SWAPS_TRIED, State, corners, try_swap
from blockfit.nulls.spaces import Multigraph
from blockfit.rng import below, uniform

_LONGEST_WALK = 3


class Guard(NamedTuple):
    """A fragment has from 1 to `most_stubs` stubs; if that is 0, swaps are not guarded."""

    most_stubs: int = 0
    usual: int = 0
    penalty_for_fewer: float = 0.0
    penalty_for_more: float = 0.0


class Index(NamedTuple):
    """A node's stubs are at `places[starts[node]:starts[node + 1]]` of the state's list, and `entries` is the inverse.

    `tied` has the nodes with ties, the `n_leaves` leaves first. `found` and `queue` are room for a search.
    """

    starts: Ints
    places: Ints
    entries: Ints
    tied: Ints
    n_leaves: int
    found: Ints
    queue: Ints


def empty_index(graph: Multigraph) -> Index:
    ends = np.add(*graph.degrees) // (1 if graph.directed else 2)
    leaves = np.flatnonzero(ends == 1)
    return Index(
        np.append(0, ends.cumsum()).astype(np.int32),
        np.empty(2 * graph.n_ties, np.int32),
        np.empty(2 * graph.n_ties, np.int32),
        np.append(leaves, np.flatnonzero(ends > 1)),
        len(leaves),
        np.zeros(graph.n_nodes, np.int8),
        np.empty(graph.n_nodes, np.int32),
    )


@lean_kernel
def fill_index(index: Index, stubs: Ints) -> None:
    for node in range(len(index.queue)):
        index.queue[node] = index.starts[node]
    for place in range(len(stubs)):
        entry = index.queue[np.uint32(stubs[place])]
        index.places[np.uint32(entry)], index.entries[place] = place, entry
        index.queue[np.uint32(stubs[place])] = entry + 1


@inlined
def penalty(guard: Guard, fragments: int) -> float:
    return max(guard.penalty_for_more * (fragments - guard.usual), guard.penalty_for_fewer * (guard.usual - fragments))


@lean_kernel
def try_guarded_swaps(state: State, index: Index, guard: Guard, n_swaps: int, fragments: int) -> int:
    """From a graph with so many fragments; returns how many it has then."""
    n_places, directed = len(state.stubs), state.rules.directed
    for _ in range(n_swaps):
        if guard.usual and below(state.random, 2):
            one, other, log_ratio = _pinch_or_splice(state, index)
        else:
            one, other = below(state.random, n_places) | directed, below(state.random, n_places) | directed
            log_ratio = 0.0
        if one >> 1 == other >> 1 or (directed and not one & other & 1):
            continue
        then = fragments
        if log_ratio or _may_touch_fragments(state, index, guard, one, other):
            allowance = penalty(guard, fragments) + log_ratio - math.log(1 - uniform(state.random))
            if allowance < 0:
                continue
            then += _fragments_gained(state.stubs, index, guard.most_stubs, one, other)
            if penalty(guard, then) > allowance:
                continue
        if try_swap(state, one, other):
            _exchange_entries(index, one, other)
            fragments = then
            state.counters[SWAPS_MADE] += 1
    state.counters[SWAPS_TRIED] += n_swaps
    return fragments


@inlined
def _pinch_or_splice(state: State, index: Index) -> tuple[int, int, float]:
    """A swap that closes a short walk into a cycle, or ties two leaves; or, if they are so already, one that opens
    them to a random stub. Random swaps would make such fragments far too rarely.

    Returns the two places, equal if there is no swap, and the log of the Hastings ratio: the way back finds the same
    walk as often, and differs only in the random stub.
    """
    random, rules, walked = state.random, state.rules, state.picks
    node = index.tied[below(random, len(index.tied))]
    first = last = index.places[index.starts[node] + below(random, _degree(index, node))] + 0
    n_steps = 0
    if _degree(index, node) == 1:
        last = index.places[index.starts[index.tied[below(random, index.n_leaves)]]]
    else:
        shortest = 0 if rules.loops else 1 if rules.multi_edges or rules.directed else 2
        n_steps = shortest + below(random, _LONGEST_WALK + 1 - shortest)
        for step in range(n_steps + 1):
            arrival = last ^ (step > 0)
            node = state.stubs[arrival]
            if _degree(index, node) == 1:
                return 0, 0, 0.0
            entry = index.starts[node] + below(random, _degree(index, node) - 1)
            last = index.places[entry + (entry >= index.entries[arrival])]
            walked[step] = last >> 1
    log_ratio = -math.log(len(state.stubs))
    if last == first ^ 1:
        last, log_ratio = below(random, len(state.stubs)), -log_ratio
    for step in range(n_steps):
        if walked[step] == first >> 1 or walked[step] == last >> 1:
            return 0, 0, 0.0
    return first ^ 1, last, log_ratio


@inlined
def _degree(index: Index, node: int) -> int:
    return index.starts[np.uint32(node + 1)] - index.starts[np.uint32(node)]


@inlined
def _exchange_entries(index: Index, one: int, other: int) -> None:
    first, second = index.entries[one], index.entries[other]
    index.places[first], index.places[second] = other, one
    index.entries[one], index.entries[other] = second, first


@inlined
def _may_touch_fragments(state: State, index: Index, guard: Guard, one: int, other: int) -> bool:
    """False if each tie of the swap, old or new, has too many stubs at its own ends."""
    a, b, c, d = corners(state.stubs, one, other)
    fewest = min(_degree(index, a), _degree(index, c)) + min(_degree(index, b), _degree(index, d))
    return fewest <= guard.most_stubs << state.rules.loops


@inlined
def _fragments_gained(stubs: Ints, index: Index, limit: int, one: int, other: int) -> int:
    """By a swap, which is made and taken back."""
    a, b, c, d = corners(stubs, one, other)
    before = _fragments_of(stubs, index, limit, a, b, c, d)
    _exchange_entries(index, one, other)
    stubs[one], stubs[other] = d, b
    after = _fragments_of(stubs, index, limit, a, d, c, b)
    _exchange_entries(index, one, other)
    stubs[one], stubs[other] = b, d
    return after - before


@inlined
def _fragments_of(stubs: Ints, index: Index, limit: int, a: int, b: int, c: int, d: int) -> int:
    """How many fragments hold the tie ab or the tie cd."""
    small, holds_both = _search(stubs, index, limit, a, b, c)
    return int(small) if holds_both else small + _search(stubs, index, limit, c, d, a)[0]


@inlined
def _search(stubs: Ints, index: Index, limit: int, start: int, partner: int, sought: int) -> tuple[bool, bool]:
    """Whether a node and its partner lie in a fragment, and whether the search came across the sought node."""
    found, queue = index.found, index.queue
    volume, size, head = _degree(index, start) + _degree(index, partner) * (partner != start), 1 + (partner != start), 0
    if volume > limit:
        return False, False
    queue[0], queue[size - 1], found[start], found[partner] = start, partner, 1, 1
    while head < size and volume <= limit:
        for entry in range(index.starts[np.uint32(queue[head])], index.starts[np.uint32(queue[head] + 1)]):
            node = stubs[np.uint32(index.places[np.uint32(entry)] ^ 1)]
            if not found[np.uint32(node)]:
                found[np.uint32(node)], queue[size] = 1, node
                volume, size = volume + _degree(index, node), size + 1
                if volume > limit:
                    break
        head += 1
    met = found[sought] != 0
    for place in range(size):
        found[np.uint32(queue[place])] = 0
    return volume <= limit, met
