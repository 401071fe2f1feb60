"""The one object through which long work reports, learns that it must stop, and keeps what it has done."""

import threading
from collections.abc import Callable

from pydantic import JsonValue

from blockfit.arrays import NamedArrays
from blockfit.threads import parallel_map


class Progress:
    """Reports nowhere and keeps nothing. The worker's subclass does both, and a notebook's may.

    Any thread may call any method. Work calls `report` or `check` several times a second; either may raise an
    exception that ends it. Names are unique within a job.
    """

    def report(self, stage: str, fraction: float, **live: JsonValue) -> None:
        """Say which stage is running, how much of that stage is done, and any live values, such as a lower bound."""
        self.check()

    def check(self) -> None:
        """Raise if the work has been canceled or has run out of time."""

    def checkpoint(self, name: str, state: Callable[[], NamedArrays]) -> None:
        """Offer a state to resume from. `state` is called only if it is time to save one."""

    def restore(self, name: str) -> NamedArrays | None:
        """The last state that an interrupted attempt saved under this name."""
        return None

    def share(self, name: str, count: int, piece: Callable[[int], NamedArrays]) -> list[NamedArrays]:
        """`piece(0)` to `piece(count - 1)`, computed on any thread or machine. Each depends on its index alone.

        Another machine joins in by running the job from its start up to this call. Pieces do not share again.
        """
        return parallel_map(piece, range(count))


class Meter:
    """Reports one stage whose units of work are started by several threads, in any order."""

    def __init__(self, progress: Progress, stage: str, total: float) -> None:
        self._progress, self._stage, self._total = progress, stage, total
        self._done, self._lock = 0.0, threading.Lock()

    def advance(self, units: float = 1) -> None:
        with self._lock:
            self._progress.report(self._stage, min(self._done / self._total, 1.0))
            self._done += units


class Quiet(Progress):
    """For a shared piece or work on the side: it stops with the job, but reports, keeps and shares nothing."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def check(self) -> None:
        self._progress.check()


class Named(Progress):
    """For one of several like parts of a job, whose stages and names would otherwise clash."""

    def __init__(self, progress: Progress, part: str) -> None:
        self._progress, self._prefix = progress, f"{part}: " if part else ""

    def report(self, stage: str, fraction: float, **live: JsonValue) -> None:
        self._progress.report(self._prefix + stage, fraction, **live)

    def check(self) -> None:
        self._progress.check()

    def checkpoint(self, name: str, state: Callable[[], NamedArrays]) -> None:
        self._progress.checkpoint(self._prefix + name, state)

    def restore(self, name: str) -> NamedArrays | None:
        return self._progress.restore(self._prefix + name)

    def share(self, name: str, count: int, piece: Callable[[int], NamedArrays]) -> list[NamedArrays]:
        return self._progress.share(self._prefix + name, count, piece)


class Live(Named):
    """Adds some `values` to every report."""

    def __init__(self, progress: Progress) -> None:
        super().__init__(progress, "")
        self.values: dict[str, JsonValue] = {}

    def report(self, stage: str, fraction: float, **live: JsonValue) -> None:
        super().report(stage, fraction, **self.values, **live)
