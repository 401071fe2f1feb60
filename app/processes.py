"""Starting the service's other processes, so that they share its memory and none outlives its parent.

A new process is a fork, which has its parent's imports and kernels at no cost. That is safe only while the parent has
no open connection to the database and has computed nothing with Polars, whose pool of threads a fork would lack.
"""

import gc
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # macOS's own libraries do not survive a fork
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def start_process(function: Callable[..., object], *arguments: Any, method: str = START_METHOD) -> BaseProcess:
    """It leads a process group of its own, out of the reach of Ctrl-C."""
    gc.freeze()  # a collection would write to every object, and so copy the pages that are shared
    context: Any = multiprocessing.get_context(method)
    process = context.Process(target=_run, args=(os.getpid(), function, *arguments))
    process.start()
    return process


def _run(parent: int, function: Callable[..., object], *arguments: Any) -> None:
    os.setpgid(0, 0)
    for stop in STOP_SIGNALS:
        signal.signal(stop, signal.SIG_DFL)
    end_with(parent)
    gc.enable()
    function(*arguments)


def exit_on_signals() -> None:
    for stop in STOP_SIGNALS:
        signal.signal(stop, lambda *_: sys.exit())


def end_with(parent: int) -> None:
    """Take SIGTERM when the parent ends, however it does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def stop_process(process: BaseProcess, seconds: float) -> None:
    """Give it this long to stop, and then kill it and all that it has left behind."""
    process.terminate()
    process.join(seconds)
    process.kill()
    assert process.pid
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.join()


def kill_tree(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def growing_at_most(n_bytes: int) -> Iterator[None]:
    """Asking for more is a MemoryError here, rather than the end of whichever process the system picks."""
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().data + n_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def yield_to_api() -> None:
    """Let requests be answered first while this process keeps the cores busy. Call it before starting threads."""
    os.nice(10)
