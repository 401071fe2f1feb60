"""The result is the same however the work is cut, shared or interrupted."""

import copy
import subprocess

import numpy as np
import pytest

from blockfit import Progress
from blockfit.blocks.recovery import draw_block_model
from tests.blockfit.blocks.recovery.networks import planted, recover

WEAK = planted([30] * 10, 0.15, 0.015, directed=True)
COVARIATES = {"x": np.arange(300, dtype=np.int32) % 7}


class StoppedError(Exception):
    pass


class Keeper(Progress):
    """Saves every checkpoint, and stops the work after so many of them."""

    def __init__(self, saved, allowed=np.inf):
        self.saved, self.allowed, self.reports = saved, allowed, []

    def report(self, stage, fraction, **live):
        self.reports.append((fraction, live))

    def checkpoint(self, name, state):
        self.saved[name] = copy.deepcopy(state())
        self.allowed -= 1
        if self.allowed <= 0:
            raise StoppedError

    def restore(self, name):
        return copy.deepcopy(self.saved.get(name))


def assert_same(found, expected):
    assert found.summary == expected.summary
    assert all(table.equals(expected.tables()[name]) for name, table in found.tables().items())


@pytest.mark.parametrize("structure", ["assortative", "general"])
def test_threads_and_chunks_change_nothing(structure, monkeypatch):
    monkeypatch.setenv("BLOCKFIT_THREADS", "1")
    expected = recover(WEAK, 10, COVARIATES, structure=structure, max_iterations=5)
    monkeypatch.setenv("BLOCKFIT_THREADS", "3")
    monkeypatch.setattr("blockfit.chunks.STEPS_A_CALL", 3000)
    monkeypatch.setattr("blockfit.blocks.recovery.counts.WORTH_A_THREAD", 0)
    assert_same(recover(WEAK, 10, COVARIATES, structure=structure, max_iterations=5), expected)


def test_a_draw_is_the_same_in_any_chunks(monkeypatch):
    model = recover(WEAK, 10, COVARIATES, restarts=1).block_model()
    expected = draw_block_model(model, 5)
    monkeypatch.setattr("blockfit.blocks.recovery.drawing.STEPS_A_CALL", 100)
    assert np.array_equal(draw_block_model(model, 5), expected)
    assert not np.array_equal(draw_block_model(model, 6), expected)


def test_an_interrupted_run_resumes_to_the_same_result():
    whole, options = Keeper({}), {"trace_blocks": True, "restarts": 4, "tolerance": 0, "max_iterations": 8}
    expected = recover(WEAK, 10, COVARIATES, progress=whole, **options)
    saved = {}
    for allowed in (3, 12):
        with pytest.raises(StoppedError):
            recover(WEAK, 10, COVARIATES, progress=Keeper(saved, allowed), **options)
    resumed = Keeper(saved)
    assert_same(recover(WEAK, 10, COVARIATES, progress=resumed, **options), expected)
    assert len(resumed.reports) <= len(whole.reports) - 15


def test_progress_rises_and_shows_the_bound():
    progress = Keeper({})
    found = recover(WEAK, 10, progress=progress, restarts=3)
    fractions = [fraction for fraction, _ in progress.reports]
    assert fractions == sorted(fractions)
    assert fractions[0] == 0 < fractions[-1] <= 1
    assert set(found.summary.lower_bound) <= {live.get("lower_bound") for _, live in progress.reports}
    assert found.summary.lower_bound[-1] == max(found.summary.restart_bounds)


def test_infomap_is_seeded():
    first, second = (recover(WEAK, 10, init="infomap", restarts=1, max_iterations=1) for _ in range(2))
    assert_same(first, second)


def test_canceling_kills_the_igraph_process(monkeypatch):
    children = []

    class Watched(subprocess.Popen):
        def __init__(self, *arguments, **keywords):
            super().__init__(*arguments, **keywords)
            children.append(self)

    class Canceled(Progress):
        def check(self):
            if children:
                raise StoppedError

    monkeypatch.setattr(subprocess, "Popen", Watched)
    with pytest.raises(StoppedError):
        recover(WEAK, 10, init="walktrap", restarts=1, progress=Canceled())
    assert children[0].returncode < 0
