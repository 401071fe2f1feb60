"""The mixed-membership sampler for a dense network, whose ties are far from Poisson counts."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.mixed.options import DirichletOptions
from blockfit.mixed.priors import PRIOR_TIES
from blockfit.mixed.ties import TieChain
from blockfit.mixed.urns import LIKELIHOOD
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import stream

_BAND_WIDTH, _MOST_BANDS = 0.2, 40  # in the logarithm of a pair's two factors
_CHANCES = 1e-12, 0.99  # no one untied pair of hubs may decide B
_STEPS = 4


class PairChain(TieChain):
    """Ties are Bernoulli with probability d_i d_j pi_i' B pi_j. An untied pair is a tie under 1 - d_i d_j B.

    So many ties leave little doubt of the `factors` d, which are given. Pairs are drawn in bands of like d_i d_j.
    """

    def __init__(
        self,
        network: Network,
        blocks: Ints,
        factors: Floats,
        width: int,
        general: bool,
        options: DirichletOptions,
        progress: Progress,
    ) -> None:
        untied = ~np.eye(network.n_nodes, dtype=bool)
        untied[network.sources, network.targets] = False
        if unobserved := unobserved_pairs(network):
            untied &= ~unobserved.among_kinds_of(np.arange(network.n_nodes))
        sources, targets = np.array(np.nonzero(untied if network.directed else np.triu(untied)), np.int32)
        sources, targets = np.append(network.sources, sources), np.append(network.targets, targets)
        bands, self._products = _banded(factors[sources, 0] * factors[targets, -1])
        runs = 2 * bands + (np.arange(len(bands)) >= network.n_edges)  # each band's ties, and then its untied pairs
        order, plain = np.argsort(runs, kind="stable"), options.model_copy(update={"degree_corrected": False})
        every = replace(network, sources=sources[order], targets=targets[order])
        super().__init__(every, blocks, width, general, plain, progress)
        self._runs_of_pairs = list(pairwise(np.searchsorted(runs[order], np.arange(2 * len(self._products) + 1))))
        self.urns.factors[:], self._loads[:] = factors, 0
        self.work += 1e5 * len(self._runs_of_pairs)
        counts = np.array([self._block_counts(blocks, slice(*run)) for run in self._runs_of_pairs])
        pairs = self._pooled(self._products @ (counts[::2] + counts[1::2]))
        self._rates[:] = ((self._pooled(counts[::2].sum(axis=0)) + PRIOR_TIES) / (pairs + 1)).clip(*_CHANCES)

    def sweep(self, seed: int) -> float:
        random, state, chances = np.random.default_rng(seed), stream(seed), self._chances(self._rates)
        weights = np.stack([chances, 1 - chances], axis=1).reshape(-1, len(self._rates))
        runs = zip(self._runs_of_pairs, weights, strict=True)
        counts = np.array([self._draw_ends(*run, its_weights, state) for run, its_weights in runs])
        self._draw_chances(np.array([self._pooled(each) for each in counts]), random)
        self._exposures(sums := self._draw_nodes(state))
        self._draw_prior(random, state)
        return float(sums.moments[LIKELIHOOD] + self._heights(self._rates, counts).sum())

    def _chances(self, rates: Floats) -> Floats:
        """By band and free entry of B."""
        return np.outer(self._products, rates).clip(*_CHANCES)

    def _heights(self, rates: Floats, counts: Floats) -> Floats:
        chances = self._chances(rates)
        return (counts[::2] * np.log(chances) + counts[1::2] * np.log1p(-chances)).sum(axis=0)

    def _draw_chances(self, counts: Floats, random: np.random.Generator) -> None:
        """By Metropolis steps on the logarithms."""
        tied, untied, rates = counts[::2].sum(axis=0) + 1, counts[1::2].sum(axis=0) + 1, self._rates
        strides, heights = 2 * np.sqrt(untied / (tied + untied) / tied), self._heights(rates, counts)
        for _ in range(_STEPS):
            steps = random.normal(0, strides)
            reached = self._heights(trials := rates * np.exp(steps), counts)
            taken = (trials < 1) & (reached + PRIOR_TIES * steps > heights - random.exponential(size=len(rates)))
            rates, heights = np.where(taken, trials, rates), np.where(taken, reached, heights)
        self._rates[:] = self._mirrored(rates)


def _banded(products: Floats) -> tuple[Ints, Floats]:
    """Each pair's band, and each band's mean. The lowest band takes in all that are far below the greatest."""
    bands = (np.log(products.max() / products) / _BAND_WIDTH).astype(int).clip(max=_MOST_BANDS - 1)
    bands = np.unique_inverse(bands).inverse_indices
    return bands, np.bincount(bands, products) / np.bincount(bands)
