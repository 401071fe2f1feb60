import numpy as np
import pytest
from scipy import optimize
from scipy.special import softmax

import blockfit
from blockfit import Network
from blockfit.dynamic.langevin import _move_paths, wave_slopes
from blockfit.rng import stream
from tests.blockfit.dynamic.panels import noisy_waves, with_waves
from tests.blockfit.mixed.planted import STRUCTURES, judged


@pytest.mark.parametrize("directed", [False, True])
def test_the_likelihood_is_a_sum_over_all_pairs_and_its_gradients_are_numerical_ones(directed):
    tied, random, crowding = noisy_waves(7, directed, 1, seed=1)[0], np.random.default_rng(1), 1.4
    wave = Network.from_ties(7, *np.nonzero(tied), directed=directed)
    matrix = random.uniform(0.1, 0.6, (3, 3))
    point = [
        random.normal(size=(7, 3)),
        matrix if directed else matrix + matrix.T,
        random.normal(0, 0.3, (7, 1 + directed)),
    ]

    def slow(positions, matrix, logs):
        memberships, factors = softmax(positions, axis=1), np.exp(logs)
        p = (memberships * factors[:, :1]) @ matrix @ (memberships * factors[:, -1:]).T
        cells = tied * (np.log(p) + crowding * p) - p - crowding * p**2 / 2
        return (cells.sum() - cells.trace()) / (2 - directed)

    found = wave_slopes(wave, softmax(point[0], axis=1), point[1], np.exp(point[2]), crowding)
    assert found.value == pytest.approx(slow(*point))
    for number, gradient in enumerate([found.by_positions, found.by_matrix, found.by_factors]):
        step = 1e-6 * random.normal(size=point[number].shape)
        step = step + step.T if number == 1 and not directed else step
        ahead, behind = (
            [each + sign * step if k == number else each for k, each in enumerate(point)] for sign in (1, -1)
        )
        assert (gradient * step).sum() == pytest.approx((slow(*ahead) - slow(*behind)) / 2, rel=1e-4)


def test_paths_under_a_normal_likelihood_get_its_exact_covariance():
    positions, momenta = np.zeros((2, 3, 4000, 2))
    precisions, seen, state = np.array([3.0, 0.5, 0.5]) ** -2, np.array([0, 2.0, 0.3]), stream(1)
    for _ in range(150):
        slopes, curvatures = -seen[:, None, None] * positions, np.ones(4000)
        _move_paths(
            positions, momenta, slopes, curvatures, 0, 4000, precisions, np.zeros(2), 0.8, np.empty((3, 3)), state
        )
    steps = np.eye(3) - np.eye(3, k=-1)
    exact = np.linalg.inv(steps.T * precisions @ steps + np.diag(seen))
    assert np.cov(positions.reshape(3, -1)) == pytest.approx(exact, rel=0.06)


def drifting_network(n_nodes, n_waves, rates, drift, seed, hubs=0.0):
    """A network from the model itself, and its memberships."""
    random = np.random.default_rng(seed)
    spreads = np.array([3] + [drift] * (n_waves - 1))[:, None, None]
    memberships = softmax(np.cumsum(random.normal(0, spreads, (n_waves, n_nodes, len(rates))), axis=0), axis=-1)
    scaled = memberships * random.lognormal(-(hubs**2) / 2, hubs, (n_nodes, 1))
    tied = random.random((n_waves, n_nodes, n_nodes)) < scaled @ rates @ scaled.swapaxes(1, 2)
    nodes = Network.from_ties(n_nodes, [], [], directed=True)
    return with_waves(nodes, tied & ~np.eye(n_nodes, dtype=bool)), memberships


def recovered(fit, truth):
    """The fitted memberships with the communities in the order of the true ones, and that order."""
    found = fit.tables["memberships"]["weight"].to_numpy().reshape(truth.shape)
    order = optimize.linear_sum_assignment(-np.einsum("tik,til->kl", truth, found))[1]
    return found[..., order], order


def switches(memberships):
    return np.count_nonzero(np.diff(memberships.argmax(axis=2), axis=0))


@pytest.mark.parametrize(("shape", "drift", "hubs"), [("assortative", 1.5, 0), ("cyclic", 0.5, 0.4)])
def test_paths_rates_drift_and_switches_are_recovered_and_forecasts_beat_no_change(shape, drift, hubs):
    network, truth = drifting_network(150, 5, rates := 0.25 * STRUCTURES[shape], drift, seed=1, hubs=hubs)
    fit = blockfit.dynamic_mmsb(network, 3, holdout=True, max_iterations=200)
    memberships, order = recovered(fit, truth[:-1])
    error, covered = judged(fit, order, rates)
    assert abs(memberships - truth[:-1]).mean() < 0.07
    assert error < 0.15
    assert covered.mean() > 0.7
    assert fit.drift == pytest.approx(drift, rel=0.3)
    assert fit.n_switches == pytest.approx(switches(truth[:-1]), rel=0.3)
    assert fit.holdout.model.log_score > fit.holdout.no_change.log_score
    means = blockfit.simulate(fit, steps=2, n_simulations=8).mean_statistics
    assert means["formed"] + means["kept"] == pytest.approx(len(network.records) / 5, rel=0.1)


def test_the_number_of_communities_is_found():
    network, _ = drifting_network(100, 3, 0.4 * STRUCTURES["assortative"], 0.5, seed=1)
    fit = blockfit.dynamic_mmsb(network, "auto", drift=0.5, start="assortative", max_iterations=25)
    assert (fit.n_communities, fit.drift, fit.drift_low) == (3, 0.5, 0.5)
