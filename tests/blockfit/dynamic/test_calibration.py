"""Each model of change recovers known parameters from networks drawn from it."""

import numpy as np
import pytest

import blockfit
from blockfit import Network, Progress
from blockfit.dynamic.forecast import Run
from blockfit.dynamic.panel import PanelOptions, build_panel
from blockfit.dynamic.tergm import Tergm
from blockfit.dynamic.transitions import Transitions
from blockfit.ergms.sampler.draws import ChainOptions
from tests.blockfit.dynamic.panels import matrix_of, noisy_waves, with_waves
from tests.blockfit.ergms.dense import column

pytestmark = pytest.mark.validation

NODES = Network.from_ties(50, [], [], directed=True, x=np.arange(50) % 4)
START = noisy_waves(50, True, 1, seed=1, density=0.06)[0]
PANEL = build_panel(with_waves(NODES, [START, START]), PanelOptions())


def check_recovery(model, fit, truth, count):
    drawn = model.step(0, PANEL.ties(0), Run(count, 1, ChainOptions(), Progress()))
    fits = [fit(with_waves(NODES, [START, matrix_of(ties, 50)]), seed=k) for k, ties in enumerate(drawn)]
    estimates, errors, lows, highs = (
        np.array([column(found.coefficients, field) for found in fits])
        for field in ("estimate", "std_error", "ci_low", "ci_high")
    )
    coverage = ((lows <= truth) & (truth <= highs)).mean(axis=0)
    print(f"\ncoverage {coverage}, bias in errors {(estimates.mean(axis=0) - truth) / errors.mean(axis=0)}")
    assert (abs(estimates.mean(axis=0) - truth) < 0.4 * estimates.std(axis=0)).all()
    assert (coverage >= 0.89).all()


@pytest.mark.parametrize(
    "options",
    [{"monte_carlo_tolerance": 0.1, "log_likelihood": False}, {"method": "mple", "error_draws": 60}],
    ids=["mle", "mple"],
)
def test_tergm(options):
    formula, truth = (
        "Form(~edges + mutual + gwesp(0.5, TRUE)) + Persist(~edges + twopath)",
        np.array([-3.9, 1.5, 0.3, 0.3, 0.1]),
    )
    model = Tergm(Transitions(PANEL, formula, "refuse"), None, truth, np.empty(0))
    check_recovery(model, lambda network, seed: blockfit.tergm(network, formula, seed=seed, **options), truth, 200)
