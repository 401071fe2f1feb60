"""The log-likelihood by path sampling, from the dyad-independent model, where it is known exactly."""

import numpy as np

from blockfit.arrays import Floats
from blockfit.ergms.likelihood.equations import ChainEquations
from blockfit.inference.mixing import autocorrelation_time
from blockfit.progress import Progress

_STOPS, _STOPS_IF_LARGE, _LARGE = 16, 10, 50_000  # ties


def log_likelihood(
    equations: ChainEquations, point: Floats, n_sweeps: int, time: float, progress: Progress
) -> tuple[float, float]:
    """The value at the point where the chains are, and its Monte Carlo error, from about so many sweeps, whose
    autocorrelation time is given.

    Along any path the log-likelihood changes by the score, and by the mean penalty as a taper is tightened.
    """
    origin, power = equations.path_to(point)
    is_large = sum(start.local.n_ties for start in equations.starts) > _LARGE
    nodes, weights = np.polynomial.legendre.leggauss(_STOPS_IF_LARGE if is_large else _STOPS)
    total, variance = sum(start.independent.log_likelihood for start in equations.starts), 0.0
    tapering = equations.taper_share
    for stop, (share, weight) in enumerate(zip((1 - nodes) / 2, weights / 2, strict=True)):
        progress.report("log-likelihood", stop / len(nodes))
        here, velocity = origin + share**power * (point - origin), power * share ** (power - 1) * (point - origin)
        size, equations.taper_share = int(max(3 * time, n_sweeps * weight, 8)), tapering * share**2
        batch = equations.sample(here, min(size, equations.most_size), int(2 * time) + 2)
        slopes = (batch.scores @ velocity).sum(axis=0) + 2 * tapering * share * equations.penalties
        its_time = max(autocorrelation_time(slopes[None, :, None])[0], 1)
        total += weight * slopes.mean()
        variance += weight**2 * slopes.var() * its_time / max(batch.size - 2 * its_time, batch.size / 3)
    return float(total), float(np.sqrt(variance))
