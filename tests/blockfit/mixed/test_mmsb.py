import itertools

import numpy as np
import pytest
from scipy import special, stats

import blockfit
from blockfit import InputError, Network, Progress
from blockfit.mixed.held_out import HeldOut
from blockfit.mixed.mmsb import Inference, MmsbOptions
from blockfit.mixed.pairs import draw_ties
from tests.blockfit.mixed.planted import dense, lined_up, mixed_network

ASSORTATIVE = np.diag([0.3, 0.4, 0.2]) + 0.01
CYCLIC = np.array([[0.02, 0.3, 0.02], [0.02, 0.02, 0.2], [0.1, 0.02, 0.3]])


@pytest.mark.parametrize(
    ("matrix", "directed", "structure"),
    [(ASSORTATIVE, False, "assortative"), (ASSORTATIVE, True, "assortative"), (CYCLIC, True, "general")],
)
def test_weights_and_the_matrix_are_recovered(matrix, directed, structure):
    network, truth = mixed_network(900, matrix, directed)
    fit = blockfit.mmsb(network, 3, structure=structure)
    weights, found, _ = lined_up(fit, truth)
    assert np.abs(weights - truth).mean() < 0.05
    assert found == pytest.approx(matrix, abs=0.035)
    assert fit.held_out.log_likelihood > fit.held_out.baseline_log_likelihood
    bridges = [int(bridge.node) - 1 for bridge in fit.bridges]
    assert truth[bridges].max(axis=1).mean() < 0.55 < truth.max(axis=1).mean()


@pytest.mark.parametrize(("directed", "structure"), list(itertools.product([False, True], ["assortative", "general"])))
def test_the_bound_is_that_of_a_sum_over_all_pairs_and_is_flat_in_the_matrix(directed, structure):
    network, truth = mixed_network(90, ASSORTATIVE, directed)
    options = MmsbOptions(n_communities=3, structure=structure, concentration=3)
    inference, random = Inference(network, truth.argmax(axis=1), options, Progress()), np.random.default_rng(0)
    bounds = [inference.sweep(random) for _ in range(80)]
    posteriors, tied = inference.posteriors, network.adjacency().toarray()
    weights = np.exp(special.digamma(posteriors) - special.digamma(posteriors.sum(axis=1, keepdims=True)))
    means = posteriors / posteriors.sum(axis=1, keepdims=True)

    def slow_bound(matrix):
        cells = tied * np.log(weights @ matrix @ weights.T) - means @ matrix @ means.T
        divergence = -sum(stats.dirichlet(row).entropy() + np.log(2) for row in posteriors)  # the prior is uniform
        return (cells.sum() - cells.trace()) / (2 - directed) - divergence

    assert bounds[-1] == pytest.approx(slow_bound(inference.matrix))
    assert np.diff(bounds).min() > -1e-3
    for part in (np.diag([1, 0, 0]), np.diag([0, 0, 1]), 1 - np.eye(3)):
        up, down = (slow_bound(inference.matrix * (1 + sign * 1e-4 * part)) for sign in (1, -1))
        assert abs(up - down) / 2e-4 < 0.1


def test_communities_that_overlap_too_much_for_blocks_are_found():
    random = np.random.default_rng(1)
    members = np.array(
        [np.isin(range(10), random.choice(10, 1 + 2 * (node % 2), replace=False)) for node in range(400)]
    )
    truth = members / members.sum(axis=1, keepdims=True)
    tied = np.triu(random.random((400, 400)) < 0.9 * truth @ truth.T)
    weights, _, _ = lined_up(blockfit.mmsb(Network.from_ties(400, *np.nonzero(tied), directed=False), 10), truth)
    assert ((weights > 0.1) == members).mean() > 0.97


def test_held_out_scores_are_those_of_their_definitions():
    network, random = blockfit.example_network(), np.random.default_rng(0)
    held = HeldOut.of(network, 0.2, random)
    is_tie = np.arange(len(held.sources)) < held.n_ties
    assert (network.adjacency().toarray()[held.sources, held.targets] == is_tie).all()
    assert not held.training.adjacency().toarray()[held.sources, held.targets].any()
    chances = random.choice([0.1, 0.2, 0.3], len(is_tie)) + 0.1 * is_tie
    wins = stats.mannwhitneyu(chances[is_tie], chances[~is_tie]).statistic
    assert held.score(chances).auc == pytest.approx(wins / is_tie.sum() / (~is_tie).sum())
    flat = held.score(np.full(len(is_tie), held.training.n_edges / (240 * 239 / 2)))
    assert flat.log_likelihood == pytest.approx(flat.baseline_log_likelihood)


@pytest.mark.parametrize("directed", [False, True])
def test_each_pair_is_drawn_at_its_probability_however_high(directed):
    weights = np.array([[1, 0], [1, 0], [0.5, 0.5], [0.1, 0.9]])
    left, seen = weights @ [[0.95, 0.05], [0.4 if directed else 0.05, 0.6]], np.zeros((4, 4), int)
    for seed in range(1500):
        seen[*draw_ties(left, weights, directed, seed, Progress()).T] += 1
    chances = (left @ weights.T) * (1 - np.eye(4) if directed else np.triu(np.ones((4, 4)), 1))
    assert np.abs(seen - 1500 * chances).max() < 4 * np.sqrt(1500 / 4)
    assert not seen[chances == 0].any()


def test_a_fit_predicts_simulates_and_fits_its_own_model():
    network, _ = mixed_network(200, ASSORTATIVE, directed=False)
    fit = blockfit.mmsb(network, 3)
    chances = dense(fit) @ fit.block_matrix @ dense(fit).T
    predicted = blockfit.predict(fit, pairs=[(1, other) for other in range(2, 201)]).tables["predictions"]
    assert predicted["probability"].to_numpy() == pytest.approx(chances[0, 1:], abs=0.006)
    drawn = blockfit.simulate(fit, n_simulations=30, output="statistics").mean_statistics
    assert sum(drawn.values()) == pytest.approx(network.n_edges, rel=0.02)
    assert "degree" in blockfit.gof(fit, n_simulations=5).statistics


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    network = blockfit.simulate(
        block_sizes=[100] * 50, block_matrix=(0.08 * np.eye(50) + 2e-4).tolist()
    ).drawn_network()
    fits = []
    for threads in ("1", "3"):
        monkeypatch.setenv("BLOCKFIT_THREADS", threads)
        fits.append(blockfit.mmsb(network, 50, max_iterations=1))
    assert fits[0].tables["memberships"].equals(fits[1].tables["memberships"])


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("ties", [[(0, 1)], list(itertools.combinations(range(5), 2)), [(0, 1), (0, 2), (0, 3)]])
def test_tiny_networks_give_proper_weights(ties, width):
    fit = blockfit.mmsb(Network.from_ties(5, *np.array(ties).T, directed=False), width, held_out=0.5)
    assert dense(fit).sum(axis=1) == pytest.approx(1, abs=0.01 * width)
    assert 0 < np.max(fit.block_matrix) <= 1


def test_more_communities_than_nodes_are_refused():
    with pytest.raises(InputError, match="only 240 nodes"):
        blockfit.mmsb(blockfit.example_network(), 241)
