"""Every graph on a tiny block, walked in Gray-code order so that each differs from the last by one tie."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.bits import lowest_bit
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import COLUMN, Counts, change, workspace
from blockfit.ergms.features import add_features
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.rows import PAIRS, Rows, RowTable, commit, draft, merge, new_table
from blockfit.ergms.space import Bounds
from blockfit.errors import InputError
from blockfit.network.graph import Graph, add_tie, build_graph, degree, holds, remove_tie, row_of
from blockfit.progress import Meter, Progress
from blockfit.threads import parallel_map

MOST_NODES = {False: 8, True: 5}
MOST_DISTINCT = 4_000_000
_QUICK = 2**25  # graphs
_BITS_A_CALL = 18
_CALLS_A_MERGE = 32


@dataclass(frozen=True)
class Support:
    """The distinct values of the formula's unscaled statistics in a block, and how many graphs have each."""

    statistics: Floats
    graphs: Floats


class _Rules(NamedTuple):
    """The bounds on degrees; and the number of ties, or -1 for any."""

    least: Ints
    most: Ints
    n_ties: int
    apply: bool


def check_enumerable(local: LocalModel) -> None:
    largest, limit = max((len(block.nodes) for block in local.blocks), default=0), MOST_NODES[local.directed]
    if largest > limit:
        raise InputError(
            f"Method 'exact' lists every graph, which it can do for blocks of up to {MOST_NODES[False]} nodes, or "
            f"{MOST_NODES[True]} if directed; one here has {largest:,}. Use method 'mle'."
        )


def is_quickly_enumerated(local: LocalModel) -> bool:
    if max(len(block.nodes) for block in local.blocks) > MOST_NODES[local.directed]:
        return False
    distinct = dict(zip(_keys(local), local.pairs, strict=True))
    return sum(2.0**pairs for pairs in distinct.values()) <= _QUICK


def _keys(local: LocalModel) -> list[tuple[int | bytes, ...]]:
    """Blocks whose nodes have the same attributes, and whose pairs are all free, share one enumeration."""
    are_plain = all(count.is_plain for count in local.model.statistics.counts)
    return [
        (block.index,)
        if block.space.free or block.space.bounds or len(block.space.groups) or not are_plain
        else (len(block.nodes), *sorted(map(bytes, local.features.node_values[block.nodes])))
        for block in local.blocks
    ]


def enumerate_blocks(local: LocalModel, progress: Progress) -> list[Support]:
    check_enumerable(local)
    keys = _keys(local)
    distinct = dict(zip(keys, local.blocks, strict=True))
    meter = Meter(progress, "enumerating", sum(2.0 ** local.pairs[block.index] for block in distinct.values()))
    supports = {key: _enumerate(local, block, meter, progress) for key, block in distinct.items()}
    return [supports[key] for key in keys]


def _enumerate(local: LocalModel, block: Block, meter: Meter, progress: Progress) -> Support:
    n_nodes, width = len(block.nodes), len(local.model.statistics)
    pairs = np.array(
        list((itertools.permutations if local.directed else itertools.combinations)(range(n_nodes), 2)), np.int32
    )
    pairs = pairs[block.space.is_free(pairs)]
    counts, features = local.counts.up_to(2 * n_nodes).among(block.nodes), local.features.among(block.nodes)
    of_pairs = np.zeros((len(pairs), width))
    for place in range(len(pairs)):
        add_features(features, pairs[place : place + 1], of_pairs[place])
    # Running sums drift in their last digits, so they are compared on a grid far finer than any real difference.
    sizes = (
        np.abs(of_pairs).sum(axis=0)
        + np.abs(local.measure(block, block.space.held, progress))
        + local.model.statistics.dependent
    )
    grid = 2.0 ** (np.frexp(sizes)[1] - 30)
    bounds = block.space.bounds or Bounds.none(n_nodes)
    n_ties = len(block.ties) if bounds.keeps_ties else -1
    walked, others = pairs[:_BITS_A_CALL], pairs[_BITS_A_CALL:]

    def walk(number: int) -> Rows:
        meter.advance(2 ** len(walked))
        ties = np.concatenate([block.space.held, others[number >> np.arange(len(others)) & 1 == 1]])
        graph = build_graph(n_nodes, ties, local.directed, room_for=walked)
        tally = new_table(2 ** len(walked), width)
        totals, is_bounded = local.measure(block, ties, progress), block.space.bounds is not None
        rules = _Rules(bounds.least, bounds.most, n_ties, is_bounded)
        _walk(graph, counts, walked, of_pairs, totals, grid, rules, tally, workspace(graph))
        return tally.finish()

    parts: list[Rows] = []
    for first in range(0, 2 ** len(others), _CALLS_A_MERGE):
        parts = [merge(parts + parallel_map(walk, range(first, min(first + _CALLS_A_MERGE, 2 ** len(others)))))]
        if parts[0].size > MOST_DISTINCT:
            raise InputError(
                f"The statistics take more than {MOST_DISTINCT:,} distinct values in one block, which is the limit "
                "of method 'exact'. Use method 'mle', or fewer continuous covariates."
            )
    order = np.lexsort(parts[0].values.T[::-1])
    return Support(parts[0].values[order] * grid, parts[0].tallies[order, PAIRS])


@inlined
def _obeys(graph: Graph, rules: _Rules) -> bool:
    ends = 0
    for node in range(graph.n_nodes):
        for side in range(2):
            ties = degree(graph, row_of(graph, side, node))
            if not rules.least[side, node] <= ties <= rules.most[side, node]:
                return False
            ends += ties
    return rules.n_ties < 0 or ends == rules.n_ties * (2 if graph.in_offset else 4)


@lean_kernel
def _walk(
    graph: Graph,
    counts: Counts,
    pairs: Ints,
    of_pairs: Floats,
    totals: Floats,
    grid: Floats,
    rules: _Rules,
    tally: RowTable,
    scratch: Ints,
) -> None:
    """Tally the statistics, in units of the grid, of every way to tie the pairs. They start untied, at `totals`."""
    for step in range(1 << len(pairs)):
        if step:
            place = lowest_bit(np.uint64(step))
            i, j = pairs[place, 0] + 0, pairs[place, 1] + 0
            tied = holds(graph, i, j) + 0
            for column in range(len(totals)):
                totals[column] += (1 - 2 * tied) * of_pairs[place, column]
            for count in range(len(counts.about)):
                totals[counts.about[count, COLUMN]] += (1 - 2 * tied) * change(
                    graph, counts, count, i, j, tied, scratch
                )
            if tied:
                remove_tie(graph, i, j)
            else:
                add_tie(graph, i, j)
        if rules.apply and not _obeys(graph, rules):
            continue
        for column in range(len(totals)):
            draft(tally, column, column, np.rint(totals[column] / grid[column]) + 0.0)
        commit(tally, 1.0, 0.0, 0.0)
