from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import InputError
from tests.blockfit.mixed.planted import STRUCTURES, dense, judged, lined_up, mixed_network, survey_of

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
    survey, truth, mixes, _ = planted(1500)
    fit = blockfit.ard_mmsb(survey, 3, degree_corrected=False, max_iterations=300)
    weights, matrix, order = lined_up(fit, truth)
    assert fit.identified_by == "members"
    assert np.abs(weights - truth).mean() < 0.07
    assert matrix == pytest.approx(MATRIX, abs=0.005)
    assert dense(fit, "group_memberships")[:, order] == pytest.approx(mixes, abs=0.07)


def test_without_members_the_product_is_recovered_despite_gaps_and_uneven_degrees():
    diagonal = 0.06 * np.eye(3) + 0.003
    survey, truth, mixes, factors = planted(matrix=diagonal, shape=3, unanswered=0.25, own_groups=False)
    fit = blockfit.ard_mmsb(survey, 3, max_iterations=200)
    weights, matrix, order = lined_up(fit, truth)
    assert (fit.identified_by, fit.block_matrix_low) == ("prior", None)
    assert "only the product" in fit.warnings[0]
    assert np.abs(weights - truth[survey.counts.sum(axis=1) > 0]).mean() < 0.07
    assert dense(fit, "group_memberships")[:, order] @ matrix.T == pytest.approx(mixes @ diagonal.T, abs=0.007)
    assert fit.degree_shape == pytest.approx(3, rel=0.2)
    assert np.corrcoef(fit.tables["blocks"]["degree_factor"], factors)[0, 1] > 0.9


@pytest.mark.parametrize("shape", ["cyclic", "disassortative"])
def test_a_sample_shows_the_structure_of_the_whole(shape):
    network, truth = mixed_network(1500, matrix := 0.1 * STRUCTURES[shape], directed=True, n_groups=30)
    fit = blockfit.ard_mmsb(network, 3, groups="group", sample=0.3, max_iterations=400)
    error, covered = judged(fit, lined_up(fit, truth)[2], matrix)
    assert error < 0.2
    assert covered.mean() > 0.6


def test_a_large_survey_s_chain_goes_on_from_that_of_a_sample(monkeypatch):
    monkeypatch.setattr("blockfit.mixed.ard._SAMPLED_ROWS", 1)
    survey, truth, *_ = planted(2400, 20)
    assert lined_up(blockfit.ard_mmsb(survey, 3, max_iterations=100), truth)[1] == pytest.approx(MATRIX, abs=0.006)


def test_weights_undo_a_sample_that_favours_one_community():
    survey, truth, mixes, _ = planted(4500, 15, MATRIX / 3)
    chances = 0.1 + 0.5 * truth[:, 0] ** 2
    rows = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    errors = []
    for weights in (None, 1 / chances[rows]):
        fit = blockfit.ard_mmsb(replace(survey.of_respondents(rows), weights=weights), 3, max_iterations=300)
        errors.append(np.abs(dense(fit, "group_memberships")[:, lined_up(fit, truth)[2]] - mixes).mean())
    assert errors[1] < min(0.03, 0.7 * errors[0])


def test_the_number_of_communities_is_found_and_the_silent_are_in_none():
    survey, *_ = planted(600, 12, 3 * MATRIX, shape=0.7)
    fit = blockfit.ard_mmsb(survey, "auto", max_iterations=60)
    silent = survey.counts.sum(axis=1) == 0
    assert fit.n_communities == 3
    assert silent.any()
    assert fit.tables["blocks"]["block"].is_null().to_list() == silent.tolist()
    assert set(fit.tables["memberships"]["node"]) == set(survey.ids.filter(~silent))
    assert "zeros" in blockfit.gof(fit, n_simulations=3).statistics


def test_the_check_passes_the_true_model_and_catches_uneven_degrees():
    survey, *_ = planted(1000, 10, shape=2, unanswered=0.1)
    good, bad = (
        blockfit.gof(blockfit.ard_mmsb(survey, 3, degree_corrected=on, max_iterations=100), n_simulations=40)
        for on in (True, False)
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
    direct = blockfit.ard_mmsb(network, 4, groups="classroom", max_iterations=60)
    assert blockfit.ard_mmsb(survey, 4, max_iterations=60).tables["memberships"].equals(direct.tables["memberships"])
    drawn = blockfit.simulate(direct, n_simulations=20, output="statistics").mean_statistics
    assert sum(drawn.values()) == pytest.approx(network.n_edges, rel=0.05)


def test_a_sample_s_fit_predicts_among_its_respondents():
    fit = blockfit.ard_mmsb(blockfit.example_network(), 12, groups="classroom", sample=0.5, max_iterations=100)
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


@pytest.mark.parametrize("width", [1, 2, 3, "auto"])
@pytest.mark.parametrize("counts", [np.eye(3), np.ones((4, 3)), np.diag([5, 0, 0]), np.full((3, 3), 10**6)])
def test_degenerate_surveys_give_proper_weights(counts, width):
    fit = blockfit.ard_mmsb(
        survey_of(counts, [5, 5, 9], own_groups=np.arange(len(counts)) % 2), width, max_iterations=20
    )
    assert dense(fit).sum(axis=1) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [({"groups": "gender"}, "at most 2"), ({"groups": "clasroom"}, "Did you mean 'classroom'"), ({}, "in `groups`")],
)
def test_faulty_requests_are_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        blockfit.ard_mmsb(blockfit.example_network(), 3, **spec)
