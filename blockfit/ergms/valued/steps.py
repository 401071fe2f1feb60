"""The Metropolis-Hastings kernel for counts.

A move gives an untied pair a count, takes a tie away, draws a tie's count afresh, or shifts it. New counts follow the
observed ones, so that a chain crosses easily between 0 and the counts that ties have.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.valued.tally import N_TIES, Tally, count_at, has_room, key_of, list_changes, set_count
from blockfit.rng import below, scramble, uniform

CLOCK, ACCEPTED = range(2)
_BIRTHS, _DEATHS, _REDRAWS = 0.35, 0.7, 0.85  # the shares of the kinds of move, cumulated


class Moves(NamedTuple):
    """A new count y has the chance `chances[y]`, which add up to the `ladder`. A shift is at most `widest`.

    Pairs are of a node before `n_first`, if that is not 0, and one from there on; and of two `groups`, if there are
    any. A count beyond `safe` needs longer tables.
    """

    log_reference: Floats
    chances: Floats
    ladder: Floats
    widest: int
    safe: int
    n_first: int
    groups: Ints


@lean_kernel
def advance(
    tally: Tally,
    moves: Moves,
    coefficients: Floats,
    random: Bits,
    counters: Ints,
    stop: int,
    spacing: int,
    records: Floats,
) -> bool:
    """Until the clock reads `stop`, with a record after each `spacing` moves. False if arrays must first grow."""
    roomy = True
    while counters[CLOCK] < stop and roomy:
        i, j, old, new, ratio = _propose(tally, moves, random)
        if ratio > 0 and new != old and new < len(moves.log_reference):
            list_changes(tally, i, j, old, new)
            log_odds = moves.log_reference[new] - moves.log_reference[old]
            for place in range(len(tally.columns)):
                log_odds += coefficients[tally.columns[place]] * tally.changes[place]
            if uniform(random) < ratio * math.exp(log_odds):
                set_count(tally, i, j, old, new)
                counters[ACCEPTED] += 1
                roomy = has_room(tally) and new <= moves.safe
        counters[CLOCK] += 1
        if counters[CLOCK] % spacing == 0:
            _write_record(tally, records[counters[CLOCK] // spacing - 1])
    return roomy


@inlined
def _propose(tally: Tally, moves: Moves, random: Bits) -> tuple[int, int, int, int, float]:
    """A pair, its count and a new one; and the chance of the move back over that of this one, or 0 for no move."""
    kind, n_ties, n_nodes, n_first = uniform(random), tally.sizes[N_TIES], tally.graph.n_nodes, moves.n_first
    n_pairs = (n_first or n_nodes) * (n_nodes - n_first) / (1 if tally.graph.in_offset or n_first else 2)
    fresh = min(int(np.searchsorted(moves.ladder, uniform(random), "right")), len(moves.ladder) - 1)
    if kind < _BIRTHS:
        i, j = below(random, n_first or n_nodes), n_first + below(random, n_nodes - n_first)
        is_free = i != j and (len(moves.groups) == 0 or moves.groups[i] != moves.groups[j])
        return i, j, 0, fresh, (is_free and count_at(tally, i, j) == 0) * n_pairs / (n_ties + 1) / moves.chances[fresh]
    if n_ties == 0:
        return 0, 0, 0, 0, 0.0
    tie = tally.ties[below(random, n_ties)]
    i, j, old = tie[0] + 0, tie[1] + 0, tie[2] + 0
    chance = moves.chances[old] if old < len(moves.chances) else 0.0
    if kind < _DEATHS:
        return i, j, old, 0, chance * n_ties / n_pairs
    if kind < _REDRAWS:
        return i, j, old, fresh, chance / moves.chances[fresh]
    new = old + int((moves.widest + 1) ** uniform(random)) * (1 - 2 * below(random, 2))
    return i, j, old, new, 1.0 * (new > 0)


@inlined
def _write_record(tally: Tally, record: Floats) -> None:
    """In the form of `walk.write_record`."""
    width, fingerprint = len(tally.totals), 0.0
    for column in range(width):
        record[column] = tally.totals[column]
    for tie in tally.ties[: tally.sizes[N_TIES]]:
        fingerprint += 1.0 - 2.0 * (scramble(np.uint64(key_of(tally, tie[0] + 0, tie[1] + 0))) >> np.uint64(63))
    record[width], record[width + 1] = tally.sizes[N_TIES], fingerprint
