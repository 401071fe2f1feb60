import itertools

import numpy as np
import pytest
from scipy import sparse, stats

import blockfit
from blockfit import InputError, Network, Progress
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.mixed.held_out import HeldOut
from blockfit.mixed.pairs import SparseRates, draw_ties
from blockfit.network.sampling import as_reported
from tests.blockfit.mixed.planted import STRUCTURES, dense, judged, lined_up, mixed_network

ASSORTATIVE = np.diag([0.3, 0.4, 0.2]) + 0.01


@pytest.mark.parametrize(
    ("shape", "directed", "spec"),
    [("assortative", False, {"structure": "assortative"}), ("cyclic", True, {}), ("core and periphery", False, {})],
)
def test_weights_and_the_matrix_are_recovered(shape, directed, spec):
    network, truth = mixed_network(500, matrix := 0.2 * STRUCTURES[shape] / (1 + directed), directed)
    fit = blockfit.mmsb(network, 3, max_iterations=500, **spec)
    weights, _, order = lined_up(fit, truth)
    error, covered = judged(fit, order, matrix)
    assert np.abs(weights - truth).mean() < 0.12
    assert error < 0.15
    assert covered.mean() > 0.6
    assert fit.concentration == pytest.approx(0.9, abs=0.4)
    assert fit.held_out.log_likelihood > fit.held_out.baseline_log_likelihood
    bridges = [int(bridge.node) - 1 for bridge in fit.bridges]
    assert truth[bridges].max(axis=1).mean() < 0.62 < truth.max(axis=1).mean()


@pytest.mark.parametrize(
    ("directed", "matrix"), [(False, ASSORTATIVE / 2), (True, ASSORTATIVE / 3), (False, 0.5 + 0.4 * np.eye(2))]
)
def test_the_pairs_of_silent_nodes_are_left_out(directed, matrix):
    network, truth = mixed_network(160 if matrix.min() > 0.3 else 500, matrix, directed)
    seen = as_reported(network, np.random.default_rng(0).random(network.n_nodes) < 0.5, among_respondents=False)
    fit = blockfit.mmsb(seen, len(matrix), max_iterations=500)
    assert judged(fit, lined_up(fit, truth)[2], matrix)[0] < 0.2
    assert blockfit.simulate(fit, impute=True).drawn_network().n_edges == pytest.approx(network.n_edges, rel=0.05)


def test_a_dense_network_is_fitted_as_bernoulli():
    network, truth = mixed_network(160, matrix := 0.5 + 0.4 * np.eye(2), directed=False)
    fit = blockfit.mmsb(network, 2, max_iterations=500)
    assert lined_up(fit, truth)[1] == pytest.approx(matrix, abs=0.05)


def test_so_is_one_with_hubs():
    random, matrix = np.random.default_rng(2), 0.8 * STRUCTURES["disassortative"]
    truth = random.dirichlet([0.3] * 3, 200)
    scaled = truth * random.uniform(0.6, 1.4, (200, 1))
    ties = np.nonzero(np.triu(random.random((200, 200)) < scaled @ matrix @ scaled.T))
    fit = blockfit.mmsb(Network.from_ties(200, *ties, directed=False), 3, max_iterations=300)
    assert judged(fit, lined_up(fit, truth)[2], matrix)[0] < 0.12
    assert np.corrcoef(fit.tables["blocks"]["degree_factor"], scaled.sum(axis=1))[0, 1] > 0.85


def test_hubs_at_the_cap_are_reported():
    network, _ = mixed_network(150, 0.6 * STRUCTURES["assortative"], False, 1, hubs=0.7)
    assert any("at its cap" in warning for warning in blockfit.mmsb(network, 3, max_iterations=40).warnings)


@pytest.mark.parametrize("directed", [False, True])
def test_hubs_hide_no_communities_and_keep_their_degrees(directed):
    random, blocks = np.random.default_rng(0), np.arange(400) % 2
    sending, receiving = random.lognormal(-0.5, 1, (2, 400))
    chances = np.outer(sending, receiving if directed else sending) * np.where(blocks[:, None] == blocks, 0.06, 0.01)
    tied = random.random((400, 400)) < chances
    network = Network.from_ties(400, *np.nonzero(tied if directed else np.triu(tied)), directed=directed)
    fit = blockfit.mmsb(network, 2, max_iterations=150)
    assert adjusted_rand(fit.tables["blocks"]["block"].fill_null(0).to_numpy(), blocks) > 0.7
    drawn = blockfit.simulate(fit).drawn_network().adjacency()
    for axis in (0, 1):
        assert np.corrcoef(drawn.sum(axis=axis), network.adjacency().sum(axis=axis))[0, 1] > 0.9
    assert drawn.sum() == pytest.approx(network.adjacency().sum(), rel=0.1)


def test_the_number_of_communities_is_found_and_isolates_are_in_none():
    matrix = np.pad(0.2 * np.eye(5) + 0.005, (0, 1))
    network = blockfit.simulate(block_sizes=[50] * 5 + [3], block_matrix=matrix.tolist()).drawn_network()
    fit = blockfit.mmsb(network, "auto", structure="assortative")
    assert fit.n_communities == 5
    assert {4, 6} < {tried.n_communities for tried in fit.counts_tried}
    assert fit.tables["blocks"]["block"].null_count() == 3 == network.n_nodes - len(dense(fit))
    assert all(fit.plot(name).axes for name in ("counts_tried", "memberships"))
    assert blockfit.simulate(fit).mean_statistics["edges"] == pytest.approx(network.n_edges, rel=0.1)


def test_communities_that_overlap_too_much_for_blocks_are_found():
    random = np.random.default_rng(1)
    members = np.array(
        [np.isin(range(10), random.choice(10, 1 + 2 * (node % 2), replace=False)) for node in range(400)]
    )
    truth = members / members.sum(axis=1, keepdims=True)
    tied = np.triu(random.random((400, 400)) < 0.9 * truth @ truth.T)
    weights, _, _ = lined_up(
        blockfit.mmsb(Network.from_ties(400, *np.nonzero(tied), directed=False), 10, max_iterations=100), truth
    )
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


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_each_pair_is_drawn_at_its_probability_however_high(directed, is_sparse):
    weights = np.array([[1, 0], [1, 0], [0.5, 0.5], [0.1, 0.9]])
    matrix, rows = np.array([[0.95, 0.05], [0.4 if directed else 0.05, 0.6]]), sparse.csr_array(weights)
    left, rates, seen = weights @ matrix, SparseRates(rows, matrix, rows, Progress()), np.zeros((4, 4), int)
    for seed in range(1500):
        ties = rates.draw(directed, seed) if is_sparse else draw_ties(left, weights, directed, seed, Progress())
        seen[*ties.T] += 1
    chances = (left @ weights.T) * (1 - np.eye(4) if directed else np.triu(np.ones((4, 4)), 1))
    assert np.abs(seen - 1500 * chances).max() < 4 * np.sqrt(1500 / 4)
    assert not seen[chances == 0].any()


def test_a_fit_predicts_simulates_and_fits_its_own_model():
    network, _ = mixed_network(200, ASSORTATIVE, directed=False)
    fit = blockfit.mmsb(network, 3, max_iterations=100)
    scaled = dense(fit) * fit.tables["blocks"]["degree_factor"].to_numpy()[:, None]
    chances = scaled @ fit.block_matrix @ scaled.T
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
        fits.append(blockfit.mmsb(network, 50, max_iterations=2))
    assert fits[0].tables["memberships"].equals(fits[1].tables["memberships"])


@pytest.mark.parametrize("width", [1, 2, 5, "auto"])
@pytest.mark.parametrize("ties", [[(0, 1)], list(itertools.combinations(range(5), 2)), [(0, 1), (0, 2), (0, 3)]])
def test_tiny_networks_give_proper_weights(ties, width):
    fit = blockfit.mmsb(Network.from_ties(5, *np.array(ties).T, directed=False), width, held_out=0.5, max_iterations=20)
    assert dense(fit).sum(axis=1) == pytest.approx(1, abs=0.05)
    assert 0 < np.max(fit.block_matrix) <= 1


def test_more_communities_than_nodes_are_refused():
    with pytest.raises(InputError, match="only 240 nodes"):
        blockfit.mmsb(blockfit.example_network(), 241)
