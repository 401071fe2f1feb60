"""The network scale-up method (Killworth, McCarty, Bernard, Shelley and Johnsen 1998)."""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats
from blockfit.mixed.survey import Survey
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed
from blockfit.threads import one_blas_thread, parallel_map

_WEIGHTS_A_PIECE = 200_000


class ScaleUp(NamedTuple):
    """`estimates` are each group's size, then the mean degree; `replicates` have a row of them for each resample."""

    degrees: Floats
    estimates: Floats
    replicates: Floats


def scale_up(
    survey: Survey, population: int, top_code: int | None, n_resamples: int, seed: int, progress: Progress
) -> ScaleUp:
    """d_i = N sum_k y_ik / sum_k N_k, over the known groups that i answered for; size = N sum w_i y_i / sum w_i d_i.

    A known group is estimated as if it were hidden, from degrees without it. What cannot be estimated is NaN.
    """
    counts, answered = np.minimum(survey.counts.toarray(), top_code or np.inf), survey.missing.toarray() == 0
    known_counts, known_sizes = counts * survey.known, answered * np.nan_to_num(survey.sizes)
    # The last column leaves no group out.
    seen, asked = (
        each.sum(axis=1, keepdims=True) - np.pad(each, [(0, 0), (0, 1)]) for each in (known_counts, known_sizes)
    )
    usable = (asked > 0) & np.pad(answered, [(0, 0), (0, 1)], constant_values=True)
    degrees = population * seen / np.maximum(asked, 1) * usable
    weights = np.ones((len(counts), 1)) if survey.weights is None else survey.weights[:, None]
    numerators = weights * usable * np.column_stack([population * counts, degrees[:, -1]])
    denominators = weights * np.column_stack([degrees[:, :-1], usable[:, -1]])

    def ratios(times: Floats) -> Floats:
        below = times @ denominators
        return times @ numerators / np.where(below > 0, below, np.nan)

    n_rows, meter = len(counts), Meter(progress, "bootstrap", n_resamples)
    at_once = max(1, _WEIGHTS_A_PIECE // n_rows)

    def resample(first: int) -> Floats:
        """n - 1 draws, as in Rao and Wu's bootstrap, whose rescaling cancels in a ratio."""
        count, random = min(at_once, n_resamples - first), np.random.default_rng(derive_seed(seed, first))
        meter.advance(count)
        drawn = random.integers(n_rows, size=(count, n_rows - 1)) + n_rows * np.arange(count)[:, None]
        return ratios(np.bincount(drawn.ravel(), minlength=count * n_rows).reshape(count, n_rows).astype(float))

    with one_blas_thread():
        replicates = np.vstack(parallel_map(resample, range(0, n_resamples, at_once)))
        return ScaleUp(np.where(usable[:, -1], degrees[:, -1], np.nan), ratios(np.ones(n_rows)), replicates)
