"""Maximise the likelihood near the coefficients that a sample was drawn from, by importance sampling.

Blocks are independent, so each is reweighted on its own, which is far steadier than reweighting their total.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from blockfit.arrays import Flags, Floats
from blockfit.ergms.local import LocalModel
from blockfit.inference.algebra import is_singular, solve

_LEAST_EVENNESS = 0.3


@dataclass(frozen=True)
class Reweighted:
    """The moments of the statistics, less the observed ones, at `shift` from the sampled coefficients."""

    shift: Floats
    weights: Floats
    means: Floats
    excess: Floats
    covariance: Floats


def reweight(local: LocalModel, deviations: Floats, shift: Floats) -> Reweighted:
    """`deviations[block, draw]` is the formula's statistics less the block's observed ones."""
    own = np.array([block.own(shift) for block in local.blocks])
    weights = softmax((deviations @ own[:, :, None])[..., 0], axis=1)
    means = (weights[:, None, :] @ deviations)[:, 0]
    spread = (deviations - means[:, None]) * np.sqrt(weights)[..., None]
    return Reweighted(shift, weights, means, local.total(means), local.total_matrix(spread.transpose(0, 2, 1) @ spread))


def maximise(local: LocalModel, deviations: Floats, sampled: Reweighted, free: Flags) -> Reweighted | None:
    """The maximum, or None if the observed statistics do not lie well inside the simulated cloud."""
    current = sampled
    for _ in range(12):
        if is_singular(current.covariance, free):
            return None
        step = solve(current.covariance, -current.excess, free)
        if -step @ current.excess < 1e-10:
            return current
        current = reweight(local, deviations, current.shift + step)
        if (1 / (current.weights**2).sum(axis=1)).min() < _LEAST_EVENNESS * deviations.shape[1]:
            return None
    return None


def influence(local: LocalModel, deviations: Floats, maximum: Reweighted, free: Flags) -> Floats:
    """For each draw, the error that it puts in the estimate; their mean is the Monte Carlo error."""
    pulls = (deviations - maximum.means[:, None]) * (maximum.weights * deviations.shape[1])[..., None]
    return solve(maximum.covariance, local.total(pulls).T, free).T
