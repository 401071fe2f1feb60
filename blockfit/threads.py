"""Run kernels side by side. Results come back in order, so none depends on the number of threads."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Other = TypeVar("Other")

_this_thread = threading.local()
_thread_pools = cache(ThreadpoolController)


def thread_count() -> int:
    """`BLOCKFIT_THREADS`, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("BLOCKFIT_THREADS") or cores or 1)


def one_blas_thread() -> AbstractContextManager[object]:
    """For matrix products, whose sums may depend on the number of BLAS's own threads."""
    return _thread_pools().limit(limits=1, user_api="blas")


def parallel_map(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """`function` of each item, or the error of the first that fails.

    The caller works through the items, and takes on a helper whenever a core is spare. So a map inside another gets the
    cores that the outer one has finished with, as when one large block outlasts all the small ones.
    """
    work = list(items)
    if len(work) < 2 or thread_count() < 2:
        return [function(item) for item in work]
    outer = getattr(_this_thread, "spare_cores", None)
    spare_cores = outer or threading.Semaphore(thread_count() - 1)
    waiting, helpers = deque(enumerate(work)), list[threading.Thread]()
    answers, errors = dict[int, Answer](), dict[int, BaseException]()

    def work_through() -> None:
        """Ends by giving up its core."""
        _this_thread.spare_cores = spare_cores
        while (taken := _take(waiting)) is not None:
            try:
                if waiting and spare_cores.acquire(blocking=False):
                    (helper := threading.Thread(target=work_through)).start()
                    helpers.append(helper)
                answers[taken[0]] = function(taken[1])
            except BaseException as error:
                errors[taken[0]] = error
                waiting.clear()
        spare_cores.release()

    try:
        work_through()
        for helper in helpers:
            helper.join()
    finally:
        _this_thread.spare_cores = outer
    spare_cores.acquire()
    if errors:
        raise errors[min(errors)]
    return [answers[place] for place in range(len(work))]


def side_by_side(first: Callable[[], Answer], second: Callable[[], Other]) -> tuple[Answer, Other]:
    answers: list[Any] = parallel_map(operator.call, [first, second])
    return answers[0], answers[1]


def _take(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
