import numpy as np
import pytest
from scipy.special import expit, softmax

import blockfit
from blockfit import Network, Progress
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model
from blockfit.ergms.pseudolikelihood import interactions
from blockfit.ergms.pseudolikelihood.regression import Solution
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column

GWESP = 'gwesp(0.7, fixed=TRUE, type="OTP")'


@pytest.mark.parametrize(
    ("n_nodes", "directed", "terms", "coefficients"),
    [
        (5, False, ["edges", 'nodecov("x")', GWESP, "gwdegree(0.4, fixed=TRUE)"], [-1, 0.3, 0.6, -0.5]),
        (5, False, ["edges", "cycle(4)", "triangle"], [0.2, -0.4, 0.5]),
        (4, True, ["edges", "mutual", GWESP, 'gwdsp(0.7, fixed=TRUE, type="OSP")'], [-1, 1.2, 0.5, -0.3]),
    ],
)
def test_the_mean_over_all_graphs_is_the_variance_of_the_score(n_nodes, directed, terms, coefficients):
    nodes = dense.random_network(n_nodes, 0.5, directed, 1)
    graphs, theta = list(dense.all_graphs(n_nodes, directed)), np.array(coefficients)
    statistics = np.array(list(map(dense.statistics_of(nodes, terms), graphs)))
    # Graphs come in binary order, so a bit of a graph's number is one pair's tie.
    numbers, bits = np.arange(len(graphs))[:, None], 1 << np.arange(len(dense.pairs_of(n_nodes, directed)))
    changes = statistics[numbers | bits] - statistics[numbers & ~bits]
    chances, weights = expit(changes @ theta), softmax(statistics @ theta)
    scores = (changes * ((numbers & bits > 0) - chances)[..., None]).sum(axis=1)
    hessians = changes.mT @ (changes * (chances * (1 - chances))[..., None])

    free = np.ones(len(theta), bool)
    estimate = Solution(theta, free, np.eye(len(theta)), 0 * theta, ~free)
    model, added = build_model(nodes, " + ".join(terms)), []
    for graph in graphs:
        network = Network.from_ties(n_nodes, *np.nonzero(graph), directed=directed)
        local = localize(type(model)(network, model.statistics, model.roles))
        by_group, matrix = interactions._added_variances(local, estimate, 1, 1, Progress())
        assert by_group.sum(axis=0) == pytest.approx(np.diag(matrix), abs=1e-12)
        added.append(matrix)
    assert np.tensordot(weights, hessians + added, 1) == pytest.approx(scores.T * weights @ scores, rel=1e-9)


def test_a_large_model_that_runs_away_from_the_data_gets_no_errors_and_a_warning():
    corners = np.random.default_rng(1).integers(1000, size=(1500, 3))
    ends = np.vstack([corners[:, [0, 1]], corners[:, [1, 2]], corners[:, [0, 2]]])
    fit = blockfit.ergm(Network.from_ties(1000, *ends.T, directed=False), f"edges + {GWESP}", method="mple")
    assert np.isnan(column(fit.coefficients, "std_error")).all()
    assert "The model is degenerate" in fit.warnings[0]


def test_ties_that_exclude_each_other_get_simulated_errors():
    """Among matchings the number of ties has the variance 1 / (1 / ties + 4 / isolates)."""
    network = Network.from_ties(6000, range(0, 4000, 2), range(1, 4000, 2), directed=False)
    fit = blockfit.ergm(network, "edges + offset(concurrent)", method="mple", offset_coefficients=[-100])
    assert fit.coefficients[0].std_error == pytest.approx(np.sqrt(1 / 2000 + 4 / 2000), rel=0.15)


def test_a_coefficient_that_rests_on_few_ties_is_not_missed_by_the_sample(monkeypatch):
    club = np.arange(1500) < 60
    formula, nodes = 'edges + nodecov("club"):nodematch("club") + mutual', {"club": club.astype(int).tolist()}
    drawn = blockfit.simulate(
        n_nodes=1500, attributes=nodes, directed=True, formula=formula, coefficients=[-6.5, 0.4, 5]
    )
    whole = blockfit.ergm(drawn.drawn_network(), formula, method="mple")
    monkeypatch.setattr(interactions, "_FIRST_SAMPLE", 500)
    sampled = blockfit.ergm(drawn.drawn_network(), formula, method="mple")
    assert "observed ties" in sampled.std_error_method
    assert sampled.coefficients[1].std_error == pytest.approx(whole.coefficients[1].std_error, rel=0.05)
    assert whole.coefficients[1].std_error < 0.97 * whole.coefficients[1].naive_std_error


def test_a_sample_of_ties_and_of_their_partners_gives_the_errors_that_simulation_does(monkeypatch):
    monkeypatch.setattr(interactions, "_FIRST_SAMPLE", 1000)
    monkeypatch.setattr(interactions, "_AMPLE_FREEDOM", 2000)
    formula = "edges + mutual + gwesp(0.2, fixed=TRUE)"
    drawn = blockfit.simulate(n_nodes=600, directed=True, formula=formula, coefficients=[-4.3, 1.5, 0.3])
    observed, simulated = (
        blockfit.ergm(drawn.drawn_network(), formula, method="mple", std_errors=how) for how in ("auto", "godambe")
    )
    assert "observed ties" in observed.std_error_method
    errors = column(observed.coefficients, "std_error")
    assert errors == pytest.approx(column(simulated.coefficients, "std_error"), rel=0.15)
    assert (errors[1:] > 1.2 * column(observed.coefficients[1:], "naive_std_error")).all()
