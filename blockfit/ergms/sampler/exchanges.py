"""The Metropolis-Hastings kernel for a space with bounds on degrees, in which a move may change several ties.

Most moves gain a pair that `propose` picks, and make up for it: by losing any tie (SHIFT), one of its source or of its
target, or one of each, whose other ends are then tied (SWAP). A TRAIL takes random ties and hands each one's target on
to the source before. Two graphs with the same degrees differ by closed trails, so those reach every graph, also where
directed triangles or barred pairs cut swaps off.
"""

import math

import numpy as np

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import UNLISTED
from blockfit.ergms.sampler.limits import ADD, KEEP_SOURCE, KEEP_TARGET, REMOVE, SHIFT, SWAP, TRAIL
from blockfit.ergms.sampler.proposals import chance_of, propose
from blockfit.ergms.sampler.steps import tie_log_odds
from blockfit.ergms.sampler.walk import (
    ACCEPTED,
    CLOCK,
    LINKED,
    N_TIES,
    Walk,
    count_move,
    has_room,
    may_change,
    taper_step,
)
from blockfit.network.graph import IN, add_tie, degree, holds, neighbour, remove_tie, row_of
from blockfit.rng import below, uniform

_TRY, _TAKE_BACK, _MAKE = range(3)


@lean_kernel
def exchange(walk: Walk, stop: int, scratch: Ints) -> bool:
    """Move until the clock reads `stop`. Returns False early if an array must grow before the next move."""
    graph, counters, draft, tapered = walk.graph, walk.counters, walk.draft, walk.tapering.dial[0] != 0
    if not counters[LINKED]:
        _link_all(walk)
    while counters[CLOCK] < stop:
        counters[CLOCK] += 1
        move, spot = 0, uniform(walk.random)
        while move < TRAIL and spot >= walk.limits.cuts[move]:
            move += 1
        lost, total, ratio = _draft_trail(walk) if move == TRAIL else _draft(walk, move)
        if total == 0 or not _stays_in_space(walk, lost, total):
            continue

        n_ties, gain, accepted = counters[N_TIES], 0.0, False
        if total > lost and move != TRAIL:
            ratio /= chance_of(graph, n_ties, walk.proposals, draft[lost, 0] + 0, draft[lost, 1] + 0, scratch[2])[0]
        # Few moves are accepted, so the trial leaves the running statistics alone, unless a taper reads them.
        for phase in range(3):
            for step in range(total):
                place = total - 1 - step if phase == _TAKE_BACK else step
                i, j, tied = draft[place, 0] + 0, draft[place, 1] + 0, int((place < lost) != (phase == _TAKE_BACK))
                if tapered or phase != _TAKE_BACK:
                    log_odds = tie_log_odds(walk, i, j, tied, scratch, UNLISTED)
                    gain += (1 - 2 * tied) * (log_odds - taper_step(walk, tied) if tapered else log_odds)
                if tapered or phase == _MAKE:
                    count_move(walk, 1 - 2 * tied)
                if tied:
                    remove_tie(graph, i, j)
                else:
                    add_tie(graph, i, j)
            if phase == _TRY:
                if lost and move != TRAIL:
                    after = n_ties + total - 2 * lost
                    ratio *= chance_of(graph, after, walk.proposals, draft[0, 0] + 0, draft[0, 1] + 0, scratch[2])[0]
                accepted = uniform(walk.random) < ratio * math.exp(gain)
            if (phase == _TRY and accepted and tapered) or (phase == _TAKE_BACK and not accepted):
                break
        if accepted:
            counters[ACCEPTED] += 1
            _relist(walk, lost, total)
        # Only the first pair that was gained can have raised a degree.
        if total > lost and not has_room(walk, counters[N_TIES], draft[lost, 0] + 0, draft[lost, 1] + 0):
            return False
    return True


@inlined
def _draft(walk: Walk, move: int) -> tuple[int, int, float]:
    """Write the ties to lose and then those to gain. Returns how many are lost, how many there are, and the chance of
    the way back over that of the way there, but for the proposal of the first of each."""
    graph, draft, random, n_ties = walk.graph, walk.draft, walk.random, walk.counters[N_TIES]
    n_free = n_ties - walk.n_held
    if move in (REMOVE, SHIFT):
        if n_free == 0:
            return 0, 0, 0.0
        place = walk.n_held + below(random, n_free)
        _write(draft, 0, walk.ties[place, 0] + 0, walk.ties[place, 1] + 0)
        if move == REMOVE:
            return 1, 1, float(n_free)
    i, j = propose(graph, walk.ties, n_ties, walk.proposals, random)
    if not graph.in_offset and below(random, 2):
        i, j = j, i
    if move == ADD:
        _write(draft, 0, i, j)
        return 0, 1, 1 / (n_free + 1)
    sent, received = degree(graph, i), degree(graph, row_of(graph, IN, j))
    if (sent == 0 and (move in (KEEP_SOURCE, SWAP))) or (received == 0 and move >= KEEP_TARGET):
        return 0, 0, 0.0
    if move in (KEEP_SOURCE, SWAP):
        _write(draft, 0, i, neighbour(graph, i, below(random, sent)))
    if move in (KEEP_TARGET, SWAP):
        _write(draft, int(move == SWAP), neighbour(graph, row_of(graph, IN, j), below(random, received)), j)
    if move != SWAP:
        _write(draft, 1, i, j)
        return 1, 2, 1.0
    _write(draft, 2, i, j)
    _write(draft, 3, draft[1, 0] + 0, draft[0, 1] + 0)
    return 2, 4, received / degree(graph, row_of(graph, IN, draft[0, 1] + 0))


@inlined
def _draft_trail(walk: Walk) -> tuple[int, int, float]:
    """Closed, or open at a random node. Its length is geometric, and the way back is as likely."""
    draft, random, n_free = walk.draft, walk.random, walk.counters[N_TIES] - walk.n_held
    length = 2
    while 2 * length < len(draft) and uniform(random) < 0.3:
        length += 1
    if n_free < length:
        return 0, 0, 0.0
    backwards = below(random, 2)  # a directed trail may be open at a source or at a target
    for step in range(length):
        place = walk.n_held + below(random, n_free)
        end = backwards if walk.graph.in_offset else below(random, 2)
        _write(draft, step, walk.ties[place, end] + 0, walk.ties[place, 1 - end] + 0)
    for step in range(length):
        _write(draft, length + step, draft[(step + length - 1) % length, 0] + 0, draft[step, 1] + 0)
    if walk.limits.cuts[KEEP_TARGET] and below(random, 2):
        draft[length, 1] = below(random, walk.graph.n_nodes)
    for step in range(2 * length * backwards):
        _write(draft, step, draft[step, 1] + 0, draft[step, 0] + 0)
    return length, 2 * length, 1.0


@inlined
def _write(pairs: Ints, place: int, i: int, j: int) -> None:
    pairs[np.uint64(place), 0], pairs[np.uint64(place), 1] = i, j


@inlined
def _stays_in_space(walk: Walk, lost: int, total: int) -> bool:
    graph, draft, limits, undirected = walk.graph, walk.draft, walk.limits, walk.graph.in_offset == 0
    for place in range(total - 1, -1, -1):
        i, j = draft[place, 0] + 0, draft[place, 1] + 0
        if i == j or not may_change(walk, i, j) or (place >= lost and holds(graph, i, j)):
            return False
        sent, received, copies = degree(graph, i), degree(graph, row_of(graph, IN, j)), 0
        for other in range(total):
            source, target, sign = draft[other, 0], draft[other, 1], 1 if other >= lost else -1
            copies += ((source == i) & (target == j)) | (undirected & (source == j) & (target == i))
            sent += sign * ((source == i) | (undirected & (target == i)))
            received += sign * ((target == j) | (undirected & (source == j)))
        inside = limits.least[0, i] <= sent <= limits.most[0, i] and limits.least[1, j] <= received <= limits.most[1, j]
        if copies > 1 or not inside:
            return False
    return True


@inlined
def _link_all(walk: Walk) -> None:
    for node in range(walk.graph.n_nodes):
        walk.links[node] = -1
    for place in range(walk.n_held, walk.counters[N_TIES]):
        _link(walk, place, walk.ties[place, 0] + 0, walk.ties[place, 1] + 0)
    walk.counters[LINKED] = 1


@inlined
def _link(walk: Walk, place: int, i: int, j: int) -> None:
    _write(walk.ties, place, i, j)
    walk.links[walk.graph.n_nodes + place], walk.links[i] = walk.links[i], place


@inlined
def _unlink(walk: Walk, i: int, j: int) -> int:
    """Returns the tie's place."""
    before = i
    while walk.ties[walk.links[before], 1] != j:
        before = walk.graph.n_nodes + walk.links[before]
    place = walk.links[before] + 0
    walk.links[before] = walk.links[walk.graph.n_nodes + place]
    return place


@inlined
def _relist(walk: Walk, lost: int, total: int) -> None:
    """Bring the list of ties up to date with the draft."""
    ties, counters = walk.ties, walk.counters
    for step in range(total):
        i, j = walk.draft[step, 0] + 0, walk.draft[step, 1] + 0
        if not walk.graph.in_offset:
            i, j = min(i, j), max(i, j)
        if step < lost:
            place, last = _unlink(walk, i, j), counters[N_TIES] - 1
            if place != last:
                _unlink(walk, ties[last, 0] + 0, ties[last, 1] + 0)
                _link(walk, place, ties[last, 0] + 0, ties[last, 1] + 0)
        else:
            _link(walk, counters[N_TIES], i, j)
        counters[N_TIES] += 1 if step >= lost else -1
