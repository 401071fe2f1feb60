"""How jobs and attempts end. Only the attempt that leads a running job may give it a result."""

import logging

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from app.store.accounts import count_storage
from app.store.files import remove
from app.store.models import UNFINISHED, Attempt, Cause, Job, Piece, Status, StoredResult, now
from app.store.store import Store

_WANTED = (
    select(Job)
    .join(Attempt, Attempt.job_id == Job.id)
    .where(Attempt.id == bindparam("attempt_id"), Job.status == Status.RUNNING)
    .where(Attempt.helper | (Job.attempt_id == Attempt.id))
)
_RELEASE = delete(Attempt).where(Attempt.id == bindparam("attempt_id"))
_DROP_PIECES = delete(Piece).where(Piece.job_id == bindparam("job_id"))

log = logging.getLogger(__name__)


def wanted_job(session: Session, attempt: Attempt) -> Job | None:
    """The attempt's job, unless that has ended, been deleted or passed to another, or the attempt was given up."""
    return session.scalar(_WANTED, {"attempt_id": attempt.id})


def release(session: Session, attempt: Attempt) -> Job | None:
    """Remove the attempt, which frees its pieces. Returns its job if the attempt was still wanted."""
    job = wanted_job(session, attempt)
    session.connection().execute(_RELEASE, {"attempt_id": attempt.id})
    return job


def succeed(session: Session, job: Job, body: str, table_bytes: int, *, is_fit: bool) -> None:
    size = table_bytes + len(body)
    job.is_fit, job.size_bytes = is_fit, job.size_bytes + size
    _end(session, job, Status.SUCCEEDED)
    session.add(StoredResult(job_id=job.id, body=body))
    count_storage(session, job.owner_id, size)


def fail(session: Session, job: Job, cause: Cause, detail: str) -> None:
    job.error = {"cause": cause, "detail": detail}
    _end(session, job, Status.FAILED)


def cancel(session: Session, job: Job) -> None:
    if job.status in UNFINISHED:
        _end(session, job, Status.CANCELED)


def put_back(job: Job) -> None:
    """Queue a job that was stopped through no fault of its own, so the attempt does not count."""
    job.status, job.attempt_id, job.attempts = Status.QUEUED, None, job.attempts - 1


def lose(session: Session, attempt: Attempt, max_attempts: int) -> None:
    """The attempt's process has died, or cannot be heard from."""
    if (job := release(session, attempt)) is None:
        return
    log.warning("attempt lost", extra={"job": job.id, "attempt": attempt.id, "worker": attempt.worker_id})
    if attempt.helper:
        job.helpers_lost += 1
    elif job.attempts < max_attempts:
        job.status, job.attempt_id = Status.QUEUED, None
    else:
        detail = (
            f"The worker died on each of the job's {job.attempts} attempts. The usual cause is running out of memory: "
            "try a smaller network or model, or ask an admin to look at the worker's log."
        )
        fail(session, job, Cause.WORKER_LOST, detail)


def tidy(store: Store, job_id: str) -> None:
    """If the job has ended or is gone, remove all its files but the tables of its result."""
    folder = store.files.jobs / job_id
    if not folder.exists():
        return
    with store.read() as session:
        job = session.execute(select(Job.status, Job.attempt_id).filter_by(id=job_id)).first()
    if job is None:
        store.files.discard([job_id])
    elif job.status not in UNFINISHED:
        tables = store.files.tables(job_id, job.attempt_id) if job.status == Status.SUCCEEDED else None
        for stray in set(folder.glob("*")) - {tables} if tables and tables.exists() else [folder]:
            remove(stray)


def _end(session: Session, job: Job, status: Status) -> None:
    job.status, job.finished_at = status, now()
    session.connection().execute(_DROP_PIECES, {"job_id": job.id})
