"""Accepting a job. Whatever can be known now is refused now."""

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from app.errors import InvalidError, NotFoundError, TooManyError, size_text
from app.kinds import KINDS
from app.settings import Settings
from app.store.accounts import Caller, require_storage
from app.store.inputs import StoredInputs, require_success
from app.store.models import UNFINISHED, Job, JobInput, StoredNetwork, StoredSurvey, User, new_id
from app.store.owned import find
from app.store.store import Store
from blockfit.analyses.base import Cost, Refers, Spec
from blockfit.formula import parse

_UNFINISHED = select(func.count()).where(Job.owner_id == bindparam("user"), Job.status.in_(UNFINISHED))


def submit(store: Store, caller: Caller, spec: Spec, idempotency_key: str | None, time_limit: float | None) -> Job:
    settings, analysis = store.settings, KINDS[spec.kind]
    with store.read() as session:
        if earlier := _submitted_before(session, caller, spec, idempotency_key):
            return earlier
    if time_limit and time_limit > settings.max_job_seconds:
        raise InvalidError(f"time_limit is above this server's limit of {settings.max_job_seconds:g} seconds.")
    input_ids, cost = checked(store, caller, spec)

    with store.write() as session:
        if earlier := _submitted_before(session, caller, spec, idempotency_key):
            return earlier
        _inputs(session, caller, spec)  # one may have been deleted during the check
        _require_place_in_queue(session, caller, settings)
        require_storage(session, settings, caller.id)
        job = Job(
            id=new_id("j"),
            owner=session.get_one(User, caller.id),
            kind=spec.kind,
            spec=spec.model_dump(mode="json"),
            fit_id=getattr(spec, "fit_id", None) if analysis.role == "diagnostic" else None,
            idempotency_key=idempotency_key,
            quick=cost.seconds <= settings.quick_seconds,
            time_limit=time_limit or settings.max_job_seconds,
        )
        session.add(job)
        session.flush()
        session.add_all(JobInput(job_id=job.id, input_id=input_id) for input_id in input_ids)
    return job


def checked(store: Store, caller: Caller, spec: Spec) -> tuple[set[str], Cost]:
    """The ids of all that a sound spec builds on, and its forecast."""
    settings = store.settings
    with store.read() as session:
        input_ids = _inputs(session, caller, spec)
    if (formula := getattr(spec, "formula", None)) is not None:
        parse(formula, max_length=settings.max_formula_length, max_depth=settings.max_formula_depth)
    cost = KINDS[spec.kind].check(spec, StoredInputs(store, input_ids))
    _require_affordable(cost, settings)
    return input_ids, cost


def with_its_inputs(session: Session, caller: Caller, job_id: str) -> set[str]:
    """The id of a job that has succeeded, and of all that it builds on, if the caller may see each of them."""
    require_success(find(session, caller, Job, job_id))
    ids = set(session.scalars(select(JobInput.input_id).filter_by(job_id=job_id)))
    for table in (StoredNetwork, StoredSurvey, Job):
        if not all(map(caller.may_see, session.scalars(select(table).where(table.id.in_(ids))))):
            raise NotFoundError(f"Job '{job_id}' builds on a {table.noun} that is private. Ask its owner to share it.")
    return {job_id, *ids}


def _inputs(session: Session, caller: Caller, spec: Spec) -> set[str]:
    networks = {find(session, caller, StoredNetwork, id_).id for id_ in set(spec.references(Refers.NETWORK))}
    surveys = {find(session, caller, StoredSurvey, id_).id for id_ in spec.references(Refers.SURVEY)}
    return networks.union(surveys, *(with_its_inputs(session, caller, id_) for id_ in set(spec.references(Refers.JOB))))


def _submitted_before(session: Session, caller: Caller, spec: Spec, key: str | None) -> Job | None:
    job = session.scalar(select(Job).filter_by(owner_id=caller.id, idempotency_key=key)) if key else None
    if job and job.spec != spec.model_dump(mode="json"):
        raise InvalidError(f"This Idempotency-Key was used for a different job, '{job.id}'. Use a new key for each.")
    return job


def _require_affordable(cost: Cost, settings: Settings) -> None:
    if cost.draws > settings.max_draws:
        raise InvalidError(
            f"The job asks for {cost.draws:,} draws, and the limit is {settings.max_draws:,}. Split it into jobs with "
            "different seeds, or ask an admin to raise BLOCKFIT_MAX_DRAWS."
        )
    if cost.memory_bytes > settings.max_job_memory_bytes:
        raise InvalidError(
            f"The job would need about {size_text(cost.memory_bytes)} of memory, and a worker allows "
            f"{size_text(settings.max_job_memory_bytes)}. Use a smaller network, model or number of draws, or ask an "
            "admin to raise BLOCKFIT_MAX_JOB_MEMORY_BYTES."
        )


def _require_place_in_queue(session: Session, caller: Caller, settings: Settings) -> None:
    if session.connection().execute(_UNFINISHED, {"user": caller.id}).scalar_one() >= settings.max_queued_jobs:
        raise TooManyError(
            f"You have {settings.max_queued_jobs:,} unfinished jobs, which is the limit. Wait, or cancel some.",
            {"Retry-After": "10"},
        )
