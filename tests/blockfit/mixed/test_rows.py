"""The shared kernel against a slow twin that visits every cell, and against the exact marginal likelihood."""

import numpy as np
import pytest
from scipy import integrate, optimize, sparse, special, stats

from blockfit import Progress
from blockfit.mixed.rows import RowModel, SparseCounts, refine_rows


def slow_bound(posterior, prior, counts, rates, shape):
    """E log p(counts, communities, weights, factor) + the entropy of q, less the counts' log factorials."""
    logs = special.digamma(posterior) - special.digamma(posterior.sum())
    bound = stats.dirichlet(posterior).entropy() + (prior - 1) @ logs
    bound += special.gammaln(prior.sum()) - special.gammaln(prior).sum()
    means, factor, log_factor = rates @ posterior / posterior.sum(), 1, 0
    if shape:
        a, b = shape + counts.sum(), shape + means.sum()
        factor, log_factor = a / b, special.digamma(a) - np.log(b)
        bound += stats.gamma(a, scale=1 / b).entropy() + shape * np.log(shape) - special.gammaln(shape)
        bound += (shape - 1) * log_factor - shape * factor
    for count, rate, mean in zip(counts, rates, means, strict=True):
        shares = special.softmax(logs + np.log(rate))
        bound += count * shares @ (log_factor + logs + np.log(rate) - np.log(shares)) - factor * mean
    return bound


def case(seed, width, shape):
    random = np.random.default_rng(seed)
    rates, prior = random.gamma(0.7, size=(9, width)) + 0.01, random.uniform(0.05, 2, width)
    counts = random.poisson(rates @ random.dirichlet(np.ones(width)) * random.uniform(0.3, 3)).astype(float)
    problem = RowModel(
        SparseCounts.of(sparse.csr_array(counts[None])), rates, prior[None], np.zeros(1, np.int32), shape
    )

    def refine(posterior, steps):
        costs, progress = rates.sum(axis=0, keepdims=True), Progress()
        return refine_rows(problem, np.arange(1), costs, posterior[None], steps, progress, least_gain=0.0).bounds[0]

    return refine, (prior, counts, rates, shape), random.uniform(0.3, 4, width)


@pytest.mark.parametrize("shape", [0.0, 2.5])
@pytest.mark.parametrize("width", [2, 5, 13])
def test_the_bound_is_right_and_rises_until_its_gradient_vanishes(width, shape):
    for seed in range(5):
        refine, model, posterior = case(seed, width, shape)
        assert refine(posterior, 0) == pytest.approx(slow_bound(posterior, *model), abs=1e-6)
        bounds = [refine(posterior, steps) for steps in [0, *[1] * 20, 3000]]
        assert np.diff(bounds).min() >= 0
        assert bounds[-1] == pytest.approx(slow_bound(posterior, *model), abs=1e-6)
        gradient = optimize.approx_fprime(
            np.log(posterior), lambda logs, of: slow_bound(np.exp(logs), *of), 1e-6, model
        )
        assert np.abs(gradient).max() < 2e-3


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_is_right_where_parameters_are_small(seed):
    refine, model, posterior = case(seed, 13, 0.0)
    posterior[3:] = np.geomspace(0.002, 0.06, 10)
    assert refine(posterior, 0) == pytest.approx(slow_bound(posterior, *model), abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_lies_a_little_below_the_marginal_likelihood(seed):
    refine, (prior, counts, rates, _), posterior = case(seed, 2, 0.0)

    def likelihood(share):
        return stats.poisson.pmf(counts, rates @ [share, 1 - share]).prod()

    exact = integrate.quad(likelihood, 0, 1, weight="alg", wvar=prior - 1, epsabs=0)[0] / special.beta(*prior)
    assert 0 < np.log(exact) - (refine(posterior, 500) - special.gammaln(counts + 1).sum()) < 1.5
