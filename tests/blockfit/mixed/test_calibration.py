"""Under default settings B is recovered, and its intervals cover, over structures, densities, samples and hubs."""

import numpy as np
import pytest

import blockfit
from tests.blockfit.dynamic.test_drifting import drifting_network, recovered, switches
from tests.blockfit.mixed.planted import STRUCTURES, judged, lined_up, mixed_network

pytestmark = pytest.mark.validation


def of_ties(shape, seed, rate, hubs, n_nodes=600):
    directed = shape == "cyclic"
    network, truth = mixed_network(n_nodes, matrix := rate * STRUCTURES[shape], directed, seed, hubs)
    fit = blockfit.mmsb(network, 3, seed=seed)
    return judged(fit, lined_up(fit, truth)[2], matrix)


def of_counts(shape, seed, rate, hubs, sample):
    network, truth = mixed_network(1500, matrix := rate * STRUCTURES[shape], True, seed, hubs, n_groups=30)
    fit = blockfit.ard_mmsb(network, 3, groups="group", sample=sample, seed=seed)
    return judged(fit, lined_up(fit, truth)[2], matrix)


def of_waves(shape, seed, rate, hubs, drift):
    network, truth = drifting_network(200, 4, matrix := rate * STRUCTURES[shape], drift, seed, hubs)
    fit = blockfit.dynamic_mmsb(network, 3, seed=seed)
    print(
        f"drift {fit.drift:.2f} ({fit.drift_low:.2f} to {fit.drift_high:.2f}), {fit.n_switches} for {switches(truth)}"
    )
    assert fit.drift == pytest.approx(drift, rel=0.5)
    assert fit.n_switches == pytest.approx(switches(truth), rel=0.4)
    return judged(fit, recovered(fit, truth)[1], matrix)


@pytest.mark.parametrize(
    ("fit", "design"),
    [
        (of_ties, {"rate": 0.12, "hubs": 0}),
        (of_ties, {"rate": 0.3, "hubs": 0}),
        (of_ties, {"rate": 0.12, "hubs": 0.5}),
        (of_ties, {"rate": 0.6, "hubs": 0, "n_nodes": 200}),
        (of_counts, {"rate": 0.04, "hubs": 0, "sample": 1}),
        (of_counts, {"rate": 0.1, "hubs": 0, "sample": 0.5}),
        (of_counts, {"rate": 0.1, "hubs": 0, "sample": 0.1}),
        (of_counts, {"rate": 0.06, "hubs": 0.5, "sample": 0.5}),
        (of_waves, {"rate": 0.2, "hubs": 0, "drift": 0.5}),
        (of_waves, {"rate": 0.4, "hubs": 0, "drift": 1.5}),
        (of_waves, {"rate": 0.15, "hubs": 0.5, "drift": 1.0}),
    ],
    ids=lambda value: getattr(value, "__name__", None) or "-".join(map(str, value.values())),
)
def test_the_matrix_is_recovered_and_covered(fit, design):
    """Entries of one fit err together, so 8 fits pin the coverage only roughly."""
    errors, covered = zip(*(fit(shape, seed, **design) for shape in STRUCTURES for seed in range(2)), strict=True)
    print(f"\n{design}: errors {np.round(errors, 2)}, covered {np.mean(covered):.2f}", np.sum(covered, axis=(1, 2)))
    assert np.median(errors) < 0.2
    assert max(errors) < 0.4
    assert np.mean(covered) > 0.83
