"""The step that every mixed-membership model shares: raising the lower bound in each row's Dirichlet factor.

Row i has weights pi_i ~ Dirichlet(prior) and counts y_ic ~ Poisson(d_i pi_i . v_c), where d_i is 1 or Gamma(a, a). With
q(pi_i) = Dirichlet(posterior), and each count's community and d_i at their optimum, the row's bound is

    sum_c y_ic log(w . loadings_c) - KL(posterior, prior) - load,    w = exp E[log pi_i],  load = E[pi_i] . costs,

where `costs` sums E[v_c] over all observed columns, so that zeros are never visited. With a degree factor, `- load`
becomes log(a^a Gamma(a + Y) / Gamma(a)) - (a + Y) log(a + load), for the row's total Y. The load is not conjugate: each
step follows the natural gradient (non-conjugate message passing), and is shortened until the bound rises.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import gammaln, zeta

from blockfit.arrays import Floats, Ints
from blockfit.bits import dot
from blockfit.compiled import inlined, lean_kernel
from blockfit.progress import Progress

_WEIGHTS, _TRIGAMMAS, _EXPECTED, _TRIAL, _STEP, _TOTALS = range(6)
_FACTOR, _TRIGAMMA, _DIVERGENCE = range(3)
_SHIFT = 5
_SHORTENINGS = 4
_TINY = 1e-200
_SMALL = 0.05
_LEAST_LOG = -60.0  # most weights among many communities are below this, and need no exponential
_LEAST = math.exp(_LEAST_LOG)
_EULER, (_ZETA2, _ZETA3, _ZETA4, _ZETA5, _ZETA6, _ZETA7) = float(np.euler_gamma), zeta(np.arange(2, 8)).tolist()
_WORK_A_CALL = 100_000_000


class SparseCounts(NamedTuple):
    """Row i's non-zero counts are `starts[i]:starts[i + 1]` of `columns` and `values`."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        starts, columns = np.asarray(matrix.indptr, np.int64), np.require(matrix.indices, np.int32, ["C", "W"])
        return cls(starts, columns, np.require(matrix.data, np.float64, ["C", "W"]))


class RowModel(NamedTuple):
    """Row i's prior is `priors[prior_of[i]]`. `shape` is the degree factor's a, or 0 for none."""

    counts: SparseCounts
    loadings: Floats
    priors: Floats
    prior_of: Ints
    shape: float = 0.0


class Refined(NamedTuple):
    """For each row: its bound, its divergence from its prior, exp E[log pi] and E[d]."""

    bounds: Floats
    divergences: Floats
    weights: Floats
    factors: Floats


def refine_rows(
    problem: RowModel,
    rows: Ints,
    costs: Floats,
    posteriors: Floats,
    steps: int,
    progress: Progress,
    allocated: Floats | None = None,
    least_gain: float = 0.01,
) -> Refined:
    """Improve these rows of `posteriors` in place. `costs` has a row for each, or one for all.

    The counts that each community sends to each column are added to `allocated`.
    """
    width = posteriors.shape[1]
    refined = Refined(np.empty(len(rows)), np.empty(len(rows)), np.empty((len(rows), width)), np.empty(len(rows)))
    allocated, scratch = np.empty((0, width)) if allocated is None else allocated, np.empty((6, max(width, 3)))
    at_once = max(1, int(_WORK_A_CALL / (width * (steps + 1) * (20 + len(problem.counts.values) / len(posteriors)))))
    for first in range(0, len(rows), at_once):
        progress.check()
        last = min(first + at_once, len(rows))
        _refine(problem, rows, first, last, costs, posteriors, steps, least_gain, allocated, refined, scratch)
    normalisers = (gammaln(problem.priors.sum(axis=1)) - gammaln(problem.priors).sum(axis=1))[problem.prior_of[rows]]
    refined.bounds[:] += normalisers
    refined.divergences[:] -= normalisers
    return refined


def means_of(posteriors: Floats) -> Floats:
    return posteriors / np.einsum("ik->i", posteriors)[:, None]


@lean_kernel
def _refine(
    problem: RowModel,
    rows: Ints,
    first: int,
    last: int,
    costs: Floats,
    posteriors: Floats,
    steps: int,
    least_gain: float,
    allocated: Floats,
    refined: Refined,
    scratch: Floats,
) -> None:
    width, counts = posteriors.shape[1], problem.counts
    trial, step, weights = scratch[_TRIAL, :width], scratch[_STEP, :width], scratch[_WEIGHTS, :width]
    for place in range(first, last):
        row, cost = rows[place], costs[min(place, len(costs) - 1)]
        posterior, bound, length, taken = posteriors[row], -np.inf, 0.0, 0
        step[:] = 0.0
        while True:
            for k in range(width):
                trial[k] = posterior[k] + length * step[k]
            reached = _evaluate(problem, row, trial, cost, scratch)
            if length > 0 and not reached >= bound:
                length = length / 4 if length > 4.0**-_SHORTENINGS else 0.0
                continue
            for k in range(width):
                posterior[k] = trial[k]
            bound, gain = reached, reached - bound
            if taken == steps or not gain > least_gain:
                break
            _propose(problem.priors[problem.prior_of[row]], posterior, cost, scratch)
            length, taken = 1.0, taken + 1
        refined.bounds[place], refined.factors[place] = bound, scratch[_TOTALS, _FACTOR]
        refined.divergences[place] = scratch[_TOTALS, _DIVERGENCE]
        for k in range(width):
            refined.weights[place, k] = weights[k]
        for entry in range(counts.starts[row], counts.starts[row + 1] if len(allocated) else 0):
            loading, into = problem.loadings[counts.columns[entry]], allocated[counts.columns[entry]]
            scale = counts.values[entry] / (dot(weights, loading) + _TINY)
            for k in range(width):
                into[k] += scale * weights[k] * loading[k]


@lean_kernel
def _evaluate(problem: RowModel, row: int, posterior: Floats, cost: Floats, scratch: Floats) -> float:
    """The row's bound, less its prior's normaliser. Leaves in `scratch` what the next step needs."""
    width, counts, prior = len(posterior), problem.counts, problem.priors[problem.prior_of[row]]
    weights, expected = scratch[_WEIGHTS, :width], scratch[_EXPECTED, :width]
    total = 0.0
    for k in range(width):
        total += posterior[k]
    log_gamma, divisor, digamma_total, trigamma_total = _gammas(total)
    bound, product = math.log(divisor) - log_gamma, 1.0
    for k in range(width):
        log_gamma, divisor, digamma, scratch[_TRIGAMMAS, k] = _gammas(posterior[k])
        log_weight = digamma - digamma_total
        weights[k], expected[k] = math.exp(log_weight) if log_weight > _LEAST_LOG else _LEAST, 0.0
        bound += log_gamma + (prior[k] - posterior[k]) * log_weight
        product *= divisor
        if not 1e-150 < product < 1e150:  # one logarithm serves many factors
            bound, product = bound - math.log(product), 1.0
    bound -= math.log(product)
    scratch[_TOTALS, _DIVERGENCE] = -bound

    seen = 0.0
    for entry in range(counts.starts[row], counts.starts[row + 1]):
        loading, count = problem.loadings[counts.columns[entry]], counts.values[entry]
        rate = dot(weights, loading) + _TINY
        bound, seen, scale = bound + count * math.log(rate), seen + count, count / rate
        for k in range(width):
            expected[k] += scale * loading[k]
    load, shape, factor = dot(posterior, cost) / total, problem.shape, 1.0
    if shape > 0:
        factor = (shape + seen) / (shape + load)
        bound += shape * math.log(shape) + math.lgamma(shape + seen) - math.lgamma(shape)
        bound -= (shape + seen) * math.log(shape + load)
    else:
        bound -= load
    scratch[_TOTALS, _FACTOR], scratch[_TOTALS, _TRIGAMMA] = factor, trigamma_total
    return bound


@inlined
def _propose(prior: Floats, posterior: Floats, cost: Floats, scratch: Floats) -> None:
    """Write the step to prior + allocated counts - pull, where pull = Fisher^-1 gradient(load).

    A positive pull divides instead, which has the same fixed point and keeps the parameters positive.
    """
    width, factor, trigammas = len(posterior), scratch[_TOTALS, _FACTOR], scratch[_TRIGAMMAS]
    total = 0.0
    for k in range(width):
        total += posterior[k]
    load, along, across = dot(posterior, cost) / total, 0.0, 1 / scratch[_TOTALS, _TRIGAMMA]
    for k in range(width):
        trigammas[k] = 1 / trigammas[k]
        along += (cost[k] - load) * trigammas[k]
        across -= trigammas[k]
    shared = along / across if width > 1 else 0.0
    for k in range(width):
        pull = factor / total * (cost[k] - load + shared) * trigammas[k]
        conjugate = prior[k] + scratch[_WEIGHTS, k] * scratch[_EXPECTED, k]
        scratch[_STEP, k] = (conjugate - pull - posterior[k]) * posterior[k] / (posterior[k] + max(pull, 0.0))


@inlined
def _gammas(x: float) -> tuple[float, float, float, float]:
    """log(Gamma(x) * divisor), that divisor, digamma(x) and trigamma(x), by Stirling's series at x + 5.

    Most of a row's parameters are small if the communities are many. Taylor's series at 1 needs no logarithm for those.
    """
    if x < _SMALL:
        inverse = 1 / x
        log_gamma = x * (_ZETA2 / 2 - x * (_ZETA3 / 3 - x * (_ZETA4 / 4 - x * (_ZETA5 / 5 - x * (_ZETA6 / 6)))))
        digamma = x * (_ZETA2 - x * (_ZETA3 - x * (_ZETA4 - x * (_ZETA5 - x * (_ZETA6 - x * _ZETA7)))))
        trigamma = _ZETA2 - x * (2 * _ZETA3 - x * (3 * _ZETA4 - x * (4 * _ZETA5)))
        return x * (log_gamma - _EULER), x, digamma - _EULER - inverse, trigamma + inverse * inverse
    divisor, slope, bend = x, 1.0, 0.0
    for shift in range(1, _SHIFT):
        divisor, slope, bend = divisor * (x + shift), slope * (x + shift) + divisor, bend * (x + shift) + 2 * slope
    y = x + _SHIFT
    both = 1 / (y * divisor)
    inverse, log, reciprocals = both * divisor, math.log(y), both * y * slope
    square = inverse * inverse
    log_gamma = (y - 0.5) * log - y + 0.9189385332046727
    log_gamma += inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))
    digamma = log - 0.5 * inverse - square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square * (1 / 240))))
    trigamma = inverse * (
        1 + 0.5 * inverse + square * (1 / 6 - square * (1 / 30 - square * (1 / 42 - square * (1 / 30))))
    )
    return log_gamma, divisor, digamma - reciprocals, trigamma + reciprocals * reciprocals - both * y * bend
