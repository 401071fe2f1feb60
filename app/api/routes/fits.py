"""Model fits that have succeeded, each with its diagnostics."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.api.context import Context, Who
from app.api.conventions import NOT_MODIFIED, IfNoneMatch, Page, Paging, json_response, v1_router
from app.errors import NotFoundError
from app.kinds import any_result
from app.store.accounts import Caller
from app.store.listing import Listing
from app.store.models import Job, Status, StoredResult
from app.store.owned import find
from blockfit.schema import Schema

router = v1_router("fits")


class FinishedView(Schema):
    id: str
    """The id of its job."""
    kind: str
    spec: dict[str, Any]
    owner: str
    shared: bool
    finished_at: datetime
    result: any_result()  # type: ignore[valid-type]


class FitView(FinishedView):
    diagnostics: list[FinishedView]
    """The diagnostic jobs on this fit that have succeeded, oldest first."""


class FitFilter(Paging):
    kind: str | None = None
    network_id: str | None = None


@router.get("/fits", response_model=Page[FitView])
def list_fits(wanted: Annotated[FitFilter, Query()], services: Context, caller: Who) -> Response:
    """Your fits and the lab's, newest first."""
    conditions: list[Any] = [Job.is_fit]
    if wanted.kind is not None:
        conditions.append(Job.kind == wanted.kind)
    with services.store.database.snapshot() as session:
        fits, cursor = Listing(session, caller, wanted.limit, wanted.cursor).jobs(conditions, wanted.network_id)
        return json_response(json.dumps({"items": _fit_views(session, caller, fits), "next_cursor": cursor}))


@router.get("/fits/{fit_id}", response_model=FitView, responses=NOT_MODIFIED)
def get_fit(fit_id: str, services: Context, caller: Who, if_none_match: IfNoneMatch = "") -> Response:
    with services.store.database.snapshot() as session:
        job = find(session, caller, Job, fit_id)
        if not job.is_fit:
            raise NotFoundError(f"Job '{fit_id}' is no fit: it is of kind '{job.kind}', with the status {job.status}.")
        return json_response(json.dumps(_fit_views(session, caller, [job])[0]), if_none_match)


def _fit_views(session: Session, caller: Caller, fits: Sequence[Job]) -> list[dict[str, Any]]:
    """Results are passed on as they were stored, whichever version stored them."""
    on_these = session.scalars(select(Job).where(Job.fit_id.in_(fit.id for fit in fits)).order_by(Job.id))
    diagnostics = [job for job in on_these if job.status == Status.SUCCEEDED and caller.may_see(job)]
    stored = select(StoredResult).where(StoredResult.job_id.in_(job.id for job in [*fits, *diagnostics]))
    results = {result.job_id: json.loads(result.body) for result in session.scalars(stored)}

    def view(job: Job) -> dict[str, Any]:
        return {
            "id": job.id,
            "kind": job.kind,
            "spec": job.spec,
            "owner": job.owner.name,
            "shared": job.shared,
            "finished_at": f"{job.finished_at:%Y-%m-%dT%H:%M:%S.%f}Z",
            "result": results[job.id],
        }

    return [{**view(fit), "diagnostics": [view(job) for job in diagnostics if job.fit_id == fit.id]} for fit in fits]
