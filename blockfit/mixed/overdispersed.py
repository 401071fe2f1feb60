"""Zheng, Salganik and Gelman's model: y_ik is negative binomial, with mean d_i b_k and omega_k times that variance.

Such a count is the sum of a Poisson number of clumps, whose mean is d_i b_k log(omega_k) / (omega_k - 1) and whose
sizes are logarithmic. Given the clumps, the other steps see only sums, so none visits the counts that are zero.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from blockfit.arrays import Floats
from blockfit.mixed.priors import PRIOR_TIES, table_counts
from blockfit.mixed.survey import Survey
from blockfit.progress import Progress
from blockfit.rng import derive_seed, stream

_SWEEPS = 120, 1200
_CELLS_IN_ALL = 2e7
_STEPS = 3


class Overdispersed(NamedTuple):
    """`draws` have a row of each group's size and then the mean degree. The others are posterior means and medians."""

    degrees: Floats
    overdispersions: Floats
    draws: Floats


def sweep_count(n_rows: int, n_counts: int) -> int:
    return int(np.clip(_CELLS_IN_ALL / (n_counts + 5 * n_rows), *_SWEEPS))


def fit_overdispersed(survey: Survey, population: int, seed: int, progress: Progress) -> Overdispersed:
    """Degrees are lognormal, and 1 / omega is uniform. The known groups' sizes set the scale, as in the paper.

    A known group's size is drawn as if it were hidden, with the scale from the others.
    """
    random, state = np.random.default_rng(derive_seed(seed, "overdispersed")), stream(seed, "clumps")
    cells, importance, missing = survey.counts.tocoo(), survey.importance(), survey.missing
    (n_rows, n_groups), counts, weights = cells.shape, cells.data.astype(np.int64), importance[cells.row]
    sizes, n_sweeps = np.nan_to_num(survey.sizes), sweep_count(n_rows, cells.nnz)
    usable = importance * (missing @ sizes < sizes.sum())
    totals, degrees = importance @ survey.counts, survey.counts.sum(axis=1) + 1.0
    shares = (totals + PRIOR_TIES) / _exposures(importance * degrees, missing)
    squares = np.bincount(cells.col, weights * counts * (counts - 1) / degrees[cells.row], n_groups)
    logs = np.log(np.clip(1 + (squares / (totals + 1) - shares) * degrees.mean(), 1.2, 100))  # of omega, by moments
    rates, mean_degrees, draws, omegas = shares * logs / np.expm1(logs), np.zeros(n_rows), [], []

    for sweep in range(n_sweeps):
        progress.report("overdispersed model", sweep / n_sweeps)
        clumps = table_counts(counts, degrees[cells.row] * (rates / logs)[cells.col], state)
        clumped = sparse.csr_array((clumps, survey.counts.indices, survey.counts.indptr), cells.shape)
        by_group, loads = importance @ clumped, rates.sum() - missing @ rates
        degrees = _draw_degrees(degrees, clumped.sum(axis=1), loads.clip(0), importance, random)
        rates = random.standard_gamma(by_group + PRIOR_TIES) / _exposures(importance * degrees, missing)
        logs = _draw_overdispersions(logs, totals, by_group, random)
        shares = rates * np.expm1(logs) / logs
        scale = shares @ survey.known / (sizes.sum() / population)
        degrees, rates = degrees * scale, rates / scale
        if sweep >= n_sweeps // 6:
            mean = np.average(degrees, weights=usable)
            mean += random.normal(0, np.linalg.norm(usable * (degrees - mean)) / usable.sum())
            others = np.where(sizes < sizes.sum(), shares @ survey.known - shares * survey.known, np.nan)
            draws.append(np.append(shares * (sizes.sum() - sizes) / others, max(mean, 0)))
            omegas.append(np.exp(logs))
            mean_degrees += (degrees - mean_degrees) / len(draws)
    unasked = missing.sum(axis=0) == n_rows
    overdispersions = np.where(totals > 0, np.median(omegas, axis=0), np.nan)
    found = np.where(np.append(unasked, False), np.nan, draws)
    return Overdispersed(np.where(usable > 0, mean_degrees, np.nan), overdispersions, found)


def _exposures(degrees: Floats, missing: sparse.csr_array) -> Floats:
    """The degrees of those who answered for each group. One who did not stands in where there is nobody."""
    return np.maximum(degrees.sum() - degrees @ missing, degrees.min())


def _draw_degrees(
    degrees: Floats, clumps: Floats, loads: Floats, importance: Floats, random: np.random.Generator
) -> Floats:
    """Their lognormal prior is drawn first. Each then takes a Metropolis step, proposed under a like gamma prior."""
    logs, count = np.log(degrees), importance.sum()
    centre = importance @ logs / count
    variance = (importance @ np.square(logs - centre) + 0.01) / random.chisquare(count + 1)
    centre = random.normal(centre, np.sqrt(variance / count))
    shape = 1 / variance
    rate = shape * np.exp(-centre - variance / 2)
    trials = random.standard_gamma(shape + clumps) / (rate + loads) + 1e-300

    def ratios(of: Floats, their_logs: Floats) -> Floats:
        return rate * of - shape * their_logs - np.square(their_logs - centre) / (2 * variance)

    gains = ratios(trials, np.log(trials)) - ratios(degrees, logs)
    return np.where(gains > -random.standard_exponential(len(degrees)), trials, degrees)


def _draw_overdispersions(logs: Floats, totals: Floats, clumps: Floats, random: np.random.Generator) -> Floats:
    """Metropolis steps on log log omega."""

    def heights(of: Floats) -> Floats:
        return totals * np.log(-np.expm1(-of)) - (clumps - 1) * np.log(of) - of

    strides = 2 / np.sqrt(1 + np.clip(totals - clumps, 0, clumps))
    for _ in range(_STEPS):
        trials = np.minimum(logs * np.exp(strides * random.standard_normal(len(logs))), 30)
        logs = np.where(heights(trials) - heights(logs) > -random.standard_exponential(len(logs)), trials, logs)
    return logs
