"""Runs functions on users' data in processes of their own, so that a crash, a hang or a hog harms nothing else.

The API cannot be forked once it is at work. So an idle copy of it is made beforehand, and the processes are forks of
that template.
"""

import math
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any, NamedTuple, Self, TypeVar

import psutil

from app.errors import InvalidError, size_text
from app.processes import START_METHOD, kill_tree, start_process, stop_process, yield_to_api
from app.settings import Settings

Answer = TypeVar("Answer")

KEPT_BYTES = 150 * 10**6  # a process that has grown by more is replaced, to give the memory back
SPARE_SECONDS = 10  # how long further processes wait for calls to overlap again
READING = "Reading the data {}. Check that the files are whole, or save them as plain CSV."


class Budget(NamedTuple):
    memory_bytes: int
    processor_seconds: float = math.inf

    @classmethod
    def of_check(cls, settings: Settings) -> Self:
        return cls(settings.max_check_bytes, settings.max_check_seconds)


class GivenUpError(InvalidError):
    """A call has crashed its process, or has outgrown its budget."""


class Sandbox:
    """Keeps one process waiting, and starts more while calls overlap. Make it while this process may be forked."""

    def __init__(self, settings: Settings, budget: Budget | None = None) -> None:
        self._settings, self._budget = settings, budget or Budget(settings.max_job_memory_bytes)
        self._lock = threading.Lock()
        self._template = _Template(START_METHOD)
        self._idle: list[_Process] = []  # the one used last comes last
        self._retiring = False

    def call(self, function: Callable[..., Answer], *arguments: Any, failure: str = READING) -> Answer:
        """What `function(*arguments)` returns or raises. All of these must survive pickling."""
        process = self._take()
        try:
            failed, answer = process.ask(function, arguments, self._budget, self._settings.max_upload_seconds)
        except GivenUpError as why:
            process.close()
            raise GivenUpError(failure.format(why)) from None
        finally:
            self._give_back(process)
        if failed:
            raise answer
        return answer

    def close(self) -> None:
        self._retire(keep=0)
        self._template.close()

    def _take(self) -> "_Process":
        with self._lock:
            while self._idle:
                if (process := self._idle.pop()).is_reusable():
                    return process
                process.close()
            try:
                return self._template.fork()
            except (EOFError, OSError):  # something has killed the template
                self._template.close()
                self._template = _Template("spawn")
                return self._template.fork()

    def _give_back(self, process: "_Process") -> None:
        if not process.is_reusable():
            process.close()
            return
        with self._lock:
            self._idle.append(process)
            if len(self._idle) > 1 and not self._retiring:
                self._retiring = True
                (timer := threading.Timer(SPARE_SECONDS, self._retire)).daemon = True
                timer.start()

    def _retire(self, keep: int = 1) -> None:
        with self._lock:
            self._retiring = False
            while len(self._idle) > keep:
                self._idle.pop(0).close()


class _Template:
    def __init__(self, method: str) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = start_process(_fork_on_request, theirs, method=method)

    def fork(self) -> "_Process":
        ours, theirs = Pipe()
        with theirs:
            send_handle(self._connection, theirs.fileno(), self._process.pid)
        return _Process(psutil.Process(ours.recv()), ours)

    def close(self) -> None:
        stop_process(self._process, 0)
        self._connection.close()


class _Process:
    def __init__(self, process: psutil.Process, connection: Connection) -> None:
        self._process, self._connection = process, connection
        self._first_bytes = process.memory_info().rss

    def ask(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], budget: Budget, seconds: float
    ) -> tuple[bool, Any]:
        deadline = time.monotonic() + seconds
        try:
            worked_before = self._worked()
            self._connection.send((function, arguments))
            while not self._connection.poll(0.02):
                if time.monotonic() > deadline:
                    raise GivenUpError(f"took longer than the limit of {seconds:g} seconds")
                if self._worked() - worked_before > budget.processor_seconds:
                    raise GivenUpError(f"took longer than the limit of {budget.processor_seconds:g} seconds")
                if self._growth() > budget.memory_bytes:
                    raise GivenUpError(f"needed more than {size_text(budget.memory_bytes)} of memory")
            return self._connection.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            raise GivenUpError("crashed the process that does it") from None

    def is_reusable(self) -> bool:
        """Between calls there is nothing to read, unless it is the end of the connection."""
        with suppress(psutil.NoSuchProcess):
            return not (self._connection.closed or self._connection.poll()) and self._growth() < KEPT_BYTES
        return False

    def close(self) -> None:
        self._connection.close()
        if self._process.is_running():
            kill_tree(self._process.pid)

    def _worked(self) -> float:
        times = self._process.cpu_times()
        return times.user + times.system

    def _growth(self) -> int:
        return self._process.memory_info().rss - self._first_bytes


def _fork_on_request(api: Connection) -> None:
    yield_to_api()
    with suppress(EOFError):
        while True:
            with Connection(recv_handle(api)) as connection:
                start_process(_answer_calls, connection)


def _answer_calls(api: Connection) -> None:
    for module in ("app.store.derived", "app.store.checking"):
        import_module(module)  # a fork has it already; elsewhere it would count as growth
    with suppress(EOFError, BrokenPipeError):
        api.send(psutil.Process().pid)
        while True:
            function, arguments = api.recv()
            try:
                answer = (False, function(*arguments))
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = (True, error)
            api.send(answer)
