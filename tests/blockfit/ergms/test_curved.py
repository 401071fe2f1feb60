import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit, logsumexp

import blockfit
from blockfit import InputError, Network
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column

TERMS = {False: ["gwdegree", "gwesp", "gwdsp", "gwnsp"], True: ["gwidegree", "gwodegree", "gwesp", "gwdsp", "gwnsp"]}


@pytest.fixture(scope="module")
def teams():
    nodes = {"n_nodes": 720, "attributes": {"team": [k // 6 for k in range(720)]}, "blocks": "team", "scope": "within"}
    return blockfit.simulate(**nodes, formula="edges + gwesp", coefficients=[-1.2, 0.45, 1.0], seed=3).drawn_network()


def partners(matrix):
    return np.bincount((matrix @ matrix)[np.triu(matrix) > 0], minlength=5)


def weights(values):
    return values[1] * np.array([dense.geometric(values[2], np.array(k)) for k in range(5)]) + values[0]


@pytest.fixture(scope="module")
def exact(teams):
    """The maximum of the likelihood as a sum over all graphs on six nodes."""
    every, counts = np.unique([partners(matrix) for matrix in dense.all_graphs(6, False)], axis=0, return_counts=True)
    observed = partners(dense.adjacency(teams))
    best = optimize.minimize(
        lambda values: 120 * logsumexp(every @ weights(values), b=counts) - observed @ weights(values), [-1, 0.3, 0.7]
    )
    scores = every @ optimize.approx_fprime(best.x, weights)
    best.errors = np.sqrt(
        np.diag(np.linalg.inv(120 * np.cov(scores.T, aweights=counts * np.exp(every @ weights(best.x)), ddof=0)))
    )
    return best


@pytest.mark.parametrize("written", ["gwesp", "gwesp(9)"])
@pytest.mark.parametrize("method", ["exact", "mle"])
def test_the_decay_is_that_of_the_exact_likelihood_from_any_start(teams, exact, method, written):
    fit = blockfit.hergm(teams, f"edges + {written}", blocks="team", method=method, monte_carlo_tolerance=0.1).within
    assert [row.term for row in fit.coefficients] == ["edges", "gwesp", "gwesp.decay"]
    slack = 1e-3 + 4 * np.nan_to_num(column(fit.coefficients, "monte_carlo_error"))
    assert (abs(column(fit.coefficients) - exact.x) < slack).all()
    assert fit.log_likelihood == pytest.approx(-exact.fun, abs=1e-4 + 4 * fit.log_likelihood_error)
    assert column(fit.coefficients, "std_error") == pytest.approx(exact.errors, rel=1e-3 if method == "exact" else 0.35)


def test_the_pseudolikelihood_is_maximised_over_the_decay_too(teams):
    parts = [teams.keep_nodes(np.arange(720) // 6 == team) for team in range(120)]
    rows, tied = map(np.concatenate, zip(*(dense.change_statistics(part, partners) for part in parts), strict=True))
    best = optimize.minimize(
        lambda values: -np.log(expit((2 * tied - 1) * (rows @ weights(values)))).sum(), [-1, 0.3, 0.7], tol=1e-8
    )
    fit = blockfit.hergm(teams, "edges + gwesp(3)", blocks="team", method="mple")
    assert column(fit.within.coefficients) == pytest.approx(best.x, abs=1e-3)
    assert fit.within.log_pseudolikelihood == pytest.approx(-best.fun)
    pair = blockfit.predict(fit, pairs=[("1", "2")]).tables["predictions"]["probability"][0]
    assert pair == pytest.approx(expit(rows[0] @ weights(best.x)), abs=1e-3)


@pytest.mark.parametrize(("directed", "term"), [(directed, term) for directed in TERMS for term in TERMS[directed]])
def test_a_decay_s_statistic_is_its_term_s_derivative(directed, term):
    options = {"coefficients": [0.0, 0.8], "burn_in": 0, "spacing": 1}
    drawn = blockfit.simulate(dense.random_network(12, 0.5, directed, 1), formula=term, **options)
    network, (name, decay) = drawn.drawn_network(), drawn.mean_statistics
    below, at, above = (sum(blockfit.statistics(network, f"{term}({a}, TRUE)").values()) for a in (0.799, 0.8, 0.801))
    assert decay == f"{name}.decay" == f"{term}{'.OTP' * (directed and 'degree' not in term)}.decay"
    assert list(drawn.mean_statistics.values()) == pytest.approx([at, (above - below) / 0.002], rel=1e-5)
    assert blockfit.statistics(network, f"{term}(0.8)") == pytest.approx({name: at})


@pytest.mark.parametrize("method", ["mple", "mle", "cd"])
def test_a_decay_that_the_data_do_not_identify_is_held_and_says_so(method):
    ends = np.random.default_rng(1).integers(400, size=(2, 700))
    options = {"method": method, "log_likelihood": False, "error_draws": 20, "monte_carlo_tolerance": 0.2}
    fit = blockfit.ergm(Network.from_ties(400, *ends, directed=False), "edges + gwesp(0.5)", **options)
    _, closure, decay = fit.coefficients
    assert decay.estimate is None
    assert "It is held at" in decay.note
    assert abs(closure.z) < 3
    assert any("gwesp.decay" in warning for warning in fit.warnings)


def test_a_negative_decay_and_one_inside_sizes_are_refused(teams):
    with pytest.raises(InputError, match="cannot be negative"):
        blockfit.simulate(teams, formula="gwesp", coefficients=[1, -1])
    with pytest.raises(InputError, match="inside N"):
        blockfit.hergm(teams, "edges + N(~gwesp)", blocks="team")
