"""Submitting, following, canceling and deleting jobs, and reading their results."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Header, Query, Response
from pydantic import AwareDatetime, Field

from app.api.checker import SpecBody
from app.api.context import Context, Services, Who
from app.api.conventions import (
    NOT_MODIFIED,
    Deletion,
    IfNoneMatch,
    Page,
    Paging,
    json_response,
    v1_router,
)
from app.api.job_view import JobView, current_view, job_view
from app.api.problems import documented
from app.errors import ConflictError
from app.kinds import any_result
from app.store import endings
from app.store.accounts import Caller
from app.store.checking import Checked
from app.store.inputs import require_success
from app.store.listing import Listing
from app.store.models import UNFINISHED, Job, Status, StoredResult
from app.store.owned import delete_owned, find, find_own
from app.store.specs import relabel, spec_text
from app.store.submission import submit
from blockfit.schema import Schema

router, submitting = v1_router("jobs"), v1_router("jobs", raw_json=True)

LONGEST_WAIT = 60
Prefer = Annotated[
    str, Header(description=f"`wait=N` answers when the job ends, or after N seconds ({LONGEST_WAIT} at most).")
]


class JobFilter(Paging):
    status: list[Status] = Field(default=[], max_length=len(Status))
    kind: str | None = None
    network_id: str | None = None
    """Jobs that build on this network, however indirectly."""
    ids: list[str] = Field(default=[], max_length=500)
    """Repeated, or separated by commas."""
    changed_since: AwareDatetime | None = Field(
        default=None, ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)
    )
    """Jobs whose `updated_at` is later. They then come oldest change first."""


class JobChange(Schema):
    shared: bool | None = None
    """Whether everyone in the lab may read the job, with its result and tables."""
    label: str | None = Field(default=None, max_length=200, pattern=r"^[^\x00]*$")
    """A new name for it. An empty one takes its name away."""


@submitting.post("/jobs", status_code=202, response_model=JobView, responses=documented(ConflictError))
async def submit_job(
    spec: SpecBody,
    services: Context,
    caller: Who,
    time_limit: Annotated[float | None, Query(gt=0, description="Seconds that the job may run for.")] = None,
    idempotency_key: Annotated[
        str, Header(max_length=200, description="A request with the same key gets the same job, and makes no other.")
    ] = "",
    prefer: Prefer = "",
) -> Response:
    """Queue a job. The examples' ids all begin with "example": put your own in their place."""
    key = idempotency_key or None
    checked = await services.checker.check(caller, spec, key)
    job = await to_thread.run_sync(_submit, services, caller, checked, key, time_limit, limiter=services.submitting)
    view = await _view_after_wait(services, caller, job.id, prefer if job.status in UNFINISHED else "")
    return json_response(view.model_dump_json(), status=202, Location=view.links["self"])


@router.get("/jobs")
def list_jobs(wanted: Annotated[JobFilter, Query()], services: Context, caller: Who) -> Page[JobView]:
    """Your jobs and the lab's, newest first."""
    conditions: list[Any] = []
    if wanted.kind is not None:
        conditions.append(Job.kind == wanted.kind)
    if wanted.ids:
        conditions.append(Job.id.in_(",".join(wanted.ids).split(",", 1000)))
    with services.store.read() as session:
        listing = Listing(session, caller, wanted.limit, wanted.cursor)
        if wanted.changed_since:
            jobs, cursor = listing.changed_jobs(wanted.changed_since, conditions, wanted.network_id, wanted.status)
        else:
            jobs, cursor = listing.jobs(conditions, wanted.network_id, wanted.status)
        return Page(items=[job_view(job, services.places.of(session, job)) for job in jobs], next_cursor=cursor)


@router.get("/jobs/{job_id}", response_model=JobView, responses=NOT_MODIFIED)
async def get_job(
    job_id: str, services: Context, caller: Who, prefer: Prefer = "", if_none_match: IfNoneMatch = ""
) -> Response:
    view = await services.look_up(current_view, services, caller, job_id)
    if view.status in UNFINISHED and _seconds_to_wait(prefer):
        view = await _view_after_wait(services, caller, job_id, prefer)
    return json_response(view.model_dump_json(), if_none_match)


@router.get("/jobs/{job_id}/spec", response_model=dict[str, Any], responses=NOT_MODIFIED)
def get_spec(job_id: str, services: Context, caller: Who, if_none_match: IfNoneMatch = "") -> Response:
    """The job's whole spec, with the long fields that the job itself omits."""
    with services.store.database.snapshot() as session:
        return json_response(spec_text(session, find(session, caller, Job, job_id)), if_none_match)


@router.patch("/jobs/{job_id}")
def change_job(job_id: str, change: JobChange, services: Context, caller: Who) -> JobView:
    """Rename a job, share it with the lab, or make it private again."""
    with services.store.write() as session:
        job = find_own(session, caller, Job, job_id)
        if change.shared is not None:
            job.shared = change.shared
        if change.label is not None:
            relabel(session, job, change.label.strip() or None)
    return current_view(services, caller, job_id)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str, services: Context, caller: Who) -> JobView:
    """Stop a job. One that has ended already is left as it is."""
    with services.store.write() as session:
        endings.cancel(session, job := find_own(session, caller, Job, job_id))
    services.store.job_ended.ring()
    endings.tidy(services.store, job.id)
    return job_view(job, None)


@router.delete("/jobs/{job_id}", status_code=204, responses=documented(ConflictError))
def delete_job(job_id: str, how: Annotated[Deletion, Query()], services: Context, caller: Who) -> None:
    """Stop a job and delete it with its result. One that other jobs build on is refused unless `cascade` is set."""
    delete_owned(services.store, caller, Job, job_id, cascade=how.cascade, others=how.others)


@router.get("/jobs/{job_id}/result", response_model=any_result(), responses=documented(ConflictError) | NOT_MODIFIED)
def get_result(job_id: str, services: Context, caller: Who, if_none_match: IfNoneMatch = "") -> Response:
    """The result of a job that has succeeded."""
    with services.store.database.snapshot() as session:
        require_success(find(session, caller, Job, job_id))
        return json_response(session.get_one(StoredResult, job_id).body, if_none_match)


def _submit(services: Services, caller: Caller, checked: Checked, key: str | None, time_limit: float | None) -> Job:
    job = submit(services.store, caller, checked, key, time_limit)
    services.broker.announce()
    return job


async def _view_after_wait(services: Services, caller: Caller, job_id: str, prefer: str) -> JobView:
    if seconds := _seconds_to_wait(prefer):
        await services.watcher.until_ended(job_id, seconds)
    return await services.look_up(current_view, services, caller, job_id)


def _seconds_to_wait(prefer: str) -> float:
    asked = re.search(r'\bwait\s*=\s*"?([0-9]+(\.[0-9]+)?)', prefer, re.IGNORECASE)
    return min(float(asked[1]), LONGEST_WAIT) if asked else 0
