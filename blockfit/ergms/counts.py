"""Dependent statistics packed into arrays: their values, and how one tie changes them."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.branches import seldom
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.features import Features, pack_features
from blockfit.ergms.histograms import (
    DETAIL,
    ENTERING,
    EXPONENT,
    FIRST_SIDE,
    FIRST_STEP,
    IN_BULK,
    IS_FINE,
    KEEPS,
    MEMBERS,
    N_MEMBERS,
    N_STEPS,
    N_TRAITS,
    OVER,
    PROPORTIONAL,
    SECOND_SIDE,
    SYMMETRY,
    VALUES,
    Over,
    RealTotal,
)
from blockfit.ergms.statistics import Count, Feature, product
from blockfit.ergms.views import NO_HORIZON, Lens, add_histogram_in, key_of, list_steps_in
from blockfit.errors import InputError
from blockfit.network.graph import (
    EITHER,
    GHOSTS,
    IN,
    OUT,
    Graph,
    count_common,
    degree,
    holds,
    list_common,
    neighbour,
    row_of,
)
from blockfit.network.network import Network

IS_VIEWED, IGNORED_MODE, N_FIRST, REACH, FAR, HISTOGRAM, COLUMN = range(N_TRAITS, N_TRAITS + 7)
UNLISTED = -1
_EVERY_PAIR = product()
_MOST_TRAIL_DEGREE = 30_000  # so that a tie adds fewer than 2^31
NO_MARKS = pack_features([_EVERY_PAIR], Network.from_ties(0, [], [], directed=False))


class Counts(NamedTuple):
    """Count c adds the sum over k of `weights[c, k] * histogram[k]` to a statistic; `about[c]` says which of each.

    `marks` holds the features of the views. The one that is FAR multiplies what a tie between distant nodes changes.
    """

    about: Ints
    weights: Floats
    marks: Features

    @property
    def width(self) -> int:
        return len(self.about)

    @property
    def reach(self) -> int:
        return int(self.about[:, REACH].max(initial=0))

    def listed_pairs(self, directed: bool) -> Ints:
        """Those whose marks are their own. A view may see a pair's mark at its reverse."""
        pairs = self.marks.listed_pairs(directed)
        return np.concatenate([pairs, pairs[:, ::-1]]) if directed else pairs

    @property
    def histograms(self) -> Ints:
        """A row of `about` for each distinct histogram."""
        return self.about[np.unique(self.about[:, HISTOGRAM], return_index=True)[1]]

    def among(self, nodes: Ints) -> "Counts":
        """For a graph of these nodes, in this order."""
        if self.marks is NO_MARKS and not self.about[:, IS_VIEWED].any():
            return self
        about, marks = self.about.copy(), self.marks if self.marks is NO_MARKS else self.marks.among(nodes)
        about[:, N_MEMBERS] = len(nodes)
        for members in np.setdiff1d(about[:, MEMBERS], -1):
            flags = marks.node_values[:, marks.factors["variable"][marks.spans[members, 0]]]
            about[about[:, MEMBERS] == members, N_MEMBERS] = flags.sum()
        about[:, N_FIRST] = np.where(about[:, IGNORED_MODE] == 1, len(nodes) - about[:, N_MEMBERS], about[:, N_MEMBERS])
        return Counts(about, self.weights, marks)


class CountTables:
    """Some counts, packed once for each length of table. If any has a view, they need their network."""

    def __init__(self, counts: list[Count], network: Network | None = None) -> None:
        self._counts, self._packed = counts, dict[int, Counts]()
        features = {_EVERY_PAIR: 0}
        traits = {(count.histogram, count.view): count for count in counts}
        rows = {key: _traits(count, features) for key, count in traits.items()}
        self._about = np.array([rows[count.histogram, count.view] for count in counts]).reshape(-1, COLUMN + 1)
        self._marks = pack_features(list(features), network) if network and len(features) > 1 else NO_MARKS

    def up_to(self, largest_degree: int) -> Counts:
        """For graphs in which no node's ties, in and out together, pass the given number."""
        if largest_degree > _MOST_TRAIL_DEGREE and (self._about[:, OVER] == Over.TRAILS).any():
            raise InputError(f"threetrail is counted only where no degree is near {_MOST_TRAIL_DEGREE:,}. Remove it.")
        length = (1 << max(largest_degree, 15).bit_length()) + 4
        return self._packed.get(length) or self._packed.setdefault(length, self._of_length(length))

    def reweigh(self, counts: list[Count]) -> None:
        """Give every table, in place, the weights of the same counts at other decays."""
        self._counts = counts
        for length, table in self._packed.items():
            table.weights[:] = self._of_length(length).weights

    def _of_length(self, length: int) -> Counts:
        bins, numbers = np.arange(length, dtype=float), dict[bytes, int]()
        packed = Counts(self._about.astype(np.int64), np.empty((len(self._counts), length)), self._marks)
        for count, about, weights in zip(self._counts, packed.about, packed.weights, strict=True):
            weights[:] = count.sign * count.weight(bins)
            about[PROPORTIONAL] = not count.is_curved and np.allclose(weights, weights[1] * bins, rtol=1e-14, atol=0)
            about[HISTOGRAM], about[COLUMN] = numbers.setdefault(about.tobytes(), len(numbers)), count.column
        return packed


def _traits(count: Count, features: dict[Feature, int]) -> Ints:
    """A row of `about`, as far as the histogram and the view decide it. Their features are added to those given."""
    histogram, view, about = count.histogram, count.view, np.zeros(COLUMN + 1, np.int64)
    about[[OVER, FIRST_SIDE, SECOND_SIDE, DETAIL]] = histogram.over, *histogram.sides, histogram.detail
    about[[SYMMETRY, IS_VIEWED, IGNORED_MODE]] = view.symmetry, not count.is_plain, view.mode and 3 - view.mode
    about[REACH] = histogram.reach
    if isinstance(histogram, RealTotal):
        about[[EXPONENT, IS_FINE]] = histogram.exponent, histogram.is_fine
    far = view.values.times(view.keeps) if view.values else view.keeps or _EVERY_PAIR
    for place, feature in {KEEPS: view.keeps, MEMBERS: view.members, VALUES: view.values, FAR: far}.items():
        about[place] = features.setdefault(feature, len(features)) if feature else -1
    return about


def far_parts(graph: Graph, counts: Counts) -> Floats:
    """For each count, the rows a, b, c and d of all nodes' values such that a tie i -> j between nodes beyond its
    reach changes it by `a[i] + b[j] + c[i] * d[j]`, times the pair's FAR mark. Ties with ghost nodes reveal them."""
    ghost = graph.n_nodes
    nodes = np.arange(ghost + 1, dtype=np.int32)
    to_ghost = np.column_stack([nodes, np.full_like(nodes, ghost + 1)])

    def changes_in(some: Counts) -> Floats:
        changes = np.empty((2, ghost + 1, some.width))
        for pairs, of_pairs in zip((to_ghost, to_ghost[:, ::-1].copy()), changes, strict=True):
            write_changes(graph, some, pairs, of_pairs, workspace(graph))
        return changes[:, :ghost] - changes[0, ghost] / 2

    parts = np.zeros((counts.width, 4, ghost))
    parts[:, :2] = changes_in(counts).transpose(2, 0, 1)
    bins = np.arange(counts.weights.shape[1], dtype=float)[None]
    pairs_of_ties = bins * (bins - 1) / 2  # to which a tie adds the degree
    for count in np.flatnonzero(np.isin(counts.about[:, OVER], (Over.TRAILS, Over.ISOLATED_TIES))):
        about, most = counts.about[[count]], np.inf if counts.about[count, OVER] == Over.TRAILS else 1
        for end, side in enumerate(about[0, [FIRST_SIDE, SECOND_SIDE]]):
            about[0, [OVER, FIRST_SIDE, PROPORTIONAL]] = Over.DEGREES, side, False
            parts[count, 2 + end] = changes_in(Counts(about, pairs_of_ties, counts.marks))[side, :, 0].clip(max=most)
        parts[count, 2] *= counts.weights[count, 1]
    return parts


def workspace(graph: Graph) -> Ints:
    """Scratch space for one thread's `change` and `add_counts`, to be left as zeros in row 1."""
    scratch = np.empty((4, 4 * graph.n_nodes + 24), np.int32)
    scratch[1, : graph.n_nodes + GHOSTS] = 0
    return scratch


@inlined
def list_steps(
    graph: Graph, marks: Features, about: Ints, i: int, j: int, tied: int, scratch: Ints, listed: int, steps: Ints
) -> None:
    """Write what the tie i -> j does to a histogram of the graph without it. `tied` says whether the graph holds it.

    From FIRST_STEP on come the bins out of which something steps into the next. The tie itself is ENTERING a bin, or
    that is -1. Where weights are PROPORTIONAL, the bins do not matter and steps are counted IN_BULK.
    If `scratch[2]` already lists the shared partners of an undirected pair, `listed` is their number; else UNLISTED.
    """
    if seldom(about[IS_VIEWED] != 0):
        list_steps_in(Lens(graph, marks, about, key_of(graph, i, j), NO_HORIZON + 0), i, j, scratch, steps)
        return
    over, first, second = about[OVER], about[FIRST_SIDE], about[SECOND_SIDE]
    directed, end = graph.in_offset > 0, FIRST_STEP
    steps[ENTERING], steps[IN_BULK] = -1, 0
    if over == Over.DYADS:
        end = _note(steps, end, holds(graph, j, i) + 0)
    elif over == Over.DEGREES:
        if first != IN and not _is_ignored(about, i, 0):
            end = _note(steps, end, _degree_on(graph, first, i) - tied)
        if (first != OUT or not directed) and not _is_ignored(about, j, 0):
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
        if _is_ignored(about, partner, 1):
            continue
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
def _is_ignored(about: Ints, node: int, steps_away: int) -> bool:
    """Whether the histogram leaves out the node's mode; or, one step away, that of its neighbours."""
    return seldom(about[IGNORED_MODE] != 0) and about[IGNORED_MODE] == 1 + ((node >= about[N_FIRST]) ^ steps_away)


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
def change(graph: Graph, counts: Counts, count: int, i: int, j: int, tied: int, scratch: Ints) -> float:
    """The count with the tie i -> j, less the count without it. Ask for a pair's counts in order: they share steps."""
    if _starts_histogram(counts, count):
        list_steps(graph, counts.marks, counts.about[count], i, j, tied, scratch, UNLISTED, scratch[3])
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
def add_histogram(
    graph: Graph, marks: Features, about: Ints, start: int, stop: int, histogram: Ints, scratch: Ints
) -> None:
    """Add the nodes from `start` to `stop`, or the ties or pairs that they lead, to the histogram `about` names."""
    if about[IS_VIEWED]:
        add_histogram_in(Lens(graph, marks, about, NO_HORIZON + 0, NO_HORIZON + 0), start, stop, histogram, scratch)
        return
    over, first, second = about[OVER], about[FIRST_SIDE], about[SECOND_SIDE]
    directed, last = graph.in_offset > 0, about[N_FIRST] if about[IGNORED_MODE] == 2 else graph.n_nodes
    reached, paths = scratch[0], scratch[1]
    for i in range(max(start, about[N_FIRST] * (about[IGNORED_MODE] == 1)), min(stop, last)):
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
            histogram[0] += last - 1 - (0 if directed else i) - n_reached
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
            add_histogram(graph, counts.marks, counts.about[count], start, stop, histogram, scratch)
        totals[counts.about[count, COLUMN]] += weigh_histogram(counts.weights[count], histogram)
