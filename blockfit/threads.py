"""Run kernels side by side. Results come back in order, so none depends on the number of threads."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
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
    crew = _Crew(function, deque(enumerate(work)), outer or threading.Semaphore(thread_count() - 1))
    try:
        crew.work_through()
        for helper in crew.helpers:
            helper.join()
    finally:
        _this_thread.spare_cores = outer
    crew.spare_cores.acquire()
    if crew.errors:
        raise crew.errors[min(crew.errors)]
    return [crew.answers[place] for place in range(len(work))]


def side_by_side(first: Callable[[], Answer], second: Callable[[], Other]) -> tuple[Answer, Other]:
    answers: list[Any] = parallel_map(operator.call, [first, second])
    return answers[0], answers[1]


@dataclass
class _Crew:
    """Not a closure: one that names itself is a cycle, which would hold every answer until the next collection."""

    function: Callable[[Any], Any]
    waiting: deque[tuple[int, Any]]
    spare_cores: threading.Semaphore
    helpers: list[threading.Thread] = field(default_factory=list)
    answers: dict[int, Any] = field(default_factory=dict)
    errors: dict[int, BaseException] = field(default_factory=dict)

    def work_through(self) -> None:
        """Ends by giving up its core."""
        _this_thread.spare_cores = self.spare_cores
        while taken := self._take():
            try:
                if self.waiting and self.spare_cores.acquire(blocking=False):
                    (helper := threading.Thread(target=self.work_through)).start()
                    self.helpers.append(helper)
                self.answers[taken[0]] = self.function(taken[1])
            except BaseException as error:
                self.errors[taken[0]] = error
                self.waiting.clear()
        self.spare_cores.release()

    def _take(self) -> tuple[int, Any] | None:
        try:
            return self.waiting.popleft()
        except IndexError:
            return None
