"""Whose turn it is. Users take turns, whoever has the fewest jobs running first; each user's jobs go in order."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import ColumnElement, bindparam, exists, func, select
from sqlalchemy.orm import Session

from app.settings import Settings
from app.store.models import Attempt, Job, Piece, Status, User, Worker, new_id, now
from app.store.pieces import FREE

_RUNNING = select(func.count()).where(Job.owner_id == User.id, Job.status == Status.RUNNING).scalar_subquery()
_QUEUED = (Job.owner_id == User.id) & (Job.status == Status.QUEUED)
_FITS_SLOT: ColumnElement[bool] = (Job.quick | bindparam("long")) & ((Job.attempts == 0) | bindparam("retry"))
_FIRST_OF_USER = select(Job.id).where(_QUEUED, _FITS_SLOT).order_by(Job.id).limit(1).scalar_subquery()
_NEXT = select(_FIRST_OF_USER).select_from(User).where(_FIRST_OF_USER.is_not(None))
_NEXT = _NEXT.order_by(_RUNNING, User.served_at, User.id).limit(1)
_NEEDS_HELP = (
    select(Job.id)
    .where(Job.status == Status.RUNNING, Job.helpers_lost < bindparam("max_attempts"))
    .where(exists().where(Piece.job_id == Job.id, FREE))
    .where(~exists().where(Attempt.job_id == Job.id, Attempt.worker_id == bindparam("worker_id")))
    .order_by(Job.id)
    .limit(1)
)
_BUSY = select(Attempt.quick, Attempt.retry).where(Attempt.worker_id == bindparam("worker_id"))


def next_job(session: Session, settings: Settings, worker_id: str) -> str | None:
    """The queued job that this worker should start, or else a running one that it should help with."""
    worker = session.get(Worker, worker_id)
    busy = session.execute(_BUSY, {"worker_id": worker_id}).all()
    if worker is None or worker.stopping or len(busy) > worker.slots:
        return None
    long = sum(not attempt.quick for attempt in busy) < worker.slots
    # Retries do not run side by side, so a job that kills a whole worker cannot use up another's attempts.
    retry = not any(attempt.retry for attempt in busy)
    job_id = session.scalar(_NEXT, {"long": long, "retry": retry})
    if job_id is None and long:
        return session.scalar(_NEEDS_HELP, {"worker_id": worker_id, "max_attempts": settings.max_attempts})
    return job_id


def claim(session: Session, settings: Settings, worker_id: str, pid: int) -> tuple[Attempt, Job] | None:
    if (job_id := next_job(session, settings, worker_id)) is None:
        return None
    job = session.get_one(Job, job_id)
    leads = job.status == Status.QUEUED
    attempt = Attempt(
        id=new_id("a"),
        job_id=job.id,
        worker_id=worker_id,
        pid=pid,
        helper=not leads,
        quick=leads and job.quick,
        retry=leads and job.attempts > 0,
        resumes=job.started_at is not None,
        started_at=now(),
    )
    session.add(attempt)
    if leads:
        job.status, job.attempt_id, job.attempts = Status.RUNNING, attempt.id, job.attempts + 1
        job.started_at = job.started_at or attempt.started_at
        job.deadline = attempt.started_at + timedelta(seconds=job.time_limit)
        job.owner.served_at = attempt.started_at
    return attempt, job


def has_long_slot(session: Session, worker_id: str) -> bool:
    long = select(func.count()).where(Attempt.worker_id == worker_id, ~Attempt.quick)
    return session.scalars(long).one() < session.get_one(Worker, worker_id).slots


def long_job_waits(session: Session) -> bool:
    return session.scalar(select(Job.id).filter_by(status=Status.QUEUED, quick=False).limit(1)) is not None


def places(session: Session) -> dict[str, int]:
    """Each queued job's place, from 1, if all took equally long. A quick job may start sooner."""
    users = session.scalars(select(User.id).order_by(_RUNNING, User.served_at, User.id))
    turn = {user_id: place for place, user_id in enumerate(users)}
    rounds: Counter[str] = Counter()
    order = []
    for job_id, owner_id in session.execute(
        select(Job.id, Job.owner_id).filter_by(status=Status.QUEUED).order_by(Job.owner_id, Job.id)
    ):
        rounds[owner_id] += 1
        order.append((rounds[owner_id], turn.get(owner_id, len(turn)), job_id))
    return {job_id: place for place, (*_, job_id) in enumerate(sorted(order), 1)}
