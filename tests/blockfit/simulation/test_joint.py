import numpy as np
import pytest

from blockfit.simulation.goodness import joint_p_value


def degree_counts(random, n_rows, mean=3.0):
    return np.array([np.bincount(row, minlength=30) for row in random.poisson(mean, (n_rows, 100))], float)


@pytest.mark.parametrize("is_ordered", [True, False])
@pytest.mark.parametrize("n_draws", [9, 99])
def test_a_joint_p_value_is_uniform_if_the_data_are_like_the_draws(n_draws, is_ordered):
    counts = degree_counts(np.random.default_rng(1), n_draws + 1)
    found = [joint_p_value(np.roll(counts, shift, axis=0), is_ordered) for shift in range(n_draws + 1)]
    assert sorted(found) == pytest.approx(np.arange(1, n_draws + 2) / (n_draws + 1))


def test_it_finds_a_shift_of_the_whole_distribution():
    random = np.random.default_rng(1)
    draws = degree_counts(random, 99)
    found = [joint_p_value(np.vstack([row, draws]), is_ordered=True) for row in degree_counts(random, 40, mean=3.8)]
    assert np.mean(np.array(found) <= 0.05) > 0.8


def test_counts_that_never_vary_or_are_none_fit():
    assert joint_p_value(np.ones((20, 3)), is_ordered=True) == joint_p_value(np.ones((20, 0)), is_ordered=False) == 1
