"""A job's forecast of memory is near what it allocates at its peak."""

import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest

import blockfit
from blockfit.analysed import Objects
from blockfit.analyses.registry import ANALYSES
from blockfit.errors import DegeneracyError

N_NODES = 10_000
SPARSE = 1 - np.log(N_NODES)
OVERHEAD = 20e6  # of loading the kernels, and of tables that do not grow with the data


def forecast_and_peak(kind, ending=None, **options):
    objects, analysis = Objects(), ANALYSES[kind]
    spec = analysis.spec(kind=kind, **{name: objects.add(value) for name, value in options.items()})
    forecast = analysis.check(spec, objects).memory_bytes
    tracemalloc.start()
    try:
        with pytest.raises(ending) if ending else nullcontext():
            analysis.run(spec, objects, blockfit.Progress())
        return forecast, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def in_blocks(n_nodes, size):
    random = np.random.default_rng(0)
    sources = random.integers(n_nodes, size=7 * n_nodes)
    targets = sources // size * size + random.integers(size, size=len(sources))
    targets[:n_nodes] = random.integers(n_nodes, size=n_nodes)
    attributes = {"team": np.arange(n_nodes) // size, "x": np.arange(n_nodes) % 5, "z": random.normal(size=n_nodes)}
    return blockfit.Network.from_ties(n_nodes, sources, targets, directed=False, **attributes)


@pytest.mark.parametrize(
    ("n_nodes", "size", "term"),
    [(60_000, 200, 'nodematch("x")'), (60_000, 6_000, 'absdiff("x")'), (10_000, 200, 'absdiff("z")')],
)
def test_of_a_hierarchical_fit_with_known_blocks(n_nodes, size, term):
    network = in_blocks(n_nodes, size)
    spec = {"formula": f"edges + {term} + triangle", "blocks": "team", "method": "mple"}
    forecast, peak = forecast_and_peak("hergm", network_id=network, **spec)
    assert 0.7 * (peak - OVERHEAD) < forecast < 3 * peak


@pytest.mark.parametrize(
    ("formula", "coefficients", "ending"),
    [
        ("edges + kstar(2)", [SPARSE, 0.5], DegeneracyError),
        ("edges + gwesp(0.5, fixed=TRUE)", [SPARSE, 8], DegeneracyError),
        ("edges + mutual", [SPARSE, 3 - SPARSE], None),
        ('edges + nodematch("x")', [SPARSE, 4], None),
    ],
)
def test_of_a_simulation_with_far_more_ties_than_its_intercept_gives(formula, coefficients, ending):
    nodes = {"n_nodes": N_NODES, "attributes": {"x": [0, 1] * (N_NODES // 2)}, "directed": "mutual" in formula}
    spec = {"formula": formula, "coefficients": coefficients, "burn_in": 2 * 10**7, "spacing": 1}
    forecast, peak = forecast_and_peak("simulate", ending, **nodes, **spec)
    assert peak - OVERHEAD < forecast < 8 * peak
