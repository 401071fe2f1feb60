"""One call of `Progress.share`.

It starts as a plain parallel map. If it proves long, its pieces are offered: from then on each is taken through the
database and saved when done, so other workers can join in and a crash loses only the pieces in hand.
"""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy.orm import Session

from app.store import endings, pieces, queue
from app.store.models import Attempt
from app.store.store import Store
from blockfit.arrays import NamedArrays
from blockfit.threads import parallel_map, thread_count
from worker.partial import PartialWork
from worker.patience import patiently, write_patiently

MOST_PIECES = 128  # a stored piece costs milliseconds, so each is a run of the caller's if those are more

log = logging.getLogger(__name__)


class Stop(BaseException):
    """Ends an attempt that is no longer wanted. It is not an Exception, so that no analysis catches it by mistake."""


class Share:
    def __init__(
        self,
        store: Store,
        attempt: Attempt,
        check: Callable[[], None],
        name: str,
        count: int,
        piece: Callable[[int], NamedArrays],
    ) -> None:
        self._store, self._attempt, self._check, self._name, self._piece = store, attempt, check, name, piece
        self._partial = PartialWork(store.files, attempt.job_id)
        self._count = min(count, MOST_PIECES)
        self._runs = [range(count * run // self._count, count * (run + 1) // self._count) for run in range(self._count)]
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._numbers = iter(range(self._count))
        self._held: set[int] = set()
        self._results: dict[int, list[NamedArrays]] = {}
        self._offered = attempt.resumes and patiently(self._tally)[1] > 0

    def compute(self) -> list[NamedArrays]:
        self._compute_free_pieces()
        while self._offered and patiently(self._tally)[0] < self._count:
            if self._attempt.helper:
                raise Stop
            time.sleep(0.1)
            self._compute_free_pieces()
        return [arrays for number in range(self._count) for arrays in self._result(number)]

    def offer_if_long(self) -> bool:
        """Store the pieces done so far, and leave the rest to whoever comes first. True if that was done now."""
        with self._lock:
            spent, done = time.monotonic() - self._started, len(self._results)
            ahead = spent * (self._count - done) / max(done, 1)
            if self._offered or self._count < 2 or min(spent, ahead) < self._store.settings.share_after_seconds:
                return False
            for number, result in self._results.items():
                self._partial.save(self._file(number), result)
            with self._store.write() as session:
                if endings.wanted_job(session, self._attempt):
                    pieces.offer(session, self._attempt, self._name, self._count, self._held, set(self._results))
            self._offered = True
            return True

    def fraction_done(self) -> float:
        """Over all workers, which the job's own reports cannot know."""
        return self._tally()[0] / self._count if self._offered else 0.0

    def _compute_free_pieces(self) -> None:
        failed = threading.Event()

        def lane(_: int) -> None:
            try:
                while not failed.is_set() and (number := self._take()) is not None:
                    self._keep(number, self._compute(number))
            except BaseException:
                failed.set()
                raise

        parallel_map(lane, range(min(self._count, thread_count())))

    def _take(self) -> int | None:
        self._check()
        with self._lock:
            number = write_patiently(self._store, self._take_offered) if self._offered else next(self._numbers, None)
            if number is not None:
                self._held.add(number)
            return number

    def _take_offered(self, session: Session) -> int | None:
        if not endings.wanted_job(session, self._attempt):
            raise Stop
        if self._attempt.helper and queue.long_job_waits(session):
            return None
        return pieces.take(session, self._attempt, self._name, self._held)

    def _compute(self, number: int) -> list[NamedArrays]:
        return [self._piece(index) for index in self._runs[number]]

    def _keep(self, number: int, result: list[NamedArrays]) -> None:
        with self._lock:
            self._results[number] = result
            if not self._offered:
                self._held.remove(number)
                return
        self._partial.save(self._file(number), result)
        write_patiently(self._store, lambda session: pieces.finish(session, self._attempt.job_id, self._name, number))
        log.info("piece done", extra={"job": self._attempt.job_id, "piece": number, "worker": self._attempt.worker_id})
        with self._lock:
            self._held.remove(number)

    def _result(self, number: int) -> list[NamedArrays]:
        # A piece that another version saved is not found, and is computed again.
        return self._results.get(number) or self._partial.load(self._file(number)) or self._compute(number)

    def _tally(self) -> tuple[int, int]:
        with self._store.read() as session:
            return pieces.tally(session, self._attempt.job_id, self._name)

    def _file(self, number: int) -> str:
        return f"piece/{self._name}/{number}"
