"""Runs functions on users' files in processes of their own, so that a crash, a hang or a hog harms nothing else."""

import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import psutil

from app.errors import InvalidError, size_text
from app.processes import end_with_parent, kill_group, start_attached, yield_to_api
from app.settings import Settings

Answer = TypeVar("Answer")

KEPT_BYTES = 400 * 10**6  # a process that has grown past this is replaced, to give the memory back


class Sandbox:
    """Keeps one process warm, from the start or from its first use, and starts more while calls overlap."""

    def __init__(self, settings: Settings, *, eager: bool = True) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._idle = _Process() if eager else None

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """What `function(*arguments)` returns or raises. All of these must survive pickling."""
        with self._lock:
            process, self._idle = self._idle, None
        if process is None or not process.is_reusable():
            process = _replace(process)
        try:
            failed, answer = process.ask(function, arguments, self._settings)
        finally:
            with self._lock:
                if self._idle is None:
                    self._idle = process if process.is_reusable() else _replace(process)
                else:
                    process.close()
        if failed:
            raise answer
        return answer

    def close(self) -> None:
        if self._idle:
            self._idle.close()


class _Process:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = start_attached(__name__, str(theirs.fileno()), pass_fds=[theirs.fileno()])
        self._connection = Connection(ours.detach())

    def ask(self, function: Callable[..., Any], arguments: tuple[Any, ...], settings: Settings) -> tuple[bool, Any]:
        deadline = time.monotonic() + settings.max_upload_seconds
        try:
            self._connection.send((function, arguments))
            while not self._connection.poll(0.05):
                if time.monotonic() > deadline:
                    raise self._given_up(f"took longer than the limit of {settings.max_upload_seconds:g} seconds")
                if self._memory() > settings.max_job_memory_bytes:
                    raise self._given_up(f"needed more than {size_text(settings.max_job_memory_bytes)} of memory")
            return self._connection.recv()
        except (EOFError, OSError):
            raise self._given_up("crashed the process that does it") from None

    def is_reusable(self) -> bool:
        return self._process.poll() is None and self._memory() < KEPT_BYTES

    def close(self) -> None:
        if not self._connection.closed:
            self._connection.close()
            kill_group(self._process)

    def _memory(self) -> int:
        return psutil.Process(self._process.pid).memory_info().rss

    def _given_up(self, why: str) -> InvalidError:
        self.close()
        return InvalidError(f"Processing the data {why}. Check that the files are whole, or save them as plain CSV.")


def _replace(process: _Process | None) -> _Process:
    if process:
        process.close()
    return _Process()


def _answer_calls(connection: Connection) -> None:
    while True:
        function, arguments = connection.recv()
        try:
            answer = (False, function(*arguments))
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = (True, error)
        connection.send(answer)


if __name__ == "__main__":
    end_with_parent()
    yield_to_api()
    import_module("app.store.staging")
    try:
        _answer_calls(Connection(int(sys.argv[1])))
    except EOFError:
        sys.exit()
