import gc
import threading
import time
import weakref

import numpy as np
import pytest

from blockfit.threads import parallel_map


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("BLOCKFIT_THREADS", "3")


def test_nested_maps_keep_their_order_and_never_run_more_than_the_threads():
    running, seen = set(), []

    def inner(pair):
        running.add(pair)
        seen.append(len(running))
        time.sleep(0.002)
        running.remove(pair)
        return pair

    nested = parallel_map(lambda a: parallel_map(inner, [(a, b) for b in range(a)]), range(12))
    assert nested == [[(a, b) for b in range(a)] for a in range(12)]
    assert max(seen) == 3


def test_an_inner_map_gets_the_cores_that_the_outer_one_has_finished_with():
    threads = set()

    def inner(_):
        time.sleep(0.002)
        threads.add(threading.current_thread())

    parallel_map(lambda count: parallel_map(inner, range(count)), [100, 0, 0])
    assert len(threads) > 1


def test_the_first_error_in_order_is_raised_and_later_items_are_not_started():
    started = []

    def fail(item):
        started.append(item)
        time.sleep(0.05 * (item == 0))
        raise ValueError(item)

    with pytest.raises(ValueError, match=r"^0$"):
        parallel_map(fail, range(100))
    assert len(started) <= 3


def test_answers_are_freed_without_a_collection(monkeypatch):
    monkeypatch.setenv("BLOCKFIT_THREADS", "2")
    gc.disable()
    try:
        answers = list(map(weakref.ref, parallel_map(np.zeros, [1, 2, 3])))
        assert [answer() for answer in answers] == [None] * 3
    finally:
        gc.enable()
