"""The samplers' kernels against exact distributions."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, signal, sparse, special, stats

from blockfit import Network, Progress
from blockfit.mixed import urns, variates
from blockfit.mixed.chain import Trace
from blockfit.mixed.options import DirichletOptions
from blockfit.mixed.priors import draw_concentration, table_counts
from blockfit.mixed.respondents import Model, Respondents, SparseCounts, draw_respondents, draw_senders
from blockfit.mixed.ties import TieChain
from blockfit.rng import stream


def fits(draws, chances):
    """By a chi-squared test, with the rare outcomes pooled. `chances` are those of 0, 1, 2 and so on."""
    seen, expected = np.bincount(draws, minlength=len(chances))[: len(chances)], len(draws) * np.asarray(chances)
    usual = expected > 10
    seen, expected = (np.append(each[usual], len(draws) - each[usual].sum() + 1e-6) for each in (seen, expected))
    return stats.chisquare(seen, expected).pvalue > 1e-3


@pytest.mark.parametrize("shape", [0.02, 0.6, 1.0, 40.0])
def test_gamma(shape):
    state = stream(1)
    draws = stats.gamma(shape).cdf([max(variates.gamma(state, shape), 1e-5) for _ in range(20_000)])
    edges = np.linspace(stats.gamma(shape).cdf(1e-5), 1, 20)
    assert fits(np.searchsorted(edges, draws - 1e-12), np.diff(edges, prepend=0))


@pytest.mark.parametrize(("trials", "chance"), [(7, 0.3), (40, 0.97), (900, 0.4)])
def test_counts(trials, chance):
    state, outcomes = stream(1), np.arange(2 * trials)
    assert fits(
        [variates.binomial(state, trials, chance) for _ in range(20_000)], stats.binom.pmf(outcomes, trials, chance)
    )
    mean = trials * chance / 3
    assert fits([variates.poisson(state, mean) for _ in range(20_000)], stats.poisson.pmf(outcomes, mean))


@pytest.mark.parametrize(("count", "weight"), [(2, 0.1), (30, 0.05), (300, 2.5)])
def test_tables_are_a_sum_of_coin_tosses(count, weight):
    chances = np.ones(1)
    for place in range(count):
        chances = np.convolve(chances, np.array([place, weight]) / (place + weight))
    assert fits(table_counts(np.full(20_000, count), np.array(weight), stream(1)), chances)


def test_the_concentration_has_its_posterior_mean():
    def density(of):
        return of**13.5 * np.exp(-of / 2) * (special.beta(of, 3) ** 5 * special.beta(of, 6) ** 4)

    state, draws = stream(1), [1.0]
    for _ in range(3000):
        draws.append(draw_concentration(draws[-1], 14, np.array([2, 0, 0, 5, 0, 0, 4]), state))
    exact = (
        integrate.quad(lambda of: of * density(of), 0, 60, epsabs=0)[0] / integrate.quad(density, 0, 60, epsabs=0)[0]
    )
    assert np.mean(draws) == pytest.approx(exact, rel=0.04)


@pytest.mark.parametrize(("general", "prior"), [(True, [0.3, 0.9, 0.2]), (False, [0.05, 0.2, 0.1])])
def test_the_ends_of_ties_have_the_distribution_of_an_enumeration(general, prior):
    """With B and the loads fixed, each node's weights are summed out against exp(-pi . loads), by quadrature."""
    network, prior = Network.from_ties(3, [0, 0], [1, 2], directed=True), np.array(prior)
    options = DirichletOptions(n_communities=3, degree_corrected=False)
    chain, state = TieChain(network, np.zeros(3, np.int32), 3, general, options, Progress()), stream(1)
    rates = 1e-4 * np.array([1, 3, 0.5, 0.2, 2, 1, 4, 1, 2] if general else [3, 1, 5, 0.7])
    chain._weights[:], chain._loads[:] = prior, [[1, 0.2, 0.5], [1.5, 0, 0.5]]
    chain._rates[:], model, seen = rates, chain._model(rates), Counter()
    for _ in range(20_000):
        chain._draw_ends(0, 2, rates, state)
        ends = chain.urns.starts[np.column_stack([network.sources, network.targets])] + chain._places
        seen[tuple(chain.urns.slots["community"][ends].ravel())] += 1
        chain._draw_nodes(state)
        loaded, tops = urns.Model(*model, chain._loads[0]), chain._loads[0].max(axis=1)
        urns.draw_unseen(chain.urns, 0, 3, loaded, tops, np.zeros(3), chain._totals, state)

    weights = np.random.default_rng(0).dirichlet(prior, 400_000)
    untied = np.exp(-weights @ chain._loads[0].sum(axis=0))
    one, two, matrix = untied @ weights, weights.T * untied @ weights, chain.square(rates)
    exact = np.einsum("ac,b,d,ab,cd->abcd", two, one, one, matrix, matrix)
    found = np.array([seen[ends] for ends in itertools.product(range(3), repeat=4)]) / 20_000
    assert found == pytest.approx(exact.ravel() / exact.sum(), abs=0.002, rel=0.12)


@pytest.mark.parametrize(("counts", "shape"), [([3, 0, 1], 0.0), ([2, 0, 5], 1.5), ([60, 0, 9], 4.0)])
def test_a_respondent_s_weights_have_the_mean_of_an_integral(counts, shape):
    """The respondent did not answer for a fourth group."""
    rates, prior, n_rows = np.array([[3, 0.5], [0.4, 0.2], [1, 1.5], [0.1, 9]]), np.array([[0.4, 0.7]]), 4000
    cells = (SparseCounts.of(sparse.csr_array(np.tile(row, (n_rows, 1)))) for row in ([*counts, 0], [0, 0, 0, 1]))
    weights, sent = np.full((n_rows, 2), 0.5, np.float32), np.zeros((n_rows, 2), np.int32)
    own, ends = np.zeros(n_rows, np.int32), np.zeros(n_rows, np.int64)
    people = Respondents(*cells, own, np.ones(n_rows), weights, np.ones(n_rows), sent, ends)
    model, rest = (0, n_rows, Model(rates, rates.sum(axis=0), prior)), (np.empty((3, 2)), stream(1))
    for _ in range(100):
        draw_senders(people, *model, np.zeros((4, 2)), np.zeros((1, 2)), *rest)
        draw_respondents(people, *model, shape, np.zeros((5, 2)), np.zeros((1, 2)), np.zeros(2), *rest)

    def likelihood(share, power):
        means = rates[:3] @ [share, 1 - share]
        untied = (shape + means.sum()) ** -(shape + sum(counts)) if shape else np.exp(-means.sum())
        return share**power * np.prod(means**counts) * untied

    top, bottom = (integrate.quad(likelihood, 0, 1, (k,), weight="alg", wvar=prior[0] - 1, epsabs=0)[0] for k in (1, 0))
    assert weights[:, 0].mean() == pytest.approx(top / bottom, abs=4 * float(weights[:, 0].std()) / n_rows**0.5)


@pytest.mark.parametrize("memory", [0.0, 0.9, 0.95])
def test_intervals_allow_for_a_chain_s_memory(memory):
    """Each column is a chain about 100, and the truth is one more independent draw."""
    random = np.random.default_rng(0)
    draws = signal.lfilter([(1 - memory**2) ** 0.5], [1, -memory], random.normal(size=(500, 3000)), axis=0)[-150:]
    rates, truths = Trace(draws=list(100 + draws)).rates(np.zeros(3000)), random.normal(100, 1, 3000)
    assert 0.92 < np.mean((rates.low < truths) & (truths < rates.high)) < 0.98
