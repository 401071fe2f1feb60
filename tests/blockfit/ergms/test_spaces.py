"""Spaces with barred pairs, bounds on degrees and unobserved pairs, against a sum over all graphs."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

from blockfit import Progress
from blockfit.ergms.likelihood.dyads import DyadLikelihood
from blockfit.ergms.likelihood.enumeration import enumerate_blocks
from blockfit.ergms.local import localize
from blockfit.ergms.pseudolikelihood import pairs as pair_counting
from blockfit.ergms.pseudolikelihood.design import build_design
from blockfit.ergms.pseudolikelihood.regression import evaluate
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.space import Bounds, SampleSpace, degrees_of
from blockfit.network.pair_sets import PairSet
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.test_exactness import Case, assert_means

RULES = ["kinds", "most", "least and most", "sent", "received", "degrees", "degrees and kinds", "ties", "ties and most"]


def some_pairs(case, n_nodes, directed):
    """By kinds, with exceptions both ways."""
    table = [[True, directed], [True, False]] if directed else [[True, True], [True, False]]
    return PairSet.of_kinds(np.arange(n_nodes) % 2, table, directed).having(case.pairs[[1, 5]], np.array([False, True]))


def confined(case, rule):
    """The case's model in a narrower space, and flags for the graphs that are in it."""
    n_nodes, directed, ties = case.network.n_nodes, case.network.directed, case.pairs[case.observed]
    degrees, bounds = degrees_of(ties, n_nodes, directed), Bounds.none(n_nodes)
    space, inside = SampleSpace(), np.ones(len(case.tied), bool)
    if "kinds" in rule:
        space = space.restricted(some_pairs(case, n_nodes, directed), ties)
        inside &= (case.tied == case.observed)[:, ~space.free.has(case.pairs)].all(axis=1)
    if "most" in rule:
        bounds.most[:] = np.maximum(degrees, 2)
    if "least" in rule:
        bounds.least[:] = np.minimum(degrees, 1)
    for side, name in enumerate(["sent", "received"]):
        if name in rule or "degrees" in rule:
            chosen = (side,) if directed or "degrees" in rule else (slice(None), slice(2))
            bounds.least[chosen] = bounds.most[chosen] = degrees[chosen]
    if "ties" in rule:
        bounds, inside = replace(bounds, keeps_ties=True), inside & (case.tied.sum(axis=1) == len(ties))
    inside &= [not bounds.broken_by(case.pairs[row], directed).any() for row in case.tied]
    space = replace(space, bounds=None if rule == "kinds" else bounds)
    return localize(replace(case.local.model, space=space)), inside


def roomy_case(directed, terms, rule, least=3):
    for seed in range(99):
        case = Case(directed, terms, "every graph", seed)
        local, inside = confined(case, rule)
        if inside.sum() >= least:
            return case, local, inside
    raise AssertionError


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("spread", [None, 1.5])
def test_a_chain_visits_each_graph_of_its_space_as_often_as_is_due(directed, rule, spread):
    case, local, inside = roomy_case(directed, ["edges", "triangle", 'absdiff("x")', 'nodematch("h")'], rule)
    (block,), coefficients = local.blocks, np.array([-0.3, 0.5, -0.4, 0.7])
    assert enumerate_blocks(local, Progress())[0].graphs.sum() == inside.sum()
    energies = case.statistics @ coefficients
    if spread:
        energies -= case.gaps[:, :2] ** 2 @ (1 / (spread**2 * np.maximum((case.statistics - case.gaps)[0, :2], 1)))
    chain = Chains(Sampler(local.tapered(spread), coefficients, Progress()), [block])
    drawn = chain.start([block.space.held_first(block.ties)], 1).sample(20_000, 40)[..., :4]
    assert drawn[0, -1] == pytest.approx(case.measure(dense.adjacency(case.network, chain.ties[0])))
    assert_means(drawn, case.statistics[inside], softmax(energies[inside]))


def test_a_directed_triangle_is_reversed_though_no_swap_can_do_it():
    case = Case(True, ["edges"], "every graph")
    cycle = np.array([[0, 1], [1, 2], [2, 0]], np.int32)
    degrees = degrees_of(cycle, 4, True)
    local = localize(replace(case.local.model, space=SampleSpace(bounds=Bounds(degrees, degrees)))).with_ties([cycle])
    chain, seen = Chains(Sampler(local, np.zeros(1), Progress()), local.blocks).start([cycle], 1), set()
    for _ in range(100):
        chain.sample(1, 500)
        seen.add(frozenset(map(tuple, chain.ties[0].tolist())))
    assert seen == {frozenset(map(tuple, ties.tolist())) for ties in (cycle, cycle[:, ::-1])}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("few_pairs", [0, 10**6])
def test_the_rows_are_those_of_the_free_pairs_however_they_are_counted(directed, few_pairs, monkeypatch):
    monkeypatch.setattr(pair_counting, "FEW_PAIRS", few_pairs)
    monkeypatch.setattr(pair_counting, "_WORTHWHILE", 1e6)
    case = Case(directed, ["edges", "triangle", 'nodematch("h")'], "every graph")
    local, _ = confined(case, "kinds")
    free = local.model.space.is_free(case.pairs)
    changes, tied = (each[free] for each in dense.change_statistics(case.network, case.measure))
    score = evaluate(build_design(local, 1, Progress()).rows, case.coefficients).gradient
    assert score == pytest.approx(changes.T @ (tied - expit(changes @ case.coefficients)))
    assert local.n_free == (free.sum(), tied.sum())


def partly_observed(case, local, hidden):
    """The model with these pairs unobserved, and flags for the graphs that agree with the others."""
    network, unobserved = case.network, hidden.has(case.pairs)
    kept = ~hidden.has(np.column_stack([network.sources, network.targets]))
    network = replace(network, sources=network.sources[kept], targets=network.targets[kept])
    model = replace(local.model, network=network, space=replace(local.model.space, unobserved=hidden))
    return localize(model), (case.tied == case.observed)[:, ~unobserved].all(axis=1)


@pytest.mark.parametrize("space", ["every graph", "listed pairs"])
def test_the_likelihood_of_dyads_sums_over_unobserved_ties(space):
    case = Case(True, ["edges", "mutual", 'nodeocov("x")'], space)
    local, agrees = partly_observed(case, case.local, ~some_pairs(case, 4, True))
    energies = case.statistics @ case.coefficients
    value, gradient, information = DyadLikelihood.of(local, 1, Progress()).evaluate(case.coefficients)[0]
    weights = softmax(energies), softmax(np.where(agrees, energies, -np.inf))
    every, given = (np.cov(case.statistics.T, aweights=each, ddof=0) for each in weights)
    assert value == pytest.approx(logsumexp(energies[agrees]) - logsumexp(energies))
    assert gradient == pytest.approx((weights[1] - weights[0]) @ case.statistics)
    assert information == pytest.approx(every - given)
