"""One call of `Progress.share`.

It starts as a plain parallel map. Once the job has run for a while its pieces are offered: from then on each is taken
through the database and saved when done, so other workers can join in and a crash loses only the pieces in hand.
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

log = logging.getLogger(__name__)


class Stop(BaseException):
    """Ends an attempt that is no longer wanted. It is not an Exception, so that no analysis catches it by mistake."""


class Share:
    def __init__(
        self,
        store: Store,
        attempt: Attempt,
        partial: PartialWork,
        check: Callable[[], None],
        name: str,
        count: int,
        piece: Callable[[int], NamedArrays],
    ) -> None:
        self._store, self._attempt, self._partial, self._check = store, attempt, partial, check
        self._name, self._count, self._piece = name, count, piece
        self._lock = threading.Lock()
        self._numbers = iter(range(count))
        self._held: set[int] = set()
        self._results: dict[int, NamedArrays] = {}
        self._offered = (attempt.helper or attempt.resumes) and patiently(self._tally)[1] > 0

    def compute(self) -> list[NamedArrays]:
        self._compute_free_pieces()
        while self._offered and patiently(self._tally)[0] < self._count:
            if self._attempt.helper:
                raise Stop
            self._check()
            time.sleep(0.05)
            self._compute_free_pieces()
        return [self._result(number) for number in range(self._count)]

    def offer(self) -> bool:
        """Store the pieces done so far, and leave the rest to whoever comes first. False if there is nothing new."""
        with self._lock:
            if self._offered or self._count < 2 or len(self._results) == self._count:
                return False
            for number, arrays in self._results.items():
                self._partial.save(self._file(number), arrays)
            with self._store.write() as session:
                if (
                    endings.wanted_job(session, self._attempt)
                    and not pieces.tally(session, self._attempt.job_id, self._name)[1]
                ):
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
                    self._compute_piece(number)
            except BaseException:
                failed.set()
                raise

        parallel_map(lane, range(min(self._count, thread_count())))

    def _compute_piece(self, number: int) -> None:
        arrays = self._piece(number)
        with self._lock:
            self._results[number] = arrays
            if not self._offered:
                self._held.remove(number)
                return
        self._partial.save(self._file(number), arrays)
        write_patiently(self._store, lambda session: pieces.finish(session, self._attempt.job_id, self._name, number))
        log.info("piece done", extra={"job": self._attempt.job_id, "piece": number, "worker": self._attempt.worker_id})
        with self._lock:
            self._held.remove(number)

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
            raise Stop
        return pieces.take(session, self._attempt, self._name, self._held)

    def _result(self, number: int) -> NamedArrays:
        arrays = self._results[number] if number in self._results else self._partial.load(self._file(number))
        return self._piece(number) if arrays is None else arrays  # it was saved by another version

    def _tally(self) -> tuple[int, int]:
        with self._store.read() as session:
            return pieces.tally(session, self._attempt.job_id, self._name)

    def _file(self, number: int) -> str:
        return f"piece/{self._name}/{number}"
