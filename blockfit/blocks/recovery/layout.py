"""A network and its covariates, laid out for the kernels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Floats, Ints
from blockfit.bits import prefetch
from blockfit.blocks.recovery.left_out import LeftOut, without_structural_ties
from blockfit.blocks.recovery.options import RecoveryOptions
from blockfit.blocks.recovery.patterns import exactly, match_groups, pair_patterns
from blockfit.chunks import chunks
from blockfit.compiled import inlined, lean_kernel
from blockfit.network.network import Network
from blockfit.network.pair_sets import NO_PAIRS
from blockfit.progress import Progress
from blockfit.threads import side_by_side

LOOK_AHEAD = 12  # ties between asking for an entry of memory and using it


class Ties(NamedTuple):
    """Each tie once."""

    sources: Ints
    targets: Ints
    patterns: Ints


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


class Gaps(NamedTuple):
    """Single pairs that are left out: each once, with the product of its activities; and by node, as ties are."""

    pairs: Ties
    weights: Floats
    starts: Ints
    neighbours: Ints
    kinds: Ints


@dataclass(frozen=True)
class Layout:
    """The arrays that every start shares, and the totals that no choice of blocks changes.

    Each subset has `group_counts` match groups, which hold `matched_counts` nodes.
    `ties` is by pattern. `pairs` is by subset: the sum of the products of activities over the ordered pairs that
    match on it. `log_activity` is the sum over ties of the log of that product.

    Pairs are left out in three ways: by an activity of 0, as `gaps`, and by a last covariate of the layout's own, on
    which they alone match. Only the first `n_seen` patterns then count.
    """

    nodes: Nodes
    tie_list: Ties
    options: RecoveryOptions
    group_counts: list[int]
    matched_counts: list[int]
    ties: Floats
    pairs: Floats
    log_activity: float
    gaps: Gaps
    n_seen: int

    @property
    def gap_totals(self) -> Floats:
        return np.bincount(self.gaps.pairs.patterns, self.gaps.weights, self.n_patterns).astype(float)

    def seen_pairs(self, by_subset: Floats, gaps: Floats) -> Floats:
        """By pattern, from sums over ordered pairs."""
        pairs = exactly(by_subset) / (1 if self.nodes.directed else 2) - gaps
        pairs[..., self.n_seen :] = 0
        return pairs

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
        visits = 2 * len(self.tie_list.sources) + 4 * self.n_nodes * self.n_patterns
        return visits * (1 + n_blocks / 8 if self.general else 1)


def as_modelled(network: Network) -> Network:
    """As a block model sees it. Ties go from mode 1 to mode 2, and a count is so many ties."""
    if network.counts is not None:
        sources, targets = (np.repeat(ends, network.counts) for ends in (network.sources, network.targets))
        network = replace(network, sources=sources, targets=targets, counts=None)
    return replace(network, directed=network.is_oriented)


def possible_ends(network: Network) -> Floats:
    """For each node, 1 or 0 as it can be a source, and a target."""
    return np.eye(2)[network.modes] if network.n_first else np.ones((network.n_nodes, 2))


def lay_out(
    network: Network, covariates: Sequence[Ints], options: RecoveryOptions, progress: Progress, by_node: bool = True
) -> Layout:
    """Only what moves nodes needs their ties listed `by_node`. Without that, every list is empty."""
    left_out, n_seen = LeftOut.of(network), 1 << len(covariates)
    network = as_modelled(without_structural_ties(network))
    if left_out and (left_out.codes >= 0).any():
        covariates = [*covariates, left_out.codes]
    n_nodes, n_patterns = network.n_nodes, 1 << len(covariates)
    tie_list = Ties(network.sources, network.targets, np.empty(network.n_edges, np.int16))
    degrees = _degrees(n_nodes, tie_list, progress)
    totals = degrees[:, 0] + degrees[:, 1]
    if not network.directed:
        degrees[:] = totals[:, None]
    activity = degrees.astype(np.float64) if options.degree_corrected else possible_ends(network)
    if left_out:
        activity = left_out.activity(degrees, options.degree_corrected) * possible_ends(network)

    def of_ties() -> tuple[Floats, tuple[Ints, Ints, Ints]]:
        ties = np.zeros(n_patterns)
        for first, last in chunks(network.n_edges, network.n_edges * len(covariates), progress):
            sources, targets, patterns = (column[first:last] for column in tie_list)
            patterns[:] = pair_patterns(covariates, sources, targets)
            ties += np.bincount(patterns, minlength=n_patterns)
        listed = tie_list if by_node else Ties(*(column[:0] for column in tie_list))
        return ties, _by_node(listed, totals * by_node, n_patterns * network.directed, progress)

    def of_nodes() -> tuple[float, Ints, Floats, list[int], list[int]]:
        log_activity = float(xlogy(degrees, activity).sum()) / (1 if network.directed else 2)
        return log_activity, *_match_totals(covariates, activity, progress)

    (ties, lists), (log_activity, groups, pairs, group_counts, matched_counts) = side_by_side(of_ties, of_nodes)
    nodes = Nodes(*lists, activity, groups, network.directed)
    gaps = _gaps(left_out.listed if left_out else NO_PAIRS, covariates, nodes, progress)
    return Layout(nodes, tie_list, options, group_counts, matched_counts, ties, pairs, log_activity, gaps, n_seen)


def _gaps(listed: Ints, covariates: Sequence[Ints], nodes: Nodes, progress: Progress) -> Gaps:
    sources, targets = listed.T.copy()
    pairs = Ties(sources, targets, pair_patterns(covariates, sources, targets))
    counts = _degrees(len(nodes.activity) * (len(listed) > 0), pairs, progress).sum(axis=1)
    by_node = _by_node(pairs, counts, nodes.directed << len(covariates), progress)
    return Gaps(pairs, nodes.activity[sources, 0] * nodes.activity[targets, 1], *by_node)


def list_ties(n_nodes: int, ties: Ties, progress: Progress) -> tuple[Ints, Ints, Ints]:
    """The `starts`, `neighbours` and `kinds` of `Nodes`, for undirected ties."""
    return _by_node(ties, _degrees(n_nodes, ties, progress).sum(axis=1), 0, progress)


@inlined
def neighbour_ahead(neighbours: Ints, link: int | np.uint64, distance: int) -> np.uint32:
    """Unsigned, as indices are throughout the hottest loops: numba then need not test for a negative one."""
    return np.uint32(neighbours[np.uint64(min(int(np.int64(link)) + distance, len(neighbours) - 1))])


def _match_totals(
    covariates: Sequence[Ints], activity: Floats, progress: Progress
) -> tuple[Ints, Floats, list[int], list[int]]:
    """The `groups` of `Nodes`, and the `pairs`, `group_counts` and `matched_counts` of `Layout`."""
    n_nodes, n_patterns = len(activity), 1 << len(covariates)
    groups, pairs = np.empty((n_nodes, n_patterns), np.int32), np.empty(n_patterns)
    group_counts: list[int] = []
    matched_counts = []
    masses = [*activity.T.copy(), activity[:, 0] * activity[:, 1]]
    for subset, members in enumerate(match_groups(covariates, n_nodes, progress)):
        bins = members + np.int64(1)
        sent, received, own = (np.bincount(bins, mass, 1)[1:] for mass in masses)
        pairs[subset] = np.sum(sent * received - own)
        groups[:, subset] = np.where(members < 0, -1, members + sum(group_counts))
        group_counts.append(len(sent))
        matched_counts.append(int(np.count_nonzero(bins)))
        progress.check()
    return groups, pairs, group_counts, matched_counts


def _degrees(n_nodes: int, ties: Ties, progress: Progress) -> Ints:
    """Each node's ties as their source, and as their target."""
    degrees = np.zeros((n_nodes, 2), np.int32)
    for first, last in chunks(len(ties.sources), len(ties.sources), progress):
        _count_ends(first, last, ties, degrees)
    return degrees


def _by_node(ties: Ties, degrees: Ints, incoming: int, progress: Progress) -> tuple[Ints, Ints, Ints]:
    """A tie's kind at its target is its pattern plus `incoming`."""
    starts = np.zeros(len(degrees) + 1, np.int64)
    np.cumsum(degrees, out=starts[1:])
    ends, neighbours, kinds = starts[:-1].copy(), np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int16)
    for first, last in chunks(len(ties.sources), 2 * len(ties.sources), progress):
        _append_ties(first, last, ties, incoming, ends, neighbours, kinds)
    return starts, neighbours, kinds


@lean_kernel
def _count_ends(first: int, last: int, ties: Ties, degrees: Ints) -> None:
    for tie in range(first, last):
        degrees[ties.sources[tie], 0] += 1
        degrees[ties.targets[tie], 1] += 1


@lean_kernel
def _append_ties(first: int, last: int, ties: Ties, incoming: int, ends: Ints, neighbours: Ints, kinds: Ints) -> None:
    """Append each tie to the lists of both its nodes, which end at `ends`."""
    for tie in range(first, last):
        prefetch(ends, ties.targets[min(tie + 2 * LOOK_AHEAD, last - 1)])
        soon = ends[ties.targets[min(tie + LOOK_AHEAD, last - 1)]]
        prefetch(neighbours, soon)
        prefetch(kinds, soon)
        source, target, pattern = ties.sources[tie], ties.targets[tie], ties.patterns[tie]
        neighbours[ends[source]], kinds[ends[source]] = target, pattern
        neighbours[ends[target]], kinds[ends[target]] = source, pattern + incoming
        ends[source] += 1
        ends[target] += 1
