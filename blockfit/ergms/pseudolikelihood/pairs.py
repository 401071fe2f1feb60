"""Tally the change statistics of a graph's pairs, visiting as few of them as the model allows.

A small or dense graph has all its pairs visited. In a large sparse one, only pairs that are near each other have
change statistics of their own. Any other pair has a background row, which depends on its two nodes alone and can be
counted by pattern. Where even patterns are too many, a `Shortcut` is taken.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Flags, Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.ergms.counts import COLUMN, FAR, OVER, Counts, change, far_parts, workspace
from blockfit.ergms.features import Features
from blockfit.ergms.histograms import UNBOUNDED, Over
from blockfit.ergms.pseudolikelihood.census import count_all_pairs
from blockfit.ergms.pseudolikelihood.rows import Rows, RowTable, commit, draft, draft_features, merge, new_table, stack
from blockfit.ergms.pseudolikelihood.shortcut import Shortcut, stride_for
from blockfit.ergms.space import SampleSpace
from blockfit.errors import InputError
from blockfit.network.graph import Graph, build_graph, degree, holds, neighbour, row_of
from blockfit.network.pairs import pair_count
from blockfit.progress import Progress
from blockfit.rng import below, stream
from blockfit.threads import parallel_map

FEW_PAIRS = 100_000
MOST_VISITS = 2e9
_MOST_RECOUNTS = 3e9
_WORTHWHILE = 0.5  # the most work, for each pair, that counting by pattern may take
_CELLS_A_ROW = 8  # and the most for each row of the sample that it would save
_VISITS_A_CALL = 1 << 15  # so that their table stays in the cache
_LISTED_ONLY, _NO_OTHERS, _ALL_OTHERS = -1, 0, 1


class Scope(NamedTuple):
    """Pairs within `reach` steps or tied in `listed` are near, and of the others one in `stride` is visited.

    If there are `groups`, only pairs of two different ones count; if `kinds`, only those that the `table` flags.
    """

    listed: Graph
    groups: Ints
    reach: int
    stride: int
    kinds: Ints = np.empty(0, np.int32)
    table: Flags = np.ones((1, 1), bool)


@dataclass(frozen=True)
class PairCounter:
    graph: Graph
    ties: Ints
    features: Features
    counts: Counts
    shortcut: Shortcut
    seed: int
    progress: Progress
    space: SampleSpace

    def rows(self) -> Rows:
        """Of the pairs that the sample space leaves free."""
        free, n_nodes = self.space.free, self.graph.n_nodes
        if (self.counts.about[:, OVER] == Over.DEGREE_PRODUCTS).any() and n_nodes**2 * len(self.ties) > _MOST_RECOUNTS:
            raise InputError(
                f"A change in degcor or degcrossprod depends on every tie, which is too slow for {n_nodes:,} nodes and "
                f"{len(self.ties):,} ties. Use threetrail, which also measures how degrees mix."
            )
        if not free or not (len(free.exceptions) or self.space.is_listed):
            return self._rows_by_kinds()
        parts = [] if self.space.is_listed else [self._rows_by_kinds()]
        omitted = [part._replace(tallies=-part.tallies) for part in self._listed_rows(free.omissions)]
        return merge([*parts, *self._listed_rows(free.additions), *omitted])

    def _listed_rows(self, pairs: Ints) -> list[Rows]:
        n_nodes = self.graph.n_nodes
        scope = Scope(build_graph(n_nodes, pairs, self.graph.in_offset > 0), self.space.groups, 0, _LISTED_ONLY)
        return self._visit_in_turns(scope, self._features, np.bincount(pairs[:, 0], minlength=n_nodes).astype(float))

    @cached_property
    def _features(self) -> Features:
        return self.shortcut.rounded(self.features)

    def _rows_by_kinds(self) -> Rows:
        n_nodes, directed, groups = self.graph.n_nodes, self.graph.in_offset > 0, self.space.groups
        pairs = pair_count(n_nodes, directed)
        stride = max(self.shortcut.stride, 1 if pairs <= MOST_VISITS else stride_for(pairs, len(self.ties)))
        kinds = (free.kinds, np.ascontiguousarray(free.table)) if (free := self.space.free) else ()
        if pairs <= FEW_PAIRS and stride == 1:
            return self._visit(Scope(self.graph, groups, 0, _ALL_OTHERS, *kinds), self._features, 0, n_nodes, pairs)

        listed = np.concatenate([self._features.listed_pairs(directed), self.counts.listed_pairs(directed)])
        has_far_pairs = self.counts.reach < UNBOUNDED
        reach = max(self.counts.reach, 1) if has_far_pairs else 1
        scope = Scope(build_graph(n_nodes, listed, directed), groups, reach, _NO_OTHERS, *kinds)
        near = self._near_bound(reach, listed)
        if has_far_pairs and pairs > FEW_PAIRS and (near.sum() < _WORTHWHILE * pairs or stride > 1):
            background = self._background()
            most_work = _CELLS_A_ROW * pairs / stride if stride > 1 else _WORTHWHILE * pairs
            if (everything := count_all_pairs(background, directed, self.space, most_work, self.progress)) is not None:
                return merge([everything, *self._visit_in_turns(scope, background, 3 * near)])
        if stride == 1:
            scope, near = scope._replace(reach=0, listed=self.graph), np.zeros(n_nodes)
        elif near.sum() > 2 * pairs / stride:
            scope, near = scope._replace(reach=1), self._near_bound(1, listed)
        others = np.full(n_nodes, n_nodes) if directed else np.arange(n_nodes, 0, -1)
        parts = self._visit_in_turns(scope._replace(stride=stride), self._features, near + others // stride + 1)
        mostly_distinct = sum(part.size for part in parts) > pairs / stride / 2
        return stack(parts) if mostly_distinct else merge(parts)

    def _visit_in_turns(self, scope: Scope, background: Features, most_rows: Floats) -> list[Rows]:
        before = np.concatenate([[0], np.cumsum(most_rows + 1)]).astype(np.int64)
        starts = np.flatnonzero(np.diff(before[:-1] // max(_VISITS_A_CALL, len(most_rows) // 2), prepend=-1))
        spans = zip(starts.tolist(), [*starts[1:].tolist(), len(most_rows)], strict=True)
        return parallel_map(
            lambda span: self._visit(scope, background, *span, before[span[1]] - before[span[0]]), spans
        )

    def _visit(self, scope: Scope, background: Features, start: int, stop: int, most_rows: int) -> Rows:
        self.progress.check()
        tally = new_table(most_rows, self._features.width + self.counts.width)
        state, scratch, lists = stream(self.seed, start), workspace(self.graph), workspace(self.graph)
        _tally_pairs(
            self.graph, self._features, self.counts, background, scope, start, stop, state, tally, scratch, lists
        )
        return tally.finish()

    def _near_bound(self, reach: int, listed: Ints) -> Floats:
        """For each node, a bound on how many are near it: the walks that leave it, and its listed pairs."""
        n_nodes, (sources, targets) = self.graph.n_nodes, self.ties.T
        walks = np.bincount(self.ties.ravel(), minlength=n_nodes).astype(float)
        total = walks + np.bincount(listed.ravel(), minlength=n_nodes)
        for _ in range(reach - 1):
            walks = np.bincount(sources, walks[targets], n_nodes) + np.bincount(targets, walks[sources], n_nodes)
            total += walks
        return np.minimum(total, n_nodes)

    def _background(self) -> Features:
        """The change statistics of pairs that are not near, as features."""
        about, parts = self.counts.about, far_parts(self.graph, self.counts)
        return self._features.plus_parts(self.counts.marks, about[:, FAR], parts, about[:, COLUMN])


@inlined
def _list_near(graph: Graph, scope: Scope, node: int, near: Ints, seen_by: Ints) -> int:
    """Write the node and those near it into `near`, mark them in `seen_by`, and return how many they are."""
    near[0], seen_by[node] = node, node + 1
    done, total = 0, 1
    for step in range(scope.reach + (scope.stride != _ALL_OTHERS)):
        is_listed = step == scope.reach
        walked = scope.listed if is_listed else graph
        done, stop = (0, 1) if is_listed else (done, total)
        for place in range(done, stop):
            for side in range(1 + (graph.in_offset > 0 and not is_listed)):
                row = row_of(walked, side, near[place] + 0)
                for index in range(degree(walked, row)):
                    other = neighbour(walked, row, index)
                    near[total] = other
                    total += seen_by[other] != node + 1
                    seen_by[other] = node + 1
        done = stop
    return total


@lean_kernel
def _tally_pairs(
    graph: Graph,
    features: Features,
    counts: Counts,
    background: Features,
    scope: Scope,
    start: int,
    stop: int,
    state: Bits,
    tally: RowTable,
    scratch: Ints,
    lists: Ints,
) -> None:
    """Tally the pairs led by the nodes from `start` to `stop`. With no stride, also take back their background rows."""
    directed, n_features = graph.in_offset > 0, len(features.spans) - 1
    partners, seen_by = lists[0], lists[1]
    for i in range(start, stop):
        n_near = total = _list_near(graph, scope, i, partners, seen_by)
        if scope.stride >= _ALL_OTHERS:
            for first in range(0 if directed else i + 1, graph.n_nodes, scope.stride):
                j = first if scope.stride == _ALL_OTHERS else first + below(state, scope.stride)
                if j < graph.n_nodes and seen_by[j] != i + 1:
                    partners[total] = j
                    total += 1
        for place in range(1, total):
            j = partners[place] + 0
            if (j < i and not directed) or (len(scope.groups) and scope.groups[i] == scope.groups[j]):
                continue
            if len(scope.kinds) and not scope.table[scope.kinds[i], scope.kinds[j]]:
                continue
            tied = holds(graph, i, j) + 0
            draft_features(tally, features, i, j)
            for count in range(len(counts.about)):
                value = change(graph, counts, count, i, j, tied, scratch)
                draft(tally, n_features + count, counts.about[count, COLUMN], value)
            weight = 1.0 if place < n_near else float(scope.stride)
            commit(tally, weight, float(tied), weight * (weight - 1))
            if scope.stride == _NO_OTHERS:
                for turn in range(1 if directed else 2):
                    draft_features(tally, background, j if turn else i, i if turn else j)
                    commit(tally, -1.0 if directed else -0.5, 0.0, 0.0)
