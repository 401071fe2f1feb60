"""What every route is given. The dependencies are async only so that FastAPI does not spend a thread on them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from app.api.places import Places
from app.api.watch import Watcher
from app.broker import Broker
from app.errors import ForbiddenError
from app.sandbox import Sandbox
from app.store.accounts import Caller
from app.store.store import Store


@dataclass(frozen=True)
class Services:
    store: Store
    broker: Broker
    sandbox: Sandbox
    watcher: Watcher
    places: Places
    started_at: datetime
    # Slow work waits on limiters of its own, so that it never takes all the threads from quick requests.
    sandboxed: CapacityLimiter
    checking: CapacityLimiter
    drawing: CapacityLimiter
    easel: Sandbox  # for plots, whose large imports the readers do without


class _GateCaller(HTTPBearer):
    """The gate has checked the token already. Being an HTTPBearer puts the scheme in the OpenAPI document."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        return request.state.caller


async def _services(request: Request) -> Services:
    return request.state.services


Context = Annotated[Services, Depends(_services)]
Who = Annotated[Caller, Depends(_GateCaller(scheme_name="token"))]


async def _admin(caller: Who) -> Caller:
    if not caller.admin:
        raise ForbiddenError("Only an admin can do this.")
    return caller


Admin = Annotated[Caller, Depends(_admin)]
