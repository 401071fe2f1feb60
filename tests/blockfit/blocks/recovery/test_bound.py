"""The sparse lower bound and sweep against dense, obvious ones."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from blockfit import Progress
from blockfit.blocks.recovery import RecoveryOptions
from blockfit.blocks.recovery.ascent import Ascent, ascend
from blockfit.blocks.recovery.counts import tally
from blockfit.blocks.recovery.layout import lay_out
from blockfit.blocks.recovery.memberships import SLOTS, Memberships
from blockfit.blocks.recovery.rates import fit_rates, prior_ties
from blockfit.blocks.recovery.shares import GIANT_COST, fit_shares, prior_nodes
from blockfit.blocks.recovery.sweep import sweep
from blockfit.network.gaps import gap_rows, unobserved_pairs, with_gaps
from tests.blockfit.blocks.recovery.networks import from_chances

SWITCHES = list(itertools.product(["assortative", "general"], [True, False], [True, False], [0, 1, 3]))
every_switch = pytest.mark.parametrize(("structure", "corrected", "directed", "n_covariates"), SWITCHES)


@pytest.fixture(autouse=True)
def hash_small_groups(monkeypatch):
    monkeypatch.setattr("blockfit.blocks.recovery.masses.SPARE_ROWS", 0)


class Dense:
    """A random problem, with every pair of nodes and of blocks spelled out."""

    def __init__(self, n_nodes, n_blocks, directed, n_covariates, gaps=False, **options):
        random = np.random.default_rng(n_nodes + n_covariates)
        truth = random.integers(4, size=n_nodes)
        chances = np.where(truth[:, None] == truth, 12, 4) / n_nodes + np.eye(n_nodes, k=1)
        network = from_chances(chances, directed=directed)
        self.seen = 1 - np.eye(n_nodes)
        if gaps:
            rows = (
                gap_rows(np.arange(0, n_nodes, 3), None),
                gap_rows(None, np.array([4])),
                gap_rows(*random.integers(n_nodes // 2, size=(2, 60)) * 2 + [[0], [1]]),
            )
            unobserved = unobserved_pairs(with_gaps(network, "unobserved", list(rows)))
            network = with_gaps(
                network.with_ties(network.ties[~unobserved.has(network.ties)]), "unobserved", list(rows)
            )
            self.seen *= ~unobserved.has(np.argwhere(self.seen > -1)).reshape(n_nodes, -1)
        codes = [random.integers(-1, levels, n_nodes, np.int32) for levels in (2, n_nodes // 2, 3)[:n_covariates]]
        self.options, self.n_blocks, self.directed = RecoveryOptions(**options), n_blocks, directed
        self.layout = lay_out(network, codes, self.options, Progress())
        self.tied = np.zeros((n_nodes, n_nodes))
        self.tied[network.sources, network.targets] = 1
        self.tied += 0 if directed else self.tied.T
        self.patterns = sum(
            (((values[:, None] == values) & (values >= 0)) << bit for bit, values in enumerate(codes)),
            np.zeros((n_nodes, n_nodes), int),
        )
        counts = random.integers(1, 4, n_nodes)
        blocks = np.concatenate([random.choice(n_blocks, count, replace=False) for count in counts])
        weights = np.concatenate([np.sort(random.dirichlet(np.ones(count)))[::-1] for count in counts])
        self.memberships = Memberships.from_rows(counts, blocks, weights)

    def weights(self):
        dense = np.zeros((len(self.tied), self.n_blocks))
        _, blocks, weights = self.memberships.rows()
        dense[self.memberships.used()[0], blocks] = weights
        return dense

    def log_likelihoods(self, rates):
        """Of each ordered pair of nodes, were they in each pair of blocks."""
        cells = np.arange(self.n_blocks**2).reshape(self.n_blocks, -1)
        if self.options.structure == "assortative":
            cells = np.where(np.eye(self.n_blocks), np.arange(self.n_blocks), self.n_blocks)
        rates, tied = rates[cells, self.patterns[..., None, None]], self.tied[..., None, None]
        if self.options.degree_corrected:
            is_complete = self.seen.sum() == len(tied) * (len(tied) - 1)
            activity = (self.tied.sum(axis=1), self.tied.sum(axis=0)) if is_complete else self.layout.nodes.activity.T
            means = np.outer(*activity)[..., None, None] * rates
            values = xlogy(tied, means) - means
        else:
            values = np.log(np.where(tied, rates, 1) / (1 + rates))
        return values * self.seen[..., None, None] / (1 if self.directed else 2)

    def bound(self, rates, rate_prior=0):
        weights = self.weights()
        ties = np.einsum("ik,jl,ijkl->", weights, weights, self.log_likelihoods(rates))
        shares, log_prior = self.shares()
        return ties + rate_prior + xlogy(weights, shares).sum() + log_prior - xlogy(weights, weights).sum()

    def shares(self):
        """With their log prior: the best of those with no giant, and with each block as one."""
        sizes = self.weights().sum(axis=0)
        prior = prior_nodes(len(self.tied), self.n_blocks)
        alike = (sizes + prior) / (sizes + prior).sum()
        choices = [(alike, prior * np.log(alike * self.n_blocks).sum())]
        for giant in np.eye(self.n_blocks, dtype=bool):
            share, others = max(sizes[giant].item() / sizes.sum(), 1e-12), alike / alike[~giant].sum()
            log_prior = prior * np.log(others[~giant] * (self.n_blocks - 1)).sum() - GIANT_COST * sizes.sum()
            choices.append((np.where(giant, share, (1 - share) * others), log_prior))
        return max(choices, key=lambda choice: sizes @ np.log(choice[0]) + choice[1])

    def fit(self):
        masses, counts = tally(self.layout, self.memberships, self.n_blocks, Progress())
        rates, bound = fit_rates(self.layout, counts, None, Progress())
        return masses, counts, rates.table(counts), bound


@every_switch
@pytest.mark.parametrize("effects", ["shared", "by_block"])
def test_the_bound_is_the_dense_one_and_never_falls(structure, corrected, directed, n_covariates, effects):
    options = {"structure": structure, "degree_corrected": corrected, "covariate_effects": effects}
    dense = Dense(40, 2 * SLOTS + 4, directed, n_covariates, max_iterations=12, tolerance=0, **options)
    masses, _, rates, bound = dense.fit()
    assert n_covariates < 3 or masses.table[masses.n_direct :].any()
    assert bound == pytest.approx(dense.bound(rates), rel=1e-10)
    ascent = Ascent(dense.n_blocks, dense.memberships)
    ascend(dense.layout, ascent, Progress(), lambda: None)
    _, counts, _, _ = dense.fit()
    between = ascent.rates.base[~counts.within]
    relative = between / between.mean(axis=0)
    rate_prior = prior_ties(dense.layout) * (np.log(relative) - relative + 1).sum()
    assert ascent.bounds[-1] == pytest.approx(dense.bound(ascent.rates.table(counts), rate_prior), rel=1e-8)
    assert ascent.bounds[-1] > ascent.bounds[0]
    assert (np.diff(ascent.bounds) >= 0).all()


@every_switch
@pytest.mark.parametrize("gaps", [False, True])
def test_a_sweep_is_the_mean_field_update_of_each_node_in_turn(structure, corrected, directed, n_covariates, gaps):
    dense = Dense(30, 4, directed, n_covariates, gaps, structure=structure, degree_corrected=corrected)
    masses, counts, rates, bound = dense.fit()
    assert bound == pytest.approx(dense.bound(rates), rel=1e-9)
    weights, terms = dense.weights(), dense.log_likelihoods(rates)
    log_shares = np.log(dense.shares()[0])
    for node in range(len(weights)):
        scores = np.einsum("jl,jkl->k", weights, terms[node]) + np.einsum("jl,jlk->k", weights, terms[:, node])
        weights[node] = softmax(log_shares + scores)
    sweep(dense.layout, dense.memberships, SLOTS, masses, counts, rates, Progress())
    assert dense.weights() == pytest.approx(weights, abs=1e-3)


@pytest.mark.parametrize("corrected", [True, False])
def test_the_rates_maximise_the_bound(corrected):
    dense = Dense(24, 3, True, 1, degree_corrected=corrected)
    *_, bound = dense.fit()

    def loss(logs):
        return -dense.bound(np.exp(logs[:4, None] + np.outer(logs[[4, 4, 4, 5]], [0, 1])))

    assert bound == pytest.approx(-minimize(loss, np.array([-3.0] * 4 + [0, 0])).fun, abs=1e-4)


def test_the_general_rates_maximise_the_bound_with_their_prior():
    dense = Dense(24, 3, True, 0, structure="general")
    _, counts, *_ = dense.fit()

    def loss(logs):
        relative = np.exp(logs[:9][~counts.within] - logs[9])
        return -dense.bound(np.exp(logs[:9, None]), 4 * (np.log(relative) - relative + 1).sum())

    _, bound = fit_rates(dense.layout, counts, None, Progress(), prior=4)
    assert bound == pytest.approx(-minimize(loss, np.full(10, -5.0)).fun, abs=1e-4)


@pytest.mark.parametrize(("largest", "stands_outside"), [(30, False), (200, False), (3000, True)])
def test_only_a_giant_stands_outside_the_prior_on_shares(largest, stands_outside):
    sizes = np.array([10.0] * 200 + [largest])
    shares, prior = np.exp(fit_shares(sizes).logs), prior_nodes(sizes.sum(), len(sizes))
    expected = largest / sizes.sum() if stands_outside else (largest + prior) / (sizes + prior).sum()
    assert (shares[-1], shares.sum()) == pytest.approx((expected, 1))
