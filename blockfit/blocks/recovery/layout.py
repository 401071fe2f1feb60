"""A network and its covariates, laid out for the kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.options import RecoveryOptions
from blockfit.blocks.recovery.patterns import match_groups, pair_patterns
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.network.network import Network
from blockfit.progress import Progress


class Nodes(NamedTuple):
    """Node i's ties, out and in alike, are `starts[i]:starts[i + 1]` of `neighbours` and `kinds`.

    A tie's kind is its match pattern, plus the number of patterns if it is directed and comes in. `activity[i]` scales
    the rates out of and into i: its degrees, or ones. `groups[i, subset]` is its match group, numbered across subsets.
    """

    starts: Ints
    neighbours: Ints
    kinds: Ints
    activity: Floats
    groups: Ints
    directed: bool


@dataclass(frozen=True)
class Layout:
    """The arrays that every start shares, and the totals that no choice of blocks changes.

    Each subset has `group_counts` match groups, which hold `matched_counts` nodes.
    `ties` is by pattern. `pairs` is by subset: the sum of the products of activities over the ordered pairs that
    match on it. `log_activity` is the sum over ties of the log of that product.
    """

    nodes: Nodes
    options: RecoveryOptions
    group_counts: list[int]
    matched_counts: list[int]
    ties: Floats
    pairs: Floats
    log_activity: float

    @property
    def n_nodes(self) -> int:
        return len(self.nodes.activity)

    @property
    def n_patterns(self) -> int:
        return len(self.ties)

    @property
    def general(self) -> bool:
        return self.options.structure == "general"

    def steps(self, n_blocks: int) -> float:
        """The work in one pass over the nodes."""
        visits = len(self.nodes.neighbours) + 4 * self.n_nodes * self.n_patterns
        return visits * (1 + n_blocks / 8 if self.general else 1)


def lay_out(network: Network, covariates: Sequence[Ints], options: RecoveryOptions, progress: Progress) -> Layout:
    n_nodes, n_patterns = network.n_nodes, 1 << len(covariates)
    patterns, ties = np.empty(network.n_edges, np.int16), np.zeros(n_patterns)
    for first, last in chunks(network.n_edges, network.n_edges * len(covariates), progress):
        patterns[first:last] = pair_patterns(covariates, network.sources[first:last], network.targets[first:last])
        ties += np.bincount(patterns[first:last], minlength=n_patterns)
    incoming = n_patterns * network.directed
    starts, neighbours, kinds = list_ties(n_nodes, network.sources, network.targets, patterns, incoming, progress)
    degrees = np.column_stack([np.diff(starts)] * 2)
    if network.directed:
        degrees[:, 0] = np.bincount(network.sources, minlength=n_nodes)
        degrees[:, 1] -= degrees[:, 0]
    activity = degrees.astype(np.float64) if options.degree_corrected else np.ones((n_nodes, 2))

    groups, pairs = np.empty((n_nodes, n_patterns), np.int32), np.empty(n_patterns)
    group_counts: list[int] = []
    matched_counts = []
    for subset, members in enumerate(match_groups(covariates, n_nodes, progress)):
        sent, received, own = (
            np.bincount(members + 1, mass, 1)[1:] for mass in (*activity.T, activity[:, 0] * activity[:, 1])
        )
        pairs[subset] = np.sum(sent * received - own)
        groups[:, subset] = np.where(members < 0, -1, members + sum(group_counts))
        group_counts.append(len(sent))
        matched_counts.append(int(np.count_nonzero(members >= 0)))
        progress.check()

    log_activity = float(xlogy(degrees, activity).sum()) / (1 if network.directed else 2)
    nodes = Nodes(starts, neighbours, kinds, activity, groups, network.directed)
    return Layout(nodes, options, group_counts, matched_counts, ties, pairs, log_activity)


def list_ties(
    n_nodes: int, sources: Ints, targets: Ints, patterns: Ints, incoming: int, progress: Progress
) -> tuple[Ints, Ints, Ints]:
    """The `starts`, `neighbours` and `kinds` of `Nodes`. A tie's kind at its target is its pattern plus `incoming`."""
    starts = np.zeros(n_nodes + 1, np.int64)
    np.cumsum(np.bincount(sources, minlength=n_nodes) + np.bincount(targets, minlength=n_nodes), out=starts[1:])
    ends, neighbours, kinds = starts[:-1].copy(), np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int16)
    for first, last in chunks(len(sources), 2 * len(sources), progress):
        _append_ties(sources[first:last], targets[first:last], patterns[first:last], incoming, ends, neighbours, kinds)
    return starts, neighbours, kinds


@lean_kernel
def _append_ties(
    sources: Ints, targets: Ints, patterns: Ints, incoming: int, ends: Ints, neighbours: Ints, kinds: Ints
) -> None:
    """Append each tie to the lists of both its nodes, which end at `ends`."""
    for tie in range(len(sources)):
        source, target = sources[tie], targets[tie]
        neighbours[ends[source]], kinds[ends[source]] = target, patterns[tie]
        neighbours[ends[target]], kinds[ends[target]] = source, patterns[tie] + incoming
        ends[source] += 1
        ends[target] += 1
