"""How well chains have mixed. Series are arrays of chains by draws by quantities."""

import numpy as np
from scipy import fft

from blockfit.arrays import Floats


def autocorrelation_time(series: Floats, *, has_mean_0: bool = False) -> Floats:
    """The draws that are worth one independent draw, by Geyer's initial monotone sequence; 1 for a constant.

    Deviations are from the mean of all chains, so chains that disagree count as slow.
    """
    length, series = series.shape[1], _in_own_units(series)
    spectrum = fft.rfft(series if has_mean_0 else series - series.mean(axis=(0, 1)), 2 * length, axis=1)
    covariances = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=0), axis=0)[: length // 2 * 2]
    if not len(covariances):
        return np.ones(series.shape[2])
    sums = np.minimum.accumulate(covariances[::2] + covariances[1::2]).clip(0).sum(axis=0)
    varies = _varies(series)
    return np.where(varies, 2 * sums / np.where(varies, covariances[0], 1) - 1, 1)


def longest_time(differences: Floats) -> float:
    """Of the differences of pairs of chains, whose mean is known, so that even a short series shows that it is short.

    Among very many quantities the longest is mostly noise, so there the slowest twentieth is passed over.
    """
    return float(np.quantile(autocorrelation_time(differences, has_mean_0=True), 0.95, method="higher").clip(1))


def effective_size(series: Floats) -> Floats:
    """The number of independent draws that the series are worth, and at most as many as they hold."""
    return series.shape[0] * series.shape[1] / autocorrelation_time(series).clip(1)


def r_hat(series: Floats) -> Floats:
    """Split R-hat: the spread of all draws over that inside half a chain. Near 1 when the chains agree."""
    half, series = series.shape[1] // 2, _in_own_units(series)
    halves = np.concatenate([series[:, :half], series[:, half : 2 * half]])
    inside = halves.var(axis=1, ddof=1).mean(axis=0)
    overall = inside * (half - 1) / half + halves.mean(axis=1).var(axis=0, ddof=1)
    return np.where(_varies(series), np.sqrt(overall / np.maximum(inside, 1e-6 * overall + 1e-300)), 1)


def _in_own_units(series: Floats) -> Floats:
    """So that no square is too small or too large for a number."""
    return series / np.abs(series).max(axis=(0, 1), initial=1e-300)


def _varies(series: Floats) -> np.ndarray:
    return np.ptp(series, axis=(0, 1)) > 1e-12 * np.abs(series).max(axis=(0, 1))
