"""Following a job by server-sent events."""

from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from app.api.context import Context, Services, Who
from app.api.conventions import v1_router
from app.api.gate import bearer_token
from app.api.job_view import JobView, current_view
from app.errors import RefusalError
from app.store.accounts import authenticate
from app.store.database import OUTAGES
from app.store.models import UNFINISHED

router = v1_router("jobs")

QUIET_SECONDS = 2
MEDIA_TYPE = "text/event-stream"
DATA = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": {"$ref": "#/components/schemas/JobView"},
}
EVENTS = {MEDIA_TYPE: {"schema": {"type": "object", "properties": {"event": {"const": "job"}, "data": DATA}}}}


@router.get("/jobs/{job_id}/events", response_class=Response, responses={200: {"content": EVENTS}})
async def follow_job(job_id: str, request: Request, services: Context, caller: Who) -> Response:
    """An event named `job`, whose data is the job, now and whenever it changes. The stream ends when the job does."""
    view = await services.look_up(current_view, services, caller, job_id)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(services, bearer_token(request), view), headers=headers, media_type=MEDIA_TYPE)


async def _events(services: Services, token: str, view: JobView) -> AsyncIterator[str]:
    def look_again() -> JobView:
        """The token may have been revoked since, or the job made private."""
        return current_view(services, authenticate(services.store, token), view.id)

    sent = None
    with suppress(RefusalError, *OUTAGES):
        while True:
            yield f"event: job\ndata: {view.model_dump_json()}\n\n" if view != sent else ": unchanged\n\n"
            if view.status not in UNFINISHED or services.watcher.closed:
                return
            await services.watcher.until_changed(view.id, view.updated_at, QUIET_SECONDS)
            sent, view = view, await services.look_up(look_again)
