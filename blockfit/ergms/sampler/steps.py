"""The Metropolis-Hastings kernel.

The chain is lifted: it goes on adding ties, or removing them, until a move is refused, and then turns round. That keeps
the model's distribution, and crosses it faster than a coin tossed before each move.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import Counts, add_counts, change
from blockfit.ergms.features import Features, add_features, log_odds_of
from blockfit.ergms.sampler.proposals import Proposals, cell_of, chance_of, propose
from blockfit.network.graph import IN, Graph, add_tie, degree, free_space, holds, remove_tie, row_of
from blockfit.rng import below, scramble, uniform

N_TIES, CLOCK, ACCEPTED, REMOVING = range(4)
TIE_COUNT, FINGERPRINT = -2, -1


class Walk(NamedTuple):
    """A chain's state. The first `counters[N_TIES]` rows of `ties` are the graph's, and the first `n_held` of those
    stay. `energy` gives the log-odds."""

    graph: Graph
    ties: Ints
    counters: Ints
    energy: Counts
    proposals: Proposals
    random: Bits
    scratch: Ints
    n_held: int


@lean_kernel
def advance(walk: Walk, stop: int) -> bool:
    """Move until the clock reads `stop`. Returns False early if an array must grow before the next move."""
    graph, ties, counters, energy, proposals, random, scratch, n_held = walk
    n_ties, largest_degree = counters[N_TIES], energy.weights.shape[1] - 4
    clock, upcoming, has_room = counters[CLOCK], counters[REMOVING], True
    while clock < stop and has_room:
        clock += 1
        # A chain of few ties may accept every move, and would go round in circles unless it also turned by chance.
        tied = upcoming ^ int(uniform(random) * (4 + n_ties - n_held) < 2)
        upcoming, place = 1 - tied, n_ties
        if tied:
            if n_ties == n_held:
                continue
            place = n_held + below(random, n_ties - n_held)
            i, j = ties[place, 0] + 0, ties[place, 1] + 0
        else:
            i, j = propose(graph, ties, n_ties, proposals, random)
            if i == j or holds(graph, i, j):
                continue

        chance, listed = chance_of(graph, n_ties - tied, proposals, i, j, scratch[2])
        log_odds = cell_of(proposals, i, j).log_odds + log_odds_of(proposals.untabulated, proposals.coefficients, i, j)
        for count in range(len(energy.about)):
            log_odds += change(graph, energy, count, i, j, tied, scratch, listed)
        # The flows between the graphs without and with this tie, were every move accepted.
        adding, removing = chance * (n_ties - n_held - tied + 1), math.exp(log_odds)
        if uniform(random) * (removing if tied else adding) >= (adding if tied else removing):
            continue

        counters[ACCEPTED] += 1
        upcoming = tied
        if tied:
            remove_tie(graph, i, j)
            n_ties -= 1
            ties[place, 0], ties[place, 1] = ties[n_ties, 0], ties[n_ties, 1]
        else:
            add_tie(graph, i, j)
            ties[place, 0], ties[place, 1] = (i, j) if graph.in_offset else (min(i, j), max(i, j))
            n_ties += 1
            has_room = (
                n_ties < len(ties)
                and free_space(graph) >= 4 * largest_degree + 8
                and max(_ties_at(graph, i), _ties_at(graph, j)) < largest_degree
            )
    counters[N_TIES], counters[CLOCK], counters[REMOVING] = n_ties, clock, upcoming
    return has_room


@inlined
def _ties_at(graph: Graph, node: int) -> int:
    return degree(graph, node) + (degree(graph, row_of(graph, IN, node)) if graph.in_offset else 0)


@lean_kernel
def record(
    walk: Walk,
    features: Features,
    counts: Counts,
    home: Ints,
    spacing: int,
    stop: int,
    records: Floats,
    histogram: Ints,
) -> bool:
    """Like `advance`, but fill a row of `records` after each `spacing` moves, and then go back to `home`, if given.

    A row holds the statistics, the TIE_COUNT, and a FINGERPRINT: a sum of random signs over the ties, whose
    autocorrelation shows how fast the ties themselves turn over.
    """
    while walk.counters[CLOCK] < stop:
        row = walk.counters[CLOCK] // spacing
        has_room = advance(walk, min(stop, (row + 1) * spacing))
        if walk.counters[CLOCK] == (row + 1) * spacing:
            ties, totals = walk.ties[: walk.counters[N_TIES]], records[row]
            add_features(features, ties, totals)
            add_counts(walk.graph, counts, 0, walk.graph.n_nodes, totals, histogram, walk.scratch)
            totals[TIE_COUNT] = len(ties)
            for tie in range(len(ties)):
                name = np.uint64(ties[tie, 0]) << np.uint64(32) | np.uint64(ties[tie, 1])
                totals[FINGERPRINT] += 1.0 if scramble(name) >> np.uint64(63) else -1.0
            if home.shape[1]:
                _go_home(walk, home)
        if not has_room:
            return False
    return True


@inlined
def _go_home(walk: Walk, home: Ints) -> None:
    for tie in range(walk.counters[N_TIES]):
        remove_tie(walk.graph, walk.ties[tie, 0] + 0, walk.ties[tie, 1] + 0)
    for tie in range(len(home)):
        add_tie(walk.graph, home[tie, 0] + 0, home[tie, 1] + 0)
        walk.ties[tie, 0], walk.ties[tie, 1] = home[tie, 0], home[tie, 1]
    # With a fresh direction, a run from home is a reversible step.
    walk.counters[N_TIES], walk.counters[REMOVING] = len(home), below(walk.random, 2)
