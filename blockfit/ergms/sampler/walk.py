"""A chain's state as kernels see it, and its running statistics."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import COLUMN, HISTOGRAM, Counts, add_histogram, weigh_histogram, weigh_steps
from blockfit.ergms.features import Features, add_features
from blockfit.ergms.sampler.limits import Limits, is_free
from blockfit.ergms.sampler.proposals import Proposals, tabulate
from blockfit.ergms.views import take_steps
from blockfit.network.graph import IN, Graph, degree, free_space, refill, row_of
from blockfit.rng import below, scramble

N_TIES, CLOCK, ACCEPTED, REMOVING, LINKED = range(5)
TIE_COUNT, FINGERPRINT, PENALTY = -3, -2, -1  # the end of a record
CENTRE, STRENGTH, GAP, CHANGE = range(4)


class Histograms(NamedTuple):
    """A row for each distinct histogram: its running `bins`, their weights in the log-odds, and a move's `steps`."""

    about: Ints
    bins: Ints
    energy: Floats
    steps: Ints


class Tapering(NamedTuple):
    """`state` has a row for the ties, and one for each tapered statistic. Count c adds to row `rows[c]`, or to none if
    that is 0. `dial[0]` scales the whole penalty."""

    dial: Floats
    rows: Ints
    weights: Floats
    state: Floats


class NodeEffects(NamedTuple):
    """A tie i -> j gains `values[i, ends[side, 0]] + values[j, ends[side, 1]]`, on side 1 if it crosses groups.
    `nodes` are their numbers in the network; there are none if the model has no effects."""

    nodes: Ints
    ends: Ints
    values: Floats


class Walk(NamedTuple):
    """The first `counters[N_TIES]` rows of `ties` are the graph's, and the first `n_held` of those stay. If `apart`,
    only ties that cross `groups` are possible.

    Within bounds on degrees, a move is first written to the `draft`. Once `counters[LINKED]`, the `links` hold each
    node's first place in `ties` as a source, and after those, each place's next.
    """

    graph: Graph
    ties: Ints
    n_held: int
    groups: Ints
    apart: bool
    counters: Ints
    random: Bits
    features: Features
    counts: Counts
    coefficients: Floats
    histograms: Histograms
    tapering: Tapering
    effects: NodeEffects
    proposals: Proposals
    limits: Limits
    draft: Ints
    links: Ints


@inlined
def side_of(walk: Walk, i: int, j: int) -> int:
    return int(len(walk.groups) > 0 and walk.groups[np.uint64(i)] != walk.groups[np.uint64(j)])


@inlined
def may_change(walk: Walk, i: int, j: int) -> bool:
    return (not walk.apart or side_of(walk, i, j) == 1) and is_free(walk.limits, i, j)


@inlined
def taper_step(walk: Walk, tied: int) -> float:
    """How much greater the penalty is with the tie whose steps were just listed than without it."""
    dial, rows, weights, state = walk.tapering
    for row in range(len(state)):
        state[row, CHANGE] = row == 0
    for count in range(len(rows)):
        if rows[count]:
            steps = walk.histograms.steps[walk.counts.about[count, HISTOGRAM]]
            state[rows[count], CHANGE] += weigh_steps(weights[count], steps)
    total = 0.0
    for row in range(len(state)):
        total += state[row, STRENGTH] * state[row, CHANGE] * (2 * state[row, GAP] + (1 - 2 * tied) * state[row, CHANGE])
    return dial[0] * total


@inlined
def count_move(walk: Walk, sign: int) -> None:
    """Bring the running histograms up to date with the tie whose steps were just listed."""
    for histogram in range(len(walk.histograms.about)):
        take_steps(walk.histograms.bins[histogram], walk.histograms.steps[histogram], sign)
    if walk.tapering.dial[0]:
        for row in range(len(walk.tapering.state)):
            walk.tapering.state[row, GAP] += sign * walk.tapering.state[row, CHANGE]


@lean_kernel
def write_record(walk: Walk, record: Floats) -> None:
    """The statistics, the TIE_COUNT, the taper's PENALTY at its full strength, and a FINGERPRINT: a sum of random signs
    over the ties, whose autocorrelation shows how fast the ties themselves turn over.

    Features are added up afresh: one pass over the ties is quicker than following the moves between two records.
    """
    ties = walk.ties[: walk.counters[N_TIES]]
    add_features(walk.features, ties, record)
    signs = np.int64(0)
    for tie in range(len(ties)):
        signs += np.int64(scramble(np.uint64(ties[tie, 0]) << np.uint64(32) | np.uint64(ties[tie, 1])) >> np.uint64(63))
    record[TIE_COUNT], record[FINGERPRINT] = len(ties), len(ties) - 2 * signs
    for count in range(len(walk.counts.about)):
        bins = walk.histograms.bins[walk.counts.about[count, HISTOGRAM]]
        record[walk.counts.about[count, COLUMN]] += weigh_histogram(walk.counts.weights[count], bins)
    for row in range(len(walk.tapering.state) if walk.tapering.dial[0] else 0):
        record[PENALTY] += walk.tapering.state[row, STRENGTH] * walk.tapering.state[row, GAP] ** 2


@inlined
def largest_degree_allowed(walk: Walk) -> int:
    return walk.histograms.bins.shape[1] - 4


@inlined
def has_room(walk: Walk, n_ties: int, i: int, j: int) -> bool:
    """Whether any further tie would fit, now that these two nodes have gained one."""
    most = largest_degree_allowed(walk)
    busier = max(_ties_at(walk.graph, i), _ties_at(walk.graph, j))
    return n_ties < len(walk.ties) and free_space(walk.graph) >= 4 * most + 8 and busier < most


@inlined
def _ties_at(graph: Graph, node: int) -> int:
    return degree(graph, node) + (degree(graph, row_of(graph, IN, node)) if graph.in_offset else 0)


@lean_kernel
def retune(walk: Walk) -> None:
    """Take up the coefficients and weights, which the sampler has changed in place."""
    energy, counts = walk.histograms.energy, walk.counts
    for histogram in range(len(energy)):
        for k in range(energy.shape[1]):
            energy[histogram, k] = 0
    for count in range(len(counts.about)):
        weight, histogram = walk.coefficients[counts.about[count, COLUMN]], counts.about[count, HISTOGRAM]
        for k in range(energy.shape[1]):
            energy[histogram, k] += weight * counts.weights[count, k]
    tabulate(walk.proposals.log_odds, walk.proposals.stand_ins, walk.coefficients)


@lean_kernel
def start_from(walk: Walk, ties: Ints, scratch: Ints) -> bool:
    """Put the chain at these ties, so that its path depends on nothing before. False if its arrays are too small."""
    graph, unchanged = walk.graph, len(ties) == walk.counters[N_TIES]
    if len(ties) >= len(walk.ties):
        return False
    for tie in range(len(ties)):
        unchanged &= (walk.ties[tie, 0] == ties[tie, 0]) & (walk.ties[tie, 1] == ties[tie, 1])
        walk.ties[tie, 0], walk.ties[tie, 1] = ties[tie, 0], ties[tie, 1]
    walk.counters[N_TIES], walk.counters[LINKED] = -1, 0
    if not refill(graph, ties):
        return False
    for node in range(graph.n_nodes):
        if not has_room(walk, len(ties), node, node):
            return False
    # With a fresh direction, a run from here is a reversible step.
    walk.counters[N_TIES], walk.counters[REMOVING] = len(ties), below(walk.random, 2)

    about, bins = walk.histograms.about, walk.histograms.bins
    for histogram in range(0 if unchanged else len(about)):
        for k in range(bins.shape[1]):
            bins[histogram, k] = 0
        add_histogram(graph, walk.counts.marks, about[histogram], 0, graph.n_nodes, bins[histogram], scratch)

    _, rows, weights, state = walk.tapering
    for row in range(len(state)):
        state[row, GAP] = (len(ties) if row == 0 else 0) - state[row, CENTRE]
    for count in range(len(rows)):
        if rows[count]:
            state[rows[count], GAP] += weigh_histogram(weights[count], bins[walk.counts.about[count, HISTOGRAM]])
    return True
