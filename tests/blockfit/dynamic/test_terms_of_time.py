"""btergm's terms, in a fitted model: each is a column of a logistic regression over the transitions' pairs."""

import numpy as np
import pytest
from scipy import optimize

import blockfit
from tests.blockfit.dynamic.panels import noisy_waves, with_waves

COLUMNS = {
    "memory": lambda before, wave: 2 * before - 1,
    'memory("autoregression")': lambda before, wave: before,
    'memory("innovation")': lambda before, wave: 1 - before,
    "timecov": lambda before, wave: wave,
    "timecov(minimum=3, transform=function(t) t^2)": lambda before, wave: wave**2 * (wave >= 3),
}


@pytest.mark.parametrize("term", COLUMNS)
def test_a_term_is_its_column(term):
    waves = noisy_waves(15, True, 4, seed=1)
    ties = np.array([wave[~np.eye(15, dtype=bool)] for wave in waves])
    x, y = COLUMNS[term](ties[:-1].ravel(), np.repeat([2, 3, 4], ties.shape[1])), ties[1:].ravel()
    design = np.column_stack([np.ones(len(x)), x])
    best = optimize.minimize(lambda b: np.sum(np.logaddexp(0, design @ b) - y * (design @ b)), np.zeros(2)).x
    network = with_waves(blockfit.Network.from_ties(15, [], [], directed=True), waves)
    fit = blockfit.tergm(network, f"edges + {term}")
    assert [row.estimate for row in fit.coefficients] == pytest.approx(best, abs=1e-4)
