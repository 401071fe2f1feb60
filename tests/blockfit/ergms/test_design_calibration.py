"""Estimates and intervals under each design, against known coefficients. `-s` shows the figures."""

import numpy as np
import pytest

import blockfit
from blockfit.network.sampling import as_reported
from tests.blockfit.ergms.dense import column
from tests.blockfit.ergms.planted import FORMULA, with_effects

pytestmark = pytest.mark.validation

N_NETWORKS = 400
QUICK = {"log_likelihood": False, "monte_carlo_tolerance": 0.1}
RECIPROCAL = 'edges + nodematch("group") + mutual + gwesp(0.5, fixed=TRUE)'
CAP = "~bd(maxout=5)"


def populations(n_nodes, formula, truth, count, **more):
    attributes = {"group": (np.arange(n_nodes) % 3).tolist()}
    nodes = {"n_nodes": n_nodes, "attributes": attributes, "directed": "mutual" in formula}
    drawn = blockfit.simulate(**nodes, formula=formula, coefficients=truth, n_simulations=count, **more)
    return ((seed, drawn.drawn_network(seed + 1)) for seed in range(count))


def sampled(network, seed, size, **design):
    return blockfit.sample(network, size, seed=seed, **design).drawn_network()


def non_response(count):
    truth = [-4.7, 0.8, 2.0, 0.45]
    for seed, network in populations(200, RECIPROCAL, truth, count):
        yield blockfit.ergm(sampled(network, seed, 0.7), RECIPROCAL, seed=seed, **QUICK).coefficients, truth


def snowball(count):
    truth = [-6.2, 0.8, 1.2]
    for seed, network in populations(600, FORMULA, truth, count):
        seen = sampled(network, seed, 40, design="snowball", n_waves=2)
        yield blockfit.ergm(seen, FORMULA, seed=seed, **QUICK).coefficients, truth


def egocentric(count):
    formula, truth = 'edges + nodematch("group") + degree(1)', [-8.2, 0.8, 0.5]
    for seed, network in populations(5000, formula, truth, count):
        survey = sampled(network, seed, 400, design="egocentric")
        yield blockfit.ego_ergm(survey, formula, population_size=5000, seed=seed).coefficients, truth


def cap_of_five(count):
    truth = [-3.6, 0.8, 1.5, 0.7]
    for seed, network in populations(100, RECIPROCAL, truth, count, constraints=CAP):
        yield blockfit.ergm(network, RECIPROCAL, constraints=CAP, seed=seed, **QUICK).coefficients, truth


def non_response_with_effects(count):
    for seed in range(count):
        network, truth = with_effects([60] * 12, 6, 0.4, 0.5, seed)
        seen = as_reported(network, np.random.default_rng(seed).random(network.n_nodes) < 0.5, False)
        yield blockfit.hergm(seen, FORMULA, blocks="team", seed=seed).within.coefficients, truth


def summary(fits):
    """For each coefficient, its bias over the spread of its estimates, and its intervals' coverage."""
    rows, (truth, *_) = zip(*fits, strict=True)
    estimates, low, high = (
        np.array([column(each, field) for each in rows]) for field in ("estimate", "ci_low", "ci_high")
    )
    bias, coverage = (
        (estimates.mean(axis=0) - truth) / estimates.std(axis=0),
        ((low <= truth) & (truth <= high)).mean(axis=0),
    )
    print(f"\n{len(rows)} networks: bias over spread {bias.round(2)}, coverage {coverage.round(3)}")
    return bias, coverage


@pytest.mark.parametrize("design", [non_response, snowball, egocentric, cap_of_five])
def test_estimates_are_unbiased_and_intervals_cover_92_to_98_percent(design):
    bias, coverage = summary(design(N_NETWORKS))
    assert (abs(bias) < 0.25).all()
    assert ((coverage >= 0.92) & (coverage <= 0.98)).all()


def test_so_do_they_with_node_effects_when_half_are_silent():
    bias, coverage = summary(non_response_with_effects(60))
    assert (abs(bias) < 0.5).all()
    assert (coverage >= 0.85).all()
