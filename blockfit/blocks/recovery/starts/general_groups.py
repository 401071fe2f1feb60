"""Groups to merge under the general structure, which keeps the ties between every two of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.labels import group_sums
from blockfit.network.network import Network
from blockfit.progress import Progress

CANDIDATES = 4


@dataclass(frozen=True)
class GeneralGroups:
    """`ties[a, b]` counts those from a to b. An undirected tie counts half in each direction."""

    ties: Floats
    sizes: Floats
    directed: bool
    degree_corrected: bool
    progress: Progress

    @classmethod
    def of(cls, network: Network, labels: Ints, degree_corrected: bool, progress: Progress) -> Self:
        sizes = np.bincount(labels).astype(np.float64)
        ties = _cross_table(labels[network.sources], labels[network.targets], None, len(sizes))
        return cls(
            ties if network.directed else (ties + ties.T) / 2, sizes, network.directed, degree_corrected, progress
        )

    def log_likelihood(self) -> float:
        margins = self._margin_fits(self.ties.sum(axis=1), self.ties.sum(axis=0), self.sizes)
        return float(xlogy(self.ties, self.ties).sum() - margins.sum())

    def best_partners(self) -> tuple[Ints, Floats]:
        """Each group is tried with the few larger ones whose ties are spread most like its own."""
        n_groups = len(self.sizes)
        profiles = np.hstack([self.ties, self.ties.T]) if self.directed else self.ties
        masses = profiles.sum(axis=1) if self.degree_corrected else self.sizes
        roots = np.sqrt(profiles / masses[:, None])
        products = roots @ roots.T
        lengths = np.diag(products)
        distances = (lengths[:, None] + lengths - 2 * products) / (1 / masses[:, None] + 1 / masses)
        ranks = np.argsort(np.argsort(self.sizes, kind="stable"))
        distances[ranks[:, None] >= ranks] = np.inf
        candidates = np.argsort(distances, axis=1, kind="stable")[:, :CANDIDATES].T
        gains = np.array([np.where(ranks[others] > ranks, self._gains(others), -np.inf) for others in candidates])
        best = gains.argmax(axis=0), np.arange(n_groups)
        return candidates[best].astype(np.int32), gains[best]

    def merged(self, labels: Ints, n_groups: int) -> Self:
        ties = _cross_table(labels[:, None], labels, self.ties.ravel(), n_groups)
        return replace(self, ties=ties, sizes=group_sums(labels, self.sizes))

    def _gains(self, others: Ints) -> Floats:
        """The change in the score, bar the description cost, if each group joined its other."""
        self.progress.check()
        groups, gains = np.arange(len(others)), np.zeros(len(others))
        for ties in (self.ties, self.ties.T) if self.directed else (self.ties,):
            apart = _x_log_x(ties)
            changes = _x_log_x(ties + ties[others]) - apart - apart[others]
            gains += (changes.sum(axis=1) - changes[groups, groups] - changes[groups, others]) * (2 - self.directed)
        corner = np.array([self.ties[row, column] for row in (groups, others) for column in (groups, others)])
        gains += _x_log_x(corner.sum(axis=0)) - _x_log_x(corner).sum(axis=0)
        totals = np.array([self.ties.sum(axis=1), self.ties.sum(axis=0), self.sizes])
        own, joint = (_x_log_x(sums[2]) - self._margin_fits(*sums) for sums in (totals, totals + totals[:, others]))
        return gains + joint - own - own[others]

    def _margin_fits(self, sent: Floats, received: Floats, sizes: Floats) -> Floats:
        return _x_log_x(sent) + _x_log_x(received) if self.degree_corrected else xlogy(sent + received, sizes)


def _x_log_x(values: Floats) -> Floats:
    return values * np.log(np.maximum(values, 1e-300))


def _cross_table(rows: Ints, columns: Ints, weights: Floats | None, size: int) -> Floats:
    cells = (rows.astype(np.int64) * size + columns).ravel()
    return np.bincount(cells, weights, size * size).reshape(size, size).astype(np.float64)
