"""A job as the API shows it."""

from datetime import datetime
from typing import Any

from pydantic import Field, JsonValue

from app.api.context import Services
from app.store.accounts import Caller
from app.store.models import UNFINISHED, Cause, Job, Status
from app.store.owned import find
from blockfit.schema import Schema


class JobProgress(Schema):
    stage: str
    fraction: float
    """How much of this stage is done."""
    live: dict[str, JsonValue] = Field(default_factory=dict)
    """Values that change as the job runs, such as a lower bound."""


class JobError(Schema):
    cause: Cause
    detail: str


class JobView(Schema):
    id: str
    kind: str
    spec: dict[str, Any]
    """What was asked for, with the defaults filled in."""
    spec_omits: list[str]
    """The fields of over 16 kB, which `spec` leaves out. `links.spec` has the whole."""
    owner: str
    shared: bool
    status: Status
    queue_position: int | None
    """The place of a queued job, from 1. A quick job may start sooner."""
    progress: JobProgress
    error: JobError | None
    attempts: int
    """How often it has been started. A job whose worker dies is started again."""
    time_limit: float
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    updated_at: datetime
    links: dict[str, str]


def job_view(job: Job, queue_position: int | None) -> JobView:
    here = f"/v1/jobs/{job.id}"
    links = {"self": here, "events": f"{here}/events", "spec": f"{here}/spec"}
    if job.status in UNFINISHED:
        links["cancel"] = f"{here}/cancel"
    if job.status == Status.SUCCEEDED:
        links["result"] = f"{here}/result"
    if job.is_fit:
        links["fit"] = f"/v1/fits/{job.id}"
    return JobView(
        id=job.id,
        kind=job.kind,
        spec=job.spec,
        spec_omits=job.omitted or [],
        owner=job.owner.name,
        shared=job.shared,
        status=Status(job.status),
        queue_position=queue_position,
        progress=_progress(job),
        error=JobError(**job.error) if job.error else None,
        attempts=job.attempts,
        time_limit=job.time_limit,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
        updated_at=job.updated_at,
        links=links,
    )


def current_view(services: Services, caller: Caller, job_id: str) -> JobView:
    with services.store.read() as session:
        job = find(session, caller, Job, job_id)
        return job_view(job, services.places.of(session, job))


def _progress(job: Job) -> JobProgress:
    if job.status == Status.SUCCEEDED:
        return JobProgress(stage="done", fraction=1)
    if job.progress and job.status != Status.QUEUED:
        return JobProgress(**job.progress)
    return JobProgress(stage="starting" if job.status == Status.RUNNING else "queued", fraction=0)
