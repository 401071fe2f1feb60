import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp, softmax

import blockfit
from blockfit import BlockfitError, InputError, Network, Progress
from blockfit.errors import DegeneracyError
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column

GWESP = 'gwesp(0.7, fixed=TRUE, type="OTP")'
RING = Network.from_ties(6, range(6), [1, 2, 3, 4, 5, 0], directed=False)  # has the fewest 2-stars that 6 ties can


@pytest.mark.parametrize(
    ("network", "terms"),
    [
        (dense.random_network(5, 0.55, False, 8), ["edges", GWESP]),
        (dense.random_network(4, 0.5, True, 4), ["edges", "mutual", 'nodeocov("x")']),
    ],
)
def test_the_exact_method_equals_a_sum_over_all_graphs(network, terms):
    statistics = dense.statistics_of(network, terms)
    every = np.array([statistics(matrix) for matrix in dense.all_graphs(network.n_nodes, network.directed)])
    observed = statistics(dense.adjacency(network))
    best = optimize.minimize(lambda values: logsumexp((every - observed) @ values), np.zeros(len(terms)), tol=1e-10)
    fit = blockfit.ergm(network, " + ".join(terms), method="exact")
    assert column(fit.coefficients) == pytest.approx(best.x, abs=1e-4)
    assert fit.log_likelihood == pytest.approx(-best.fun)
    covariance = np.cov(every.T, aweights=softmax(every @ best.x), ddof=0)
    assert column(fit.coefficients, "std_error") == pytest.approx(np.sqrt(np.diag(np.linalg.inv(covariance))), rel=1e-3)

    rows = fit.tables["distribution"].drop("block", "probability").to_numpy()
    assert {tuple(row[:-1].round(5)): row[-1] for row in rows} == Counter(map(tuple, every.round(5)))
    first, second, entropy = fit.tables["entropy"].row(700)
    assert entropy == pytest.approx(stats.entropy(softmax(every @ [first, second, *best.x[2:]])), rel=1e-3)


def test_the_exact_method_proves_that_no_mle_exists():
    fit = blockfit.ergm(RING, "edges + kstar(2)", method="exact")
    assert all(coefficient.estimate is None for coefficient in fit.coefficients)
    direction = np.array(list(fit.diagnostics.nonexistence_direction.values()))
    heights = (fit.tables["distribution"].select("edges", "kstar2").to_numpy() - [6, 6]) @ direction
    assert heights.max() < 1e-6
    assert heights.min() < -0.1
    with pytest.raises(InputError, match="MLE does not exist"):
        blockfit.simulate(fit)


def test_the_monte_carlo_mle_does_not_invent_a_maximum():
    with pytest.raises(BlockfitError, match="kstar2"):
        blockfit.ergm(RING, "edges + kstar(2)")


def test_the_exact_method_states_its_limit():
    with pytest.raises(InputError, match="up to 8 nodes, or 5 if directed"):
        blockfit.ergm(dense.random_network(6, 0.3, True, 1), "edges", method="exact")


def small_blocks(directed, n_blocks=12):
    size = 4 if directed else 6
    formula, coefficients = (
        ("edges + mutual + ttriple", [-1.2, 1, 0.3]) if directed else (f"edges + {GWESP}", [-1.2, 0.5])
    )
    nodes = {"n_nodes": n_blocks * size, "attributes": {"team": [k // size for k in range(n_blocks * size)]}}
    drawn = blockfit.simulate(
        **nodes, directed=directed, blocks="team", formula=formula, coefficients=coefficients, scope="within"
    )
    return drawn.drawn_network(), formula


@pytest.mark.parametrize("directed", [False, True])
def test_the_monte_carlo_mle_is_the_exact_one_within_its_stated_errors(directed):
    network, formula = small_blocks(directed, n_blocks=5)
    exact = blockfit.hergm(network, formula, blocks="team", method="exact").within
    fits = [blockfit.hergm(network, formula, blocks="team", method="mle", seed=seed).within for seed in range(8)]
    scores = [
        (column(f.coefficients) - column(exact.coefficients)) / column(f.coefficients, "monte_carlo_error")
        for f in fits
    ]
    likelihood_scores = [(fit.log_likelihood - exact.log_likelihood) / fit.log_likelihood_error for fit in fits]
    for each in (scores, likelihood_scores):
        assert 0.4 < np.sqrt(np.mean(np.square(each))) < 1.8
    errors = column(fits[0].coefficients, "std_error")
    assert errors == pytest.approx(column(exact.coefficients, "std_error"), rel=0.12)
    assert (column(fits[0].coefficients, "monte_carlo_error") <= 0.05 * errors).all()
    assert max(term.r_hat for term in fits[0].diagnostics.mixing) <= 1.05


def test_a_count_at_its_minimum_is_minus_infinity_and_the_rest_is_the_constrained_mle():
    graphs = blockfit.ergm(RING, "edges + triangle", method="exact").tables["distribution"].filter(triangle=0)
    best = optimize.minimize_scalar(
        lambda value: logsumexp(value * (graphs["edges"].to_numpy() - 6), b=graphs["graphs"])
    )
    fit = blockfit.ergm(RING, "edges + triangle")
    edges, triangle = fit.coefficients
    assert "minus infinity" in triangle.note
    assert edges.estimate == pytest.approx(best.x, abs=4 * edges.monte_carlo_error)
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=4 * fit.log_likelihood_error)


def test_long_chains_make_contrastive_divergence_the_mle():
    network, formula = small_blocks(False, n_blocks=8)
    exact = blockfit.hergm(network, formula, blocks="team", method="exact").within.coefficients
    fit = blockfit.hergm(network, formula, blocks="team", method="cd", cd_moves=40, monte_carlo_tolerance=0.08).within
    assert (abs(column(fit.coefficients) - column(exact)) < 4 * column(fit.coefficients, "monte_carlo_error")).all()
    assert column(fit.coefficients, "std_error") == pytest.approx(column(exact, "std_error"), rel=0.2)
    assert fit.log_likelihood is None


def test_the_p1_model_equals_its_exact_multinomial_likelihood():
    network = dense.random_network(10, 0.45, True, 5)
    matrix, (i, j) = dense.adjacency(network), np.triu_indices(10, 1)

    def minus_log_likelihood(values):
        odds = values[0] + np.append(0, values[2:11])[:, None] + np.append(0, values[11:])
        states = np.array([0 * i, odds[i, j], odds[j, i], odds[i, j] + odds[j, i] + values[1]])
        return (logsumexp(states, axis=0) - states[matrix[i, j] + 2 * matrix[j, i], np.arange(len(i))]).sum()

    best = optimize.minimize(minus_log_likelihood, np.zeros(20))
    fit = blockfit.ergm(network, "edges + mutual + sender + receiver")
    assert column(fit.coefficients) == pytest.approx(best.x, abs=1e-3)
    assert fit.log_likelihood == pytest.approx(-best.fun)


@pytest.mark.parametrize("n_nodes", [30, 400], ids=["pairs visited", "pairs counted"])
def test_independent_dyads_have_the_likelihood_of_their_four_states(n_nodes):
    network = dense.random_network(n_nodes, 8 / n_nodes, True, 5)
    network = replace(network, pairs=network.pairs[:: n_nodes // 10])
    g, x = (network.attributes[name].to_numpy() for name in "gx")
    w, matrix, (i, j) = np.zeros((n_nodes, n_nodes)), dense.adjacency(network), np.triu_indices(n_nodes, 1)
    w[network.pairs["source"], network.pairs["target"]] = network.pairs["w"]

    def arc(i, j):
        return np.c_[np.ones(len(i)), g[j] == "b", g[j] == "c", x[i], w[i, j], 0 * i]

    one_way = np.eye(6)[5]
    states = np.array([0 * arc(i, j), arc(i, j) + one_way, arc(j, i) + one_way, arc(i, j) + arc(j, i)])
    states -= states[matrix[i, j] + 2 * matrix[j, i], np.arange(len(i))]
    fit = blockfit.ergm(network, 'edges + nodeifactor("g") + nodeocov("x") + edgecov("w") + asymmetric')
    energies = states @ column(fit.coefficients)
    chances = softmax(energies, axis=0)[..., None]
    means = (chances * states).sum(axis=0)
    information = np.einsum("sdi,sdj->ij", chances * (states - means), states - means)
    assert means.sum(axis=0) == pytest.approx(0, abs=1e-3)
    assert fit.log_likelihood == pytest.approx(-logsumexp(energies, axis=0).sum())
    assert column(fit.coefficients, "std_error") == pytest.approx(np.sqrt(np.diag(np.linalg.inv(information))))


def test_dyads_too_varied_to_count_are_rounded_and_declared():
    random = np.random.default_rng(1)
    ends = random.integers(6000, size=(2, 9000))
    network = Network.from_ties(6000, *np.c_[ends, ends[::-1, :2000]], directed=True, x=random.random(6000))
    fit = blockfit.ergm(network, 'edges + mutual + nodeocov("x")')
    assert "rounded to 1/64" in fit.warnings[0]
    assert abs(fit.coefficients[2].z) < 3


def test_a_degenerate_model_ends_with_the_term_and_a_remedy():
    corners = 3 * np.arange(40)
    triangles = Network.from_ties(
        200,
        [*corners, *corners, *corners + 1, *range(120, 199)],
        [*corners + 1, *corners + 2, *corners + 2, *range(121, 200)],
        directed=False,
    )
    with pytest.raises(DegeneracyError, match=r"'triangle'.*gwesp"):
        blockfit.ergm(triangles, "edges + triangle")


@pytest.mark.parametrize("method", ["mle", "auto"])
def test_an_interrupted_fit_resumes_to_the_same_result_and_its_progress_moves(method):
    class Interrupted(Progress):
        def __init__(self):
            self.saved, self.offers, self.fractions = {}, 0, []

        def report(self, stage, fraction, **live):
            self.fractions += [fraction] * (stage == "maximum likelihood")

        def checkpoint(self, name, state):
            self.saved[name], self.offers = state(), self.offers + 1
            if self.offers == 3:
                raise KeyboardInterrupt

        def restore(self, name):
            return self.saved.get(name)

    network, formula = blockfit.example_network(), "edges + gwesp(0.5)"
    options, progress = {"blocks": "classroom", "method": method, "log_likelihood": False}, Interrupted()
    with pytest.raises(KeyboardInterrupt):
        blockfit.hergm(network, formula, progress=progress, **options)
    resumed = blockfit.hergm(network, formula, progress=progress, **options)
    assert resumed.result == blockfit.hergm(network, formula, **options).result
    assert progress.offers == resumed.within.diagnostics.iterations + 1
    assert progress.fractions == sorted(progress.fractions)
    assert progress.fractions[-1] > 0.2


def test_fits_are_ranked_by_likelihood_and_never_by_pseudolikelihood():
    network = blockfit.example_network()
    plain, better = blockfit.ergm(network, "edges"), blockfit.ergm(network, 'edges + nodematch("classroom")')
    pairs, ties = math.comb(240, 2), network.n_edges
    assert plain.bic == pytest.approx(
        math.log(pairs) - 2 * (ties * math.log(ties / pairs) + (pairs - ties) * math.log(1 - ties / pairs))
    )
    same = blockfit.hergm(network, "edges", blocks="classroom", method="mle")
    ranked = blockfit.compare(plain, better, same).fits
    assert [fit.aic_difference for fit in ranked] == pytest.approx([0, 0, plain.aic - better.aic], abs=1e-6)
    with pytest.raises(InputError, match="no likelihood"):
        blockfit.compare(plain, blockfit.ergm(network, "edges + triangle", method="mple", std_errors="jackknife"))
    with pytest.raises(InputError, match="different networks"):
        blockfit.compare(plain, blockfit.ergm(RING, "edges"))


def test_no_mutual_tie_leaves_edges_the_mle_of_three_dyad_states():
    network = Network.from_ties(
        40, *np.nonzero(np.triu(np.random.default_rng(1).random((40, 40)) < 0.05)), directed=True
    )
    edges, mutual = blockfit.ergm(network, "edges + mutual").coefficients
    assert "minus infinity" in mutual.note
    exact = np.log(network.n_edges / 2 / (780 - network.n_edges))
    assert edges.estimate == pytest.approx(exact)
