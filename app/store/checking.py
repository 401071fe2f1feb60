"""Reading a job's spec and checking it. Whatever can be known now is refused now.

Both take time and memory that the user decides, so they run in a sandbox with a small budget. A sound spec whose check
outgrows that is accepted, and the worker checks it before it runs it.
"""

import functools
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import InvalidError, MalformedError, NotFoundError, size_text
from app.faults import MOST_FAULTS, NOT_AN_OBJECT, Fault, faults_of_spec
from app.kinds import KINDS, any_spec
from app.sandbox import GivenUpError, Sandbox
from app.settings import Settings
from app.store.accounts import Caller
from app.store.inputs import StoredInputs, require_success
from app.store.models import Job, JobInput, StoredNetwork, StoredSurvey
from app.store.owned import find
from app.store.specs import StoredSpec, whole_spec
from app.store.store import store_of_sandbox
from blockfit.analyses.base import Cost, Inputs, Refers, Spec
from blockfit.formula import parse

References = dict[Refers, set[str]]

READING = "Reading the spec {}. Check the types of its fields, or split it over several jobs."


class FaultySpecError(InvalidError):
    def __init__(self, detail: str, faults: list[Fault] | None = None) -> None:
        super().__init__(detail)
        self.faults = faults or []


@dataclass(frozen=True)
class Checked:
    spec: StoredSpec
    references: References
    cost: Cost | None = None
    """None if the check is left to the worker."""
    earlier_job: str | None = None
    """The job that has this spec and this idempotency key already."""


def check(sandbox: Sandbox, caller: Caller, body: bytes, idempotency_key: str | None = None) -> Checked:
    try:
        return sandbox.call(_check, caller, body, idempotency_key, True)
    except GivenUpError:
        return sandbox.call(_check, caller, body, idempotency_key, False, failure=READING)


def forecast(spec: Spec, inputs: Inputs, settings: Settings) -> Cost:
    """Of a job that is sound and within the limits."""
    cost = KINDS[spec.kind].check(spec, inputs)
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
    return cost


def input_ids(session: Session, caller: Caller, references: References) -> set[str]:
    """The ids of all that a spec builds on, if the caller may see each of them."""
    networks = {find(session, caller, StoredNetwork, id_).id for id_ in references[Refers.NETWORK]}
    surveys = {find(session, caller, StoredSurvey, id_).id for id_ in references[Refers.SURVEY]}
    return networks.union(surveys, *(with_its_inputs(session, caller, id_) for id_ in references[Refers.JOB]))


def with_its_inputs(session: Session, caller: Caller, job_id: str) -> set[str]:
    """The id of a job that has succeeded, and of all that it builds on, if the caller may see each of them."""
    require_success(find(session, caller, Job, job_id))
    ids = set(session.scalars(select(JobInput.input_id).filter_by(job_id=job_id)))
    for table in (StoredNetwork, StoredSurvey, Job):
        if not all(map(caller.may_see, session.scalars(select(table).where(table.id.in_(ids))))):
            raise NotFoundError(f"Job '{job_id}' builds on a {table.noun} that is private. Ask its owner to share it.")
    return {job_id, *ids}


def job_with_key(session: Session, caller: Caller, key: str | None) -> Job | None:
    return session.scalar(select(Job).filter_by(owner_id=caller.id, idempotency_key=key)) if key else None


def key_is_taken(job: Job) -> InvalidError:
    return InvalidError(f"This Idempotency-Key was used for a different job, '{job.id}'. Use a new key for each.")


@functools.cache
def spec_reader() -> TypeAdapter[Any]:
    return TypeAdapter(any_spec())


def _check(caller: Caller, body: bytes, idempotency_key: str | None, with_forecast: bool) -> Checked:
    store, spec = store_of_sandbox(), _read(body)
    settings = store.settings
    if spec.inherits:
        with store.read() as session:
            ids = input_ids(session, caller, _references(spec))
        spec = spec.completed(StoredInputs(store, ids))
    checked = Checked(StoredSpec.of(spec), _references(spec))
    with store.read() as session:
        if earlier := job_with_key(session, caller, idempotency_key):
            relabelled = whole_spec(session, earlier).model_copy(update={"label": spec.label})  # it may be renamed
            if relabelled.model_dump(mode="json") != spec.model_dump(mode="json"):
                raise key_is_taken(earlier)
            return replace(checked, earlier_job=earlier.id)
        ids = input_ids(session, caller, checked.references)
    if (formula := getattr(spec, "formula", None)) is not None:
        parse(formula, max_length=settings.max_formula_length, max_depth=settings.max_formula_depth)
    return replace(checked, cost=forecast(spec, StoredInputs(store, ids), settings)) if with_forecast else checked


def _references(spec: Spec) -> References:
    return {to: set(spec.references(to)) for to in Refers}


def _read(body: bytes) -> Spec:
    try:
        fields = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise MalformedError(f"The request's body is malformed: {error}") from None
    if not isinstance(fields, dict):
        raise MalformedError(NOT_AN_OBJECT)
    try:
        return spec_reader().validate_python(fields)
    except ValidationError as error:
        faults = faults_of_spec(error.errors(include_url=False)[:MOST_FAULTS])
    raise FaultySpecError(" ".join(fault.detail for fault in faults), faults)
