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


def test_intervals_cover_the_truth_as_often_as_they_say():
    results = [blockfit.scale_up(drawn(seed), n_resamples=300) for seed in range(200)]
    for truth, estimates in ((8000, [r.hidden_groups[0] for r in results]), (250, [r.mean_degree for r in results])):
        assert 0.9 <= np.mean([each.ci_low <= truth <= each.ci_high for each in estimates]) <= 0.99


def test_what_cannot_be_estimated_is_null_with_its_reason():
    survey = survey_of(np.array([[3, 0], [1, 0], [2, 0]]), [100, np.nan])
    with pytest.raises(InputError, match="without `population_size`"):
        blockfit.scale_up(survey)
    found = blockfit.scale_up(survey, population_size=1000)
    assert (found.known_groups[0].estimate, found.known_groups_error, found.mean_degree.estimate) == (None, None, 20)
    assert "for an interval" in found.warnings[0]
    assert "Nobody reported" in found.warnings[1]
