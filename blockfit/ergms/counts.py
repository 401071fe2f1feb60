"""Dependent statistics packed into arrays: their values, and how one tie changes them."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.histograms import Over
from blockfit.ergms.statistics import Count
from blockfit.network.graph import EITHER, IN, OUT, Graph, count_common, degree, holds, list_common, neighbour, row_of

OVER, FIRST_SIDE, SECOND_SIDE, PROPORTIONAL, REACH, HISTOGRAM, COLUMN = range(7)
N_STEPS, ENTERING, IN_BULK, FIRST_STEP = range(4)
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
        return int(self.about[:, REACH].max(initial=0))

    @property
    def histograms(self) -> Ints:
        """A row of `about` for each distinct histogram."""
        return self.about[np.unique(self.about[:, HISTOGRAM], return_index=True)[1]]


class CountTables:
    """Some counts, packed once for each length of table."""

    def __init__(self, counts: list[Count]) -> None:
        self._counts, self._packed = counts, dict[int, Counts]()

    def up_to(self, largest_degree: int) -> Counts:
        """For graphs in which no node's ties, in and out together, pass the given number."""
        length = (1 << max(largest_degree, 15).bit_length()) + 4
        return self._packed.get(length) or self._packed.setdefault(length, _packed(self._counts, length))

    def reweigh(self, counts: list[Count]) -> None:
        """Give every table, in place, the weights of the same counts at other decays."""
        self._counts = counts
        for length, table in self._packed.items():
            table.weights[:] = _packed(counts, length).weights


def _packed(counts: list[Count], length: int) -> Counts:
    bins, numbers = np.arange(length, dtype=float), dict[tuple[int, ...], int]()
    packed = Counts(np.empty((len(counts), 7), np.int64), np.empty((len(counts), length)))
    for count, about, weights in zip(counts, *packed, strict=True):
        weights[:] = count.sign * count.weight(bins)
        proportional = not count.is_curved and np.allclose(weights, weights[1] * bins, rtol=1e-14, atol=0)
        kind = (count.histogram.over, *count.histogram.sides, proportional, count.histogram.reach)
        about[:] = *kind, numbers.setdefault(kind, len(numbers)), count.column
    return packed


def workspace(graph: Graph) -> Ints:
    """Scratch space for one thread's `change` and `add_counts`, to be left as zeros in row 1."""
    return np.zeros((4, 2 * graph.n_nodes + 12), np.int32)


@inlined
def list_steps(graph: Graph, about: Ints, i: int, j: int, tied: int, scratch: Ints, listed: int, steps: Ints) -> None:
    """Write what the tie i -> j does to a histogram of the graph without it. `tied` says whether the graph holds it.

    From FIRST_STEP on come the bins out of which something steps into the next. The tie itself is ENTERING a bin, or
    that is -1. Where weights are PROPORTIONAL, the bins do not matter and steps are counted IN_BULK.
    If `scratch[2]` already lists the shared partners of an undirected pair, `listed` is their number; else UNLISTED.
    """
    over, first, second = about[OVER], about[FIRST_SIDE], about[SECOND_SIDE]
    directed, end = graph.in_offset > 0, FIRST_STEP
    steps[ENTERING], steps[IN_BULK] = -1, 0
    if over == Over.DYADS:
        end = _note(steps, end, holds(graph, j, i) + 0)
    elif over == Over.DEGREES:
        if first != IN:
            end = _note(steps, end, _degree_on(graph, first, i) - tied)
        if first != OUT or not directed:
            end = _note(steps, end, _degree_on(graph, first, j) - tied)
    elif over == Over.TIE_PARTNERS and not directed:
        found, n_found = scratch[2], listed
        if listed == UNLISTED:
            n_found = count_common(graph, i, j) if about[PROPORTIONAL] else list_common(graph, i, j, found)
        if about[PROPORTIONAL]:
            steps[IN_BULK] = 3 * n_found
        else:
            steps[ENTERING] = n_found
            for place in range(n_found):
                end = _note(steps, end, count_common(graph, i, found[place] + 0) - tied)
                end = _note(steps, end, count_common(graph, j, found[place] + 0) - tied)
    else:
        if over == Over.TIE_PARTNERS:
            steps[ENTERING] = count_common(graph, row_of(graph, first, i), row_of(graph, second, j))
        end = _list_new_partners(graph, about, i, j, tied, scratch[0], steps)
    steps[N_STEPS] = end - FIRST_STEP


@inlined
def _list_new_partners(graph: Graph, about: Ints, i: int, j: int, tied: int, found: Ints, steps: Ints) -> int:
    """The tie makes one of its nodes a new partner of the other, which stands first or second in some pairs."""
    end = FIRST_STEP
    for position in range(2):
        own, far = about[FIRST_SIDE + position], about[SECOND_SIDE - position]
        node, partner = (i, j) if own == OUT else (j, i)
        own_row, candidates = row_of(graph, own, node), row_of(graph, 1 - far, partner)
        if about[OVER] == Over.TIE_PARTNERS:
            n_found = list_common(graph, candidates, row_of(graph, position, node), found)
        else:
            n_found = 0
            for place in range(degree(graph, candidates)):
                found[n_found] = neighbour(graph, candidates, place)
                n_found += found[n_found] != node
        if about[PROPORTIONAL]:
            steps[IN_BULK] += n_found
        else:
            for place in range(n_found):
                end = _note(steps, end, count_common(graph, own_row, row_of(graph, far, found[place] + 0)) - tied)
    return end


@inlined
def _note(steps: Ints, end: int, bin_: int) -> int:
    steps[np.uint64(end)] = bin_
    return end + 1


@inlined
def weigh_steps(weights: Floats, steps: Ints) -> float:
    total = steps[IN_BULK] * weights[1] + (weights[np.uint64(steps[ENTERING])] if steps[ENTERING] >= 0 else 0.0)
    for place in range(FIRST_STEP, FIRST_STEP + steps[N_STEPS]):
        k = steps[np.uint64(place)]
        total += weights[np.uint64(k + 1)] - weights[np.uint64(k)]
    return total


@inlined
def take_steps(histogram: Ints, steps: Ints, sign: int) -> None:
    """Add the tie to a running histogram; or, with the sign -1, remove it."""
    histogram[1] += sign * steps[IN_BULK]
    if steps[ENTERING] >= 0:
        histogram[np.uint64(steps[ENTERING])] += sign
    for place in range(FIRST_STEP, FIRST_STEP + steps[N_STEPS]):
        k = steps[np.uint64(place)]
        histogram[np.uint64(k)] -= sign
        histogram[np.uint64(k + 1)] += sign


@inlined
def change(graph: Graph, counts: Counts, count: int, i: int, j: int, tied: int, scratch: Ints) -> float:
    """The count with the tie i -> j, less the count without it. Ask for a pair's counts in order: they share steps."""
    if _starts_histogram(counts, count):
        list_steps(graph, counts.about[count], i, j, tied, scratch, UNLISTED, scratch[3])
    return weigh_steps(counts.weights[count], scratch[3])


@inlined
def _starts_histogram(counts: Counts, count: int) -> bool:
    return count == 0 or counts.about[count, HISTOGRAM] != counts.about[count - 1, HISTOGRAM]


@lean_kernel
def write_changes(graph: Graph, counts: Counts, pairs: Ints, changes: Floats, scratch: Ints) -> None:
    """Each pair's (a row's) change in each count."""
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0] + 0, pairs[pair, 1] + 0
        for count in range(len(counts.about)):
            changes[pair, count] = change(graph, counts, count, i, j, holds(graph, i, j) + 0, scratch)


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
        elif over == Over.DYADS:
            histogram[0] += graph.n_nodes - 1 - i
            for place in range(degree(graph, i)):
                j = neighbour(graph, i, place)
                returned = holds(graph, j, i)
                histogram[1 + returned] += j > i or not returned
                histogram[0] -= j > i or not returned
        elif over == Over.TIE_PARTNERS:
            for place in range(degree(graph, i)):
                j = neighbour(graph, i, place)
                if j > i or directed:
                    histogram[count_common(graph, row_of(graph, first, i), row_of(graph, second, j))] += 1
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


@inlined
def weigh_histogram(weights: Floats, histogram: Ints) -> float:
    total = 0.0
    for k in range(len(histogram)):
        if histogram[k]:
            total += weights[k] * histogram[k]
    return total


@lean_kernel
def add_counts(
    graph: Graph, counts: Counts, start: int, stop: int, totals: Floats, histogram: Ints, scratch: Ints
) -> None:
    """Add the share of the nodes from `start` to `stop` in each statistic. `histogram` is as long as the weights."""
    for count in range(len(counts.about)):
        if _starts_histogram(counts, count):
            for k in range(len(histogram)):
                histogram[k] = 0
            add_histogram(graph, counts.about[count], start, stop, histogram, scratch)
        totals[counts.about[count, COLUMN]] += weigh_histogram(counts.weights[count], histogram)
