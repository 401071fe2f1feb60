"""Groups to merge under the assortative structure, at a cost that follows the links between them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.starts.graph import CoarseGraph, contract
from blockfit.chunks import chunks
from blockfit.compiled import inlined, lean_kernel
from blockfit.progress import Progress


@dataclass(frozen=True)
class AssortativeGroups:
    """The vertices of a contracted graph, each with a rate of its own, and one rate between them."""

    graph: CoarseGraph
    degree_corrected: bool
    progress: Progress

    @property
    def sizes(self) -> Floats:
        return self.graph.sizes

    @property
    def masses(self) -> Floats:
        return np.maximum(self.graph.volumes, 1e-9) if self.degree_corrected else self.graph.sizes

    def between(self) -> tuple[float, float]:
        """The ties and the pairs between groups, both counted in each direction."""
        pairs = self.masses.sum() ** 2 - np.square(self.masses).sum()
        return max(float(self.graph.volumes.sum() - self.graph.inside.sum()), 0.0), max(float(pairs), 1e-9)

    def log_likelihood(self) -> float:
        ties, pairs = self.between()
        return float(self._own_fits().sum() + xlogy(ties, ties / pairs) / 2)

    def resolution(self) -> float:
        """The resolution at which modularity is the likelihood of these groups' mean rates (Newman 2016)."""
        volume, (ties, pairs) = self.graph.volumes.sum(), self.between()
        inside = (volume - ties + 1) * volume / np.square(self.graph.volumes).sum()
        return implied_resolution(float(inside), float((ties + 1) * volume / (pairs + volume)))

    def best_partners(self) -> tuple[Ints, Floats]:
        n_groups = len(self.sizes)
        order = np.argsort(self.masses, kind="stable")
        ranks, partners, gains = np.empty(n_groups, np.int64), np.empty(n_groups, np.int32), np.full(n_groups, -np.inf)
        ranks[order], partners[order] = np.arange(n_groups), np.roll(order, -1)
        fits = self._own_fits() + xlogy(self.sizes, self.sizes)
        for first, last in chunks(n_groups, 4 * len(self.graph.neighbours), self.progress):
            _best_partners(first, last, self.graph, self.masses, fits, ranks, self.between(), partners, gains)
        return partners, gains

    def merged(self, labels: Ints, n_groups: int) -> Self:
        return replace(self, graph=contract(self.graph, labels, n_groups, self.progress))

    def _own_fits(self) -> Floats:
        return xlogy(self.graph.inside, self.graph.inside / np.square(self.masses) + 1e-300) / 2


def implied_resolution(rate_inside: float, rate_between: float) -> float:
    """The logarithmic mean of two rates, each relative to that of a graph without groups."""
    log_ratio = np.log(rate_inside / rate_between)
    return float((rate_inside - rate_between) / log_ratio) if abs(log_ratio) > 1e-9 else rate_inside


@inlined
def _fit(ties: float, pairs: float) -> float:
    return ties * np.log(ties / pairs) / 2 if ties > 1e-9 and pairs > 0 else 0.0


@lean_kernel
def _best_partners(
    first: int,
    last: int,
    graph: CoarseGraph,
    masses: Floats,
    fits: Floats,
    ranks: Ints,
    between: tuple[float, float],
    partners: Ints,
    gains: Floats,
) -> None:
    """A group may join a larger neighbour, or the next larger group, which `partners` holds at first."""
    ties_between, pairs_between = between
    fit_between = _fit(ties_between, pairs_between)
    for group in range(first, last):
        next_larger, end = partners[group], graph.starts[group + 1]
        next_is_linked = False
        for link in range(graph.starts[group], end + 1):
            other, ties = (graph.neighbours[link], 2.0 * graph.weights[link]) if link < end else (next_larger, 0.0)
            if ranks[other] < ranks[group] or (link == end and next_is_linked):
                continue
            next_is_linked |= other == next_larger
            size = graph.sizes[group] + graph.sizes[other]
            gain = _fit(graph.inside[group] + graph.inside[other] + ties, (masses[group] + masses[other]) ** 2)
            gain += _fit(ties_between - ties, pairs_between - 2 * masses[group] * masses[other]) - fit_between
            gain += size * np.log(size) - fits[group] - fits[other]
            if gain > gains[group]:
                partners[group], gains[group] = other, gain
