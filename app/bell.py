"""Wakes a process on the same machine at once. A listener also polls, so a ring that is lost costs only time."""

import os
from contextlib import suppress
from pathlib import Path


class Bell:
    """A named pipe."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def ring(self) -> None:
        with suppress(OSError):  # nobody listens, or the pipe is full of rings
            pipe = os.open(self._path, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(pipe, b".")
            finally:
                os.close(pipe)

    def listen(self) -> int | None:
        """A descriptor that is readable after a ring, or None if the file system has no named pipes."""
        with suppress(OSError):
            os.mkfifo(self._path, 0o600)
        with suppress(OSError):
            return os.open(self._path, os.O_RDWR | os.O_NONBLOCK)
        return None

    @staticmethod
    def silence(descriptor: int) -> None:
        with suppress(BlockingIOError):
            os.read(descriptor, 1 << 16)
