"""Actor-oriented models on many panels that were drawn from them."""

from dataclasses import replace

import numpy as np
import pytest

import blockfit
from blockfit.network.gaps import silent_rows, with_gaps
from tests.blockfit.dynamic.dense_actors import simulated_panel

pytestmark = pytest.mark.validation

TIES, SHAPE = 'density + recip + simX("z")', {"z": "linear + quad + avAlt"}


def summary(fits, truth):
    """By term: how often its interval holds the truth and how often it lacks 0, and its bias in standard deviations."""
    rows = [[row for row in fit.coefficients if row.term in truth] for fit in fits]
    estimates, lows, highs = (
        np.array([[getattr(row, name) for row in each] for each in rows]) for name in ("estimate", "ci_low", "ci_high")
    )
    values = np.array([truth[row.term] for row in rows[0]])
    found = (
        ((lows <= values) & (values <= highs)).mean(axis=0),
        (lows * highs > 0).mean(axis=0),
        (estimates.mean(axis=0) - values) / estimates.std(axis=0),
    )
    for row, *figures in zip(rows[0], *found, strict=True):
        print(row.term, np.round(figures, 3))
    return [dict(zip((row.term for row in rows[0]), each, strict=True)) for each in found]


def rejections(tests):
    print("rejections", share := np.mean([test.p_value < 0.05 for test in tests]))
    return share


@pytest.mark.parametrize(("selection", "influence"), [(2.5, 0), (0, 1)], ids=["selection", "influence"])
def test_selection_is_told_from_influence(selection, influence):
    """`density` and `linear` are left aside, since their true values follow each panel's own means.

    With 160 actors, the interval for an influence of 0 is too wide: it held 0 in 197 of 200 panels.
    """
    columns = [1, -2.4, 2, selection, 1, 0, -0.4, influence]
    fits = [
        blockfit.saom(
            simulated_panel(400, TIES, SHAPE, columns, seed),
            f"{TIES} + test(outAct)",
            behaviors=SHAPE,
            seed=seed,
            n_simulations=1000,
        )
        for seed in range(200)
    ]
    truth = {"rate.1": 1, "rate.2": 1, "recip": 2, "simX.z": selection}
    truth |= {"z~rate.1": 1, "z~rate.2": 1, "z~quad": -0.4, "z~avAlt": influence}
    coverage, found, bias = summary(fits, truth)
    present, absent = ("simX.z", "z~avAlt") if selection else ("z~avAlt", "simX.z")
    assert 0.92 <= coverage[present] <= 0.98
    assert 0.92 <= coverage[absent] <= 0.98
    assert 0.92 <= np.mean(list(coverage.values())) <= 0.98
    assert found[present] > 0.8
    assert max(map(abs, bias.values())) < 0.3
    assert 0.02 <= rejections(fit.score_tests[0] for fit in fits) <= 0.09
    assert 0.02 <= rejections(fit.time_tests[-1] for fit in fits) <= 0.09


def test_undirected_classes_with_confirmation():
    formula, options = "density + transTriads + RateX('z')", {"networks": "class", "model_type": "confirmation"}
    panels = (simulated_panel(120, formula, {}, [2, -0.9, 0.7, 0.2], seed, False, 3, **options) for seed in range(150))
    fits = [blockfit.saom(panel, formula, shared_rates=True, n_simulations=1000, **options) for panel in panels]
    coverage, _, bias = summary(fits, {"rate.1": 2, "rate.2": 2, "density": -0.9, "transTriads": 0.7, "RateX.z": 0.2})
    assert 0.92 <= np.mean(list(coverage.values())) <= 0.98
    assert max(map(abs, bias.values())) < 0.3
    assert 0.02 <= rejections(fit.network_tests[-1] for fit in fits) <= 0.09


def test_a_tenth_of_the_actors_silent_in_the_last_wave():
    formula, fits = "density + recip + transTrip", []
    for seed in range(150):
        panel, answered = simulated_panel(100, formula, {}, [3, -2.2, 2, 0.4], seed), np.arange(100) % 10 > 0
        kept = (panel.records["wave"] != 3).to_numpy() | answered[panel.records["source"]]
        panel = with_gaps(
            replace(panel, records=panel.records.filter(kept)), "unobserved", [silent_rows(answered, "3")]
        )
        fits.append(blockfit.saom(panel, formula, n_simulations=1000))
    truth = {"rate.1": 3, "rate.2": 3, "density": -2.2, "recip": 2, "transTrip": 0.4}
    coverage, _, bias = summary(fits, truth)
    assert 0.92 <= np.mean(list(coverage.values())) <= 0.98
    assert max(map(abs, bias.values())) < 0.3
