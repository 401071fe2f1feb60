"""The Metropolis-Hastings kernel.

The chain is lifted: it goes on adding ties, or removing them, until a move is refused, and then turns round. That keeps
the model's distribution, and crosses it faster than a coin tossed before each move.
"""

import math

import numpy as np

from blockfit.arrays import Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import list_steps, weigh_steps
from blockfit.ergms.features import log_odds_of
from blockfit.ergms.sampler.proposals import chance_of, propose, tabulated_log_odds
from blockfit.ergms.sampler.walk import (
    ACCEPTED,
    CLOCK,
    N_TIES,
    REMOVING,
    Walk,
    count_move,
    has_room,
    may_change,
    side_of,
    taper_step,
)
from blockfit.network.graph import add_tie, holds, remove_tie
from blockfit.rng import below, uniform


@inlined
def tie_log_odds(walk: Walk, i: int, j: int, tied: int, scratch: Ints, listed: int) -> float:
    """Given all other ties, and before any taper. Leaves the tie's steps in the histograms."""
    about, _, energy, steps = walk.histograms
    if len(walk.proposals.log_odds):
        log_odds = tabulated_log_odds(walk.proposals, i, j)
    else:
        log_odds = log_odds_of(walk.features, walk.coefficients, i, j)
    nodes, ends, values = walk.effects
    if len(nodes):
        side = np.uint64(side_of(walk, i, j))
        log_odds += values[np.uint64(i), np.uint64(ends[side, 0])] + values[np.uint64(j), np.uint64(ends[side, 1])]
    for histogram in range(len(about)):
        list_steps(walk.graph, walk.counts.marks, about[histogram], i, j, tied, scratch, listed, steps[histogram])
        log_odds += weigh_steps(energy[histogram], steps[histogram])
    return log_odds


@lean_kernel
def advance(walk: Walk, stop: int, scratch: Ints) -> bool:
    """Move until the clock reads `stop`. Returns False early if an array must grow before the next move."""
    graph, ties, counters, random, n_held = walk.graph, walk.ties, walk.counters, walk.random, walk.n_held
    n_ties, clock, upcoming, roomy = counters[N_TIES], counters[CLOCK], counters[REMOVING], True
    tapered = walk.tapering.dial[0] != 0
    while clock < stop and roomy:
        clock += 1
        # A chain of few ties may accept every move, and would go round in circles unless it also turned by chance.
        tied = upcoming ^ int(uniform(random) * (4 + n_ties - n_held) < 2)
        upcoming, place = 1 - tied, n_ties
        if tied:
            if n_ties == n_held:
                continue
            place = n_held + below(random, n_ties - n_held)
            i, j = ties[np.uint64(place), 0] + 0, ties[np.uint64(place), 1] + 0
        else:
            i, j = propose(graph, ties, n_ties, walk.proposals, random)
            if i == j or not may_change(walk, i, j) or holds(graph, i, j):
                continue

        chance, listed = chance_of(graph, n_ties - tied, walk.proposals, i, j, scratch[2])
        log_odds = tie_log_odds(walk, i, j, tied, scratch, listed)
        if tapered:
            log_odds -= taper_step(walk, tied)
        # The flows between the graphs without and with this tie, were every move accepted.
        adding, removing = chance * (n_ties - n_held - tied + 1), math.exp(log_odds)
        if uniform(random) * (removing if tied else adding) >= (adding if tied else removing):
            continue

        counters[ACCEPTED] += 1
        upcoming = tied
        count_move(walk, 1 - 2 * tied)
        if tied:
            remove_tie(graph, i, j)
            n_ties -= 1
            ties[place, 0], ties[place, 1] = ties[n_ties, 0], ties[n_ties, 1]
        else:
            add_tie(graph, i, j)
            ties[place, 0], ties[place, 1] = (i, j) if graph.in_offset else (min(i, j), max(i, j))
            n_ties += 1
            roomy = has_room(walk, n_ties, i, j)
    counters[N_TIES], counters[CLOCK], counters[REMOVING] = n_ties, clock, upcoming
    return roomy
