"""Every stage of the mixed-membership kinds can be canceled, none goes long without asking, and chains resume."""

import time

import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import Network, Progress

JOBS = {
    "aggregate": {"groups": "group"},
    "scale_up": {"groups": "group", "n_resamples": 100},
    "ard_mmsb": {"groups": "group", "n_communities": 10, "max_iterations": 2},
    "mmsb": {"n_communities": 10, "max_iterations": 2},
    "dynamic_mmsb": {"n_communities": 10, "max_iterations": 2},
}


class CanceledError(Exception):
    pass


class Watch(Progress):
    """Notes the processor time at each check, and cancels after `allowed` of them."""

    def __init__(self, allowed=np.inf):
        self.allowed, self.times = allowed, []

    def check(self):
        self.times.append(time.process_time())
        if len(self.times) > self.allowed:
            raise CanceledError


def job(kind, n_nodes, monkeypatch, **spec):
    """On ten blocks, each of five groups."""
    monkeypatch.setenv("BLOCKFIT_THREADS", "1")
    random = np.random.default_rng(1)
    sources = random.integers(n_nodes, size=6 * n_nodes)
    targets = (sources + 10 * random.integers(1, n_nodes // 10, size=len(sources))) % n_nodes
    network = Network.from_ties(n_nodes, sources, targets, directed=False, group=np.arange(n_nodes) % 50)
    if kind == "dynamic_mmsb":
        ties = {"source": network.sources, "target": network.targets, "wave": np.arange(network.n_edges) % 2}
        network = blockfit.read_network(pl.DataFrame(ties), directed=False)
    return lambda progress: blockfit.analyse(kind, network_id=network, progress=progress, **JOBS[kind] | spec)


@pytest.mark.parametrize("kind", JOBS)
def test_a_job_ends_at_whichever_check_cancels_it(kind, monkeypatch):
    run = job(kind, 100, monkeypatch)
    run(whole := Watch())
    for allowed in np.linspace(0, len(whole.times) - 1, 4).astype(int):
        with pytest.raises(CanceledError):
            run(watch := Watch(allowed))
        assert len(watch.times) == allowed + 1


class Keeper(Progress):
    """Keeps the chain's state after its fourth sweep, and counts the sweeps."""

    def __init__(self, saved=None):
        self.saved, self.n_sweeps = saved, 0

    def checkpoint(self, name, state):
        self.n_sweeps += 1
        if self.n_sweeps == 4 and not self.saved:
            self.saved = {name: {key: array.copy() for key, array in state().items()}}

    def restore(self, name):
        return (self.saved or {}).get(name)


@pytest.mark.parametrize("kind", ["mmsb", "ard_mmsb", "dynamic_mmsb"])
def test_a_chain_that_resumes_gives_the_same_result(kind, monkeypatch):
    run = job(kind, 200, monkeypatch, max_iterations=12, n_communities=4)
    whole, resumed = run(first := Keeper()), run(second := Keeper(first.saved))
    assert (first.n_sweeps, second.n_sweeps) == (12, 8)
    assert resumed.result == whole.result
    assert all(table.equals(resumed.tables[name]) for name, table in whole.tables.items())


@pytest.mark.validation
@pytest.mark.parametrize("kind", JOBS)
def test_a_large_job_checks_at_least_once_a_second(kind, monkeypatch):
    job(kind, 100, monkeypatch)(Progress())  # compiles
    run, watch = job(kind, 300_000, monkeypatch), Watch()
    watch.check()
    run(watch)
    watch.check()
    assert np.diff(watch.times).max() < 1
