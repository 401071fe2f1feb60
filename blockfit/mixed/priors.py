"""The priors' own parameters, which are learnt with the rest: how mixed memberships are, and how degrees vary."""

import math

import numpy as np
from scipy import sparse

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import lean_kernel
from blockfit.mixed.variates import exponential, normal, tables

FIRST_CONCENTRATION = 0.3
GREATEST_SHAPE = 1000.0
PRIOR_TIES = 0.5  # Jeffreys' prior for a Poisson rate
_CONCENTRATIONS = 1e-4, 1e3
_STEPS = 6
_SHAPES_OF_A_CORE = 1, 60


def draw_concentration(current: float, n_tables: float, repeats: Floats | Ints, state: Bits) -> float:
    """The sum of a Dirichlet prior's parameters, given the `tables` of all rows. `repeats[n]` rows have n counts."""
    totals = np.flatnonzero(repeats[1:]) + 1
    return _walk(float(current), float(n_tables), totals.astype(float), repeats[totals].astype(float), state)


@lean_kernel
def _walk(current: float, n_tables: float, totals: Floats, repeats: Floats, state: Bits) -> float:
    """Metropolis steps on the logarithm, under a chi-squared prior with one degree of freedom."""
    further = n_tables
    for repeat in repeats:
        further -= repeat
    stride, height = 2.5 / math.sqrt(1 + max(further, 0.0)), -np.inf
    for step in range(_STEPS + 1):
        trial = current * math.exp(stride * normal(state)) if step else current
        if not _CONCENTRATIONS[0] <= trial <= _CONCENTRATIONS[1]:
            continue
        reached, first = (n_tables + 0.5) * math.log(trial) - trial / 2, math.lgamma(trial)
        for place in range(len(totals)):
            reached += repeats[place] * (first - math.lgamma(trial + totals[place]))
        if reached > height - exponential(state):
            current, height = trial, reached
    return current


def factor_shape(excess: float, squares: float) -> float:
    """The shape of gamma factors with mean 1, from the sums of (count - mean)^2 - count and of mean^2."""
    return 1 / min(max(excess / max(squares, 1e-300), 1 / GREATEST_SHAPE), 10)


def may_hide_a_core(shape: float | None) -> bool:
    """Whether factors of this shape vary about as the degrees of a core and its periphery do."""
    return _SHAPES_OF_A_CORE[0] < (shape or 0) < _SHAPES_OF_A_CORE[1]


def fits_as_well(heights: Floats, others: Floats) -> bool:
    """From the log-likelihoods of two chains' draws. Under any model that holds the truth, those are about equal."""
    return bool(heights.mean() > others.mean() - others.std())


def scale_variances(means: Floats | sparse.csr_array, shape: float | None) -> Floats:
    """The relative variance that B's entries owe to the mean factors of their two communities, which stray from 1."""
    variances = (means * means).sum(axis=0) / (means.sum(axis=0) ** 2 + 1e-9) / (shape or np.inf)
    return variances[:, None] + variances + 2 * np.diag(variances)


def draw_shares(counts: Floats, random: np.random.Generator) -> Floats:
    """From a Dirichlet distribution for each row."""
    draws = random.standard_gamma(counts) + 1e-100
    return draws / draws.sum(axis=-1, keepdims=True)


def means_of(weights: Floats) -> Floats:
    return weights / np.einsum("ik->i", weights)[:, None]


def table_counts(counts: Ints, weights: Floats, state: Bits) -> Ints:
    """The `tables` of each count, under the weight of the same place."""
    found = np.empty(counts.shape, np.int64)
    _write_tables(counts.ravel(), np.broadcast_to(weights, counts.shape).flatten(), found.ravel(), state)
    return found


@lean_kernel
def _write_tables(counts: Ints, weights: Floats, found: Ints, state: Bits) -> None:
    for place in range(len(counts)):
        found[place] = tables(state, counts[place], weights[place])
