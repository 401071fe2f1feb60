"""The worker's side of `Progress`. The job's own calls touch only memory; a thread beside it talks to the database."""

import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Self

from pydantic import JsonValue
from pydantic_core import to_json

from app.broker import Broker
from app.errors import DiskFullError
from app.store import endings, pieces, queue
from app.store.database import OUTAGES
from app.store.models import Attempt, Worker
from app.store.store import Store
from blockfit.arrays import NamedArrays
from blockfit.progress import Progress
from worker.partial import PartialWork
from worker.sharing import Share, Stop

TICK_SECONDS = 0.2
OVERRUN = 4  # how many times longer than a quick job one may take before it is treated as long

log = logging.getLogger(__name__)


class JobProgress(Progress):
    def __init__(self, store: Store, broker: Broker, attempt: Attempt) -> None:
        self._store, self._broker, self._attempt = store, broker, attempt
        self._partial = PartialWork(store.files, attempt.job_id)
        self._started = self._stage_started = time.monotonic()
        self._latest: dict[str, Any] = {"stage": "starting", "fraction": 0.0, "live": {}}
        self._published: dict[str, Any] | None = None
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._saved_at: dict[str, float] = {}
        self._checkpoint_seconds = store.settings.checkpoint_seconds
        self._shares: set[Share] = set()
        self._lock = threading.Lock()
        self._must_stop = False
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_in_touch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def report(self, stage: str, fraction: float, **live: JsonValue) -> None:
        with self._lock:
            self._time_stage()
            self._latest = {"stage": stage, "fraction": min(1.0, max(0.0, float(fraction))), "live": live}
        self.check()

    def check(self) -> None:
        if self._must_stop:
            raise Stop

    def checkpoint(self, name: str, state: Callable[[], NamedArrays]) -> None:
        if time.monotonic() - self._saved_at.setdefault(name, time.monotonic()) >= self._checkpoint_seconds:
            self.check()
            try:
                self._partial.save(f"checkpoint/{name}", [state()])
            except DiskFullError:
                log.warning("no room for a checkpoint", extra={"job": self._attempt.job_id})
            self._saved_at[name] = time.monotonic()

    def restore(self, name: str) -> NamedArrays | None:
        if not (saved := self._attempt.resumes and self._partial.load(f"checkpoint/{name}")):
            return None
        log.info("resuming from a checkpoint", extra={"job": self._attempt.job_id, "checkpoint": name})
        return saved[0]

    def share(self, name: str, count: int, piece: Callable[[int], NamedArrays]) -> list[NamedArrays]:
        share = Share(self._store, self._attempt, self.check, name, count, piece)
        self._shares.add(share)
        try:
            return share.compute()
        finally:
            self._shares.discard(share)

    def seconds_by_stage(self) -> dict[str, float]:
        with self._lock:
            self._time_stage()
            return {stage: round(seconds, 4) for stage, seconds in self._seconds.items()}

    def _time_stage(self) -> None:
        before, self._stage_started = self._stage_started, time.monotonic()
        self._seconds[self._latest["stage"]] += self._stage_started - before

    def _keep_in_touch(self) -> None:
        while not self._ended.wait(TICK_SECONDS) and not self._must_stop:
            try:
                self._must_stop = not self._may_go_on()
                if not (self._must_stop or self._attempt.helper):
                    self._offer_pieces()
                    self._publish()
            except (*OUTAGES, DiskFullError):
                continue
            except Exception:
                log.exception("progress could not be reported", extra={"job": self._attempt.job_id})

    def _may_go_on(self) -> bool:
        attempt = self._attempt
        with self._store.read() as session:
            if not endings.wanted_job(session, attempt):
                return False
            if session.get_one(Worker, attempt.worker_id).stopping:
                self._checkpoint_seconds = min(self._checkpoint_seconds, self._store.settings.shutdown_seconds / 4)
            if attempt.helper:
                return pieces.any_for(session, attempt)
        return not (attempt.quick and self._age() > OVERRUN * self._store.settings.quick_seconds) or self._become_long()

    def _become_long(self) -> bool:
        """The forecast was wrong. The job goes on if a slot for long jobs is free, and otherwise waits for one."""
        with self._store.write() as session:
            if not (job := endings.wanted_job(session, self._attempt)):
                return False
            job.quick = False
            if has_slot := queue.has_long_slot(session, self._attempt.worker_id):
                session.get_one(Attempt, self._attempt.id).quick = False
            else:
                endings.put_back(job)
        self._attempt.quick = False
        return has_slot

    def _offer_pieces(self) -> None:
        for share in list(self._shares):
            if share.offer_if_long():
                self._broker.announce()

    def _publish(self) -> None:
        # By way of JSON, to turn NaN into null and NumPy's numbers into Python's.
        latest = json.loads(to_json(self._latest, inf_nan_mode="null", fallback=lambda value: value.tolist()))
        latest["fraction"] = max([latest["fraction"], *(share.fraction_done() for share in list(self._shares))])
        if latest != self._published:
            with self._store.write() as session:
                if job := endings.wanted_job(session, self._attempt):
                    job.progress = latest
            self._published = latest

    def _age(self) -> float:
        return time.monotonic() - self._started
