"""Repairs what a crash or a lost message leaves behind. Every worker sweeps, and sweeping twice does no harm."""

import threading
import time
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import delete, exists, select

from app.broker import Broker
from app.store import endings, queue
from app.store.files import remove
from app.store.models import Attempt, Cause, Job, Status, StoredData, Worker, now
from app.store.store import Store

HOUSEKEEPING_SECONDS = 6 * 3600
ABANDONED_SECONDS = 6 * 3600


class Sweeper:
    def __init__(self, store: Store, broker: Broker, worker_id: str) -> None:
        self._store, self._broker, self._id = store, broker, worker_id
        self._last_heard: dict[str, tuple[datetime, float]] = {}
        self._housekeeping_due = time.monotonic() + 60  # once the start is over
        self._housekeeping: threading.Thread | None = None

    def sweep(self) -> None:
        self._free_expired_leases()
        self._fail_overdue_jobs()
        with self._store.read() as session:
            there_is_work = queue.next_job(session, self._store.settings, self._id) is not None
        if there_is_work:
            self._broker.announce(self._id)
        if time.monotonic() >= self._housekeeping_due:
            self._housekeeping_due += HOUSEKEEPING_SECONDS
            self._housekeeping = threading.Thread(target=keep_house, args=(self._store,), daemon=True)
            self._housekeeping.start()

    def finish(self) -> None:
        if self._housekeeping:
            self._housekeeping.join()

    def start_afresh(self) -> None:
        """While the database was down nobody could renew a lease, so that time does not count."""
        self._last_heard = {}

    def _free_expired_leases(self) -> None:
        """Silence is timed on this machine's own clock, so clocks need not agree."""
        with self._store.read() as session:
            busy = session.execute(select(Worker.id, Worker.seen_at).join(Attempt).distinct()).all()
        heard = {id_: before for id_, seen_at in busy if (before := self._last_heard.get(id_)) and before[0] == seen_at}
        self._last_heard = {id_: heard.get(id_, (seen_at, time.monotonic())) for id_, seen_at in busy}
        for worker_id, (seen_at, since) in heard.items():
            if time.monotonic() - since > self._store.settings.lease_seconds:
                with self._store.write() as session:
                    lost = select(Attempt).join(Worker).where(Worker.id == worker_id, Worker.seen_at == seen_at)
                    attempts = session.scalars(lost).all()
                    for attempt in attempts:
                        endings.lose(session, attempt, self._store.settings.max_attempts)
                for attempt in attempts:
                    endings.tidy(self._store, attempt.job_id)

    def _fail_overdue_jobs(self) -> None:
        overdue = select(Job).where(Job.status == Status.RUNNING, Job.deadline < now())
        with self._store.read() as session:
            if session.scalar(overdue.limit(1)) is None:
                return
        with self._store.write() as session:
            for job in session.scalars(overdue).all():
                detail = (
                    f"The job ran past its time limit of {job.time_limit:g} seconds. Ask for less work, or for a "
                    "longer time_limit."
                )
                endings.fail(session, job, Cause.TIME_LIMIT, detail)
        self._store.job_ended.ring()


def keep_house(store: Store) -> None:
    """Remove the files of writes and deletions that were cut short, and the rows of workers long gone."""
    files = store.files
    networks, jobs = _abandoned(files.networks), _abandoned(files.jobs)
    with store.read() as session:
        networks -= set(session.scalars(select(StoredData.id)))
        settled = set(session.scalars(select(Job.id).filter_by(status=Status.SUCCEEDED)))
    for name in _abandoned(files.tmp):
        remove(files.tmp / name)
    files.discard(networks)
    for job_id in jobs:
        if job_id not in settled or len(list((files.jobs / job_id).glob("*"))) > 1:
            endings.tidy(store, job_id)
    with store.write() as session:
        idle = ~exists().where(Attempt.worker_id == Worker.id)
        session.execute(delete(Worker).where(idle, Worker.seen_at < now() - timedelta(days=30)))


def _abandoned(parent: Path) -> set[str]:
    names = set()
    for folder in parent.iterdir():
        try:
            if time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
                names.add(folder.name)
        except FileNotFoundError:
            continue
    return names
