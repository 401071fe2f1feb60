"""Kernels over a list of walks, so that many small blocks cost one call from Python."""

from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, kernel
from blockfit.ergms.sampler.exchanges import exchange
from blockfit.ergms.sampler.steps import advance
from blockfit.ergms.sampler.walk import ACCEPTED, CLOCK, N_TIES, Walk, retune, side_of, start_from, write_record

Walks = Any  # numba's typed list


class Graphs(NamedTuple):
    """Graph k has the `ties` from `starts[k]` to `starts[k + 1]`."""

    ties: Ints
    starts: Ints


class Sweeps(NamedTuple):
    """Walk k fills a row of `records[k]` after each `spacings[k]` moves, and then goes back to its home, if there are
    `homes`. Before all that it takes its nodes' `effects`; after it, it writes their `degrees` in the same form."""

    spacings: Ints
    records: Floats
    homes: Graphs
    effects: Floats
    degrees: Floats


@kernel
def new_walks(first: Walk) -> Walks:
    walks = List()
    walks.append(first)
    return walks


@kernel
def put_walk(walks: Walks, place: int, walk: Walk) -> None:
    if place < len(walks):
        walks[place] = walk
    else:
        walks.append(walk)


@kernel
def start_walks(walks: Walks, first: int, graphs: Graphs, seeds: Bits, scratch: Ints) -> int:
    """Retune and start each walk from `first` on. Returns the first that needs more room, or how many there are."""
    for place in range(first, len(walks)):
        walk = walks[place]
        walk.random[0], walk.counters[CLOCK], walk.counters[ACCEPTED] = seeds[place], 0, 0
        retune(walk)
        if not start_from(walk, graphs.ties[graphs.starts[place] : graphs.starts[place + 1]], scratch):
            return place
    return len(walks)


@kernel
def sweep_walks(walks: Walks, first: int, sweeps: Sweeps, most_moves: int, scratch: Ints) -> tuple[int, bool]:
    """Returns the first walk that is not done, and whether that has room to go on."""
    spacings, records, homes, effects, degrees = sweeps
    for place in range(first, len(walks)):
        walk, spacing = walks[place], spacings[place]
        if walk.counters[CLOCK] == 0:
            _take_effects(walk, effects)
        while walk.counters[CLOCK] < records.shape[1] * spacing:
            if most_moves <= 0:
                return place, True
            clock = walk.counters[CLOCK]
            row = clock // spacing
            stop = min(clock + most_moves, (row + 1) * spacing)
            roomy = exchange(walk, stop, scratch) if len(walk.limits.cuts) else advance(walk, stop, scratch)
            most_moves -= walk.counters[CLOCK] - clock
            if walk.counters[CLOCK] == (row + 1) * spacing:
                write_record(walk, records[place, row])
                if len(homes.starts):
                    start_from(walk, homes.ties[homes.starts[place] : homes.starts[place + 1]], scratch)
            if not roomy:
                return place, False
        _give_degrees(walk, degrees)
        walk.counters[CLOCK] = 0
    return len(walks), True


@inlined
def _take_effects(walk: Walk, effects: Floats) -> None:
    nodes, _, values = walk.effects
    for node in range(len(nodes)):
        for column in range(values.shape[1]):
            values[node, column] = effects[nodes[node], column]


@inlined
def _give_degrees(walk: Walk, degrees: Floats) -> None:
    nodes, ends, _ = walk.effects
    for tie in range(walk.n_held, walk.counters[N_TIES] if len(degrees) else 0):
        i, j = walk.ties[tie, 0] + 0, walk.ties[tie, 1] + 0
        side = side_of(walk, i, j)
        degrees[np.uint64(nodes[i]), np.uint64(ends[side, 0])] += 1
        degrees[np.uint64(nodes[j]), np.uint64(ends[side, 1])] += 1
