"""The log-likelihood by path sampling, from the dyad-independent model, where it is known exactly."""

from dataclasses import replace

import numpy as np

from blockfit.arrays import Floats
from blockfit.ergms.likelihood.ensemble import Ensemble
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.local import LocalModel
from blockfit.inference.mixing import effective_size
from blockfit.progress import Progress
from blockfit.rng import derive_seed

STOPS = 16
_DRAWS = 96


def log_likelihood(
    local: LocalModel, start: Start, coefficients: Floats, ensemble: Ensemble, seed: int, progress: Progress
) -> tuple[float, float]:
    """The value and its Monte Carlo error. Along any path, it changes by d(coefficients) . (observed - expected)."""
    origin = start.independent.values
    nodes, weights = np.polynomial.legendre.leggauss(STOPS)
    # A coefficient near minus infinity has all its effect early on, so it sets out slowly.
    power = np.where(np.abs(coefficients - origin) > 20, 4, 1)
    total, variance, slowest = start.independent.log_likelihood, 0.0, ensemble.memories
    for stop, (time, weight) in enumerate(zip((1 - nodes) / 2, weights / 2, strict=True)):
        progress.report("log-likelihood", stop / STOPS)
        here = origin + time**power * (coefficients - origin)
        velocity = power * time ** (power - 1) * (coefficients - origin)
        draws = max(16, round(_DRAWS * STOPS * weight))
        sample, moved = ensemble.sample(local, here, draws, derive_seed(seed, stop), progress)
        # Chains mix faster as dependence fades, and so few draws would often say otherwise by chance.
        ensemble = replace(moved, memories=np.minimum(moved.memories, slowest))
        slopes = local.total(start.observed[:, None, None] - sample.statistics) @ velocity[:, None]
        total += weight * slopes.mean()
        variance += weight**2 * slopes.var() / effective_size(slopes)[0]
    return float(total), float(np.sqrt(variance))
