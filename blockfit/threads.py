"""Run kernels side by side. Results come back in order, so none depends on the number of threads."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")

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
    """`function` of each item. Nested maps share out the threads that the outer one leaves over."""
    work = list(items)
    available = getattr(_this_thread, "share", None) or thread_count()
    threads = min(available, len(work))
    if threads <= 1:
        return [function(item) for item in work]
    with ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(_this_thread, "share", available // threads)
    ) as pool:
        return list(pool.map(function, work))
