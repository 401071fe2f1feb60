import numpy as np
import pytest

import blockfit
from blockfit import InputError
from tests.blockfit.mixed.planted import survey_of

SIZES = np.array([20_000, 5_000, 10_000, 15_000, 8_000.0])


def drawn(seed, n_rows=150):
    """The last group is hidden. People who know few are sampled a third as often, and weighted for it."""
    random = np.random.default_rng(seed)
    sociable = random.random(n_rows) < 0.75
    counts = random.poisson(np.where(sociable, 400, 100)[:, None] * SIZES / 1e6)
    missing, weights = random.random(counts.shape) < 0.15, np.where(sociable, 1, 3.0)
    return survey_of(counts, [*SIZES[:-1], np.nan], missing, weights=weights, population_size=10**6)


@pytest.mark.parametrize("top_code", [None, 4])
def test_estimates_are_those_of_the_formulas(top_code):
    survey = drawn(1)
    counts, answered = survey.counts.toarray().clip(max=top_code), survey.missing.toarray() == 0

    def degree(row, without=None):
        known = [group for group in range(4) if answered[row, group] and group != without]
        return 1e6 * counts[row, known].sum() / SIZES[known].sum() if known else None

    found = blockfit.scale_up(survey, top_code=top_code)
    assert found.tables["degrees"]["degree"].to_list() == pytest.approx([degree(row) for row in range(150)])
    for group, size in enumerate(found.known_groups + found.hidden_groups):
        rows = [row for row in range(150) if answered[row, group] and degree(row, group) is not None]
        weights = survey.weights[rows]
        assert size.estimate == pytest.approx(
            1e6 * weights @ counts[rows, group] / (weights @ [degree(i, group) for i in rows])
        )


def clumped(seed, overdispersions, n_rows=100, hidden=2000):
    """From the overdispersed model, with a mean degree of 300. The last group is hidden."""
    random, sizes = np.random.default_rng(seed), np.append(np.tile(SIZES, 2), hidden)
    degrees = 300 * random.lognormal(-0.18, 0.6, n_rows)
    omegas = np.broadcast_to(overdispersions, len(sizes))
    counts = random.negative_binomial(np.outer(degrees, sizes / 1e6) / (omegas - 1), 1 / omegas)
    return survey_of(counts, [*sizes[:-1], np.nan], population_size=10**6), degrees


def test_the_overdispersed_model_recovers_its_parameters():
    omegas = np.append(np.tile([1.5, 3], 5), 10)
    survey, degrees = clumped(1, omegas, 1500)
    ratios, model = (
        blockfit.scale_up(survey, estimator=name, n_resamples=100) for name in ("killworth", "overdispersed")
    )
    assert model.tables["groups"]["overdispersion"].to_numpy() == pytest.approx(omegas, rel=0.25)
    assert model.hidden_groups[0].estimate == pytest.approx(2000, rel=0.2)
    assert model.mean_degree.estimate == pytest.approx(degrees.mean(), rel=0.03)
    errors = [np.square(fit.tables["degrees"]["degree"].to_numpy() - degrees).mean() for fit in (ratios, model)]
    assert errors[1] < 0.9 * errors[0]


@pytest.mark.validation
@pytest.mark.parametrize("design", ["weighted", "all overdispersed", "hidden overdispersed"])
def test_intervals_cover_the_truth_as_often_as_they_say(design):
    omegas = 10 if design == "all overdispersed" else [1.01] * 10 + [10]
    truths = (8000, 250) if design == "weighted" else (2000, 300)
    surveys = (drawn(seed) if design == "weighted" else clumped(seed, omegas)[0] for seed in range(150))
    results = [blockfit.scale_up(survey, n_resamples=300) for survey in surveys]
    for truth, found in zip(
        truths, ([r.hidden_groups[0] for r in results], [r.mean_degree for r in results]), strict=True
    ):
        print(design, truth, covered := np.mean([each.ci_low <= truth <= each.ci_high for each in found]))
        assert covered >= 0.92


def test_what_cannot_be_estimated_is_null_with_its_reason():
    survey = survey_of(np.array([[3, 0], [1, 0], [2, 0]]), [100, np.nan])
    with pytest.raises(InputError, match="without `population_size`"):
        blockfit.scale_up(survey)
    found = blockfit.scale_up(survey, population_size=1000)
    assert (found.known_groups[0].estimate, found.known_groups_error, found.mean_degree.estimate) == (None, None, 20)
    assert "for an interval" in found.warnings[0]
    assert "Nobody reported" in found.warnings[1]
    assert found.hidden_groups[0].ci_low == 0 < found.hidden_groups[0].ci_high
