"""A thread of the worker's main process, where no kernel can hold it up.

It renews the worker's lease, notices a child that has died, and kills one that does not stop when it is told to.
"""

import logging
import os
import threading
import time
from typing import Self

import psutil
from sqlalchemy import select

from app.broker import Broker
from app.processes import kill_tree
from app.store import endings
from app.store.database import OUTAGES, log_outage
from app.store.models import Attempt, Worker, now
from app.store.store import Store
from worker.patience import patiently
from worker.sweeper import Sweeper

TICK_SECONDS = 0.25
KILL_AFTER_SECONDS = 1.0

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, store: Store, broker: Broker, worker_id: str) -> None:
        self._store, self._id = store, worker_id
        self._sweeper = Sweeper(store, broker, worker_id)
        self._renew_every = min(1.0, store.settings.lease_seconds / 5)
        self._unwanted_since: dict[str, float] = {}
        self._stop_at: float | None = None
        self._closed, self._at_work = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        patiently(self._renew)
        resume = self._at_work.release
        os.register_at_fork(before=self._pause, after_in_parent=resume, after_in_child=resume)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.wind_down()
        self._closed.set()
        self._thread.join(timeout=5)

    def wind_down(self) -> None:
        """Take no more jobs, and put back those that have not ended after a short while."""
        self._stop_at = self._stop_at or time.monotonic() + self._store.settings.shutdown_seconds

    def _pause(self) -> None:
        """The pool is about to fork a child, which must inherit no lock and no connection to the database."""
        self._at_work.acquire()
        self._sweeper.finish()
        self._store.database.engine.dispose()

    def _watch(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(TICK_SECONDS)
            with self._at_work:
                self._tick()

    def _tick(self) -> None:
        try:
            self._look_after_children()
            if self._stop_at or time.monotonic() - self._renewed_at >= self._renew_every:
                self._renew()
                self._sweeper.sweep()
        except OUTAGES as error:
            log_outage(error)
            self._sweeper.start_afresh()
            if self._is_overdue():
                for child in psutil.Process().children():
                    kill_tree(child.pid)
            self._closed.wait(1)
        except Exception:
            log.exception("supervision failed")

    def _renew(self) -> None:
        self._renewed_at = time.monotonic()
        with self._store.write() as session:
            slots = self._store.settings.slots
            session.merge(Worker(id=self._id, slots=slots, stopping=self._stop_at is not None, seen_at=now()))

    def _look_after_children(self) -> None:
        with self._store.read() as session:
            attempts = session.scalars(select(Attempt).filter_by(worker_id=self._id)).all()
            unwanted = {each.id for each in attempts if not endings.wanted_job(session, each)}
        self._unwanted_since = {id_: self._unwanted_since.get(id_, time.monotonic()) for id_ in unwanted}
        for attempt in attempts:
            if not _is_live_child(attempt.pid):
                with self._store.write() as session:
                    endings.lose(session, attempt, self._store.settings.max_attempts)
                self._after(attempt)
            elif self._is_overdue() or self._has_ignored_stop(attempt):
                self._kill(attempt)

    def _is_overdue(self) -> bool:
        return self._stop_at is not None and time.monotonic() > self._stop_at

    def _has_ignored_stop(self, attempt: Attempt) -> bool:
        return time.monotonic() - self._unwanted_since.get(attempt.id, time.monotonic()) >= KILL_AFTER_SECONDS

    def _kill(self, attempt: Attempt) -> None:
        with self._store.write() as session:
            # While this row is there, and this transaction is open, the child cannot have moved on to another job.
            if session.get(Attempt, attempt.id) is None:
                return
            kill_tree(attempt.pid)
            if (job := endings.release(session, attempt)) and not attempt.helper:
                endings.put_back(job)
        log.info("job's process killed", extra={"job": attempt.job_id})
        self._after(attempt)

    def _after(self, attempt: Attempt) -> None:
        endings.tidy(self._store, attempt.job_id)
        self._store.job_ended.ring()


def _is_live_child(pid: int) -> bool:
    try:
        child = psutil.Process(pid)
        return child.ppid() == os.getpid() and child.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
