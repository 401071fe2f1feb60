"""How much of each statistic is a sum of parts that belong to nodes, and so can be offset by their effects."""

import math

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, kernel, lean_kernel
from blockfit.ergms.counts import COLUMN, change
from blockfit.ergms.features import feature_of
from blockfit.ergms.sampler.sweeps import Graphs, Walks
from blockfit.ergms.sampler.walk import Walk, side_of


@kernel
def add_remainders(
    walks: Walks,
    graphs: Graphs,
    columns: Ints,
    scales: Floats,
    effects: Floats,
    offsetting: Floats,
    remainders: Floats,
    products: Floats,
    scratch: Ints,
) -> None:
    """Split each free tie's change statistics into the sum of its nodes' `offsetting[node, effect]`, and a remainder.

    Add the remainder to its nodes' `remainders`, and the lower triangle of the square of (remainder, sum) to
    `products`. A tie weighs its chance of being absent, which makes sums over ties stand for sums over all pairs.
    """
    halves = np.empty(len(products))
    for place in range(len(walks)):
        ties = graphs.ties[graphs.starts[place] : graphs.starts[place + 1]]
        _add_walk(
            walks[place],
            ties,
            columns[place],
            scales[place],
            effects,
            offsetting,
            remainders,
            products,
            halves,
            scratch,
        )


@lean_kernel
def _add_walk(
    walk: Walk,
    ties: Ints,
    columns: Ints,
    scales: Floats,
    effects: Floats,
    offsetting: Floats,
    remainders: Floats,
    products: Floats,
    halves: Floats,
    scratch: Ints,
) -> None:
    (nodes, ends, _), width = walk.effects, offsetting.shape[2]
    for tie in range(walk.n_held, len(ties)):
        i, j = ties[tie, 0] + 0, ties[tie, 1] + 0
        source, target, (sent, received) = nodes[i], nodes[j], ends[side_of(walk, i, j)]
        for k in range(width):
            halves[width + k] = offsetting[source, sent, k] + offsetting[target, received, k]
            halves[k] = -halves[width + k]
        log_odds = effects[source, sent] + effects[target, received]
        for feature in range(len(walk.features.spans) - 1):
            column, value = feature_of(walk.features, feature, i, j)
            log_odds += _add_change(walk, column, value, columns, scales, halves)
        for count in range(len(walk.counts.about)):
            value = change(walk.graph, walk.counts, count, i, j, 1, scratch)
            log_odds += _add_change(walk, walk.counts.about[count, COLUMN], value, columns, scales, halves)
        weight = 1 / (1 + math.exp(log_odds))
        for k in range(width):
            remainders[source, sent, k] += weight * halves[k]
            remainders[target, received, k] += weight * halves[k]
        for a in range(2 * width):
            for b in range(a + 1):
                products[a, b] += weight * halves[a] * halves[b]


@inlined
def _add_change(walk: Walk, statistic: int, value: float, columns: Ints, scales: Floats, halves: Floats) -> float:
    halves[columns[statistic]] += value * scales[statistic]
    return value * walk.coefficients[statistic]
