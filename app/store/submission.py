"""Accepting a job whose spec has been checked."""

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from app.errors import InvalidError, TooManyError
from app.kinds import KINDS
from app.settings import Settings
from app.store.accounts import Caller, count_storage, require_storage
from app.store.checking import Checked, input_ids, job_with_key, key_is_taken
from app.store.models import UNFINISHED, Job, JobInput, LongSpec, User, new_id
from app.store.specs import spec_text
from app.store.store import Store

_UNFINISHED = select(func.count()).where(Job.owner_id == bindparam("user"), Job.status.in_(UNFINISHED))


def submit(store: Store, caller: Caller, checked: Checked, key: str | None, time_limit: float | None) -> Job:
    settings, spec, cost = store.settings, checked.spec, checked.cost
    kind = spec.short["kind"]
    with store.write() as session:
        if earlier := job_with_key(session, caller, key):
            if earlier.id != checked.earlier_job and spec_text(session, earlier) != spec.text:
                raise key_is_taken(earlier)
            return earlier
        if time_limit and time_limit > settings.max_job_seconds:
            raise InvalidError(f"time_limit is above this server's limit of {settings.max_job_seconds:g} seconds.")
        inputs = input_ids(session, caller, checked.references)  # one may have been deleted during the check
        _require_place_in_queue(session, caller, settings)
        require_storage(session, settings, caller.id, len(spec.text))
        count_storage(session, caller.id, len(spec.text))
        job = Job(
            id=new_id("j"),
            owner=session.get_one(User, caller.id),
            kind=kind,
            spec=spec.short,
            omitted=spec.omitted or None,
            size_bytes=len(spec.text),
            fit_id=spec.short.get("fit_id") if KINDS[kind].role == "diagnostic" else None,
            idempotency_key=key,
            checked=cost is not None,
            quick=cost is not None and cost.seconds <= settings.quick_seconds,
            time_limit=time_limit or settings.max_job_seconds,
        )
        session.add(job)
        session.flush()
        session.add_all(JobInput(job_id=job.id, input_id=input_id) for input_id in inputs)
        if spec.omitted:
            session.add(LongSpec(job_id=job.id, body=spec.text))
    return job


def _require_place_in_queue(session: Session, caller: Caller, settings: Settings) -> None:
    if session.connection().execute(_UNFINISHED, {"user": caller.id}).scalar_one() >= settings.max_queued_jobs:
        raise TooManyError(
            f"You have {settings.max_queued_jobs:,} unfinished jobs, which is the limit. Wait, or cancel some.",
            {"Retry-After": "10"},
        )
