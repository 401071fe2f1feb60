"""Intervals and estimates against known coefficients, over many simulated networks. `-s` shows the figures."""

import numpy as np
import pytest
from scipy.special import expit

import blockfit
from tests.blockfit.ergms.dense import column
from tests.blockfit.ergms.planted import FORMULA, with_effects

pytestmark = pytest.mark.validation

UNDIRECTED = 'edges + nodematch("group") + gwesp(0.5, fixed=TRUE)', [-3.2, 0.6, 0.55]
DIRECTED = 'edges + nodematch("group") + mutual + gwesp(0.5, fixed=TRUE)', [-3.2, 0.6, 1.2, 0.3]
SPARSE = UNDIRECTED[0] + " + gwdegree(0.8, fixed=TRUE)", [-5.6, 0.6, 1.0, -0.5]
SPARSE_DIRECTED = DIRECTED[0], [-5.2, 0.6, 2.5, 0.5]
BETWEEN = [-6.0, 0.5]
N_PLANTED = 100


def fits(sizes, model, n_networks, **options):
    """Each network's coefficients, within and then between blocks, and the true ones."""
    formula, coefficients = model
    team = np.repeat(np.arange(len(sizes)), sizes)
    attributes = {"team": team.tolist(), "group": np.random.default_rng(1).integers(3, size=len(team)).tolist()}
    nodes = {"n_nodes": len(team), "attributes": attributes, "directed": "mutual" in formula, "blocks": "team"}
    drawn = blockfit.simulate(
        **nodes, formula=formula, coefficients=coefficients, between_coefficients=BETWEEN, n_simulations=n_networks
    )
    found = [
        blockfit.hergm(drawn.drawn_network(k + 1), formula, blocks="team", seed=k, **options) for k in range(n_networks)
    ]
    return found, np.array(coefficients + BETWEEN)


def table(found, field):
    return np.array([column(fit.within.coefficients + fit.between.coefficients, field) for fit in found])


def coverage(found, truth):
    shares = ((table(found, "ci_low") <= truth) & (truth <= table(found, "ci_high"))).mean(axis=0)
    naive = (abs(table(found, "estimate") - truth) < 1.96 * table(found, "naive_std_error")).mean(axis=0)
    print(f"\ncoverage {shares}, naive {naive}")
    return shares


@pytest.mark.parametrize(
    ("sizes", "model", "errors"),
    [
        (np.arange(50) % 25 + 20, UNDIRECTED, "jackknife"),
        (np.arange(16) + 25, DIRECTED, "jackknife"),
        ([50, 60, 70, 80], UNDIRECTED, "simulated"),
        ([1000, 30], SPARSE, "observed ties"),
        ([350, 450], SPARSE_DIRECTED, "observed ties"),
    ],
    ids=["50 blocks", "16 directed blocks", "4 blocks", "1 large block and 1 small", "2 large directed blocks"],
)
def test_pseudolikelihood_intervals_cover_92_to_98_percent(sizes, model, errors):
    found, truth = fits(sizes, model, 1000 if max(sizes) < 100 else 600, method="mple")
    assert np.mean([errors in fit.within.std_error_method for fit in found]) > 0.9
    assert coverage(found, truth) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("method", ["mle", "cd"])
def test_simulating_estimators_recover_known_coefficients(method):
    options = {"method": method, "log_likelihood": False, "monte_carlo_tolerance": 0.1, "error_draws": 50}
    found, truth = fits([40, 50, 60], UNDIRECTED, 200, **options)
    estimates = table(found, "estimate")
    assert (abs(estimates.mean(axis=0) - truth) < 0.3 * estimates.std(axis=0)).all()
    assert table(found, "std_error").mean(axis=0) == pytest.approx(estimates.std(axis=0), rel=0.2)
    assert (coverage(found, truth) > 0.9).all()


def assert_covers(scores):
    """From z-scores by network and coefficient: 92% to 98%, give or take the noise of so few networks."""
    shares = (abs(np.array(scores)) < 1.96).mean(axis=0)
    print(f"\ncoverage {shares.round(3)} of {len(scores)}, mean z {np.mean(scores, axis=0).round(2)}")
    assert shares == pytest.approx(0.95, abs=0.03 + 2 * np.sqrt(0.92 * 0.08 / len(scores)))


def scores_of(rows, truth):
    """Errors with few degrees of freedom count by the width of their intervals."""
    return (column(rows) - truth) / (column(rows, "ci_high") - column(rows)) * 1.96


@pytest.mark.parametrize("curved", [False, True], ids=["fixed", "curved"])
def test_intervals_of_maximum_likelihood_cover(curved):
    formula, coefficients = UNDIRECTED
    team = np.repeat(np.arange(30), 40)
    attributes = {"team": team.tolist(), "group": np.random.default_rng(1).integers(3, size=len(team)).tolist()}
    model = {"formula": formula, "coefficients": coefficients, "between_coefficients": BETWEEN, "blocks": "team"}
    drawn = blockfit.simulate(n_nodes=len(team), attributes=attributes, n_simulations=200, **model)
    fitted = formula.replace("(0.5, fixed=TRUE)", "") if curved else formula
    options = {"blocks": "team", "method": "mle", "log_likelihood": False, "monte_carlo_tolerance": 0.2}
    found = (blockfit.hergm(drawn.drawn_network(k + 1), fitted, seed=k, **options) for k in range(200))
    assert_covers([scores_of(fit.within.coefficients, coefficients + [0.5] * curved) for fit in found])


@pytest.mark.parametrize("degree", [4, 8])
@pytest.mark.parametrize(
    ("closure", "spread", "heavy"),
    [(0.4, 0, False), (0, 0.6, False), (0.4, 0.6, False), (0, 0.6, True)],
    ids=["closure", "effects", "both", "heavy tails"],
)
def test_intervals_of_the_default_cover_with_recovered_blocks(degree, closure, spread, heavy):
    scores = []
    for seed in range(N_PLANTED):
        network, truth = with_effects([40] * 16, degree, closure, spread, seed, heavy=heavy, between_degree=degree / 8)
        fit = blockfit.hergm(network, FORMULA, n_blocks=16, seed=seed, monte_carlo_tolerance=0.3)
        scores.append(scores_of(fit.within.coefficients[1:] + fit.between.coefficients[1:], [*truth[1:], 0.5]))
    assert_covers(scores)


@pytest.mark.parametrize("method", ["auto", "mle"])
def test_intervals_cover_the_mean_of_six_blocks_that_differ(method):
    scores, team = [], np.arange(900) // 150
    for seed in range(100):
        random = np.random.default_rng(seed)
        group, homophily = random.integers(3, size=900), random.normal(0.5, 0.2, 6)
        odds = np.where(team[:, None] == team, -3 + homophily[team] * (group[:, None] == group), -7)
        ties = np.nonzero(np.triu(random.random((900, 900)) < expit(odds), 1))
        network = blockfit.Network.from_ties(900, *ties, directed=False, team=team, group=group)
        options = {"method": method, "log_likelihood": False, "monte_carlo_tolerance": 0.3}
        fit = blockfit.hergm(network, FORMULA, blocks="team", seed=seed, **options)
        scores.append(scores_of(fit.within.coefficients[1:], [0.5, 0]))
    assert_covers(scores)
