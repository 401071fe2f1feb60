"""A progress bar for whoever waits at a terminal or in a notebook."""

import sys
import threading
import time
from typing import Self

_QUIET_SECONDS, _SECONDS_APART, _WIDTH = 1.0, 0.1, 24


class Bar:
    """One line of text, which appears only once the work has taken a while, and is wiped at its end."""

    def __init__(self) -> None:
        self.is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._start = time.monotonic()
        self._due, self._length, self._lock = self._start + _QUIET_SECONDS, 0, threading.Lock()

    def show(self, stage: str, fraction: float) -> None:
        with self._lock:
            if self.is_watched and (now := time.monotonic()) >= self._due:
                self._due, done = now + _SECONDS_APART, round(_WIDTH * fraction)
                self._write(f"[{'#' * done:{_WIDTH}}] {fraction:4.0%} {now - self._start:3.0f} s  {stage[:40]}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.is_watched = False
            if self._length:
                self._write("")

    def _write(self, line: str) -> None:
        print("\r" + line.ljust(self._length), end="" if line else "\r", file=sys.stderr, flush=True)
        self._length = len(line)
