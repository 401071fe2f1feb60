"""The variance of the pseudolikelihood's score, from the observed network alone.

The score is the sum over pairs e of x_e (y_e - p_e), and each summand has mean 0 given all other pairs. So two summands
covary only if one's tie alters the other's change statistics. Their covariance given the rest, over the chance that
both are tied, is

    q_e x_e (q_f x_f - q'_f x'_f) + q'_e q_f x'_e (x'_f p'_f / p_f - x_f),

where q = 1 - p, and a prime marks the graph without the other tie. Summed over the pairs of observed ties, that
estimates without bias what dependence adds to the Hessian.
"""

import math
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import inlined, kernel
from blockfit.ergms.counts import COLUMN, Counts, workspace, write_changes
from blockfit.ergms.features import Features, feature_of
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.design import Design, likelihood_covariance
from blockfit.ergms.pseudolikelihood.regression import Solution
from blockfit.network.graph import IN, Graph, add_tie, build_graph, degree, holds, neighbour, remove_tie, row_of
from blockfit.progress import Progress
from blockfit.rng import below, stream, uniform
from blockfit.threads import parallel_map

OBSERVED_GODAMBE = "Godambe's sandwich, from the observed ties that interact"
_FIRST_SAMPLE = 4_000  # ties
_AMPLE_FREEDOM = 200
_GROUPS = 64
_LEAST_PARTNERS, _USUAL_PARTNERS, _MOST_PARTNERS = 8, 32, 1024  # of each kind, for one tie
_MOST_PIECES = 4
_TIES_A_CALL = 256


class _Search(NamedTuple):
    """`axes[s]` is what statistic s adds to each estimate's error, and last to the log-odds. The ties of `held` are
    fixed. `usual` is the size of a typical tie's pull on each estimate. At least the `share` of the ties is
    looked at. `reach` is that of the counts."""

    graph: Graph
    held: Graph
    features: Features
    counts: Counts
    axes: Floats
    usual: Floats
    share: float
    reach: int
    random: Bits


def observed_godambe(local: LocalModel, design: Design, estimate: Solution, seed: int, progress: Progress) -> Errors:
    """Where ties are many a sample of them stands for all, and grows until its noise is negligible."""
    independent = likelihood_covariance(design.rows, estimate)
    share = min(1.0, _FIRST_SAMPLE / local.n_free[1])
    while True:
        by_group, added = _added_variances(local, estimate, share, seed, progress)
        variances = np.diag(independent) + by_group.sum(axis=0)
        # A triangle is seen from each of its three ties, so the groups are not independent.
        noise = 3 * _GROUPS * by_group.var(axis=0, ddof=1)
        freedom = np.where(variances > 0, 2 * variances**2 / (noise + 1e-9 * variances**2 + 1e-300), 0)
        if share == 1 or freedom[estimate.reported].min(initial=np.inf) >= _AMPLE_FREEDOM * (1 - share):
            return Errors(independent + estimate.covariance @ added @ estimate.covariance, freedom, OBSERVED_GODAMBE)
        share = min(1.0, 4 * share)


def _added_variances(
    local: LocalModel, estimate: Solution, share: float, seed: int, progress: Progress
) -> tuple[Floats, Floats]:
    """What dependence adds to each estimate's variance, by groups of ties; and to the covariance of the score."""
    at_once, units = min(int(_TIES_A_CALL / share), 64 * _TIES_A_CALL), []
    for block in local.blocks:
        free = block.space.free_ties(block.ties)
        pieces = np.array_split(free, min(len(free) // (4 * at_once) + 1, _MOST_PIECES))
        units += [(block, piece, number) for number, piece in enumerate(pieces) if len(piece)]
    usual = np.where(estimate.free, np.sqrt(np.diag(estimate.covariance) / max(local.n_free[1], 1)), np.inf)

    def of_piece(unit: tuple[Block, Ints, int]) -> tuple[Floats, Floats]:
        block, ties, number = unit
        graph, counts = local.graph(block, block.ties)
        held = block.space.held
        columns, scales = local.parameters.columns[block.index], local.parameters.scales[block.index]
        axes = np.column_stack([estimate.covariance[columns], estimate.values[columns]])
        search = _Search(
            graph,
            build_graph(len(block.nodes) * (len(held) > 0), held, local.directed),
            local.features.among(block.nodes),
            counts,
            np.ascontiguousarray(axes * scales[:, None]),
            usual,
            share,
            counts.reach,
            stream(seed, str(share), block.index, number),
        )
        totals, scratch, lists = np.zeros((_GROUPS, len(local.names))), workspace(graph), workspace(graph)
        groups, of_score = block.nodes[ties[:, 0]] % _GROUPS, np.zeros((len(columns), len(columns)))
        for start in range(0, len(ties), at_once):
            progress.check()
            some = slice(start, start + at_once)
            _add_covariances(search, ties[some], groups[some], totals, of_score, scratch, lists)
        return totals, (of_score + of_score.T) / 2

    by_group, by_block = (
        np.zeros((_GROUPS, len(local.names))),
        np.zeros((len(local.blocks), *[len(local.model.statistics)] * 2)),
    )
    for (block, _, _), (totals, of_score) in zip(units, parallel_map(of_piece, units), strict=True):
        by_group += totals
        by_block[block.index] += of_score
    return by_group, local.parameters.total_matrix(by_block)


@kernel
def _add_covariances(
    search: _Search, ties: Ints, groups: Ints, totals: Floats, of_score: Floats, scratch: Ints, lists: Ints
) -> None:
    graph, counts, axes = search.graph, search.counts, search.axes
    pairs, weights = np.empty((2 * _MOST_PARTNERS, 2), np.int32), np.empty(2 * _MOST_PARTNERS)
    with_tie, without = np.empty((len(pairs), len(counts.about))), np.empty((len(pairs), len(counts.about)))
    own, other, lost = np.empty(axes.shape[1]), np.empty(axes.shape[1]), np.empty(axes.shape[1])
    slots = len(search.features.spans) - 1 + len(counts.about)
    columns, values = np.zeros((2, slots), np.int64), np.zeros((3, slots))
    for tie in range(len(ties)):
        i, j = ties[tie, 0] + 0, ties[tie, 1] + 0
        write_changes(graph, counts, ties[tie : tie + 1], with_tie, scratch)
        _project(search, i, j, with_tie[0], columns[0], values[0], own)
        importance = _importance(own, search.usual)
        chance = min(search.share * max(importance, 1.0), 1.0)
        if uniform(search.random) >= chance:
            continue
        wanted = int(min(max(_USUAL_PARTNERS * importance, _LEAST_PARTNERS), _MOST_PARTNERS))
        n_pairs = _list_partners(search, i, j, wanted, pairs, weights, lists)
        write_changes(graph, counts, pairs[:n_pairs], with_tie, scratch)
        remove_tie(graph, i, j)
        write_changes(graph, counts, pairs[:n_pairs], without, scratch)
        add_tie(graph, i, j)
        for pair in range(n_pairs):
            # Each of two ties alters the other's change statistics by the same amount.
            lost[:], interacts = 0, False
            for count in range(len(counts.about)):
                difference = with_tie[pair, count] - without[pair, count]
                values[2, slots - len(counts.about) + count] = difference
                if difference != 0:
                    interacts = True
                    _add_multiple(lost, difference, axes[counts.about[count, COLUMN]])
            if interacts:
                _project(search, pairs[pair, 0] + 0, pairs[pair, 1] + 0, with_tie[pair], columns[1], values[1], other)
                _add_covariance(
                    own, other, lost, columns, values, weights[pair] / chance, totals[groups[tie]], of_score
                )


@inlined
def _importance(pulls: Floats, usual: Floats) -> float:
    """A few ties may hold nearly all that is known of a coefficient, and the effort goes to those."""
    most = 0.0
    for k in range(len(usual)):
        most = max(most, abs(pulls[k]) / usual[k])
    return most


@inlined
def _add_covariance(
    e: Floats, f: Floats, lost: Floats, columns: Ints, values: Floats, weight: float, totals: Floats, of_score: Floats
) -> None:
    """The module's formula: along each axis, whose last entries are log-odds, and as a matrix from the sparse `values`
    of the same three."""
    last = len(totals)
    q_e, q_f = 1 / (1 + math.exp(e[last])), 1 / (1 + math.exp(f[last]))
    q_e_alone, q_f_alone = 1 / (1 + math.exp(e[last] - lost[last])), 1 / (1 + math.exp(f[last] - lost[last]))
    chances = q_e, q_f, q_e_alone, q_f_alone, q_f_alone * math.exp(-lost[last])  # the last is q_f p'_f / p_f
    for k in range(last):
        totals[k] += weight * _product(e[k], lost[k], f[k], lost[k], chances)
    for a in range(columns.shape[1]):
        for b in range(columns.shape[1]):
            product = _product(values[0, a], values[2, a], values[1, b], values[2, b], chances)
            of_score[columns[0, a], columns[1, b]] += weight * product


@inlined
def _product(e: float, e_lost: float, f: float, f_lost: float, chances: tuple[float, ...]) -> float:
    q_e, q_f, q_e_alone, q_f_alone, ratio = chances
    return q_e * e * (q_f * f - q_f_alone * (f - f_lost)) + q_e_alone * (e - e_lost) * (ratio * (f - f_lost) - q_f * f)


@inlined
def _project(search: _Search, i: int, j: int, changes: Floats, columns: Ints, values: Floats, result: Floats) -> None:
    """Write a pair's change statistics, sparsely and along the axes."""
    n_features = len(search.features.spans) - 1
    for feature in range(n_features):
        columns[feature], values[feature] = feature_of(search.features, feature, i, j)
    for count in range(len(changes)):
        columns[n_features + count], values[n_features + count] = search.counts.about[count, COLUMN], changes[count]
    for k in range(len(result)):
        result[k] = 0
    for slot in range(len(columns)):
        _add_multiple(result, values[slot], search.axes[columns[slot]])


@inlined
def _add_multiple(total: Floats, factor: float, values: Floats) -> None:
    for k in range(len(total)):
        total[k] += factor * values[k]


@inlined
def _list_partners(search: _Search, i: int, j: int, wanted: int, pairs: Ints, weights: Floats, lists: Ints) -> int:
    """Write the free ties that i -> j may interact with into `pairs`; return how many they are.

    They are of two kinds: those that touch it, and those among its nodes' neighbours. Of a kind with more than are
    `wanted`, an even sample stands for all by its `weights`.
    """
    graph, directed = search.graph, search.graph.in_offset > 0
    near, is_near = lists[0], lists[1]
    near[0], near[1], n_near = i, j, 2
    is_near[i] = is_near[j] = 1
    for row in (i, j, row_of(graph, IN, i), row_of(graph, IN, j)):
        for place in range(degree(graph, row)):
            near[n_near] = node = neighbour(graph, row, place)
            n_near += 1 - is_near[node]
            is_near[node] = 1

    n_pairs = 0
    for kind in range(2 if search.reach > 1 else 1):
        stride = 1 + kind * (n_near // wanted)
        sources = near[below(search.random, stride) : n_near if directed or kind else 2 : stride]
        found = _sample_ties(search, i, j, sources, is_near, kind == 0, pairs[n_pairs : n_pairs + wanted])
        for _ in range(min(found, wanted)):
            weights[n_pairs] = stride * max(found / wanted, 1.0)
            n_pairs += 1
    for node in near[:n_near]:
        is_near[node] = 0
    return n_pairs


@inlined
def _sample_ties(search: _Search, i: int, j: int, sources: Ints, is_near: Ints, touching: bool, sample: Ints) -> int:
    """Fill a reservoir with ties from `sources` to near nodes, and return how many there were to choose from."""
    graph, found = search.graph, 0
    for source in sources:
        for place in range(degree(graph, source + 0)):
            target = neighbour(graph, source + 0, place)
            at_source, at_target = (source == i) | (source == j), (target == i) | (target == j)
            seen_twice = (graph.in_offset == 0) & (at_source == at_target) & (target < source)
            is_other = (is_near[target] == 1) & ((at_source | at_target) == touching) & ((source != i) | (target != j))
            if is_other and not seen_twice and not (search.held.n_nodes and holds(search.held, source + 0, target)):
                spot = found if found < len(sample) else below(search.random, found + 1)
                if spot < len(sample):
                    sample[spot, 0], sample[spot, 1] = source, target
                found += 1
    return found
