"""Every term, in every kind of sample space, under every sampler and estimator, against a sum over all graphs.

The suite takes each term in one space, by turns; `make validate` takes it in all.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit, logsumexp, softmax

from blockfit import Network, Progress
from blockfit.ergms.estimation import fit_as_written
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.factors import Distance, Factor, InRange, Match, Mismatch, PairValue, SourceLevel, Sum, TargetLevel
from blockfit.ergms.features import log_odds, pack_features
from blockfit.ergms.likelihood.dyads import DyadLikelihood, has_independent_dyads
from blockfit.ergms.likelihood.enumeration import enumerate_blocks
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model
from blockfit.ergms.options import FitOptions
from blockfit.ergms.pseudolikelihood.design import build_design
from blockfit.ergms.pseudolikelihood.regression import evaluate
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.sampler.independent import IndependentTies
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.statistics import Feature
from blockfit.ergms.summary import constants
from blockfit.inference.mixing import effective_size
from blockfit.network.pair_sets import PairSet
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column

SPACES = ["every graph", "held ties", "listed pairs", "between groups"]
CASES = [
    pytest.param(directed, term, space, marks=[pytest.mark.validation] * (place != number % len(SPACES)))
    for number, (directed, term) in enumerate(dense.CASES)
    for place, space in enumerate(SPACES)
]


class Case:
    """A tiny model, and by brute force the `statistics` of each graph in its space. Rows of `tied` are by pair."""

    def __init__(self, directed, terms, space, seed=1):
        n_nodes = {True: 4, False: 5, dense.TWO_MODES: 6}[directed]
        nodes, directed = dense.network_of(directed, n_nodes, 0.5, 1), directed is True
        self.pairs = np.array(dense.pairs_of(n_nodes, directed), np.int32)
        self.pairs = self.pairs[SampleSpace.of(nodes).is_free(self.pairs)]
        places, groups = np.arange(len(self.pairs)), np.arange(n_nodes, dtype=np.int32) // 2
        self.held = (places % 4 == 1) & (space == "held ties")
        self.free = {
            "listed pairs": places % 4 != 2,
            "between groups": groups[self.pairs[:, 0]] != groups[self.pairs[:, 1]],
        }.get(space, ~self.held)
        sample_space = {
            "held ties": SampleSpace(
                ~PairSet.of_pairs(n_nodes, self.pairs[self.held], directed), self.pairs[self.held]
            ),
            "listed pairs": SampleSpace(PairSet.of_pairs(n_nodes, self.pairs[self.free], directed)),
            "between groups": SampleSpace().between(groups),
        }.get(space, SampleSpace())
        self.observed = self.held | (self.free & (np.random.default_rng(seed).random(len(places)) < 0.5))
        ties = Network.from_ties(n_nodes, *self.pairs[self.observed].T, directed=directed)
        self.network = replace(nodes, sources=ties.sources, targets=ties.targets)
        if nodes.n_first:
            sample_space = sample_space.restricted(SampleSpace.of(nodes).free, self.pairs[self.observed])
        self.local = localize(replace(build_model(self.network, " + ".join(terms)), space=sample_space))

        choices = np.arange(1 << self.free.sum())[:, None] >> np.arange(self.free.sum()) & 1
        self.tied = np.tile(self.held, (len(choices), 1))
        self.tied[:, self.free] = choices
        twin = dense.statistics_of(self.network, terms)
        self.measure = lambda matrix: twin(matrix) - constants(self.local)
        self.statistics = np.array([self.measure(dense.adjacency(self.network, self.pairs[row])) for row in self.tied])
        self.gaps = self.statistics - self.statistics[(self.tied == self.observed).all(axis=1)]
        signs = np.resize([-1, 1, 1], self.statistics.shape[1])
        self.coefficients = 0.6 * signs / np.maximum(self.statistics.std(axis=0), 1)
        self.chances = softmax(self.statistics @ self.coefficients)


@pytest.mark.parametrize(("directed", "term", "space"), CASES)
def test_each_sampler_and_likelihood_is_exact(directed, term, space):
    case = Case(directed, list(dict.fromkeys(["edges", term])), space)
    local, (block,), progress = case.local, case.local.blocks, Progress()

    (support,) = enumerate_blocks(local, progress)
    listed = Counter()
    for row, count in zip(support.statistics.round(4) + 0.0, support.graphs, strict=True):
        listed[*row] += count
    assert listed == Counter(map(tuple, case.statistics.round(4) + 0.0))

    changes, tied = (each[case.free] for each in dense.change_statistics(case.network, case.measure))
    score = evaluate(build_design(local, 1, progress).rows, case.coefficients).gradient
    assert score == pytest.approx(changes.T @ (tied - expit(changes @ case.coefficients)))

    chain = Chains(Sampler(local, case.coefficients, progress), [block]).start([block.space.held_first(block.ties)], 1)
    drawn = chain.sample(6000, 25)[..., : len(local.names)]
    assert drawn[0, -1] == pytest.approx(case.measure(dense.adjacency(case.network, chain.ties[0])))
    assert_means(drawn, case.statistics, case.chances)

    if local.directed and has_independent_dyads(local):
        value, gradient, _ = DyadLikelihood.of(local, 1, progress).evaluate(case.coefficients)[0]
        assert value == pytest.approx(-logsumexp(case.gaps @ case.coefficients))
        assert gradient == pytest.approx(-case.chances @ case.gaps)


def assert_means(drawn, statistics, chances):
    for power in (1, 2):
        mean = chances @ statistics**power
        errors = np.sqrt(chances @ (statistics**power - mean) ** 2 / effective_size(drawn**power))
        assert (abs((drawn**power).mean(axis=(0, 1)) - mean) <= 4.8 * errors + 1e-9).all()


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("method", ["exact", "mle"])
@pytest.mark.parametrize("directed", [False, True])
def test_each_estimator_finds_the_maximum_of_the_space_s_likelihood(directed, method, space):
    terms = ["edges", "twopath" if directed else 'gwdsp(0.7, fixed=TRUE, type="OTP")']
    for seed in range(50):  # until the data are well inside what is possible
        case = Case(directed, terms, space, seed)
        best = optimize.minimize(lambda values, gaps=case.gaps: logsumexp(gaps @ values), np.zeros(2), tol=1e-9)
        if abs(best.x).max() < 2.5:
            break
    fit = fit_as_written(Estimation(case.local, FitOptions(method=method), 1, Progress(), "")).summary
    slack = 1e-4 + 4 * np.nan_to_num(column(fit.coefficients, "monte_carlo_error"))
    assert (abs(column(fit.coefficients) - best.x) < slack).all()
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-6 + 4 * fit.log_likelihood_error)


@pytest.mark.parametrize("directed", [False, True])
def test_a_tapered_chain_has_the_penalised_distribution(directed):
    case = Case(directed, ["edges", "triangle", 'nodecov("x")'], "every graph", seed=4)
    local, coefficients = case.local.tapered(1.5), np.array([0.3, 0.8, -0.2])
    observed = (case.statistics - case.gaps)[0, :2]
    penalties = case.gaps[:, :2] ** 2 @ (1 / (1.5**2 * np.maximum(observed, 1)))
    chain = Chains(Sampler(local, coefficients, Progress()), local.blocks).start([local.blocks[0].ties], 1)
    drawn = chain.sample(30_000, 25)[..., [0, 1, 2, -1]]
    assert_means(drawn, np.c_[case.statistics, penalties], softmax(case.statistics @ coefficients - penalties))


def factors(network):
    x, codes = network.attributes["x"].to_numpy(), np.resize([0, 1, -1, 2], network.n_nodes)
    return [
        *(Sum(x, 1, -1), Sum(x - 1, 0.5, 2), Distance(x, 2), Match(codes), Mismatch(codes)),
        *(SourceLevel(codes), TargetLevel(codes), PairValue(np.arange(network.n_nodes), lambda t: t["w"], 1.5)),
        *(InRange.of(Sum(x, 1, -1), ">", 0.5), InRange.of(Match(codes), "==", 0)),
    ]


NODES = dense.random_network(14, 0.2, True, 1)


def test_every_kind_of_factor_is_tested():
    def concrete(kind):
        return {leaf for sub in kind.__subclasses__() for leaf in concrete(sub)} or {kind}

    assert set(map(type, factors(NODES))) == concrete(Factor)


@pytest.mark.parametrize("factor", factors(NODES), ids=lambda factor: type(factor).__name__)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_factor_knows_its_bounds_and_its_reverse_and_is_drawn_exactly_in_a_product(factor, sign):
    pairs, groups = np.array(dense.pairs_of(14, True), np.int32), np.arange(14, dtype=np.int32) // 3

    def values(*multiplied):
        feature = Feature(multiplied, np.zeros([3] * len(Feature(multiplied, None).levels), int))
        return feature, log_odds(pack_features([feature], NODES), np.ones(1), pairs)

    low, high = factor.bounds()
    assert low <= values(factor)[1].min() <= values(factor)[1].max() <= high
    assert values(factor.reversed())[1][np.lexsort(pairs.T)] == pytest.approx(values(factor)[1])

    product, odds = values(factor, Match(np.arange(14) % 2))
    features, space = [product, Feature((), np.array(1))], SampleSpace().between(groups)
    ties = IndependentTies(NODES, features, np.array([sign * 0.6, -5]), space)
    expected = 1000 * expit(sign * 0.6 * odds - 5)[space.is_free(pairs)].sum()
    assert sum(len(ties.draw(seed, Progress())) for seed in range(1000)) == pytest.approx(
        expected, abs=4 * expected**0.5
    )
