"""What every route is given. The dependencies are async only so that FastAPI does not spend a thread on them."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from app.api.checker import Checker
from app.api.places import Places
from app.api.watch import Watcher
from app.broker import Broker
from app.dashboard.job_pages import WRITING
from app.errors import ForbiddenError
from app.sandbox import Sandbox
from app.store.accounts import Caller
from app.store.models import now
from app.store.store import Store

Answer = TypeVar("Answer")


class Services:
    def __init__(self, store: Store, broker: Broker, sandbox: Sandbox, checker: Checker, watcher: Watcher) -> None:
        self.store, self.broker, self.sandbox, self.watcher = store, broker, sandbox, watcher
        self.checker, self.places, self.started_at = checker, Places(), now()
        # Slow work waits on limiters of its own, so that it never takes all the threads from quick requests.
        self.sandboxed, self.submitting, self.drawing = CapacityLimiter(3), CapacityLimiter(4), CapacityLimiter(1)
        self._writing = CapacityLimiter(2)

    async def write_page(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        call = partial(self.sandbox.call, function, *arguments, failure=WRITING)
        return await to_thread.run_sync(call, limiter=self._writing)

    async def look_up(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """Run a read of a few rows. SQLite's readers never wait, and are done sooner than a thread could be woken."""
        if self.store.database.embedded:
            return function(*arguments)
        return await run_in_threadpool(function, *arguments)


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
