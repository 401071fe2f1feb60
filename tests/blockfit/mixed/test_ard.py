import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import blockfit
from blockfit import InputError, Progress
from blockfit.mixed.ard import ArdOptions, fit_ard
from tests.blockfit.mixed.planted import dense, lined_up, survey_of

MATRIX = np.array([[0.004, 0.06, 0.004], [0.04, 0.004, 0.004], [0.004, 0.01, 0.05]])


def planted(n_rows=3000, n_groups=30, matrix=MATRIX, shape=None, unanswered=0.0, own_groups=True):
    """A census: the respondents are the groups' members."""
    random = np.random.default_rng(2)
    groups = np.arange(n_rows) % n_groups
    weights = random.gamma(random.dirichlet([0.15] * 3, n_groups)[groups] + 0.05) + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    sizes, factors = np.bincount(groups), random.gamma(shape, 1 / shape, n_rows) if shape else np.ones(n_rows)
    mixes = np.array([weights[groups == group].mean(axis=0) for group in range(n_groups)])
    counts = random.poisson(factors[:, None] * (weights @ matrix @ mixes.T) * sizes)
    missing = random.random(counts.shape) < unanswered * np.linspace(0, 2, n_groups)
    return survey_of(counts, sizes, missing, groups if own_groups else None), weights, mixes, factors


def test_members_identify_a_matrix_that_is_far_from_diagonal():
    survey, truth, mixes, _ = planted()
    fit = blockfit.ard_mmsb(survey, 3, degree_corrected=False)
    weights, matrix, order = lined_up(fit, truth)
    assert fit.identified_by == "members"
    assert np.abs(weights - truth).mean() < 0.05
    assert matrix == pytest.approx(MATRIX, abs=0.005)
    assert dense(fit, "group_memberships")[:, order] == pytest.approx(mixes, abs=0.05)


def test_without_members_the_product_is_recovered_despite_gaps_and_uneven_degrees():
    diagonal = 0.06 * np.eye(3) + 0.003
    survey, truth, mixes, factors = planted(matrix=diagonal, shape=3, unanswered=0.25, own_groups=False)
    fit = blockfit.ard_mmsb(survey, 3, concentration=0.4)  # about the truth's: only the prior says how pure rows are
    weights, matrix, order = lined_up(fit, truth)
    assert fit.identified_by == "prior"
    assert "only the product" in fit.warnings[0]
    assert np.abs(weights - truth).mean() < 0.07
    assert dense(fit, "group_memberships")[:, order] @ matrix.T == pytest.approx(mixes @ diagonal.T, abs=0.007)
    assert fit.degree_shape == pytest.approx(3, rel=0.2)
    assert np.corrcoef(fit.tables["blocks"]["degree_factor"], factors)[0, 1] > 0.9


@pytest.mark.parametrize("n_rows", [150, 4200])
def test_the_bound_is_that_of_a_sum_over_all_cells_and_never_falls_without_momentum(n_rows, monkeypatch):
    monkeypatch.setattr("blockfit.mixed.momentum._GREATEST_PUSH", 1)
    survey, *_ = planted(n_rows, 10, MATRIX * 1500 / n_rows, unanswered=0.2, own_groups=False)
    options = ArdOptions(n_communities=3, concentration=3, degree_corrected=False, tolerance=0, max_iterations=40)
    fit = fit_ard(survey, options, 1, Progress())
    assert np.diff(fit.lower_bound).min() > -1e-6
    both = fit.posteriors, fit.group_posteriors
    weights = [np.exp(special.digamma(each) - special.digamma(each.sum(axis=1, keepdims=True))) for each in both]
    means = [each / each.sum(axis=1, keepdims=True) for each in both]
    counts = survey.counts.toarray()
    cells = counts * np.log(weights[0] @ fit.matrix @ weights[1].T * survey.sizes) - special.gammaln(counts + 1)
    cells -= means[0] @ fit.matrix @ means[1].T * survey.sizes
    divergence = -sum(stats.dirichlet.entropy(row) + np.log(2) for row in np.vstack(both))  # the priors are uniform
    pairs = n_rows * survey.sizes.sum() / (3 * counts.sum())
    prior = (np.where(np.eye(3), 1, 0.01) * np.log(fit.matrix) - pairs * fit.matrix).sum()
    slow = cells[survey.missing.toarray() == 0].sum() - divergence + prior
    assert 0 < slow - fit.lower_bound[-1] < 1e-5 * abs(slow)  # the counts' allocation is a step behind


def test_the_check_passes_the_true_model_and_catches_uneven_degrees():
    survey, *_ = planted(1000, 10, shape=2, unanswered=0.1)
    good, bad = (
        blockfit.gof(blockfit.ard_mmsb(survey, 3, degree_corrected=on), n_simulations=40) for on in (True, False)
    )
    assert good.verdict.startswith("Nothing fits clearly badly")
    assert "misses overdispersion" in bad.verdict
    answers = survey.counts.toarray()[survey.missing.toarray()[:, 9] == 0, 9]
    observed = [good.statistics[name][9].observed for name in ("group_totals", "zeros", "overdispersion")]
    assert observed == pytest.approx([answers.sum(), (answers == 0).sum(), answers.var() / answers.mean()])
    assert sum(row.observed for row in good.statistics["row_totals"]) == 1000


@pytest.mark.parametrize("directed", [False, True])
def test_aggregate_counts_ties_and_its_tables_are_the_same_survey(directed):
    network = blockfit.example_network(directed=directed)
    tables = blockfit.aggregate(network, "classroom").tables
    survey = blockfit.read_survey(tables["counts"], tables["groups"])
    assert (survey.counts.toarray() == network.adjacency().toarray().reshape(240, 12, 20).sum(axis=2)).all()
    direct = blockfit.ard_mmsb(network, 4, groups="classroom")
    assert blockfit.ard_mmsb(survey, 4).tables["memberships"].equals(direct.tables["memberships"])
    drawn = blockfit.simulate(direct, n_simulations=20, output="statistics").mean_statistics
    assert sum(drawn.values()) == pytest.approx(network.n_edges, rel=0.05)


def test_a_sample_s_fit_predicts_among_its_respondents():
    fit = blockfit.ard_mmsb(blockfit.example_network(), 12, groups="classroom", sample=0.5)
    nodes = fit.tables["blocks"]["node"]
    assert len(nodes) == 120
    likeliest = blockfit.predict(fit, nodes=[nodes[0]], top=2).tables["predictions"]
    assert (likeliest["target"].cast(pl.Int64) <= 20).all()


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    fits = []
    for threads in ("1", "3"):
        monkeypatch.setenv("BLOCKFIT_THREADS", threads)
        fits.append(blockfit.ard_mmsb(planted(4200)[0], 3, max_iterations=4))
    assert fits[0].result == fits[1].result
    assert fits[0].tables["memberships"].equals(fits[1].tables["memberships"])


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("counts", [np.eye(3), np.ones((4, 3)), np.diag([5, 0, 0]), np.full((3, 3), 10**6)])
def test_degenerate_surveys_give_proper_weights(counts, width):
    fit = blockfit.ard_mmsb(survey_of(counts, [5, 5, 9], own_groups=np.arange(len(counts)) % 2), width)
    assert dense(fit).sum(axis=1) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [({"groups": "gender"}, "at most 2"), ({"groups": "clasroom"}, "Did you mean 'classroom'"), ({}, "in `groups`")],
)
def test_faulty_requests_are_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        blockfit.ard_mmsb(blockfit.example_network(), 3, **spec)
