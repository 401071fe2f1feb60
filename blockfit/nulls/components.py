"""The chain that keeps the number of components (weak ones, if directed).

Refusing each swap that changes the number would strand the chain: no single swap leads from two triangles to two
others. So a window of moves is made, and kept or undone as a whole. A window is as likely as its reverse, so the
chances of the graphs that are left stay in proportion; it can be of any length, so every one can be reached.
"""

import math

import numpy as np

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.nulls.moves import (
    SWAPS_MADE,
    TRIANGLES_MADE,
    WINDOWS_KEPT,
    State,
    key_of_tie,
    record,
    try_swaps,
    try_triangle,
)
from blockfit.nulls.tally import add, remove
from blockfit.rng import below, uniform


@lean_kernel
def count_components(stubs: Ints, parents: Ints) -> int:
    """By union and find. `parents` is room for an entry a node."""
    for node in range(len(parents)):
        parents[node] = node
    components = len(parents)
    for place in range(0, len(stubs), 2):
        one, other = parents[np.uint32(stubs[place])], parents[np.uint32(stubs[place + 1])]
        if one != other:
            one, other = _root(parents, stubs[place]), _root(parents, stubs[place + 1])
            parents[max(one, other)] = min(one, other)
            components -= one != other
    return components


@inlined
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@lean_kernel
def try_windows(
    state: State, n_windows: int, window: int, components: int, saved: Ints, parents: Ints, samples: Ints
) -> None:
    """Try windows of `window` swaps on average before filling each row. `saved` is the last list of stubs kept."""
    counters, at_random = state.counters, -len(saved)
    for sample in range(len(samples)):
        for _ in range(n_windows):
            swaps, triangles = counters[SWAPS_MADE], counters[TRIANGLES_MADE]
            while True:
                try_swaps(state, int(0.5 - 0.5 * window * math.log(1 - uniform(state.random))), at_random)
                if below(state.random, 2):
                    break
                if len(state.circles):
                    try_triangle(state, below(state.random, len(state.circles)))
            if count_components(state.stubs, parents) == components:
                counters[WINDOWS_KEPT] += 1
                for place in range(len(saved)):
                    saved[place] = state.stubs[place]
            else:
                counters[SWAPS_MADE], counters[TRIANGLES_MADE] = swaps, triangles
                _restore(state, saved)
        record(state, samples, sample)


@inlined
def _restore(state: State, saved: Ints) -> None:
    stubs = state.stubs
    for tie in range(len(saved) // 2 if state.rules.tallied else 0):
        if stubs[2 * tie] != saved[2 * tie] or stubs[2 * tie + 1] != saved[2 * tie + 1]:
            remove(state.tally, key_of_tie(state, tie))
    for tie in range(len(saved) // 2):
        if stubs[2 * tie] != saved[2 * tie] or stubs[2 * tie + 1] != saved[2 * tie + 1]:
            stubs[2 * tie], stubs[2 * tie + 1] = saved[2 * tie], saved[2 * tie + 1]
            if state.rules.tallied:
                add(state.tally, key_of_tie(state, tie))
