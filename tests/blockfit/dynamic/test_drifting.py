import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

import blockfit
from blockfit import Network, Progress
from blockfit.dynamic.drifting import FIRST_SPREAD, bound_and_gradients
from blockfit.dynamic.panel import PanelOptions, build_panel
from tests.blockfit.dynamic.panels import noisy_waves, with_waves


@pytest.mark.parametrize("directed", [False, True])
def test_the_bound_is_the_dense_one_and_its_gradients_are_numerical_ones(directed):
    waves, random, drift = noisy_waves(6, directed, 3, seed=1), np.random.default_rng(1), 0.7
    panel = build_panel(with_waves(Network.from_ties(6, [], [], directed=directed), waves), PanelOptions())
    odds = random.normal(size=(2, 2))
    point = [random.normal(size=(3, 6, 2)), random.normal(-1, 0.2, (3, 6, 2)), odds if directed else odds + odds.T]

    def bound(arrays, seed=1):
        return bound_and_gradients(panel, arrays, drift, seed, Progress())

    for number, gradient in enumerate(bound(point)[1]):
        step = 1e-6 * random.normal(size=gradient.shape)
        step = step + step.T if number == 2 and not directed else step
        ahead, behind = (
            [array + sign * step if k == number else array for k, array in enumerate(point)] for sign in (1, -1)
        )
        assert (gradient * step).sum() == pytest.approx((bound(ahead)[0] - bound(behind)[0]) / 2, rel=1e-4)

    positions = random.normal(point[0], np.exp(point[1]), (20_000, 3, 6, 2))
    memberships = softmax(positions, axis=-1)
    chances = memberships @ expit(point[2]) @ memberships.swapaxes(-1, -2)
    pairs = ~np.eye(6, dtype=bool) if directed else np.triu(np.ones((6, 6), bool), 1)
    spreads = np.array([FIRST_SPREAD, drift, drift])[:, None, None]
    prior = stats.norm.logpdf(np.diff(positions, axis=1, prepend=0), scale=spreads).sum() / len(positions)
    dense = stats.bernoulli.logpmf(waves, chances)[..., pairs].sum() / len(positions) + prior
    dense += stats.norm.entropy(scale=np.exp(point[1])).sum()
    assert np.mean([bound(point, seed)[0] for seed in range(300)]) == pytest.approx(dense, abs=0.6)


def drifting_network(n_nodes, n_waves, rates, drift, seed):
    """A network from the model itself, and its memberships."""
    random = np.random.default_rng(seed)
    spreads = np.array([FIRST_SPREAD] + [drift] * (n_waves - 1))[:, None, None]
    memberships = softmax(np.cumsum(random.normal(0, spreads, (n_waves, n_nodes, len(rates))), axis=0), axis=-1)
    tied = random.random((n_waves, n_nodes, n_nodes)) < memberships @ rates @ memberships.swapaxes(1, 2)
    return with_waves(
        Network.from_ties(n_nodes, [], [], directed=True), tied & ~np.eye(n_nodes, dtype=bool)
    ), memberships


def recovered(fit, truth):
    """The fitted memberships and B, with the communities in the order of the true ones."""
    found = fit.tables["memberships"]["weight"].to_numpy().reshape(truth.shape)
    order = np.einsum("tik,til->kl", truth, found).argmax(axis=1)
    return found[..., order], np.array(fit.block_matrix)[np.ix_(order, order)]


def test_paths_and_rates_are_recovered_and_forecasts_beat_no_change():
    rates = np.array([[0.5, 0.02], [0.08, 0.4]])
    network, truth = drifting_network(90, 5, rates, drift=1.0, seed=1)
    fit = blockfit.dynamic_mmsb(network, 2, drift=1.0, holdout=True)
    memberships, found_rates = recovered(fit, truth[:-1])
    assert fit.converged
    assert abs(memberships - truth[:-1]).mean() < 0.07
    assert np.corrcoef((memberships[-1] - memberships[0])[:, 0], (truth[-2] - truth[0])[:, 0])[0, 1] > 0.8
    assert found_rates == pytest.approx(rates, abs=0.04)
    assert fit.holdout.model.log_score > fit.holdout.no_change.log_score
    means = blockfit.simulate(fit, steps=2, n_simulations=8).mean_statistics
    assert means["formed"] + means["kept"] == pytest.approx(len(network.records) / 5, rel=0.1)
