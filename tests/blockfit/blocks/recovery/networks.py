"""Networks with known blocks, and a short way to recover them."""

import numpy as np

from blockfit import Network, Progress
from blockfit.blocks.recovery import RecoveryOptions, recover_blocks
from blockfit.blocks.recovery.agreement import adjusted_rand


def from_chances(chances, *, directed=False, seed=0, **attributes):
    tied = np.random.default_rng(seed).random(chances.shape) < chances
    sources, targets = np.nonzero(tied if directed else np.triu(tied))
    return Network.from_ties(len(chances), sources, targets, directed=directed, **attributes)


def planted(sizes, inside=0.4, between=0.01, **more):
    return from_rates(sizes, np.where(np.eye(len(sizes)), inside, between), **more)


def from_rates(sizes, rates, **more):
    truth = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    return from_chances(np.asarray(rates)[truth[:, None], truth], truth=truth, **more)


def recover(network, n_blocks, covariates=None, *, seed=1, progress=None, start=None, **options):
    settings = RecoveryOptions(**options)
    return recover_blocks(network, n_blocks, settings, covariates or {}, seed, progress or Progress(), start)


def accuracy(clustering):
    return adjusted_rand(clustering.blocks, clustering.network.attribute("truth").to_numpy())
