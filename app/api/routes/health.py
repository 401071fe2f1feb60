"""Whether the service is up, and how it is doing."""

from datetime import timedelta

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy import select
from starlette.responses import PlainTextResponse

from app.api.context import Context, Who
from app.api.metrics import exposition
from app.api.problems import documented
from app.errors import TooManyError, UnauthorizedError, UnavailableError
from app.store.models import Worker, now
from blockfit.schema import Schema

router = APIRouter(tags=["operation"])


class Health(Schema):
    status: str


@router.get("/healthz")
async def alive() -> Health:
    """The API is running. Needs no token."""
    return Health(status="alive")


@router.get("/readyz", responses=documented(UnavailableError))
def ready(services: Context) -> Health:
    """The database and the broker answer, and a worker has loaded its kernels. Needs no token."""
    since = max(services.started_at, now() - timedelta(seconds=services.store.settings.lease_seconds))
    warm = select(Worker.id).where(Worker.seen_at > since, Worker.warmed_up > Worker.slots, ~Worker.stopping)
    with services.store.read() as session:
        if not session.scalar(warm.limit(1)):
            raise UnavailableError("No worker is ready. One may be compiling its kernels; jobs wait until it is done.")
    if not services.broker.answers():
        raise UnavailableError("The broker is out of reach. Jobs wait until it is back.")
    return Health(status="ready")


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses=documented(UnauthorizedError, TooManyError, UnavailableError),
)
def metrics(services: Context, _: Who) -> Response:
    """Prometheus metrics. Any token will do, so give Prometheus a read-only one."""
    return Response(exposition(services.store), media_type=CONTENT_TYPE_LATEST)
