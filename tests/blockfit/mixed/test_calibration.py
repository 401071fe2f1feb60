"""Under default settings B is recovered, and its intervals cover, over structures, densities, samples and hubs."""

import itertools

import numpy as np
import pytest

import blockfit
from tests.blockfit.dynamic.test_drifting import drifting_network, recovered, switches
from tests.blockfit.mixed.planted import STRUCTURES, judged, lined_up, mixed_network

pytestmark = pytest.mark.validation


def checked(fit, order, matrix, is_faint=False):
    """Only a faint structure may be missed, and the fit must then say so."""
    error, covered = judged(fit, order, matrix)
    assert error < 0.2 or (is_faint and error < 0.5 and any("intervals" in warning for warning in fit.warnings))
    return error, covered


def of_ties(shape, seed, rate, hubs, n_nodes=600):
    directed = shape == "cyclic"
    network, truth = mixed_network(n_nodes, matrix := rate * STRUCTURES[shape], directed, seed, hubs)
    fit = blockfit.mmsb(network, 3, seed=seed)
    # Kesten and Stigum's ratio: below 1, a structure that has the usual degrees leaves no trace in the spectrum.
    first, second, _ = np.sort(np.abs(np.linalg.eigvals(matrix @ truth.T @ truth)))[::-1]
    return checked(fit, lined_up(fit, truth)[2], matrix, is_faint=second**2 / first < 2)


def of_counts(shape, seed, rate, hubs, sample):
    network, truth = mixed_network(1500, matrix := rate * STRUCTURES[shape], True, seed, hubs, n_groups=30)
    fit = blockfit.ard_mmsb(network, 3, groups="group", sample=sample, seed=seed)
    return checked(fit, lined_up(fit, truth)[2], matrix)


def of_waves(shape, seed, rate, hubs, drift):
    network, truth = drifting_network(200, 4, matrix := rate * STRUCTURES[shape], drift, seed, hubs)
    fit = blockfit.dynamic_mmsb(network, 3, seed=seed)
    print(
        f"drift {fit.drift:.2f} ({fit.drift_low:.2f} to {fit.drift_high:.2f}), {fit.n_switches} for {switches(truth)}"
    )
    assert fit.drift == pytest.approx(drift, rel=0.5) or fit.drift_low < drift < fit.drift_high
    assert fit.n_switches == pytest.approx(switches(truth), rel=0.5)
    return checked(fit, recovered(fit, truth)[1], matrix)


DESIGNS = {
    of_ties: [(0.12, 0), (0.3, 0), (0.12, 0.5), (0.6, 0, 200)],
    of_counts: [(0.04, 0, 1), (0.1, 0, 0.5), (0.1, 0, 0.1), (0.06, 0.5, 0.5)],
    of_waves: [(0.2, 0, 0.5), (0.4, 0, 1.5), (0.15, 0.5, 1.0)],
}


@pytest.mark.parametrize("fit", DESIGNS)
def test_the_matrix_is_recovered_and_covered(fit):
    """The entries of one fit err together, so this pins the coverage only roughly."""
    found = []
    for seed, (design, shape) in enumerate(itertools.product(DESIGNS[fit], STRUCTURES)):
        found.append(fit(shape, seed, *design))
        print(f"{design}, {shape}: error {found[-1][0]:.2f}, {found[-1][1].sum()} of 9 covered", flush=True)
    errors, covered = zip(*found, strict=True)
    print(f"median error {np.median(errors):.2f}, covered {np.mean(covered):.3f}")
    assert np.median(errors) < 0.1
    assert np.mean(covered) > 0.87
