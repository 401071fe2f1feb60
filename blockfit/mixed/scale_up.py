"""The network scale-up method (Killworth, McCarty, Bernard, Shelley and Johnsen 1998)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from blockfit.arrays import Floats
from blockfit.mixed.survey import Survey
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed
from blockfit.threads import one_blas_thread, parallel_map

_WEIGHTS_A_PIECE = 2_000_000
_MOST_AT_ONCE = 32
_ROUNDING = 1e-12


class ScaleUp(NamedTuple):
    """`estimates` are each group's size, then the mean degree; `replicates` have a row of them for each resample."""

    degrees: Floats
    estimates: Floats
    replicates: Floats


class Estimator:
    """d_i = N sum_k y_ik / sum_k N_k, over the known groups that i answered for; size = N sum w_i y_i / sum w_i d_i.

    A known group is estimated as if it were hidden, from degrees without it. Respondents whose answers cover the same
    number of people form a class, and a class's degrees have one divisor. So no sum visits the counts that are zero.
    """

    def __init__(self, survey: Survey, population: int) -> None:
        counts, sizes, n_rows = survey.counts, np.nan_to_num(survey.sizes), len(survey.ids)
        seen, asked = counts @ survey.known.astype(float), sizes.sum() - survey.missing @ sizes
        weights = np.ones(n_rows) if survey.weights is None else survey.weights
        self.degrees = population * seen / np.where(asked > 0, asked, np.nan)
        covered, classes = np.unique_inverse(asked)
        without = covered[:, None] - sizes
        self._scales = np.where(without > 0, 1 / np.maximum(without, 1), 0)

        def by_group(cells: sparse.coo_array, values: Floats) -> sparse.csc_array:
            return sparse.csc_array((values * weights[cells.row], (cells.col, cells.row)), counts.T.shape)

        tied, missing = counts.tocoo(), survey.missing.tocoo()
        tied_scales, missing_scales = (self._scales[classes[cells.row], cells.col] for cells in (tied, missing))
        self._reported = by_group(tied, tied.data * (tied_scales > 0))
        self._left_out = by_group(tied, tied.data * survey.known[tied.col] * tied_scales)
        self._left_out += by_group(missing, seen[missing.row] * missing_scales)
        self._seen = sparse.csc_array((weights * seen, (classes, np.arange(n_rows))))
        self._mean_parts = weights * (asked > 0) * np.stack([np.nan_to_num(self.degrees), np.ones(n_rows)])

    def estimates(self, times: Floats) -> Floats:
        """A row for each column of `times`, which says how often each respondent counts. NaN where there is none."""
        whole = self._scales.T @ (self._seen @ times)
        below, (degrees, respondents) = whole - self._left_out @ times, self._mean_parts @ times
        sizes = self._reported @ times / np.where(below > _ROUNDING * whole, below, np.nan)
        return np.column_stack([sizes.T, degrees / np.where(respondents > 0, respondents, np.nan)])


def scale_up(survey: Survey, population: int, n_resamples: int, seed: int, progress: Progress) -> ScaleUp:
    estimator, n_rows = Estimator(survey, population), len(survey.ids)
    meter, at_once = Meter(progress, "bootstrap", n_resamples), min(max(_WEIGHTS_A_PIECE // n_rows, 4), _MOST_AT_ONCE)

    def resample(first: int) -> Floats:
        """n - 1 draws, as in Rao and Wu's bootstrap, whose rescaling cancels in a ratio."""
        count, random = min(at_once, n_resamples - first), np.random.default_rng(derive_seed(seed, first))
        meter.advance(count)
        times = np.empty((count, n_rows), np.uint8)
        for row in times:
            row[:] = np.bincount(random.integers(n_rows, size=n_rows - 1), minlength=n_rows)
        return estimator.estimates(times.T.astype(float, order="C"))

    with one_blas_thread():
        replicates = np.vstack(parallel_map(resample, range(0, n_resamples, at_once)))
        return ScaleUp(estimator.degrees, estimator.estimates(np.ones((n_rows, 1)))[0], replicates)
