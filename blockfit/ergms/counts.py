"""Dependent statistics packed into arrays: their values, and how one tie changes them."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.statistics import Count, Over
from blockfit.network.graph import EITHER, IN, OUT, Graph, count_common, degree, holds, list_common, neighbour, row_of

OVER, FIRST_SIDE, SECOND_SIDE, PROPORTIONAL, COLUMN = range(5)
UNLISTED = -1


class Counts(NamedTuple):
    """Count c adds the sum over k of `weights[c, k] * histogram[k]` to a statistic; `about[c]` says which of each."""

    about: Ints
    weights: Floats

    @property
    def width(self) -> int:
        return len(self.about)

    @property
    def reach(self) -> int:
        """The distance beyond which a tie changes the counts only through its two nodes' degrees."""
        reaches = {Over.DEGREES: 0, Over.DYADS: 1, Over.TIE_PARTNERS: 2, Over.PAIR_PARTNERS: 3}
        return max((reaches[over] for over in self.about[:, OVER]), default=0)

    def combined(self, coefficients: Floats) -> "Counts":
        """One count a histogram, weighted by the coefficients, so that the changes add up to the log-odds."""
        merged: dict[tuple[int, ...], Counts] = {}
        for about, weights in zip(self.about.tolist(), self.weights, strict=True):
            if coefficients[about[COLUMN]]:
                total = merged.setdefault(tuple(about[:COLUMN]), Counts(about, np.zeros(len(weights))))
                total.weights[:] += coefficients[about[COLUMN]] * weights
        return _stacked(list(merged.values()), self.weights.shape[1])


def pack_counts(counts: list[Count], largest_degree: int) -> Counts:
    """Counts for graphs in which no node's ties, in and out together, pass the given number."""
    values = np.arange(largest_degree + 4, dtype=float)
    rows = []
    for count in counts:
        weights = count.weight(values).astype(float)
        proportional = np.allclose(weights, weights[1] * values, rtol=1e-14, atol=0)
        about = [count.histogram.over, *count.histogram.sides, proportional, count.column]
        rows.append(Counts(np.array(about), weights))
    return _stacked(rows, len(values))


def _stacked(rows: list[Counts], length: int) -> Counts:
    about = np.array([row.about for row in rows], np.int64).reshape(-1, 5)
    return Counts(about, np.array([row.weights for row in rows]).reshape(-1, length))


def workspace(graph: Graph) -> Ints:
    """Scratch space for one thread's `change` and `add_counts`, to be left as zeros in row 1."""
    return np.zeros((3, len(graph.lists) + 4), np.int32)


@inlined
def change(graph: Graph, counts: Counts, count: int, i: int, j: int, tied: int, scratch: Ints, listed: int) -> float:
    """The count with the tie i -> j, less the count without it. `tied` says whether the graph holds that tie.

    If `scratch[2]` already lists the shared partners of an undirected pair, `listed` is their number; else UNLISTED.
    """
    about, weights = counts.about[count], counts.weights[count]
    over, first, second = about[OVER], about[FIRST_SIDE], about[SECOND_SIDE]
    directed = graph.in_offset > 0
    if over == Over.DYADS:
        return _step(weights, holds(graph, j, i) + 0)
    if over == Over.DEGREES:
        at_source = _step(weights, _degree_on(graph, first, i) - tied) if first != IN else 0.0
        return at_source + (_step(weights, _degree_on(graph, first, j) - tied) if first != OUT or not directed else 0.0)

    total, found, n_found = 0.0, scratch[0], 0
    if over == Over.TIE_PARTNERS and directed:
        total = weights[np.uint64(count_common(graph, row_of(graph, first, i), row_of(graph, second, j)))]
    elif over == Over.TIE_PARTNERS:
        found, n_found = scratch[2], listed
        if listed == UNLISTED:
            n_found = count_common(graph, i, j) if about[PROPORTIONAL] else list_common(graph, i, j, found)
        if about[PROPORTIONAL] or n_found == 0:
            return weights[0] + 3 * n_found * weights[1]
        total = weights[np.uint64(n_found)]
    # The tie also makes one of its nodes a new partner of the other, which stands first or second in some pairs.
    for position in range(2):
        own, far = (first, second) if position == 0 else (second, first)
        node, partner = (i, j) if own == OUT else (j, i)
        own_row, candidates = row_of(graph, own, node), row_of(graph, 1 - far, partner)
        if over == Over.PAIR_PARTNERS:
            n_found = 0
            for place in range(degree(graph, candidates)):
                found[n_found] = neighbour(graph, candidates, place)
                n_found += found[n_found] != node
        elif directed:
            n_found = list_common(graph, candidates, row_of(graph, position, node), found)
        if about[PROPORTIONAL]:
            total += n_found * weights[1]
        else:
            for place in range(n_found):
                total += _step(weights, count_common(graph, own_row, row_of(graph, far, found[place] + 0)) - tied)
    return total


@lean_kernel
def write_changes(graph: Graph, counts: Counts, pairs: Ints, changes: Floats, scratch: Ints) -> None:
    """Each pair's (a row's) change in each count."""
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0] + 0, pairs[pair, 1] + 0
        for count in range(len(counts.about)):
            changes[pair, count] = change(graph, counts, count, i, j, holds(graph, i, j) + 0, scratch, UNLISTED)


@inlined
def _step(weights: Floats, k: int) -> float:
    return weights[np.uint64(k + 1)] - weights[np.uint64(k)]


@inlined
def _degree_on(graph: Graph, side: int, node: int) -> int:
    if side == EITHER:
        return degree(graph, node) + degree(graph, row_of(graph, IN, node))
    return degree(graph, row_of(graph, side, node))


@lean_kernel
def add_histogram(graph: Graph, about: Ints, start: int, stop: int, histogram: Ints, scratch: Ints) -> None:
    """Add the nodes from `start` to `stop`, or the ties or pairs that they lead, to the histogram `about` names."""
    over, first, second = about[OVER], about[FIRST_SIDE], about[SECOND_SIDE]
    directed = graph.in_offset > 0
    reached, paths = scratch[0], scratch[1]
    for i in range(start, stop):
        if over == Over.DEGREES:
            histogram[_degree_on(graph, first, i)] += 1
        elif over == Over.PAIR_PARTNERS:
            n_reached, row = 0, row_of(graph, first, i)
            for place in range(degree(graph, row)):
                onward = row_of(graph, 1 - second, neighbour(graph, row, place))
                for step in range(degree(graph, onward)):
                    j = neighbour(graph, onward, step)
                    if j > i or (directed and j != i):
                        reached[n_reached] = j
                        n_reached += paths[j] == 0
                        paths[j] += 1
            histogram[0] += graph.n_nodes - 1 - (0 if directed else i) - n_reached
            for place in range(n_reached):
                histogram[paths[reached[place]]] += 1
                paths[reached[place]] = 0
        else:
            for place in range(degree(graph, i)):
                j = neighbour(graph, i, place)
                if over == Over.DYADS:
                    returned = holds(graph, j, i)
                    histogram[1 + returned] += j > i or not returned
                elif j > i or directed:
                    histogram[count_common(graph, row_of(graph, first, i), row_of(graph, second, j))] += 1


@lean_kernel
def add_counts(
    graph: Graph, counts: Counts, start: int, stop: int, totals: Floats, histogram: Ints, scratch: Ints
) -> None:
    """Add the share of the nodes from `start` to `stop` in each statistic. `histogram` is as long as the weights."""
    for count in range(len(counts.about)):
        same = count > 0
        for field in range(PROPORTIONAL):
            same = same and counts.about[count, field] == counts.about[count - 1, field]
        if not same:
            for k in range(len(histogram)):
                histogram[k] = 0
            add_histogram(graph, counts.about[count], start, stop, histogram, scratch)
        for k in range(len(histogram)):
            if histogram[k]:
                totals[counts.about[count, COLUMN]] += counts.weights[count, k] * histogram[k]
