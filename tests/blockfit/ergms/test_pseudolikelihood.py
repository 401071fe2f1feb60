from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import Network
from blockfit.ergms.pseudolikelihood import census, shortcut
from tests.blockfit.ergms import dense
from tests.blockfit.ergms.dense import column


def mple(network, formula, **options):
    return blockfit.ergm(network, formula, method="mple", std_errors="jackknife", **options)


@pytest.mark.parametrize("directed", [False, True])
def test_equals_a_dense_logistic_regression(directed):
    network = dense.random_network(25, 0.2, directed, 3)
    terms = [
        "edges",
        'nodefactor("g")',
        'absdiff("x")',
        'edgecov("w")',
        'gwesp(0.7, fixed=TRUE, type="OTP")',
        "twopath",
    ]
    estimates, errors, value = dense.logistic_regression(
        *dense.change_statistics(network, dense.statistics_of(network, terms))
    )
    fit = mple(network, " + ".join(terms))
    assert column(fit.coefficients) == pytest.approx(estimates, abs=1e-8)
    assert column(fit.coefficients, "naive_std_error") == pytest.approx(errors, rel=1e-5)
    assert fit.log_pseudolikelihood == pytest.approx(value)
    assert (fit.log_likelihood, fit.aic, fit.bic) == (None, None, None)


def test_an_offset_is_held_at_its_value():
    network = dense.random_network(25, 0.2, False, 3)
    rows, tied = dense.change_statistics(network, dense.statistics_of(network, ["edges", "triangle", 'nodecov("x")']))
    estimates, _, _ = dense.logistic_regression(rows[:, [0, 2]], tied, offset=0.3 * rows[:, 1])
    fit = mple(network, 'edges + offset(triangle) + nodecov("x")', offset_coefficients=[0.3])
    assert column(fit.coefficients) == pytest.approx([estimates[0], 0.3, estimates[1]])
    assert fit.n_parameters == 2
    with pytest.raises(blockfit.InputError, match="one value for each offset"):
        mple(network, "edges + offset(triangle)")


@pytest.mark.parametrize("factor", [1e-9, 1e6, 1e12])
def test_rescaling_a_covariate_changes_only_its_coefficient(factor):
    network = dense.random_network(40, 0.2, False, 1)
    scaled = replace(network, attributes={"x": network.attributes["x"] * factor})
    before, after = (column(mple(each, 'edges + nodecov("x") + triangle').coefficients) for each in (network, scaled))
    assert after * [1, factor, 1] == pytest.approx(before, rel=1e-7)


def test_a_covariate_far_from_zero_is_not_taken_for_the_intercept():
    network = dense.random_network(40, 0.2, False, 1)
    shifted = replace(network, attributes={"x": network.attributes["x"] + 2020})
    before, after = (column(mple(each, 'edges + nodecov("x")').coefficients) for each in (network, shifted))
    assert after[1] == pytest.approx(before[1], rel=1e-5)


def test_collinear_terms_are_named_and_the_rest_is_fitted():
    network = dense.random_network(30, 0.2, False, 1)
    fit = mple(network, 'edges + nodefactor("g", levels=TRUE) + kstar(1)')
    assert "collinear with 'edges', 'nodefactor.g.a', 'nodefactor.g.b'" in fit.coefficients[3].note
    assert "collinear with 'edges'" in fit.coefficients[4].note
    expected = mple(network, 'edges + nodefactor("g", levels=1:2)')
    assert column(fit.coefficients[:3]) == pytest.approx(column(expected.coefficients))
    assert fit.aic == pytest.approx(expected.aic)


def test_separation_by_one_term_leaves_the_others_their_exact_estimates():
    ties = [(0, 1), (0, 3), (1, 2), (2, 5), (4, 5)]
    fit = mple(
        Network.from_ties(6, *zip(*ties, strict=True), directed=False, side=[0, 1] * 3), 'edges + nodematch("side")'
    )
    assert fit.coefficients[0].estimate == pytest.approx(np.log(5 / 4))
    assert fit.coefficients[1].estimate is None
    assert "minus infinity" in fit.coefficients[1].note
    assert "nodematch.side" in fit.warnings[0]


def test_separation_by_two_terms_together_names_both():
    network = dense.random_network(30, 0.4, False, 1)
    g = network.attributes["g"].to_numpy()
    inside = g[network.sources] == g[network.targets]
    network = replace(network, sources=network.sources[inside], targets=network.targets[inside])
    edges, match, difference = mple(network, 'edges + nodematch("g") + absdiff("x")').coefficients
    assert "minus infinity" in edges.note
    assert "plus infinity" in match.note
    rows, tied = dense.change_statistics(network, dense.statistics_of(network, ['nodematch("g")', 'absdiff("x")']))
    estimates, errors, _ = dense.logistic_regression(rows[rows[:, 0] == 1], tied[rows[:, 0] == 1])
    assert (difference.estimate, difference.std_error) == pytest.approx((estimates[1], errors[1]), rel=1e-5)


def test_separation_by_a_threshold_on_a_continuous_covariate():
    x = np.random.default_rng(1).random(20)
    network = Network.from_ties(20, *np.nonzero(abs(x[:, None] - x) < 0.3), directed=False, x=x)
    edges, difference = mple(network, 'edges + absdiff("x")').coefficients
    assert "plus infinity" in edges.note
    assert "minus infinity" in difference.note


def test_sampled_pairs_are_declared_and_their_noise_is_in_the_errors(monkeypatch):
    network = dense.random_network(600, 0.01, False, 1)
    network = replace(network, attributes={"x": pl.Series(np.random.default_rng(1).random(600))})
    exact = blockfit.ergm(network, 'edges + absdiff("x")')
    assert not exact.warnings
    monkeypatch.setattr(shortcut, "MOST_ROWS", 1000)
    monkeypatch.setattr(shortcut, "LEAST_SAMPLE", 1000)
    monkeypatch.setattr(census, "MOST_CELLS", 1000)
    fits = [blockfit.ergm(network, 'edges + absdiff("x")', seed=seed) for seed in range(30)]
    assert "was sampled and weighted" in fits[0].warnings[0]
    shifts = np.array([column(fit.coefficients) for fit in fits]) - column(exact.coefficients)
    added = np.sqrt(column(fits[0].coefficients, "std_error") ** 2 - column(exact.coefficients, "std_error") ** 2)
    assert (abs(shifts.mean(axis=0)) < 0.6 * added).all()
    assert shifts.std(axis=0)[1] == pytest.approx(added[1], rel=0.4)


@pytest.mark.parametrize("reach", [10, 0.2, 0.02], ids=["weak", "strong", "very strong"])
def test_rounded_attributes_are_declared_and_move_no_estimate_by_a_hundredth_of_its_error(reach, monkeypatch):
    random = np.random.default_rng(1)
    x = random.lognormal(size=1500) if reach > 1 else random.random(1500)
    tied = np.triu(random.random((1500, 1500)) < 0.02 * np.exp(-abs(x[:, None] - x) / reach))
    network = Network.from_ties(1500, *np.nonzero(tied), directed=False, x=x)
    exact = mple(network, 'edges + absdiff("x") + nodecov("x") + triangle')
    monkeypatch.setattr(shortcut, "MOST_ROWS", 1000)
    monkeypatch.setattr(shortcut, "LEAST_SAMPLE", 500_000)
    fit = mple(network, 'edges + absdiff("x") + nodecov("x") + triangle')
    (warning,) = (warning for warning in fit.warnings if "too varied" in warning)
    assert "rounded to 1/64" in warning
    shifts = column(fit.coefficients) - column(exact.coefficients)
    assert (abs(shifts) < column(exact.coefficients, "naive_std_error") / 100).all()


def test_godambe_errors_undo_the_double_counting_of_mutual():
    """The MPLE of edges + mutual is the MLE, whose exact variance follows from the counts of the three dyad states."""
    network = dense.random_network(60, 0.3, True, 2)
    mutual, asymmetric = blockfit.statistics(network, "mutual + asymmetric").values()
    exact = np.sqrt(1 / mutual + 4 / asymmetric + 1 / (60 * 59 / 2 - mutual - asymmetric))
    fit = blockfit.ergm(network, "edges + mutual", method="mple", error_draws=600)
    assert "Godambe" in fit.std_error_method
    assert fit.coefficients[1].std_error == pytest.approx(exact, rel=0.1)
    assert fit.coefficients[1].naive_std_error == pytest.approx(exact / np.sqrt(2), rel=0.01)


def test_separation_by_one_pair_among_millions():
    ends = np.random.default_rng(1).integers(3000, size=(2, 3000))
    network = Network.from_ties(3000, [0, *ends[0]], [1, *ends[1]], directed=False, home=[0, 0, *range(2, 3000)])
    edges, match = blockfit.ergm(network, 'edges + nodematch("home")').coefficients
    assert "plus infinity" in match.note
    assert edges.estimate == pytest.approx(np.log((network.n_edges - 1) / (3000 * 2999 / 2 - network.n_edges)))


@pytest.mark.parametrize("offset", [-30, -100, -1000])
def test_an_offset_can_rule_pairs_out(offset):
    side = np.arange(60) % 2
    tied = (np.random.default_rng(1).random((60, 60)) < 0.05) & (side[:, None] < side)
    network = Network.from_ties(60, *np.nonzero(tied), directed=False, side=side)
    fit = blockfit.ergm(network, 'edges + offset(nodematch("side"))', offset_coefficients=[offset])
    assert fit.coefficients[0].estimate == pytest.approx(np.log(tied.sum() / (900 - tied.sum())))
